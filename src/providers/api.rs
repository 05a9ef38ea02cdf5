//! A provider's read API. The provider says what to ask and reads the answers; [`Fetch`] does the asking.

use std::collections::HashSet;
use std::sync::Mutex;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use chrono::TimeDelta;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};
use sha2::{Digest, Sha256};

use super::json::Object;
use crate::domain::Timestamp;
use crate::domain::account::Mode;
use crate::domain::failure::Failure;
use crate::domain::ledger::Movement;
use crate::domain::secret::Secret;

pub use self::{
    ApiFuture as Answering, ApiSession as Session, ListPage as Listed, ListedPayment as Sighting,
    PartialAnswers as Part, RawJson as Raw,
};

/// Only an API that pages in circles has more pages of one payment.
const MOST_PAGES: usize = 500;
/// A run that stops here can be resumed.
const MOST_PAGES_OF_A_LIST: usize = 100_000;

pub type ApiFuture<'a, T> = BoxFuture<'a, Result<T, Failure>>;
/// JSON as the provider sent it.
pub type RawJson = Box<RawValue>;
/// The provider's objects as it sent them, in one JSON object.
pub type Answers = RawJson;
pub type QueryParams = Vec<(String, String)>;

pub trait ReadApi: Sync {
    fn defaults(&self, mode: Mode) -> ApiDefaults;

    /// Says what is wrong with text that cannot be an API key for this mode.
    fn check_key(&self, key: &str, mode: Mode) -> Result<(), &'static str>;

    /// How many reads the provider allows in 30 days to an account with this many payments in them.
    fn monthly_reads(&self, _payments: i64) -> i64 {
        i64::MAX
    }

    /// The provider's own code for an error. Its message is not used, since it can quote the key.
    fn error_code(&self, error: &Object) -> Result<String, Failure>;

    /// Whether an error with this code passes, whatever its HTTP status says.
    fn asks_to_try_again(&self, _error_code: &str) -> bool {
        false
    }

    /// Whether a 404 can mean that the API has yet to learn of what a webhook has just named.
    fn may_lack_new_objects(&self) -> bool {
        false
    }

    /// The kind of subject that has no route of its own, and that its payment has as an alias. It is looked up
    /// as that payment. [`Self::look_up`] gets it only while no payment has shown it.
    fn alias_kind(&self) -> Option<&'static str> {
        None
    }

    fn is_alias(&self, subject: &LookupTarget) -> bool {
        self.alias_kind()
            .is_some_and(|kind| subject.kind.as_deref() == Some(kind))
    }

    /// Whether the subject's ID is a payment's own.
    fn is_payment(&self, subject: &LookupTarget) -> bool {
        subject.kind.is_none()
    }

    /// Whether one key reads several stores, so that a [`ApiSession`] must say which of them are the account's.
    fn has_stores(&self) -> bool {
        false
    }

    /// For a key that reads one sub-account and nothing else: that one.
    fn key_holder<'a>(&self, _session: &'a ApiSession) -> ApiFuture<'a, Option<String>> {
        std::future::ready(Ok(None)).boxed()
    }

    /// Everything about the subject's payment, paged to the end.
    fn look_up<'a>(
        &self,
        session: &'a ApiSession,
        subject: &'a LookupTarget,
    ) -> ApiFuture<'a, Answers>;

    /// Whether a look-up's answer does not yet show what this signed notice tells of. `None` where
    /// the two cannot be compared.
    fn is_behind(&self, _notice: &[u8], _answers: &Answers) -> Option<bool> {
        None
    }

    /// The look-up that brings the provider's own copy of an event. It is for an event that books
    /// nothing but tells of money, where the signature is too weak to forward it on.
    fn copy_to_ask_for(&self, _event_id: &str, _event_type: &str) -> Option<LookupTarget> {
        None
    }

    /// Whether the answer to [`Self::copy_to_ask_for`] is the event with this body.
    fn matches_copy(&self, _body: &[u8], _answers: &Answers) -> bool {
        false
    }

    /// The movements that the API cannot list by payment. Its listings give them as [`PartialAnswers`]s.
    fn unlisted(&self) -> &'static [Movement] {
        &[]
    }

    /// For how long an unfinished payment can still move money that no listing would show. Until then
    /// each reconciliation looks it up again.
    fn revisit_for(&self) -> TimeDelta {
        TimeDelta::zero()
    }

    /// The same as a look-up, for a payment that we hold as unfinished. What it finds has happened lately,
    /// even where the provider gives it no date.
    fn look_up_unfinished<'a>(
        &self,
        session: &'a ApiSession,
        subject: &'a LookupTarget,
    ) -> ApiFuture<'a, Answers> {
        self.look_up(session, subject)
    }

    /// How far its lists can be behind, and coverage with them.
    fn longest_list_lag(&self) -> TimeDelta {
        TimeDelta::zero()
    }

    /// The lists that a reconciliation reads, in order.
    fn listings(&self) -> &'static [&'static str];

    fn list<'a>(&self, session: &'a ApiSession, query: &'a ListQuery) -> ApiFuture<'a, ListPage>;
}

