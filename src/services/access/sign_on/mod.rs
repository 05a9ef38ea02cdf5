//! Single sign-on: OpenID Connect's authorisation code flow, with PKCE.
//!
//! The provider's description and keys are fetched for each step. Log-ins are rare, and so a
//! rotated key or a provider that was down leaves nothing stale behind.

mod claims;

use std::time::Duration;

use openidconnect::core::{
    CoreAuthenticationFlow, CoreClientAuthMethod, CoreGenderClaim, CoreProviderMetadata,
};
use openidconnect::{
    AccessToken, AuthType, AuthorizationCode, ClaimsVerificationError, ClientId, ClientSecret,
    CsrfToken, DiscoveryError, HttpRequest, HttpResponse, IssuerUrl, Nonce, OAuth2TokenResponse,
    PkceCodeChallenge, PkceCodeVerifier, RedirectUrl, RequestTokenError, Scope, SubjectIdentifier,
    TokenResponse, UserInfoClaims,
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use url::Url;

use super::secrets::secrets_match;
use crate::config::Oidc;
use crate::domain::secret::Secret;
use crate::sender;
use claims::{Client, OtherClaims, Tokens, name_in, texts_in};

const TIMEOUT: Duration = Duration::from_secs(5);
const LONGEST_ANSWER: usize = 1 << 20;

#[derive(Debug, thiserror::Error)]
pub enum SignOnError {
    #[error("the sign-on provider cannot be used: {0}")]
    Unavailable(String),
    #[error("the sign-on was not accepted: {0}")]
    Refused(String),
}

/// What the browser keeps while it is at the provider. It ties the answer to that browser.
#[derive(Serialize, Deserialize)]
pub struct Attempt {
    state: String,
    nonce: String,
    code_verifier: String,
}

impl Attempt {
    /// Whether an answer with this state is the answer to this attempt.
    pub fn has_state(&self, state: &str) -> bool {
        secrets_match(state, &self.state)
    }
}

/// Someone whom the provider vouches for.
pub struct Person {
    /// For the record of actions.
    pub name: String,
    pub subject: String,
    pub groups: Vec<String>,
}

pub struct SignOn<'a> {
    pub oidc: &'a Oidc,
    pub client_secret: &'a Secret,
}

