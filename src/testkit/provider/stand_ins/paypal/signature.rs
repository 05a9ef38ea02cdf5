//! PayPal's signature: RSA over the transmission, the webhook's ID and a checksum of the body.

use base64::prelude::{BASE64_STANDARD, Engine};
use ring::rand::SystemRandom;
use ring::signature::{RSA_PKCS1_SHA256, RsaKeyPair};
use x509_parser::pem::Pem;

use super::LINK_ORIGIN;
use crate::testkit::provider::stand_ins::common::{SignResult, Signer, Webhook, utc};

pub fn sign(signer: &Signer, at: i64, webhook: &Webhook) -> SignResult {
    let key = private_key(&signer.secret)
        .ok_or("must hold a certificate of your own making, and its RSA private key")?;

    let transmission_id = format!("{}-{at}", webhook.id);
    let time = utc(at);
    let checksum = crc32fast::hash(&webhook.body);
    let signed_text = format!("{transmission_id}|{time}|{}|{checksum}", signer.webhook_id);

    let mut signature = vec![0; key.public().modulus_len()];
    key.sign(
        &RSA_PKCS1_SHA256,
        &SystemRandom::new(),
        signed_text.as_bytes(),
        &mut signature,
    )
    .map_err(|_| "holds a key that cannot sign")?;

    let certificate_url = format!("{LINK_ORIGIN}/v1/notifications/certs/CERT-test");
    Ok(webhook.with_headers([
        ("paypal-transmission-id", transmission_id),
        ("paypal-transmission-time", time),
        ("paypal-transmission-sig", BASE64_STANDARD.encode(signature)),
        ("paypal-auth-algo", "SHA256withRSA".to_owned()),
        ("paypal-cert-url", certificate_url),
    ]))
}

fn private_key(pem_file: &str) -> Option<RsaKeyPair> {
    let block = Pem::iter_from_buffer(pem_file.as_bytes())
        .map_while(Result::ok)
        .find(|block| block.label == "PRIVATE KEY")?;
    RsaKeyPair::from_pkcs8(&block.contents).ok()
}
