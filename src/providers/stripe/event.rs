//! Reads the fields that a Stripe event has around its object: its key, account and version.

use crate::domain::failure::Failure;
use crate::providers::json::Object;

/// From this API version on, a released authorisation is no longer reported as a refund.
const BASIL_VERSION: &str = "2025-03-31";

/// What tells one event from all others.
pub struct EventKey {
    pub id: String,
    /// The connected account or organisation's member that the event names.
    pub account: Option<String>,
}

impl EventKey {
    pub fn read(event: &Object) -> Result<Self, Failure> {
        let account = named_account(event)?;
        let id = event.get("id").id()?;
        Ok(Self { id, account })
    }
}

fn named_account(event: &Object) -> Result<Option<String>, Failure> {
    for name in ["account", "user_id", "context"] {
        let field = event.get(name);
        if field.is_present() {
            // A context is a path of accounts, which ends in the one that the event is about.
            let path = field.id()?;
            return Ok(path.rsplit('/').next().map(str::to_owned));
        }
    }
    Ok(None)
}

/// Whether the event only names its object, where a snapshot event holds it.
pub fn is_thin(event: &Object) -> bool {
    event.get("object").is("v2.core.event")
}

/// An organisation's events have a `context` even for a member's own payments, which that member's
/// key reads as its own. A connected account's events also have `account`. For a thin event, only
/// its look-up can tell the two apart.
pub fn is_of_organization_member(event: &Object) -> bool {
    let is_connected = event.get("account").is_present() || event.get("user_id").is_present();
    let context = event.get("context").id();
    let names_one_account = context.is_ok_and(|path| !path.contains('/'));
    names_one_account && !is_connected && !is_thin(event)
}

/// Whether the event's API version reports a released authorisation as a refund.
pub fn reports_release_as_refund(event: &Object) -> bool {
    match event.get("api_version").text() {
        // A version begins with its date, so versions sort as text.
        Ok(version) => version.as_str() < BASIL_VERSION,
        // An event without a version counts as an old one.
        Err(_) => true,
    }
}
