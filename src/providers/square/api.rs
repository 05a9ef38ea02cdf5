//! The requests to Square's read API.

use futures_util::FutureExt;

use super::Square;
use super::catalog::Kind;
use super::objects::{moves_no_money, payment_id};
use crate::domain::account::Mode;
use crate::domain::failure::{Failure, Reason};
use crate::domain::ledger::Movement;
use crate::providers::api::{
    Answers, ApiDefaults, ApiFuture, ApiSession, ListPage, ListQuery, ListedPayment, LookupTarget,
    ObjectPage, PartialAnswers, QueryParams, RawJson, ReadApi, Request, answers, cursor_param,
    elements, query, rfc3339, single_answer,
};
use crate::providers::json::{Field, Object};

/// Pinned, so that the application's default version cannot change the answers.
const VERSION: &str = "2025-08-20";
/// `begin_time` would otherwise hide what was created over a year ago.
const LONG_AGO: &str = "2010-01-01T00:00:00Z";

impl ReadApi for Square {
    fn defaults(&self, mode: Mode) -> ApiDefaults {
        ApiDefaults::new(
            if mode == Mode::Live {
                "https://connect.squareup.com"
            } else {
                "https://connect.squareupsandbox.com"
            },
            10,
        )
    }

    fn check_key(&self, key: &str, _: Mode) -> Result<(), &'static str> {
        if key.contains("sq0id") || key.contains("sq0cs") {
            Err("is an application ID or secret. Use an access token")
        } else {
            Ok(())
        }
    }

    fn error_code(&self, error: &Object) -> Result<String, Failure> {
        error.get("errors").only_object()?.get("code").id()
    }

    fn key_holder<'a>(&self, session: &'a ApiSession) -> ApiFuture<'a, Option<String>> {
        async { Ok(locations(session).await?.pop().map(|(_, seller)| seller)) }.boxed()
    }

    fn look_up<'a>(
        &self,
        session: &'a ApiSession,
        subject: &'a LookupTarget,
    ) -> ApiFuture<'a, Answers> {
        look_up(session, &subject.id).boxed()
    }

    fn unlisted(&self) -> &'static [Movement] {
        &[Movement::Dispute]
    }

    fn listings(&self) -> &'static [&'static str] {
        &["payments", "refunds", "disputes"]
    }

    fn list<'a>(&self, session: &'a ApiSession, asked: &'a ListQuery) -> ApiFuture<'a, ListPage> {
        if asked.listing == "payments" {
            payments(session, asked).boxed()
        } else {
            changes(session, asked).boxed()
        }
    }
}

async fn look_up(session: &ApiSession<'_>, id: &str) -> Result<Answers, Failure> {
    let payment = one(session, Kind::Payment, id).await?;
    let mut refunds = Vec::new();
    for id in refund_ids(&Object::of(&payment)?)? {
        refunds.push(one(session, Kind::Refund, &id).await?);
    }
    Ok(answers([
        (Kind::Payment.into_str(), &[payment]),
        (Kind::Refund.into_str(), &refunds),
    ]))
}

fn refund_ids(payment: &Object) -> Result<Vec<String>, Failure> {
    let ids = payment.get("refund_ids");
    ids.list()?
        .iter()
        .map(|id| serde_json::from_str(id.get()).map_err(|_| ids.error("is not a list of IDs")))
        .collect()
}

/// Square lists one location at a time. The cursor is that location, a blank and Square's own cursor.
async fn payments(session: &ApiSession<'_>, asked: &ListQuery<'_>) -> Result<ListPage, Failure> {
    let locations = locations(session).await?;
    if session
        .sub_account
        .is_some_and(|seller| locations.iter().any(|(_, holder)| holder != seller))
    {
        return Err(Failure::Permanent(
            Reason::Permission,
            "the access token is another seller's".into(),
        ));
    }
    let (from, cursor) = asked
        .after
        .and_then(|after| after.split_once(' '))
        .unwrap_or_default();
    let mut remaining = locations
        .iter()
        .map(|(id, _)| id)
        .filter(|id| id.as_str() >= from);
    let Some(location) = remaining.next() else {
        return Ok(ListPage::default());
    };

    let filter = [changed_in(asked), query([("location_id", location)])].concat();
    let cursor = Some(cursor).filter(|cursor| !cursor.is_empty());
    let ObjectPage {
        objects: payments,
        next: next_cursor,
    } = page(session, "payments", filter, cursor).await?;
    let next = match next_cursor {
        Some(cursor) => Some(format!("{location} {cursor}")),
        None => remaining
            .next()
            .map(|next_location| format!("{next_location} ")),
    };

    let mut listed = ListPage {
        next,
        ..ListPage::default()
    };
    for raw in &payments {
        let payment = Object::of(raw)?;
        if moves_no_money(Kind::Payment, &payment) {
            continue;
        }
        let is_whole = refund_ids(&payment)?.is_empty();
        let answers = is_whole.then(|| single_answer(Kind::Payment.into_str(), raw));
        listed
            .payments
            .push(ListedPayment::whole(payment.get("id").id()?, answers));
    }
    Ok(listed)
}

