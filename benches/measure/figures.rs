//! What the runs measured, as medians and ranges.

use std::time::Duration;

use comfy_table::Table;

/// A measure's name, and its value in one run.
pub type Measured = Vec<(String, f64)>;

#[derive(Default)]
pub struct Figures {
    pub columns: Vec<String>,
    rows: Vec<String>,
    values: Vec<(String, String, f64)>,
}

/// In milliseconds.
pub fn percentile(times: &mut [Duration], percent: usize) -> f64 {
    times.sort_unstable();
    times
        .get(times.len().saturating_sub(1) * percent / 100)
        .map_or(f64::NAN, |time| time.as_secs_f64() * 1000.0)
}

pub fn number(value: f64) -> String {
    match value {
        1000.0.. => format!(
            "{},{:03}",
            value.round() as u64 / 1000,
            value.round() as u64 % 1000
        ),
        10.0.. => format!("{value:.0}"),
        1.0.. => format!("{value:.1}"),
        _ => format!("{value:.2}"),
    }
}

impl Figures {
    pub fn add(&mut self, column: &str, measured: Measured) {
        for (row, value) in measured {
            eprintln!("{column}: {row}: {}", number(value));
            for (known, name) in [(&mut self.columns, column), (&mut self.rows, &row)] {
                if !known.iter().any(|known| known == name) {
                    known.push(name.to_owned());
                }
            }
            self.values.push((row, column.to_owned(), value));
        }
    }

    /// The least, the median and the greatest.
    pub fn spread(&self, row: &str, column: &str) -> Option<[f64; 3]> {
        let mut values: Vec<f64> = self
            .values
            .iter()
            .filter(|(r, c, _)| r == row && c == column)
            .map(|(.., value)| *value)
            .collect();
        values.sort_by(f64::total_cmp);
        let last = values.len().checked_sub(1)?;
        Some([
            values[0],
            values[last / 2].midpoint(values[last.div_ceil(2)]),
            values[last],
        ])
    }

    pub fn print(&self) {
        let cell = |row, column| match self.spread(row, column).map(|spread| spread.map(number)) {
            Some([least, median, most]) if least != most => format!("{median} ({least}–{most})"),
            Some([_, median, _]) => median,
            None => String::new(),
        };
        let mut table = Table::new();
        table
            .load_style(comfy_table::presets::ASCII_MARKDOWN)
            .set_header([&String::new()].into_iter().chain(&self.columns));
        for row in &self.rows {
            table.add_row(
                [row.clone()]
                    .into_iter()
                    .chain(self.columns.iter().map(|column| cell(row, column))),
            );
        }
        println!("{table}");
    }
}
