//! How far each reconciliation got, and our side of its comparison.

mod accounts;
pub mod billing;
mod candidates;
mod our_side;
mod progress;
mod runs;

pub use accounts::{coverage, extend_coverage, first_event_at, forget_account, sub_accounts};
pub use candidates::{PaymentPage, mismatched, samples};
pub use our_side::{
    PaymentSummary, known_events, open_mismatches, payment_summaries, received_types,
};
pub use progress::note_retracted;
pub use runs::{IfLeased, RunRow, begin};
