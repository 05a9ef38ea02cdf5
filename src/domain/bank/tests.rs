//! The rule, case by case. [`World`] also serves the random tests.

use std::collections::{BTreeMap, BTreeSet};

use chrono::{Days, NaiveDate};

use super::coverage::{Coverage, Statement};
use super::days::DaySpan;
use super::deposit::{self, DepositGapKind};
use super::evidence::{Basis, Entry, EntryId, Evidence, Match, Mention};
use super::matching::decide;
use super::references::Finder;
use crate::domain::Timestamp;
use crate::domain::account::{Account, EntityKey, Mode};
use crate::domain::money::Currency;
use crate::domain::settlement::payout::{Members, Payout, PayoutStatus};

/// Day 0 is a Monday.
pub fn day(number: u64) -> NaiveDate {
    NaiveDate::from_ymd_opt(2026, 1, 5).unwrap() + Days::new(number)
}

fn dollar() -> Currency {
    "USD".parse().unwrap()
}

pub fn key(id: &str) -> EntityKey {
    let account = Account {
        provider: "stripe".into(),
        name: "default".into(),
        mode: Mode::Live,
    };
    account.entity(id)
}

#[derive(Clone, Debug, Default)]
pub struct World {
    pub evidence: Evidence,
    texts: Vec<(EntryId, i64, String)>,
}

impl World {
    pub fn payout(&mut self, id: &str, amount: i64, arrives: u64) -> &mut Payout {
        let payout = Payout {
            payout_id: id.to_owned(),
            status: PayoutStatus::Paid,
            currency: dollar(),
            amount,
            created_at: Timestamp::UNIX_EPOCH,
            arrival_date: day(arrives),
            bank_references: BTreeSet::new(),
            members: Members::None,
            goes_to_bank: true,
        };
        self.evidence.payouts.entry(key(id)).or_insert(payout)
    }

    pub fn entry(&mut self, id: EntryId, amount: i64, booked: u64, text: &str) -> &mut Entry {
        let entries = &mut self.evidence.entries;
        let is_equal = |other: &&Entry| (other.amount, other.booked_on) == (amount, day(booked));
        let entry = Entry {
            id,
            bank_account: "main".into(),
            mode: Mode::Live,
            booked_on: day(booked),
            currency: dollar(),
            amount,
            occurrence: entries.values().filter(is_equal).count() as i32 + 1,
        };
        self.texts.push((id, 1, text.to_owned()));
        entries.entry(id).or_insert(entry)
    }

    pub fn with_mentions(&self) -> Evidence {
        let finder = Finder::new(&self.evidence.payouts).unwrap();
        let mut evidence = self.evidence.clone();
        for (entry, import, text) in &self.texts {
            for (payout, place) in finder.find(text) {
                evidence.mentions.push(Mention {
                    entry: *entry,
                    import: *import,
                    payout: payout.clone(),
                    place,
                });
            }
        }
        evidence
    }

    /// Each like `1 po_a reference`.
    fn matches(&self) -> Vec<String> {
        let matches = decide(&self.with_mentions()).matches;
        let in_words = |(entry, it): (_, Match)| format!("{entry} {} {}", it.payout.id, it.basis);
        matches.into_iter().map(in_words).collect()
    }

    /// Each payout's mismatch, with its difference.
    fn gaps(&self) -> BTreeMap<String, (DepositGapKind, i64)> {
        let evidence = self.with_mentions();
        let mut gaps = BTreeMap::new();
        for (key, deposit) in deposit::of_all(&evidence, &decide(&evidence)) {
            if let Some(gap) = deposit.check(true) {
                gaps.insert(key.id.clone(), (gap.kind, gap.booked - gap.expected));
            }
        }
        gaps
    }
}

#[test]
fn the_window_runs_from_a_day_before_to_five_banking_days_after() {
    // It arrives on a Wednesday.
    for (booked, is_matched) in [(0, false), (1, true), (9, true), (10, false)] {
        let mut world = World::default();
        world.payout("po_a", 1000, 2);
        world.entry(1, 1000, booked, "STRIPE");
        assert_eq!(world.matches().len(), usize::from(is_matched), "{booked}");
    }
    assert_eq!(DaySpan::of_deposit(day(5)).last, day(11));
}

