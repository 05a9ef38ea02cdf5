//! Reads and checks secrets. They come from the environment or from files, never from the
//! configuration itself.

use std::env::VarError;
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use serde::Deserialize;

use super::redact::looks_like_a_secret;
use super::values::{DateTime, Name};
use crate::domain::secret::Secret;
use crate::providers::endpoint::Key;

const MIN_TOKEN_LENGTH: usize = 16;
const MIN_SIGNING_KEY_BYTES: usize = 16;
const BYTE_ORDER_MARK: char = '\u{feff}';
const SEVERAL_WORDS: &str = "holds a blank or a second line. Keep only the one secret there";

/// Where a secret is kept.
#[derive(Clone, Deserialize)]
#[serde(
    deny_unknown_fields,
    expecting = "{ env = \"NAME\" } or { file = \"PATH\" }, which keep the secret out of this file"
)]
pub struct SecretSource {
    env: Option<String>,
    file: Option<PathBuf>,
    id: Option<Name>,
    until: Option<DateTime>,
}

/// The content of a variable or file, before it is checked.
struct RawSecret {
    /// The variable's name or the file's path, for errors.
    origin: String,
    text: String,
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

    pub fn in_variable(name: &str) -> Self {
        Self {
            env: Some(name.to_owned()),
            file: None,
            id: None,
            until: None,
        }
    }

    /// A text that is equal for two sources that name the same variable or file.
    pub fn location(&self) -> String {
        format!("{:?}", (&self.env, &self.file))
    }

    /// Reads the secret, and has `check` judge it. A relative path is taken from `folder`.
    pub fn read_key(
        &self,
        folder: &Path,
        check: impl Fn(&str) -> Result<(), &'static str>,
    ) -> Result<Key, String> {
        let raw = match (&self.env, &self.file) {
            (Some(variable), None) => read_variable(variable)?,
            (None, Some(file)) => read_file(folder, file)?,
            _ => return Err("needs exactly one of `env` and `file`".to_owned()),
        };

        // Editors add a final newline, and some on Windows a byte order mark.
        let secret = raw.text.trim_start_matches(BYTE_ORDER_MARK).trim();
        let with_origin = |problem| format!("{} {problem}", raw.origin);
        check_copied_whole(secret).map_err(with_origin)?;
        check(secret).map_err(with_origin)?;

        let id = self.id.clone().map(|id| id.0);
        let until = self.until.map(|until| until.0);
        Ok(Key::new(id, Secret::new(secret), until))
    }
}

fn read_variable(name: &str) -> Result<RawSecret, String> {
    match std::env::var(name) {
        Ok(text) => Ok(RawSecret {
            origin: name.to_owned(),
            text,
        }),
        Err(VarError::NotUnicode(_)) => Err(format!("{name} is not UTF-8 text")),
        Err(VarError::NotPresent) => Err(explain_missing_variable(name)),
    }
}

fn explain_missing_variable(name: &str) -> String {
    if is_the_secret_itself(name) {
        return holds_the_secret_itself("env");
    }
    if name.is_empty() || name.contains(['$', '%', '=', ' ']) {
        let example = "{ env = \"STRIPE_WEBHOOK_SECRET\" }";
        return format!("`env` takes only the variable's name, like {example}");
    }
    format!("{name} is not set. Export it, or use {{ file = \"…\" }}")
}

fn read_file(folder: &Path, file: &Path) -> Result<RawSecret, String> {
    let path = folder.join(file);
    let origin = path.display().to_string();

    match std::fs::read_to_string(&path) {
        Ok(text) => Ok(RawSecret { origin, text }),
        Err(_) if is_the_secret_itself(&file.to_string_lossy()) => {
            Err(holds_the_secret_itself("file"))
        }
        Err(error) => Err(format!("cannot read {origin}: {error}")),
    }
}

/// A destination's URL and a private key are secrets too.
fn is_the_secret_itself(place: &str) -> bool {
    looks_like_a_secret(place) || place.contains("://") || place.contains("-----BEGIN")
}

fn holds_the_secret_itself(key: &str) -> String {
    format!("`{key}` seems to hold the secret itself. Give the {key} that holds it")
}

/// Finds the mistakes that are made in copying any secret from a dashboard.
fn check_copied_whole(secret: &str) -> Result<(), &'static str> {
    if secret.is_empty() {
        return Err("is empty. Put the secret there");
    }
    if secret.starts_with(['"', '\'', '“', '‘', '„', '«', '`']) {
        return Err("is in quotes. Remove them");
    }
    if secret.contains('\0') {
        return Err("is not UTF-8 text. Save it as UTF-8");
    }
    if secret.contains(['…', '•']) {
        return Err("is shortened or masked. Reveal it, and copy all of it");
    }
    if secret.contains(is_invisible) {
        return Err("holds an invisible character. Copy it again");
    }

    let is_pem = secret.contains("-----BEGIN");
    if secret.contains(char::is_control) && !is_pem {
        return Err(SEVERAL_WORDS);
    }
    Ok(())
}

/// Characters of zero width, and marks of text direction.
fn is_invisible(character: char) -> bool {
    matches!(
        character,
        '\u{200b}'..='\u{200f}' | '\u{2060}' | BYTE_ORDER_MARK
    )
}

/// In a secret that a machine has made, a blank means that more than the secret was pasted.
pub fn check_one_word(secret: &str) -> Result<(), &'static str> {
    if secret.contains(char::is_whitespace) {
        return Err(SEVERAL_WORDS);
    }
    Ok(())
}

/// A token must be long, since guesses at it are only slowed down.
pub fn check_token(secret: &str) -> Result<(), &'static str> {
    check_one_word(secret)?;
    if secret.len() < MIN_TOKEN_LENGTH {
        return Err("has under 16 characters. Make one with `openssl rand -hex 24`");
    }
    Ok(())
}

/// The HMAC key in a destination's secret, which Standard Webhooks writes as `whsec_` and base64.
pub fn decode_signing_secret(secret: &str) -> Result<Vec<u8>, &'static str> {
    let base64 = secret.strip_prefix("whsec_").unwrap_or(secret);
    match STANDARD_NO_PAD.decode(base64.trim_end_matches('=')) {
        Ok(key) if key.len() >= MIN_SIGNING_KEY_BYTES => Ok(key),
        _ => Err("is not whsec_ and at least 16 bytes in base64. \
                  Make one with: echo whsec_$(openssl rand -base64 32)"),
    }
}
