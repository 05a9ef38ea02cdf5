//! The transfers that settlement adds to the ledger's. Together the two are the journal.
//!
//! Each [`Source`] has the postings that its facts call for. Only the difference between those and
//! what it has posted before is written, so a fact that is already known posts nothing.

use std::collections::BTreeMap;
use std::fmt;

use strum::{Display, EnumString, IntoStaticStr, VariantArray};

use super::line::{Line, LineKind};
use crate::domain::account::Account;
use crate::domain::money::Currency;
use crate::domain::{InboxId, Timestamp};

/// An account of the journal.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Display,
    EnumString,
    IntoStaticStr,
    VariantArray,
)]
#[strum(serialize_all = "snake_case", const_into_str)]
pub enum LedgerAccount {
    Sales,
    Refunds,
    Disputes,
    /// What was captured, and has not settled yet.
    ProviderBalance,
    /// What the provider holds.
    ProviderFunds,
    /// Both sides of each exchange, each in its own currency.
    Conversion,
    Fees,
    FeeTax,
    TaxWithheld,
    Reserve,
    Transfers,
    Adjustments,
    /// Money that moved, and that we cannot explain.
    Suspense,
    InTransit,
    Bank,
    Opening,
}

/// What a transfer is for. Its undoing has the same kind, with the sides swapped.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Display,
    EnumString,
    IntoStaticStr,
    VariantArray,
)]
#[strum(serialize_all = "snake_case", const_into_str)]
pub enum TransferKind {
    CaptureSettled,
    RefundSettled,
    DisputeSettled,
    Fee,
    FeeTax,
    TaxWithheld,
    Reserve,
    Transfer,
    Adjustment,
    Conversion,
    Unexplained,
    Payout,
    Deposit,
    Opening,
}

/// An amount that moves from `credit` to `debit`. A negative one moves the other way.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Posting {
    pub effective_at: Timestamp,
    pub kind: TransferKind,
    pub debit: LedgerAccount,
    pub credit: LedgerAccount,
    pub currency: Currency,
    pub amount: i64,
}

impl Posting {
    /// Whether it goes against the usual direction of its kind, as a failed refund does. Its amount
    /// must be positive.
    pub fn is_reversal(&self) -> bool {
        use {LedgerAccount as Account, TransferKind as Kind};

        let usually_comes_in = matches!(
            self.kind,
            Kind::CaptureSettled | Kind::Deposit | Kind::Opening
        );
        let comes_in = matches!(self.debit, Account::ProviderFunds | Account::Bank)
            || self.credit == Account::ProviderBalance
            || (self.debit == Account::InTransit && self.credit == Account::Opening);
        comes_in != usually_comes_in
    }

    /// The same movement, written from the other side.
    fn swapped(self) -> Self {
        Self {
            debit: self.credit,
            credit: self.debit,
            amount: -self.amount,
            ..self
        }
    }
}

/// The thing for which transfers are posted.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    Line(String),
    /// A payout's entries on the bank statement.
    Deposit(String),
    /// What the provider held at the start.
    OpeningFunds,
    /// What a payment had settled before the start.
    OpeningPayment(String),
    /// A payout that had left before the start.
    OpeningPayout(String),
}

/// It is stored in the column `source`, so it must not change.
impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Line(id) => write!(f, "line:{id}"),
            Self::Deposit(id) => write!(f, "deposit:{id}"),
            Self::OpeningFunds => write!(f, "opening"),
            Self::OpeningPayment(id) => write!(f, "opening_payment:{id}"),
            Self::OpeningPayout(id) => write!(f, "opening_payout:{id}"),
        }
    }
}

impl Source {
    /// The ID of its line, payment or payout.
    pub fn id(&self) -> Option<&str> {
        match self {
            Self::Line(id) | Self::Deposit(id) => Some(id),
            Self::OpeningPayment(id) | Self::OpeningPayout(id) => Some(id),
            Self::OpeningFunds => None,
        }
    }
}

/// What a transfer is tied to, beside its source.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Links {
    /// The event that is its evidence. A deposit has a bank entry instead.
    pub inbox_id: Option<InboxId>,
    pub payment_id: Option<String>,
    /// The payout that it moves. For any other line, the payout that pays it out is looked up.
    pub payout_id: Option<String>,
}

/// All that one source should have posted by now.
#[derive(Clone, Debug)]
pub struct Wanted {
    pub source: Source,
    pub links: Links,
    pub postings: Vec<Posting>,
}

