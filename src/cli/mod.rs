//! The command line.

mod access;
mod activity;
mod audit;
mod bank;
mod billing;
mod completions;
mod conflicts;
mod correction;
mod dead_letters;
mod deliveries;
mod dev;
mod doctor;
mod drill;
mod effects;
mod environment;
mod events;
mod export;
mod health;
mod journal;
mod ledger;
mod listen;
mod mismatches;
mod months;
mod orders;
mod output;
mod payments;
mod payouts;
mod providers;
mod reconcile;
mod reload;
mod restore;
mod retention;
mod running_dev;
mod sample;
mod send;
mod serve;
mod service;
mod settlement;
mod status;
mod time_zone;
mod verify;
mod views;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::config::ConfigError;
use crate::telemetry::logs;
use environment::Environment;

/// Unoptimised builds have very large frames in nested async calls.
const THREAD_STACK_BYTES: usize = 8 << 20;
/// The exit status for wrong usage or configuration, as clap has it.
const WRONG_USAGE: u8 = 2;

/// Receives payment webhooks and makes each one count exactly once.
#[derive(Parser)]
#[command(
    version,
    max_term_width = 110,
    after_help = "DATABASE_URL names the database. To try it without one, use `dev`.\n\n\
                  Example: hookledger dev"
)]
struct Cli {
    /// The configuration file
    #[arg(
        long,
        global = true,
        env = "HOOKLEDGER_CONFIG",
        value_name = "FILE",
        help_heading = "Global options"
    )]
    config: Option<PathBuf>,
    /// Print JSON instead of tables
    #[arg(long, global = true, help_heading = "Global options")]
    json: bool,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Dev(dev::Dev),
    Serve(serve::Serve),
    Migrate(serve::Migrate),
    Status(status::Status),
    Doctor(doctor::Doctor),
    Health(health::Health),
    Providers(providers::Providers),
    Verify(verify::Verify),
    Send(send::Send),
    Listen(listen::Listen),
    Drill(drill::Drill),
    Reconcile(reconcile::Reconcile),
    /// Read fees, payouts and balances from the provider
    #[command(
        subcommand,
        after_help = "Example: hookledger settlement sync --endpoint shop --since 30d"
    )]
    Settlement(settlement::Settlement),
    Restore(restore::Restore),
    Audit(audit::Audit),
    Rebuild(audit::Rebuild),
    Prune(retention::Prune),
    Erase(retention::Erase),
    /// Every accepted event, and what became of it
    #[command(
        subcommand,
        after_help = "Example: hookledger events list --status failed"
    )]
    Events(events::Events),
    /// The events that could not be applied
    #[command(subcommand, after_help = "Example: hookledger dead-letters causes")]
    DeadLetters(dead_letters::DeadLetters),
    /// What your app expects to be paid, and how each order stands
    #[command(
        subcommand,
        after_help = "Example: hookledger orders list --status underpaid"
    )]
    Orders(orders::Orders),
    /// The present state of each payment
    #[command(
        subcommand,
        after_help = "Example: hookledger payments list --status refunded"
    )]
    Payments(payments::Payments),
    /// The present state of each subscription
    #[command(
        subcommand,
        after_help = "Example: hookledger subscriptions list --status past_due"
    )]
    Subscriptions(billing::Subscriptions),
    /// The present state of each invoice
    #[command(
        subcommand,
        after_help = "Example: hookledger invoices list --status open"
    )]
    Invoices(billing::Invoices),
    /// All that belongs to one customer
    #[command(
        subcommand,
        after_help = "Example: hookledger customers show cus_NffrFeUfNV2Hib"
    )]
    Customers(billing::Customers),
    /// What the providers send to your bank, and what each payout is made of
    #[command(subcommand, after_help = "Example: hookledger payouts list")]
    Payouts(payouts::Payouts),
    /// Each movement of your balance at a provider, with its fee
    #[command(
        subcommand,
        after_help = "Example: hookledger settlement-lines list --kind fee"
    )]
    SettlementLines(payouts::SettlementLines),
    /// The transfers that were booked
    #[command(subcommand, after_help = "Example: hookledger ledger balances")]
    Ledger(ledger::Ledger),
    /// Bank statements, and the payouts that they deposit
    #[command(
        subcommand,
        after_help = "Example: hookledger bank import january.xml --bank-account main"
    )]
    Bank(bank::Bank),
    /// The ledger with fees, payouts and deposits, for your books
    #[command(
        subcommand,
        after_help = "Example: hookledger journal export --month 2026-01"
    )]
    Journal(journal::Journal),
    /// Which months are closed, and what is unexplained in the others
    #[command(subcommand, after_help = "Example: hookledger months list")]
    Months(months::Months),
    /// Facts that do not add up, states in doubt, and orders that are not paid as expected
    #[command(subcommand, after_help = "Example: hookledger mismatches list")]
    Mismatches(mismatches::Mismatches),
    /// Messages on their way to your app
    #[command(
        subcommand,
        after_help = "Example: hookledger deliveries list --failed"
    )]
    Deliveries(deliveries::Deliveries),
    /// Bodies that came under a known event ID with other content
    #[command(subcommand, after_help = "Example: hookledger conflicts list")]
    Conflicts(conflicts::Conflicts),
    /// The requests that were refused in the last week, and why
    #[command(subcommand, after_help = "Example: hookledger refusals list")]
    Refusals(activity::Refusals),
    /// Who has done what, logged in or opened a body
    #[command(subcommand, after_help = "Example: hookledger actions list")]
    Actions(activity::Actions),
    /// The tokens of the API and the console
    #[command(
        subcommand,
        after_help = "Example: hookledger tokens create shop --role app"
    )]
    Tokens(access::Tokens),
    /// Who is logged in to the console
    #[command(subcommand, after_help = "Example: hookledger sessions list")]
    Sessions(access::Sessions),
    Completions(completions::Completions),
}

