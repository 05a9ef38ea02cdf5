//! The rates as bars, in SVG.

use maud::html;

use crate::figures::{Figures, number};

const COLOURS: [&str; 4] = ["#1f6feb", "#d1762a", "#8957e5", "#9aa4af"];
const LEFT: f64 = 150.0;
const LONGEST: f64 = 500.0;

pub fn draw(figures: &Figures, rows: &[&str]) -> String {
    let bars = |row| {
        let columns = figures.columns.iter().zip(COLOURS);
        columns.filter_map(move |(column, colour)| {
            Some((column, colour, figures.spread(row, column)?))
        })
    };
    let scale = LONGEST
        / rows
            .iter()
            .flat_map(|row| bars(row))
            .map(|(.., spread)| spread[2])
            .fold(1.0, f64::max);
    let x = |value: f64| (LEFT + value * scale).round();
    let mut y = 0;
    let mut down = |by| {
        y += by;
        y
    };
    let body = html! {
        @for row in rows {
            text x="12" y=(down(32)) font-weight="600" { (row) }
            @for (column, colour, [least, median, most]) in bars(row) {
                @let y = down(22);
                text x=(LEFT - 8.0) y=(y) text-anchor="end" { (column) }
                rect x=(LEFT) y=(y - 13) width=(x(median) - LEFT) height="17" fill=(colour) {}
                line x1=(x(least)) x2=(x(most)) y1=(y - 4) y2=(y - 4) stroke="#000" {}
                text x=(x(most) + 6.0) y=(y) { (number(median)) }
            }
        }
    };
    let chart = html! {
        svg xmlns="http://www.w3.org/2000/svg" width="720" height=(down(20)) font-family="sans-serif" font-size="13" {
            rect width="100%" height="100%" fill="#fff" {}
            (body)
        }
    };
    chart.into_string() + "\n"
}
