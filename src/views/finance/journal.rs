//! The journal's accounts and transfers in words, its balances, and its fees by month.

use crate::db::browse::journal_sums::{JournalBalance, MonthlyFees};
use crate::db::browse::lines::LineTransfer;
use crate::domain::settlement::journal::{LedgerAccount, TransferKind};
use crate::views::{Cell, Column, Row};

/// What an account's balance is.
fn what_it_holds(account: LedgerAccount) -> &'static str {
    match account {
        LedgerAccount::Sales => "What customers have paid",
        LedgerAccount::Refunds => "Refunded to customers",
        LedgerAccount::Disputes => "Taken by disputes",
        LedgerAccount::ProviderBalance => "Paid by customers, and not settled yet",
        LedgerAccount::ProviderFunds => "At the provider",
        LedgerAccount::Conversion => "Exchanged for another currency, or got for one",
        LedgerAccount::Fees => "The provider's fees",
        LedgerAccount::FeeTax => "Tax on the provider's fees",
        LedgerAccount::TaxWithheld => "Tax on sales, which the provider keeps and pays",
        LedgerAccount::Reserve => "Held back by the provider",
        LedgerAccount::Transfers => "Sent to other accounts at the provider",
        LedgerAccount::Adjustments => "The provider's other adjustments",
        LedgerAccount::Suspense => "Moved, and not explained",
        LedgerAccount::InTransit => "Paid out, and not on a statement yet",
        LedgerAccount::Bank => "Deposited at the bank",
        LedgerAccount::Opening => "Stands for all that came before the start",
    }
}

/// What a transfer is for. The words also fit its undoing, which has the same kind.
pub fn what_it_is_for(kind: TransferKind) -> &'static str {
    match kind {
        TransferKind::CaptureSettled => "settling a payment",
        TransferKind::RefundSettled => "settling a refund",
        TransferKind::DisputeSettled => "settling a dispute",
        TransferKind::Fee => "the provider's fee",
        TransferKind::FeeTax => "tax on a fee",
        TransferKind::TaxWithheld => "tax that the provider keeps",
        TransferKind::Reserve => "the provider's reserve",
        TransferKind::Transfer => "a transfer to or from another account",
        TransferKind::Adjustment => "an adjustment by the provider",
        TransferKind::Conversion => "an exchange of currencies",
        TransferKind::Unexplained => "money that is not explained",
        TransferKind::Payout => "a payout",
        TransferKind::Deposit => "a payout's deposit at the bank",
        TransferKind::Opening => "what came before the start",
    }
}

impl Row for JournalBalance {
    const IF_EMPTY: &str = "Nothing is booked.";

    fn columns(&self) -> Vec<Column> {
        let account = Cell::account(&self.provider, &self.account, &self.mode);
        let meaning = self.ledger_account.parse().ok().map(what_it_holds);
        vec![
            Column::new("Account", account),
            Column::new("Ledger account", Cell::code(&self.ledger_account)),
            Column::new("What it holds", meaning),
            Column::new("Balance", Cell::money(self.balance, &self.currency)).right(),
        ]
    }
}

impl Row for LineTransfer {
    const IF_EMPTY: &str = "It has posted nothing: it moves no money, or lies before the start.";

    fn columns(&self) -> Vec<Column> {
        vec![
            Column::new("Effective (UTC)", self.effective_at),
            Column::new("For", self.kind.parse().ok().map(what_it_is_for)),
            Column::new("Debit", Cell::code(&self.debit_account)),
            Column::new("Credit", Cell::code(&self.credit_account)),
            Column::new("Amount", Cell::money(self.amount, &self.currency)).right(),
        ]
    }
}

impl Row for MonthlyFees {
    const IF_EMPTY: &str = "No fees are known. They are read with `hookledger settlement sync`.";

    fn columns(&self) -> Vec<Column> {
        let money = |amount| Cell::money(amount, &self.currency);
        vec![
            Column::new("Month", &self.month),
            Column::cli("Mode", &self.mode),
            Column::new("Payments settled", money(self.captured)).right(),
            Column::new("Fees", money(self.fees)).right(),
            Column::new("Effective rate", effective_rate(self.fees, self.captured)).right(),
        ]
    }
}

/// Fees as a share of the payments: 320 of 10,000 are `3.20%`. Without payments there is none.
pub fn effective_rate(fees: i64, captured: i64) -> Option<String> {
    if captured <= 0 {
        return None;
    }
    let percent = 100.0 * fees as f64 / captured as f64;
    Some(format!("{percent:.2}%"))
}
