//! The Payment accounting report, which has a row for each change of a payment.

mod attempts;
mod columns;
mod file;
mod record_types;
mod row;
mod translation;

pub use file::{NumericReferences, read};
pub use row::{read_name, read_psp_reference};
pub use translation::translate;
