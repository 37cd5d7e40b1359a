//! The library that compiled programs call.

pub mod env;
pub mod host;
pub mod report;