/// The check failed, and the command has already printed how.
#[derive(Debug, thiserror::Error)]
#[error("the check failed")]
struct CheckFailed;

/// Runs the command in the process's arguments. The status is 0 if all is well, 1 if a check failed
/// or something was not found, and 2 for wrong usage or configuration.
pub fn run() -> ExitCode {
    let cli = Cli::parse();
    let logs = match cli.command {
        Command::Serve(_) => logs::for_service("warn,hookledger=info"),
        Command::Dev(_) => logs::for_service("warn"),
        _ => logs::for_command(),
    };

    let runtime = tokio::runtime::Builder::new_multi_thread()
        .enable_all()
        .thread_stack_size(THREAD_STACK_BYTES)
        .build()
        .expect("the async runtime starts");
    let result = runtime.block_on(dispatch(cli));
    runtime.shutdown_background();
    // This flushes the log, so that an error is the last thing printed.
    drop(logs);

    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => report(&error),
    }
}

/// Prints the error if there is anything left to say, and gives the exit status.
fn report(error: &anyhow::Error) -> ExitCode {
    if error.is::<CheckFailed>() {
        return ExitCode::FAILURE;
    }
    if output::is_closed_pipe(error) {
        return ExitCode::SUCCESS;
    }

    eprintln!("error: {}", output::printable_lines(&format!("{error:#}")));
    if error.is::<ConfigError>() {
        ExitCode::from(WRONG_USAGE)
    } else {
        ExitCode::FAILURE
    }
}

async fn dispatch(cli: Cli) -> anyhow::Result<()> {
    let env = Environment::new(cli.config, cli.json);
    match cli.command {
        Command::Dev(command) => command.run(&env).await,
        Command::Serve(command) => command.run(&env).await,
        Command::Migrate(command) => command.run(&env).await,
        Command::Status(command) => command.run(&env).await,
        Command::Doctor(command) => command.run(&env).await,
        Command::Health(command) => command.run(&env).await,
        Command::Providers(command) => command.run(&env),
        Command::Verify(command) => command.run(&env),
        Command::Send(command) => command.run(&env).await,
        Command::Listen(command) => command.run(&env).await,
        Command::Drill(command) => command.run(&env).await,
        Command::Reconcile(command) => command.run(&env).await,
        Command::Settlement(command) => command.run(&env).await,
        Command::Restore(command) => command.run(&env).await,
        Command::Audit(command) => command.run(&env).await,
        Command::Rebuild(command) => command.run(&env).await,
        Command::Prune(command) => command.run(&env).await,
        Command::Erase(command) => command.run(&env).await,
        Command::Events(command) => command.run(&env).await,
        Command::DeadLetters(command) => command.run(&env).await,
        Command::Orders(command) => command.run(&env).await,
        Command::Payments(command) => command.run(&env).await,
        Command::Subscriptions(command) => command.run(&env).await,
        Command::Invoices(command) => command.run(&env).await,
        Command::Customers(command) => command.run(&env).await,
        Command::Payouts(command) => command.run(&env).await,
        Command::SettlementLines(command) => command.run(&env).await,
        Command::Ledger(command) => command.run(&env).await,
        Command::Bank(command) => command.run(&env).await,
        Command::Journal(command) => command.run(&env).await,
        Command::Months(command) => command.run(&env).await,
        Command::Mismatches(command) => command.run(&env).await,
        Command::Deliveries(command) => command.run(&env).await,
        Command::Conflicts(command) => command.run(&env).await,
        Command::Refusals(command) => command.run(&env).await,
        Command::Actions(command) => command.run(&env).await,
        Command::Tokens(command) => command.run(&env).await,
        Command::Sessions(command) => command.run(&env).await,
        Command::Completions(command) => command.run(),
    }
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    /// The example's words from `hookledger` on, without a redirection.
    fn words_of(example: &str) -> Vec<String> {
        let paragraph = example.split("\n\n").next().unwrap();
        let command_line = paragraph.split(" > ").next().unwrap();
        let words = shlex::split(&command_line.replace("\\\n", "")).unwrap();
        words
            .into_iter()
            .skip_while(|word| word != "hookledger")
            .collect()
    }

    fn check_examples(command: &clap::Command, path: &str) {
        let help = command.get_after_help().map(ToString::to_string);
        let help = help.unwrap_or_default();
        let Some((_, example)) = help.split_once("Example: ") else {
            panic!("{path} has no example");
        };

        let words = words_of(example);
        assert!(words.join(" ").starts_with(path), "{path}: {example}");
        if let Err(error) = Cli::try_parse_from(words) {
            panic!("{path}: {error}");
        }

        for subcommand in command.get_subcommands() {
            check_examples(subcommand, &format!("{path} {}", subcommand.get_name()));
        }
    }

    #[test]
    fn every_command_has_an_example_of_itself_that_parses() {
        check_examples(&Cli::command(), "hookledger");
    }
}
