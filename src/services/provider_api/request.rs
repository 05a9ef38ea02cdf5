//! Turns what a provider wants to ask into an HTTP request to the configured host.

use http::HeaderValue;
use http::header::CONTENT_TYPE;
use url::Url;

use crate::config::Api;
use crate::domain::failure::Failure;
use crate::providers::api::{Request, RequestBody};
use crate::sender;

pub fn build(api: &Api, request: &Request) -> Result<reqwest::RequestBuilder, Failure> {
    let url = url_under(&api.base_url, &request.path)?;
    let client = sender::client_through(api.proxy.as_ref()).map_err(Failure::Transient)?;

    let mut builder = match &request.body {
        Some(RequestBody::Form(form)) => client
            .post(url)
            .header(CONTENT_TYPE, "application/x-www-form-urlencoded")
            .body(*form),
        Some(RequestBody::Json(json)) => client
            .post(url)
            .header(CONTENT_TYPE, "application/json")
            .body(json.to_string()),
        None => client.get(url),
    };
    builder = builder.query(&request.query).timeout(api.timeout);

    for (name, secret) in &request.headers {
        let mut value = HeaderValue::from_str(secret.expose())
            .map_err(|_| Failure::format(format!("the {name} header would not be valid")))?;
        value.set_sensitive(true);
        builder = builder.header(*name, value);
    }
    Ok(builder)
}

/// The method and path, for an error message.
pub fn describe(request: &Request) -> String {
    let method = match request.body {
        Some(_) => "POST",
        None => "GET",
    };
    format!("{method} /{}", request.path.join("/"))
}

fn url_under(base_url: &Url, path: &[String]) -> Result<Url, Failure> {
    if path.iter().any(|segment| could_change_route(segment)) {
        return Err(Failure::format(
            "an ID of only dots, or with a tab or line end, cannot be looked up",
        ));
    }

    let mut url = base_url.clone();
    url.path_segments_mut()
        .expect("an HTTP URL has a path")
        .pop_if_empty()
        .extend(path);
    Ok(url)
}

/// A segment can be an ID from a payload. A URL drops tabs and line ends, and then resolves the
/// dots that are left.
fn could_change_route(segment: &str) -> bool {
    matches!(segment, "." | "..") || segment.contains(['\t', '\n', '\r'])
}