/// Refunds and disputes. Disputes cannot be filtered by time, so all are read.
async fn changes(session: &ApiSession<'_>, asked: &ListQuery<'_>) -> Result<ListPage, Failure> {
    let kind = if asked.listing == "refunds" {
        Kind::Refund
    } else {
        Kind::Dispute
    };
    let filter = if kind == Kind::Refund {
        changed_in(asked)
    } else {
        QueryParams::new()
    };
    let ObjectPage { objects, next } = page(session, asked.listing, filter, asked.after).await?;

    let mut listed = ListPage {
        next,
        ..ListPage::default()
    };
    for raw in &objects {
        let object = Object::of(raw)?;
        if moves_no_money(kind, &object) {
            continue;
        }
        let Some(payment) = payment_id(kind, &object)? else {
            // An unlinked refund opens a mismatch under its own ID.
            let own_id = object.get("id").id()?;
            listed.parts.push(PartialAnswers {
                payment: own_id,
                answers: single_answer(kind.into_str(), raw),
            });
            continue;
        };
        if object
            .get("updated_at")
            .time()
            .is_none_or(|at| at.timestamp() >= asked.since.timestamp())
        {
            listed.payments.push(ListedPayment::named(payment.clone()));
        }
        listed.parts.push(PartialAnswers {
            payment,
            answers: single_answer(kind.into_str(), raw),
        });
    }
    Ok(listed)
}

/// All that existed by the end of the span and has changed since its start. Only the last change has a date,
/// so a limit on that would hide what changed in the span and again afterwards.
fn changed_in(asked: &ListQuery) -> QueryParams {
    query([
        ("begin_time", &LONG_AGO),
        (
            "end_time",
            &rfc3339(asked.until + chrono::Duration::seconds(1)),
        ),
        ("updated_at_begin_time", &rfc3339(asked.since)),
        ("limit", &100),
    ])
}

/// Each with its seller, in order.
async fn locations(session: &ApiSession<'_>) -> Result<Vec<(String, String)>, Failure> {
    let answer = get(session, &["locations"], QueryParams::new()).await?;
    let pair =
        |location: &Object| Ok((location.get("id").id()?, location.get("merchant_id").id()?));
    let mut locations = Object::of(&answer)?
        .get("locations")
        .any_objects()?
        .iter()
        .map(pair)
        .collect::<Result<Vec<_>, Failure>>()?;
    locations.sort();
    Ok(locations)
}

async fn page(
    session: &ApiSession<'_>,
    route: &str,
    filter: QueryParams,
    after: Option<&str>,
) -> Result<ObjectPage, Failure> {
    let answer = get(
        session,
        &[route],
        [filter, cursor_param("cursor", after)].concat(),
    )
    .await?;
    let answer = Object::of(&answer)?;
    Ok(ObjectPage {
        objects: elements(&answer, route)?,
        next: answer
            .get("cursor")
            .optional(Field::text)?
            .filter(|cursor| !cursor.is_empty()),
    })
}

async fn one(session: &ApiSession<'_>, kind: Kind, id: &str) -> Result<RawJson, Failure> {
    let answer = get(session, &[&format!("{kind}s"), id], QueryParams::new()).await?;
    Ok(Object::of(&answer)?.get(kind.into_str()).raw()?.to_owned())
}

async fn get(
    session: &ApiSession<'_>,
    path: &[&str],
    query: QueryParams,
) -> Result<RawJson, Failure> {
    let request = Request::new(
        &[&["v2"], path].concat(),
        query,
        format!("Bearer {}", session.key.expose()),
    );
    session
        .json(request.header("square-version", VERSION))
        .await
}
