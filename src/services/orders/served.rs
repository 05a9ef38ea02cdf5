//! The accounts at which an order can be paid. They decide its default mode, and whether it must
//! name its accounts.

use std::collections::BTreeSet;

use crate::config::Config;
use crate::db::{self, Session};
use crate::domain::account::{Account, Mode};
use crate::domain::order::registration::Request;
use crate::domain::order::terms::Accounts;
use crate::providers;
use crate::services::fleet::Fleet;

pub struct ServedAccounts {
    /// Those that book payments, here or on any other replica.
    booking: BTreeSet<Account>,
    is_any_live: bool,
}

impl ServedAccounts {
    pub async fn read(conn: &mut Session, config: &Config) -> db::Result<Self> {
        let fleet = Fleet::read(conn).await?;
        let mut booking = fleet.accounts(config);
        if booking.is_empty() {
            // A command that has no configuration, while no replica runs.
            booking = db::accounts::ever_served(conn).await?;
        }
        booking.retain(books_payments);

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

fn books_payments(account: &Account) -> bool {
    providers::named(&account.provider).is_some_and(|provider| provider.profile().is_booked)
}
