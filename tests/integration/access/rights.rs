//! Every route and action, with every role and with none, against the manual's table of rights.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::support::console::{Console, location};
use crate::support::eventful::eventful_with_orders_and_billing;
use crate::support::{ADMIN_TOKEN, App};

const ROLES: [&str; 4] = ["app", "viewer", "operator", "admin"];

/// The roles of each route, like `GET /login`, and of each action. No roles means anyone.
type Table = BTreeMap<String, Vec<String>>;

fn in_backticks(cell: &str) -> Vec<String> {
    let quoted = cell.split('`').skip(1).step_by(2);
    quoted.map(str::to_owned).collect()
}

/// The routes, and the actions.
fn table_of_rights() -> (Table, Table) {
    let manual = include_str!("../../../docs/reference/access.md");
    let section = manual.split("\n## ").nth(1).unwrap();
    assert!(section.starts_with("The table of rights"));

    let mut table = Table::new();
    for row in section.lines().filter(|line| line.starts_with("| ")) {
        let cells: Vec<_> = row.split('|').collect();
        for name in in_backticks(cells[2]) {
            assert_eq!(table.insert(name, in_backticks(cells[1])), None, "{row}");
        }
    }
    table.into_iter().partition(|(name, _)| name.contains(' '))
}

#[test]
fn every_route_is_in_the_table_with_the_roles_that_its_handler_asks_for() {
    let mut served = Table::new();
    for route in hookledger::rights_of_routes() {
        // These only say that an order's reference is empty, or has a slash.
        if route.path.ends_with("/orders/") || route.path.ends_with("{*rest}") {
            assert!(route.right.is_some());
            continue;
        }
        let roles = route.right.map_or(&[][..], |right| right.roles());
        let roles = roles.iter().map(ToString::to_string).collect();
        served.insert(format!("{} {}", route.method, route.path), roles);
    }
    assert_eq!(served, table_of_rights().0);
}

/// Somebody with a token of one role, and the session that it gives, if any.
struct Holder<'a> {
    role: &'static str,
    token: Option<String>,
    console: Console<'a>,
    csrf: String,
}

async fn holders(app: &App) -> Vec<Holder<'_>> {
    let without_session = |role, token| Holder {
        role,
        token,
        console: Console::with_cookie(app, ""),
        csrf: String::new(),
    };
    let mut holders = vec![without_session("nobody", None)];
    for role in ROLES {
        let token = app.token(role).await;
        let mut holder = without_session(role, Some(token.clone()));
        if role != "app" {
            holder.console = Console::with_token(app, &token).await;
            holder.csrf = holder.console.csrf().await;
        }
        holders.push(holder);
    }
    holders
}

#[derive(Debug, PartialEq)]
enum Verdict {
    LetIn,
    Unknown,
    Forbidden,
}

impl Holder<'_> {
    fn expected(&self, path: &str, roles: &[String]) -> Verdict {
        let is_known = if path.starts_with("/api/") {
            self.token.is_some()
        } else {
            !self.console.cookie.is_empty()
        };
        match roles {
            [] => Verdict::LetIn,
            _ if !is_known => Verdict::Unknown,
            _ if roles.iter().any(|role| role == self.role) => Verdict::LetIn,
            _ => Verdict::Forbidden,
        }
    }

    /// Sends both the token and the cookie, so each must count only where it belongs.
    async fn verdict(&self, mut request: reqwest::RequestBuilder) -> Verdict {
        if let Some(token) = &self.token {
            request = request.bearer_auth(token);
        }
        let answer = request.send().await.unwrap();
        let is_sent_to_log_in = location(&answer).is_some_and(|to| to.starts_with("/login?next"));
        match answer.status().as_u16() {
            401 => Verdict::Unknown,
            303 if is_sent_to_log_in => Verdict::Unknown,
            403 => Verdict::Forbidden,
            405 | 500.. => panic!("{answer:?}"),
            _ => Verdict::LetIn,
        }
    }
}

