//! Stripe's resources, and the parameters that each of them takes.

use super::refusals::{invalid_parameter, no_such_object};
use crate::testkit::provider::stand_ins::common::Refusal;

pub const DEFAULT_PAGE_SIZE: usize = 10;
const LARGEST_PAGE: i64 = 100;

/// A kind of object that the API serves under `/v1/NAME`.
pub struct Resource {
    pub name: &'static str,
    /// The parameters by which its list finds the objects of one parent.
    filters: &'static [&'static str],
    /// The others that narrow its list, besides `created`.
    conditions: &'static [&'static str],
    expandable: &'static [&'static str],
}

static RESOURCES: [Resource; 11] = [
    Resource {
        name: "payment_intents",
        filters: &[],
        conditions: &[],
        expandable: &["latest_charge"],
    },
    Resource {
        name: "charges",
        filters: &["payment_intent"],
        conditions: &[],
        expandable: &[
            "payment_intent",
            "balance_transaction",
            "failure_balance_transaction",
        ],
    },
    Resource {
        name: "refunds",
        filters: &["payment_intent", "charge"],
        conditions: &[],
        expandable: &[
            "payment_intent",
            "charge",
            "balance_transaction",
            "failure_balance_transaction",
        ],
    },
    Resource {
        name: "disputes",
        filters: &["payment_intent", "charge"],
        conditions: &[],
        expandable: &["payment_intent", "charge"],
    },
    Resource {
        name: "events",
        filters: &[],
        conditions: &["type", "types[]"],
        expandable: &[],
    },
    Resource {
        name: "subscriptions",
        filters: &["customer"],
        conditions: &[
            "status",
            "price",
            "current_period_end[gt]",
            "current_period_end[gte]",
            "current_period_end[lt]",
            "current_period_end[lte]",
        ],
        expandable: &["latest_invoice"],
    },
    Resource {
        name: "invoices",
        filters: &["customer", "subscription"],
        conditions: &["status"],
        expandable: &["payments"],
    },
    Resource {
        name: "invoice_payments",
        filters: &["invoice", "payment[payment_intent]"],
        conditions: &["status", "payment[type]"],
        expandable: &["invoice"],
    },
    Resource {
        name: "balance_transactions",
        filters: &["currency", "payout", "source", "type"],
        conditions: &["ending_before"],
        expandable: &["source", "source.charge", "source.payment_intent"],
    },
    Resource {
        name: "payouts",
        filters: &[],
        conditions: &[
            "ending_before",
            "status",
            "arrival_date[gt]",
            "arrival_date[gte]",
            "arrival_date[lt]",
            "arrival_date[lte]",
        ],
        expandable: &["balance_transaction", "failure_balance_transaction"],
    },
    // Only the sessions of subscriptions are listed.
    Resource {
        name: "checkout/sessions",
        filters: &["customer", "subscription"],
        conditions: &["status"],
        expandable: &[],
    },
];

#[derive(Default)]
pub struct Parameters<'a> {
    /// The fields to replace by their objects.
    pub expansions: Vec<&'a str>,
    /// Such as `charge=ch_…`.
    pub filters: Vec<String>,
    /// Names and values, such as `status` and `open`.
    pub conditions: Vec<(&'a str, &'a str)>,
    pub starting_after: Option<&'a str>,
    pub limit: Option<usize>,
    pub created_from: Option<i64>,
    pub created_before: Option<i64>,
}

impl Resource {
    pub fn named(name: &str) -> Result<&'static Self, Refusal> {
        let found = RESOURCES.iter().find(|resource| resource.name == name);
        found.ok_or_else(|| no_such_object(name))
    }

    /// Reads the query of a request for one object, which may only expand fields.
    pub fn object_parameters<'a>(
        &self,
        query: &'a [(String, String)],
    ) -> Result<Parameters<'a>, Refusal> {
        let mut parameters = Parameters::default();
        for (name, value) in query {
            if !is_expansion(name) {
                return Err(invalid_parameter(name));
            }
            parameters.expansions.push(self.expanded_field(value, "")?);
        }
        Ok(parameters)
    }

    /// Reads the query of a request for a list.
    pub fn list_parameters<'a>(
        &self,
        query: &'a [(String, String)],
    ) -> Result<Parameters<'a>, Refusal> {
        let mut parameters = Parameters::default();
        for (name, value) in query {
            let number = || value.parse::<i64>().map_err(|_| invalid_parameter(name));
            match name.as_str() {
                "limit" => parameters.limit = Some(page_size(number()?)?),
                "starting_after" => parameters.starting_after = Some(value),
                "created[gte]" => parameters.created_from = Some(number()?),
                "created[gt]" => parameters.created_from = Some(number()?.saturating_add(1)),
                "created[lt]" => parameters.created_before = Some(number()?),
                "created[lte]" => parameters.created_before = Some(number()?.saturating_add(1)),
                _ if is_expansion(name) => {
                    parameters
                        .expansions
                        .push(self.expanded_field(value, "data.")?);
                }
                filter if self.filters.contains(&filter) => {
                    parameters.filters.push(format!("{filter}={value}"));
                }
                _ if self.has_condition(name) => parameters.conditions.push((name, value)),
                _ => return Err(invalid_parameter(name)),
            }
        }

        let has = |wanted| query.iter().any(|(name, _)| name == wanted);
        if has("payment[payment_intent]") && !has("payment[type]") {
            return Err(invalid_parameter("payment[type]"));
        }
        Ok(parameters)
    }

    /// The members of a list can be numbered: `types[0]` is one of `types[]`.
    fn has_condition(&self, name: &str) -> bool {
        let unnumbered = name.replace(|character: char| character.is_ascii_digit(), "");
        self.conditions.contains(&unnumbered.as_str())
    }

    /// The field that an expansion's path names after `prefix`.
    fn expanded_field<'a>(&self, path: &'a str, prefix: &str) -> Result<&'a str, Refusal> {
        match path.strip_prefix(prefix) {
            Some(field) if self.expandable.contains(&field) => Ok(field),
            _ => Err(invalid_parameter(path)),
        }
    }
}

fn is_expansion(name: &str) -> bool {
    name.starts_with("expand[")
}

fn page_size(limit: i64) -> Result<usize, Refusal> {
    if !(1..=LARGEST_PAGE).contains(&limit) {
        return Err(invalid_parameter("limit"));
    }
    Ok(limit as usize)
}
