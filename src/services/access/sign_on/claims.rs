//! What a provider claims of a person, and the library's types that keep all of that.

use openidconnect::core::{
    CoreAuthDisplay, CoreAuthPrompt, CoreErrorResponseType, CoreGenderClaim, CoreJsonWebKey,
    CoreJweContentEncryptionAlgorithm, CoreJwsSigningAlgorithm, CoreRevocableToken,
    CoreRevocationErrorResponse, CoreTokenIntrospectionResponse, CoreTokenType,
};
use openidconnect::{
    AdditionalClaims, EmptyExtraTokenFields, EndpointMaybeSet, EndpointNotSet, EndpointSet,
    IdTokenFields, StandardErrorResponse, StandardTokenResponse, SubjectIdentifier,
};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// An e-mail address stands alone only if the provider has verified it. Any other name may be the
/// person's own choice, so the subject goes with it.
pub fn name_in(claims: &Value, subject: &SubjectIdentifier) -> String {
    let subject = subject.as_str();
    let email = claims["email"].as_str();
    if let Some(email) = email
        && claims["email_verified"] == true
    {
        return email.to_owned();
    }
    match claims["preferred_username"].as_str().or(email) {
        Some(name) => format!("{name} ({subject})"),
        None => subject.to_owned(),
    }
}

/// A claim is a list, or one text for someone in one group.
pub fn texts_in(claim: &Value) -> Vec<String> {
    let values = match claim {
        Value::Array(values) => values.as_slice(),
        single => std::slice::from_ref(single),
    };
    let texts = values.iter().filter_map(Value::as_str);
    texts.map(str::to_owned).collect()
}

/// The claims that the standard does not name, the groups among them.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OtherClaims {
    #[serde(flatten)]
    by_name: Map<String, Value>,
}

impl AdditionalClaims for OtherClaims {}

// These two are the library's `Core` types, with `OtherClaims` in place of none.

pub type Tokens = StandardTokenResponse<
    IdTokenFields<
        OtherClaims,
        EmptyExtraTokenFields,
        CoreGenderClaim,
        CoreJweContentEncryptionAlgorithm,
        CoreJwsSigningAlgorithm,
    >,
    CoreTokenType,
>;

pub type Client = openidconnect::Client<
    OtherClaims,
    CoreAuthDisplay,
    CoreGenderClaim,
    CoreJweContentEncryptionAlgorithm,
    CoreJsonWebKey,
    CoreAuthPrompt,
    StandardErrorResponse<CoreErrorResponseType>,
    Tokens,
    CoreTokenIntrospectionResponse,
    CoreRevocableToken,
    CoreRevocationErrorResponse,
    EndpointSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointMaybeSet,
    EndpointMaybeSet,
>;
