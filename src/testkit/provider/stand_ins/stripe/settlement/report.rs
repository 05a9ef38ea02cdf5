//! The itemised payout reconciliation report, in UTC.

use super::ids::line_id;
use super::payout::is_reconciled;
use super::source::Source;
use super::transaction::{description, type_and_category};
use crate::testkit::provider::settlement::{Books, Line, Payout, midnight};
use crate::testkit::provider::stand_ins::common::{decimal, instant};
use crate::testkit::provider::stand_ins::stripe::version::ApiVersion;

const COLUMNS: [&str; 17] = [
    "automatic_payout_id",
    "automatic_payout_effective_at",
    "balance_transaction_id",
    "created_utc",
    "available_on",
    "currency",
    "gross",
    "fee",
    "net",
    "reporting_category",
    "source_id",
    "description",
    "customer_facing_amount",
    "customer_facing_currency",
    "payment_intent_id",
    "charge_id",
    "trace_id",
];

/// The lines of each automatic payout so far, without the payout's own. A line that the API leaves
/// out is here.
pub fn itemized(books: &Books, version: ApiVersion) -> String {
    let mut file = csv::Writer::from_writer(Vec::new());
    file.write_record(COLUMNS).expect("memory takes any row");
    for payout in books.payouts() {
        if !is_reconciled(payout, books.now()) {
            continue;
        }
        for &number in &payout.lines {
            let row = row(Source { books, version }, payout, books.line(number));
            file.write_record(row).expect("memory takes any row");
        }
    }
    let bytes = file.into_inner().expect("memory takes any row");
    String::from_utf8(bytes).expect("the rows are text")
}

fn row(source: Source, payout: &Payout, line: &Line) -> [String; COLUMNS.len()] {
    let books = source.books;
    let (_, category) = type_and_category(books, line);
    let (intent_id, charge_id) = source.payment_ids(line).unwrap_or_default();
    let paid_amount = line.payment.map(|part| decimal(part.currency, part.amount));
    let paid_currency = line.payment.map(|part| part.currency.to_lowercase());
    let has_arrived = payout.paid_at <= books.now();
    let trace_id = payout.bank_reference.clone().filter(|_| has_arrived);
    [
        payout.id.clone(),
        time(midnight(payout.arrival_date)),
        line_id(books, line),
        time(line.at),
        time(line.available_at),
        line.currency.to_lowercase(),
        decimal(line.currency, line.gross),
        decimal(line.currency, line.fees.total()),
        decimal(line.currency, line.net()),
        category.to_owned(),
        source.id(line).unwrap_or_default(),
        description(line.kind).unwrap_or_default().to_owned(),
        paid_amount.unwrap_or_default(),
        paid_currency.unwrap_or_default(),
        intent_id,
        charge_id,
        trace_id.unwrap_or_default(),
    ]
}

fn time(at: i64) -> String {
    instant(at).naive_utc().to_string()
}
