//! What the tests need to know to set up an endpoint of one provider.

/// Sample values that the service accepts for an endpoint of one provider.
#[derive(Clone, Copy)]
pub struct TestSetup {
    pub secret: SampleSecret,
    pub api_key: &'static str,
    /// The endpoint's `webhook_id`, at a provider that signs it.
    pub webhook_id: Option<&'static str>,
    /// Other keys that the endpoint must have, as lines of TOML.
    pub settings: &'static str,
    /// The `reference_from` that finds a story's order ID, at a provider that needs one.
    pub reference_from: &'static str,
    /// Whether some stories are told only in fields that nothing but basic auth vouches for.
    pub needs_basic_auth: bool,
}

/// A webhook secret in the form that the provider issues.
#[derive(Clone, Copy)]
pub enum SampleSecret {
    Text(&'static str),
    /// A certificate and its RSA private key, in PEM, which the test makes.
    Certificate,
}

impl SampleSecret {
    /// A 32-byte key in hex.
    pub const HEX: Self =
        Self::Text("c0ffee00c0ffee00c0ffee00c0ffee00c0ffee00c0ffee00c0ffee00c0ffee00");
}

impl TestSetup {
    pub const USUAL: Self = Self {
        // It serves both as plain text and as a Standard Webhooks secret.
        secret: SampleSecret::Text("whsec_b25seSBmb3IgdGhlIGludGVncmF0aW9uIHRlc3Rz"),
        // It has the form of every provider's key but Stripe's.
        api_key: "rzp_test_id:secret",
        webhook_id: None,
        settings: "",
        reference_from: "metadata.order_id",
        needs_basic_auth: false,
    };
}
