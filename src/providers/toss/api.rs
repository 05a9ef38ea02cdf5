//! Toss's read API: its keys and limits, and which requests serve which purpose.

pub(super) mod client;
mod lag;
mod listing;
mod lookup;

use std::time::Duration;

use chrono::TimeDelta;
use futures_util::FutureExt;

use super::Toss;
use super::notice::{CANCEL_KIND, ORDER_KIND};
use crate::domain::account::Mode;
use crate::domain::failure::Failure;
use crate::providers::api::{
    Answers, ApiDefaults, ApiFuture, ApiSession, IdShape, KeyPrefixes, ListPage, ListQuery,
    LookupTarget, ReadApi, ReferenceQuery,
};
use crate::providers::json::Object;

const LIVE_REQUESTS_PER_SECOND: u32 = 10;
/// A test shop gets 100 calls a minute.
const TEST_REQUESTS_PER_SECOND: u32 = 1;
/// The list of transactions can take a minute.
const TIMEOUT: Duration = Duration::from_secs(60);
const KEY_PREFIXES: KeyPrefixes = KeyPrefixes {
    live: "live_",
    test: "test_",
};
/// A key has no documented form, but none is as short as most references are.
const SHORTEST_PAYMENT_KEY: usize = 16;
/// A virtual account is open for a week by default, and no notice or transaction tells that it
/// has expired.
const LONGEST_UNFINISHED: TimeDelta = TimeDelta::days(8);

impl ReadApi for Toss {
    fn defaults(&self, mode: Mode) -> ApiDefaults {
        let rate = match mode {
            Mode::Live => LIVE_REQUESTS_PER_SECOND,
            Mode::Test => TEST_REQUESTS_PER_SECOND,
        };
        ApiDefaults {
            base_url: "https://api.tosspayments.com",
            rate,
            timeout: TIMEOUT,
        }
    }

    fn check_key(&self, key: &str, mode: Mode) -> Result<(), &'static str> {
        if key.contains("_ck_") || key.contains("_gck_") {
            return Err("is a client key. Use the secret key");
        }
        KEY_PREFIXES.check(key, mode)
    }

    fn error_code(&self, error: &Object) -> Result<String, Failure> {
        error.get("code").id()
    }

    fn asks_to_try_again(&self, error_code: &str) -> bool {
        error_code == "FORBIDDEN_CONSECUTIVE_REQUEST"
    }

    fn alias_kind(&self) -> Option<&'static str> {
        Some(CANCEL_KIND)
    }

    fn look_up<'a>(
        &self,
        session: &'a ApiSession,
        target: &'a LookupTarget,
    ) -> ApiFuture<'a, Answers> {
        lookup::look_up(session, target).boxed()
    }

    fn id_shape(&self, id: &str, _: Mode) -> IdShape {
        IdShape::possible_if(id.len() >= SHORTEST_PAYMENT_KEY && id.is_ascii())
    }

    fn check_search(&self, _: Option<&str>) -> Result<(), &'static str> {
        Ok(())
    }

    fn search<'a>(
        &self,
        _: &'a ApiSession,
        query: &'a ReferenceQuery,
    ) -> ApiFuture<'a, Vec<LookupTarget>> {
        let order = LookupTarget::of_kind(ORDER_KIND, query.reference.to_owned());
        std::future::ready(Ok(vec![order])).boxed()
    }

    fn is_behind(&self, notice: &[u8], answers: &Answers) -> Option<bool> {
        lag::is_behind(notice, answers)
    }

    fn revisit_for(&self) -> TimeDelta {
        LONGEST_UNFINISHED
    }

    fn listings(&self) -> &'static [&'static str] {
        &["transactions"]
    }

    fn list<'a>(&self, session: &'a ApiSession, query: &'a ListQuery) -> ApiFuture<'a, ListPage> {
        listing::list(session, query).boxed()
    }
}
