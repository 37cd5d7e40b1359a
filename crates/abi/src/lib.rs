//! What compiled programs, the runtime and device plugins agree on.
//!
//! The functions are declared in `include/ferry/abi.h`; this crate holds their flag words and the tables that
//! cross the same boundary. It knows no language, no LLVM and no device.

pub mod check;
pub mod cpu;
pub mod data;
pub mod gpu;
pub mod image;
pub mod parallel;
pub mod plugin;

/// The version of everything in this crate and in `include/ferry/abi.h`.
pub const VERSION: u32 = 1;
