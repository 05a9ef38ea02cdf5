//! Four weeks of one Stripe account, followed to the bank through kills and outages.
//!
//! These scenarios have a system of their own, since they compare whole ledger accounts. The first
//! two weeks meet one fault at a time, and the other two meet a load.

mod comparisons;
mod faults;
mod shop;

use anyhow::Result;

use super::final_checks;
use super::load::LoadSize;
use crate::testkit::drill::checks::Checklist;
use crate::testkit::drill::system::{ConfigChanges, SystemUnderTest};
use crate::testkit::drill::write_pause::release_held_writes;
use crate::testkit::provider::settlement::{Fault, Period};
use comparisons::{NO_ACCOUNT_DIFFERS, NO_PAYOUT_DIFFERS};
use shop::{STRIPE, Shop};

const WEEK_SECONDS: i64 = 7 * 86_400;
/// The period has one payment for so many webhooks of the load, within these bounds.
const DELIVERIES_A_PAYMENT: u64 = 15;
const FEWEST_PAYMENTS: u64 = 100;
const MOST_PAYMENTS: u64 = 5_000;
/// A sync begins again after each fault, so it meets only so many.
const MOST_FAULTS: u64 = 20;

/// Those that leave every account as it truly is.
const PLANTED: [Fault; 3] = [Fault::ShortDeposit, Fault::LostPayout, Fault::UnknownLine];

/// The period ends at the Unix time `end`.
pub async fn run(
    system: &SystemUnderTest,
    end: i64,
    size: LoadSize,
    checks: &mut Checklist<'_>,
) -> Result<()> {
    let payments = (size.deliveries / DELIVERIES_A_PAYMENT).clamp(FEWEST_PAYMENTS, MOST_PAYMENTS);
    let period = Period::new(system.seed, end - 4 * WEEK_SECONDS, end, payments as u32);
    let books = STRIPE.settle(&period.with_faults(&PLANTED))?;
    let halfway = end - 2 * WEEK_SECONDS;

    system.service.configure(ConfigChanges {
        reads_settlement: true,
        ..ConfigChanges::default()
    })?;
    system.service.restart().await?;

    check_single_faults(&Shop::open(system, books.at(halfway)), checks).await;

    let shop = Shop::open(system, books);
    let faults = size.faults.div_ceil(2).min(MOST_FAULTS);
    let scenario = format!("Webhooks, syncs and statements with {faults} faults");
    let observed = faults::under_load(&shop, halfway, faults).await;
    checks.add(&scenario, faults::ALL_FINISHED, observed);

    check_the_end(&shop, checks).await;
    Ok(())
}

async fn check_single_faults(shop: &Shop<'_>, checks: &mut Checklist<'_>) {
    let observed = faults::payouts_told_backwards(shop).await;
    let scenario = "Payouts' webhooks reversed and repeated";
    checks.add(scenario, "0 have another status", observed);

    let observed = faults::killed_in_sync(shop).await;
    let expected = "0 transfers written; resumed: the provider's balance";
    repair_after(shop.system, &observed).await;
    checks.add("Sync killed before its transfers", expected, observed);

    let observed = faults::api_fails_in_sync(shop).await;
    let expected = "finished; 0 new lines";
    checks.add("Read API fails during a sync", expected, observed);

    let observed = faults::killed_in_import(shop).await;
    let expected = "0 entries written; again: each entry once";
    repair_after(shop.system, &observed).await;
    checks.add(
        "Statement's import killed in its commit",
        expected,
        observed,
    );
}

async fn check_the_end(shop: &Shop<'_>, checks: &mut Checklist<'_>) {
    let observed = comparisons::differing_accounts(shop).await;
    let scenario = "Each account of the journal equals the truth";
    checks.add(scenario, NO_ACCOUNT_DIFFERS, observed);

    let observed = comparisons::differing_payouts(shop).await;
    let scenario = "Each payout and its deposit equal the truth";
    checks.add(scenario, NO_PAYOUT_DIFFERS, observed);

    let observed = comparisons::named_faults(shop).await;
    let scenario = "Short deposit, lost payout and unknown line";
    checks.add(scenario, "3 named with their amounts; 0 others", observed);

    let observed = faults::all_again(shop).await;
    checks.add("All again, in every format", "0 new transfers", observed);

    let observed = final_checks::audit(shop.system).await;
    checks.add("audit of the journal", "0 differences", observed);
}

/// A scenario that failed halfway may have left writes held, and the service dead.
async fn repair_after(system: &SystemUnderTest, observed: &Result<String>) {
    if observed.is_err() {
        _ = release_held_writes(&system.database).await;
        _ = system.service.restart().await;
    }
}
