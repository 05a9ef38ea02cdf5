//! Why a run of `send` ends early.

#[derive(Debug, thiserror::Error)]
pub enum SendError {
    #[error("that story cannot happen at {0}. Try --story mixed")]
    ImpossibleStory(&'static str),
    #[error("cannot sign, since the endpoint's secret {0}")]
    Secret(&'static str),
    #[error("{0} has no report. Leave out --write-report")]
    NoReport(&'static str),
    #[error("cannot write the report")]
    Report(#[source] std::io::Error),
    #[error("could not set up the HTTP client")]
    Client(#[source] reqwest::Error),
    #[error("the endpoint's api.base_url is not a running test provider. Start `hookledger dev`")]
    ReadApi(#[source] reqwest::Error),
    #[error("no answer from {0}. Start the service with `hookledger dev` or `hookledger serve`")]
    Unreachable(String, #[source] reqwest::Error),
    #[error(
        "{0} refused the signature (401). Check that it has the same secret, \
         and that the clocks agree"
    )]
    SignatureRefused(String),
    #[error(
        "{0} is not an endpoint (404). Check its name, \
         and that the service has the same configuration"
    )]
    NoSuchEndpoint(String),
    #[error("{0} answered 503 to every retry. Check that the service can reach its database")]
    Unavailable(String),
}
