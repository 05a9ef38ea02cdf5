//! The record of actions.

use super::action_words::in_words;
use super::{Cell, Column, FilterField, List, Row};
use crate::config::Config;
use crate::db::access::record::{self, Filter, RecordedAction};
use crate::db::browse::Page;
use crate::db::{self, Session};

impl List for RecordedAction {
    const NAME: &str = "actions";
    const TITLE: &str = "Actions";
    const SUMMARY: &str =
        "What operators have done, their log-ins, and the bodies that they opened";

    type Filter = Filter;

    async fn query(conn: &mut Session, filter: &Filter, page: Page) -> db::Result<Vec<Self>> {
        record::list(conn, filter, page).await
    }

    fn number(&self) -> i64 {
        self.id
    }

    fn filter_form(_: &Config) -> Vec<FilterField> {
        vec![
            FilterField::text("Who", "actor"),
            FilterField::text("What, such as discard", "action"),
        ]
    }
}

impl Row for RecordedAction {
    const IF_EMPTY: &str = "No actions.";
    const IF_EMPTY_IN_CONSOLE: &str = "No actions match.";

    fn columns(&self) -> Vec<Column> {
        let mut action = self.details.clone();
        action["action"] = self.action.as_str().into();

        let result = self.result.as_deref();
        vec![
            Column::new("When (UTC)", self.done_at),
            Column::new("Who", who(self)),
            Column::new("Via", Cell::term(&self.via)),
            Column::new("What", in_words(&action)),
            Column::new("Why", &self.reason),
            Column::new("Result", result.unwrap_or("running, or cut off")),
        ]
    }
}

/// Like `support (token, viewer), claims to be "Ada"`.
fn who(entry: &RecordedAction) -> String {
    let Some(proof) = &entry.authenticated_by else {
        return format!("claims to be {:?}", entry.actor);
    };

    let proof = match proof.as_str() {
        "sign_on" => "single sign-on",
        "database" => "database login",
        other => other,
    };
    let authenticated = match &entry.role {
        Some(role) => format!("{} ({proof}, {role})", entry.actor),
        None => format!("{} ({proof})", entry.actor),
    };
    match &entry.claimed_name {
        Some(name) => format!("{authenticated}, claims to be {name:?}"),
        None => authenticated,
    }
}
