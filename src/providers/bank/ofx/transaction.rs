//! One `STMTTRN`. Its `FITID` is not read, since banks repeat it.

use super::tags::Tag;
use super::values;
use crate::domain::money::Currency;
use crate::providers::bank::collector::Booking;
use crate::providers::bank::error::Error;
use crate::providers::bank::reference::Reference;
use crate::providers::csv_file::DecimalMark;

pub struct Transaction {
    line: u64,
    is_pending: bool,
    posted: Option<Tag>,
    amount: Option<Tag>,
    /// `CURRENCY` says that the amount is in another one. `ORIGCURRENCY` only says that it was.
    is_in_currency_tag: bool,
    own_currency: Option<Tag>,
    reference: Reference,
}

impl Transaction {
    pub fn new(opening: &Tag) -> Self {
        Self {
            line: opening.line,
            is_pending: opening.name == "STMTTRNP",
            posted: None,
            amount: None,
            is_in_currency_tag: false,
            own_currency: None,
            reference: Reference::default(),
        }
    }

    pub fn take(&mut self, tag: Tag) -> Result<(), Error> {
        match tag.name.as_str() {
            "TRNTYPE" => self.is_pending |= tag.text.eq_ignore_ascii_case("HOLD"),
            "DTPOSTED" => set_once(&mut self.posted, tag)?,
            "TRNAMT" => set_once(&mut self.amount, tag)?,
            "NAME" | "EXTDNAME" | "MEMO" | "REFNUM" => self.reference.add(&tag.text),
            "CURRENCY" => self.is_in_currency_tag = true,
            "/CURRENCY" | "ORIGCURRENCY" => self.is_in_currency_tag = false,
            "CURSYM" if self.is_in_currency_tag && !tag.text.is_empty() => {
                self.own_currency = Some(tag);
            }
            "CORRECTACTION" if !tag.text.is_empty() => {
                let problem = "the entry corrects an earlier one, which cannot be told by its ID. \
                               Download the period again";
                return Err(Error::at(tag.line, problem));
            }
            _ => {}
        }
        Ok(())
    }

    /// `None` if it is not booked. The sign is in the amount, whatever `TRNTYPE` says.
    pub fn into_booking(
        self,
        currency: Currency,
        mark: Option<DecimalMark>,
    ) -> Result<Option<Booking>, Error> {
        if self.is_pending {
            return Ok(None);
        }
        if let Some(tag) = &self.own_currency
            && tag.text.parse() != Ok(currency)
        {
            let problem = format!("is not that of the statement, {currency}");
            return Err(Error::in_value(
                tag.line,
                "the currency",
                &tag.text,
                problem,
            ));
        }

        let missing = |name| Error::at(self.line, format!("the entry has no <{name}>"));
        let amount = self.amount.ok_or_else(|| missing("TRNAMT"))?;
        let posted = self.posted.ok_or_else(|| missing("DTPOSTED"))?;
        let Some(day) = values::day(&posted) else {
            let problem = "is not like 20261231";
            return Err(Error::in_value(
                posted.line,
                "the date",
                &posted.text,
                problem,
            ));
        };

        Ok(Some(Booking {
            line: self.line,
            day,
            amount: values::amount(&amount, currency, mark)?,
            reference: self.reference,
        }))
    }
}

/// A second one means that two entries have run together.
fn set_once(slot: &mut Option<Tag>, tag: Tag) -> Result<(), Error> {
    if slot.is_some() {
        let problem = format!("the entry has a second <{}>", tag.name);
        return Err(Error::at(tag.line, problem));
    }
    *slot = Some(tag);
    Ok(())
}
