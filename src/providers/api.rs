//! A provider's read API. The provider says what to ask and reads the answers; [`Fetch`] does the asking.

use futures_util::future::BoxFuture;
use serde::Serialize;
use serde_json::value::RawValue;

use super::json::Object;
use super::{Meaning, StoredEvent, Untranslatable};
use crate::domain::Timestamp;
use crate::domain::account::Mode;
use crate::domain::failure::Failure;
use crate::domain::secret::Secret;

pub type Answering<'a, T> = BoxFuture<'a, Result<T, Failure>>;

pub trait ReadApi: Sync {
    fn default_base_url(&self) -> &'static str;

    /// Says what is wrong with text that cannot be an API key for this mode.
    fn check_key(&self, key: &str, mode: Mode) -> Result<(), &'static str>;

    /// How many reads the provider allows in 30 days to an account with this many payments in them.
    fn monthly_reads(&self, payments: i64) -> i64;

    /// The provider's own code for an error. Its message is not used, since it can quote the key.
    fn error_code(&self, body: &[u8]) -> Option<String>;

    /// Everything about the subject's payment, paged to the end.
    fn look_up<'a>(&self, session: &'a Session, subject: &'a Subject) -> Answering<'a, Answers>;

    /// Reads what [`Self::look_up`] gave. It began at `began_at`, so it has seen all that happened before.
    fn translate(
        &self,
        answers: &Object,
        began_at: Timestamp,
        stored: &StoredEvent,
    ) -> Result<Meaning, Untranslatable>;

    /// The lists that a reconciliation reads, in order.
    fn listings(&self) -> &'static [&'static str];

    fn list<'a>(&self, session: &'a Session, query: &'a ListQuery) -> Answering<'a, Listed>;
}

/// Sends a GET to the configured host, and gives the body of a 2xx answer.
pub trait Fetch: Sync {
    fn get(&self, request: Request) -> Answering<'_, Vec<u8>>;
}

pub struct Request {
    /// Each segment is escaped, so an ID from a payload cannot change the route.
    pub path: Vec<String>,
    pub query: Vec<(&'static str, String)>,
    pub headers: Vec<(&'static str, Secret)>,
}

pub struct Session<'a> {
    pub fetch: &'a dyn Fetch,
    pub key: &'a Secret,
    pub sub_account: Option<&'a str>,
    pub mode: Mode,
}

/// What to look up: a payment, or an object of the provider's `kind` that belongs to one.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Subject {
    pub id: String,
    pub kind: Option<String>,
}

impl Subject {
    pub fn payment(id: &str) -> Self {
        Self { id: id.to_owned(), kind: None }
    }
}

/// The provider's objects as it sent them, in one JSON object.
pub type Answers = Box<RawValue>;

pub struct ListQuery<'a> {
    pub listing: &'a str,
    pub since: Timestamp,
    pub until: Timestamp,
    pub after: Option<&'a str>,
}

/// One page of a listing.
#[derive(Default)]
pub struct Listed {
    pub payments: Vec<Sighting>,
    /// Events in the shape of their webhooks.
    pub events: Vec<Vec<u8>>,
    pub next: Option<String>,
}

pub struct Sighting {
    pub payment: String,
    /// Given where the listing told the payment's whole story, which saves a look-up.
    pub answers: Option<Answers>,
}

/// The body under which a look-up stands in the inbox.
pub fn lookup_body(began_at: Timestamp, answers: &Answers) -> Vec<u8> {
    #[derive(Serialize)]
    struct Body<'a> {
        began_at: Timestamp,
        answers: &'a Answers,
    }
    serde_json::to_vec(&Body { began_at, answers }).expect("plain fields serialise")
}

pub fn translate_lookup(api: &dyn ReadApi, stored: &StoredEvent) -> Result<Meaning, Untranslatable> {
    let body = Object::parse(stored.body)?;
    let began_at = body.get("began_at");
    let began_at = began_at.text()?.parse().map_err(|_| began_at.error("is not a time"))?;
    api.translate(&body.get("answers").object()?, began_at, stored)
}
