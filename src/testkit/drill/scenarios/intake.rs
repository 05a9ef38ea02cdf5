//! Signatures, repeats, conflicts and order.

use std::collections::BTreeSet;

use anyhow::Result;
use bytes::Bytes;
use futures_util::future::join_all;
use rand::SeedableRng;
use rand::rngs::StdRng;
use rand::seq::SliceRandom;

use crate::testkit::drill::checks::Checklist;
use crate::testkit::drill::system::{
    Answer, Capture, ConfigChanges, OLD_SECRET, SECRET, SystemUnderTest, sign, sign_with_clock_skew,
};
use crate::testkit::drill::truth::{NO_PAYMENT_DIFFERS, differing_payments};
use crate::testkit::drill::wait::wait_until;
use crate::testkit::provider::StoryName;
use crate::testkit::provider::stripe::{ApiVersion, Event};

const COUNTED_ONCE: &str = "200; one effect";
const REFUSED: &str = "401; nothing stored";

/// Further from now than the service accepts.
const OUTSIDE_TOLERANCE_SECONDS: i64 = 600;
/// Near enough to now that only the signature can give a forgery away.
const INSIDE_TOLERANCE_SECONDS: i64 = 100;
const SHUFFLED_STORIES: usize = 20;

pub async fn run(system: &SystemUnderTest, checks: &mut Checklist<'_>) {
    let capture = system.provider.new_capture();
    check_signatures(system, &capture, checks).await;
    check_key_rotation(system, &capture, checks).await;
    check_repeats(system, checks).await;

    let observed = conflict(system, &capture).await;
    let expected = "409; 1 conflict; the first stands; one effect";
    checks.add("Same ID with other content", expected, observed);

    check_order(system, checks).await;
}

struct SignedBody {
    body: Bytes,
    signature: String,
}

async fn check_signatures(system: &SystemUnderTest, capture: &Capture, checks: &mut Checklist<'_>) {
    let body = &capture.event.body;
    let valid_signature = sign(SECRET, body);
    let with_signature = |signature| SignedBody {
        body: body.clone(),
        signature,
    };
    let with_changed_body = |from, to| SignedBody {
        body: replace_first(body, from, to),
        signature: valid_signature.clone(),
    };
    let stale = sign_with_clock_skew(SECRET, -OUTSIDE_TOLERANCE_SECONDS, body);
    let future = sign_with_clock_skew(SECRET, OUTSIDE_TOLERANCE_SECONDS, body);

    let forgeries = [
        ("Whitespace changed", with_changed_body("  ", " ")),
        ("One byte changed", with_changed_body("\"usd\"", "\"aud\"")),
        ("Wrong key", with_signature(sign("whsec_wrong", body))),
        ("Stale time", with_signature(stale)),
        ("Future time", with_signature(future)),
        (
            "Altered time header",
            with_signature(redated_signature(body)),
        ),
    ];
    for (scenario, forgery) in forgeries {
        let observed = post_once(system, capture, forgery).await;
        checks.add(scenario, REFUSED, observed);
    }

    let observed = post_once(system, capture, with_signature(valid_signature)).await;
    checks.add("Valid signature", COUNTED_ONCE, observed);
}

/// An earlier signature, in a header that claims the present time.
fn redated_signature(body: &[u8]) -> String {
    let now = chrono::Utc::now().timestamp();
    let earlier_header = sign_with_clock_skew(SECRET, -INSIDE_TOLERANCE_SECONDS, body);
    let (_signed_at, digest) = earlier_header.split_once(',').unwrap_or_default();
    format!("t={now},{digest}")
}

async fn post_once(
    system: &SystemUnderTest,
    capture: &Capture,
    webhook: SignedBody,
) -> Result<String> {
    let answer = system
        .webhooks
        .post_with_signature("shop", &webhook.body, webhook.signature)
        .await;
    let effects = system.effects_of(capture).await?;
    Ok(format!("{answer}; {effects}"))
}

async fn check_key_rotation(
    system: &SystemUnderTest,
    capture: &Capture,
    checks: &mut Checklist<'_>,
) {
    let body = &capture.event.body;
    let with_old_key = SignedBody {
        body: body.clone(),
        signature: sign(OLD_SECRET, body),
    };
    let observed = post_once(system, capture, with_old_key).await;
    checks.add("Old key, in the overlap", COUNTED_ONCE, observed);

    let observed = old_key_after_its_end(system, body).await;
    checks.add("Old key, after the overlap", "401", observed);
}

