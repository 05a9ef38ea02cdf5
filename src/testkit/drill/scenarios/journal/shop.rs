//! What a shop does to follow its money: it gets webhooks, syncs, and imports statements.

use anyhow::Result;
use futures_util::{StreamExt, TryStreamExt, stream};
use serde_json::Value;

use crate::testkit::drill::system::SystemUnderTest;
use crate::testkit::provider::settlement::{Books, Statement, StatementFormat};
use crate::testkit::provider::stripe::ApiVersion;
use crate::testkit::provider::{Dialect, Webhook};

pub const STRIPE: Dialect = Dialect::Stripe(ApiVersion::Basil);
const ENDPOINT: &str = "asking";
const CLIENTS: usize = 16;

/// The words of a command.
pub struct CommandLine(String);

impl CommandLine {
    pub fn words(&self) -> Vec<&str> {
        self.0.split(' ').collect()
    }
}

pub struct Shop<'a> {
    pub system: &'a SystemUnderTest,
    pub books: Books,
}

impl<'a> Shop<'a> {
    /// Moves the provider's API to the books' time.
    pub fn open(system: &'a SystemUnderTest, books: Books) -> Self {
        system.provider.api.record_books(&books, STRIPE);
        Self { system, books }
    }

    /// Sends each until it is acknowledged, several at a time.
    pub async fn deliver(&self, webhooks: Vec<Webhook>) -> Result<()> {
        let sender = &self.system.webhooks;
        stream::iter(webhooks)
            .map(Ok)
            .try_for_each_concurrent(CLIENTS, |webhook| async move {
                sender.deliver_to(ENDPOINT, &webhook.body).await
            })
            .await
    }

    /// It always reads from the start, since all the provider's lines are dated in the past.
    pub fn sync_command(&self) -> CommandLine {
        let since = self.books.period().start;
        CommandLine(format!(
            "settlement sync --endpoint {ENDPOINT} --since {since}"
        ))
    }

    /// Gives the account's summary.
    pub async fn sync(&self) -> Result<Value> {
        let command = self.sync_command();
        let summaries = self.system.service.run_check(&command.words()).await?;
        Ok(summaries[0].clone())
    }

    /// Writes the statement's file, and gives the command that imports it.
    pub fn import_command(
        &self,
        statement: &Statement,
        format: StatementFormat,
    ) -> Result<CommandLine> {
        let name = statement.currency.to_lowercase();
        let file = format!("{name}.{}", format.extension());
        self.system
            .service
            .write_file(&file, &statement.write(format))?;
        Ok(CommandLine(format!(
            "bank import {file} --bank-account {name} --yes"
        )))
    }

    /// Imports each bank account's statement, from the start until now.
    pub async fn import_statements(&self, format: StatementFormat) -> Result<()> {
        for statement in self.books.statements() {
            let command = self.import_command(&statement, format)?;
            self.system.service.run_command(&command.words()).await?;
        }
        Ok(())
    }

    /// Waits until all that has arrived is booked, posted, checked and matched.
    pub async fn wait_until_settled(&self) -> Result<()> {
        let database = &self.system.database;
        database.wait_for_workers().await?;
        database
            .wait_until_empty("settlement_work WHERE waits_for IS NULL")
            .await
    }
}
