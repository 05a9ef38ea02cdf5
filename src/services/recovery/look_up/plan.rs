//! Decides which accounts are asked, and what. It has no I/O.

use std::collections::{BTreeMap, BTreeSet};

use super::known::{Known, account_of};
use super::request::LookUp;
use crate::config::Config;
use crate::db::browse::payments::Payment;
use crate::domain::account::Account;
use crate::providers;
use crate::providers::api::IdShape;
use crate::providers::endpoint::Endpoint;
use crate::services::Error;
use crate::services::findings::{Note, NoteKind};

/// All that one account is asked.
pub struct Inquiry<'a> {
    /// Its key is used.
    pub endpoint: &'a Endpoint,
    pub account: Account,
    /// Our payments that are asked about again.
    pub payments: Vec<&'a Payment>,
    /// Ask whether the ID is one of the provider's own.
    pub by_id: bool,
    /// Search for the ID as an order's reference.
    pub by_reference: bool,
}

pub struct Plan<'a> {
    config: &'a Config,
    named_endpoint: Option<&'a Endpoint>,
    pub inquiries: BTreeMap<Account, Inquiry<'a>>,
    /// Of the accounts that should be asked, and cannot be.
    pub notes: Vec<Note>,
}

impl<'a> Plan<'a> {
    pub fn new(
        config: &'a Config,
        request: &LookUp,
        named_endpoint: Option<&'a Endpoint>,
        known: &'a Known,
    ) -> Result<Self, Error> {
        let accounts = accounts_in_scope(config, request, named_endpoint);
        if accounts.is_empty() {
            return Err(Error::Refused(
                "no endpoint that books payments fits the look-up. Check the configuration, and \
                 any endpoint, provider, account or mode that you gave"
                    .to_owned(),
            ));
        }

        let mut plan = Self {
            config,
            named_endpoint,
            inquiries: BTreeMap::new(),
            notes: Vec::new(),
        };
        for payment in &known.payments {
            if let Some(inquiry) = plan.inquiry(&account_of(payment)) {
                inquiry.payments.push(payment);
            }
        }

        if known.is_reference {
            plan.search(&accounts);
        } else if !known.is_payment {
            plan.guess(&accounts, &request.id);
        }
        Ok(plan)
    }

    /// For an ID that we have never seen. One with a provider's own prefix is taken at its word.
    /// Any other can be an ID without a prefix, or a reference.
    fn guess(&mut self, accounts: &[Account], id: &str) {
        let with_shape = |shape| {
            let has_shape = move |account: &&Account| shape_at(account, id) == shape;
            accounts.iter().filter(has_shape)
        };

        let mut candidates: Vec<&Account> = with_shape(IdShape::Own).collect();
        if candidates.is_empty() {
            candidates = with_shape(IdShape::Possible).collect();
            self.search(accounts);
        }
        for account in candidates {
            if let Some(inquiry) = self.inquiry(account) {
                inquiry.by_id = true;
            }
        }
    }

    fn search(&mut self, accounts: &[Account]) {
        for account in accounts {
            let Some(endpoint) = self.endpoint_to_ask(account) else {
                continue;
            };
            let api = endpoint
                .provider
                .api()
                .expect("the endpoint has a key for it");
            if let Err(why) = api.check_search(endpoint.settings.reference_from.as_deref()) {
                self.notes
                    .push(Note::new(account, NoteKind::NotSearched, why));
            } else if let Some(inquiry) = self.inquiry(account) {
                inquiry.by_reference = true;
            }
        }
    }

    /// The account's inquiry, which is begun if need be. `None` if the account cannot be asked.
    fn inquiry(&mut self, account: &Account) -> Option<&mut Inquiry<'a>> {
        let endpoint = self.endpoint_to_ask(account)?;
        let inquiry = self.inquiries.entry(account.clone()).or_insert(Inquiry {
            endpoint,
            account: account.clone(),
            payments: Vec::new(),
            by_id: false,
            by_reference: false,
        });
        Some(inquiry)
    }

    /// An endpoint whose key reads the account. If there is none, that is noted.
    fn endpoint_to_ask(&mut self, account: &Account) -> Option<&'a Endpoint> {
        let named = self.named_endpoint.filter(|named| named.settings.has_api);
        if let Some(endpoint) = named.or(self.config.endpoint_with_api(account)) {
            return Some(endpoint);
        }

        let detail = match providers::api_of(&account.provider) {
            Some(_) => {
                "no endpoint of the account has `api`. Add api = { key = { env = \"NAME\" } }"
            }
            None => "this provider has no API that can be asked",
        };
        let note = Note::new(account, NoteKind::NoApi, detail);
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
        None
    }
}

/// Each account once, however many endpoints it has.
fn accounts_in_scope(config: &Config, request: &LookUp, named: Option<&Endpoint>) -> Vec<Account> {
    let mut accounts = BTreeSet::new();
    for endpoint in config.endpoints.values() {
        let is_wanted = named.is_none_or(|named| named.name == endpoint.name);
        if is_wanted && endpoint.provider.profile().is_booked {
            accounts.extend(request.account_under(&endpoint.account));
        }
    }
    accounts.into_iter().collect()
}

fn shape_at(account: &Account, id: &str) -> IdShape {
    match providers::api_of(&account.provider) {
        Some(api) => api.id_shape(id, account.mode),
        None => IdShape::Possible,
    }
}
