//! What a problem means, and what to do about it.

/// Whole sentences. A command or a key of the configuration stands between backticks.
pub struct Advice {
    pub meaning: String,
    pub next_step: String,
}

impl Advice {
    pub fn new(meaning: impl Into<String>, next_step: impl Into<String>) -> Self {
        Self {
            meaning: meaning.into(),
            next_step: next_step.into(),
        }
    }
}
