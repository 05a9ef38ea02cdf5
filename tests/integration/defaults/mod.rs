//! What the shortest configuration does: the app hears only what it should act on, and no money is mixed or lost.

mod accounts;
mod forwarding;
mod history;
mod leaked_key;
mod message_ids;
mod modes;
mod references;
mod reports;
mod settings;
mod tls;
