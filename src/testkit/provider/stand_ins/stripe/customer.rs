//! The details that move no money. They vary as real ones do, so that bodies compress no better.

use rand::RngExt;

use super::ids::base62;
use super::json::{Json, object};
use crate::testkit::provider::random::{SeededRng, pick, seeded_rng};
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
const GOODS: [&str; 5] = [
    "Espresso grinder",
    "Wool blanket",
    "Trail shoes",
    "Desk lamp",
    "Field guide",
];
const TOWNS: [Town; 5] = [
    Town::new("US", "Portland", Some("OR")),
    Town::new("US", "Austin", Some("TX")),
    Town::new("DE", "Köln", None),
    Town::new("FR", "Nantes", None),
    Town::new("ES", "Málaga", None),
];
const CARDS: [Card; 4] = [
    Card::new("visa", "4242"),
    Card::new("visa", "5556"),
    Card::new("mastercard", "4444"),
    Card::new("amex", "0005"),
];
/// How many characters of a token one random number gives.
const DIGITS_A_DRAW: usize = 10;

#[derive(Clone, Copy)]
pub struct Town {
    pub country: &'static str,
    city: &'static str,
    state: Option<&'static str>,
}

impl Town {
    const fn new(country: &'static str, city: &'static str, state: Option<&'static str>) -> Self {
        Self {
            country,
            city,
            state,
        }
    }
}

#[derive(Clone, Copy)]
pub struct Card {
    pub brand: &'static str,
    pub last4: &'static str,
}

impl Card {
    const fn new(brand: &'static str, last4: &'static str) -> Self {
        Self { brand, last4 }
    }
}

pub struct Customer {
    pub town: Town,
    pub card: Card,
    pub id: String,
    pub name: String,
    pub email: String,
    pub phone: String,
    street: String,
    pub postal_code: String,
    pub purchase: String,
    pub cart: String,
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
        let mut drawn = Self::draw(&mut story.incidental_rng());
        let Some(billed) = story.billed else {
            drawn.purchase = description(story, &drawn.purchase);
            return drawn;
        };

        let purchase = if billed.is_first {
            "Subscription creation"
        } else {
            "Subscription update"
        };
        Self {
            purchase: purchase.to_owned(),
            risk_score: drawn.risk_score,
            authorization_code: drawn.authorization_code,
            network_transaction_id: drawn.network_transaction_id,
            client_token: drawn.client_token,
            receipt_token: drawn.receipt_token,
            ..Self::subscriber(billed.customer_seed)
        }
    }

    /// The same customer for every payment of a subscription.
    pub fn subscriber(customer_seed: u64) -> Self {
        Self::draw(&mut seeded_rng(customer_seed, 0))
    }

    fn draw(rng: &mut SeededRng) -> Self {
        // The fields are drawn in the order in which they are written here, which must not change.
        Self {
            town: pick(rng, &TOWNS),
            card: pick(rng, &CARDS),
            id: format!("cus_{}", token(rng, 14)),
            name: format!("{} {}", pick(rng, &GIVEN_NAMES), pick(rng, &FAMILY_NAMES)),
            email: format!("customer{}@example.com", rng.random_range(1000..10_000_000)),
            phone: fictional_phone_number(rng),
            street: format!("{} {}", rng.random_range(1..2000), pick(rng, &STREETS)),
            postal_code: rng.random_range(10_000..100_000).to_string(),
            purchase: pick(rng, &GOODS).to_owned(),
            cart: format!("{:032x}", rng.random::<u128>()),
            exp_month: rng.random_range(1..=12),
            exp_year: rng.random_range(2030..2036),
            fingerprint: token(rng, 16),
            risk_score: rng.random_range(0..65),
            authorization_code: rng.random_range(100_000..1_000_000).to_string(),
            network_transaction_id: rng.random_range(10_u64.pow(14)..10_u64.pow(15)).to_string(),
            client_token: token(rng, 25),
            receipt_token: token(rng, 110),
        }
    }

    pub fn address(&self) -> Json<'_> {
        object! {
            "city": self.town.city,
            "country": self.town.country,
            "line1": &self.street,
            "line2": Json::Null,
            "postal_code": &self.postal_code,
            "state": self.town.state,
        }
    }

    pub fn shipping(&self) -> Json<'_> {
        object! {
            "address": self.address(),
            "carrier": Json::Null,
            "name": &self.name,
            "phone": &self.phone,
            "tracking_number": Json::Null,
        }
    }
}

fn description(story: &Story, goods: &str) -> String {
    if story.reference_path() == Some("description") {
        return story.reference.clone();
    }
    format!("{goods} ({})", story.reference)
}

fn fictional_phone_number(rng: &mut SeededRng) -> String {
    let area_code = rng.random_range(201..990);
    let line = rng.random_range(10..100);
    format!("+1{area_code}55501{line}")
}

fn token(rng: &mut SeededRng, length: usize) -> String {
    let mut token = String::with_capacity(length);
    while token.len() < length {
        let digits = (length - token.len()).min(DIGITS_A_DRAW);
        token.push_str(&base62(rng.random(), digits));
    }
    token
}
