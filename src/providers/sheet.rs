//! A report as people save it from a spreadsheet: with any usual separator, a title above the header,
//! empty rows, and dates and amounts in their own spelling. What could be read two ways is refused.

use std::cmp::Ordering;
use std::collections::HashMap;
use std::fmt::Display;

use chrono::{Datelike, FixedOffset, NaiveDate, NaiveDateTime, NaiveTime};
use csv::{ReaderBuilder, StringRecord};

use crate::domain::Timestamp;
use crate::domain::money::Currency;

const LINES_ABOVE_HEADER: usize = 50;
const ZONES: &[(&str, i32)] = &[
    ("", 0),
    ("UTC", 0),
    ("GMT", 0),
    ("WET", 0),
    ("WEST", 60),
    ("BST", 60),
    ("CET", 60),
    ("CEST", 120),
    ("EET", 120),
    ("EEST", 180),
    ("EST", -300),
    ("EDT", -240),
    ("CDT", -300),
    ("MST", -420),
    ("MDT", -360),
    ("PST", -480),
    ("PDT", -420),
    ("BRT", -180),
    ("SGT", 480),
    ("HKT", 480),
    ("AWST", 480),
    ("JST", 540),
    ("KST", 540),
    ("AEST", 600),
    ("AEDT", 660),
    ("NZST", 720),
];

pub struct Sheet<'a> {
    text: &'a str,
    separator: u8,
    /// The header's place among the records.
    header: usize,
    columns: HashMap<String, usize>,
    width: usize,
}

pub struct Line<'a> {
    sheet: &'a Sheet<'a>,
    record: StringRecord,
}

/// Whether `03/04/2026` is in April.
#[derive(Clone, Copy)]
pub struct DayFirst(bool);

/// A name without its case, blanks and punctuation.
pub fn bare_name(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

fn records(text: &str, separator: u8) -> csv::StringRecordsIntoIter<&[u8]> {
    let mut reader = ReaderBuilder::new();
    reader.delimiter(separator).has_headers(false).flexible(true).trim(csv::Trim::All);
    reader.from_reader(text.as_bytes()).into_records()
}

impl<'a> Sheet<'a> {
    /// The header is the first line that has the first of the `required` columns.
    pub fn open(file: &'a [u8], required: &[&str]) -> Result<Self, String> {
        let text = str::from_utf8(file)
            .map_err(|error| format!("it is not UTF-8 text ({error}). Save it as CSV in UTF-8"))?;
        let find = |separator| {
            let mut top = records(text, separator).take(LINES_ABOVE_HEADER).enumerate();
            top.find_map(|(header, record)| {
                let record = record.ok()?;
                let columns: HashMap<_, _> = record.iter().map(bare_name).zip(0..).collect();
                (columns.len() > 1 && columns.contains_key(&bare_name(required[0]))).then_some(Self {
                    text,
                    separator,
                    header,
                    columns,
                    width: record.len(),
                })
            })
        };
        let sheet = b",;\t|".iter().copied().find_map(find);
        let sheet = sheet.ok_or(format!(
            "none of its first {LINES_ABOVE_HEADER} lines is a header with the column {:?}",
            required[0]
        ))?;
        match required.iter().find(|name| !sheet.columns.contains_key(&bare_name(name))) {
            Some(name) => Err(format!(
                "it has no column {name:?}. Add that to the report's settings, and download it again"
            )),
            None => Ok(sheet),
        }
    }

    pub fn lines(&self) -> impl Iterator<Item = Result<Line<'_>, String>> {
        let below = records(self.text, self.separator).skip(self.header + 1);
        below.map(|record| Ok(Line { sheet: self, record: record.map_err(|error| error.to_string())? }))
    }

    /// One date that can be read only one way decides for the whole column.
    pub fn date_order(&self, column: &str) -> Result<DayFirst, String> {
        let mut undecided = None;
        for line in self.lines() {
            let line = line?;
            match [true, false].map(|day_first| local_time(line.cell(column), DayFirst(day_first))) {
                [Some(_), None] => return Ok(DayFirst(true)),
                [None, Some(_)] => return Ok(DayFirst(false)),
                [one, other] if one != other => undecided = undecided.or(Some(line)),
                _ => {}
            }
        }
        let problem = "could have its day or its month first. Save the dates like 2026-12-31";
        undecided.map_or(Ok(DayFirst(true)), |line| line.read(column, |_| Err(problem)))
    }
}