#[test]
fn a_reference_is_found_however_the_bank_has_written_it() {
    let spellings = [
        "STRIPE po_1OaFDbEcg9tTZuTg",
        "STRIPE PO_1OAFDBECG9TTZUTG.",
        "STRIPE PO 1OaFDbEcg9t TZuTg",
        "EREF+po_1OaFDbEcg9tTZuTgSVWZ+STRIPE",
        "Trace 0210000298765432",
    ];
    for text in spellings {
        let mut world = World::default();
        let payout = world.payout("po_1OaFDbEcg9tTZuTg", 1000, 0);
        payout.bank_references.insert("0210000298765432".into());
        world.entry(1, 999, 40, text);
        assert_eq!(
            world.matches(),
            ["1 po_1OaFDbEcg9tTZuTg reference"],
            "{text}"
        );
    }
}

#[test]
fn the_beginning_of_another_id_is_no_reference() {
    let cases = [
        ("po_1", "po_12", 1000),
        ("po_1", "PO 1", 1000),
        ("po_1", "po_1_b", 1000),
        ("po_0000000001", "po_00000000012", 1000),
        ("po_1OaFDbEcg9", "po_1OaFDbEcg9tTZuTg", 5000),
        ("4711", "invoice 4711", 5000),
    ];
    for (id, text, amount) in cases {
        let mut world = World::default();
        world.payout(id, 1000, 0);
        world.entry(1, amount, 40, text);
        assert_eq!(world.matches(), [""; 0], "{id} in {text}");
    }

    let mut world = World::default();
    world.payout("po_1OaFDbEcg9", 1000, 0);
    world.payout("po_1OaFDbEcg9tTZuTg", 1001, 0);
    world.entry(1, 1000, 0, "po_1OaFDbEcg9tTZuTg");
    assert_eq!(world.matches(), ["1 po_1OaFDbEcg9tTZuTg reference"]);
}

#[test]
fn equal_payouts_need_a_reference_or_a_person_for_all_but_one() {
    let mut world = World::default();
    world.payout("po_a", 1000, 0);
    world.payout("po_b", 1000, 0);
    world.entry(1, 1000, 0, "STRIPE");
    world.entry(2, 1000, 0, "STRIPE");
    assert_eq!(world.matches(), [""; 0]);
    assert_eq!(world.gaps()["po_b"], (DepositGapKind::Ambiguous, -1000));

    let mut named = world.clone();
    named.texts.push((2, 2, "po_a".into()));
    assert_eq!(named.matches(), ["1 po_b amount", "2 po_a reference"]);

    world.evidence.confirmed.insert(1, key("po_b"));
    assert_eq!(world.matches(), ["1 po_b person", "2 po_a amount"]);
}

#[test]
fn two_files_may_give_equal_entries_their_texts_in_another_order() {
    let mut world = World::default();
    world.payout("po_a", 1000, 0);
    world.payout("po_b", 1000, 0);
    world.entry(1, 1000, 0, "po_a");
    world.entry(2, 1000, 0, "STRIPE");
    world.texts.push((2, 2, "ref po_a".into()));

    assert_eq!(world.matches(), ["1 po_a reference", "2 po_b amount"]);
}

#[test]
fn an_entry_that_names_one_payout_is_not_another_s_by_its_amount() {
    let mut world = World::default();
    world.payout("po_a", 1000, 0);
    world.payout("po_b", 1000, 0);
    world.entry(1, 1000, 0, "po_a");
    world.entry(2, 1000, 1, "po_a");

    assert_eq!(world.matches(), ["1 po_a reference"]);
    assert_eq!(world.gaps()["po_b"], (DepositGapKind::Missing, -1000));
}

#[test]
fn one_entry_for_two_payouts_and_two_for_one_are_left_to_a_person() {
    let mut world = World::default();
    world.payout("po_a", 1000, 0);
    world.payout("po_b", 2000, 0);
    world.payout("po_c", 700, 0);
    world.entry(1, 3000, 0, "po_a po_b");
    world.entry(2, 300, 0, "po_c");
    world.entry(3, 400, 0, "po_c");
    assert_eq!(world.matches(), [""; 0]);
    assert!(
        world
            .gaps()
            .values()
            .all(|gap| gap.0 == DepositGapKind::Ambiguous)
    );

    world.evidence.confirmed = [(2, key("po_c")), (3, key("po_c"))].into();
    assert_eq!(Vec::from_iter(world.gaps().into_keys()), ["po_a", "po_b"]);
}