pub struct ApiDefaults {
    pub base_url: &'static str,
    /// Requests a second.
    pub rate: u32,
    pub timeout: Duration,
}

impl ApiDefaults {
    pub(super) fn new(base_url: &'static str, rate: u32) -> Self {
        Self {
            base_url,
            rate,
            timeout: Duration::from_secs(20),
        }
    }
}

/// Sends a request to the configured host, and gives the body of a 2xx answer.
pub trait Fetch: Sync {
    fn fetch(&self, request: Request) -> ApiFuture<'_, Vec<u8>>;
}

pub struct Request {
    /// Each segment is escaped, so an ID from a payload cannot change the route.
    pub path: Vec<String>,
    pub query: QueryParams,
    pub headers: Vec<(&'static str, Secret)>,
    /// Makes it a POST of this form.
    pub form: Option<&'static str>,
}

impl Request {
    pub(super) fn new(path: &[&str], query: QueryParams, authorization: String) -> Self {
        let path = path.iter().map(|segment| (*segment).to_owned()).collect();
        Self {
            path,
            query,
            headers: vec![("authorization", Secret::new(authorization))],
            form: None,
        }
    }

    pub(super) fn header(mut self, name: &'static str, value: &str) -> Self {
        self.headers.push((name, Secret::new(value)));
        self
    }
}

pub(super) fn query<const N: usize>(pairs: [(&str, &dyn ToString); N]) -> QueryParams {
    pairs
        .into_iter()
        .map(|(name, value)| (name.to_owned(), value.to_string()))
        .collect()
}

/// The pair that continues a list, if this is not its first page.
pub(super) fn cursor_param(name: &str, cursor: Option<&str>) -> QueryParams {
    cursor
        .map(|cursor| (name.to_owned(), cursor.to_owned()))
        .into_iter()
        .collect()
}

pub(super) fn basic_auth_header(credentials: &str) -> String {
    format!("Basic {}", BASE64_STANDARD.encode(credentials))
}

pub(super) fn rfc3339(time: Timestamp) -> String {
    time.to_rfc3339_opts(chrono::SecondsFormat::Secs, true)
}

/// How a provider's API keys begin, where that names their mode.
pub struct KeyPrefixes {
    pub live: &'static str,
    pub test: &'static str,
}

impl KeyPrefixes {
    /// Refuses a key that says it is for the other mode.
    pub fn check(&self, key: &str, mode: Mode) -> Result<(), &'static str> {
        match mode {
            Mode::Live if key.starts_with(self.test) => Err(
                "is a test key, but the endpoint is live. Use a live key, or set mode = \"test\"",
            ),
            Mode::Test if key.starts_with(self.live) => {
                Err("is a live key, but the endpoint has mode = \"test\". Use a test key")
            }
            _ => Ok(()),
        }
    }
}

/// An access token that the key was exchanged for, kept between sessions.
pub type TokenCache = Mutex<Option<Secret>>;

pub struct ApiSession<'a> {
    pub fetch: &'a dyn Fetch,
    pub key: &'a Secret,
    pub token: &'a TokenCache,
    pub sub_account: Option<&'a str>,
    pub mode: Mode,
    /// Those that the account's own webhooks have named, in order.
    pub stores: &'a [String],
}

impl ApiSession<'_> {
    pub(super) async fn json(&self, request: Request) -> Result<RawJson, Failure> {
        let body = self.fetch.fetch(request).await?;
        // Most likely a proxy's error page, so worth another try.
        serde_json::from_slice(&body)
            .map_err(|_| Failure::Transient("the API's answer is not JSON".into()))
    }
}

