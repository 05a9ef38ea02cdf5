//! The combined recon: all that was settled on one day, or in one month.

use chrono::Datelike;
use serde_json::{Value, json};

use crate::testkit::provider::settlement::{Books, Line, LineKind, Payout};
use crate::testkit::provider::stand_ins::common::{Answer, ApiRequest, Query, Refusal, instant};
use crate::testkit::provider::stand_ins::razorpay::{ID_DIGITS, id, order_id, payment_id};

/// India is five and a half hours east of UTC.
const INDIA_SECONDS_EAST: i64 = 19_800;
const LARGEST_PAGE: usize = 1000;

/// A month, or one day of it, by the clocks of India.
struct Span {
    year: usize,
    month: usize,
    day: Option<usize>,
}

impl Span {
    fn read(query: Query) -> Result<Self, Refusal> {
        let year = query.parse_or("year", 0)?;
        if !(1000..=9999).contains(&year) {
            return Err(Refusal::invalid("year"));
        }
        let day = query.text("day").map(|_| query.count_or("day", 0, 31));
        Ok(Self {
            year,
            month: query.count_or("month", 0, 12)?,
            day: day.transpose()?,
        })
    }

    fn contains(&self, at: i64) -> bool {
        let date = instant(at + INDIA_SECONDS_EAST);
        (date.year() as usize, date.month() as usize) == (self.year, self.month)
            && self.day.is_none_or(|day| day == date.day() as usize)
    }
}

/// It does not say whether more rows follow, and has no filter by settlement.
pub fn combined_recon(request: &ApiRequest) -> Answer {
    let query = request.query;
    query.allow_only(&["year", "month", "day", "count", "skip"])?;
    let span = Span::read(query)?;
    let skip = query.parse_or("skip", 0)?;
    let size = query.count_or("count", 10, LARGEST_PAGE)?;

    let mut items = Vec::new();
    if let Some(books) = request.books {
        let on_page = settled_in(books, &span).skip(skip).take(size);
        items.extend(on_page.map(|(payout, line)| row(books, payout, line)));
    }
    Ok(json!({ "entity": "collection", "count": items.len(), "items": items }))
}

fn settled_in<'a>(books: &'a Books, span: &Span) -> impl Iterator<Item = (&'a Payout, &'a Line)> {
    let payouts = books.payouts().iter();
    let in_span = payouts.filter(|payout| span.contains(payout.key.created_at));
    let lines = in_span.flat_map(move |payout| {
        let numbers = payout.lines.iter();
        numbers.map(move |number| (payout, books.line(*number)))
    });
    lines.filter(|(_, line)| !line.is_missing)
}

/// No amount has a sign, and `fee` includes `tax`: a payment of 100000 with a `fee` of 2360 and a
/// `tax` of 360 has a `credit` of 97640.
fn row(books: &Books, payout: &Payout, line: &Line) -> Value {
    let (row_type, prefix) = match line.kind {
        LineKind::Transfer | LineKind::TransferReversal => ("transfer", "trf"),
        LineKind::Unknown => ("loyalty_levy", "levy"),
        _ => ("adjustment", "adj"),
    };
    let has_utr = row_type != "adjustment" || line.payment.is_some();
    let is_processed = payout.paid_at <= books.now();
    let mut row = json!({
        "entity_id": format!("{prefix}_{}", &books.id_of_line(line)[..ID_DIGITS]),
        "type": row_type,
        "debit": (-line.net()).max(0),
        "credit": line.net().max(0),
        "amount": line.gross.abs(),
        "currency": line.currency,
        "fee": line.fees.total(),
        "tax": line.fees.tax,
        "on_hold": false,
        "settled": true,
        "created_at": line.at,
        "settled_at": payout.key.created_at,
        "settlement_id": payout.id,
        "posted_at": null,
        "payment_id": null,
        "settlement_utr": payout.bank_reference.as_ref().filter(|_| has_utr && is_processed),
        "order_id": null,
        "order_receipt": null,
        "dispute_id": null,
    });
    name_payment(&mut row, books, line);
    row
}

/// A dispute has no type of its own, and stays an adjustment.
fn name_payment(row: &mut Value, books: &Books, line: &Line) {
    let Some((story, state)) = books.step_of(line) else {
        return;
    };
    row["order_id"] = order_id(story).into();
    row["order_receipt"] = story.reference.as_str().into();

    if let Some(refund) = state.changed_refund() {
        row["type"] = "refund".into();
        row["entity_id"] = id(story, "rfnd", refund.position).into();
        row["payment_id"] = payment_id(story).into();
    } else if let Some(dispute) = state.changed_dispute() {
        row["dispute_id"] = id(story, "disp", dispute.position).into();
        row["payment_id"] = payment_id(story).into();
    } else {
        row["type"] = "payment".into();
        row["entity_id"] = payment_id(story).into();
    }
}
