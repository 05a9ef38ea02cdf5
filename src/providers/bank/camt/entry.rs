//! One `Ntry`. It is one entry however many payments it batches.

use std::mem;

use chrono::NaiveDate;

use super::elements::Element;
use super::values::{self, SignedAmount};
use crate::providers::bank::collector::Booking;
use crate::providers::bank::error::Error;
use crate::providers::bank::reference::Reference;
use crate::providers::bank::text::LARGEST_PIECE;

/// Below `TxDtls`, the texts that can hold a payout's reference, beside `Ustrd`.
const DETAIL_TEXTS: [&str; 10] = [
    "/Refs/EndToEndId",
    "/Refs/InstrId",
    "/Refs/TxId",
    "/Refs/UETR",
    "/Refs/ClrSysRef",
    "/Refs/Prtry/Ref",
    "/RmtInf/Strd/CdtrRefInf/Ref",
    "/RmtInf/Strd/RfrdDocInf/Nb",
    "/RmtInf/Strd/AddtlRmtInf",
    "/AddtlTxInf",
];

#[derive(Default)]
pub struct Ntry {
    line: u64,
    amount: SignedAmount,
    status: String,
    booking_day: Option<NaiveDate>,
    value_day: Option<NaiveDate>,
    /// The `Ustrd` of one payment so far. Banks cut that text in mid-word.
    remittance: String,
    reference: Reference,
    bank_reference: String,
}

impl Ntry {
    pub fn new(line: u64) -> Self {
        Self {
            line,
            ..Self::default()
        }
    }

    /// `path` goes on from `Ntry`.
    pub fn take(&mut self, path: &str, element: &Element) -> Result<(), Error> {
        let text = element.text.trim();
        match path {
            "/Amt" => self.amount.read_size(element)?,
            "/CdtDbtInd" => self.amount.read_direction(element)?,
            "/Sts" | "/Sts/Cd" | "/Sts/Prtry" if !text.is_empty() => self.status = text.to_owned(),
            "/BookgDt/Dt" | "/BookgDt/DtTm" => self.booking_day = Some(values::day(element)?),
            // A value date can be 30 February, and matters only if there is no booking date.
            "/ValDt/Dt" | "/ValDt/DtTm" => self.value_day = values::day(element).ok(),
            "/AcctSvcrRef" => self.bank_reference = text.to_owned(),
            "/AddtlNtryInf" => self.reference.add(text),
            _ => {
                if let Some(path) = path.strip_prefix("/NtryDtls/TxDtls") {
                    self.take_detail(path, &element.text);
                }
            }
        }
        Ok(())
    }

    fn take_detail(&mut self, path: &str, text: &str) {
        let names_other_party = match path {
            "/RltdPties/Dbtr/Nm" | "/RltdPties/Dbtr/Pty/Nm" => !self.amount.is_debit(),
            "/RltdPties/Cdtr/Nm" | "/RltdPties/Cdtr/Pty/Nm" => self.amount.is_debit(),
            _ => false,
        };
        if names_other_party || DETAIL_TEXTS.contains(&path) {
            self.reference.add(text);
        } else if path == "/RmtInf/Ustrd" && self.remittance.len() < LARGEST_PIECE {
            self.remittance.push_str(text);
        } else if path == "/RmtInf" {
            self.reference.add(&mem::take(&mut self.remittance));
        }
    }

    /// `None` if it is not booked.
    pub fn into_booking(mut self) -> Result<Option<Booking>, Error> {
        match self.status.as_str() {
            "BOOK" => {}
            "PDNG" | "INFO" | "FUTR" => return Ok(None),
            other => {
                let problem = "is none of BOOK, PDNG, INFO and FUTR";
                return Err(Error::in_value(self.line, "the status", other, problem));
            }
        }
        let Some(day) = self.booking_day.or(self.value_day) else {
            return Err(Error::at(self.line, "the entry has no date"));
        };

        self.reference.add(&self.bank_reference);
        Ok(Some(Booking {
            line: self.line,
            day,
            amount: self.amount.money(self.line)?,
            reference: self.reference,
        }))
    }
}
