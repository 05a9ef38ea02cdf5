//! The lists of tokens and of the console's sessions.

use super::{Button, Cell, Column, List, NoFilter, Row};
use crate::db::access::sessions::{self, OpenSession};
use crate::db::access::tokens::{self, Token};
use crate::db::browse::Page;
use crate::db::{self, Session};
use crate::services::recovery::Action;

impl List for Token {
    const NAME: &str = "tokens";
    const TITLE: &str = "Tokens";
    const SUMMARY: &str = "The named tokens";

    type Filter = NoFilter;

    async fn query(conn: &mut Session, _: &NoFilter, page: Page) -> db::Result<Vec<Self>> {
        tokens::list(conn, page).await
    }

    fn number(&self) -> i64 {
        self.id
    }
}

impl Row for Token {
    const IF_EMPTY: &str = "No tokens.";

    fn columns(&self) -> Vec<Column> {
        let name = self.name.clone();
        let revoke = Button::new("Revoke", Action::RevokeToken { name });
        vec![
            Column::new("Name", &self.name),
            Column::new("Role", &self.role),
            Column::new("Status", Cell::status(&self.status)),
            Column::new("Created (UTC)", self.created_at),
            Column::new(
                "Expires (UTC)",
                self.expires_at.map_or("never".into(), Cell::from),
            ),
            Column::new(
                "Last used (UTC)",
                self.last_used_at.map_or("never".into(), Cell::from),
            ),
            Column::buttons(self.revoked_at.is_none().then_some(revoke)),
        ]
    }
}

impl List for OpenSession {
    const NAME: &str = "sessions";
    const TITLE: &str = "Sessions";
    const SUMMARY: &str = "Who is logged in to the console";

    type Filter = NoFilter;

    async fn query(conn: &mut Session, _: &NoFilter, page: Page) -> db::Result<Vec<Self>> {
        sessions::list(conn, page).await
    }

    fn number(&self) -> i64 {
        self.id
    }
}

impl Row for OpenSession {
    const IF_EMPTY: &str = "Nobody is logged in.";

    fn columns(&self) -> Vec<Column> {
        let actor = self.actor.clone();
        let end = Button::new("Log out everywhere", Action::EndSessions { actor });
        vec![
            Column::new("Who", &self.actor),
            Column::new("By", Cell::term(&self.authenticated_by)),
            Column::new("Claims to be", &self.claimed_name).if_any(),
            Column::new("Since (UTC)", self.began_at),
            Column::new("Until (UTC)", self.expires_at),
            Column::buttons(end),
        ]
    }
}
