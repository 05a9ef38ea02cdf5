//! What a report says of the suspect payments. Only their places are kept in memory, and not their rows.

use std::collections::{HashMap, HashSet};

use super::Error;
use crate::domain::account::Account;
use crate::providers::api::Answers;
use crate::providers::endpoint::Endpoint;
use crate::services::reconcile::report::{CheckedReport, ReportFile};

pub struct SuspectRows<'a> {
    file: &'a ReportFile,
    report: CheckedReport,
    /// By sub-account, and then by payment.
    positions: HashMap<String, HashMap<&'a str, u64>>,
}

impl<'a> SuspectRows<'a> {
    pub fn read(
        file: &'a ReportFile,
        endpoint: &Endpoint,
        suspects: &HashSet<&'a str>,
    ) -> Result<Self, Error> {
        let refused = |cause| Error::Refused(file.refusal(cause));
        let mut report = file.check(endpoint).map_err(Error::Refused)?;
        // By such a file, every honest payment would look forged.
        if report.overview.rows_kept == 0 {
            return Err(Error::Refused(
                file.refusal("no row of it confirms a payment"),
            ));
        }

        let mut positions: HashMap<String, HashMap<&str, u64>> = HashMap::new();
        while let Some(reported) = report.next_payment().map_err(refused)? {
            if let Some(payment) = suspects.get(reported.part.payment.as_str()) {
                positions
                    .entry(reported.sub_account)
                    .or_default()
                    .insert(payment, reported.position);
            }
        }
        Ok(Self {
            file,
            report,
            positions,
        })
    }

    /// `None` if the report does not know the payment in this account.
    pub fn of(&mut self, account: &Account, payment: &str) -> Result<Option<Answers>, Error> {
        let of_account = account
            .sub_account()
            .and_then(|sub_account| self.positions.get(sub_account));
        let Some(&position) = of_account.and_then(|positions| positions.get(payment)) else {
            return Ok(None);
        };
        let reported = self.report.payment_at(position);
        let reported = reported.map_err(|error| Error::Refused(self.file.refusal(error)))?;
        Ok(Some(reported.part.answers))
    }
}
