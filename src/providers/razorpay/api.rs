//! The requests to Razorpay's read API.

use chrono::TimeDelta;
use futures_util::FutureExt;

use super::Razorpay;
use super::catalog::{LONGEST_UNFINISHED, REFUND_STATUSES, RefundStatus};
use super::entities::brings_no_new_money;
use super::lag;
use crate::domain::Timestamp;
use crate::domain::account::Mode;
use crate::domain::failure::{Failure, Reason};
use crate::domain::ledger::Movement;
use crate::providers::api::{
    Answers, ApiDefaults, ApiFuture, ApiSession, KeyPrefixes, ListPage, ListQuery, ListedPayment,
    LookupTarget, ObjectPage, PartialAnswers, QueryParams, RawJson, ReadApi, Request, all_pages,
    answers, basic_auth_header, elements, query, single_answer,
};
use crate::providers::json::{Field, Object};

const PAGE: usize = 100;
/// Razorpay refuses a time before 2000.
const EARLIEST: i64 = 946_684_800;
/// A refund takes up to seven working days, and can fail until then.
const LONGEST_REFUND: TimeDelta = TimeDelta::days(14);
/// Marks the answers about a payment that we knew as unfinished when we asked.
pub const WAS_UNFINISHED: &str = "was_unfinished";

impl ReadApi for Razorpay {
    fn defaults(&self, _: Mode) -> ApiDefaults {
        ApiDefaults::new("https://api.razorpay.com", 10)
    }

    fn check_key(&self, key: &str, mode: Mode) -> Result<(), &'static str> {
        if !key.starts_with("rzp_") || !key.contains(':') {
            return Err("needs the key's ID and its secret, as rzp_live_…:SECRET");
        }
        let prefixes = KeyPrefixes {
            live: "rzp_live_",
            test: "rzp_test_",
        };
        prefixes.check(key, mode)
    }

    fn error_code(&self, error: &Object) -> Result<String, Failure> {
        error.at("/error/code", |code| code.id())
    }

    fn look_up<'a>(
        &self,
        session: &'a ApiSession,
        subject: &'a LookupTarget,
    ) -> ApiFuture<'a, Answers> {
        async { Ok(look_up(session, &subject.id).await?.answers()) }.boxed()
    }

    fn unlisted(&self) -> &'static [Movement] {
        &[Movement::Dispute]
    }

    fn revisit_for(&self) -> TimeDelta {
        LONGEST_UNFINISHED
    }

    fn look_up_unfinished<'a>(
        &self,
        session: &'a ApiSession,
        subject: &'a LookupTarget,
    ) -> ApiFuture<'a, Answers> {
        async {
            let found = look_up(session, &subject.id).await?;
            let [payments, orders, refunds] = found.lists();
            Ok(answers([payments, orders, refunds, (WAS_UNFINISHED, &[])]))
        }
        .boxed()
    }

    fn listings(&self) -> &'static [&'static str] {
        // Refunds first: a failed one leaves no trace on its payment, which is compared only once.
        &["refunds", "payments", "disputes"]
    }

    fn list<'a>(&self, session: &'a ApiSession, asked: &'a ListQuery) -> ApiFuture<'a, ListPage> {
        match asked.listing {
            "payments" => payments(session, asked).boxed(),
            "refunds" => refunds(session, asked).boxed(),
            _ => disputes(session, asked).boxed(),
        }
    }

    fn is_behind(&self, notice: &[u8], answers: &Answers) -> Option<bool> {
        lag::is_behind(notice, answers).ok()
    }
}

/// All that Razorpay lists by payment.
struct Found {
    payments: Vec<RawJson>,
    orders: Vec<RawJson>,
    refunds: Vec<RawJson>,
}

impl Found {
    fn answers(&self) -> Answers {
        answers(self.lists())
    }

    fn lists(&self) -> [(&str, &[RawJson]); 3] {
        [
            ("payments", &self.payments),
            ("orders", &self.orders),
            ("refunds", &self.refunds),
        ]
    }
}

async fn look_up(session: &ApiSession<'_>, id: &str) -> Result<Found, Failure> {
    // An unknown ID is answered with 400.
    let payment = get(session, &["payments", id], QueryParams::new())
        .await
        .map_err(|failure| match failure {
            Failure::Permanent(Reason::Rejected, cause) => {
                Failure::Permanent(Reason::NotFound, cause)
            }
            other => other,
        })?;
    let order_id = Object::of(&payment)?.get("order_id").optional(Field::id)?;
    let mut orders = Vec::new();
    if let Some(order_id) = order_id {
        orders.push(get(session, &["orders", &order_id], QueryParams::new()).await?);
    }
    let route = ["payments", id, "refunds"];
    let refunds = all_pages(|skip| page(session, &route, QueryParams::new(), skip)).await?;
    Ok(Found {
        payments: vec![payment],
        orders,
        refunds,
    })
}

