//! `orders`.

use anyhow::{Result, bail};
use serde_json::{Value, json};

use super::environment::Environment;
use super::output::{Output, not_found, printable};
use super::views::{ListCommand, describe};
use crate::config::ConfigError;
use crate::domain::account::Mode;
use crate::domain::money::Currency;
use crate::domain::order::message::OrderSummary;
use crate::services::browse::orders::Order;
use crate::services::{self, Context, orders};
use crate::views::Detail;
use crate::views::orders::OrderDetail;

#[derive(clap::Subcommand)]
pub enum Orders {
    Expect(Expect),
    /// List orders, newest first
    #[command(after_help = "Example: hookledger orders list --status underpaid")]
    List(ListCommand<Order>),
    Show(Show),
}

/// Register what an order is to be paid, before or after its payment
///
/// The same again changes nothing. Other terms replace the old ones while nothing is captured.
#[derive(clap::Args)]
#[command(after_help = "Example: hookledger orders expect order-1042 --amount 1250 --currency USD")]
pub struct Expect {
    /// Your ID of the order, as its payments carry it
    reference: String,
    /// In whole minor units: 1250 is $12.50
    #[arg(long, value_name = "N", allow_hyphen_values = true)]
    amount: String,
    /// An ISO 4217 code, such as USD
    #[arg(long, value_name = "CODE")]
    currency: String,
    /// live or test. By default live, or test where no endpoint is live
    #[arg(long)]
    mode: Option<Mode>,
    /// Count only this account's payments, as `account` or `provider:account`. It can be repeated
    #[arg(long = "account", value_name = "NAME")]
    accounts: Vec<String>,
}

/// Explain one order: its payments, which of them count, and their events on one timeline
#[derive(clap::Args)]
#[command(after_help = "Example: hookledger orders show order-1042")]
pub struct Show {
    /// Your ID of the order
    reference: String,
    /// live or test, where both have an order with this reference
    #[arg(long)]
    mode: Option<Mode>,
}

impl Orders {
    pub async fn run(self, env: &Environment) -> Result<()> {
        let context = env.connect().await?;
        match self {
            Self::Expect(expect) => expect.run(&context, env.out).await,
            Self::List(list) => list.run(&context, env.out).await,
            Self::Show(show) => show.run(&context, env.out).await,
        }
    }
}

impl Expect {
    async fn run(self, context: &Context, out: Output) -> Result<()> {
        let body = self.request_body().to_string();
        match orders::register(context, &self.reference, body.as_bytes()).await {
            Ok(order) => out.show(&order, in_words),
            Err(services::Error::Invalid(problem)) => bail!(ConfigError::new(problem)),
            Err(error) => Err(error.into()),
        }
    }

    /// The body that the API would get, so that both check it alike and keep the same evidence.
    fn request_body(&self) -> Value {
        let amount = match self.amount.parse() {
            Ok(number) => Value::Number(number),
            Err(_) => json!(self.amount),
        };
        let mut body = json!({ "currency": self.currency, "amount": amount });
        if let Some(mode) = self.mode {
            body["mode"] = json!(mode);
        }
        if !self.accounts.is_empty() {
            body["accounts"] = json!(self.accounts);
        }
        body
    }
}

/// Like `The live order order-1042 expects $12.50, and is open.`
fn in_words(order: &OrderSummary) -> String {
    let currency: Currency = order.currency.parse().expect("it is a known code");
    printable(&format!(
        "The {} order {} expects {}, and is {}.",
        order.mode,
        order.reference,
        currency.pretty(order.amount),
        order.status
    ))
}

impl Show {
    async fn run(self, context: &Context, out: Output) -> Result<()> {
        let reference = &self.reference;
        let found = context.find_orders(reference, self.mode).await?;
        let detail = match found.as_slice() {
            [] => None,
            [order] => OrderDetail::read(context, order.id).await?,
            [one, other] if one.reference != other.reference => {
                bail!("{reference} names several orders, which differ in case. Give one exactly")
            }
            _ => bail!("{reference} is both a live and a test order. Choose one with --mode"),
        };

        match detail {
            Some(detail) => out.show(&detail, describe),
            None => Err(not_found("order", reference)),
        }
    }
}
