//! The parts that the directives of both standards are made of.

pub mod atomic;
pub mod kernel;
mod lanes;
pub mod map;
mod mapper;
mod names;
pub mod nest;
pub mod private;
pub mod reduction;
pub mod shadow;
