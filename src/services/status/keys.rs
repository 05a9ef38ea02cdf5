//! The table of signing keys: those that have verified a webhook, and those that are configured.

use crate::config::{Config, Keys};
use crate::providers::endpoint::OnUnsigned;
use crate::services::browse::operations::KeyUse;
use crate::services::lookups::HINTS_KEY_ID;

/// Completes the rows of the keys that have been `used`, and sorts them by endpoint.
pub fn list(config: &Config, loaded: &Keys, used: Vec<KeyUse>) -> Vec<KeyUse> {
    let mut rows = used;
    for (endpoint, credentials) in &loaded.endpoints {
        for key in &credentials.keys {
            let row = row_of(&mut rows, endpoint, &key.id);
            row.configured = true;
            row.until = key.until;
        }
    }

    // Hints are listed like a key, so an endpoint that takes them has a row even before the first.
    for endpoint in config.endpoints.values() {
        if endpoint.on_unsigned == OnUnsigned::Hint {
            row_of(&mut rows, &endpoint.name, HINTS_KEY_ID);
        }
    }

    rows.sort_by(|a, b| a.endpoint.cmp(&b.endpoint));
    rows
}

/// Finds a key's row, or adds one that says that it was never used.
fn row_of<'r>(rows: &'r mut Vec<KeyUse>, endpoint: &str, key_id: &str) -> &'r mut KeyUse {
    let existing = rows
        .iter()
        .position(|row| row.endpoint == endpoint && row.key_id == key_id);
    if let Some(index) = existing {
        return &mut rows[index];
    }

    rows.push(KeyUse {
        endpoint: endpoint.to_owned(),
        key_id: key_id.to_owned(),
        last_used_at: None,
        configured: false,
        until: None,
    });
    rows.last_mut().expect("a row was just added")
}

impl KeyUse {
    /// Whether the row is about a key, not hints, and this process does not have that key.
    pub fn is_unloaded(&self) -> bool {
        !self.configured && self.key_id != HINTS_KEY_ID
    }
}
