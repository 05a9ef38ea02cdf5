//! A value that is a secret to some users, and plain text to others.

use serde::Deserialize;

use crate::config::secrets::SecretSource;

#[derive(Deserialize)]
#[serde(try_from = "toml::Value")]
pub enum TextOrSecret {
    Text(String),
    Secret(SecretSource),
}

impl TryFrom<toml::Value> for TextOrSecret {
    type Error = &'static str;

    fn try_from(value: toml::Value) -> Result<Self, Self::Error> {
        let problem = "is neither text nor a secret. \
                       Write it in quotes, or as { env = \"NAME\" } or { file = \"PATH\" }";
        let names_only_a_place = |table: &toml::Table| {
            table.len() == 1 && (table.contains_key("env") || table.contains_key("file"))
        };

        match value {
            toml::Value::String(text) => Ok(Self::Text(text)),
            toml::Value::Table(table) if names_only_a_place(&table) => {
                table.try_into().map(Self::Secret).map_err(|_| problem)
            }
            _ => Err(problem),
        }
    }
}
