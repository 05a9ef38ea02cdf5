//! Every mismatch and every dead letter says what it means, and what to do.

use std::collections::BTreeSet;

use super::{assert_says, content, printed};
use crate::support::App;
use crate::support::stripe::{paid, refunded};

const KINDS: &str = include_str!("../../../docs/reference/mismatches.md");
const EVENTS: &str = include_str!("../../../docs/reference/events.md");

/// The names in the first column of the manual's tables, without their headings.
fn names_in_tables(page: &str) -> Vec<&str> {
    let first_cells = page
        .lines()
        .filter_map(|line| line.strip_prefix("| ")?.split(" |").next());
    let names = first_cells.flat_map(|cell| cell.split('`').skip(1).step_by(2));
    names.filter(|name| *name != "reason").collect()
}

#[tokio::test]
async fn each_kind_of_mismatch_in_the_manual_has_a_meaning_of_its_own_and_a_next_step() {
    let app = App::start().await;
    let kinds = names_in_tables(KINDS);
    assert!(kinds.len() >= 25, "{kinds:?}");

    let mut meanings = BTreeSet::new();
    for (id, kind) in (1..).zip(&kinds) {
        let insert = format!(
            "INSERT INTO hookledger.mismatches (provider, account, mode, payment_id, kind)
             VALUES ('stripe', 'default', 'test', 'pi_1', '{kind}')"
        );
        app.db.execute(&insert).await;

        let shown = printed(&app, &["mismatches", "show", &id.to_string()]).await;
        let (meaning, _) = shown.split_once("\nWhat to do: ").expect(&shown);
        assert!(!meaning.contains("does not know this kind"), "{kind}");
        assert!(meanings.insert(meaning.to_owned()), "{kind}");
        assert_says(
            &content(&app, &format!("/mismatches/{id}")).await,
            &["What to do: "],
        );
    }
}

#[tokio::test]
async fn each_reason_of_a_dead_letter_has_a_meaning_of_its_own_and_a_next_step() {
    let app = App::start().await;
    app.deliver([paid("pi_1", -1)]).await;
    let (_, section) = EVENTS
        .split_once("## When an event cannot be applied")
        .unwrap();
    let reasons = names_in_tables(section.split("\n## ").next().unwrap());
    assert!(reasons.len() >= 12, "{reasons:?}");

    let mut meanings = BTreeSet::new();
    for reason in reasons {
        let update = format!("UPDATE hookledger.outcomes SET reason = '{reason}'");
        app.db.execute(&update).await;

        let shown = printed(&app, &["dead-letters", "show", "1"]).await;
        let (meaning, _) = shown.split_once("\nWhat to do: ").expect(&shown);
        assert!(!meaning.contains("A later release"), "{reason}");
        assert!(meanings.insert(meaning.to_owned()), "{reason}");
        for path in ["/dead-letters", "/events/1"] {
            assert_says(&content(&app, path).await, &[meaning, "What to do: "]);
        }
    }
}

#[tokio::test]
async fn a_doubt_is_not_put_in_the_providers_mouth() {
    let app = App::start().await;
    app.deliver([paid("pi_1", 1000), refunded("pi_1", "re_1", 5000)])
        .await;

    for shown in [
        content(&app, "/mismatches").await,
        content(&app, "/mismatches/1").await,
        printed(&app, &["mismatches", "list"]).await,
        printed(&app, &["mismatches", "show", "1"]).await,
    ] {
        assert_says(&shown, &["Its events could also mean", "refunded $50.00"]);
        assert!(!shown.to_lowercase().contains("theirs"), "{shown}");
    }
    assert_says(
        &content(&app, "/search?q=pi_1").await,
        &["refunds add up to more", "What to do: "],
    );
}
