//! Errors that name the file, the line and the key.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::secrets::without_secrets;

/// Wrong usage or configuration: the program exits with status 2.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct ConfigError(String);

impl ConfigError {
    pub fn new(message: impl Into<String>) -> Self {
        Self(message.into())
    }
}

#[derive(Default)]
pub struct Document {
    path: PathBuf,
    text: String,
}

impl Document {
    pub fn read(path: &Path) -> Result<Self, ConfigError> {
        let text = std::fs::read_to_string(path).map_err(|error| {
            ConfigError(format!(
                "cannot read {}: {error}. The configuration is a TOML file in UTF-8.",
                path.display()
            ))
        })?;
        if text.contains('\0') {
            return Err(ConfigError(format!(
                "{} is not UTF-8 text. Save it as UTF-8.",
                path.display()
            )));
        }
        Ok(Self {
            path: path.to_owned(),
            text,
        })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(Path::new(""))
    }

    /// The source line is never quoted, since someone may have put a secret there.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, ConfigError> {
        let toml = toml::Deserializer::parse(&self.text).map_err(|error| {
            let offset = error.span().map(|span| span.start);
            let problem = format!("{}{}", error.message(), syntax_remedy(error.message()));
            self.located(offset, "this is not valid TOML", problem)
        })?;
        serde_path_to_error::deserialize(toml).map_err(|error| {
            let offset = error.inner().span().map(|span| span.start);
            self.located(
                offset,
                &error.path().to_string(),
                without_value(error.inner().message()),
            )
        })
    }

    /// An error about the value at `path`, in which a number is a place in a list.
    pub fn error(&self, path: &[&str], problem: impl Display) -> ConfigError {
        let mut key = String::new();
        let root = DeTable::parse(&self.text)
            .ok()
            .map(|table| Spanned::new(0..0, DeValue::Table(table.into_inner())));
        let mut value = root.as_ref();
        for step in path {
            match (value.map(Spanned::get_ref), step.parse::<usize>()) {
                (Some(DeValue::Array(list)), Ok(index)) => {
                    key += &format!("[{index}]");
                    value = list.get(index);
                }
                (table, _) => {
                    key += &format!(".{step}");
                    value = table.and_then(|table| table.get(*step));
                }
            }
        }
        self.located(
            value.map(|value| value.span().start),
            key.trim_start_matches('.'),
            problem,
        )
    }

    fn located(&self, offset: Option<usize>, subject: &str, problem: impl Display) -> ConfigError {
        let line = |offset| {
            1 + self
                .text
                .bytes()
                .take(offset)
                .filter(|byte| *byte == b'\n')
                .count()
        };
        let line = offset.map_or(String::new(), |offset| format!(", line {}", line(offset)));
        let message = without_secrets(&format!("{subject}: {problem}"));
        ConfigError(format!("{}{line}: {message}.", self.path.display()))
    }
}

fn syntax_remedy(message: &str) -> &'static str {
    if message.contains("unicode") || message.contains("escape") {
        ". Put text that holds a backslash in 'single quotes'"
    } else if message.contains("quote") {
        ". Put text in straight \"quotes\", with plain spaces around the ="
    } else {
        ""
    }
}

/// Drops the offending text from serde's "invalid type: string "…", expected …".
fn without_value(message: &str) -> String {
    match message.rsplit_once("\", expected ") {
        Some((found, expected)) if found.starts_with("invalid type: string") => {
            format!("found text, expected {}", plain(expected))
        }
        _ if message.starts_with("missing field") => {
            format!("{}. Add it", message.replace("field", "key"))
        }
        _ => plain(message),
    }
}

/// In TOML's words instead of Rust's.
fn plain(message: &str) -> String {
    message
        .replace("a sequence", "a list in [ ]")
        .replace("invalid type: map", "found a table")
        .replace("field `", "key `")
        .replace("variant `", "value `")
        .replace("a nonzero u16", "a whole number from 1 to 65535")
}
