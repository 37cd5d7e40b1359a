//! What a directive says, as data.

mod clause;
mod directive;
mod item;
mod keywords;
mod leaf;
mod operands;
mod selector;
mod text;

pub use clause::*;
pub use directive::*;
pub use item::*;
pub use keywords::*;
pub use leaf::*;
pub use operands::*;
pub use selector::*;
pub use text::*;
