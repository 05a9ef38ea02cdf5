//! The list of what operators have done.

use super::action_words::in_words;
use super::{Cell, Column, List, NoFilter, Row};
use crate::db::browse::Page;
use crate::db::browse::operations::{self, RecordedAction};
use crate::db::{self, Session};

impl List for RecordedAction {
    const NAME: &str = "actions";
    const TITLE: &str = "Actions";
    const SUMMARY: &str = "What operators have done";

    type Filter = NoFilter;

    async fn query(conn: &mut Session, _: &NoFilter, page: Page) -> db::Result<Vec<Self>> {
        operations::actions(conn, page).await
    }

    fn number(&self) -> i64 {
        self.id
    }
}

impl Row for RecordedAction {
    const IF_EMPTY: &str = "No actions.";
    const IF_EMPTY_IN_CONSOLE: &str = "No operator has done anything yet.";

    fn columns(&self) -> Vec<Column> {
        let mut action = self.details.clone();
        action["action"] = self.action.as_str().into();

        let actor_and_way = Cell::Joined(vec![Cell::from(&self.actor), Cell::status(&self.via)]);
        let result = self.result.as_deref();
        vec![
            Column::new("When (UTC)", self.done_at),
            Column::console("Who", actor_and_way),
            Column::cli("Who", &self.actor),
            Column::cli("Via", &self.via),
            Column::new("What", in_words(&action)),
            Column::new("Why", &self.reason),
            Column::cli("Result", result),
            Column::console("Result", result.unwrap_or("running, or cut off")),
        ]
    }
}
