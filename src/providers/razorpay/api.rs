//! The requests to Razorpay's read API.

use futures_util::FutureExt;

use super::Razorpay;
use crate::domain::account::Mode;
use crate::domain::failure::{Failure, Reason};
use crate::domain::ledger::Movement;
use crate::providers::api::{
    Answering, Answers, Defaults, ListQuery, Listed, Page, Part, Query, Raw, ReadApi, Request, Session,
    Sighting, Subject, all_pages, answers, basic, check_mode_prefix, elements, query,
};
use crate::providers::json::{Field, Object};

const PAGE: usize = 100;
/// Razorpay refuses a time before 2000.
const EARLIEST: i64 = 946_684_800;

impl ReadApi for Razorpay {
    fn defaults(&self, _: Mode) -> Defaults {
        Defaults::new("https://api.razorpay.com", 10)
    }

    fn check_key(&self, key: &str, mode: Mode) -> Result<(), &'static str> {
        if !key.starts_with("rzp_") || !key.contains(':') {
            return Err("needs the key's ID and its secret, as rzp_live_…:SECRET");
        }
        check_mode_prefix(key, ["rzp_live_", "rzp_test_"], mode)
    }

    fn error_code(&self, error: &Object) -> Result<String, Failure> {
        error.at("/error/code", |code| code.id())
    }

    fn look_up<'a>(&self, session: &'a Session, subject: &'a Subject) -> Answering<'a, Answers> {
        look_up(session, &subject.id).boxed()
    }

    fn unlisted(&self) -> &'static [Movement] {
        &[Movement::Dispute]
    }

    fn listings(&self) -> &'static [&'static str] {
        // Refunds first: a failed one leaves no trace on its payment, which is compared only once.
        &["refunds", "payments", "disputes"]
    }

    fn list<'a>(&self, session: &'a Session, asked: &'a ListQuery) -> Answering<'a, Listed> {
        list(session, asked).boxed()
    }
}

async fn look_up(session: &Session<'_>, id: &str) -> Result<Answers, Failure> {
    // An unknown ID is answered with 400.
    let payment = get(session, &["payments", id], Query::new()).await.map_err(|failure| match failure {
        Failure::Permanent(Reason::Rejected, cause) => Failure::Permanent(Reason::NotFound, cause),
        other => other,
    })?;
    let order_id = Object::of(&payment)?.get("order_id").optional(Field::id)?;
    let mut orders = Vec::new();
    if let Some(order_id) = order_id {
        orders.push(get(session, &["orders", &order_id], Query::new()).await?);
    }
    let route = ["payments", id, "refunds"];
    let refunds = all_pages(|skip| page(session, &route, Query::new(), skip)).await?;
    Ok(answers([("payments", &[payment]), ("orders", &orders), ("refunds", &refunds)]))
}

async fn list(session: &Session<'_>, asked: &ListQuery<'_>) -> Result<Listed, Failure> {
    let span = query([("from", &asked.since.timestamp().max(EARLIEST)), ("to", &asked.until.timestamp())]);
    let filter = if asked.listing == "disputes" { Query::new() } else { span };
    let (entities, next) = page(session, &[asked.listing], filter, asked.after.map(str::to_owned)).await?;
    let mut listed = Listed { next, ..Listed::default() };
    for raw in &entities {
        let (entity, alone) = (Object::of(raw)?, answers([(asked.listing, std::slice::from_ref(raw))]));
        if asked.listing == "payments" {
            listed.payments.push(Sighting {
                payment: entity.get("id").id()?,
                answers: (entity.get("amount_refunded").integer() == Ok(0)).then_some(alone),
                // It is on the order.
                has_reference: !entity.get("order_id").is_present(),
            });
            continue;
        }
        let payment = entity.get("payment_id").id()?;
        if entity.get("created_at").integer().is_ok_and(|at| at >= asked.since.timestamp()) {
            listed.payments.push(Sighting::named(payment.clone()));
        }
        listed.parts.extend((asked.listing == "disputes").then_some(Part { payment, answers: alone }));
    }
    Ok(listed)
}

async fn page(
    session: &Session<'_>,
    path: &[&str],
    filter: Query,
    skip: Option<String>,
) -> Result<Page, Failure> {
    let skip: usize = skip.and_then(|skip| skip.parse().ok()).unwrap_or(0);
    let answer = get(session, path, [filter, query([("count", &PAGE), ("skip", &skip)])].concat()).await?;
    let items = elements(&Object::of(&answer)?, "items")?;
    let next = (items.len() >= PAGE).then(|| (skip + items.len()).to_string());
    Ok((items, next))
}

async fn get(session: &Session<'_>, path: &[&str], query: Query) -> Result<Raw, Failure> {
    session.json(Request::new(&[&["v1"], path].concat(), query, basic(session.key.expose()))).await
}
