//! Toss's settlement records. No payout has an ID: a deposit is the sum of one `paidOutDate`.

#[cfg(test)]
mod tests;

use chrono::NaiveDate;
use serde_json::{Value, json};

use super::{
    KOREA_HOURS_EAST, MERCHANT_ID, cancel, korean_time, method, money, payment_key, transaction_key,
};
use crate::testkit::provider::settlement::{
    Books, Chargeable, CurrencyRoute, Feature, Fees, Habits, Line, LinesShown, PayoutsShown,
    Schedule, SettlementAbilities, day_of, share,
};
use crate::testkit::provider::stand_ins::common::{Answer, ApiRequest, Query, Refusal, in_zone};
use crate::testkit::provider::stand_ins::interface::Settling;

const CURRENCIES: [CurrencyRoute; 1] = [CurrencyRoute::own("KRW")];

const FEE_BASIS_POINTS: i64 = 340;
const VAT_BASIS_POINTS: i64 = 1000;
const LARGEST_PAGE: usize = 5000;

pub struct TossSettling;

impl Settling for TossSettling {
    fn abilities(&self) -> SettlementAbilities {
        SettlementAbilities {
            currencies: &CURRENCIES,
            features: &[Feature::OpeningBalance],
            habits: Habits {
                payouts_shown: PayoutsShown::AsBatch,
                has_line_types: false,
                ..Habits::USUAL
            },
            fees,
            credits_whole_hold: false,
            // Toss lists a record earlier than this, with a `paidOutDate` that is still to come.
            lines_shown: LinesShown::WithPayout,
            days_pending: 3,
            schedule: Schedule::Daily,
            days_in_transit: 0,
            payout_id: |key| format!("{MERCHANT_ID}:{}", day_of(key.created_at)),
            bank_reference: |_| None,
            name_at_bank: "TOSS PAYMENTS",
        }
    }
}

/// A payment of 10,000 costs 340, and 34 in tax on that. A cancel returns both.
fn fees(line: &Chargeable) -> Fees {
    let provider = share(line.gross, FEE_BASIS_POINTS);
    Fees {
        provider,
        tax: share(provider, VAT_BASIS_POINTS),
        ..Fees::default()
    }
}

/// Both dates are in the span. The answer is a bare array, and does not say whether more follow.
pub fn list_settlements(request: &ApiRequest) -> Answer {
    let query = request.query;
    query.allow_only(&["startDate", "endDate", "dateType", "page", "size"])?;
    let span = required_date(query, "startDate")?..=required_date(query, "endDate")?;
    let date_of: fn(&Books, &Line) -> NaiveDate = match query.text("dateType") {
        None | Some("soldDate") => |_, line| sold_date(line),
        Some("paidOutDate") => paid_out_date,
        Some(_) => return Err(Refusal::invalid("dateType")),
    };
    let page_number = query.count_or("page", 1, i32::MAX as usize)?;
    let size = query.count_or("size", 100, LARGEST_PAGE)?;
    let Some(books) = request.books else {
        return Ok(json!([]));
    };

    let of_payments = books.listed_lines().filter(|line| line.payment.is_some());
    let found = of_payments.filter(|line| span.contains(&date_of(books, line)));
    let on_page = found.skip((page_number - 1) * size).take(size);
    Ok(on_page.map(|line| record(books, line)).collect())
}

fn required_date(query: Query, name: &str) -> Result<NaiveDate, Refusal> {
    let text = query.text(name).unwrap_or_default();
    text.parse().map_err(|_| Refusal::invalid(name))
}

fn sold_date(line: &Line) -> NaiveDate {
    in_zone(line.at, KOREA_HOURS_EAST).date_naive()
}

fn paid_out_date(books: &Books, line: &Line) -> NaiveDate {
    let payout = books
        .payout_holding(line)
        .expect("it shows with its payout");
    payout.arrival_date
}

/// A fee includes its tax: one of 374 has a `supplyAmount` of 340 and a `vat` of 34. All amounts of
/// a cancel are negative.
fn record(books: &Books, line: &Line) -> Value {
    let (story, state) = books.step_of(line).expect("a payment's line");
    let amount = |minor_units| money(line.currency, minor_units);
    json!({
        "mId": MERCHANT_ID,
        "paymentKey": payment_key(story),
        "transactionKey": transaction_key(story, &state),
        "orderId": story.reference,
        "currency": line.currency,
        "method": method(story),
        "amount": amount(line.gross),
        "interestFee": 0,
        "fees": [{ "type": "BASE", "fee": amount(line.fees.total()) }],
        "supplyAmount": amount(line.fees.provider),
        "vat": amount(line.fees.tax),
        "payOutAmount": amount(line.net()),
        "approvedAt": korean_time(line.at),
        "soldDate": sold_date(line),
        "paidOutDate": paid_out_date(books, line),
        "cancel": state.changed_refund().map(|refund| cancel(story, &refund)),
    })
}
