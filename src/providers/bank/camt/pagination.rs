//! The number of a page, which a message or a statement can give.

use super::elements::Element;

#[derive(Clone, Copy, Default)]
pub struct Pagination {
    pub number: Option<u32>,
    pub has_next_page: bool,
}

impl Pagination {
    /// Takes any element that has closed. It reads `MsgPgntn`, `StmtPgntn` and `RptPgntn`.
    pub fn take(&mut self, element: &Element) {
        let text = element.text.trim();
        if element.path.ends_with("Pgntn/PgNb") {
            self.number = text.parse().ok();
        } else if element.path.ends_with("Pgntn/LastPgInd") {
            self.has_next_page = matches!(text, "false" | "0");
        }
    }

    pub fn has_previous_page(self) -> bool {
        self.number > Some(1)
    }
}