impl Line<'_> {
    /// Empty if there is no such column.
    pub fn cell(&self, column: &str) -> &str {
        self.sheet
            .columns
            .get(&bare_name(column))
            .and_then(|index| self.record.get(*index))
            .unwrap_or_default()
    }

    /// A row that is cut off, or split in the wrong places, would give wrong amounts or hide other rows.
    pub fn check_shape(&self) -> Result<(), &'static str> {
        let Sheet { separator, width, .. } = *self.sheet;
        let holds_rows =
            |cell: &str| cell.contains('\n') && cell.matches(char::from(separator)).count() >= width - 1;
        match self.record.len().cmp(&width) {
            _ if self.record.iter().any(holds_rows) => Err("is in a row with a quote that is not closed"),
            Ordering::Less => Err("is in a row with fewer cells than the header. The file may be cut off"),
            Ordering::Greater => Err(
                "is in a row with more cells than the header. Put a cell that holds the separator in quotes",
            ),
            Ordering::Equal => Ok(()),
        }
    }

    pub fn read<T, E: Display>(
        &self,
        column: &str,
        read: impl FnOnce(&str) -> Result<T, E>,
    ) -> Result<T, String> {
        read(self.cell(column)).map_err(|problem| self.remark(column, problem))
    }

    pub fn remark(&self, column: &str, problem: impl Display) -> String {
        // A record's position is before any line ends that lead up to it.
        let line = self.record.position().map_or(0, |at| {
            let leading = self.sheet.text.as_bytes()[at.byte() as usize..]
                .iter()
                .take_while(|byte| b"\r\n".contains(byte));
            at.line() as usize + leading.filter(|byte| **byte == b'\n').count()
        });
        format!("line {line}: {column} {:?} {problem}", self.cell(column))
    }
}

/// `zone` is an abbreviation or an offset, and UTC if it is empty.
pub fn time(cell: &str, zone: &str, order: DayFirst) -> Result<Timestamp, String> {
    if let Ok(time) = cell.parse() {
        return Ok(time);
    }
    let local = local_time(cell, order).ok_or("is not a date. Write it like 2026-12-31 23:59:00")?;
    let named = ZONES.iter().find(|(name, _)| name.eq_ignore_ascii_case(zone));
    let offset = named.and_then(|(_, minutes)| FixedOffset::east_opt(minutes * 60));
    let offset = offset.or_else(|| zone.trim_start_matches(['U', 'T', 'C', 'G', 'M']).parse().ok());
    let offset = offset.ok_or(format!("is in the zone {zone:?}, which is unknown or has several meanings. Replace it by an offset like +05:30"))?;
    Ok((local - offset).and_utc())
}

fn local_time(cell: &str, DayFirst(day_first): DayFirst) -> Option<NaiveDateTime> {
    let numeric = if day_first {
        ["%d/%m/%Y", "%d-%m-%Y", "%d/%m/%y", "%d-%m-%y"]
    } else {
        ["%m/%d/%Y", "%m-%d-%Y", "%m/%d/%y", "%m-%d-%y"]
    };
    let plain = [
        "%Y-%m-%d",
        "%Y/%m/%d",
        "%Y.%m.%d",
        "%d.%m.%Y",
        "%d.%m.%y",
        "%d %B %Y",
        "%d-%b-%Y",
        "%d-%b-%y",
        "%B %d, %Y",
    ];
    plain.iter().chain(&numeric).find_map(|format| {
        let (date, rest) = NaiveDate::parse_and_remainder(cell, format)
            .ok()
            .filter(|(date, _)| (2000..2100).contains(&date.year()))?;
        let time = match rest.trim_start_matches(['T', ',', ' ']) {
            "" => NaiveTime::MIN,
            time => ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S %p", "%I:%M %p"]
                .iter()
                .find_map(|format| NaiveTime::parse_from_str(time, format).ok())?,
        };
        Some(date.and_time(time))
    })
}

