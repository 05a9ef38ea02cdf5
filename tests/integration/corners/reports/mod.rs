//! Adyen's Payment accounting report, through `reconcile --file`.

mod corrections;
mod large;
mod rows;
mod spellings;

use crate::support::{App, Finished};

const HEADER: &str = "Merchant Account,Psp Reference,Booking Date,TimeZone,Record Type,Payment Currency,\
                      Authorised (PC),Captured (PC),Modification Psp Reference";

/// A row of the merchant account `Shop`, at noon of this day in March 2026.
fn row(payment: &str, day: u8, record_type: &str, own: &str, euros: &str) -> String {
    format!("Shop,{payment},2026-03-{day:02} 12:00:00,CET,{record_type},EUR,,{euros},{own}")
}

/// The capture of a payment in any currency.
fn sale(payment: &str, currency: &str, amount: &str) -> String {
    format!("Shop,{payment},2026-03-14 13:30:00,CET,SentForSettle,{currency},,{amount},C1")
}

fn report(rows: &[String]) -> String {
    format!("{HEADER}\n{}\n", rows.join("\n"))
}

async fn reconcile(app: &App, report: &str, options: &[&str]) -> Finished {
    app.write("report.csv", report);
    app.cli(
        &[
            &["reconcile", "--endpoint=other", "--file=report.csv"],
            options,
        ]
        .concat(),
    )
    .await
}

#[track_caller]
fn assert_refused(run: &Finished, words: &[&str]) {
    assert!(
        run.code == 2 && words.iter().all(|word| run.stderr.contains(word)),
        "{words:?}: {run:?}"
    );
}
