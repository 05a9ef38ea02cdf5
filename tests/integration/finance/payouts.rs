//! Why is this deposit what it is?

use std::collections::BTreeSet;

use hookledger::testkit::provider::settlement::{PayoutMethod, Period};
use serde_json::{Value, json};

use super::{SEED, Shop, dollars, link, plain_weeks, sum_of, three_weeks};
use crate::support::console::{assert_says, words};
use crate::support::{ADMIN_TOKEN, now};

/// Every row of a list, read in small pages.
async fn all_pages(shop: &Shop, list: &str) -> Vec<Value> {
    let mut rows = Vec::new();
    let mut cursor = String::new();
    loop {
        let page = shop.api(&format!("{list}&limit=7&cursor={cursor}")).await;
        rows.extend(page["items"].as_array().unwrap().clone());
        match page["cursor"].as_str() {
            Some(next) => cursor = next.to_owned(),
            None => return rows,
        }
    }
}

#[tokio::test]
async fn each_payout_is_listed_by_its_arrival_and_is_the_sum_of_what_its_page_shows() {
    let shop = Shop::after(&three_weeks(&[])).await;
    let truths = shop.books.truth().payouts;

    let listed = all_pages(&shop, "payouts?mode=test").await;
    assert_eq!(listed.len(), truths.len());
    assert!(listed.is_sorted_by(|a, b| a["arrival_date"].as_str() >= b["arrival_date"].as_str()));
    assert!(
        truths
            .iter()
            .any(|one| one.method != PayoutMethod::Automatic)
    );

    for truth in truths {
        let payout = shop.api(&format!("payouts/{}", truth.id)).await;
        assert_eq!(payout["amount"], truth.amount);
        assert_eq!(payout["status"], truth.status.as_str());

        let page = shop.page(&format!("/search?q={}", truth.id)).await;
        assert_says(&page, &format!("Payout {}", truth.id));
        assert!(!page.contains("no line explains"), "{}", words(&page));
        if truth.method != PayoutMethod::Automatic {
            assert_says(&page, "the provider names no payments for it");
        } else if sum_of(&payout["sums"], "count") > 0 {
            assert_eq!(Some(sum_of(&payout["sums"], "net")), truth.lines_net);
            assert_eq!(sum_of(&payout["sums"], "count"), truth.lines.len() as i64);
        }
    }
}

#[tokio::test]
async fn an_amount_leads_to_its_payout_and_that_to_each_payment_and_fee() {
    let shop = Shop::after(&Period::one_payout(SEED, now() - 60, 60, "USD")).await;
    let payout = &shop.books.payouts()[0];
    let truth = shop.books.truth();
    let gross = -truth.balance("sales", "USD");
    let answer = format!(
        "It is {} in payments, less {} in fees, less {} in tax on fees, less {} in tax withheld.",
        dollars(gross),
        dollars(truth.balance("fees", "USD")),
        dollars(truth.balance("fee_tax", "USD")),
        dollars(truth.balance("tax_withheld", "USD")),
    );

    let typed = dollars(payout.amount);
    let list = shop.page(&format!("/search?q={typed}")).await;
    let page = shop.page(&link(&list, "<code>po_")).await;
    assert_says(&page, &answer);
    assert_says(&page, &format!("Payments 60 {}", dollars(gross)));
    let printed = shop.printed(&["payouts", "show", &payout.id]).await;
    assert!(printed.contains(&answer), "{printed}");

    let rest = shop.page(&link(&page, "Its older lines")).await;
    let captures = |page: &str| page.matches(">capture</a>").count();
    assert_eq!((captures(&page), captures(&rest)), (50, 10));
    let (_, command) = printed
        .split_once("There may be more: hookledger ")
        .unwrap();
    let command: Vec<&str> = command.lines().next().unwrap().split(' ').collect();
    assert_eq!(shop.app.json(&command).await.as_array().unwrap().len(), 10);

    let lines = all_pages(&shop, &format!("settlement-lines?payout={}", payout.id)).await;
    let ids: BTreeSet<_> = lines.iter().map(|line| line["line_id"].as_str()).collect();
    assert_eq!((ids.len(), lines.len()), (60, 60));
    assert_eq!(sum_of(&lines.into(), "net"), payout.amount);

    let one_cent_more = dollars(payout.amount + 1);
    let other = shop.api(&format!("payouts?amount={one_cent_more}")).await;
    assert_eq!(other["items"], json!([]));
    let (status, refusal) = shop.app.read(ADMIN_TOKEN, "payouts?amount=lots").await;
    assert_eq!(status, 400, "{refusal}");
}

#[tokio::test]
async fn a_payment_shows_its_fee_its_net_and_its_payout() {
    let shop = Shop::after(&plain_weeks(&[])).await;
    let payout = &shop.books.payouts()[0];
    let truth = shop.books.line(payout.lines[0]);
    let (fee, net) = (truth.gross - truth.net(), truth.net());
    let lines = all_pages(&shop, &format!("settlement-lines?payout={}", payout.id)).await;
    let oldest = lines.last().unwrap();
    let payment_id = oldest["payment_id"].as_str().unwrap();

    let payment = shop.app.json(&["payments", "show", payment_id]).await;
    let total = json!({
        "currency": "USD", "gross": truth.gross, "fee": fee, "tax_withheld": 0, "net": net,
    });
    assert_eq!(payment["settlement"]["totals"], json!([total]));

    let page = shop.page(&format!("/search?q={payment_id}")).await;
    let (fee, net) = (dollars(fee), dollars(net));
    assert_says(
        &page,
        &format!("Fee {fee} Net {net} Paid out by {}", payout.id),
    );
    let its_payout = shop.page(&link(&page, "<code>po_")).await;
    assert_says(&its_payout, &format!("Payout {}", payout.id));

    let line_id = oldest["line_id"].as_str().unwrap();
    let line = shop.page(&format!("/search?q={line_id}")).await;
    assert_says(
        &line,
        &format!("added {net} to the balance at stripe, after a fee of {fee}."),
    );
    assert_says(
        &line,
        &format!("the provider's fee fees provider_funds {fee}"),
    );
}

#[tokio::test]
async fn an_event_says_what_it_told_of_a_payout_and_leads_to_it() {
    let shop = Shop::after(&plain_weeks(&[])).await;
    let payout = &shop.books.payouts()[0];
    let paid = format!("events?event_type=payout.paid&payment={}", payout.id);
    let number = &shop.api(&paid).await["items"][0]["id"];

    let page = shop.page(&format!("/events/{number}")).await;
    let amount = dollars(payout.amount);
    assert_says(
        &page,
        &format!(
            "a payout of {amount} is paid, to arrive on {}",
            payout.arrival_date
        ),
    );
    assert_says(&page, &format!("About payout {}", payout.id));
    let its_payout = shop.page(&link(&page, "<code>po_")).await;
    assert_says(&its_payout, "Why it has this amount");

    let lines = shop.api("settlement-lines?kind=capture").await;
    let page_of_lines = &lines["items"][0]["inbox_ids"][0];
    let page = shop.page(&format!("/events/{page_of_lines}")).await;
    assert_says(&page, "About settlement");
    assert!(!words(&page).contains("updated the payment"));
}
