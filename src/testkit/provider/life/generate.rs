//! Makes a life from a name and a seed.

use rand::RngExt;

use super::abilities::BillingAbilities;
use super::name::LifeName;
use super::script::Script;
use super::{Life, arbitrary};
use crate::testkit::provider::random::{SeededRng, pick, seeded_rng};
use crate::testkit::provider::story::{
    ChosenPrice, Currency, DAY_SECONDS, Price, ReferencePlace, date_of,
};

const PERIOD_DAYS: i64 = 30;
const SECONDS_BETWEEN_STEPS: i64 = 3 * DAY_SECONDS;
/// A life ends this long before its seed's date, so that a look-up is clearly newer than its events.
const QUIET_SECONDS: i64 = 15;
/// Keeps the streams of lives apart from those of payments, which are below 2^40.
const FIRST_STREAM: u64 = 1 << 40;
/// For a provider that takes any.
const USUAL_CURRENCIES: &[&str] = &["USD", "EUR", "GBP", "JPY"];

impl BillingAbilities {
    /// The life at `index` among those of this name and seed, in one of `currencies` unless a price
    /// is chosen. `None` for a named life that cannot happen at this provider.
    pub fn life(
        self,
        name: LifeName,
        seed: u64,
        index: u32,
        currencies: &[&'static str],
        chosen: Option<ChosenPrice>,
    ) -> Option<Life> {
        let stream = FIRST_STREAM | (name as u64) << 32 | u64::from(index);
        let rng = &mut seeded_rng(seed, stream);

        let drawn_currency = draw_currency(name, currencies, rng);
        let currency = chosen.map_or(drawn_currency, |chosen| chosen.currency);
        let drawn_amount = pick(rng, &[900, 1500, 2900, 4900]) * currency.price_step;
        let chosen_amount = chosen.and_then(|chosen| chosen.amount);
        let own_seed = rng.random();
        let mut script = Script::new(Life {
            seed: own_seed,
            customer_seed: own_seed,
            currency: currency.code,
            base_price: Price {
                amount: chosen_amount.unwrap_or(drawn_amount),
                step: currency.price_step,
            },
            period_days: PERIOD_DAYS,
            reference: format!("user-{}-{index}", rng.random_range(100_000..1_000_000)),
            reference_place: ReferencePlace::Usual,
            steps: Vec::new(),
        });

        if let Some(changes) = name.changes(self.pausing) {
            for change in changes {
                if !self.allow(change) {
                    return None;
                }
                script.add(change, SECONDS_BETWEEN_STEPS);
            }
        } else {
            script.life.period_days = arbitrary::PERIOD_DAYS;
            arbitrary::draw_steps(&mut script, self, rng);
        }
        Some(script.life.ending_at(date_of(seed) - QUIET_SECONDS))
    }
}

fn draw_currency(name: LifeName, currencies: &[&'static str], rng: &mut SeededRng) -> Currency {
    let currencies = match currencies {
        [] => USUAL_CURRENCIES,
        listed => listed,
    };
    let code = match name {
        LifeName::RandomSubscription => pick(rng, currencies),
        _ => currencies[0],
    };
    Currency::new(code, 1)
}
