use crate::db;

/// Why an operator's action was not done.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("there is no {0}")]
    NotFound(String),
    /// It does not fit the state that things are in.
    #[error("{0}")]
    Refused(String),
    #[error(transparent)]
    Database(#[from] db::Error),
}

impl Error {
    /// Without an event's endpoint, its safeguards would be off.
    pub fn lacks_endpoint(name: &str) -> Self {
        Self::Refused(format!(
            "the configuration has no endpoint {name}, which received the event. Give a --config that has it"
        ))
    }
}
