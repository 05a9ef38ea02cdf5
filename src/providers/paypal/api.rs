//! PayPal's read API: its keys and limits, and which requests serve which purpose.

mod billing;
pub(super) mod client;
mod event_list;
mod finding;
mod lag;
mod lookup;
pub(super) mod search;

use chrono::TimeDelta;
use futures_util::FutureExt;

use super::resources::LONGEST_PENDING;
use super::{PayPal, event_copy};
use crate::domain::account::Mode;
use crate::domain::failure::Failure;
use crate::domain::ledger::Movement;
use crate::providers::api::{
    Answers, ApiDefaults, ApiFuture, ApiSession, BillingApi, IdShape, ListPage, ListQuery,
    LookupTarget, ReadApi,
};
use crate::providers::json::Object;

const REQUESTS_PER_SECOND: u32 = 10;
const EVENTS_LISTING: &str = "events";
const TRANSACTIONS_LISTING: &str = "transactions";

impl ReadApi for PayPal {
    fn defaults(&self, mode: Mode) -> ApiDefaults {
        let base_url = match mode {
            Mode::Live => "https://api-m.paypal.com",
            Mode::Test => "https://api-m.sandbox.paypal.com",
        };
        ApiDefaults::new(base_url, REQUESTS_PER_SECOND)
    }

    fn check_key(&self, key: &str, _: Mode) -> Result<(), &'static str> {
        if !key.contains(':') {
            return Err("needs the app's client ID and its secret, as CLIENT_ID:SECRET");
        }
        Ok(())
    }

    fn billing(&self) -> Option<&'static dyn BillingApi> {
        Some(&billing::PayPalBilling)
    }

    fn error_code(&self, error: &Object) -> Result<String, Failure> {
        error.get("name").id().or_else(|_| error.get("error").id())
    }

    fn may_lack_new_objects(&self) -> bool {
        true
    }

    fn look_up<'a>(
        &self,
        session: &'a ApiSession,
        target: &'a LookupTarget,
    ) -> ApiFuture<'a, Answers> {
        lookup::look_up(session, target).boxed()
    }

    fn id_shape(&self, id: &str, _: Mode) -> IdShape {
        finding::id_shape(id)
    }

    fn targets_of<'a>(
        &self,
        session: &'a ApiSession,
        id: &'a str,
    ) -> ApiFuture<'a, Vec<LookupTarget>> {
        finding::targets_of(session, id).boxed()
    }

    fn is_behind(&self, notice: &[u8], answers: &Answers) -> Option<bool> {
        lag::is_behind(notice, answers).ok()
    }

    fn copy_to_ask_for(&self, event_id: &str, event_type: &str) -> Option<LookupTarget> {
        if !event_copy::is_about_money(event_type) {
            return None;
        }
        Some(LookupTarget::of_kind(event_copy::KIND, event_id.to_owned()))
    }

    fn matches_copy(&self, body: &[u8], answers: &Answers) -> bool {
        event_copy::matches(body, answers)
    }

    fn movements_not_in_lookup(&self) -> &'static [Movement] {
        &[Movement::Refund, Movement::Dispute]
    }

    /// The search lists a pending sale only by the day on which it began.
    fn revisit_for(&self) -> TimeDelta {
        LONGEST_PENDING
    }

    fn longest_list_lag(&self) -> TimeDelta {
        search::LONGEST_LAG
    }

    fn listings(&self) -> &'static [&'static str] {
        &[EVENTS_LISTING, TRANSACTIONS_LISTING]
    }

    fn list<'a>(&self, session: &'a ApiSession, query: &'a ListQuery) -> ApiFuture<'a, ListPage> {
        if query.listing == EVENTS_LISTING {
            event_list::list(session, query).boxed()
        } else {
            search::list(session, query).boxed()
        }
    }
}
