// The modules of the plug-in's native half. A target includes them at its root, where the plug-in has them.

#[path = "../../../spark/native/src/exception.rs"]
mod exception;
#[path = "../../../spark/native/src/handles.rs"]
mod handles;
#[path = "../../../spark/native/src/lock.rs"]
mod lock;
#[path = "../../../spark/native/src/memory/mod.rs"]
mod memory;
#[path = "../../../spark/native/src/sql/mod.rs"]
mod sql;
#[path = "../../../spark/native/src/write/mod.rs"]
mod write;

mod generate;
mod run;
