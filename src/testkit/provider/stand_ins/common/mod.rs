//! The parts that stand-ins are built from.

mod formats;
mod life_ids;
mod periods;
mod records;
mod reference;
mod refusal;
mod rendered;
mod rendered_life;
mod request;
mod signing;
mod test_setup;
#[cfg(test)]
pub mod tests;

pub use crate::testkit::provider::story::decimal;
pub use formats::{as_uuid, in_zone, instant, parse_rfc3339, utc};
pub use periods::{csv_text, major_rate};
pub use records::{Page, Record, RecordStore, count_up_to};
pub use refusal::{Answer, Refusal};
pub use rendered::{DatedWebhook, RenderedStory, Report, Webhook};
pub use rendered_life::{Outbox, RenderedLife};
pub use request::{ApiRequest, Call, Query};
pub use signing::{SignResult, SignedRequest, Signer, base64_hmac, basic_auth, hex_hmac};
pub use test_setup::{SampleSecret, TestSetup};