impl Wanted {
    /// For a source that is gone, or lies before the start.
    pub fn nothing(source: Source) -> Self {
        Self {
            source,
            links: Links::default(),
            postings: Vec::new(),
        }
    }
}

/// A posting as it stands in the journal. Its amount is positive.
#[derive(Clone, Debug)]
pub struct JournalTransfer {
    pub account: Account,
    pub source: Source,
    /// Counts the source's transfers from 1. Postgres refuses a second one with the same number.
    pub sequence: i32,
    pub links: Links,
    pub posting: Posting,
}

/// The postings that lead from `booked` to `wanted`, each with a positive amount. One whose date
/// has changed is taken back on the old date, and posted again on the new.
pub fn difference(booked: &[Posting], wanted: &[Posting]) -> Vec<Posting> {
    let taken_back = booked.iter().map(|posting| Posting {
        amount: -posting.amount,
        ..*posting
    });

    // The keys are postings without an amount, all written from the same side.
    let mut sums = BTreeMap::<Posting, i64>::new();
    for posting in taken_back.chain(wanted.iter().copied()) {
        let is_in_order = posting.debit < posting.credit;
        let ordered = if is_in_order {
            posting
        } else {
            posting.swapped()
        };
        let key = Posting {
            amount: 0,
            ..ordered
        };
        let sum = sums.entry(key).or_default();
        *sum = sum.saturating_add(ordered.amount);
    }

    let mut changes = Vec::new();
    for (key, amount) in sums {
        let change = Posting { amount, ..key };
        match amount.signum() {
            1 => changes.push(change),
            -1 => changes.push(change.swapped()),
            _ => {}
        }
    }
    changes
}

/// A line's postings, which move `provider_funds` by exactly its net.
///
/// A charge of USD 100 that settles as CAD 135 with a fee of CAD 4 gives three: USD 100 from
/// `provider_balance` to `conversion`, CAD 135 from there to `provider_funds`, and CAD 4 from there
/// to `fees`.
pub fn postings_of_line(line: &Line) -> Vec<Posting> {
    let into_funds = |kind, from, amount| Posting {
        effective_at: line.effective_at,
        kind,
        debit: LedgerAccount::ProviderFunds,
        credit: from,
        currency: line.currency,
        amount,
    };

    let (kind, origin) = origin_of_gross(line.kind);
    let mut postings = Vec::new();
    match line.original().filter(|_| line.kind.movement().is_some()) {
        None => postings.push(into_funds(kind, origin, line.gross)),
        Some((amount, currency)) => {
            postings.push(Posting {
                debit: LedgerAccount::Conversion,
                currency,
                ..into_funds(kind, origin, amount)
            });
            postings.push(into_funds(kind, LedgerAccount::Conversion, line.gross));
        }
    }

    let deductions = [
        (TransferKind::Fee, LedgerAccount::Fees, line.fee),
        (TransferKind::FeeTax, LedgerAccount::FeeTax, line.fee_tax),
        (
            TransferKind::TaxWithheld,
            LedgerAccount::TaxWithheld,
            line.tax_withheld,
        ),
        (
            TransferKind::Unexplained,
            LedgerAccount::Suspense,
            -line.unexplained(),
        ),
    ];
    for (kind, account, amount) in deductions {
        postings.push(into_funds(kind, account, -amount));
    }

    postings.retain(|posting| posting.amount != 0);
    postings
}

/// The account from which a line's gross comes, when it is positive.
fn origin_of_gross(kind: LineKind) -> (TransferKind, LedgerAccount) {
    match kind {
        LineKind::Capture => (TransferKind::CaptureSettled, LedgerAccount::ProviderBalance),
        LineKind::Refund => (TransferKind::RefundSettled, LedgerAccount::ProviderBalance),
        LineKind::Dispute => (TransferKind::DisputeSettled, LedgerAccount::ProviderBalance),
        LineKind::Fee => (TransferKind::Fee, LedgerAccount::Fees),
        LineKind::Reserve => (TransferKind::Reserve, LedgerAccount::Reserve),
        LineKind::Transfer => (TransferKind::Transfer, LedgerAccount::Transfers),
        LineKind::Adjustment => (TransferKind::Adjustment, LedgerAccount::Adjustments),
        LineKind::Conversion => (TransferKind::Conversion, LedgerAccount::Conversion),
        LineKind::Payout => (TransferKind::Payout, LedgerAccount::InTransit),
        LineKind::Unknown => (TransferKind::Unexplained, LedgerAccount::Suspense),
    }
}
