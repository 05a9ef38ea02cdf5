//! A provider's read API. The provider says what to ask and reads the answers, in [`ReadApi`]. The
//! service sends the requests, in [`Fetch`].

mod answers;
pub mod billing;
mod billing_api;
mod finding;
mod listing;
mod paging;
mod read_api;
mod request;
mod session;
mod target;

pub use answers::{Answers, RawJson, lookup_body};
pub(super) use answers::{answers, answers_from, elements, elements_if_any, single_answer};
pub(super) use billing_api::billing_page;
pub use billing_api::{BillingApi, BillingListing};
pub(super) use finding::no_payment;
pub use finding::{IdShape, ReferenceQuery};
pub use listing::{ListPage, ListQuery, ListedBilling, ListedPayment, PartialAnswers};
pub use paging::Cursors;
pub(super) use paging::{ObjectPage, all_pages};
pub use read_api::ReadApi;
pub(super) use read_api::{ApiDefaults, KeyPrefixes};
pub(super) use request::{QueryParams, basic_auth_header, cursor_param, query, rfc3339};
pub use request::{Request, RequestBody};
pub use session::{ApiFuture, ApiSession, Fetch, TokenCache};
pub use target::LookupTarget;
