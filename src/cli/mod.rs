//! The command line.

mod audit;
mod completions;
mod conflicts;
mod correction;
mod dead_letters;
mod deliveries;
mod dev;
mod drill;
mod environment;
mod events;
mod export;
mod health;
mod ledger;
mod mismatches;
mod output;
mod payments;
mod providers;
mod reconcile;
mod reload;
mod restore;
mod retention;
mod running_dev;
mod send;
mod serve;
mod service;
mod status;
mod time_zone;
mod verify;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::config::ConfigError;
use crate::telemetry::logs;
use environment::Environment;

/// Receives payment webhooks and makes each one count exactly once.
#[derive(Parser)]
#[command(
    version,
    max_term_width = 110,
    after_help = "DATABASE_URL names the database. To try it without one, use `dev`.\n\nExample: hookledger dev"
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
    Doctor(status::Doctor),
    Health(health::Health),
    Providers(providers::Providers),
    Verify(verify::Verify),
    Send(send::Send),
    Drill(drill::Drill),
    Reconcile(reconcile::Reconcile),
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
    /// The present state of each payment
    #[command(
        subcommand,
        after_help = "Example: hookledger payments list --status refunded"
    )]
    Payments(payments::Payments),
    /// The transfers that were booked
    #[command(subcommand, after_help = "Example: hookledger ledger balances")]
    Ledger(ledger::Ledger),
    /// Payments whose facts do not add up, or that differ from the provider's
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
    Refusals(status::Refusals),
    /// What operators have done, when and why
    #[command(subcommand, after_help = "Example: hookledger actions list")]
    Actions(status::Actions),
    Completions(completions::Completions),
}

/// The check failed, and the command has already printed how.
#[derive(Debug, thiserror::Error)]
#[error("the check failed")]
struct CheckFailed;

/// Runs the command in the process's arguments. The status is 0 if all is well, 1 if a check failed or
/// something was not found, and 2 for wrong usage or configuration.
pub fn run() -> ExitCode {
    let cli = Cli::parse();
    let logs = match cli.command {
        Command::Serve(_) => logs::for_service("warn,hookledger=info"),
        Command::Dev(_) => logs::for_service("warn"),
        _ => logs::for_command(),
    };
    // Unoptimised builds have very large frames in nested async calls.
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .enable_all()
        .thread_stack_size(8 << 20)
        .build()
        .expect("the async runtime starts");
    let result = runtime.block_on(dispatch(cli));
    runtime.shutdown_background();
    drop(logs);
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) if error.is::<CheckFailed>() => ExitCode::FAILURE,
        Err(error) if output::is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {}", output::printable_lines(&format!("{error:#}")));
            ExitCode::from(if error.is::<ConfigError>() { 2 } else { 1 })
        }
    }
}

async fn dispatch(cli: Cli) -> anyhow::Result<()> {
    let env = Environment::new(cli.config, cli.json);
    match cli.command {
        Command::Dev(command) => command.run(&env).await,
        Command::Serve(command) => command.run(&env).await,
        Command::Migrate(command) => command.run(&env).await,
        Command::Health(command) => command.run(&env).await,
        Command::Providers(command) => command.run(&env),
        Command::Verify(command) => command.run(&env),
        Command::Send(command) => command.run(&env).await,
        Command::Reconcile(command) => command.run(&env).await,
        Command::Restore(command) => command.run(&env).await,
        Command::Audit(command) => command.run(&env).await,
        Command::Rebuild(command) => command.run(&env).await,
        Command::Mismatches(command) => command.run(&env).await,
        Command::Deliveries(command) => command.run(&env).await,
        Command::Status(command) => command.run(&env).await,
        Command::Doctor(command) => command.run(&env).await,
        Command::Prune(command) => command.run(&env).await,
        Command::Erase(command) => command.run(&env).await,
        Command::Conflicts(command) => command.run(&env).await,
        Command::Refusals(command) => command.run(&env).await,
        Command::Actions(command) => command.run(&env).await,
        Command::Drill(command) => command.run(&env).await,
        Command::Events(command) => command.run(&env).await,
        Command::DeadLetters(command) => command.run(&env).await,
        Command::Payments(command) => command.run(&env).await,
        Command::Ledger(command) => command.run(&env).await,
        Command::Completions(command) => command.run(),
    }
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    fn check_examples(command: &clap::Command, path: &str) {
        let help = command
            .get_after_help()
            .map(ToString::to_string)
            .unwrap_or_default();
        let (_, example) = help
            .split_once("Example: ")
            .unwrap_or_else(|| panic!("{path} has no example"));
        let words = shlex::split(
            &example
                .split("\n\n")
                .next()
                .unwrap()
                .split(" > ")
                .next()
                .unwrap()
                .replace("\\\n", ""),
        )
        .unwrap();
        let words: Vec<_> = words
            .into_iter()
            .skip_while(|word| word != "hookledger")
            .collect();
        assert!(words.join(" ").starts_with(path), "{path}: {example}");
        if let Err(error) = Cli::try_parse_from(words) {
            panic!("{path}: {error}");
        }
        command
            .get_subcommands()
            .for_each(|sub| check_examples(sub, &format!("{path} {}", sub.get_name())));
    }

    #[test]
    fn every_command_has_an_example_of_itself_that_parses() {
        check_examples(&Cli::command(), "hookledger");
    }
}
