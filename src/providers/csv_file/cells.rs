//! A row's cells as they were written. They are stored in this form, so that a later release can
//! read them anew.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt::Display;

use serde::{Deserialize, Serialize};

/// A refusal quotes no more characters of a cell than this.
const LONGEST_QUOTE: usize = 80;

/// One row's cells, by the name of their column. Empty ones are left out.
#[derive(Default, Serialize, Deserialize)]
pub struct Cells(BTreeMap<Cow<'static, str>, String>);

impl Cells {
    pub(super) fn set(&mut self, column: &'static str, cell: &str) {
        if !cell.is_empty() {
            self.0.insert(column.into(), cell.to_owned());
        }
    }

    /// The cell is empty if there is no such column.
    pub fn get(&self, column: &str) -> &str {
        self.0.get(column).map_or("", String::as_str)
    }

    /// Reads one cell. An error begins with the column and the cell, and goes on with what `read`
    /// says of it.
    pub fn read<T, E: Display>(
        &self,
        column: &str,
        read: impl FnOnce(&str) -> Result<T, E>,
    ) -> Result<T, String> {
        let cell = self.get(column);
        read(cell).map_err(|problem| {
            let quote: String = cell.chars().take(LONGEST_QUOTE).collect();
            format!("{column} {quote:?} {problem}")
        })
    }
}