/// Minor units, with their sign. The last point or comma is the decimal one, unless it groups thousands.
pub fn amount(cell: &str, currency: Currency) -> Result<i64, String> {
    let text: String = cell.chars().filter(|c| !c.is_whitespace() && !"'’)".contains(*c)).collect();
    let text = text.replace(['(', '−'], "-");
    let plain = match text.rfind(['.', ',']).map(|at| (&text[..at], &text[at..=at], &text[at + 1..])) {
        None => text.clone(),
        Some((whole, mark, last)) if whole.contains(mark) && last.len() == 3 => text.replace(mark, ""),
        Some((whole, mark, last)) => {
            let could_group =
                last.len() == 3 && (1..=3).contains(&whole.trim_start_matches(['-', '0']).len());
            // Adyen itself writes a point and the currency's decimals.
            if could_group && !(mark == "." && currency.decimals() == 3) {
                // With two decimals, a last 0 can be padding.
                if currency.decimals() == 3 || (currency.decimals() == 2 && last.ends_with('0')) {
                    return Err("could have decimals or group thousands. Save amounts without grouping, and with a point".to_owned());
                }
                text.replace(mark, "")
            } else {
                format!("{}.{last}", whole.replace(if mark == "." { ',' } else { '.' }, ""))
            }
        }
    };
    currency.parse_decimal(&plain).map_err(|problem| problem.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn amounts_are_read_in_any_spelling_that_has_one_meaning() {
        let read = |cell, code: &str| amount(cell, code.parse().unwrap()).ok();
        for cell in ["1234.50", "1234,5", "1.234,50", "1,234.50", "1 234,50", "1'234.50"] {
            assert_eq!(read(cell, "EUR"), Some(123_450), "{cell}");
        }
        assert_eq!(
            [read("(12.50)", "USD"), read("1,234", "JPY"), read("1.234.567", "JPY")],
            [Some(-1250), Some(1234), Some(1_234_567)]
        );
        assert_eq!(
            [read("18.600", "KWD"), read("18,600", "KWD"), read("", "EUR"), read("1.2.3", "EUR")],
            [Some(18_600), None, None, None]
        );
    }

    #[test]
    fn three_digits_that_could_be_padded_cents_are_refused() {
        let read = |cell| amount(cell, "EUR".parse().unwrap()).ok();
        assert_eq!(
            ["-34.500", "34,500", "34,501", "34.500,00"].map(read),
            [None, None, Some(3_450_100), Some(3_450_000)]
        );
    }

    #[test]
    fn dates_are_read_in_any_spelling_and_zone() {
        let expected = "2026-03-04T12:30:00Z".parse().ok();
        for (cell, zone, day_first) in [
            ("2026-03-04 13:30:00", "CET", true),
            ("4.3.2026 13:30", "CET", false),
            ("04/03/26 12:30", "", true),
            ("3/4/2026 4:30:00 AM", "PST", false),
            ("04-Mar-2026 18:00", "+05:30", true),
            ("2026-03-04T21:30:00+09:00", "CET", true),
        ] {
            assert_eq!(time(cell, zone, DayFirst(day_first)).ok(), expected, "{cell}");
        }
        assert!(time("2026-03-04", "IST", DayFirst(true)).unwrap_err().contains("several meanings"));
    }
}
