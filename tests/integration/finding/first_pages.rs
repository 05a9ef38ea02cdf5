//! The console's three questions.

use serde_json::json;

use super::{api, assert_says, assert_says_in_order, column, content, link, printed};
use crate::support::App;
use crate::support::console::Console;
use crate::support::orders::paid_for;
use crate::support::stripe::{charge, event, paid, refunded, with};

#[tokio::test]
async fn the_menu_has_three_questions_and_the_lists_of_the_chosen_one() {
    let app = App::start().await;
    let console = Console::log_in(&app).await;
    let questions = [
        "Was this order paid?",
        "What needs me now?",
        "Where is the money?",
    ];

    for (path, its_list, another_list) in [
        ("/paid", "/payments", "/dead-letters"),
        ("/orders", "/invoices", "/transfers"),
        ("/", "/dead-letters", "/orders"),
        ("/money", "/transfers", "/events"),
    ] {
        let page = console.page(path).await;
        let (_, menu) = page.split_once("<nav").unwrap();
        let (menu, _) = menu.split_once("</nav>").unwrap();
        assert_says_in_order(menu, &questions);
        assert!(
            menu.contains(its_list) && !menu.contains(another_list),
            "{path}: {menu}"
        );
    }
}

#[tokio::test]
async fn support_sees_the_latest_orders_and_payments_and_an_order_leads_with_its_answer() {
    let app = App::start().await;
    app.expect_order("o-1", 1000).await;
    app.deliver([paid_for("o-1", "pi_1", 400)]).await;

    assert_says_in_order(
        &content(&app, "/paid").await,
        &[
            "action=\"/search\"",
            "Latest orders",
            "o-1",
            "Latest payments",
            "Asked",
            "Updated (UTC)",
            "pi_1",
        ],
    );
    assert_says(
        &printed(&app, &["payments", "list"]).await,
        &["ASKED", "UPDATED"],
    );
    assert_says_in_order(
        &content(&app, "/search?q=o-1").await,
        &[
            "Not paid in full (test mode): the order is for $10.00, and $4.00 was captured.",
            "Ask for the missing $6.00",
        ],
    );
}

#[tokio::test]
async fn requests_to_an_unknown_endpoint_need_attention() {
    let app = App::start().await;
    assert_says(&content(&app, "/").await, &["Nothing needs attention."]);

    for _ in 0..300 {
        assert_eq!(app.post("mistyped", "{}").await, 404);
    }
    let problem = "300 refused requests lately that reached no known endpoint";
    app.wait_for_attention(problem).await;

    let page = content(&app, "/").await;
    assert_says_in_order(&page, &[problem, "What to do: ", "Traffic", " UTC</span>"]);
    assert_says(
        &content(&app, &link(&page, problem)).await,
        &["unknown endpoint"],
    );
    assert_eq!(
        api(&app, "status").await.1["refusals_without_endpoint"],
        300
    );
}

#[tokio::test]
async fn the_worst_problem_comes_first() {
    let app = App::start().await;
    app.deliver([
        paid("pi_1", -1),
        paid("pi_2", -1),
        paid("pi_3", 100),
        refunded("pi_3", "re_1", 500),
    ])
    .await;
    app.cli(&["events", "hold", "1"]).await.success();

    let (_, status) = api(&app, "status").await;
    assert_eq!(
        column(&status["attention"], "urgency"),
        json!(["today", "today", "soon"])
    );
    let worst_first = [
        "1 dead letter",
        "replay them",
        "1 open mismatch",
        "1 held event",
        "Release or discard",
    ];
    assert_says_in_order(&content(&app, "/").await, &worst_first);
    assert_says_in_order(&app.cli(&["status"]).await.stdout, &worst_first);
}

#[tokio::test]
async fn live_money_is_apart_from_test_money_and_each_currency_from_the_others() {
    let mut app = App::with("endpoints.shop.mode = 'live'").await;
    let in_euros = event(
        "charge.succeeded",
        with(charge("pi_2", 700), json!({"currency": "eur"})),
    );
    let events = [paid("pi_1", 5000), refunded("pi_1", "re_1", 1000), in_euros];
    app.deliver(events.map(|one| with(one, json!({"livemode": true}))))
        .await;

    app.configure("");
    app.serve(&[]).await;
    app.deliver([paid("pi_test", 99_900)]).await;

    let page = content(&app, "/money").await;
    assert_says_in_order(
        &page,
        &[
            "customers have paid",
            "€7.00",
            " and ",
            "$40.00",
            "Live money",
            "$50.00",
            "$10.00",
            "Test money",
            "$999.00",
        ],
    );
    let live_transfers = content(&app, &link(&page, "Transfers")).await;
    assert!(live_transfers.contains("pi_1") && !live_transfers.contains("pi_test"));
    let refund = content(&app, &link(&live_transfers, "refund</a>")).await;
    assert_says(&refund, &["$10.00 was refunded to a customer."]);
}
