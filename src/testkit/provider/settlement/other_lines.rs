//! The lines that belong to no payment and no payout.

use super::abilities::{Feature, share};
use super::faults::Fault;
use super::habits::Habits;
use super::line::{Line, LineKind};
use super::period::Period;
use crate::testkit::provider::story::DAY_SECONDS;

const SMALLEST_UNIT: i64 = 500;
const FEE_TAX_BASIS_POINTS: i64 = 1900;
const UNKNOWN_LINE_GROSS: i64 = -1234;

/// They are sized by what the payments bring, so that they seldom turn a payout negative.
pub fn other_lines(period: &Period, habits: Habits, payment_lines: &[Line]) -> Vec<Line> {
    let unit = twentieth_of_a_day(period, payment_lines);
    let line = |kind, percent, gross| {
        let at = period.after_percent(percent);
        Line::new(kind, at, period.home_currency(), gross)
    };
    let undoing = |kind, percent, undone: &Line| Line {
        undoes_at: Some(undone.at),
        ..line(kind, percent, -undone.gross)
    };

    let mut lines = Vec::new();
    if period.has(Feature::StandaloneFees) {
        for percent in [22, 55, 88] {
            let fee = unit / 10 + percent;
            lines.push(line(LineKind::Fee, percent, -fee));
            if period.has(Feature::StandaloneFeeTax) {
                let tax = share(fee, FEE_TAX_BASIS_POINTS);
                lines.push(line(LineKind::FeeTax, percent, -tax));
            }
        }
        if habits.repeats_a_fee {
            lines.push(lines[0].clone());
        }
    }
    if period.has(Feature::Reserve) {
        let hold = line(LineKind::ReserveHold, 18, -3 * unit);
        lines.push(undoing(LineKind::ReserveRelease, 72, &hold));
        lines.push(hold);
        lines.push(line(LineKind::ReserveHold, 46, -2 * unit));
    }
    // A connected account is no platform.
    if period.has(Feature::Connect) && period.sub_account.is_none() {
        let transfer = line(LineKind::Transfer, 30, -2 * unit);
        lines.push(undoing(LineKind::TransferReversal, 62, &transfer));
        lines.push(transfer);
        lines.push(line(LineKind::Transfer, 80, -3 * unit));

        let earning = line(LineKind::ApplicationFee, 26, unit / 4);
        lines.push(undoing(LineKind::ApplicationFeeRefund, 51, &earning));
        lines.push(earning);
        lines.push(line(LineKind::ApplicationFee, 66, unit / 3));
    }
    if period.faults.contains(&Fault::UnknownLine) {
        lines.push(line(LineKind::Unknown, 40, UNKNOWN_LINE_GROSS));
    }
    lines
}

/// Of what the main balance gains on an average day.
fn twentieth_of_a_day(period: &Period, payment_lines: &[Line]) -> i64 {
    let currency = period.home_currency();
    let at_home = payment_lines
        .iter()
        .filter(|line| line.currency == currency);
    let gained: i64 = at_home.map(Line::net).sum();
    let days = (period.end - period.start) / DAY_SECONDS + 1;
    (gained / days / 20).max(SMALLEST_UNIT)
}
