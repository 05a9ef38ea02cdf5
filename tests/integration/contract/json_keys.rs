//! Turns what commands print with `--json` into lines such as `json hookledger payments show transfers[].amount`.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::support::App;

/// They print no JSON, except for `drill`, which has a test of its own.
const NOT_RUN: [&str; 5] = ["completions", "dev", "drill", "journal export", "serve"];

/// What these hold depends on the event, mismatch or action, so only their own key is promised.
const FREE_FORM: [&str; 4] = ["details", "evidence", "ours", "theirs"];

/// The maps whose keys are data: an HTTP status, a kind of transfer, a currency. Each such key is written `*`.
const KEYED_BY_DATA: [&str; 3] = ["answers", "totals", "totals.*"];

/// The paths of the keys that each command has printed, in any of its runs.
#[derive(Default)]
pub struct JsonKeys {
    by_command: BTreeMap<&'static str, BTreeSet<String>>,
}

impl JsonKeys {
    /// Takes any exit status, since a check that fails has the most to print.
    pub async fn run(&mut self, app: &App, command: &'static str, args: &[&str]) {
        let mut words: Vec<&str> = command.split(' ').collect();
        words.extend(args);
        words.push("--json");

        let output = app.cli(&words).await.json();
        self.add(command, &output);
    }

    pub fn add(&mut self, command: &'static str, output: &Value) {
        let mut paths = BTreeSet::new();
        collect_paths("", output, &mut paths);

        let has_keys = paths.iter().any(|path| path != "[]");
        assert!(
            has_keys,
            "`{command}` printed {output}. Give it some data to show"
        );
        self.by_command.entry(command).or_default().extend(paths);
    }

    /// `help_lines` are the contract's `command` lines. A new command fails here until it is run.
    pub fn assert_covers(&self, help_lines: &[String]) {
        let usages = help_lines
            .iter()
            .filter_map(|line| line.strip_prefix("command hookledger "));
        let is_flag = |usage: &str| usage.split(' ').any(|word| word.starts_with('-'));
        let commands: Vec<&str> = usages.filter(|usage| !is_flag(usage)).collect();

        for command in &commands {
            let prefix = format!("{command} ");
            let is_group = commands.iter().any(|other| other.starts_with(&prefix));
            if is_group || NOT_RUN.contains(command) {
                continue;
            }
            assert!(
                self.by_command.contains_key(command),
                "run `{command}` in contract/json_output.rs"
            );
        }
    }

    pub fn into_lines(self) -> Vec<String> {
        let mut lines = Vec::new();
        for (command, paths) in self.by_command {
            lines.extend(
                paths
                    .iter()
                    .map(|path| format!("json hookledger {command} {path}")),
            );
        }
        lines
    }
}

/// `{"a": [{"b": 1}]}` gives `a[]` and `a[].b`.
fn collect_paths(path: &str, value: &Value, paths: &mut BTreeSet<String>) {
    if let Value::Array(items) = value {
        let item_path = format!("{path}[]");
        for item in items {
            collect_paths(&item_path, item, paths);
        }
        paths.insert(item_path);
        return;
    }

    if !path.is_empty() {
        paths.insert(path.to_owned());
    }

    let Value::Object(members) = value else {
        return;
    };
    for (key, member) in members {
        let key = if KEYED_BY_DATA.contains(&path) {
            "*"
        } else {
            key
        };
        let member_path = if path.is_empty() {
            key.to_owned()
        } else {
            format!("{path}.{key}")
        };
        if FREE_FORM.contains(&key) {
            paths.insert(member_path);
        } else {
            collect_paths(&member_path, member, paths);
        }
    }
}
