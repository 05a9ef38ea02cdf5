//! Reads a sender's JSON one level at a time. Fields that nobody asks for are never decoded, so a
//! lone surrogate, deep nesting or an odd type in one of them cannot fail an event.

mod members;
mod money;
mod object;
mod path;
mod reference;
mod values;

pub use object::{Field, Object};
pub use path::values_at;
pub use values::{is_usable_id, is_usable_time};
