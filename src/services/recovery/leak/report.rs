//! What a report says of the suspect payments. Only their positions in the file are kept in memory,
//! and not their rows.

use std::collections::{HashMap, HashSet};
use std::fmt::Display;

use crate::domain::account::Account;
use crate::providers::api::Answers;
use crate::providers::endpoint::Endpoint;
use crate::services::Error;
use crate::services::reconcile::report::{CheckedReport, ReportFile};

pub struct ReportedSuspects<'a> {
    file: &'a ReportFile,
    report: CheckedReport,
    /// By sub-account, and then by payment.
    positions: HashMap<String, HashMap<&'a str, u64>>,
}

impl<'a> ReportedSuspects<'a> {
    pub fn read(
        file: &'a ReportFile,
        endpoint: &Endpoint,
        suspect_payments: &HashSet<&'a str>,
    ) -> Result<Self, Error> {
        let mut report = file.check(endpoint).map_err(Error::Refused)?;
        // By such a file, every honest payment would look forged.
        if report.summary.rows_kept == 0 {
            return Err(unusable(file, "no row of it confirms a payment"));
        }

        let mut positions: HashMap<String, HashMap<&str, u64>> = HashMap::new();
        let unreadable = |error| unusable(file, error);
        while let Some(reported) = report.next_payment().map_err(unreadable)? {
            if let Some(payment) = suspect_payments.get(reported.part.payment.as_str()) {
                let of_sub_account = positions.entry(reported.sub_account).or_default();
                of_sub_account.insert(payment, reported.position);
            }
        }

        Ok(Self {
            file,
            report,
            positions,
        })
    }

    /// `None` if the report does not know the payment in this account.
    pub fn rows_of(&mut self, account: &Account, payment: &str) -> Result<Option<Answers>, Error> {
        let Some(position) = self.position_of(account, payment) else {
            return Ok(None);
        };
        match self.report.payment_at(position) {
            Ok(reported) => Ok(Some(reported.part.answers)),
            Err(error) => Err(unusable(self.file, error)),
        }
    }

    fn position_of(&self, account: &Account, payment: &str) -> Option<u64> {
        let of_sub_account = self.positions.get(account.sub_account()?)?;
        of_sub_account.get(payment).copied()
    }
}

fn unusable(file: &ReportFile, cause: impl Display) -> Error {
    Error::Refused(file.refusal(cause))
}
