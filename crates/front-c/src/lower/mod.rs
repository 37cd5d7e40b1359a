//! The code that both standards' directives are made of. Nothing here knows which clause asked for it.

pub mod atomic;
mod atomic_form;
pub mod declared;
pub mod kernel;
mod lanes;
pub mod map;
mod mapper;
pub mod nest;
mod pack;
pub mod path;
pub mod private;
pub mod reduction;

pub use declared::Declared;