/// The cursors that one reading of a list has followed.
#[derive(Default)]
pub struct Cursors(HashSet<[u8; 32]>);

impl Cursors {
    /// Fails if the list goes in circles, or does not end.
    pub fn follow(&mut self, list: &str, cursor: &str) -> Result<(), Failure> {
        if !self.0.insert(Sha256::digest(cursor).into()) {
            return Err(Failure::Transient(format!(
                "{list} does not move on: a cursor came a second time"
            )));
        }
        if self.0.len() > MOST_PAGES_OF_A_LIST {
            return Err(Failure::Transient(format!(
                "{list} has not ended after {MOST_PAGES_OF_A_LIST} pages"
            )));
        }
        Ok(())
    }
}

/// A page's objects, and the cursor of the next.
pub struct ObjectPage {
    pub objects: Vec<RawJson>,
    pub next: Option<String>,
}

pub(super) async fn all_pages<F>(
    page: impl Fn(Option<String>) -> F,
) -> Result<Vec<RawJson>, Failure>
where
    F: Future<Output = Result<ObjectPage, Failure>>,
{
    let (mut objects, mut after) = (Vec::new(), None);
    let mut cursors = Cursors::default();
    for _ in 0..MOST_PAGES {
        let ObjectPage {
            objects: more,
            next,
        } = page(after).await?;
        objects.extend(more);
        let Some(next) = next else { return Ok(objects) };
        cursors.follow("a list", &next)?;
        after = Some(next);
    }
    Err(Failure::format(format!(
        "a list has more than {MOST_PAGES} pages"
    )))
}

/// The elements of the list `name` in an answer.
pub(super) fn elements(answer: &Object, name: &str) -> Result<Vec<RawJson>, Failure> {
    Ok(answer
        .get(name)
        .list()?
        .into_iter()
        .map(RawValue::to_owned)
        .collect())
}

/// Lists of objects under their names.
pub(super) fn answers<const N: usize>(lists: [(&str, &[RawJson]); N]) -> Answers {
    answers_from(&lists)
}

/// The same, where it varies which lists there are.
pub(super) fn answers_from(lists: &[(&str, &[RawJson])]) -> Answers {
    let by_name = std::collections::BTreeMap::from_iter(lists.iter().copied());
    to_raw_value(&by_name).expect("JSON in a map with text keys serialises")
}

/// One object of a list, as the only answer under this name.
pub(super) fn single_answer(name: &str, object: &RawJson) -> Answers {
    answers([(name, std::slice::from_ref(object))])
}

/// What to look up: a payment, or an object of the provider's `kind` that belongs to one.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct LookupTarget {
    pub id: String,
    pub kind: Option<String>,
}

impl LookupTarget {
    pub fn payment(id: &str) -> Self {
        Self {
            id: id.to_owned(),
            kind: None,
        }
    }

    pub(super) fn of_kind(kind: &str, id: String) -> Self {
        Self {
            id,
            kind: Some(kind.to_owned()),
        }
    }
}

pub struct ListQuery<'a> {
    pub listing: &'a str,
    pub since: Timestamp,
    pub until: Timestamp,
    pub after: Option<&'a str>,
}

/// One page of a listing.
#[derive(Default)]
pub struct ListPage {
    pub payments: Vec<ListedPayment>,
    pub parts: Vec<PartialAnswers>,
    /// Events in the shape of their webhooks.
    pub events: Vec<Vec<u8>>,
    pub next: Option<String>,
    /// Where the listing does not reach back as far as was asked, and no other makes up for that.
    pub complete_from: Option<Timestamp>,
    /// Where the listing's data ends before the time that was asked for.
    pub complete_until: Option<Timestamp>,
}

pub struct ListedPayment {
    pub payment: String,
    /// Given where the listing told all of the payment's money, which saves a look-up.
    pub answers: Option<Answers>,
    /// The answers also hold the order reference, so a missing payment can be booked from them.
    pub has_reference: bool,
}

impl ListedPayment {
    pub fn named(payment: String) -> Self {
        Self {
            payment,
            answers: None,
            has_reference: false,
        }
    }

    pub(super) fn whole(payment: String, answers: Option<Answers>) -> Self {
        Self {
            payment,
            answers,
            has_reference: true,
        }
    }
}

/// Some of a payment's story. It can show what we lack, but not that we have too much.
pub struct PartialAnswers {
    pub payment: String,
    pub answers: Answers,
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
