//! Sends requests to PayPal's API, with an access token that it gets for the key.

use std::sync::MutexGuard;

use crate::domain::failure::{Failure, Reason};
use crate::domain::secret::Secret;
use crate::providers::api::{
    ApiSession, QueryParams, RawJson, Request, RequestBody, basic_auth_header,
};
use crate::providers::json::Object;
use crate::providers::paypal::catalog::ResourceKind;

pub async fn get_resource(
    session: &ApiSession<'_>,
    kind: ResourceKind,
    id: &str,
) -> Result<RawJson, Failure> {
    match kind {
        ResourceKind::Authorization => {
            get_from_v2_or_v1(session, "authorizations", "authorization", id).await
        }
        ResourceKind::Capture => get_from_v2_or_v1(session, "captures", "sale", id).await,
        ResourceKind::Refund | ResourceKind::Reversal => {
            get_from_v2_or_v1(session, "refunds", "refund", id).await
        }
        ResourceKind::Dispute => {
            get(
                session,
                &["v1", "customer", "disputes", id],
                QueryParams::new(),
            )
            .await
        }
    }
}

/// What v2 does not know may be an object of v1, such as a subscription's sale.
async fn get_from_v2_or_v1(
    session: &ApiSession<'_>,
    v2_route: &str,
    v1_route: &str,
    id: &str,
) -> Result<RawJson, Failure> {
    let v2_path = ["v2", "payments", v2_route, id];
    let not_found = match get(session, &v2_path, QueryParams::new()).await {
        Err(not_found @ Failure::Permanent(Reason::NotFound, _)) => not_found,
        answer => return answer,
    };

    // If v1 refuses for good, whatever its reason, the answer of v2 stands.
    let v1_path = ["v1", "payments", v1_route, id];
    match get(session, &v1_path, QueryParams::new()).await {
        Ok(object) => Ok(object),
        Err(transient @ Failure::Transient(_)) => Err(transient),
        Err(_) => Err(not_found),
    }
}

/// A token is used until PayPal refuses it.
pub async fn get(
    session: &ApiSession<'_>,
    path: &[&str],
    params: QueryParams,
) -> Result<RawJson, Failure> {
    let cached_token = token_cache(session).clone();
    if let Some(token) = cached_token {
        let answer = session.json(request(path, params.clone(), &token)).await;
        let was_refused = matches!(answer, Err(Failure::Permanent(Reason::Permission, _)));
        if !was_refused {
            return answer;
        }
    }

    let new_token = get_token(session).await?;
    *token_cache(session) = Some(new_token.clone());
    session.json(request(path, params, &new_token)).await
}

fn request(path: &[&str], params: QueryParams, token: &Secret) -> Request {
    Request::new(path, params, format!("Bearer {}", token.expose()))
}

fn token_cache<'a>(session: &ApiSession<'a>) -> MutexGuard<'a, Option<Secret>> {
    session
        .token
        .lock()
        .expect("nothing panics under this lock")
}

async fn get_token(session: &ApiSession<'_>) -> Result<Secret, Failure> {
    let authorization = basic_auth_header(session.key.expose());
    let login = Request {
        body: Some(RequestBody::Form("grant_type=client_credentials")),
        ..Request::new(
            &["v1", "oauth2", "token"],
            QueryParams::new(),
            authorization,
        )
    };
    let grant = session.json(login).await?;
    let token = Object::of(&grant)?.get("access_token").text()?;
    Ok(Secret::new(token))
}
