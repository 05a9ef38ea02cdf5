//! The rules of settlement, on worked examples and in any order.

use std::collections::{BTreeMap, BTreeSet};

use chrono::TimeDelta;
use itertools::Itertools;

use super::checks::{GapKind, PayoutLines, Verdict, check_line, check_payment, check_payout};
use super::facts::SettlementFacts;
use super::journal::{LedgerAccount, Posting, difference, postings_of_line};
use super::line::{Line, LineKind};
use super::payout::{Members, Payout, PayoutRecord, PayoutStatus};
use super::records::Records;
use super::settled::{Moved, PaymentSettlement, Sums};
use super::start::Start;
use crate::domain::Timestamp;
use crate::domain::ledger::Movement;
use crate::domain::money::{Currency, Money};

fn day(number: i64) -> Timestamp {
    Timestamp::from_timestamp(1_767_225_600, 0).unwrap() + TimeDelta::days(number)
}

fn currency(code: &str) -> Currency {
    code.parse().unwrap()
}

fn money(decimal: &str, code: &str) -> Money {
    Money::from_decimal(decimal, currency(code)).unwrap()
}

fn line(kind: LineKind, gross: Money) -> Line {
    Line::new("txn_1".into(), kind, "test".into(), gross, day(1))
}

fn payout(status: PayoutStatus, members: Members) -> Payout {
    Payout {
        payout_id: "po_1".into(),
        status,
        currency: currency("USD"),
        amount: 900,
        created_at: day(2),
        arrival_date: day(4).date_naive(),
        bank_references: BTreeSet::new(),
        members,
        goes_to_bank: true,
    }
}

fn balances(postings: &[Posting]) -> BTreeMap<(LedgerAccount, &'static str), i64> {
    let mut balances = BTreeMap::new();
    for posting in postings {
        let code = posting.currency.code();
        *balances.entry((posting.debit, code)).or_default() += posting.amount;
        *balances.entry((posting.credit, code)).or_default() -= posting.amount;
    }
    balances.retain(|_, balance| *balance != 0);
    balances
}

#[test]
fn a_refund_at_a_worse_rate_leaves_an_exchange_loss() {
    let mut sale = line(LineKind::Capture, money("135", "CAD"));
    sale.set_original(money("100", "USD"));
    let mut refund = line(LineKind::Refund, money("-140", "CAD"));
    refund.set_original(money("100", "USD"));

    let postings = [postings_of_line(&sale), postings_of_line(&refund)].concat();

    let expected = BTreeMap::from([
        ((LedgerAccount::Conversion, "CAD"), 500),
        ((LedgerAccount::ProviderFunds, "CAD"), -500),
    ]);
    assert_eq!(balances(&postings), expected);
}

#[test]
fn a_line_moves_the_funds_by_its_net_even_if_its_fee_is_not_told() {
    let sale = Line {
        fee: 50,
        fee_tax: 10,
        net: 1900,
        ..line(LineKind::Capture, money("20", "USD"))
    };

    let expected = BTreeMap::from([
        ((LedgerAccount::ProviderBalance, "USD"), -2000),
        ((LedgerAccount::ProviderFunds, "USD"), 1900),
        ((LedgerAccount::Fees, "USD"), 50),
        ((LedgerAccount::FeeTax, "USD"), 10),
        ((LedgerAccount::Suspense, "USD"), 40),
    ]);
    assert_eq!(balances(&postings_of_line(&sale)), expected);

    let gap = check_line(&sale).unwrap();
    assert_eq!(
        (gap.kind, gap.ours, gap.theirs),
        (GapKind::LineNetDiffers, 1940, 1900)
    );
}

#[test]
fn only_the_difference_is_posted_and_each_amount_is_positive() {
    let first = line(LineKind::Capture, money("20", "USD"));
    let with_fee = Line {
        fee: 88,
        net: 1912,
        ..first.clone()
    };

    let mut booked = difference(&[], &postings_of_line(&first));
    let added = difference(&booked, &postings_of_line(&with_fee));
    assert_eq!(added.len(), 1);
    assert_eq!((added[0].debit, added[0].amount), (LedgerAccount::Fees, 88));

    booked.extend(added);
    assert_eq!(difference(&booked, &postings_of_line(&with_fee)), []);

    booked.extend(difference(&booked, &[]));
    assert!(booked.iter().all(|posting| posting.amount > 0));
    assert_eq!(balances(&booked), BTreeMap::new());
}

#[test]
fn lines_and_payouts_merge_alike_in_any_order() {
    let listed = Line {
        payment_id: Some("pi_1".into()),
        ..line(LineKind::Capture, money("20", "USD"))
    };
    let as_member = Line {
        payout_id: Some("po_1".into()),
        is_provisional: true,
        ..line(LineKind::Capture, money("21", "USD"))
    };
    let mut traced = payout(PayoutStatus::Paid, Members::Listed);
    traced.bank_references.insert("TRACE1".into());

    let page = |told_on, line: &Line| SettlementFacts {
        lines: vec![line.clone()],
        ..SettlementFacts::of_page(day(told_on))
    };
    let events = [
        page(3, &listed),
        page(4, &as_member),
        SettlementFacts::of_payout(payout(PayoutStatus::Pending, Members::NotYet), day(2)),
        SettlementFacts::of_payout(payout(PayoutStatus::Failed, Members::NotYet), day(5)),
        SettlementFacts::of_payout(traced, day(6)),
    ];

    let mut results = Vec::new();
    for order in (0..events.len()).permutations(events.len()) {
        let mut records = Records::default();
        for &index in &order {
            records.merge(&events[index], index as i64);
        }
        let has_news = order
            .iter()
            .any(|&index| records.merge(&events[index], index as i64));
        assert!(!has_news);
        results.push(records);
    }

    assert!(results.iter().all_equal());
    let line = &results[0].lines["txn_1"].line;
    assert_eq!(line.gross, 2000);
    assert_eq!(line.payment_id.as_deref(), Some("pi_1"));
    assert_eq!(line.payout_id.as_deref(), Some("po_1"));
    let payout = &results[0].payouts["po_1"].payout;
    assert_eq!(
        (payout.status, payout.members),
        (PayoutStatus::Failed, Members::Listed)
    );
    assert!(payout.bank_references.contains("TRACE1"));
}

