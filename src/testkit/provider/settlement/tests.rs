//! The simulation adds up by itself.

use std::collections::{BTreeMap, HashSet};

use chrono::Days;

use super::*;
use crate::testkit::provider::Dialect;
use crate::testkit::provider::story::DAY_SECONDS;

const STRIPE: Dialect = Dialect::ALL[0];
/// 2026-03-01.
const START: i64 = 1_772_323_200;

fn period(seed: u64, days: i64, payments: u32) -> Period {
    Period::new(seed, START, START + days * DAY_SECONDS, payments)
}

/// Periods of several lengths at each provider that settles, each at its middle and at its end.
fn many_books() -> Vec<Books> {
    let mut all = Vec::new();
    for dialect in Dialect::ALL.into_iter().filter(|dialect| dialect.settles()) {
        for (seed, days, payments) in [(1, 3, 10), (2, 14, 0), (3, 20, 60), (4, 91, 400)] {
            let books = dialect.settle(&period(seed, days, payments)).unwrap();
            all.push(books.at(START + days * DAY_SECONDS / 2));
            all.push(books);
        }
    }
    all
}

#[test]
fn an_automatic_payout_equals_its_lines_and_shares_none() {
    for books in many_books() {
        let mut paid_out = HashSet::new();
        for (payout, truth) in books.payouts().iter().zip(books.truth().payouts) {
            assert_eq!(books.line(payout.own_line).gross, -payout.amount);
            let has_lines = payout.method == PayoutMethod::Automatic
                && books.habits().payouts_shown != PayoutsShown::AsWithdrawal;
            assert_eq!(truth.lines_net, has_lines.then_some(payout.amount));
            for &number in &payout.lines {
                let line = books.line(number);
                assert!(paid_out.insert(number));
                assert_eq!(line.currency, payout.currency);
                assert!(line.available_at <= payout.key.created_at);
            }
        }
    }
}

#[test]
fn the_truth_balances_and_its_funds_equal_the_lines() {
    for books in many_books() {
        let truth = books.truth();
        let mut totals = BTreeMap::new();
        for (&(_, currency), balance) in &truth.balances {
            *totals.entry(currency).or_insert(0) += balance;
        }
        assert!(totals.values().all(|total| *total == 0), "{totals:?}");
        for currency in books.currencies() {
            assert_eq!(
                truth.balance("provider_funds", currency),
                books.balance(currency)
            );
        }
    }
}

#[test]
fn what_is_not_settled_is_what_no_line_shows_yet() {
    for books in many_books() {
        let truth = books.truth();
        for route in &books.period().currencies {
            let mut unsettled = 0;
            for story in books
                .stories()
                .filter(|story| story.currency == route.paid_in)
            {
                let so_far = story
                    .settled
                    .iter()
                    .filter(|one| one.step_index < story.steps.len());
                unsettled += so_far.map(|settled| settled.amount).sum::<i64>();
            }
            let before_start = books.hidden_lines().filter(|line| line.at < START);
            let settled = books.lines().chain(before_start);
            for part in settled.filter_map(|line| line.payment) {
                if part.currency == route.paid_in {
                    unsettled -= part.amount;
                }
            }
            assert_eq!(truth.balance("provider_balance", route.paid_in), unsettled);
        }
    }
}

#[test]
fn a_month_at_stripe_has_every_feature_whatever_the_seed() {
    for seed in 0..20 {
        let books = STRIPE.settle(&period(seed, 30, 150)).unwrap();
        let truth = books.truth();
        let accounts = [
            "provider_funds",
            "conversion",
            "fees",
            "fee_tax",
            "tax_withheld",
            "reserve",
            "transfers",
            "adjustments",
            "in_transit",
            "bank",
            "opening",
        ];
        for account in accounts {
            assert_ne!(truth.balance(account, "USD"), 0, "{account} of seed {seed}");
        }
        assert_ne!(truth.balance("conversion", "JPY"), 0);
        assert_ne!(truth.balance("bank", "EUR"), 0);
        assert_eq!(truth.balance("suspense", "USD"), 0);

        let has = |is_wanted: fn(&PayoutTruth) -> bool| truth.payouts.iter().any(is_wanted);
        assert!(has(|payout| payout.amount < 0 && payout.currency == "USD"));
        assert!(has(|payout| payout.method == PayoutMethod::Instant));
        assert!(has(
            |payout| payout.status == PayoutStatus::Failed && payout.is_returned
        ));

        let underway = truth
            .payouts
            .iter()
            .filter(|payout| payout.deposit.is_none());
        let in_dollars = underway.filter(|payout| payout.currency == "USD");
        let in_transit: i64 = in_dollars.map(|payout| payout.amount).sum();
        assert_eq!(truth.balance("in_transit", "USD"), in_transit);
    }
}

