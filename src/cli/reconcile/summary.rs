//! Says what a reconciliation has found.

use crate::cli::output::{or_empty, printable, time};
use crate::domain::words::count;
use crate::providers::report::ReportSummary;
use crate::services::reconcile::AccountSummary;
use crate::services::reconcile::report::ReconciledFile;
use crate::views::{Column, Row};

/// What the record of operators' actions says of a run.
pub fn summarize(summary: &AccountSummary) -> String {
    let counts = &summary.counts;
    let compared = counts.compared + counts.billing_compared;
    let mended = counts.mended + counts.billing_mended;
    format!("{compared} compared, {mended} mended")
}

/// The table counts payments, so subscriptions and invoices get a line below it.
pub fn print_billing(summary: &AccountSummary) {
    let counts = &summary.counts;
    eprintln!(
        "Subscriptions and invoices of {}: {} compared, {} missing, {} wrong, {} unknown, {} mended.",
        printable(&summary.account),
        counts.billing_compared,
        counts.billing_missing,
        counts.billing_wrong,
        counts.billing_unknown_to_provider,
        counts.billing_mended,
    );
}

pub fn summarize_file(reconciled: &ReconciledFile) -> String {
    let summaries: Vec<String> = reconciled.accounts.iter().map(summarize).collect();
    summaries.join("; ")
}

/// Accounts for every row of the file.
pub fn describe_rows(summary: &ReportSummary) -> String {
    let mut parts = vec![format!("{} compared", count(summary.rows_kept, "row"))];
    if summary.rows_ignored > 0 {
        parts.push(format!(
            "{} of types that book nothing",
            summary.rows_ignored
        ));
    }
    if let Some(line) = summary.first_remark_line {
        parts.push(format!(
            "{} left out for having no type and no date, from line {line}",
            summary.remarks
        ));
    }
    parts.join("; ") + "."
}

impl Row for AccountSummary {
    const IF_EMPTY: &str = "";

    fn columns(&self) -> Vec<Column> {
        let counts = &self.counts;
        let figure = |heading, count: u64| Column::new(heading, count.to_string()).right();
        vec![
            Column::new("Account", &self.account),
            figure("Compared", counts.compared),
            figure("Missing", counts.missing),
            figure("Wrong", counts.wrong),
            figure("Unknown", counts.unknown_to_provider),
            figure("Mended", counts.mended),
            figure("Events recovered", counts.events_recovered),
            Column::new("Still open", self.open_mismatches.to_string()).right(),
            Column::new("Complete until", or_empty(&self.complete_until.map(time))),
        ]
    }
}
