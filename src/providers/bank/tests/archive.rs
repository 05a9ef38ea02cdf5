//! ZIPs.

use super::samples::{AMOUNTS, CAMT, MT940, zip};
use super::{assert_refused, changed, read};

/// Where a field of the first file is in the ZIP's list of files.
fn listed_field(archive: &[u8], offset: usize) -> usize {
    let start = archive.windows(4).position(|bytes| bytes == b"PK\x01\x02");
    start.unwrap() + offset
}

fn with_stated_size(mut archive: Vec<u8>, size: u32) -> Vec<u8> {
    let place = listed_field(&archive, 24);
    archive[place..place + 4].copy_from_slice(&size.to_le_bytes());
    archive
}

#[test]
fn every_statement_in_a_zip_is_read() {
    let outcome = read(zip(&[
        ("march/1.xml", CAMT),
        ("__MACOSX/march/._1.xml", "junk"),
        ("march/2.xml", CAMT),
    ]));
    assert_eq!(outcome.amounts(), AMOUNTS.repeat(2));
    assert_eq!(outcome.summary.statements.len(), 2);
}

#[test]
fn a_refusal_names_the_file_in_the_zip() {
    let short = changed(CAMT, "9412.07", "9412.06");
    let archive = zip(&[("1.xml", CAMT), ("2.xml", &short)]);
    assert_refused(archive, "\"2.xml\" in the ZIP: line 3: the statement does");
    assert_refused(zip(&[("1.sta", MT940)]), "Unpack the ZIP");
    assert_refused(zip(&[("[Content_Types].xml", "<Types/>")]), "workbook");
    assert_refused(zip(&[]), "no statement");
}

#[test]
fn a_zip_unpacks_to_no_more_than_the_limit() {
    let archive = zip(&[("1.xml", CAMT)]);
    assert_refused(with_stated_size(archive.clone(), 1 << 30), "over 256 MiB");
    assert_refused(with_stated_size(archive, 100), "damaged");
}

#[test]
fn a_damaged_zip_is_refused() {
    let mut archive = zip(&[("1.xml", CAMT)]);
    assert_refused(&archive[..archive.len() / 2], "damaged");

    let checksum = listed_field(&archive, 16);
    archive[checksum] ^= 1;
    assert_refused(archive, "damaged");
}
