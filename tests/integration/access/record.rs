//! The record of actions names who was authenticated, and cannot be changed.

use serde_json::json;

use crate::support::console::{Console, assert_says};
use crate::support::{App, Database, Finished};

#[tokio::test]
async fn the_record_names_who_was_authenticated_and_shows_a_typed_name_as_a_claim() {
    let app = App::start().await;
    let token = app.token("admin").await;
    let prune = json!({"action": "prune"});
    app.call(&token, "POST", "actions?actor=the+boss", &prune)
        .await;
    let console = Console::with_token(&app, &token).await;
    let mut command = app.command(&["prune", "--yes"]);
    command.env("HOOKLEDGER_OPERATOR", "root");
    Finished::run(command).await.success();

    let login = &app.db.rows("SELECT session_user").await[0];
    let columns = "action, actor, authenticated_by, role, claimed_name, via";
    assert_eq!(
        app.recorded(columns, "action <> 'create_token'").await,
        json!([
            ["prune", "admin", "token", "admin", "the boss", "api"],
            ["log_in", "admin", "token", "admin", "Ada", "console"],
            ["prune", login, "database", null, "root", "cli"],
        ])
    );

    let page = console.page("/actions?actor=admin&action=Prune").await;
    assert_says(&page, r#"admin (token, admin), claims to be "the boss""#);
    assert!(!page.contains("root") && !page.contains("logged in"));
}

#[tokio::test]
async fn no_entry_can_be_changed_or_removed_except_to_give_it_its_result_once() {
    let app = App::stopped(Database::in_own_cluster().await, "");
    app.cli(&["prune", "--yes"]).await.success();
    app.db
        .execute(include_str!("../../../deploy/roles.sql"))
        .await;
    let as_service = async |sql: &str| {
        let sql = format!("SET LOCAL ROLE hookledger_service; {sql}");
        app.db.try_execute(&sql).await
    };

    for change in [
        "UPDATE hookledger.actions SET actor = 'someone else'",
        "UPDATE hookledger.actions SET reason = 'another'",
        "UPDATE hookledger.actions SET result = 'another'",
        "UPDATE hookledger.actions SET result = NULL",
        "DELETE FROM hookledger.actions",
        "TRUNCATE hookledger.actions",
    ] {
        assert!(as_service(change).await.is_err(), "{change}");
        assert!(app.db.try_execute(change).await.is_err(), "{change}");
    }
    for way_around in [
        "ALTER TABLE hookledger.actions DISABLE TRIGGER ALL",
        "SET session_replication_role = replica",
    ] {
        assert!(as_service(way_around).await.is_err(), "{way_around}");
    }
    assert_eq!(
        app.recorded("result", "true").await,
        json!(["nothing to change"])
    );
}
