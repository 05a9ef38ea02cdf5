//! The fields of the messages that Hookledger writes itself. A destination's `where` is checked
//! against these, since a mistyped condition would lose messages in silence.

use std::str::FromStr;

use super::account::Mode;
use super::attention;
use super::billing::message::{INVOICE_TYPES, SUBSCRIPTION_TYPES};
use super::billing::state::{InvoiceStatus, SubscriptionStatus};
use super::message::ATTENTION_TYPES;
use super::money::Currency;
use super::order::message::ORDER_TYPES;
use super::order::state::OrderStatus;
use super::payment::message::PAYMENT_TYPES;
use super::payment::state::PaymentStatus;
use super::settlement::message::PAYOUT_TYPES;
use super::settlement::payout::PayoutStatus;
use super::words::UnknownWord;

/// Says why a field can never hold a value.
pub type ValueCheck = fn(&str) -> Result<(), String>;

/// The messages about one kind of thing, which all have the same fields.
pub struct MessageFamily {
    pub name: &'static str,
    pub types: &'static [&'static str],
    /// By their paths within `data`.
    pub fields: &'static [(&'static str, ValueCheck)],
}

pub const FAMILIES: [MessageFamily; 6] = [
    MessageFamily {
        name: "payment",
        types: &PAYMENT_TYPES,
        fields: &[
            ("provider", any_text),
            ("account", any_text),
            ("mode", word_of::<Mode>),
            ("payment_id", any_text),
            ("reference", any_text),
            ("status", word_of::<PaymentStatus>),
            ("currency", currency),
            ("amount", whole_number),
            ("captured", whole_number),
            ("refunded", whole_number),
            ("disputed", whole_number),
            ("customer_id", any_text),
            ("invoice_id", any_text),
            ("subscription_id", any_text),
            ("revision", whole_number),
            ("cause", any_text),
        ],
    },
    MessageFamily {
        name: "order",
        types: &ORDER_TYPES,
        fields: &[
            ("mode", word_of::<Mode>),
            ("reference", any_text),
            ("status", word_of::<OrderStatus>),
            ("currency", currency),
            ("amount", whole_number),
            ("captured", whole_number),
            ("refunded", whole_number),
            ("disputed", whole_number),
            ("revision", whole_number),
            ("cause", any_text),
        ],
    },
    MessageFamily {
        name: "subscription",
        types: &SUBSCRIPTION_TYPES,
        fields: &[
            ("provider", any_text),
            ("account", any_text),
            ("mode", word_of::<Mode>),
            ("subscription_id", any_text),
            ("customer_id", any_text),
            ("reference", any_text),
            ("status", word_of::<SubscriptionStatus>),
            ("provider_status", any_text),
            ("items.price_id", any_text),
            ("items.product_id", any_text),
            ("items.quantity", whole_number),
            ("current_period_end", any_text),
            ("trial_end", any_text),
            ("cancel_at", any_text),
            ("revision", whole_number),
            ("cause", any_text),
        ],
    },
    MessageFamily {
        name: "invoice",
        types: &INVOICE_TYPES,
        fields: &[
            ("provider", any_text),
            ("account", any_text),
            ("mode", word_of::<Mode>),
            ("invoice_id", any_text),
            ("customer_id", any_text),
            ("subscription_id", any_text),
            ("status", word_of::<InvoiceStatus>),
            ("currency", currency),
            ("total", whole_number),
            ("amount_paid", whole_number),
            ("revision", whole_number),
            ("cause", any_text),
        ],
    },
    MessageFamily {
        name: "payout",
        types: &PAYOUT_TYPES,
        fields: &[
            ("provider", any_text),
            ("account", any_text),
            ("mode", word_of::<Mode>),
            ("payout_id", any_text),
            ("status", word_of::<PayoutStatus>),
            ("currency", currency),
            ("amount", whole_number),
            ("arrival_date", any_text),
            ("cause", any_text),
        ],
    },
    MessageFamily {
        name: "attention",
        types: &ATTENTION_TYPES,
        fields: &[
            ("attention_id", any_text),
            ("cause", word_of::<attention::Cause>),
            ("subject", any_text),
            ("problem", any_text),
            ("urgency", urgency),
            ("count", whole_number),
            ("at_stake.currency", currency),
            ("at_stake.amount", whole_number),
            ("test_at_stake.currency", currency),
            ("test_at_stake.amount", whole_number),
            ("advice", any_text),
            ("command", any_text),
            ("url", any_text),
            ("opened_at", any_text),
            ("reminder", whole_number),
        ],
    },
];

fn any_text(_: &str) -> Result<(), String> {
    Ok(())
}

fn word_of<T: FromStr<Err = UnknownWord>>(value: &str) -> Result<(), String> {
    value.parse::<T>().map_err(|error| error.to_string())?;
    Ok(())
}

fn urgency(value: &str) -> Result<(), String> {
    if !["now", "today", "soon"].contains(&value) {
        return Err("expected one of: now, today, soon".to_owned());
    }
    Ok(())
}

/// Values are compared as they are written, so `007` would never match.
fn whole_number(value: &str) -> Result<(), String> {
    match value.parse::<i64>() {
        Ok(number) if number.to_string() == value => Ok(()),
        _ => Err("expected a whole number. Amounts are in minor units".to_owned()),
    }
}

fn currency(value: &str) -> Result<(), String> {
    match value.parse::<Currency>() {
        Ok(currency) if currency.code() == value => Ok(()),
        _ => Err("expected a currency's code in capitals, like \"EUR\"".to_owned()),
    }
}
