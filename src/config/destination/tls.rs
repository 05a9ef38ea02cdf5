//! A destination's `tls`: a private CA, and a client certificate.

use std::path::{Path, PathBuf};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::CertifiedKey;
use serde::Deserialize;
use url::Url;

use super::mistake::Mistake;
use crate::config::http_client::{http_client_builder, installed_cryptography};
use crate::config::secrets::SecretSource;
use crate::domain::Timestamp;

/// X.509 counts its versions from 0.
const X509_VERSION_3: u32 = 2;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tls {
    ca: Option<PathBuf>,
    certificate: Option<PathBuf>,
    key: Option<SecretSource>,
}

/// What the files hold.
#[derive(Default)]
pub struct TlsFiles {
    /// If there are any, no others are trusted.
    pub authorities: Vec<CertificateDer<'static>>,
    client: Option<ClientCertificate>,
}

struct ClientCertificate {
    identity: reqwest::Identity,
    expires_at: Timestamp,
}

impl Tls {
    /// Checks all but the files, which are not read yet.
    pub fn check(&self) -> Result<(), Mistake> {
        let problem = match (&self.ca, &self.certificate, &self.key) {
            (_, Some(_), None) => "has a `certificate` without its `key`. Add that",
            (_, None, Some(_)) => "has a `key` without its `certificate`. Add that",
            (None, None, None) => "is empty. Give `ca`, or `certificate` and `key`",
            _ => return Ok(()),
        };
        Err(Mistake::at(&["tls"], problem))
    }

    pub fn has_client_certificate(&self) -> bool {
        self.certificate.is_some()
    }

    pub fn read(&self, folder: &Path) -> Result<TlsFiles, Mistake> {
        let mut files = TlsFiles::default();
        if let Some(ca) = &self.ca {
            files.authorities = read_certificates(folder, ca)
                .map_err(|problem| Mistake::at(&["tls", "ca"], problem))?;
        }
        if let (Some(certificate), Some(key)) = (&self.certificate, &self.key) {
            files.client = Some(ClientCertificate::read(folder, certificate, key)?);
        }
        Ok(files)
    }
}

impl TlsFiles {
    pub fn client_certificate_expires_at(&self) -> Option<Timestamp> {
        self.client.as_ref().map(|client| client.expires_at)
    }

    /// `None` if there are no files, so that the shared client will do.
    pub fn http_client(&self, proxy: Option<&Url>) -> reqwest::Result<Option<reqwest::Client>> {
        if self.authorities.is_empty() && self.client.is_none() {
            return Ok(None);
        }

        let mut builder = http_client_builder(proxy)?;
        if !self.authorities.is_empty() {
            let mut trusted = Vec::new();
            for authority in &self.authorities {
                trusted.push(reqwest::Certificate::from_der(authority)?);
            }
            builder = builder.tls_certs_only(trusted);
        }
        if let Some(client) = &self.client {
            builder = builder.identity(client.identity.clone());
        }
        builder.build().map(Some)
    }
}

impl ClientCertificate {
    fn read(folder: &Path, file: &Path, key: &SecretSource) -> Result<Self, Mistake> {
        let bad_certificate = |problem| Mistake::at(&["tls", "certificate"], problem);
        let bad_key = |problem| Mistake::at(&["tls", "key"], problem);

        let chain = read_certificates(folder, file).map_err(bad_certificate)?;
        let expires_at = expiry_of_usable(&chain[0]).map_err(bad_certificate)?;
        let key = read_private_key(folder, key).map_err(bad_key)?;
        check_pair(&chain, &key).map_err(bad_key)?;

        let identity = reqwest::Identity::from_pem(as_one_pem(&chain, &key).as_bytes())
            .map_err(|error| Mistake::at(&["tls"], error))?;
        Ok(Self {
            identity,
            expires_at,
        })
    }
}

/// Gives at least one certificate.
fn read_certificates(folder: &Path, file: &Path) -> Result<Vec<CertificateDer<'static>>, String> {
    if file.to_string_lossy().contains("-----BEGIN") {
        return Err("holds PEM text. Give the path of the file that holds it".to_owned());
    }

    let path = folder.join(file);
    let origin = path.display();
    let bytes = std::fs::read(&path).map_err(|error| format!("cannot read {origin}: {error}"))?;
    let pem = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);

    let damaged = || format!("{origin} holds a damaged certificate. Copy all of it again");
    let mut certificates = Vec::new();
    for section in CertificateDer::pem_slice_iter(pem) {
        let certificate = section.map_err(|_| damaged())?;
        x509_parser::parse_x509_certificate(&certificate).map_err(|_| damaged())?;
        certificates.push(certificate);
    }

    if certificates.is_empty() {
        return Err(format!(
            "{origin} holds no certificate in PEM, which begins with -----BEGIN CERTIFICATE-----"
        ));
    }
    Ok(certificates)
}

/// An expired certificate passes, since it must not keep the service from taking webhooks.
fn expiry_of_usable(certificate: &CertificateDer) -> Result<Timestamp, String> {
    let (_, parsed) =
        x509_parser::parse_x509_certificate(certificate).map_err(|error| error.to_string())?;
    if parsed.version().0 != X509_VERSION_3 {
        let problem = "is not of X.509 version 3. \
                       Have it issued with an extension, such as extendedKeyUsage=clientAuth";
        return Err(problem.to_owned());
    }

    let not_after = parsed.validity().not_after.timestamp();
    Ok(Timestamp::from_timestamp(not_after, 0).unwrap_or_default())
}

fn read_private_key(
    folder: &Path,
    source: &SecretSource,
) -> Result<PrivateKeyDer<'static>, String> {
    let parse = |pem: &str| {
        if pem.contains("ENCRYPTED") {
            return Err("has a passphrase. Remove that with `openssl pkey`");
        }
        PrivateKeyDer::from_pem_slice(pem.as_bytes())
            .map_err(|_| "holds no private key in PEM, such as -----BEGIN PRIVATE KEY-----")
    };

    let key = source.read_key(folder, |pem| parse(pem).map(drop))?;
    Ok(parse(key.secret.expose())?)
}

fn check_pair(chain: &[CertificateDer<'static>], key: &PrivateKeyDer) -> Result<(), String> {
    match CertifiedKey::from_der(chain.to_vec(), key.clone_key(), installed_cryptography()) {
        Ok(_) => Ok(()),
        Err(rustls::Error::InconsistentKeys(_)) => Err(
            "does not belong to the first certificate in `certificate`. Give the two of one pair"
                .to_owned(),
        ),
        Err(error) => Err(format!("cannot be used with `certificate`: {error}")),
    }
}

/// reqwest takes a chain and its key only as one PEM text, with nothing else in it. The files can
/// hold more, such as `EC PARAMETERS`.
fn as_one_pem(chain: &[CertificateDer], key: &PrivateKeyDer) -> String {
    let section = |label: &str, der: &[u8]| {
        let base64 = STANDARD.encode(der);
        format!("-----BEGIN {label}-----\n{base64}\n-----END {label}-----\n")
    };
    let key_label = match key {
        PrivateKeyDer::Pkcs1(_) => "RSA PRIVATE KEY",
        PrivateKeyDer::Sec1(_) => "EC PRIVATE KEY",
        _ => "PRIVATE KEY",
    };

    let mut pem = section(key_label, key.secret_der());
    for certificate in chain {
        pem += &section("CERTIFICATE", certificate);
    }
    pem
}
