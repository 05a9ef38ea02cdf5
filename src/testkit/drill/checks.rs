//! The drill's results: what each scenario expected, and what it observed.

use anyhow::Result;
use serde::Serialize;

/// The result of one scenario.
#[derive(Serialize)]
pub struct Check {
    pub scenario: String,
    pub expected: String,
    pub observed: String,
    pub ok: bool,
}

/// Collects checks, and reports each as it is made.
pub struct Checklist<'a> {
    checks: Vec<Check>,
    on_check: &'a dyn Fn(&Check),
}

impl<'a> Checklist<'a> {
    pub fn new(on_check: &'a dyn Fn(&Check)) -> Self {
        Self {
            checks: Vec::new(),
            on_check,
        }
    }

    /// Compares the two texts. If the scenario could not finish, its error is what it observed.
    pub fn add(&mut self, scenario: &str, expected: &str, observed: Result<String>) {
        let observed = observed.unwrap_or_else(|error| format!("{error:#}"));
        let check = Check {
            scenario: scenario.to_owned(),
            expected: expected.to_owned(),
            ok: observed == expected,
            observed,
        };
        (self.on_check)(&check);
        self.checks.push(check);
    }

    pub fn finish(self) -> Vec<Check> {
        self.checks
    }
}