#[test]
fn a_converted_refund_has_its_own_days_rate() {
    let books = STRIPE.settle(&period(1, 30, 40)).unwrap();
    let is_refunded_yen = |payment: &&Payment| {
        let amounts = payment.story.settled.iter().map(|settled| settled.amount);
        payment.story.currency == "JPY" && amounts.sum::<i64>() == 0
    };
    let story = &books.payments().iter().find(is_refunded_yen).unwrap().story;
    let [capture, refund] = story.settled[..] else {
        panic!("{story:?}");
    };
    assert_eq!(
        (capture.currency, refund.movement),
        ("USD", Movement::Refund)
    );
    assert_ne!(capture.gross, -refund.gross);
    assert_eq!(
        Rate {
            millionths: 670_000
        }
        .convert(-150),
        -101
    );
}

#[test]
fn each_statement_begins_where_the_last_one_ended() {
    let books = STRIPE.settle(&period(1, 28, 100)).unwrap();
    let whole = &books.statements()[0];
    let mut balance = whole.opening;
    for week in 0..5 {
        let monday = whole.first_day + Days::new(7 * week);
        let part = books.statement("USD", monday, monday + Days::new(6));
        assert_eq!(part.opening, balance);
        balance = part.closing();
    }
    assert_eq!(balance, whole.closing());

    let deposits = || whole.entries.iter().filter(|entry| entry.payout.is_some());
    let deposited: i64 = deposits().map(|entry| entry.amount).sum();
    assert_eq!(deposited, books.truth().balance("bank", "USD"));
    assert!(deposits().any(|entry| entry.reference.is_some()));
    assert!(deposits().any(|entry| entry.reference.is_none()));
    assert!(whole.entries.iter().any(|entry| entry.purpose == "SALARY"));
}

#[test]
fn each_format_writes_the_same_money() {
    let day = day_of(START);
    let entry = |number, amount, is_return| BankEntry {
        number,
        booked_at: START,
        currency: "USD",
        amount,
        counterparty: "A & B",
        purpose: "PAYOUT",
        reference: Some("R1".to_owned()),
        payout: None,
        is_return,
    };
    let statement = Statement {
        iban: "DE02".to_owned(),
        currency: "USD",
        first_day: day,
        last_day: day,
        opening: 100,
        entries: vec![entry(1, 1250, false), entry(2, -2000, true)],
    };

    let expected: [&[&str]; 5] = [
        &[
            ">12.50</Amt><CdtDbtInd>CRDT",
            ">6.50</Amt><CdtDbtInd>DBIT",
            "A &amp; B",
        ],
        &[
            ":60F:C260301USD1,00",
            ":61:2603010301RC20,00NTRF",
            ":62F:D260301USD6,50",
        ],
        &["<TRNAMT>12.50", "<TRNAMT>-20.00", "<BALAMT>-6.50"],
        &[
            "010,100,,,015,-650,,/",
            "16,451,2000,",
            "49,2700,4/\n98,2700,1,6/\n99,2700,1,8/",
        ],
        &["2026-03-01,A & B,PAYOUT,R1,-20.00,USD,-6.50"],
    ];
    for (format, parts) in StatementFormat::ALL.into_iter().zip(expected) {
        let text = statement.write(format);
        for part in parts {
            assert!(text.contains(part), "{part} is not in {text}");
        }
    }
}

