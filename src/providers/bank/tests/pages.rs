//! Statements that come in pages.

use super::samples::zip;
use super::{assert_refused, read, read_unbalanced};

/// Whether a balance is final (`F`) or between pages (`M`), and its euros.
type Balance = (char, i64);

const PAGES: [(Balance, Balance); 3] = [
    (('F', 0), ('M', 100)),
    (('M', 100), ('M', 9512)),
    (('M', 9512), ('F', 9600)),
];
const FIGURES: &str = "a page is missing from 2026-03-05 on: one page closes with the balance \
                       100.00, but the next opens with 9512.00, a difference of 9412.00 EUR";

fn mt940(day: u32, ((start, opening), (end, closing)): (Balance, Balance)) -> String {
    let date = format!("2603{day:02}");
    let amount = closing - opening;
    format!(
        ":20:1\n:25:1\n:60{start}:C{date}EUR{opening},\n:61:{date}C{amount},NTRF\n\
         :62{end}:C{date}EUR{closing},\n"
    )
}

fn camt(day: u32, (opening, closing): (Balance, Balance)) -> String {
    let balance = |final_code, (kind, euros): Balance| {
        let code = if kind == 'F' { final_code } else { "ITBD" };
        format!(
            "<Bal><Tp><Cd>{code}</Cd></Tp><Amt Ccy='EUR'>{euros}</Amt>\
             <CdtDbtInd>CRDT</CdtDbtInd><Dt><Dt>2026-03-{day:02}</Dt></Dt></Bal>"
        )
    };
    let balances = balance("OPBD", opening) + &balance("CLBD", closing);
    camt_with(&balances, day, closing.1 - opening.1)
}

fn camt_with(elements: &str, day: u32, euros: i64) -> String {
    format!(
        "<?xml version='1.0'?><Document><BkToCstmrStmt><Stmt>{elements}\
         <Ntry><Amt Ccy='EUR'>{euros}</Amt><CdtDbtInd>CRDT</CdtDbtInd><Sts>BOOK</Sts>\
         <BookgDt><Dt>2026-03-{day:02}</Dt></BookgDt></Ntry></Stmt></BkToCstmrStmt></Document>\n"
    )
}

/// These pages of 5 March, in each format.
fn files(order: &[usize]) -> [String; 2] {
    [mt940, camt].map(|write| order.iter().map(|page| write(5, PAGES[*page])).collect())
}

#[test]
fn a_lost_middle_page_is_refused_with_the_figures_unless_that_is_accepted() {
    for file in [files(&[0, 2]), files(&[2, 0])].concat() {
        assert_refused(&file, FIGURES);
        assert_refused(&file, "--accept-unbalanced");

        let imbalances = read_unbalanced(&file).summary.imbalances;
        assert_eq!(imbalances.len(), 1);
        assert!(imbalances[0].ends_with(FIGURES));
    }

    let (first, last) = (camt(5, PAGES[0]), camt(5, PAGES[2]));
    assert_refused(zip(&[("1.xml", &first), ("3.xml", &last)]), FIGURES);
}

#[test]
fn a_lost_first_or_last_page_shows_beside_another_statement() {
    for write in [mt940, camt] {
        let next_day = write(6, (('F', 9512), ('F', 9600)));
        assert_refused(write(5, PAGES[0]) + &next_day, FIGURES);
        let day_before = write(5, (('F', 0), ('F', 100)));
        assert_refused(day_before + &write(6, PAGES[2]), FIGURES);
    }
}

#[test]
fn pages_can_come_in_any_order_and_twice() {
    for order in [&[2, 1, 0][..], &[1, 2, 0], &[0, 1, 1, 2], &[0, 1, 2, 0]] {
        for file in files(order) {
            assert_eq!(read(file).entries.len(), order.len());
        }
    }
}

#[test]
fn a_file_can_begin_in_the_middle_and_camt_can_end_there() {
    for file in files(&[1, 2]) {
        assert_eq!(read(file).entries.len(), 2);
    }
    assert_eq!(read(camt(5, PAGES[1])).entries.len(), 1);
    for day in [5, 6] {
        let next_statement = camt(day, (('F', 9600), ('M', 9700)));
        assert_eq!(read(camt(5, PAGES[2]) + &next_statement).entries.len(), 2);
    }
}

#[test]
fn mt940_is_cut_off_where_any_account_lacks_its_last_page() {
    let other_account = mt940(5, (('F', 0), ('F', 7))).replace(":25:1", ":25:2");
    assert_refused(mt940(5, PAGES[0]) + &other_account, "cut off");
}

#[test]
fn a_report_that_ends_with_an_interim_balance_promises_no_page() {
    let days = camt(5, PAGES[0]) + &camt(6, (('F', 500), ('M', 600)));
    let reports = days
        .replace("BkToCstmrStmt", "BkToCstmrAcctRpt")
        .replace("Stmt>", "Rpt>");
    assert_eq!(read(reports).entries.len(), 2);
}

#[test]
fn without_balances_the_page_numbers_show_a_lost_page() {
    let page = |number: u32| {
        let is_last = number == 3;
        let pagination = format!("<PgNb>{number}</PgNb><LastPgInd>{is_last}</LastPgInd>");
        let header = format!("<GrpHdr><MsgPgntn>{pagination}</MsgPgntn></GrpHdr><Stmt>");
        camt_with("", 5, 10).replace("<Stmt>", &header)
    };
    assert_eq!(read([3, 1, 2].map(page).concat()).entries.len(), 3);
    assert_refused([1, 3].map(page).concat(), "after page 1 comes page 3");
}
