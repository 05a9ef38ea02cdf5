//! Checks a signature as a [`Scheme`] describes it.

use base64::prelude::{BASE64_STANDARD, Engine};
use hmac::Hmac;
use sha2::{Digest, Sha256, Sha512};

use crate::providers::hmac_scheme::{Algorithm, Clock, Encoding, KeyForm, Scheme, Source, Unit};
use crate::providers::json::Object;
use crate::providers::key::Key;
use crate::providers::mac::decode_key;
use crate::providers::mac::{any_equals, mac};
use crate::providers::signature::{Refusal, RequestSignature, WebhookRequest};

pub fn keys<'a>(scheme: &'a Scheme, secret: &'a str) -> impl Iterator<Item = Vec<u8>> + 'a {
    scheme.key.iter().filter_map(move |form| match form {
        KeyForm::Text => Some(secret.as_bytes().to_vec()),
        KeyForm::Base64 => decode_key(secret.strip_prefix("whsec_").unwrap_or(secret)),
        KeyForm::Hex => hex::decode(secret).ok(),
    })
}

pub fn read<'a>(
    scheme: &'a Scheme,
    request: &WebhookRequest<'a>,
) -> Result<RequestSignature<'a>, Refusal> {
    request.header(&scheme.header)?;
    let lines: Vec<&str> = request
        .headers
        .get_all(&scheme.header)
        .iter()
        .filter_map(|line| line.to_str().ok())
        .collect();
    let entries = lines
        .iter()
        .flat_map(|line| line.split(|c| Some(c) == scheme.separator));
    let entries: Vec<&str> = entries.map(str::trim).collect();

    let time = match scheme.timestamp.as_ref().map(|clock| &clock.from) {
        Some(Source::Header(name)) => Some(request.header(name)?),
        Some(Source::Entry(prefix)) => {
            let entry = entries
                .iter()
                .find_map(|entry| entry.strip_prefix(prefix.as_str()));
            Some(entry.ok_or_else(|| Refusal::malformed(&scheme.header, "has no time"))?)
        }
        _ => None,
    };
    let at = time
        .zip(scheme.timestamp.as_ref())
        .map(|(time, clock)| seconds(time, clock))
        .transpose()?;
    let id = match &scheme.id[..] {
        [Source::Header(name)] if scheme.signed.contains("{id}") => request.header(name)?,
        _ => "",
    };
    let signed = fill(&scheme.signed, time.unwrap_or_default(), id, request.body);

    let bare = |entry: &&'a str| {
        entry
            .strip_prefix(&scheme.prefix)
            .or(scheme.prefix_optional.then_some(entry))
    };
    let candidates: Vec<&str> = entries.iter().filter_map(bare).collect();
    let sources = scheme
        .id
        .iter()
        .chain(scheme.event_type.iter().flat_map(|part| &part.0));
    let used = sources.chain(scheme.timestamp.iter().map(|clock| &clock.from));
    let used: Vec<&str> = used
        .filter_map(|source| {
            if let Source::Header(name) = source {
                Some(name.as_str())
            } else {
                None
            }
        })
        .collect();
    let mut headers = request.copy_headers(&used);
    headers.insert(scheme.header.to_ascii_lowercase(), lines.join(", "));

    // Without a time, two honest events can have the same signature.
    let profile = scheme.profile();
    let fingerprint = (profile.signs_time && !profile.signs_id).then(|| {
        format!(
            "{}:{}",
            time.unwrap_or_default(),
            hex::encode(Sha256::digest(request.body))
        )
    });
    let matches = move |key: &Key| {
        keys(scheme, key.secret.expose())
            .any(|key| any_equals(&candidates, expected(scheme, &key, &signed).as_bytes()))
    };
    Ok(RequestSignature {
        fingerprint,
        ..RequestSignature::new(at, headers, matches)
    })
}

pub fn time_in_body(scheme: &Scheme, body: &[u8]) -> Result<Option<i64>, Refusal> {
    let Some(
        clock @ Clock {
            from: Source::Pointer(pointer),
            ..
        },
    ) = &scheme.timestamp
    else {
        return Ok(None);
    };
    let time = Object::parse(body).and_then(|event| event.at(pointer, |field| field.scalar()));
    seconds(
        &time.map_err(|_| Refusal::Malformed(format!("the body has no {pointer}")))?,
        clock,
    )
    .map(Some)
}

fn seconds(time: &str, clock: &Clock) -> Result<i64, Refusal> {
    let count: i64 = time
        .parse()
        .map_err(|_| Refusal::Malformed("the signing time is not a whole number".to_owned()))?;
    Ok(if clock.unit == Unit::Milliseconds {
        count / 1000
    } else {
        count
    })
}

/// In one pass, so that a placeholder inside a header's value stays text.
fn fill<'a>(template: &'a str, time: &'a str, id: &'a str, body: &'a [u8]) -> Vec<&'a [u8]> {
    let part = |(index, text): (usize, &'a str)| match (index % 2, text) {
        (1, "ts") => time.as_bytes(),
        (1, "id") => id.as_bytes(),
        (1, _) => body,
        _ => text.as_bytes(),
    };
    template.split(['{', '}']).enumerate().map(part).collect()
}

fn expected(scheme: &Scheme, key: &[u8], parts: &[&[u8]]) -> String {
    let mac = match scheme.algorithm {
        Algorithm::Sha256 => mac::<Hmac<Sha256>>(key, parts).to_vec(),
        Algorithm::Sha512 => mac::<Hmac<Sha512>>(key, parts).to_vec(),
    };
    match scheme.encoding {
        Encoding::Hex => hex::encode(mac),
        Encoding::Base64 => BASE64_STANDARD.encode(mac),
    }
}
