//! Public samples of real banks, against their model-labelled figures.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{read_unbalanced, try_read};
use crate::providers::bank::{Error, Options, StatementSummary};

#[test]
#[ignore = "needs HOOKLEDGER_SHARED"]
fn every_sample_agrees_with_its_label() {
    let shared = std::env::var_os("HOOKLEDGER_SHARED")
        .expect("set HOOKLEDGER_SHARED to the folder of samples and vectors");
    for format in ["camt053", "mt940", "ofx", "bai2"] {
        let folder = PathBuf::from(&shared)
            .join("samples/settlement")
            .join(format);
        let labels = fs::read_to_string(folder.join("expected.jsonl")).unwrap();
        for label in labels.lines() {
            check_sample(&folder, &serde_json::from_str(label).unwrap());
        }

        // The other two are the labels and the list of sources.
        let samples = folder.read_dir().unwrap().count() - 2;
        assert_eq!(labels.lines().count(), samples, "{format}");
    }
}

fn check_sample(folder: &Path, label: &Value) {
    let name = label["file"].as_str().unwrap();
    let file = fs::read(folder.join(name)).unwrap();
    let outcome = match try_read(&file, &Options::default()) {
        Ok(outcome) if label["adds_up"] != false => outcome,
        Err(Error::Unbalanced(_)) if label["adds_up"] == false => read_unbalanced(&file),
        other => panic!("{name}: {other:?}"),
    };

    let sum: i64 = outcome.amounts().iter().sum();
    assert_eq!(
        label["format"],
        outcome.summary.format.to_string(),
        "{name}"
    );
    assert_eq!(label["entries"], outcome.entries.len(), "{name}");
    assert_eq!(label["sum"], sum, "{name}");

    // The label of a file with one statement is that statement's.
    let expected = match label["statements"].as_array() {
        Some(statements) => statements.as_slice(),
        None => std::slice::from_ref(label),
    };
    assert_eq!(outcome.summary.statements.len(), expected.len(), "{name}");
    for (statement, expected) in outcome.summary.statements.iter().zip(expected) {
        check_statement(name, statement, expected);
    }
}

fn check_statement(name: &str, statement: &StatementSummary, expected: &Value) {
    let found = json!({
        "currency": statement.currency,
        "entries": statement.entries,
        "sum": statement.sum,
        "opening": statement.opening,
        "closing": statement.closing,
    });
    for (key, value) in found.as_object().unwrap() {
        assert_eq!(*value, expected[key], "{name}: {key}");
    }
    if let Some(account) = expected.get("account") {
        assert_eq!(json!(statement.account), *account, "{name}");
    }
}
