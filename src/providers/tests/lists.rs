//! An answer that is not a whole page must never pass for the end of a list.

use chrono::TimeDelta;
use futures_util::FutureExt;

use crate::domain::Timestamp;
use crate::domain::account::Mode;
use crate::domain::secret::Secret;
use crate::providers;
use crate::providers::api::{ApiFuture, ApiSession, Fetch, ListQuery, Request, TokenCache};

struct AlwaysAnswers(&'static str);

impl Fetch for AlwaysAnswers {
    fn fetch(&self, _: Request) -> ApiFuture<'_, Vec<u8>> {
        std::future::ready(Ok(self.0.into())).boxed()
    }
}

/// The provider's listings that take this answer without an error.
fn listings_that_accept(provider: &str, answer: &'static str) -> Vec<&'static str> {
    let api = providers::api_of(provider).unwrap();
    let session = ApiSession {
        fetch: &AlwaysAnswers(answer),
        key: &Secret::new("key"),
        token: &TokenCache::default(),
        sub_account: None,
        mode: Mode::Test,
        stores: &["store-1".to_owned()],
        reads_billing: false,
    };
    let since: Timestamp = "2026-01-01T00:00:00Z".parse().unwrap();

    let mut accepting = api.listings().to_vec();
    accepting.retain(|listing| {
        let query = ListQuery {
            listing,
            since,
            until: since + TimeDelta::hours(1),
            after: None,
            journal_start: None,
        };
        api.list(&session, &query).now_or_never().unwrap().is_ok()
    });
    accepting
}

/// Square and PayPal do leave an empty list out.
#[test]
fn an_answer_without_its_list_is_an_error() {
    for (provider, empty_page) in [
        ("razorpay", r#"{"items":[]}"#),
        ("portone", r#"{"items":[]}"#),
        (
            "paddle",
            r#"{"data":[],"meta":{"pagination":{"has_more":false}}}"#,
        ),
    ] {
        assert!(
            !listings_that_accept(provider, empty_page).is_empty(),
            "{provider}"
        );

        let without_list = r#"{"meta":{"pagination":{"has_more":false}}}"#;
        assert_eq!(
            listings_that_accept(provider, without_list),
            [""; 0],
            "{provider}"
        );
    }
}

#[test]
fn an_empty_page_that_says_it_has_more_is_an_error() {
    let page = r#"{"data":[],"meta":{"pagination":{"has_more":true}}}"#;
    assert_eq!(listings_that_accept("paddle", page), [""; 0]);
}