#[tokio::test]
async fn every_route_lets_in_the_roles_of_the_table_and_no_others() {
    let (app, _receiver) = eventful_with_orders_and_billing().await;
    let (mut routes, _) = table_of_rights();
    // It ends the session, so it comes last.
    let log_out = routes.remove_entry("POST /logout").unwrap();

    for holder in holders(&app).await {
        for (route, roles) in routes.iter().chain([(&log_out.0, &log_out.1)]) {
            let (method, path) = route.split_once(' ').unwrap();
            let path = path.replace("{id}", "1").replace("{reference}", "order-1");
            let request = if method == "POST" && !path.starts_with("/api/") {
                let fields = [("csrf", &*holder.csrf), ("token", ADMIN_TOKEN)];
                holder.console.form(&path, &fields)
            } else {
                holder.console.request(method, &path)
            };

            let expected = holder.expected(&path, roles);
            let verdict = holder.verdict(request).await;
            assert_eq!(verdict, expected, "{} at {route}", holder.role);
        }
    }
}

/// Each action of the OpenAPI document, with made-up values for the keys that it needs.
async fn sample_actions(app: &App) -> BTreeMap<String, Value> {
    let (_, document) = app.read(ADMIN_TOKEN, "openapi.json").await;
    let body = &document["paths"]["/api/v1/actions"]["post"]["requestBody"];
    let variants = &body["content"]["application/json"]["schema"]["oneOf"];

    let mut samples = BTreeMap::new();
    for variant in variants.as_array().unwrap() {
        let mut sample = json!({});
        for key in variant["required"].as_array().unwrap() {
            let key = key.as_str().unwrap();
            let schema = &variant["properties"][key];
            sample[key] = match (key, schema["type"].as_str()) {
                ("action", _) => schema["const"].clone(),
                ("since", _) => json!("1h"),
                ("mode", _) => json!("test"),
                ("month", _) => json!("2025-01"),
                (_, Some("integer")) => json!(1),
                (_, Some("array")) => json!([1]),
                (_, Some("object")) => json!({}),
                _ => json!("app"),
            };
        }
        samples.insert(sample["action"].as_str().unwrap().to_owned(), sample);
    }
    samples
}

#[tokio::test]
async fn every_action_is_open_to_the_roles_of_the_table_and_no_others() {
    let (app, _receiver) = eventful_with_orders_and_billing().await;
    let (_, actions) = table_of_rights();
    let samples = sample_actions(&app).await;
    let names = |keys: Vec<&String>| keys.into_iter().cloned().collect::<BTreeSet<_>>();
    assert_eq!(
        names(samples.keys().collect()),
        names(actions.keys().collect())
    );

    let holders = holders(&app).await;
    let entries_before = app.db.count("actions").await;
    for holder in &holders {
        for (name, roles) in &actions {
            let action = &samples[name];
            let who = format!("{} with {name}", holder.role);

            let expected = holder.expected("/api/", roles);
            let by_api = |query| {
                let path = format!("/api/v1/actions?{query}");
                holder.verdict(holder.console.request("POST", &path).json(action))
            };
            assert_eq!(by_api("dry_run=true").await, expected, "{who}");
            if expected != Verdict::LetIn {
                assert_eq!(by_api("force=true").await, expected, "{who}");
            }

            let fields = [("csrf", &*holder.csrf), ("action", &action.to_string())];
            let by_console = holder.verdict(holder.console.form("/act", &fields)).await;
            assert_eq!(by_console, holder.expected("/act", roles), "{who}");
        }
    }
    assert_eq!(app.db.count("actions").await, entries_before);
}

#[tokio::test]
async fn a_page_shows_only_the_controls_that_its_role_may_use() {
    let (app, _receiver) = eventful_with_orders_and_billing().await;
    let pages = [
        "/",
        "/events/5",
        "/payments/4",
        "/conflicts/1",
        "/dead-letters",
        "/deliveries",
    ];
    let controls = [
        ">Replay</button>",
        ">Look up</button>",
        ">Resume</button>",
        ">Keep the first</button>",
        r#"name="text""#,
        ">Take the other</button>",
        ">Discard</button>",
        ">Erase the bodies</button>",
        r#"href="/tokens""#,
    ];

    for (role, shown_count) in [("viewer", 0), ("operator", 5), ("admin", controls.len())] {
        let console = Console::with_token(&app, &app.token(role).await).await;
        let mut html = console.page("/events").await;
        for path in pages {
            html += &console.page(path).await;
        }

        let shown: Vec<_> = controls
            .into_iter()
            .filter(|it| html.contains(it))
            .collect();
        assert_eq!(shown, controls[..shown_count], "{role}");
        assert_eq!(html.contains(r#"action="/act""#), shown_count > 0, "{role}");
    }
}
