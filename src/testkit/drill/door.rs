//! Signatures, repeats, conflicts and order.

use anyhow::Result;
use bytes::Bytes;
use futures_util::future::join_all;
use rand::SeedableRng;
use rand::seq::SliceRandom;

use super::Results;
use super::rig::{OLD_SECRET, Rig, SECRET, said, sign, until};
use super::verdict::wrong_payments;
use crate::testkit::provider::StoryName;
use crate::testkit::provider::stripe::{ApiVersion, Event};

const ONCE: &str = "200; one effect";
const REFUSED: &str = "401; nothing stored";

fn replaced(body: &Bytes, from: &str, to: &str) -> Bytes {
    String::from_utf8_lossy(body).replacen(from, to, 1).into()
}

pub async fn run(rig: &Rig, results: &mut Results<'_>) {
    let (payment, event) = rig.capture();
    let body = &event.body;
    let attempt = async |body: &Bytes, signature| {
        Ok(format!(
            "{}; {}",
            said(rig.post_to("shop", body.clone(), signature).await),
            rig.effects(&payment, &event).await?
        ))
    };
    let honest = sign(SECRET, 0, body);
    let new_time = format!(
        "t={},{}",
        chrono::Utc::now().timestamp(),
        sign(SECRET, -100, body)
            .split_once(',')
            .unwrap_or_default()
            .1
    );
    for (scenario, body, signature) in [
        (
            "Whitespace changed",
            &replaced(body, "  ", " "),
            honest.clone(),
        ),
        (
            "One byte changed",
            &replaced(body, "\"usd\"", "\"aud\""),
            honest.clone(),
        ),
        ("Wrong key", body, sign("whsec_wrong", 0, body)),
        ("Stale time", body, sign(SECRET, -600, body)),
        ("Future time", body, sign(SECRET, 600, body)),
        ("Altered time header", body, new_time),
    ] {
        results.add(scenario, REFUSED, attempt(body, signature).await);
    }
    results.add("Valid signature", ONCE, attempt(body, honest).await);
    results.add(
        "Old key, in the overlap",
        ONCE,
        attempt(body, sign(OLD_SECRET, 0, body)).await,
    );
    results.add(
        "Old key, after the overlap",
        "401",
        old_key_after_its_end(rig, body).await,
    );

    results.add("One event 5 times in turn", ONCE, repeated(rig, 5, 1).await);
    results.add(
        "One event 100 times at once",
        ONCE,
        repeated(rig, 1, 100).await,
    );
    results.add(
        "Same ID with other content",
        "409; 1 conflict; the first stands; one effect",
        conflict(rig, &payment, &event).await,
    );

    let backwards = [
        StoryName::Canceled,
        StoryName::Refunded,
        StoryName::DisputeLost,
    ];
    results.add(
        "Cancel, refund or dispute first",
        "0 payments differ",
        reordered(rig, &backwards, |events| events.reverse()).await,
    );
    let mut dice = rand::rngs::StdRng::seed_from_u64(rig.seed);
    results.add(
        "Fully shuffled stories",
        "0 payments differ",
        reordered(rig, &[StoryName::Random; 20], |events| {
            events.shuffle(&mut dice)
        })
        .await,
    );
}

async fn old_key_after_its_end(rig: &Rig, body: &Bytes) -> Result<String> {
    rig.end_old_key()?;
    let mut answer = None;
    // The signal takes a moment, and until then this is a harmless duplicate.
    _ = until("the reload", async || {
        answer = rig
            .post_to("shop", body.clone(), sign(OLD_SECRET, 0, body))
            .await;
        Ok(answer != Some(200))
    })
    .await;
    Ok(said(answer))
}

async fn repeated(rig: &Rig, turns: usize, at_once: usize) -> Result<String> {
    let ((payment, event), mut answers) = (rig.capture(), Vec::new());
    for _ in 0..turns {
        answers.extend(
            join_all((0..at_once).map(|_| rig.post(&event)))
                .await
                .into_iter()
                .map(said),
        );
    }
    answers.sort();
    answers.dedup();
    Ok(format!(
        "{}; {}",
        answers.join(" and "),
        rig.effects(&payment, &event).await?
    ))
}

async fn conflict(rig: &Rig, payment: &str, event: &Event) -> Result<String> {
    let other = replaced(
        &event.body,
        "\"amount_captured\": ",
        "\"amount_captured\": 9",
    );
    let answer = said(
        rig.post_to("shop", other.clone(), sign(SECRET, 0, &other))
            .await,
    );
    let stored = sqlx::query_scalar(
        "SELECT body FROM hookledger.inbox WHERE event_id = $1 ORDER BY id DESC",
    )
    .bind(&event.id);
    let stored: Vec<u8> = stored.fetch_one(&rig.db).await?;
    let standing = if stored == event.body {
        "first"
    } else {
        "second"
    };
    Ok(format!(
        "{answer}; {} conflict; the {standing} stands; {}",
        rig.count("conflicts").await?,
        rig.effects(payment, event).await?
    ))
}

/// Each event is booked before the next is sent, so the workers really meet this order.
async fn reordered(
    rig: &Rig,
    stories: &[StoryName],
    mut reorder: impl FnMut(&mut Vec<Event>),
) -> Result<String> {
    let mut stories: Vec<_> = stories
        .iter()
        .map(|name| rig.happens(&rig.story(*name), ApiVersion::default()).events)
        .collect();
    stories.iter_mut().for_each(&mut reorder);
    for step in 0..stories.iter().map(Vec::len).max().unwrap_or(0) {
        for event in stories.iter().filter_map(|events| events.get(step)) {
            rig.deliver(event).await?;
        }
        rig.drain("queue").await?;
    }
    wrong_payments(rig).await
}
