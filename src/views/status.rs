//! The tables of `status` and `doctor`, most of which the console's overview shows too.

use super::{Cell, Column, Row, links};
use crate::db::browse::events::Event;
use crate::db::browse::operations::{Coverage, KeyUse};
use crate::services::doctor::Check;
use crate::services::status::Replica;

impl Row for Replica {
    const IF_EMPTY: &str = "No replica is running.";

    fn columns(&self) -> Vec<Column> {
        let loops = if self.stalled.is_empty() {
            Cell::status("ok")
        } else {
            Cell::explained_status("failing", self.stalled_names())
        };
        vec![
            Column::new("Replica", Cell::code(&self.name)),
            Column::new("Role", self.role.into_str()),
            Column::new("Version", &self.version),
            Column::console("Loops", loops),
            Column::new("Configured (UTC)", self.configured_at),
            Column::cli("Stalled", self.stalled_names()),
        ]
    }
}

impl Row for KeyUse {
    const IF_EMPTY: &str = "No key has been used.";
    const IF_EMPTY_IN_CONSOLE: &str = "No keys.";

    fn columns(&self) -> Vec<Column> {
        let its_events = links::filtered::<Event>(&[("endpoint", &self.endpoint)]);
        let last_used = self.last_used_at.map_or("never".into(), Cell::Time);
        vec![
            Column::new("Endpoint", Cell::link(its_events, &self.endpoint)),
            Column::new("Key", Cell::code(&self.key_id)),
            Column::new("Last used (UTC)", last_used),
            Column::cli("Ends", end_of_key(self, "(not loaded here)".into())),
            Column::console("Ends", end_of_key(self, Cell::status("not loaded here"))),
        ]
    }
}

fn end_of_key(key: &KeyUse, if_unloaded: Cell) -> Cell {
    if key.is_unloaded() {
        if_unloaded
    } else {
        key.until.into()
    }
}

impl Row for Coverage {
    const IF_EMPTY: &str = "No account has been reconciled.";

    fn columns(&self) -> Vec<Column> {
        let account = Cell::account(&self.provider, &self.account, &self.mode);
        vec![
            Column::new("Account", account),
            Column::new("Complete until (UTC)", self.complete_until),
            Column::console("Stopped by", &self.last_error),
        ]
    }
}

impl Row for Check {
    const IF_EMPTY: &str = "";

    fn columns(&self) -> Vec<Column> {
        vec![
            Column::new("Result", if self.ok { "ok" } else { "FAILED" }),
            Column::new("Check", &self.check),
            Column::new("Detail", &self.detail),
        ]
    }
}