#[test]
fn the_opening_holds_what_settled_before_the_start() {
    let opening = |booked, booked_before_start, posted, unposted| {
        let sums = Sums {
            booked,
            booked_before_start,
            posted,
            unposted,
            ..Sums::default()
        };
        sums.opening()
    };

    assert_eq!(opening(100, 100, 0, 0), 100, "an old sale");
    assert_eq!(
        opening(100, 100, 100, 0),
        0,
        "an old sale that settled late"
    );
    assert_eq!(opening(100, 0, 0, 100), 100, "its line is a second older");
    assert_eq!(opening(100, 0, 0, 0), 0, "a new sale that has not settled");
    assert_eq!(opening(70, 30, 40, 0), 30, "one refund on each side");
    assert_eq!(opening(0, 0, -100, 0), 100, "an old dispute that was won");
    assert_eq!(
        opening(0, 0, 0, 100),
        0,
        "an old line of an unknown payment"
    );
}

#[test]
fn a_missing_line_is_a_gap_only_once_it_is_overdue() {
    let start = Start {
        at: day(0),
        has_opening_balance: true,
    };
    let moved = |movement, amount| Moved {
        movement,
        currency: currency("USD"),
        amount,
        at: day(1),
    };
    let mut payment = PaymentSettlement::default();
    payment.add_transfer(moved(Movement::Capture, 2000), start);
    payment.add_transfer(moved(Movement::Refund, -500), start);
    payment.add_line(moved(Movement::Capture, 2000), true);

    let within = TimeDelta::days(2);
    assert_eq!(
        check_payment(&payment, within, day(2)),
        Verdict::KnownAfter(day(3))
    );
    let Verdict::Differs(gap) = check_payment(&payment, within, day(4)) else {
        panic!("the refund has no line");
    };
    assert_eq!((gap.ours, gap.theirs), (500, 0));

    payment.add_line(moved(Movement::Refund, -500), true);
    assert_eq!(check_payment(&payment, within, day(4)), Verdict::AddsUp);

    // The refund fails, and its money is back in the ledger before a line shows that.
    payment.add_transfer(moved(Movement::Refund, 500), start);
    assert_eq!(
        check_payment(&payment, within, day(2)),
        Verdict::KnownAfter(day(3))
    );
}

#[test]
fn a_payout_is_checked_against_its_lines_once_they_are_listed() {
    let record = PayoutRecord::new(&payout(PayoutStatus::Paid, Members::Listed), day(3), 1);
    let mut lines = PayoutLines {
        members_net: Some(850),
        own_gross: -900,
        ..PayoutLines::default()
    };
    assert_eq!(check_payout(&record, lines, day(9)), Verdict::AddsUp);

    lines.were_listed = true;
    let Verdict::Differs(gap) = check_payout(&record, lines, day(9)) else {
        panic!("a line is missing");
    };
    assert_eq!((gap.ours, gap.theirs), (850, 900));
}

#[test]
fn a_failed_payout_must_come_back() {
    let record = PayoutRecord::new(&payout(PayoutStatus::Failed, Members::None), day(5), 1);
    let has_left = PayoutLines {
        own_gross: -900,
        ..PayoutLines::default()
    };

    assert_eq!(
        check_payout(&record, has_left, day(4)),
        Verdict::KnownAfter(day(5))
    );
    assert!(matches!(
        check_payout(&record, has_left, day(6)),
        Verdict::Differs(_)
    ));
    assert_eq!(
        check_payout(&record, PayoutLines::default(), day(6)),
        Verdict::AddsUp
    );
}

#[test]
fn only_what_goes_against_its_kind_is_a_reversal() {
    let reversals = |kind, decimal| {
        let mut converted = line(kind, money(decimal, "CAD"));
        converted.set_original(money("100", "USD"));
        let posted = difference(&[], &postings_of_line(&converted));
        Vec::from_iter(posted.iter().map(Posting::is_reversal))
    };

    assert_eq!(reversals(LineKind::Capture, "135"), [false, false]);
    assert_eq!(reversals(LineKind::Capture, "-135"), [true, true]);
    assert_eq!(reversals(LineKind::Refund, "-135"), [false, false]);
    assert_eq!(reversals(LineKind::Refund, "135"), [true, true]);
    assert_eq!(reversals(LineKind::Payout, "-135"), [false]);
    assert_eq!(reversals(LineKind::Payout, "135"), [true]);
}

#[test]
fn a_record_outweighs_only_what_was_unreadable_before_it() {
    let pending = payout(PayoutStatus::Pending, Members::NotYet);
    let facts = SettlementFacts {
        lines: vec![pending.leaving_line()],
        ..SettlementFacts::of_payout(pending, day(3))
    };
    let mut records = Records::default();
    records.merge(&facts, 1);

    assert!(records.was_readable_since("po_1", day(2)));
    assert!(!records.was_readable_since("po_1", day(4)));
    assert!(!records.was_readable_since("po_2", day(2)));
}
