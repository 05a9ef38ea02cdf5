//! Tables: which columns a kind of row has, and on which surface each appears.

use super::cell::Cell;

/// Where a table is drawn. The API has no tables: it sends rows as JSON.
#[derive(Clone, Copy, PartialEq)]
pub enum Surface {
    Cli,
    Console,
}

/// A kind of row that can stand in a table.
pub trait Row {
    /// What is shown in place of a table without rows.
    const IF_EMPTY: &'static str;
    const IF_EMPTY_IN_CONSOLE: &'static str = Self::IF_EMPTY;

    /// Every row must give the same columns, since the headings are taken from the first.
    fn columns(&self) -> Vec<Column>;
}

/// One row's cell, with the heading and the place of its column.
pub struct Column {
    pub cell: Cell,
    heading: &'static str,
    cli_heading: &'static str,
    only_on: Option<Surface>,
    alignment: Alignment,
    is_optional: bool,
}

enum Alignment {
    Left,
    Right,
    RightInCli,
}

impl Column {
    /// A column of every surface. Write the heading as the console shows it, like
    /// `Received (UTC)`. The command line makes `RECEIVED` of that.
    pub fn new(heading: &'static str, cell: impl Into<Cell>) -> Self {
        Self {
            cell: cell.into(),
            heading,
            cli_heading: heading,
            only_on: None,
            alignment: Alignment::Left,
            is_optional: false,
        }
    }

    /// A column that only the command line has.
    pub fn cli(heading: &'static str, cell: impl Into<Cell>) -> Self {
        Self {
            only_on: Some(Surface::Cli),
            ..Self::new(heading, cell)
        }
    }

    /// A column that only the console has.
    pub fn console(heading: &'static str, cell: impl Into<Cell>) -> Self {
        Self {
            only_on: Some(Surface::Console),
            ..Self::new(heading, cell)
        }
    }

    /// The row's number, which the command line calls `ID`.
    pub fn number(heading: &'static str, cell: impl Into<Cell>) -> Self {
        Self::new(heading, cell).in_cli_as("ID").right_in_cli()
    }

    /// The console's last column.
    pub fn buttons(cell: impl Into<Cell>) -> Self {
        Self::console("Action", cell).right()
    }

    pub fn in_cli_as(mut self, heading: &'static str) -> Self {
        self.cli_heading = heading;
        self
    }

    /// Leaves the column out of a table in which no row has a value for it.
    pub fn if_any(mut self) -> Self {
        self.is_optional = true;
        self
    }

    pub fn right(mut self) -> Self {
        self.alignment = Alignment::Right;
        self
    }

    pub fn right_in_cli(mut self) -> Self {
        self.alignment = Alignment::RightInCli;
        self
    }

    pub fn heading(&self, surface: Surface) -> &'static str {
        match surface {
            Surface::Cli => self.cli_heading,
            Surface::Console => self.heading,
        }
    }

    pub fn is_right_aligned(&self, surface: Surface) -> bool {
        match self.alignment {
            Alignment::Left => false,
            Alignment::Right => true,
            Alignment::RightInCli => surface == Surface::Cli,
        }
    }

    fn appears_on(&self, surface: Surface) -> bool {
        self.only_on.is_none_or(|only| only == surface)
    }
}

/// Rows of any kind, ready for either surface to draw.
pub struct Table {
    rows: Vec<Vec<Column>>,
    if_empty: &'static str,
    if_empty_in_console: &'static str,
}

impl Table {
    pub fn of<R: Row>(rows: &[R]) -> Self {
        Self {
            rows: rows.iter().map(Row::columns).collect(),
            if_empty: R::IF_EMPTY,
            if_empty_in_console: R::IF_EMPTY_IN_CONSOLE,
        }
    }

    /// The table without the columns that have these headings.
    pub fn without(mut self, headings: &[&str]) -> Self {
        for row in &mut self.rows {
            row.retain(|column| !headings.contains(&column.heading));
        }
        self
    }

    /// Each row, with only the columns that this surface has.
    pub fn rows(&self, surface: Surface) -> Vec<Vec<&Column>> {
        let Some(first_row) = self.rows.first() else {
            return Vec::new();
        };

        let mut rows = vec![Vec::new(); self.rows.len()];
        for (index, column) in first_row.iter().enumerate() {
            let is_left_out = column.is_optional && self.is_empty_column(index);
            if is_left_out || !column.appears_on(surface) {
                continue;
            }
            for (shown, row) in rows.iter_mut().zip(&self.rows) {
                shown.push(&row[index]);
            }
        }
        rows
    }

    fn is_empty_column(&self, index: usize) -> bool {
        self.rows
            .iter()
            .all(|row| matches!(row[index].cell, Cell::Empty))
    }

    pub fn if_empty(&self, surface: Surface) -> &'static str {
        match surface {
            Surface::Cli => self.if_empty,
            Surface::Console => self.if_empty_in_console,
        }
    }
}
