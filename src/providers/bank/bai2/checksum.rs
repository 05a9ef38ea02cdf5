//! What the trailers `49`, `98` and `99` check: the sum of all amounts as they are written,
//! balances and debits alike, and the number of lines.

use super::records::Record;
use crate::providers::bank::collector::Collector;
use crate::providers::bank::error::Error;

#[derive(Default)]
pub struct Checksum {
    pub total: i128,
    pub lines: u64,
    /// The accounts of a group, or the groups of a file.
    parts: u64,
}

impl Checksum {
    pub fn beginning_with(header: &Record) -> Self {
        Self {
            lines: header.lines,
            ..Self::default()
        }
    }

    pub fn add_part(&mut self, part: &Self) {
        self.total += part.total;
        self.lines += part.lines;
        self.parts += 1;
    }

    /// `parts` names what the trailer counts beside lines, if it does.
    pub fn check(
        &mut self,
        trailer: &mut Record,
        parts: Option<&str>,
        collector: &mut Collector,
    ) -> Result<(), Error> {
        self.lines += trailer.lines;
        let figures = [
            Some(("the control total", self.total)),
            parts.map(|name| (name, i128::from(self.parts))),
            Some(("the number of records", i128::from(self.lines))),
        ];

        for (name, found) in figures.into_iter().flatten() {
            let problem = match trailer.field().parse::<i128>() {
                Ok(stated) if stated == found => continue,
                Ok(stated) => format!("gives {name} as {stated}, but it is {found}"),
                Err(_) => format!("lacks {name}, which is {found}"),
            };
            let code = &trailer.code;
            return collector.unbalanced(trailer.line, format!("the trailer {code} {problem}"));
        }
        Ok(())
    }
}