#[test]
fn a_short_deposit_differs_and_the_bank_s_fee_for_it_is_not_its_return() {
    let mut world = World::default();
    world.payout("po_a", 1000, 0);
    world.entry(1, 999, 0, "po_a");
    world.entry(2, -15, 0, "fee for po_a");

    assert_eq!(world.matches(), ["1 po_a reference"]);
    assert_eq!(world.gaps()["po_a"], (DepositGapKind::Differs, -1));
}

#[test]
fn a_failed_payout_has_a_deposit_and_a_return_or_neither() {
    let mut world = World::default();
    world.payout("po_never", 500, 0).status = PayoutStatus::Failed;
    world.payout("po_again", 500, 2);
    world.entry(1, 500, 2, "STRIPE");
    world.entry(2, -500, 3, "RENT");

    world.payout("po_back", 1000, 0).status = PayoutStatus::Failed;
    world.entry(3, 1000, 0, "STRIPE");
    assert_eq!(
        world.gaps(),
        [("po_back".into(), (DepositGapKind::Differs, 1000))].into()
    );

    world.entry(4, -1000, 12, "RETURN");
    let expected = ["1 po_again amount", "3 po_back amount", "4 po_back amount"];
    assert_eq!(world.matches(), expected);
    assert_eq!(world.gaps(), BTreeMap::new());
}

#[test]
fn only_an_entry_of_the_same_sign_mode_and_currency_is_a_deposit() {
    let mut world = World::default();
    world.payout("po_debit", -1000, 0);
    world.entry(1, 1000, 0, "STRIPE");
    world.entry(2, -1000, 0, "STRIPE");
    world.payout("po_a", 700, 0);
    world.entry(3, 700, 0, "po_a").mode = Mode::Test;
    world.entry(4, 700, 1, "po_a").currency = "EUR".parse().unwrap();
    world.payout("po_wallet", 300, 0).goes_to_bank = false;
    world.entry(5, 300, 0, "po_wallet");

    assert_eq!(world.matches(), ["2 po_debit amount"]);
    assert_eq!(Vec::from_iter(world.gaps().into_keys()), ["po_a"]);
}

#[test]
fn a_later_rival_withdraws_a_match_unless_its_month_is_closed() {
    let mut world = World::default();
    world.payout("po_a", 1000, 0);
    world.entry(1, 1000, 0, "STRIPE");
    world.evidence.earlier = decide(&world.evidence).matches;
    assert_eq!(world.evidence.earlier[&1].basis, Basis::Amount);

    world.payout("po_b", 1000, 1);
    assert_eq!(world.matches(), [""; 0]);

    world.evidence.closed_until = Some(day(26));
    assert_eq!(world.matches(), ["1 po_a amount"]);

    world.evidence.rejected.insert(1, [key("po_a")].into());
    assert_eq!(world.matches(), ["1 po_b amount"]);
}

#[test]
fn statements_cover_a_weekend_and_a_quiet_spell_but_not_a_hole() {
    let covers = |spans: &[(u64, u64, Option<i64>)]| {
        let statement = |&(first, last, balance): &(u64, u64, Option<i64>)| Statement {
            bank_account: "main".into(),
            mode: Mode::Live,
            currency: dollar(),
            days: DaySpan {
                first: day(first),
                last: day(last),
            },
            opening: balance,
            closing: balance,
        };
        let statements = Vec::from_iter(spans.iter().map(statement));
        Coverage::of(&statements).covers_deposit(Mode::Live, dollar(), day(2))
    };

    assert!(!covers(&[]));
    assert!(!covers(&[(0, 8, None)]));
    assert!(covers(&[(7, 9, None), (0, 4, None)]));
    assert!(!covers(&[(0, 3, None), (7, 9, None)]));
    assert!(covers(&[(0, 1, Some(5)), (20, 20, Some(5))]));
    assert!(!covers(&[(0, 1, Some(5)), (20, 20, Some(6))]));
}
