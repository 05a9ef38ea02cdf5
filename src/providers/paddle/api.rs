//! The requests to Paddle's read API.

use chrono::Duration;
use futures_util::FutureExt;

use super::Paddle;
use crate::domain::Timestamp;
use crate::domain::account::Mode;
use crate::domain::failure::Failure;
use crate::providers::api::{
    Answers, ApiDefaults, ApiFuture, ApiSession, KeyPrefixes, ListPage, ListQuery, ListedPayment,
    LookupTarget, ObjectPage, QueryParams, RawJson, ReadApi, Request, all_pages, answers,
    cursor_param, elements, query, rfc3339, single_answer,
};
use crate::providers::json::Object;

/// How long after its creation a refund may still be approved.
const REVIEW: Duration = Duration::days(30);

impl ReadApi for Paddle {
    fn defaults(&self, mode: Mode) -> ApiDefaults {
        // Paddle allows 240 requests a minute from one address.
        ApiDefaults::new(
            if mode == Mode::Live {
                "https://api.paddle.com"
            } else {
                "https://sandbox-api.paddle.com"
            },
            3,
        )
    }

    fn check_key(&self, key: &str, mode: Mode) -> Result<(), &'static str> {
        if key.starts_with("pdl_ntfset_") {
            return Err("is a destination's secret key. Use an API key");
        }
        let prefixes = KeyPrefixes {
            live: "pdl_live_",
            test: "pdl_sdbx_",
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
        look_up(session, &subject.id).boxed()
    }

    fn listings(&self) -> &'static [&'static str] {
        &["adjustments", "transactions", "events"]
    }

    fn list<'a>(&self, session: &'a ApiSession, asked: &'a ListQuery) -> ApiFuture<'a, ListPage> {
        list(session, asked).boxed()
    }
}

async fn look_up(session: &ApiSession<'_>, id: &str) -> Result<Answers, Failure> {
    let answer = get(session, &["transactions", id], QueryParams::new()).await?;
    let transaction = Object::of(&answer)?.get("data").raw()?.to_owned();
    let filter = query([("transaction_id", &id), ("per_page", &50)]);
    let adjustments =
        all_pages(|after| page(session, "adjustments", filter.clone(), after)).await?;
    Ok(answers([
        ("transactions", &[transaction]),
        ("adjustments", &adjustments),
    ]))
}

/// Only transactions can be filtered by time. The other lists are read from the newest, until they are too old.
async fn list(session: &ApiSession<'_>, asked: &ListQuery<'_>) -> Result<ListPage, Failure> {
    let filter = match asked.listing {
        "transactions" => query([
            ("updated_at[GTE]", &rfc3339(asked.since)),
            ("created_at[LTE]", &rfc3339(asked.until)),
            ("include", &"adjustments"),
            ("order_by", &"id[ASC]"),
            ("per_page", &30),
        ]),
        "adjustments" => query([("order_by", &"id[DESC]"), ("per_page", &50)]),
        _ => query([("order_by", &"id[DESC]"), ("per_page", &200)]),
    };
    let ObjectPage {
        objects: entities,
        next,
    } = page(
        session,
        asked.listing,
        filter,
        asked.after.map(str::to_owned),
    )
    .await?;
    let mut listed = ListPage {
        next,
        ..ListPage::default()
    };
    for raw in &entities {
        let entity = Object::of(raw)?;
        let is_before = |field, time: Timestamp| {
            entity
                .get(field)
                .time()
                .is_some_and(|at| at.timestamp() < time.timestamp())
        };
        let is_too_new = |field| entity.get(field).time().is_some_and(|at| at > asked.until);
        match asked.listing {
            "transactions" => {
                let whole = single_answer("transactions", raw);
                listed
                    .payments
                    .push(ListedPayment::whole(entity.get("id").id()?, Some(whole)));
            }
            "adjustments" if is_before("created_at", asked.since - REVIEW) => listed.next = None,
            "adjustments" if is_before("updated_at", asked.since) || is_too_new("created_at") => {}
            "adjustments" => listed
                .payments
                .push(ListedPayment::named(entity.get("transaction_id").id()?)),
            _ if is_before("occurred_at", asked.since) => listed.next = None,
            _ if is_too_new("occurred_at") => {}
            _ => listed.events.push(raw.get().into()),
        }
    }
    Ok(listed)
}

/// The answer's `next` is a whole URL, so the cursor is taken from the last entity.
async fn page(
    session: &ApiSession<'_>,
    route: &str,
    filter: QueryParams,
    after: Option<String>,
) -> Result<ObjectPage, Failure> {
    let answer = get(
        session,
        &[route],
        [filter, cursor_param("after", after.as_deref())].concat(),
    )
    .await?;
    let answer = Object::of(&answer)?;
    let (entities, has_more) = (
        elements(&answer, "data")?,
        answer.at("/meta/pagination/has_more", |more| more.flag())?,
    );
    let id = |last: &RawJson| {
        Object::of(last)?
            .get(if route == "events" { "event_id" } else { "id" })
            .id()
    };
    let next = entities.last().filter(|_| has_more).map(id).transpose()?;
    Ok(ObjectPage {
        objects: entities,
        next,
    })
}

async fn get(
    session: &ApiSession<'_>,
    path: &[&str],
    query: QueryParams,
) -> Result<RawJson, Failure> {
    let request = Request::new(path, query, format!("Bearer {}", session.key.expose()));
    session.json(request.header("paddle-version", "1")).await
}
