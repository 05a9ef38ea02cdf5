//! RSA over `{transmission ID}|{time}|{webhook ID}|{CRC-32 of the body}`, against pinned certificates.
//! The request names a certificate and an algorithm, and neither decides anything.

use base64::prelude::{BASE64_STANDARD, Engine};
use ring::signature::{RSA_PKCS1_2048_8192_SHA256, UnparsedPublicKey};
use x509_parser::certificate::X509Certificate;
use x509_parser::extensions::GeneralName;
use x509_parser::pem::Pem;
use x509_parser::public_key::PublicKey;

use crate::domain::Timestamp;
use crate::providers::json::is_usable_id;
use crate::providers::key::Key;
use crate::providers::signature::{Refusal, RequestSignature, WebhookRequest};

const ID: &str = "paypal-transmission-id";
const TIME: &str = "paypal-transmission-time";
const SIGNATURE: &str = "paypal-transmission-sig";
const CERTIFICATE_URL: &str = "paypal-cert-url";
/// PayPal's own have 31 characters.
const LONGEST_CERTIFICATE_ID: usize = 64;

pub struct Certificate {
    key: Vec<u8>,
    hosts: Vec<String>,
    pub ends_at: Timestamp,
}

impl Certificate {
    pub fn is_for(&self, host: &str) -> bool {
        self.hosts.iter().any(|own| own.eq_ignore_ascii_case(host))
    }
}

/// The first in the file. Its issuers follow it, and their keys must sign nothing here.
pub fn certificate(text: &str) -> Option<Certificate> {
    let pem = Pem::iter_from_buffer(text.as_bytes())
        .map_while(Result::ok)
        .find(|pem| pem.label == "CERTIFICATE")?;
    let certificate = pem.parse_x509().ok()?;
    let key = Some(certificate.public_key())
        .filter(|key| matches!(key.parsed(), Ok(PublicKey::RSA(_))))?;
    let ends_at = Timestamp::from_timestamp(certificate.validity().not_after.timestamp(), 0)?;
    Some(Certificate {
        key: key.subject_public_key.data.to_vec(),
        hosts: hosts(&certificate),
        ends_at,
    })
}

fn hosts(certificate: &X509Certificate) -> Vec<String> {
    let common_names = certificate
        .subject()
        .iter_common_name()
        .filter_map(|name| name.as_str().ok());
    let extension = certificate.subject_alternative_name().ok().flatten();
    let other_names = extension
        .iter()
        .flat_map(|names| &names.value.general_names);
    let other_hosts = other_names.filter_map(|name| match name {
        GeneralName::DNSName(host) => Some(*host),
        _ => None,
    });
    common_names.chain(other_hosts).map(str::to_owned).collect()
}

pub fn read<'a>(
    webhook_id: &str,
    request: &WebhookRequest<'a>,
) -> Result<RequestSignature<'a>, Refusal> {
    let (signature, id, time) = (
        request.header(SIGNATURE)?,
        request.header(ID)?,
        request.header(TIME)?,
    );
    let signature = BASE64_STANDARD
        .decode(signature)
        .map_err(|_| Refusal::malformed(SIGNATURE, "is not base64"))?;
    let at: Timestamp = time
        .parse()
        .map_err(|_| Refusal::malformed(TIME, "is not a time"))?;
    if !is_usable_id(id) {
        return Err(Refusal::malformed(ID, "is empty or too long"));
    }
    let signed = format!("{id}|{time}|{webhook_id}|{}", crc32fast::hash(request.body));
    // Anyone can make another body with the same CRC, so the signature is not kept and fits only once.
    let matches = move |key: &Key| {
        certificate(key.secret.expose()).is_some_and(|Certificate { key, .. }| {
            UnparsedPublicKey::new(&RSA_PKCS1_2048_8192_SHA256, key)
                .verify(signed.as_bytes(), &signature)
                .is_ok()
        })
    };
    Ok(RequestSignature {
        single_use: Some(id.to_owned()),
        certificate_id: certificate_id(request),
        ..RequestSignature::new(
            Some(at.timestamp()),
            request.copy_headers(&[ID, TIME]),
            matches,
        )
    })
}

/// Anyone can write this header, and its ID goes to the log and the database. So it is taken only if it is
/// short and can spell nothing else.
fn certificate_id(request: &WebhookRequest) -> Option<String> {
    let url = request.header(CERTIFICATE_URL).ok()?;
    let id = url.rsplit('/').next()?;
    let digits = id.strip_prefix("CERT-")?;
    let is_hex = digits
        .bytes()
        .all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f' | b'-'));
    let is_usable = is_hex && !digits.is_empty() && id.len() <= LONGEST_CERTIFICATE_ID;
    is_usable.then(|| id.to_owned())
}
