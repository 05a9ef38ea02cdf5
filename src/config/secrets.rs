//! Secrets come from the environment or from files, never from the configuration itself.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::values::{Instant, Name};
use crate::domain::secret::Secret;
use crate::providers::endpoint::Key;

#[derive(Clone, Deserialize)]
#[serde(
    deny_unknown_fields,
    expecting = "{ env = \"NAME\" } or { file = \"PATH\" }, which keep the secret out of this file"
)]
pub struct SecretSource {
    env: Option<String>,
    file: Option<PathBuf>,
    id: Option<Name>,
    until: Option<Instant>,
}

/// Whether the secret itself seems to stand where its variable or path belongs. Then it is not echoed.
fn looks_like_a_secret(text: &str) -> bool {
    let mixed_case = text.contains(char::is_lowercase) && text.contains(char::is_uppercase);
    let random = text.len() >= 24 && !text.contains(['.', '_', '-']) && !text.starts_with('/');
    let prefixed = ["whsec_", "sk_", "rk_"].iter().any(|prefix| text.trim().starts_with(prefix));
    prefixed || (random && (mixed_case || text.chars().all(|c| c.is_ascii_hexdigit())))
}

impl SecretSource {
    /// Reads the secret, and has `check` judge it. A relative path is taken from `folder`.
    pub fn key(
        &self,
        folder: &Path,
        check: impl Fn(&str) -> Result<(), &'static str>,
    ) -> Result<Key, String> {
        let (origin, text) = self.read(folder)?;
        // Editors add a final newline, and some on Windows a byte order mark.
        let secret = text.trim_start_matches('\u{feff}').trim();
        let problem = match secret {
            "" => Err("is empty. Put the secret there"),
            _ if secret.starts_with(['"', '\'', '“', '‘', '`']) => Err("is in quotes. Remove them"),
            _ if secret.contains(|c: char| c.is_whitespace() || c.is_control()) => {
                Err("holds a blank or a second line. Keep only the one secret there")
            }
            _ => check(secret),
        };
        problem.map_err(|problem| format!("{origin} {problem}"))?;
        Ok(Key::new(self.id.clone().map(|id| id.0), Secret::new(secret), self.until.map(|until| until.0)))
    }

    fn read(&self, folder: &Path) -> Result<(String, String), String> {
        let misplaced =
            |key| format!("`{key}` seems to hold the secret itself. Give the {key} that holds it");
        match (&self.env, &self.file) {
            (Some(name), None) => match std::env::var(name) {
                Ok(text) => Ok((name.clone(), text)),
                Err(_) if looks_like_a_secret(name) => Err(misplaced("env")),
                Err(_) => Err(format!("{name} is not set. Export it, or use {{ file = \"…\" }}")),
            },
            (None, Some(file)) => {
                let path = folder.join(file);
                match std::fs::read_to_string(&path) {
                    Ok(text) => Ok((path.display().to_string(), text)),
                    Err(_) if looks_like_a_secret(&file.to_string_lossy()) => Err(misplaced("file")),
                    Err(error) => {
                        Err(format!("cannot read {}: {error}. It must be a UTF-8 text file", path.display()))
                    }
                }
            }
            _ => Err("needs exactly one of `env` and `file`".to_owned()),
        }
    }
}
