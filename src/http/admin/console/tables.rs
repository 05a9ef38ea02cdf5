//! Tables in HTML.

use maud::{Markup, html};

use super::cells::cell;
use super::request::PageRequest;
use crate::views::Surface::Console;
use crate::views::{Row, Table};

pub fn table_of<R: Row>(request: &PageRequest, rows: &[R]) -> Markup {
    table(request, &Table::of(rows))
}

/// On a phone each row becomes a card, in which a cell shows its `data-label`.
pub fn table(request: &PageRequest, table: &Table) -> Markup {
    let rows = table.rows(Console);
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
