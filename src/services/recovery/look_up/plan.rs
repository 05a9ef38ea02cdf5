//! Decides which accounts are asked, and what. It has no I/O.

use std::collections::{BTreeMap, BTreeSet};

use super::known::Known;
use super::orders::RegisteredOrders;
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
        let accounts = accounts_in_scope(config, request, named_endpoint, &known.orders);
        if accounts.is_empty() {
            return Err(Error::Refused(
                "no endpoint that books payments fits the look-up. Check the configuration, any \
                 endpoint, provider, account or mode that you gave, and the order's own accounts"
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
            if let Some(inquiry) = plan.inquiry(&payment.whole_account()) {
                inquiry.payments.push(payment);
            }
        }

        // An ID with a provider's own prefix is taken at its word. It can be a reference too, where
        // a shop names its orders after the provider's.
        let may_be_new_id = !known.is_payment && !request.order;
        let owners = with_shape(&accounts, &request.id, IdShape::Own);
        if may_be_new_id {
            plan.ask_by_id(&owners);
        }

        // Any other that we have never seen can be an ID without a prefix, or a reference.
        let is_unclear = may_be_new_id && !known.is_reference && owners.is_empty();
        if is_unclear {
            plan.ask_by_id(&with_shape(&accounts, &request.id, IdShape::Possible));
        }
        if is_unclear || known.is_reference {
            plan.search(&accounts);
        }
        Ok(plan)
    }

    fn ask_by_id(&mut self, accounts: &[&Account]) {
        for account in accounts {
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
fn accounts_in_scope(
    config: &Config,
    request: &LookUp,
    named: Option<&Endpoint>,
    orders: &RegisteredOrders,
) -> Vec<Account> {
    let mut accounts = BTreeSet::new();
    for endpoint in config.endpoints.values() {
        let is_wanted = named.is_none_or(|named| named.name == endpoint.name);
        if !is_wanted || !endpoint.provider.profile().is_booked {
            continue;
        }
        accounts.extend(request.account_under(&endpoint.account));
        for sub_account in orders.named_sub_accounts() {
            accounts.insert(endpoint.account.with_sub_account(Some(sub_account)));
        }
    }

    accounts
        .retain(|account| can_exist(account) && request.covers(account) && orders.admit(account));
    accounts.into_iter().collect()
}

/// Most APIs know no sub-accounts. Asked for one, they would give the parent account's payment,
/// which would then be booked in both.
pub fn can_exist(account: &Account) -> bool {
    let provider = &account.provider;
    let reads_connected =
        providers::api_of(provider).is_some_and(|api| api.reads_connected_accounts());
    reads_connected || !providers::is_connected_account(account)
}

/// The accounts at whose provider the ID has this shape.
fn with_shape<'a>(accounts: &'a [Account], id: &str, shape: IdShape) -> Vec<&'a Account> {
    let shape_at = |account: &Account| match providers::api_of(&account.provider) {
        Some(api) => api.id_shape(id, account.mode),
        None => IdShape::Possible,
    };
    accounts
        .iter()
        .filter(|account| shape_at(account) == shape)
        .collect()
}
