//! The route that sends a destination a sample. It is no action, since it changes nothing that could
//! be previewed.

use axum::Json;
use schemars::JsonSchema;
use serde::Deserialize;

use super::extract::JsonBody;
use super::route::{ApiResult, Route};
use crate::http::admin::auth::Caller;
use crate::http::admin::query::{NoParameters, Query};
use crate::http::admin::rights::Repair;
use crate::services::samples::{SampleResult, send_sample};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct SampleRequest {
    destination: String,
    /// The type that the sample stands for. The default is one that the destination takes
    #[serde(rename = "type")]
    kind: Option<String>,
}

pub fn send() -> Route {
    let summary = "Sends a destination one sample now, and gives its answer";
    Route::post("samples", summary, send_one)
}

async fn send_one(
    caller: Caller<Repair>,
    _: Query<NoParameters>,
    JsonBody(request): JsonBody<SampleRequest>,
) -> ApiResult<SampleResult> {
    let keys = caller.keys.clone();
    let operator = caller.operator();
    let work = async move |context| {
        let message_type = request.kind.as_deref();
        send_sample(
            &context,
            &keys,
            &operator,
            &request.destination,
            message_type,
        )
        .await
    };
    Ok(Json(caller.run_to_its_end(work).await?))
}
