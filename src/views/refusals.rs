//! The list of requests that were refused.

use super::{Cell, Column, List, NoFilter, Row};
use crate::db::browse::Page;
use crate::db::browse::operations::{self, RefusalCount};
use crate::db::{self, Session};

impl List for RefusalCount {
    const NAME: &str = "refusals";
    const TITLE: &str = "Refusals";
    const SUMMARY: &str = "Refused requests by hour and cause";

    type Filter = NoFilter;

    async fn query(conn: &mut Session, _: &NoFilter, page: Page) -> db::Result<Vec<Self>> {
        operations::refusals(conn, page).await
    }

    fn number(&self) -> i64 {
        self.id
    }

    fn hint(_: &NoFilter) -> Option<&'static str> {
        Some(
            "Requests that were not accepted, counted by the hour. Their bodies are not kept, \
             and a forger is not told the cause.",
        )
    }
}

impl Row for RefusalCount {
    const IF_EMPTY: &str = "No request was refused in the last week.";

    fn columns(&self) -> Vec<Column> {
        vec![
            Column::new("Last (UTC)", self.last_at),
            Column::new("Endpoint", &self.endpoint),
            Column::new("Cause", Cell::term(&self.cause)),
            Column::new("In that hour", self.count).right(),
            Column::new("Detail", &self.detail),
        ]
    }
}
