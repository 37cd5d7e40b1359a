//! The library that compiled programs call.

pub mod device;
pub mod env;
mod fortran;
pub mod host;
mod openacc;
mod process;
mod rank;
pub mod report;
mod sync;
