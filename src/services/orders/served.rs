//! The accounts at which an order can be paid. They decide its default mode, and whether it must
//! name its accounts.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use crate::config::Config;
use crate::db::{self, Session};
use crate::domain::account::{Account, Mode};
use crate::domain::order::registration::Request;
use crate::domain::order::terms::Accounts;
use crate::providers;
use crate::services::fleet::Fleet;

/// Under load, groups follow each other much faster than replicas change.
const FRESH_FOR: Duration = Duration::from_millis(50);

pub struct ServedAccounts {
    /// Those that book payments, here or on any other replica.
    booking: BTreeSet<Account>,
    is_any_live: bool,
}

impl ServedAccounts {
    pub async fn read(conn: &mut Session, config: &Config) -> db::Result<Self> {
        let fleet = Fleet::read(conn).await?;
        let mut configured = fleet.accounts(config);
        if configured.is_empty() {
            // A command that has no configuration, while no replica runs.
            configured = db::accounts::ever_served(conn).await?;
        }

        let mut booking = BTreeSet::new();
        for account in configured.into_iter().filter(books_payments) {
            booking.extend(where_it_books(conn, account).await?);
        }

        let is_any_live = fleet.is_any_endpoint_live(conn, config).await?;
        Ok(Self {
            booking,
            is_any_live,
        })
    }

    pub fn default_mode(&self) -> Mode {
        if self.is_any_live {
            Mode::Live
        } else {
            Mode::Test
        }
    }

    /// Whose payments the requested order takes. The error says what the app has to change.
    pub fn accounts_of(&self, request: &Request, mode: Mode) -> Result<Accounts, String> {
        let in_mode = self.booking.iter().filter(|account| account.mode == mode);
        Accounts::choose(request.accounts.as_ref(), &in_mode.collect())
    }
}

/// The last [`ServedAccounts`] that were read.
#[derive(Clone, Default)]
pub struct LastReading(Arc<Mutex<Option<Reading>>>);

struct Reading {
    began_at: Instant,
    config: Arc<Config>,
    accounts: Arc<ServedAccounts>,
}

impl LastReading {
    /// Reads them again, unless they are fresh and of the same configuration.
    pub async fn or_read(
        &self,
        conn: &mut Session,
        config: &Arc<Config>,
    ) -> db::Result<Arc<ServedAccounts>> {
        if let Some(last) = &*self.0.lock().expect("no holder panics")
            && last.began_at.elapsed() < FRESH_FOR
            && Arc::ptr_eq(&last.config, config)
        {
            return Ok(last.accounts.clone());
        }

        let began_at = Instant::now();
        let accounts = Arc::new(ServedAccounts::read(conn, config).await?);
        *self.0.lock().expect("no holder panics") = Some(Reading {
            began_at,
            config: config.clone(),
            accounts: accounts.clone(),
        });
        Ok(accounts)
    }
}

/// Where every payment is booked in a sub-account, it is those that can be two shops. They are not
/// in the configuration, so only their money shows them.
async fn where_it_books(conn: &mut Session, account: Account) -> db::Result<Vec<Account>> {
    if providers::always_has_sub_account(&account.provider) {
        let sub_accounts = db::accounts::outermost_sub_accounts(conn, &account).await?;
        if !sub_accounts.is_empty() {
            return Ok(sub_accounts);
        }
    }
    Ok(vec![account])
}

fn books_payments(account: &Account) -> bool {
    providers::named(&account.provider).is_some_and(|provider| provider.profile().is_booked)
}
