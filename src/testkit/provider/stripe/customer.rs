//! The details that move no money. They vary as real ones do, so that bodies compress no better.

use rand::RngExt;

use super::ids::base62;
use crate::testkit::provider::generate::{Dice, dice, pick};
use crate::testkit::provider::json::{Json, object};
use crate::testkit::provider::story::Story;

const GIVEN_NAMES: [&str; 8] = [
    "Ada", "Björn", "Chloé", "Dev", "Emeka", "Farah", "지우", "Hana",
];
const FAMILY_NAMES: [&str; 6] = [
    "Sample",
    "Tester",
    "Mustermann",
    "Exemple",
    "Prøve",
    "O'Demo",
];
const STREETS: [&str; 5] = [
    "Harbour Road",
    "Mill Lane",
    "Orchard Avenue",
    "Station Street",
    "Canal Walk",
];
const TOWNS: [(&str, &str, Option<&str>); 5] = [
    ("US", "Portland", Some("OR")),
    ("US", "Austin", Some("TX")),
    ("DE", "Köln", None),
    ("FR", "Nantes", None),
    ("ES", "Málaga", None),
];
const GOODS: [&str; 5] = [
    "Espresso grinder",
    "Wool blanket",
    "Trail shoes",
    "Desk lamp",
    "Field guide",
];
const CARDS: [(&str, &str); 4] = [
    ("visa", "4242"),
    ("visa", "5556"),
    ("mastercard", "4444"),
    ("amex", "0005"),
];

pub(super) struct Customer {
    pub id: String,
    pub name: String,
    pub email: String,
    pub phone: String,
    pub country: &'static str,
    city: &'static str,
    state: Option<&'static str>,
    street: String,
    pub postal_code: String,
    pub purchase: String,
    pub cart: String,
    pub brand: &'static str,
    pub last4: &'static str,
    pub exp_month: i64,
    pub exp_year: i64,
    pub fingerprint: String,
    pub risk_score: i64,
    pub authorization_code: String,
    pub network_transaction_id: String,
    pub client_token: String,
    pub receipt_token: String,
}

impl Customer {
    pub fn of(story: &Story) -> Self {
        let dice = &mut dice(story.seed, !story.serial);
        let (country, city, state) = pick(dice, &TOWNS);
        let (brand, last4) = pick(dice, &CARDS);
        Self {
            id: format!("cus_{}", token(dice, 14)),
            name: format!("{} {}", pick(dice, &GIVEN_NAMES), pick(dice, &FAMILY_NAMES)),
            email: format!(
                "customer{}@example.com",
                dice.random_range(1000..10_000_000)
            ),
            phone: format!(
                "+1{}55501{}",
                dice.random_range(201..990),
                dice.random_range(10..100)
            ),
            country,
            city,
            state,
            street: format!("{} {}", dice.random_range(1..2000), pick(dice, &STREETS)),
            postal_code: dice.random_range(10_000..100_000).to_string(),
            purchase: format!("{} ({})", pick(dice, &GOODS), story.reference),
            cart: format!("{:032x}", dice.random::<u128>()),
            brand,
            last4,
            exp_month: dice.random_range(1..=12),
            exp_year: dice.random_range(2030..2036),
            fingerprint: token(dice, 16),
            risk_score: dice.random_range(0..65),
            authorization_code: dice.random_range(100_000..1_000_000).to_string(),
            network_transaction_id: dice
                .random_range(10_u64.pow(14)..10_u64.pow(15))
                .to_string(),
            client_token: token(dice, 25),
            receipt_token: token(dice, 110),
        }
    }

    pub fn address(&self) -> Json<'_> {
        object! {
            "city": self.city, "country": self.country, "line1": &self.street, "line2": Json::Null,
            "postal_code": &self.postal_code, "state": self.state,
        }
    }

    pub fn shipping(&self) -> Json<'_> {
        object! {
            "address": self.address(), "carrier": Json::Null, "name": &self.name, "phone": &self.phone,
            "tracking_number": Json::Null,
        }
    }
}

fn token(dice: &mut Dice, length: usize) -> String {
    (0..length)
        .step_by(10)
        .map(|done| base62(dice.random(), (length - done).min(10)))
        .collect()
}
