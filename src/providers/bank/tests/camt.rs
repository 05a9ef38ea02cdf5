//! CAMT.053 and its kin.

use super::samples::{AMOUNTS, CAMT};
use super::{assert_refused, changed, read, read_unbalanced};

const PENDING: &str = r#"<Ntry><Amt Ccy="EUR">9412.07</Amt><CdtDbtInd>CRDT</CdtDbtInd>
<Sts>PDNG</Sts><ValDt><Dt>2026-03-01</Dt></ValDt></Ntry><Ntry>"#;

#[test]
fn any_version_and_prefix_is_read() {
    let later = CAMT
        .replace(".001.02", ".001.10")
        .replace("<Sts>BOOK<", "<Sts>\n<Cd>BOOK</Cd>\n<");
    assert_eq!(read(later).amounts(), AMOUNTS);

    let prefixed = CAMT
        .replace('<', "<c:")
        .replace("<c:/", "</c:")
        .replace("<c:?", "<?");
    assert_eq!(read(prefixed).amounts(), AMOUNTS);
}

#[test]
fn a_reversal_marked_as_a_debit_is_a_debit() {
    let file = changed(
        CAMT,
        "DBIT</CdtDbtInd>",
        "DBIT</CdtDbtInd><RvslInd>true</RvslInd>",
    );
    assert_eq!(read(file).amounts(), AMOUNTS);
}

#[test]
fn a_reversal_marked_with_the_way_of_what_it_reverses_does_not_add_up() {
    let reversed = "CRDT</CdtDbtInd><RvslInd>true</RvslInd>";
    let file = changed(CAMT, "DBIT</CdtDbtInd>", reversed);
    assert_refused(
        file,
        "give 11612.07, but the closing balance is 9212.07, a difference of -2400.00 EUR",
    );
}

#[test]
fn an_account_report_is_read_and_a_notification_refused_by_name() {
    let report = CAMT
        .replace("BkToCstmrStmt", "BkToCstmrAcctRpt")
        .replace("Stmt>", "Rpt>");
    assert_eq!(read(report).amounts(), AMOUNTS);
    assert_refused(
        CAMT.replace("BkToCstmrStmt", "BkToCstmrDbtCdtNtfctn"),
        "CAMT.054",
    );
    assert_refused(CAMT.replace("BkToCstmrStmt", "Other"), "in no statement");
}

#[test]
fn a_pending_entry_that_is_booked_later_is_one_entry() {
    let outcome = read(changed(CAMT, "<Ntry>", PENDING));
    assert_eq!(outcome.amounts(), AMOUNTS);
    assert_eq!(outcome.summary.pending, 1);
    assert_refused(changed(CAMT, "BOOK", "DONE"), "line 8: the status \"DONE\"");
}

#[test]
fn a_batch_is_one_entry_with_the_texts_of_all_its_payments() {
    let details = r#"<TxDtls><Refs><EndToEndId>NOTPROVIDED</EndToEndId></Refs>
        <Amt Ccy="USD">1.00</Amt><CdtDbtInd>DBIT</CdtDbtInd>
        <RltdPties><Dbtr><Nm>A &amp; B&#233;</Nm></Dbtr><Cdtr><Nm>We</Nm></Cdtr></RltdPties></TxDtls>
        <TxDtls><Refs><EndToEndId><![CDATA[e2e<7>]]></EndToEndId></Refs>
        <RmtInf><Strd><CdtrRefInf><Ref>RF18</Ref></CdtrRefInf></Strd></RmtInf></TxDtls><TxDtls>"#;
    let outcome = read(changed(CAMT, "<TxDtls>", details));
    assert_eq!(outcome.amounts(), AMOUNTS);
    assert_eq!(outcome.references()[0], "A & Bé e2e<7> RF18 STRIPE po_1Abc");
}

