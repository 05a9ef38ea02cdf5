//! One line of the doctor's output.

use schemars::JsonSchema;
use serde::Serialize;

#[derive(Serialize, JsonSchema)]
pub struct Check {
    pub check: String,
    pub ok: bool,
    pub detail: String,
}

impl Check {
    pub(super) fn passed(name: impl ToString, detail: impl ToString) -> Self {
        Self {
            check: name.to_string(),
            ok: true,
            detail: detail.to_string(),
        }
    }

    pub(super) fn failed(name: impl ToString, problem: impl ToString) -> Self {
        Self {
            ok: false,
            ..Self::passed(name, problem)
        }
    }

    /// A check that has passed with a detail, or failed with a problem.
    pub fn from_result(name: impl ToString, result: Result<String, impl ToString>) -> Self {
        match result {
            Ok(detail) => Self::passed(name, detail),
            Err(problem) => Self::failed(name, problem),
        }
    }
}
