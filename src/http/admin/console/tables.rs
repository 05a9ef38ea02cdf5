//! Tables in HTML.

use maud::{Markup, html};

use super::buttons::usable;
use super::cells::cell;
use super::request::PageRequest;
use crate::views::Surface::Console;
use crate::views::{Cell, Column, Row, Table};

pub fn table_of<R: Row>(request: &PageRequest, rows: &[R]) -> Markup {
    table(request, &Table::of(rows))
}

/// On a phone each row becomes a card, in which a cell shows its `data-label`.
pub fn table(request: &PageRequest, table: &Table) -> Markup {
    let mut rows = table.rows(Console);
    drop_unusable_buttons(request, &mut rows);
    let Some(first_row) = rows.first() else {
        return html! {
            p .empty { (table.if_empty(Console)) }
        };
    };

    html! {
        table {
            thead {
                tr {
                    @for column in first_row {
                        @let is_right = column.is_right_aligned(Console);
                        th scope="col" .right[is_right] { (column.heading(Console)) }
                    }
                }
            }
            tbody {
                @for row in &rows {
                    tr {
                        @for column in row {
                            @let is_right = column.is_right_aligned(Console);
                            td data-label=(column.heading(Console)) .right[is_right] {
                                (cell(request, &column.cell))
                            }
                        }
                    }
                }
            }
        }
    }
}

/// Leaves out a last column that has only buttons which the role may not use.
fn drop_unusable_buttons(request: &PageRequest, rows: &mut [Vec<&Column>]) {
    let ends_in_unusable_buttons = |row: &Vec<&Column>| {
        let last_cell = row.last().map(|column| &column.cell);
        match last_cell {
            Some(Cell::Buttons(buttons)) => usable(request, buttons).is_empty(),
            _ => false,
        }
    };

    if rows.iter().all(ends_in_unusable_buttons) {
        for row in rows {
            row.pop();
        }
    }
}