impl SignOn<'_> {
    /// Where to send the browser, and what it must bring back.
    pub async fn begin(&self) -> Result<(Url, Attempt), SignOnError> {
        let provider = self.discover().await?;
        let scopes = self.scopes(&provider);
        let (code_challenge, code_verifier) = PkceCodeChallenge::new_random_sha256();

        let flow = CoreAuthenticationFlow::AuthorizationCode;
        let (url, state, nonce) = self
            .client(provider)
            .authorize_url(flow, CsrfToken::new_random, Nonce::new_random)
            .add_scopes(scopes.into_iter().map(Scope::new))
            .set_pkce_challenge(code_challenge)
            .url();

        let attempt = Attempt {
            state: state.into_secret(),
            nonce: nonce.secret().clone(),
            code_verifier: code_verifier.into_secret(),
        };
        Ok((url, attempt))
    }

    /// Trades the code that the browser has brought for the person's verified claims.
    pub async fn finish(&self, attempt: Attempt, code: &str) -> Result<Person, SignOnError> {
        let client = self.client(self.discover().await?);
        let tokens = self.redeem(&client, code, attempt.code_verifier).await?;
        let Some(id_token) = tokens.id_token() else {
            return Err(refused("the provider gave no ID token"));
        };
        let verified = id_token
            .claims(&client.id_token_verifier(), &Nonce::new(attempt.nonce))
            .map_err(|error| refused(why_unverified(&error)))?;

        let subject = verified.subject();
        let mut claims = json!(verified);
        // Some providers put nothing but the subject into the ID token.
        if claims[&self.oidc.groups_claim].is_null() && client.user_info_url().is_some() {
            claims = self
                .user_info(&client, tokens.access_token(), subject)
                .await?;
        }
        Ok(Person {
            name: name_in(&claims, subject),
            subject: subject.to_string(),
            groups: texts_in(&claims[&self.oidc.groups_claim]),
        })
    }

    /// Fails unless the provider describes itself under the configured issuer.
    pub async fn check(&self) -> Result<(), SignOnError> {
        self.discover().await.map(drop)
    }

    async fn discover(&self) -> Result<CoreProviderMetadata, SignOnError> {
        let issuer = IssuerUrl::new(self.oidc.issuer.clone()).map_err(unavailable)?;
        let send = |request| send(self.proxy(), request);
        match CoreProviderMetadata::discover_async(issuer, &send).await {
            Ok(provider) => Ok(provider),
            Err(DiscoveryError::Request(error)) => Err(error),
            Err(error) => Err(unavailable(error)),
        }
    }

    /// Some providers send groups only for the scope `groups`, and others refuse that scope.
    fn scopes(&self, provider: &CoreProviderMetadata) -> Vec<String> {
        if let Some(configured) = &self.oidc.scopes {
            return configured.clone();
        }

        let mut scopes = vec!["profile".to_owned(), "email".to_owned()];
        let mut offered = provider.scopes_supported().into_iter().flatten();
        if offered.any(|scope| scope.as_str() == "groups") {
            scopes.push("groups".to_owned());
        }
        scopes
    }

    fn client(&self, provider: CoreProviderMetadata) -> Client {
        let takes_basic = provider
            .token_endpoint_auth_methods_supported()
            .is_none_or(|methods| methods.contains(&CoreClientAuthMethod::ClientSecretBasic));
        let auth_type = if takes_basic {
            AuthType::BasicAuth
        } else {
            AuthType::RequestBody
        };

        let id = ClientId::new(self.oidc.client_id.clone());
        let secret = ClientSecret::new(self.client_secret.expose().to_owned());
        Client::from_provider_metadata(provider, id, Some(secret))
            .set_auth_type(auth_type)
            .set_redirect_uri(RedirectUrl::from_url(self.oidc.redirect_url.0.clone()))
    }

    async fn redeem(
        &self,
        client: &Client,
        code: &str,
        code_verifier: String,
    ) -> Result<Tokens, SignOnError> {
        let send = |request| send(self.proxy(), request);
        let answer = client
            .exchange_code(AuthorizationCode::new(code.to_owned()))
            .map_err(unavailable)?
            .set_pkce_verifier(PkceCodeVerifier::new(code_verifier))
            .request_async(&send)
            .await;

        // The answer's own text is left out, since it can hold tokens.
        answer.map_err(|error| match error {
            RequestTokenError::Request(error) => error,
            RequestTokenError::ServerResponse(answer) => {
                refused(format!("the provider answered {}", answer.error()))
            }
            _ => unavailable("its answer to the code cannot be read"),
        })
    }

    async fn user_info(
        &self,
        client: &Client,
        access_token: &AccessToken,
        subject: &SubjectIdentifier,
    ) -> Result<Value, SignOnError> {
        let send = |request| send(self.proxy(), request);
        let claims: UserInfoClaims<OtherClaims, CoreGenderClaim> = client
            .user_info(access_token.clone(), Some(subject.clone()))
            .map_err(unavailable)?
            .request_async(&send)
            .await
            .map_err(|error| unavailable(format!("asking for the person's groups: {error}")))?;
        Ok(json!(claims))
    }

    fn proxy(&self) -> Option<Url> {
        self.oidc.proxy.as_ref().map(|proxy| proxy.0.clone())
    }
}

async fn send(proxy: Option<Url>, request: HttpRequest) -> Result<HttpResponse, SignOnError> {
    let client = sender::client_through(proxy.as_ref()).map_err(unavailable)?;
    let (head, body) = request.into_parts();
    let request = client
        .request(head.method, head.uri.to_string())
        .headers(head.headers)
        .body(body)
        .timeout(TIMEOUT);

    let answer = sender::send(request, LONGEST_ANSWER).await;
    let answer = answer.map_err(unavailable)?;
    answer.complete.map_err(unavailable)?;

    let mut response = HttpResponse::new(answer.body);
    *response.status_mut() = answer.status;
    Ok(response)
}

fn why_unverified(error: &ClaimsVerificationError) -> String {
    let cause = match error {
        ClaimsVerificationError::Expired(_) => "has expired. Check both clocks",
        ClaimsVerificationError::InvalidAudience(_) => "is for another audience",
        ClaimsVerificationError::InvalidIssuer(_) => "is of another issuer",
        ClaimsVerificationError::InvalidNonce(_) => "has the nonce of another attempt",
        ClaimsVerificationError::SignatureVerification(_) => "is signed by none of its keys",
        other => return format!("the provider's ID token is not valid: {other}"),
    };
    format!("the provider's ID token {cause}")
}

fn unavailable(cause: impl ToString) -> SignOnError {
    SignOnError::Unavailable(cause.to_string())
}

fn refused(cause: impl ToString) -> SignOnError {
    SignOnError::Refused(cause.to_string())
}
