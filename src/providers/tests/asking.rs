//! Asks a stand-in about a payment, through the real provider's API client or report reader.

use chrono::TimeDelta;
use futures_util::FutureExt;
use serde_json::value::to_raw_value;

use super::translating::{meanings_of_webhooks, provider};
use crate::domain::Timestamp;
use crate::domain::account::Mode;
use crate::domain::failure::{Failure, Reason};
use crate::domain::secret::Secret;
use crate::providers::Meaning;
use crate::providers::api::{
    Answers, ApiFuture, ApiSession, Fetch, ListQuery, LookupTarget, ReadApi, Request, TokenCache,
};
use crate::providers::csv_file::ReadOptions;
use crate::providers::report::{PaymentRow, StoredRows};
use crate::testkit::provider::api::{Call, ReadApi as StandInApi};
use crate::testkit::provider::{Dialect, RenderedStory, Story};

/// So small that most lists have several pages.
const PAGE_SIZE: usize = 2;
/// Longer than any story lasts.
const LISTED_SPAN: TimeDelta = TimeDelta::days(400);

/// All that the provider says of the payment when it is asked, or in its report.
pub fn answers_about(dialect: Dialect, story: &Story, rendered: &RenderedStory) -> Vec<Answers> {
    match provider(dialect).api() {
        Some(api) => answers_from_api(api, dialect, story, rendered),
        None => Vec::from_iter(answers_from_report(dialect, story)),
    }
}

fn answers_from_api(
    api: &dyn ReadApi,
    dialect: Dialect,
    story: &Story,
    rendered: &RenderedStory,
) -> Vec<Answers> {
    let stand_in = StandInApi::new(&[]);
    stand_in.record(story, dialect);
    stand_in.limit_pages(PAGE_SIZE);
    let session = ApiSession {
        fetch: &InMemory { stand_in, dialect },
        key: &Secret::new(""),
        token: &TokenCache::default(),
        sub_account: rendered.sub_account.as_deref(),
        mode: Mode::Test,
        stores: &[],
        reads_billing: false,
    };

    let mut answers = Vec::new();
    for target in lookup_targets(dialect, rendered) {
        answers.push(at_once(api.look_up(&session, &target)));
    }

    // Only the listings show the movements that a look-up of the payment cannot.
    if !api.movements_not_in_lookup().is_empty() {
        let since = Timestamp::from_timestamp(story.steps[0].at, 0).unwrap();
        for listing in api.listings() {
            answers.extend(partial_answers_in(listing, since, api, &session));
        }
    }
    answers
}

/// The payment, and each object that one of its webhooks needs to have confirmed.
fn lookup_targets(dialect: Dialect, rendered: &RenderedStory) -> Vec<LookupTarget> {
    let mut targets = vec![LookupTarget::payment(&rendered.payment_id)];
    for meaning in meanings_of_webhooks(dialect, rendered) {
        if let Ok(Meaning::Unconfirmed(event_facts, target)) = meaning
            && event_facts.payment == rendered.payment_id
        {
            targets.push(target);
        }
    }
    targets
}

fn partial_answers_in(
    listing: &str,
    since: Timestamp,
    api: &dyn ReadApi,
    session: &ApiSession,
) -> Vec<Answers> {
    let mut answers = Vec::new();
    let mut cursor = None;
    loop {
        let query = ListQuery {
            listing,
            since,
            until: since + LISTED_SPAN,
            after: cursor.as_deref(),
            journal_start: None,
        };
        let page = at_once(api.list(session, &query));
        answers.extend(page.partial_answers.into_iter().map(|part| part.answers));

        if page.next.is_none() {
            return answers;
        }
        cursor = page.next;
    }
}

/// Nothing here waits, so a call has its result when it is first polled.
fn at_once<T>(call: ApiFuture<T>) -> T {
    call.now_or_never().unwrap().unwrap()
}

/// What the inbox would hold of a report about this one payment.
fn answers_from_report(dialect: Dialect, story: &Story) -> Option<Answers> {
    let report = dialect.report([story.clone()].into_iter())?;
    let read_report = provider(dialect).report_reader().unwrap();

    let options = ReadOptions::default();
    let mut payment = String::new();
    let mut rows = Vec::new();
    let mut keep = |row: PaymentRow| {
        payment = row.payment;
        rows.push(to_raw_value(&row.cells)?);
        Ok(())
    };
    let overview = read_report(&mut report.as_bytes(), &options, &mut keep).unwrap();
    if overview.rows_kept == 0 {
        return None;
    }

    let stored = StoredRows {
        payment,
        options,
        is_untouched: overview.is_untouched,
        rows,
    };
    Some(stored.into_partial_answers().answers)
}

/// Hands requests to the stand-in's API without a network.
struct InMemory {
    stand_in: StandInApi,
    dialect: Dialect,
}

impl Fetch for InMemory {
    fn fetch(&self, request: Request) -> ApiFuture<'_, Vec<u8>> {
        let route = request.path.join("/");
        let prefix = self.dialect.api_prefix().unwrap_or_default();
        let path = format!("{prefix}/{route}");
        let (status, body) = self.stand_in.answer(&Call {
            path,
            query: request.query.clone(),
            body: serde_json::Value::Null,
            account: header(&request, "stripe-account"),
            version: header(&request, "stripe-version"),
        });

        let answer = match status.as_u16() {
            200 => Ok(body.to_string().into()),
            404 => Err(Failure::Permanent(Reason::NotFound, body.to_string())),
            _ => Err(Failure::Transient(body.to_string())),
        };
        std::future::ready(answer).boxed()
    }
}

fn header(request: &Request, wanted: &str) -> Option<String> {
    let (_, value) = request.headers.iter().find(|(name, _)| *name == wanted)?;
    Some(value.expose().to_owned())
}