async fn payments(session: &ApiSession<'_>, asked: &ListQuery<'_>) -> Result<ListPage, Failure> {
    let ObjectPage {
        objects: payments,
        next,
    } = list_page(session, asked, created_in(asked.since, asked.until)).await?;
    let mut listed = ListPage {
        next,
        ..ListPage::default()
    };
    for raw in &payments {
        let payment = Object::of(raw)?;
        if brings_no_new_money(&payment) {
            continue;
        }
        let is_whole = payment.get("amount_refunded").integer() == Ok(0);
        listed.payments.push(ListedPayment {
            payment: payment.get("id").id()?,
            answers: is_whole.then(|| single_answer(asked.listing, raw)),
            // It is on the order.
            has_reference: !payment.get("order_id").is_present(),
        });
    }
    Ok(listed)
}

/// Refunds are listed by their creation, so the list reaches back for those that have failed since.
async fn refunds(session: &ApiSession<'_>, asked: &ListQuery<'_>) -> Result<ListPage, Failure> {
    let filter = created_in(asked.since - LONGEST_REFUND, asked.until);
    let ObjectPage {
        objects: refunds,
        next,
    } = list_page(session, asked, filter).await?;
    let mut listed = ListPage {
        next,
        ..ListPage::default()
    };
    for raw in &refunds {
        let refund = Object::of(raw)?;
        let payment = refund.get("payment_id").id()?;
        if is_created_since(&refund, asked.since) {
            listed.payments.push(ListedPayment::named(payment));
        } else if REFUND_STATUSES.status(refund.get("status")) == Ok(RefundStatus::Failed) {
            listed.parts.push(PartialAnswers {
                payment,
                answers: single_answer(asked.listing, raw),
            });
        }
    }
    Ok(listed)
}

/// Disputes cannot be filtered by time, so all are read.
async fn disputes(session: &ApiSession<'_>, asked: &ListQuery<'_>) -> Result<ListPage, Failure> {
    let ObjectPage {
        objects: disputes,
        next,
    } = list_page(session, asked, QueryParams::new()).await?;
    let mut listed = ListPage {
        next,
        ..ListPage::default()
    };
    for raw in &disputes {
        let dispute = Object::of(raw)?;
        let payment = dispute.get("payment_id").id()?;
        if is_created_since(&dispute, asked.since) {
            listed.payments.push(ListedPayment::named(payment.clone()));
        }
        listed.parts.push(PartialAnswers {
            payment,
            answers: single_answer(asked.listing, raw),
        });
    }
    Ok(listed)
}

fn created_in(since: Timestamp, until: Timestamp) -> QueryParams {
    query([
        ("from", &since.timestamp().max(EARLIEST)),
        ("to", &until.timestamp()),
    ])
}

fn is_created_since(entity: &Object, since: Timestamp) -> bool {
    entity
        .get("created_at")
        .integer()
        .is_ok_and(|at| at >= since.timestamp())
}

async fn list_page(
    session: &ApiSession<'_>,
    asked: &ListQuery<'_>,
    filter: QueryParams,
) -> Result<ObjectPage, Failure> {
    page(
        session,
        &[asked.listing],
        filter,
        asked.after.map(str::to_owned),
    )
    .await
}

async fn page(
    session: &ApiSession<'_>,
    path: &[&str],
    filter: QueryParams,
    skip: Option<String>,
) -> Result<ObjectPage, Failure> {
    let skip: usize = skip.and_then(|skip| skip.parse().ok()).unwrap_or(0);
    let answer = get(
        session,
        path,
        [filter, query([("count", &PAGE), ("skip", &skip)])].concat(),
    )
    .await?;
    let items = elements(&Object::of(&answer)?, "items")?;
    let next = (items.len() >= PAGE).then(|| (skip + items.len()).to_string());
    Ok(ObjectPage {
        objects: items,
        next,
    })
}

async fn get(
    session: &ApiSession<'_>,
    path: &[&str],
    query: QueryParams,
) -> Result<RawJson, Failure> {
    session
        .json(Request::new(
            &[&["v1"], path].concat(),
            query,
            basic_auth_header(session.key.expose()),
        ))
        .await
}
