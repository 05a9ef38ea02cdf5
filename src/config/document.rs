//! The text of the configuration file, and errors that name its line and key.
//!
//! An error never quotes the line, since someone may have put a secret there.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::error::ConfigError;
use super::redact::without_secrets;

#[derive(Default)]
pub struct Document {
    path: PathBuf,
    text: String,
}

impl Document {
    pub fn read(path: &Path) -> Result<Self, ConfigError> {
        let file = path.display();
        let text = std::fs::read_to_string(path).map_err(|error| {
            ConfigError::new(format!(
                "cannot read {file}: {error}. The configuration is a TOML file in UTF-8."
            ))
        })?;

        // ASCII that was saved as UTF-16 is valid UTF-8, with a NUL beside each letter.
        if text.contains('\0') {
            let problem = format!("{file} is not UTF-8 text. Save it as UTF-8.");
            return Err(ConfigError::new(problem));
        }

        Ok(Self {
            path: path.to_owned(),
            text,
        })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The folder from which relative paths in the file are taken.
    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(Path::new(""))
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, ConfigError> {
        let toml = toml::Deserializer::parse(&self.text).map_err(|error| {
            let offset = error.span().map(|span| span.start);
            let problem = format!("{}{}", error.message(), syntax_remedy(error.message()));
            self.error_at(offset, "this is not valid TOML", problem)
        })?;

        serde_path_to_error::deserialize(toml).map_err(|error| {
            let offset = error.inner().span().map(|span| span.start);
            let key = error.path().to_string();
            let problem = reword_serde_error(error.inner().message());
            self.error_at(offset, &key, problem)
        })
    }

    /// An error about the value at `path`, in which a number is an index into a list. The path
    /// `["endpoints", "shop", "secrets", "0"]` is reported as `endpoints.shop.secrets[0]`.
    pub fn error(&self, path: &[&str], problem: impl Display) -> ConfigError {
        let root = DeTable::parse(&self.text)
            .ok()
            .map(|table| Spanned::new(0..0, DeValue::Table(table.into_inner())));

        let mut key = String::new();
        // Becomes `None` if the file does not hold the value. The error then names no line.
        let mut value = root.as_ref();
        for step in path {
            let parent = value.map(Spanned::get_ref);
            if let Some(DeValue::Array(list)) = parent
                && let Ok(index) = step.parse::<usize>()
            {
                key += &format!("[{index}]");
                value = list.get(index);
            } else {
                key += &format!(".{step}");
                value = parent.and_then(|table| table.get(*step));
            }
        }

        let offset = value.map(|value| value.span().start);
        self.error_at(offset, key.trim_start_matches('.'), problem)
    }

    fn error_at(&self, offset: Option<usize>, about: &str, problem: impl Display) -> ConfigError {
        let mut location = self.path.display().to_string();
        if let Some(offset) = offset {
            location += &format!(", line {}", self.line_at(offset));
        }

        let message = without_secrets(&format!("{about}: {problem}"));
        ConfigError::new(format!("{location}: {message}."))
    }

    fn line_at(&self, offset: usize) -> usize {
        let before = self.text.bytes().take(offset);
        1 + before.filter(|byte| *byte == b'\n').count()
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

fn reword_serde_error(message: &str) -> String {
    // serde's `invalid type: string "…", expected …` quotes the text, which may be a secret.
    if let Some((found, expected)) = message.rsplit_once("\", expected ")
        && found.starts_with("invalid type: string")
    {
        return format!("found text, expected {}", in_toml_terms(expected));
    }

    if message.starts_with("missing field") {
        return format!("{}. Add it", message.replace("field", "key"));
    }
    in_toml_terms(message)
}

/// Replaces Rust's words for things with TOML's.
fn in_toml_terms(message: &str) -> String {
    message
        .replace("a sequence", "a list in [ ]")
        .replace("invalid type: map", "found a table")
        .replace("field `", "key `")
        .replace("variant `", "value `")
        .replace("a nonzero u16", "a whole number from 1 to 65535")
}
