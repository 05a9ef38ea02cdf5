//! The keys of a destination of kind `email`.

use std::net::IpAddr;
use std::num::NonZeroU16;
use std::path::Path;

use lettre::message::Mailbox;
use lettre::transport::smtp::authentication::Credentials;
use lettre::transport::smtp::client::{self, Certificate, CertificateStore, TlsParameters};
use lettre::transport::smtp::{SMTP_PORT, SUBMISSION_PORT, SUBMISSIONS_PORT};
use lettre::{AsyncSmtpTransport, Tokio1Executor};
use serde::Deserialize;
use strum::Display;

use super::mistake::Mistake;
use super::tls::TlsFiles;
use crate::config::http_client::installed_cryptography;
use crate::config::secrets::SecretSource;
use crate::domain::redaction::Credential;

pub type SmtpTransport = AsyncSmtpTransport<Tokio1Executor>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Smtp {
    pub host: SmtpHost,
    port: Option<NonZeroU16>,
    security: Option<Security>,
    username: Option<String>,
    password: Option<SecretSource>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
enum Security {
    /// TLS from the first byte.
    Tls,
    /// Nothing is sent to a server that does not offer STARTTLS.
    Starttls,
    None,
}

/// A host's name or IP address.
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub struct SmtpHost(pub String);

impl TryFrom<String> for SmtpHost {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let text = text.trim();
        if text.parse::<IpAddr>().is_ok() {
            return Ok(Self(text.to_owned()));
        }
        match url::Host::parse(text) {
            Ok(url::Host::Domain(name)) => Ok(Self(name)),
            _ => Err("is not a host. Write it like \"smtp.example.com\", and the port as `port`"),
        }
    }
}

impl SmtpHost {
    fn is_loopback(&self) -> bool {
        let address = self.0.parse::<IpAddr>();
        self.0 == "localhost" || address.is_ok_and(|address| address.is_loopback())
    }
}

/// One mail address, with or without a name.
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub struct MailAddress(pub Mailbox);

impl TryFrom<String> for MailAddress {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let text = text.trim();
        match text.parse() {
            Ok(mailbox) if !text.contains(char::is_control) => Ok(Self(mailbox)),
            _ => Err("is not one mail address. \
                      Write it like \"ops@example.com\" or \"Payments <ops@example.com>\""),
        }
    }
}

impl Smtp {
    /// Checks all but the password, which is not read yet.
    pub fn check(&self, has_ca: bool) -> Result<(), Mistake> {
        let refuse = |key, problem: &str| Err(Mistake::at(&["smtp", key], problem));

        match (&self.username, &self.password) {
            (Some(_), None) => return refuse("username", "needs a `password`. Add that"),
            (None, Some(_)) => return refuse("password", "needs a `username`. Add that"),
            (Some(name), _) if name.trim().is_empty() || name.contains(char::is_control) => {
                return refuse("username", "is empty, or not one line. Type it again");
            }
            _ => {}
        }

        let security = self.security(has_ca);
        if security == Security::None && self.password.is_some() {
            let problem = "would send the password in the clear. Use \"starttls\" or \"tls\"";
            return refuse("security", problem);
        }
        if security == Security::None && has_ca {
            let problem = "is \"none\", so `tls.ca` would be ignored. Remove one of them";
            return refuse("security", problem);
        }

        // With the wrong one, each side waits for the other until the timeout.
        let port = self.port(security);
        let usual = match port {
            SUBMISSIONS_PORT if security != Security::Tls => Security::Tls,
            SUBMISSION_PORT | SMTP_PORT if security == Security::Tls => Security::Starttls,
            _ => return Ok(()),
        };
        let problem = format!("does not fit port {port}, which takes \"{usual}\"");
        refuse("security", &problem)
    }

    fn security(&self, has_ca: bool) -> Security {
        if let Some(security) = self.security {
            return security;
        }
        if self.port.is_some_and(|port| port.get() == SUBMISSIONS_PORT) {
            return Security::Tls;
        }

        // A relay on the same machine seldom has a certificate that anybody trusts.
        let is_local_relay = self.host.is_loopback() && self.password.is_none() && !has_ca;
        if is_local_relay {
            Security::None
        } else {
            Security::Starttls
        }
    }

    fn port(&self, security: Security) -> u16 {
        let usual = match security {
            Security::Tls => SUBMISSIONS_PORT,
            Security::Starttls => SUBMISSION_PORT,
            Security::None => SMTP_PORT,
        };
        self.port.map_or(usual, NonZeroU16::get)
    }

    /// Reads the password, and adds it to `sent_credentials`. It makes no connection.
    pub fn transport(
        &self,
        folder: &Path,
        tls: &TlsFiles,
        sent_credentials: &mut Vec<Credential>,
    ) -> Result<SmtpTransport, Mistake> {
        let security = self.security(!tls.authorities.is_empty());
        let parameters = || {
            self.tls_parameters(tls)
                .map_err(|error| Mistake::at(&["smtp"], error))
        };
        let encryption = match security {
            Security::Tls => client::Tls::Wrapper(parameters()?),
            Security::Starttls => client::Tls::Required(parameters()?),
            Security::None => client::Tls::None,
        };
        let mut builder = SmtpTransport::builder_dangerous(&self.host.0)
            .port(self.port(security))
            .tls(encryption);

        if let (Some(username), Some(source)) = (&self.username, &self.password) {
            let key = source
                .read_key(folder, |_| Ok(()))
                .map_err(|problem| Mistake::at(&["smtp", "password"], problem))?;
            let username = username.trim();
            let password = key.secret.expose();

            sent_credentials.extend(Credential::of_smtp_login(username, password));
            builder = builder.credentials(Credentials::new(username.into(), password.into()));
        }
        Ok(builder.build())
    }

    fn tls_parameters(
        &self,
        tls: &TlsFiles,
    ) -> Result<TlsParameters, lettre::transport::smtp::Error> {
        // lettre takes the one that is installed.
        installed_cryptography();

        let mut builder = TlsParameters::builder(self.host.0.clone());
        if !tls.authorities.is_empty() {
            builder = builder.certificate_store(CertificateStore::None);
        }
        for authority in &tls.authorities {
            builder = builder.add_root_certificate(Certificate::from_der(authority.to_vec())?);
        }
        builder.build()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_local_relay_without_a_login_is_plain_by_default() {
        let login = "username = 'u'\npassword.env = 'P'";
        for (keys, has_ca, expected) in [
            ("host = 'mail.example'".to_owned(), false, "starttls 587"),
            (
                "host = 'mail.example'\nport = 25".into(),
                false,
                "starttls 25",
            ),
            ("host = 'mail.example'\nport = 465".into(), false, "tls 465"),
            (
                "host = 'mail.example'\nsecurity = 'tls'".into(),
                false,
                "tls 465",
            ),
            ("host = 'localhost.example'".into(), false, "starttls 587"),
            ("host = 'LOCALHOST'".into(), false, "none 25"),
            ("host = '::1'".into(), false, "none 25"),
            ("host = 'localhost'".into(), true, "starttls 587"),
            (
                format!("host = 'localhost'\n{login}"),
                false,
                "starttls 587",
            ),
        ] {
            let smtp: Smtp = toml::from_str(&keys).unwrap();
            let security = smtp.security(has_ca);
            let chosen = format!("{security} {}", smtp.port(security));
            assert_eq!(chosen, expected, "{keys}");
        }
    }
}
