// The modules of the command that its readers need. A target includes them at its root, where the command has them.

#[path = "../../../src/bin/tungsten/advise/mod.rs"]
mod advise;
#[path = "../../../src/bin/tungsten/case.rs"]
mod case;
#[path = "../../../src/bin/tungsten/date/mod.rs"]
mod date;
#[path = "../../../src/bin/tungsten/failure.rs"]
mod failure;
#[path = "../../../src/bin/tungsten/interrupt.rs"]
mod interrupt;
#[path = "../../../src/bin/tungsten/job/mod.rs"]
mod job;
#[path = "../../../src/bin/tungsten/manifest.rs"]
mod manifest;
#[path = "../../../src/bin/tungsten/missing.rs"]
mod missing;
#[path = "../../../src/bin/tungsten/number/mod.rs"]
mod number;
#[path = "../../../src/bin/tungsten/output/mod.rs"]
mod output;
#[path = "../../../src/bin/tungsten/refusal.rs"]
mod refusal;
#[path = "../../../src/bin/tungsten/size.rs"]
mod size;
#[path = "../../../src/bin/tungsten/stats.rs"]
mod stats;
#[path = "../../../src/bin/tungsten/table/mod.rs"]
mod table;
