//! What `dev` prints once it is running: where things are, and what to try.

use super::folder::DevFolder;
use super::month::SampleMonth;
use super::samples::Samples;
use crate::cli::environment::{Environment, local_url};
use crate::cli::output::fields;
use crate::config::Config;
use crate::http::admin::login_link;

/// The destination that `--forward-to` adds.
pub const FORWARD_DESTINATION: &str = "forward";

pub fn text(config: &Config, folder: &DevFolder, samples: &Samples, env: &Environment) -> String {
    let places = places(config, folder);
    let mut banner = format!("Hookledger is running. Ctrl-C stops it.\n\n{places}\n\n");

    banner += &what_is_booked(samples);

    let program = program_name();
    banner += "In another terminal, try:\n\n";
    banner += &format!("  {program} payments list\n");
    banner += &format!("  {program} send --story refunded\n");

    let price = "--amount 2500 --currency USD";
    banner += "\nOr register an order, pay it, and see how it stands:\n\n";
    banner += &format!("  {program} orders expect order-1 {price}\n");
    banner += &format!("  {program} send --reference order-1 {price}\n");
    banner += &format!("  {program} orders list\n");

    banner += "\nOr play a subscription, and see how it stands:\n\n";
    banner += &format!("  {program} send --story failed-renewal --reference user-1\n");
    banner += &format!("  {program} subscriptions list\n");

    if let Some(month) = &samples.month {
        banner += &about_the_month(month, program);
    }

    if env.names_a_database() {
        banner += "\nDATABASE_URL is set. `dev` ignores it, but other commands will use it until \
                   you unset it.\n";
    }
    banner
}

fn about_the_month(month: &SampleMonth, program: &str) -> String {
    let payments = month.payment_ids.len();
    let name = month.first_day.format("%B");
    format!(
        "\nOr follow {payments} older payments to the bank. {name} ties out, and one later deposit \
         does not:\n\n  {program} payouts list\n  {program} payouts show {}\n",
        month.short_payout_id
    )
}

/// Like `14 test payments, 3 orders and 3 subscriptions are booked. `
fn what_is_booked(samples: &Samples) -> String {
    let kinds = [
        (samples.payments, "test payments"),
        (samples.orders, "orders"),
        (samples.subscriptions, "subscriptions"),
    ];
    let made = kinds.iter().filter(|(count, _)| *count > 0);
    let counts: Vec<_> = made
        .map(|(count, kind)| format!("{count} {kind}"))
        .collect();
    match counts.split_last() {
        None => String::new(),
        Some((only, [])) => format!("{only} are booked. "),
        Some((last, others)) => format!("{} and {last} are booked. ", others.join(", ")),
    }
}

/// A table of the addresses and files that the user may need.
fn places(config: &Config, folder: &DevFolder) -> String {
    let mut places = Vec::new();

    let server_url = local_url(config.server.listen);
    for name in config.endpoints.keys() {
        places.push(("  Webhooks", format!("{server_url}/webhooks/{name}")));
    }
    let app = config.destinations.get(FORWARD_DESTINATION);
    if let Some(url) = app.and_then(|app| app.written_url()) {
        places.push(("  Your app", url.to_string()));
    }

    let psql = format!("psql \"$(cat '{}')\"", folder.database_url_file().display());
    places.extend([
        ("  Console", console_url(config)),
        ("  SQL", psql),
        (
            "  App secret",
            folder.app_secret_file().display().to_string(),
        ),
        ("  App token", folder.app_token_file().display().to_string()),
        ("  Data", folder.path().display().to_string()),
    ]);
    fields(&places)
}

/// The link signs its user in, if there is an admin token.
fn console_url(config: &Config) -> String {
    let admin_url = local_url(config.admin.listen);
    let Ok(Some(token)) = config.admin_token() else {
        return admin_url;
    };
    admin_url + &login_link(&token)
}

fn program_name() -> &'static str {
    // Under `cargo run`, the binary is not on the PATH.
    if std::env::var_os("CARGO_PKG_NAME").is_some() {
        "cargo run -q --"
    } else {
        "hookledger"
    }
}