async fn old_key_after_its_end(system: &SystemUnderTest, body: &Bytes) -> Result<String> {
    system.service.configure(ConfigChanges {
        old_key_has_ended: true,
        ..ConfigChanges::default()
    })?;
    system.service.reload()?;

    // The reload takes a moment, and until then the webhook is a harmless duplicate. If the wait
    // runs out, the last answer is the observation.
    let mut answer = Answer::Missing;
    _ = wait_until("the reload", async || {
        let signature = sign(OLD_SECRET, body);
        answer = system
            .webhooks
            .post_with_signature("shop", body, signature)
            .await;
        Ok(answer != Answer::OK)
    })
    .await;
    Ok(answer.to_string())
}

struct Repeats {
    rounds: usize,
    at_once: usize,
}

async fn check_repeats(system: &SystemUnderTest, checks: &mut Checklist<'_>) {
    let in_turn = Repeats {
        rounds: 5,
        at_once: 1,
    };
    let observed = repeated(system, in_turn).await;
    checks.add("One event 5 times in turn", COUNTED_ONCE, observed);

    let together = Repeats {
        rounds: 1,
        at_once: 100,
    };
    let observed = repeated(system, together).await;
    checks.add("One event 100 times at once", COUNTED_ONCE, observed);
}

async fn repeated(system: &SystemUnderTest, repeats: Repeats) -> Result<String> {
    let capture = system.provider.new_capture();

    let mut distinct_answers = BTreeSet::new();
    for _ in 0..repeats.rounds {
        let posts = (0..repeats.at_once).map(|_| system.webhooks.post(&capture.event));
        for answer in join_all(posts).await {
            distinct_answers.insert(answer.to_string());
        }
    }

    let answers = Vec::from_iter(distinct_answers).join(" and ");
    let effects = system.effects_of(&capture).await?;
    Ok(format!("{answers}; {effects}"))
}

/// Sends a stored event again with another amount.
async fn conflict(system: &SystemUnderTest, capture: &Capture) -> Result<String> {
    let first_body = &capture.event.body;
    let second_body = replace_first(
        first_body,
        "\"amount_captured\": ",
        "\"amount_captured\": 9",
    );
    let answer = system.webhooks.post_to("shop", &second_body).await;

    let stored_body: Vec<u8> = sqlx::query_scalar(
        "SELECT body FROM hookledger.inbox WHERE event_id = $1 ORDER BY id DESC",
    )
    .bind(&capture.event.id)
    .fetch_one(&system.database.pool)
    .await?;
    let kept = if stored_body == *first_body {
        "first"
    } else {
        "second"
    };

    let conflicts = system.database.count("conflicts").await?;
    let effects = system.effects_of(capture).await?;
    Ok(format!(
        "{answer}; {conflicts} conflict; the {kept} stands; {effects}"
    ))
}

async fn check_order(system: &SystemUnderTest, checks: &mut Checklist<'_>) {
    let undone = [
        StoryName::Canceled,
        StoryName::Refunded,
        StoryName::DisputeLost,
    ];
    let observed = reordered(system, &undone, |events| events.reverse()).await;
    checks.add(
        "Cancel, refund or dispute first",
        NO_PAYMENT_DIFFERS,
        observed,
    );

    let mut rng = StdRng::seed_from_u64(system.seed);
    let random = [StoryName::Random; SHUFFLED_STORIES];
    let observed = reordered(system, &random, |events| events.shuffle(&mut rng)).await;
    checks.add("Fully shuffled stories", NO_PAYMENT_DIFFERS, observed);
}

/// A payment's event is booked before its next is sent, so the workers really meet this order.
async fn reordered(
    system: &SystemUnderTest,
    names: &[StoryName],
    mut reorder: impl FnMut(&mut [Event]),
) -> Result<String> {
    let mut stories = Vec::new();
    for &name in names {
        let mut events = system
            .provider
            .new_payment(name, ApiVersion::default())
            .events;
        reorder(&mut events);
        stories.push(events);
    }

    let most_events = stories.iter().map(Vec::len).max().unwrap_or(0);
    for step in 0..most_events {
        for event in stories.iter().filter_map(|events| events.get(step)) {
            system.webhooks.deliver(event).await?;
        }
        system.database.wait_for_workers().await?;
    }
    differing_payments(system).await
}

fn replace_first(body: &Bytes, from: &str, to: &str) -> Bytes {
    String::from_utf8_lossy(body).replacen(from, to, 1).into()
}
