//! Reading and saving subscriptions and invoices, and finding what they are linked to. The lock of
//! one is the [lock on its name](super::locks).

pub mod also_filed;
pub mod mentions;
mod reading;
mod saving;
pub mod upgrade;

pub use reading::{BillingRow, read, read_by_name, read_for_update};
pub use saving::{EntityToSave, save};
