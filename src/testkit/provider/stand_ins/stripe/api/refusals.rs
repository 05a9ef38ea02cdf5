//! Stripe's errors.

use http::StatusCode;
use serde_json::json;

use crate::testkit::provider::stand_ins::common::Refusal;

/// An error in Stripe's form.
pub fn refusal(status: StatusCode, code: &str, message: &str) -> Refusal {
    let error_type = if status.is_server_error() {
        "api_error"
    } else {
        "invalid_request_error"
    };
    let body = json!({ "error": { "type": error_type, "code": code, "message": message } });
    Refusal { status, body }
}

pub fn no_such_object(name: &str) -> Refusal {
    let message = format!("No such object: {name}");
    refusal(StatusCode::NOT_FOUND, "resource_missing", &message)
}

pub fn invalid_parameter(name: &str) -> Refusal {
    let message = format!("Invalid parameter: {name}");
    refusal(StatusCode::BAD_REQUEST, "parameter_unknown", &message)
}

pub fn no_access(account: &str) -> Refusal {
    let message = format!("No access to {account}");
    refusal(StatusCode::FORBIDDEN, "account_invalid", &message)
}
