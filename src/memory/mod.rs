//! Memory that is granted before it is allocated, and given back when it is dropped.
//!
//! A [`MemoryManager`] owns a pool. Each [`TaskMemory`] draws on it, or on a [`Budget`] of the
//! caller's, and hands out [`Reservation`]s, [`MemoryBlock`]s and numbered [`Page`]s.

mod address;
mod allocation;
mod arbiter;
mod batch;
mod block;
mod budget;
mod bytes;
mod lender;
mod manager;
mod overdraft;
mod page;
mod page_table;
mod pool;
mod read_buffer;
mod reservation;
mod task;

pub use address::Address;
pub use allocation::{Allocator, return_large_heap_blocks};
pub use arbiter::Consumer;
pub(crate) use batch::for_each_slice;
pub use block::MemoryBlock;
pub use budget::Budget;
pub(crate) use bytes::{copy_short, same_short};
pub(crate) use lender::Borrower;
pub use lender::{Lender, LentPage};
pub use manager::{MemoryManager, MemoryManagerBuilder};
pub use overdraft::with_overdraft;
pub use page::Page;
pub use page_table::PageTable;
pub(crate) use read_buffer::ReadBuffer;
pub use reservation::Reservation;
pub use task::{TaskBuilder, TaskMemory};
