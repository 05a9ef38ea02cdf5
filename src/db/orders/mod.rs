//! Reading and saving orders. An order's lock is the [lock on its name](super::locks).

mod payments;
mod reading;
mod saving;
mod unused;

pub use payments::payments_of;
pub use reading::{get, read, read_for_update};
pub use saving::save;
pub use unused::{UnpaidOrder, register_if_unused};
