//! Reads an answer that is no success: what went wrong, and whether asking again can help.

use http::StatusCode;

use crate::config::Api;
use crate::domain::failure::{Failure, Reason};
use crate::providers::json::Object;
use crate::sender::HttpAnswer;

/// `route` is the method and path of the request.
pub fn to_failure(api: &Api, route: &str, answer: &HttpAnswer) -> Failure {
    let status = answer.status;
    let Some(code) = error_code(api, &answer.body) else {
        return by_status(status, format!("{route} was answered {status}"));
    };

    let cause = format!("{route} was answered {status} ({code})");
    if api.provider.asks_to_try_again(&code) {
        return Failure::Transient(cause);
    }
    by_status(status, cause)
}

/// The provider's own code for the error, if the body has one.
fn error_code(api: &Api, body: &[u8]) -> Option<String> {
    let error = Object::parse(body).ok()?;
    api.provider.error_code(&error).ok()
}

fn by_status(status: StatusCode, cause: String) -> Failure {
    match status {
        StatusCode::UNAUTHORIZED => Failure::Permanent(
            Reason::Permission,
            format!("{cause}: the API key is wrong or revoked"),
        ),
        StatusCode::FORBIDDEN => Failure::Permanent(
            Reason::Permission,
            format!("{cause}: the API key may not read this"),
        ),
        StatusCode::NOT_FOUND => Failure::Permanent(
            Reason::NotFound,
            format!("{cause}: it does not exist, or the key is another account's"),
        ),
        StatusCode::TOO_MANY_REQUESTS | StatusCode::REQUEST_TIMEOUT => Failure::Transient(cause),
        _ if status.is_server_error() => Failure::Transient(cause),
        _ => Failure::Permanent(Reason::Rejected, cause),
    }
}
