//! Tells a story in one provider's words: its webhooks, its signatures and its read API.

mod abilities;
mod adyen;
mod moment;
mod paddle;
mod paypal;
mod portone;
mod razorpay;
pub(super) mod shelf;
mod square;
mod toss;

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use hmac::{Hmac, KeyInit, Mac};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::Sha256;

use super::api::{Call, Refusal};
use super::stripe::{self, ApiVersion};
use super::{Story, StoryName};
use abilities::Abilities;
use shelf::{Record, Shelf};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Dialect {
    Stripe(ApiVersion),
    Toss,
    PortOne,
    Adyen { automatic_capture: bool },
    PayPal,
    Square,
    Razorpay,
    Paddle,
}

#[derive(Default)]
pub struct Told {
    pub payment_id: String,
    pub(crate) sub_account: Option<String>,
    /// An authorisation that the provider keeps as a payment of its own.
    pub hold_id: Option<String>,
    /// In the order in which they happened.
    pub webhooks: Vec<Webhook>,
    /// What the read API holds. Of two with one ID, the later stands.
    pub(super) records: Vec<Record>,
}

#[derive(Clone)]
pub struct Webhook {
    pub id: String,
    pub body: Bytes,
}

/// What the provider knows of the endpoint.
#[derive(Clone, Default)]
pub struct Signer {
    /// For PayPal, a PEM file with the private key.
    pub secret: String,
    pub public_url: String,
    pub webhook_id: String,
}

pub struct SignedRequest {
    pub headers: Vec<(&'static str, String)>,
    pub body: Bytes,
}

impl Dialect {
    pub const ALL: [Self; 9] = [
        Self::Stripe(ApiVersion::Basil),
        Self::Toss,
        Self::PortOne,
        Self::Adyen {
            automatic_capture: true,
        },
        Self::Adyen {
            automatic_capture: false,
        },
        Self::PayPal,
        Self::Square,
        Self::Razorpay,
        Self::Paddle,
    ];

    /// As in the configuration. It is also the first segment of the read API's paths, except at Stripe.
    pub fn name(self) -> &'static str {
        match self {
            Self::Stripe(_) => "stripe",
            Self::Toss => "toss",
            Self::PortOne => "portone",
            Self::Adyen { .. } => "adyen",
            Self::PayPal => "paypal",
            Self::Square => "square",
            Self::Razorpay => "razorpay",
            Self::Paddle => "paddle",
        }
    }

