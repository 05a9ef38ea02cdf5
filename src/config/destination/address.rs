//! Where a destination is: its `url`, or its mail server and recipients.

use std::path::Path;

use url::{Position, Url};

use super::Destination;
use super::kind::DestinationKind;
use super::mistake::Mistake;
use super::text_or_secret::TextOrSecret;
use crate::config::values::{HttpUrl, is_on_loopback};

impl Destination {
    /// `None` if it has no URL, or keeps it as a secret.
    pub fn written_url(&self) -> Option<Url> {
        match &self.url {
            Some(TextOrSecret::Text(text)) => text.parse().ok(),
            _ => None,
        }
    }

    /// A text that is equal for two replicas that send to the same place, as far as their files
    /// show. It can hold a token.
    pub(in crate::config) fn address(&self) -> String {
        if let Some(url) = self.written_url() {
            return url[Position::BeforeHost..Position::AfterPath].to_owned();
        }

        let mut parts = vec![self.kind.to_string()];
        parts.extend(self.smtp.iter().map(|smtp| smtp.host.0.clone()));
        parts.extend(self.to.iter().flatten().map(|to| to.0.email.to_string()));
        parts.join(" ")
    }

    pub(super) fn check_written_url(&self) -> Result<(), Mistake> {
        if let Some(TextOrSecret::Text(text)) = &self.url {
            self.usable_url(text)
                .map_err(|problem| Mistake::at(&["url"], problem))?;
        }
        Ok(())
    }

    pub(super) fn read_url(&self, folder: &Path) -> Result<Url, Mistake> {
        let bad_url = |problem: &str| Mistake::at(&["url"], problem);
        match &self.url {
            Some(TextOrSecret::Text(text)) => self.usable_url(text).map_err(bad_url),
            Some(TextOrSecret::Secret(source)) => {
                let key = source
                    .read_key(folder, |text| self.usable_url(text).map(drop))
                    .map_err(|problem| bad_url(&problem))?;
                self.usable_url(key.secret.expose()).map_err(bad_url)
            }
            None => Err(Mistake::missing("url")),
        }
    }

    /// Whoever has such a URL can post to it.
    pub(super) fn url_is_a_secret(&self) -> bool {
        self.kind == DestinationKind::Slack || matches!(self.url, Some(TextOrSecret::Secret(_)))
    }

    fn usable_url(&self, text: &str) -> Result<Url, &'static str> {
        let HttpUrl(url) = text.to_owned().try_into()?;

        let is_plain = url.scheme() == "http";
        if is_plain && self.tls.is_some() {
            return Err("begins with http, so `tls` would be ignored. Use https");
        }
        if is_plain && self.kind == DestinationKind::Slack && !is_on_loopback(&url) {
            return Err("begins with http, which would show it to the network. Use https");
        }

        let has_login = !url.username().is_empty() || url.password().is_some();
        let headers = self.headers.as_ref();
        if has_login && headers.is_some_and(|headers| headers.has("authorization")) {
            return Err("has a login, and `headers` has Authorization. Keep one of them");
        }
        Ok(url)
    }
}
