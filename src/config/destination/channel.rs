//! A destination with its secrets read and its client built. That is done once for each load of the
//! configuration, so sending a message reads no file.

use std::path::Path;

use http::HeaderMap;
use lettre::message::Mailbox;
use url::Url;

use super::Destination;
use super::kind::DestinationKind;
use super::mistake::Mistake;
use super::smtp::SmtpTransport;
use super::tls::TlsFiles;
use crate::config::secrets::decode_signing_secret;
use crate::config::{Config, ConfigError};
use crate::domain::Timestamp;
use crate::domain::redaction::{Credential, Redactor};
use crate::providers::endpoint::Key;

/// All that it takes to reach one destination.
pub struct Channel {
    pub transport: Transport,
    /// Hides the credentials that are sent, should an answer repeat them.
    pub redactor: Redactor,
    /// The console's first page, for the links in messages for people.
    pub console: Option<Url>,
    pub client_certificate_expires_at: Option<Timestamp>,
}

pub enum Transport {
    Webhook {
        target: HttpTarget,
        signing_keys: Vec<Key>,
    },
    Slack(HttpTarget),
    Email(Mailer),
}

pub struct HttpTarget {
    pub url: Url,
    pub headers: HeaderMap,
    /// Only a destination with `tls` has one. The others share a client.
    pub own_client: Option<reqwest::Client>,
}

pub struct Mailer {
    pub smtp: SmtpTransport,
    pub from: Mailbox,
    pub to: Vec<Mailbox>,
}

impl Config {
    /// Reads a destination's secrets and certificates as they are now.
    pub fn channel(&self, destination: &Destination) -> Result<Channel, ConfigError> {
        let refusal = |mistake| self.destination_error(destination, mistake);
        let folder = self.document.folder();

        let tls = match &destination.tls {
            Some(tls) => tls.read(folder).map_err(refusal)?,
            None => TlsFiles::default(),
        };

        let mut sent_credentials = Vec::new();
        let transport = match destination.kind {
            DestinationKind::Webhook => {
                let signing_keys = self.signing_keys(destination)?;
                let target = destination.http_target(folder, &tls, &mut sent_credentials);
                Transport::Webhook {
                    target: target.map_err(refusal)?,
                    signing_keys,
                }
            }
            DestinationKind::Slack => {
                let target = destination.http_target(folder, &tls, &mut sent_credentials);
                Transport::Slack(target.map_err(refusal)?)
            }
            DestinationKind::Email => {
                let mailer = destination.mailer(folder, &tls, &mut sent_credentials);
                Transport::Email(mailer.map_err(refusal)?)
            }
        };

        Ok(Channel {
            transport,
            redactor: Redactor::new(&sent_credentials),
            console: self.console_link("/"),
            client_certificate_expires_at: tls.client_certificate_expires_at(),
        })
    }

    fn signing_keys(&self, destination: &Destination) -> Result<Vec<Key>, ConfigError> {
        let sources = destination.secrets.as_deref().unwrap_or_default();
        let check = |secret: &str| decode_signing_secret(secret).map(drop);
        self.read_keys("destinations", &destination.name, sources, check)
    }
}

impl Destination {
    fn http_target(
        &self,
        folder: &Path,
        tls: &TlsFiles,
        sent_credentials: &mut Vec<Credential>,
    ) -> Result<HttpTarget, Mistake> {
        let url = self.read_url(folder)?;
        sent_credentials.extend(Credential::of_login_in(&url));
        if self.url_is_a_secret() {
            sent_credentials.extend(Credential::of_url(&url));
        }

        let headers = match &self.headers {
            Some(headers) => headers.read(folder)?,
            None => HeaderMap::new(),
        };
        for secret in headers.values().filter(|value| value.is_sensitive()) {
            sent_credentials.extend(Credential::of_header(secret.as_bytes()));
        }

        let proxy = self.proxy.as_ref().map(|proxy| &proxy.0);
        sent_credentials.extend(proxy.into_iter().flat_map(Credential::of_login_in));
        let own_client = tls.http_client(proxy).map_err(|error| {
            let cause = std::error::Error::source(&error).unwrap_or(&error);
            Mistake::at(&["tls"], format!("cannot be used: {cause}"))
        })?;

        Ok(HttpTarget {
            url,
            headers,
            own_client,
        })
    }

    fn mailer(
        &self,
        folder: &Path,
        tls: &TlsFiles,
        sent_credentials: &mut Vec<Credential>,
    ) -> Result<Mailer, Mistake> {
        let smtp = self.smtp.as_ref().ok_or_else(|| Mistake::missing("smtp"))?;
        let from = self.from.as_ref().ok_or_else(|| Mistake::missing("from"))?;
        Ok(Mailer {
            smtp: smtp.transport(folder, tls, sent_credentials)?,
            from: from.0.clone(),
            to: self.to.iter().flatten().map(|to| to.0.clone()).collect(),
        })
    }
}