    pub(crate) fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|dialect| dialect.name() == name)
    }

    /// `None` for a named story that cannot happen at this provider.
    pub fn story(self, name: StoryName, seed: u64, index: u32) -> Option<Story> {
        let abilities = match self {
            Self::Stripe(_) => Abilities {
                corners: stripe::CORNERS,
                ..Abilities::USUAL
            },
            Self::Toss => toss::ABILITIES,
            Self::PortOne => portone::ABILITIES,
            Self::Adyen { automatic_capture } => adyen::abilities(automatic_capture),
            Self::PayPal => paypal::ABILITIES,
            Self::Square => square::ABILITIES,
            Self::Razorpay => razorpay::ABILITIES,
            Self::Paddle => paddle::ABILITIES,
        };
        abilities.story(name, seed, index)
    }

    /// Takes only what [`Self::story`] gives.
    pub fn tell(self, story: &Story) -> Told {
        match self {
            Self::Stripe(version) => {
                let stripe::Rendered {
                    payment_id,
                    sub_account,
                    events,
                } = stripe::render(story, version);
                let webhooks = events.into_iter().map(|event| Webhook {
                    id: event.id,
                    body: event.body,
                });
                Told {
                    payment_id,
                    sub_account,
                    webhooks: webhooks.collect(),
                    ..Told::default()
                }
            }
            Self::Toss => toss::tell(story),
            Self::PortOne => portone::tell(story),
            Self::Adyen { automatic_capture } => adyen::tell(story, automatic_capture),
            Self::PayPal => paypal::tell(story),
            Self::Square => square::tell(story),
            Self::Razorpay => razorpay::tell(story),
            Self::Paddle => paddle::tell(story),
        }
    }

    /// An error says what is wrong with the secret.
    pub fn sign(
        self,
        signer: &Signer,
        at: i64,
        webhook: &Webhook,
    ) -> Result<SignedRequest, &'static str> {
        let (secret, body) = (signer.secret.as_str(), &webhook.body[..]);
        let headers = match self {
            Self::Stripe(_) => vec![(stripe::SIGNATURE_HEADER, stripe::sign(secret, at, body))],
            Self::Toss => toss::sign(secret, at, body),
            Self::PortOne => portone::sign(secret, at, webhook)?,
            Self::Adyen { .. } => {
                return Ok(SignedRequest {
                    headers: vec![],
                    body: adyen::sign(secret, body)?,
                });
            }
            Self::PayPal => paypal::sign(signer, at, webhook)?,
            Self::Square => square::sign(signer, body),
            Self::Razorpay => razorpay::sign(secret, webhook),
            Self::Paddle => paddle::sign(secret, at, body),
        };
        Ok(SignedRequest {
            headers,
            body: webhook.body.clone(),
        })
    }

    /// The file that stands in for a read API, at a provider without one.
    pub fn report(self, stories: impl Iterator<Item = Story>) -> Option<String> {
        matches!(self, Self::Adyen { .. }).then(|| adyen::report(stories))
    }

    /// The `Authorization` header that the read API wants on this path.
    pub(super) fn authorization(self, key: &str, path: &str) -> String {
        let basic = |credentials: &str| format!("Basic {}", BASE64_STANDARD.encode(credentials));
        match self {
            Self::Toss => basic(&format!("{key}:")),
            Self::PortOne => format!("PortOne {key}"),
            Self::Razorpay => basic(key),
            Self::PayPal if path.ends_with("/oauth2/token") => basic(key),
            Self::PayPal => format!("Bearer {}", paypal::ACCESS_TOKEN),
            _ => format!("Bearer {key}"),
        }
    }

    /// `route` is the path after the dialect's name.
    pub(super) fn answer(
        self,
        shelf: &Shelf,
        route: &[&str],
        call: &Call,
    ) -> Result<Value, Refusal> {
        match self {
            Self::Toss => toss::answer(shelf, route, call),
            Self::PortOne => portone::answer(shelf, route, call),
            Self::PayPal => paypal::answer(shelf, route, call),
            Self::Square => square::answer(shelf, route, call),
            Self::Razorpay => razorpay::answer(shelf, route, call),
            Self::Paddle => paddle::answer(shelf, route, call),
            Self::Stripe(_) | Self::Adyen { .. } => Err(shelf::missing()),
        }
    }
}

impl Told {
    fn new(payment_id: String) -> Self {
        Self {
            payment_id,
            ..Self::default()
        }
    }

    fn send(&mut self, id: String, body: &Value) {
        self.webhooks.push(Webhook {
            id,
            body: format!("{body:#}").into(),
        });
    }

    fn keep(&mut self, kind: &'static str, id: &str, at: i64, body: &Value) {
        let payment = self.payment_id.clone();
        self.records.push(Record {
            kind,
            id: id.to_owned(),
            payment,
            at,
            body: body.clone(),
        });
    }
}

pub(super) fn mac(key: &[u8], parts: &[&[u8]]) -> [u8; 32] {
    let mac = Hmac::<Sha256>::new_from_slice(key).expect("HMAC takes any key length");
    parts
        .iter()
        .fold(mac, |mac, part| mac.chain_update(part))
        .finalize()
        .into_bytes()
        .into()
}

fn base64_mac(key: &[u8], parts: &[&[u8]]) -> String {
    BASE64_STANDARD.encode(mac(key, parts))
}
