//! From stored bytes to what they mean, under today's configuration.

use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::config::Config;
use crate::db::events::Event;
use crate::domain::Timestamp;
use crate::domain::account::Account;
use crate::domain::failure::{Failure, Reason};
use crate::domain::message::Announce;
use crate::domain::outcome::Source;
use crate::providers::{self, Meaning, StoredEvent, Untranslatable};

/// An event whose body was erased means what it meant before.
pub fn meaning(config: &Config, event: &Event) -> Result<Meaning, Untranslatable> {
    let Some(body) = &event.body else {
        let gone = || Failure::Permanent(Reason::Unreadable, "the body was erased".into()).into();
        return event.outcome.evidence.clone().map(Meaning::Proves).ok_or_else(gone);
    };
    let reference_from = config.endpoints.get(&event.endpoint).and_then(|e| e.reference_from.as_deref());
    translate(&event.account, event.source, body, event.received_at, reference_from)
}

pub fn translate(
    account: &Account,
    source: Source,
    body: &[u8],
    received_at: Timestamp,
    reference_from: Option<&str>,
) -> Result<Meaning, Untranslatable> {
    // Transient, since a newer replica may know it.
    let unknown =
        || Failure::Transient(format!("this release does not know the provider {}", account.provider));
    let provider = providers::named(&account.provider).ok_or_else(unknown)?;
    let stored = StoredEvent { body, mode: account.mode, received_at, reference_from };
    let read = || match provider.api().filter(|_| source == Source::Lookup) {
        Some(api) => providers::api::translate_lookup(api, &stored),
        None => provider.translate(&stored),
    };
    catch_unwind(AssertUnwindSafe(read)).unwrap_or_else(|_| Err(panicked().into()))
}

pub fn panicked() -> Failure {
    Failure::Permanent(Reason::Crashed, "applying the event panicked; the log has the place".into())
}

pub fn announcement(config: &Config, event: &Event) -> Announce {
    let configured = config.endpoints.get(&event.endpoint).and_then(|endpoint| endpoint.announce_from);
    Announce {
        cause: event.source.cause(),
        from: if event.quiet { Some(Timestamp::MAX_UTC) } else { configured },
    }
}
