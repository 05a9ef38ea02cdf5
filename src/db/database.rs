//! Where the database is, and how it is reached.

use sqlx::postgres::{PgConnectOptions, PgSslMode};
use sqlx::{ConnectOptions, PgConnection};

use super::tls::{self, TlsSettings};
use super::{Error, Result, url};

/// Never `hookledger` alone, by which the database knows the first release and stops it.
const APPLICATION_NAME: &str = concat!("hookledger ", env!("CARGO_PKG_VERSION"));

/// The address of a database, with all that is needed to connect to it.
#[derive(Clone)]
pub struct Database {
    options: PgConnectOptions,
    tls: TlsSettings,
}

/// What protects the way to the database.
pub enum Transport {
    VerifiedTls,
    PrivateNetwork,
    /// The URL's `sslmode` allows a public address to be reached unverified.
    Unprotected,
}

impl Database {
    /// The error never holds the URL, which may hold a password.
    pub fn from_url(text: &str) -> Result<Self, String> {
        let url = url::for_driver(text)?;
        let options = PgConnectOptions::from_url(&url)
            .map_err(|_| url::MALFORMED)?
            .application_name(APPLICATION_NAME)
            // PgBouncer refuses this setting at start-up.
            .extra_float_digits(None)
            .disable_statement_logging();

        let tls = TlsSettings::read(&url);
        Ok(Self {
            options: tls.apply_root_cert(options)?,
            tls,
        })
    }

    pub(super) async fn connect(&self) -> Result<PgConnection> {
        if !self.tls.is_required_by_address(&self.options).await {
            return Ok(self.options.connect().await?);
        }
        let verified = self.options.clone().ssl_mode(PgSslMode::VerifyFull);
        verified.connect().await.map_err(explain_required_tls)
    }

    pub(super) async fn transport(&self) -> Transport {
        let Self { options, tls } = self;
        if tls::is_verified(options) || tls.is_required_by_address(options).await {
            Transport::VerifiedTls
        } else if tls.is_public(options).await {
            Transport::Unprotected
        } else {
            Transport::PrivateNetwork
        }
    }
}

/// The user did not ask for verified TLS, so an error about it must say why it was tried.
fn explain_required_tls(error: sqlx::Error) -> Error {
    let is_about_tls =
        matches!(error, sqlx::Error::Tls(_)) || error.to_string().contains("certificate");
    if !is_about_tls {
        return error.into();
    }
    Error::Unavailable(format!(
        "{error}. A public address needs verified TLS: add ?sslrootcert=FILE with its CA to \
         DATABASE_URL, or ?sslmode=require to encrypt without verifying"
    ))
}
