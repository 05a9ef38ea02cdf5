//! Secrets come from the environment or from files, never from the configuration itself.

use std::env::VarError;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::values::{Instant, Name};
use crate::domain::secret::Secret;
use crate::providers::endpoint::Key;

const SEVERAL_WORDS: &str = "holds a blank or a second line. Keep only the one secret there";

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
    words(text).any(has_secret_prefix)
        || (random && (mixed_case || text.chars().all(|c| c.is_ascii_hexdigit())))
}

/// Each word, with the character that ends it.
fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split_inclusive(|c| !in_word(c))
}

fn in_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || "_+/".contains(c)
}

fn has_secret_prefix(word: &str) -> bool {
    let mut rests = [
        "whsec_",
        "sk_",
        "rk_",
        "test_sk_",
        "live_sk_",
        "live_gsk_",
        "pdl_",
        "rzp_",
    ]
    .iter()
    .filter_map(|prefix| word.strip_prefix(prefix));
    rests.any(|rest| rest.starts_with(in_word))
}

/// Errors quote keys and values, and a secret can be pasted into any of them.
pub fn without_secrets(message: &str) -> String {
    let hide = |word: &str| match has_secret_prefix(word) {
        true => format!("<secret>{}", word.trim_start_matches(in_word)),
        false => word.to_owned(),
    };
    words(message).map(hide).collect()
}

/// For a secret that is made by a machine, where a blank means that more than the secret was pasted.
pub fn one_word(secret: &str) -> Result<(), &'static str> {
    if secret.contains(char::is_whitespace) {
        Err(SEVERAL_WORDS)
    } else {
        Ok(())
    }
}

/// Guesses at it are not limited.
pub fn admin_token(secret: &str) -> Result<(), &'static str> {
    one_word(secret)?;
    if secret.len() < 16 {
        Err("has under 16 characters. Make one with `openssl rand -hex 24`")
    } else {
        Ok(())
    }
}

impl SecretSource {
    pub fn in_file(path: PathBuf) -> Self {
        Self {
            env: None,
            file: Some(path),
            id: None,
            until: None,
        }
    }

    /// The same for two sources that name one variable or file.
    pub fn location(&self) -> String {
        format!("{:?}", (&self.env, &self.file))
    }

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
            _ if secret.starts_with(['"', '\'', '“', '‘', '„', '«', '`']) => {
                Err("is in quotes. Remove them")
            }
            _ if secret.contains('\0') => Err("is not UTF-8 text. Save it as UTF-8"),
            _ if secret.contains(['…', '•']) => {
                Err("is shortened or masked. Reveal it, and copy all of it")
            }
            _ if secret
                .contains(|c| matches!(c, '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}')) =>
            {
                Err("holds an invisible character. Copy it again")
            }
            _ if secret.contains(char::is_control) && !secret.contains("-----BEGIN") => {
                Err(SEVERAL_WORDS)
            }
            _ => check(secret),
        };
        problem.map_err(|problem| format!("{origin} {problem}"))?;
        Ok(Key::new(
            self.id.clone().map(|id| id.0),
            Secret::new(secret),
            self.until.map(|until| until.0),
        ))
    }

    fn read(&self, folder: &Path) -> Result<(String, String), String> {
        let misplaced =
            |key| format!("`{key}` seems to hold the secret itself. Give the {key} that holds it");
        match (&self.env, &self.file) {
            (Some(name), None) => match std::env::var(name) {
                Ok(text) => Ok((name.clone(), text)),
                Err(VarError::NotUnicode(_)) => Err(format!("{name} is not UTF-8 text")),
                Err(_) if looks_like_a_secret(name) => Err(misplaced("env")),
                Err(_) if name.is_empty() || name.contains(['$', '%', '=', ' ']) => {
                    Err("`env` takes only the variable's name, like { env = \"STRIPE_WEBHOOK_SECRET\" }"
                        .to_owned())
                }
                Err(_) => Err(format!("{name} is not set. Export it, or use {{ file = \"…\" }}")),
            },
            (None, Some(file)) => {
                let path = folder.join(file);
                match std::fs::read_to_string(&path) {
                    Ok(text) => Ok((path.display().to_string(), text)),
                    Err(_) if looks_like_a_secret(&file.to_string_lossy()) => Err(misplaced("file")),
                    Err(error) => Err(format!("cannot read {}: {error}", path.display())),
                }
            }
            _ => Err("needs exactly one of `env` and `file`".to_owned()),
        }
    }
}