#[test]
fn the_day_is_the_booking_date_as_written_or_else_the_value_date() {
    let booking_date = "<BookgDt><Dt>2026-03-02</Dt></BookgDt>";
    let late = "<BookgDt><DtTm>2026-03-02T23:30:00-08:00</DtTm></BookgDt>";
    assert_eq!(
        read(changed(CAMT, booking_date, late)).days()[0],
        "2026-03-02"
    );
    assert_eq!(
        read(changed(CAMT, booking_date, "")).days()[0],
        "2026-03-03"
    );
    assert_refused(
        changed(CAMT, "2026-03-02", "02.03.2026"),
        "line 9: the date",
    );
}

#[test]
fn each_kind_of_opening_and_closing_balance_is_checked() {
    for (usual, other) in [("OPBD", "PRCD"), ("OPBD", "ITBD"), ("CLBD", "ITBD")] {
        let file = changed(CAMT, usual, other);
        assert_eq!(read(&file).balances(), (Some(100_000), Some(921_207)));
        assert_refused(changed(&file, "9412.07", "9412.06"), "does not add up");
    }
}

#[test]
fn a_statement_that_is_short_by_a_cent_is_refused_with_the_figures() {
    let file = changed(CAMT, "9412.07", "9412.06");
    let figures = "line 3: the statement does not add up: the opening balance 1000.00 and 2 entries \
                   of 8212.06 give 9212.06, but the closing balance is 9212.07, \
                   a difference of 0.01 EUR";
    assert_refused(&file, figures);
    assert_refused(&file, "--accept-unbalanced");

    let outcome = read_unbalanced(&file);
    assert_eq!(outcome.amounts(), [941_206, -120_000]);
    assert_eq!(outcome.summary.imbalances, [figures]);
}

#[test]
fn without_an_opening_balance_the_stated_count_is_checked() {
    let count = "<TxsSummry><TtlNtries><NbOfNtries>3</NbOfNtries></TtlNtries></TxsSummry><Ntry>";
    let file = changed(&changed(CAMT, "OPBD", "OPAV"), "<Ntry>", count);
    assert_refused(&file, "counts 3 entries, and has 2");
    assert_eq!(read(changed(&file, ">3<", ">2<")).amounts(), AMOUNTS);
}

#[test]
fn a_period_that_ends_at_midnight_does_not_cover_the_next_day() {
    let period = "<Stmt><FrToDt><FrDtTm>2026-02-20T00:00:00</FrDtTm>\
                  <ToDtTm>2026-04-01T00:00:00+02:00</ToDtTm></FrToDt>";
    let outcome = read(changed(CAMT, "<Stmt>", period));
    let statement = &outcome.summary.statements[0];
    assert_eq!(statement.first_day, "2026-02-20".parse().ok());
    assert_eq!(statement.last_day, "2026-03-31".parse().ok());
}

#[test]
fn an_entry_that_cannot_be_read_is_refused_with_its_line() {
    for (old, new, cause) in [
        (">1200<", ">1,200<", "line 12: the amount \"1,200\""),
        (">1200<", ">-1200<", "line 12: the amount \"-1200\""),
        (">1200<", ">1200.001<", "more decimals than EUR allows"),
        ("EUR\">1200", "USD\">1200", "line 12: the amount is in USD"),
        ("<CdtDbtInd>DBIT</CdtDbtInd>", "", "<CdtDbtInd> is missing"),
        ("</Ustrd>", "</Other>", "line 10: the XML is broken"),
        ("Rent", &"<a>".repeat(1000), "nested too deeply"),
    ] {
        assert_refused(changed(CAMT, old, new), cause);
    }
}

#[test]
fn an_entity_that_the_file_defines_is_not_expanded() {
    let defined = r#"<!DOCTYPE Document [<!ENTITY own "expanded">]><Document "#;
    let file = changed(&changed(CAMT, "<Document ", defined), "Rent", "&own;");
    assert_eq!(read(file).references()[1], "&own; Müller");
}