#[test]
fn each_fault_is_where_it_is_said_to_be() {
    for seed in 0..10 {
        let books = STRIPE
            .settle(&period(seed, 45, 200).with_faults(&Fault::ALL))
            .unwrap();
        let truth = books.truth();
        let payouts_of = |fault| {
            let ids = &books.planted(fault).payout_ids;
            truth
                .payouts
                .iter()
                .filter(move |payout| ids.contains(&payout.id))
        };

        let unlisted = books.lines().map(Line::net).sum::<i64>()
            - books.listed_lines().map(Line::net).sum::<i64>();
        assert_eq!(unlisted, books.planted(Fault::MissingLine).amount);

        let short = payouts_of(Fault::ShortDeposit).next().unwrap();
        assert_eq!(short.deposit, Some(short.amount - 1));

        let lost = payouts_of(Fault::LostPayout).next().unwrap();
        assert_eq!((lost.status, lost.deposit), (PayoutStatus::Paid, None));

        let equal = books.planted(Fault::EqualPayouts);
        assert_eq!(payouts_of(Fault::EqualPayouts).count(), 2);
        let deposits = books
            .bank_entries()
            .filter(|entry| entry.amount == equal.amount);
        let shown: Vec<_> = deposits
            .map(|entry| (entry.booked_at, &entry.reference))
            .collect();
        assert_eq!(shown, [(equal.dated_at, &None); 2]);

        let unknown = books.planted(Fault::UnknownLine);
        assert_eq!(truth.balance("suspense", "USD"), -unknown.amount);

        let late = books.planted(Fault::LateRefund);
        let refunds_at = |now| books.at(now).truth().balance("refunds", "USD");
        assert_eq!(
            refunds_at(late.shown_at) - refunds_at(late.shown_at - 1),
            -late.amount
        );
        assert_eq!(day_of(late.dated_at).to_string(), "2026-03-30");
        assert_eq!(late.payout_ids.len(), 1);
    }
}

#[test]
fn a_quarter_has_room_for_each_fault_that_can_happen_at_the_provider() {
    for dialect in Dialect::ALL.into_iter().filter(|dialect| dialect.settles()) {
        let impossible: &[Fault] = match dialect {
            Dialect::Stripe(_) | Dialect::PayPal | Dialect::Square => &[],
            Dialect::Toss => &[Fault::EqualPayouts, Fault::UnknownLine],
            _ => &[Fault::EqualPayouts],
        };
        for fault in Fault::ALL {
            let books = dialect.settle(&period(1, 91, 150).with_faults(&[fault]));
            let refusal = impossible
                .contains(&fault)
                .then_some(Impossible::Fault(fault));
            assert_eq!(books.err(), refusal, "{dialect:?}");
        }
    }
}

#[test]
fn a_fault_with_no_room_is_refused() {
    let too_short = period(1, 10, 50).with_faults(&[Fault::LateRefund]);
    let refusal = STRIPE.settle(&too_short).err();
    assert_eq!(refusal, Some(Impossible::Fault(Fault::LateRefund)));
}

#[test]
fn one_payout_can_hold_all_lines() {
    for day in 0..7 {
        let period = Period::one_payout(1, START + day * DAY_SECONDS, 300, "USD");
        let payouts = STRIPE.settle(&period).unwrap().truth().payouts;
        assert_eq!(payouts.len(), 1);
        assert_eq!(payouts[0].lines.len(), 300);
        assert_eq!(payouts[0].deposit, Some(payouts[0].amount));
    }
}

#[test]
fn webhooks_sent_in_stages_are_those_of_the_whole_period() {
    for dialect in Dialect::ALL.into_iter().filter(|dialect| dialect.settles()) {
        let books = dialect.settle(&period(5, 20, 60)).unwrap();
        let middle = START + 6 * DAY_SECONDS;
        let mut staged = dialect.webhooks_of(&books.at(middle));
        let first_stage = staged.len();
        staged.extend(dialect.webhooks_after(&books, middle));
        assert!(0 < first_stage && first_stage < staged.len());

        let again = dialect.settle(&period(5, 20, 60)).unwrap();
        let [staged, whole] = [staged, dialect.webhooks_of(&again)].map(|webhooks| {
            let mut bodies: Vec<_> = webhooks.into_iter().map(|webhook| webhook.body).collect();
            bodies.sort();
            bodies
        });
        assert!(staged == whole, "{dialect:?}");
    }
}
