//! Damaged bank statements against their readers.

use rand::RngExt;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;

use super::mutation::damage;
use crate::providers::bank::tests::{Outcome, samples, try_read};
use crate::providers::bank::{Error, Format};
use crate::providers::tests::cases::Case;

/// Pieces that mean something to one of the formats.
const PIECES: [&str; 28] = [
    "\n",
    ",",
    ".",
    "-",
    "/",
    "\"",
    "<",
    ">",
    "&",
    "é",
    "€",
    "\0",
    "0",
    "E+99",
    "RC",
    "?20",
    "&#0;",
    "99999999999999999999",
    "\n:61:",
    "\n:86:",
    "\n88,",
    "\n16,",
    ",D,999,",
    "<![CDATA[",
    "<!--",
    "<Ntry>",
    "</Stmt>",
    "<STMTTRN>",
];

/// How far the damaged files got.
#[derive(Debug, Default)]
struct Counts {
    unreadable: u64,
    unbalanced: u64,
    accepted: u64,
}

fn mutate(rng: &mut StdRng, file: &str) -> Vec<u8> {
    let mut lines: Vec<Vec<u8>> = file.split_inclusive('\n').map(Vec::from).collect();
    for _ in 0..rng.random_range(1..=2) {
        let index = rng.random_range(0..lines.len());
        let line = &mut lines[index];
        match rng.random_range(0..6) {
            0 => _ = lines.remove(index),
            1 => line.extend(line.clone()),
            2 => lines.swap(index, index.saturating_sub(1)),
            3 => change_a_digit(rng, line),
            _ => {
                let place = rng.random_range(0..line.len());
                line.splice(place..place, PIECES.choose(rng).unwrap().bytes());
            }
        }
    }

    if rng.random_bool(0.2) {
        return damage(rng, lines.concat());
    }
    lines.concat()
}

fn change_a_digit(rng: &mut StdRng, line: &mut [u8]) {
    let places: Vec<usize> = (0..line.len())
        .filter(|place| line[*place].is_ascii_digit())
        .collect();
    if let Some(place) = places.choose(rng) {
        line[*place] = rng.random_range(b'0'..=b'9');
    }
}

/// The entries that were handed on lead from each opening balance to its closing one.
fn assert_adds_up(outcome: &Outcome, case: Case) {
    let statements = &outcome.summary.statements;
    let count: u64 = statements.iter().map(|statement| statement.entries).sum();
    let sum: i64 = statements.iter().map(|statement| statement.sum).sum();
    assert_eq!(outcome.entries.len() as u64, count, "{case}");
    assert_eq!(outcome.amounts().iter().sum::<i64>(), sum, "{case}");

    for statement in statements {
        if let (Some(opening), Some(closing)) = (statement.opening, statement.closing) {
            assert_eq!(opening + statement.sum, closing, "{case}");
        }
    }
    for entry in &outcome.entries {
        assert!(!entry.reference.contains(char::is_control), "{case}");
    }
}

#[test]
fn a_damaged_statement_is_refused_or_adds_up() {
    for (format, file) in samples::ALL {
        let mut options = samples::options();
        options.format = Some(format);
        let mut accepting = samples::options();
        accepting.accept_unbalanced = true;

        let mut counts = Counts::default();
        for case in Case::all(500) {
            let damaged = mutate(&mut case.rng(), file);
            match try_read(&damaged, &options) {
                Ok(outcome) => {
                    counts.accepted += 1;
                    assert_adds_up(&outcome, case);
                    // The trailers of BAI2 leave no room for another amount. A changed digit can
                    // make a group an interim report, which the summary then shows.
                    if format == Format::Bai2 && outcome.summary.pending == 0 {
                        assert_eq!(outcome.amounts(), samples::AMOUNTS, "{case}");
                    }
                }
                Err(Error::Unbalanced(_)) => counts.unbalanced += 1,
                Err(Error::Unreadable(_)) => counts.unreadable += 1,
                Err(other) => panic!("{format}, {case}: {other}"),
            }

            let accepted = try_read(&damaged, &accepting);
            assert!(!matches!(accepted, Err(Error::Unbalanced(_))), "{case}");
        }

        let fewest = counts
            .accepted
            .min(counts.unbalanced)
            .min(counts.unreadable);
        assert!(fewest > 0, "{format}: {counts:?}");
    }
}

#[test]
fn a_damaged_zip_is_refused_or_whole() {
    let archive = samples::zip(&[("1.xml", samples::CAMT), ("2.xml", samples::CAMT)]);
    let options = samples::options();
    for case in Case::all(300) {
        let damaged = damage(&mut case.rng(), archive.clone());
        if let Ok(outcome) = try_read(damaged, &options) {
            assert_eq!(outcome.amounts(), samples::AMOUNTS.repeat(2), "{case}");
        }
    }
}
