//! Lays out tables, fields and the sections of a detail as text.

use comfy_table::CellAlignment;
use comfy_table::presets::NOTHING;

use super::values::cell;
use crate::views::Surface::Cli;
use crate::views::escaping::{printable, printable_lines};
use crate::views::{Advice, Body, Field, Row, Section, Table};

/// The spaces to the left and to the right of each cell.
const PADDING: (u16, u16) = (0, 2);

pub fn table<R: Row>(rows: &[R]) -> String {
    draw_table(&Table::of(rows))
}

fn draw_table(table: &Table) -> String {
    let rows = table.rows(Cli);
    let Some(first_row) = rows.first() else {
        return table.if_empty(Cli).to_owned();
    };

    let mut texts = Vec::new();
    for row in &rows {
        texts.push(row.iter().map(|column| cell(&column.cell)).collect());
    }
    let mut grid = grid(texts);

    let headings = first_row
        .iter()
        .map(|column| without_zone(column.heading(Cli)).to_uppercase());
    grid.set_header(headings);
    for (drawn, column) in grid.column_iter_mut().zip(first_row) {
        if column.is_right_aligned(Cli) {
            drawn.set_cell_alignment(CellAlignment::Right);
        }
    }
    grid.trim_fmt()
}

/// Each time ends in `Z` here, so its heading need not name the zone.
fn without_zone(heading: &str) -> &str {
    heading.trim_end_matches(" (UTC)")
}

/// Names and values, one pair a line. Empty values are left out.
pub fn fields(pairs: &[(&str, String)]) -> String {
    let mut rows = Vec::new();
    for (name, value) in pairs {
        if !value.is_empty() {
            rows.push(vec![(*name).to_owned(), value.clone()]);
        }
    }
    grid(rows).trim_fmt()
}

/// Aligned columns without lines between them.
fn grid(rows: Vec<Vec<String>>) -> comfy_table::Table {
    let mut grid = comfy_table::Table::new();
    grid.load_style(NOTHING);
    for row in rows {
        grid.add_row(row.iter().map(|text| printable(text)));
    }
    for column in grid.column_iter_mut() {
        column.set_padding(PADDING);
    }
    grid
}

/// The sections of a detail, with an empty line between them, but none after a heading.
pub fn sections(sections: &[Section]) -> String {
    let mut paragraphs = Vec::new();
    let mut heading = String::new();
    for section in sections {
        let text = match section {
            Section::Heading(title) => {
                heading = format!("{title}\n");
                continue;
            }
            Section::Buttons(_) => continue,
            Section::Problem(text) | Section::Summary(text) => printable(text),
            Section::Advice(advice) => draw_advice(advice),
            Section::More(more) => printable(&more.command),
            Section::Fields(all) => draw_fields(all),
            Section::Table(rows) | Section::Sum(rows) => draw_table(rows),
            Section::Timeline(entries) => table(entries),
            Section::Body(body) => draw_body(body),
            Section::FoldedBody { title, body } => format!("{title}\n{}", draw_body(body)),
        };
        paragraphs.push(format!("{heading}{text}"));
        heading.clear();
    }
    paragraphs.join("\n\n")
}

fn draw_advice(advice: &Advice) -> String {
    let meaning = printable(&advice.meaning);
    let next_step = printable(&advice.next_step);
    format!("{meaning}\nWhat to do: {next_step}")
}

fn draw_fields(all: &[Field]) -> String {
    let pairs: Vec<_> = all
        .iter()
        .map(|field| (without_zone(field.name), cell(&field.cell)))
        .collect();
    fields(&pairs)
}

fn draw_body(body: &Body) -> String {
    match body.text {
        Some(text) => printable_lines(text),
        None => body.if_gone.to_owned(),
    }
}
