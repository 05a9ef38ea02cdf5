//! Reads `DATABASE_URL` as `psql` does, and refuses what the driver would pass over.

use percent_encoding::percent_decode_str;
use url::Url;

const MALFORMED: &str = "is not a Postgres URL. Write it like postgres://user:password@host:5432/database, \
                         without quotes and with any special character in the password percent-encoded";

const PASSWORD_REMEDY: &str =
    "The only password is the user's, as in postgres://user:password@host/database";

/// The driver acts on these.
const HEEDED: [&str; 11] = [
    "host",
    "hostaddr",
    "port",
    "dbname",
    "user",
    "password",
    "options",
    "sslmode",
    "sslrootcert",
    "sslcert",
    "sslkey",
];

/// Nothing that we promise depends on these. We have a name, an encoding and deadlines of our own.
const HARMLESS: [&str; 18] = [
    "application_name",
    "fallback_application_name",
    "client_encoding",
    "connect_timeout",
    "keepalives",
    "keepalives_idle",
    "keepalives_interval",
    "keepalives_count",
    "tcp_user_timeout",
    "load_balance_hosts",
    "sslcompression",
    "sslnegotiation",
    "sslsni",
    "krbsrvname",
    "gsslib",
    "gssdelegation",
    "min_protocol_version",
    "max_protocol_version",
];

/// The driver has none of these. Each stands with its variable, and the values that ask for nothing more than
/// the driver does anyway.
const UNSUPPORTED: [(&str, Option<&str>, &[&str]); 15] = [
    (
        "channel_binding",
        Some("PGCHANNELBINDING"),
        &["disable", "prefer"],
    ),
    ("gssencmode", Some("PGGSSENCMODE"), &["disable", "prefer"]),
    ("require_auth", Some("PGREQUIREAUTH"), &[]),
    ("requirepeer", Some("PGREQUIREPEER"), &[]),
    ("requiressl", Some("PGREQUIRESSL"), &["0"]),
    ("sslcertmode", Some("PGSSLCERTMODE"), &["allow"]),
    ("sslcrl", Some("PGSSLCRL"), &[]),
    ("sslcrldir", Some("PGSSLCRLDIR"), &[]),
    (
        "ssl_min_protocol_version",
        Some("PGSSLMINPROTOCOLVERSION"),
        &["TLSv1", "TLSv1.1", "TLSv1.2"],
    ),
    (
        "ssl_max_protocol_version",
        Some("PGSSLMAXPROTOCOLVERSION"),
        &["TLSv1.3"],
    ),
    ("service", Some("PGSERVICE"), &[]),
    (
        "target_session_attrs",
        None,
        &["any", "read-write", "primary"],
    ),
    ("sslpassword", None, &[]),
    ("passfile", None, &[]),
    ("replication", None, &["0", "false", "off", "no"]),
];

const SSL_MODES: [&str; 6] = [
    "disable",
    "allow",
    "prefer",
    "require",
    "verify-ca",
    "verify-full",
];

type Parameters = Vec<(String, String)>;

/// The same URL with every part as a parameter that the driver heeds. An error never holds a value, which may
/// be a password.
pub fn for_driver(text: &str) -> Result<Url, String> {
    let parameters = split(text.trim())?;

    let mut url = Url::parse("postgres://").expect("a valid URL");
    for (name, value) in &parameters {
        check(name, value)?;
        if HEEDED.contains(&name.as_str()) && !value.is_empty() {
            url.query_pairs_mut().append_pair(name, value);
        }
    }

    let from_variables = UNSUPPORTED
        .iter()
        .filter_map(|(name, variable, _)| Some((*name, (*variable)?)));
    for (name, variable) in from_variables.chain([("sslmode", "PGSSLMODE")]) {
        let is_in_url = parameters.iter().any(|(given, _)| given == name);
        if let (false, Ok(value)) = (is_in_url, std::env::var(variable)) {
            check(name, &value).map_err(|problem| format!("with {variable} {problem}"))?;
        }
    }
    Ok(url)
}

/// `postgres://[user[:password]@][host][:port][/database][?name=value&…]`, in which every part is optional.
fn split(text: &str) -> Result<Parameters, &'static str> {
    let rest = text
        .strip_prefix("postgres://")
        .or_else(|| text.strip_prefix("postgresql://"));
    let rest = rest.ok_or(MALFORMED)?;

    let before_path = rest.split('/').next().unwrap_or_default();
    let (login, rest) = match before_path.rfind('@') {
        Some(at) => (&rest[..at], &rest[at + 1..]),
        None => ("", rest),
    };
    let (user, password) = login.split_once(':').unwrap_or((login, ""));
    let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (address, database) = rest.split_once('/').unwrap_or((rest, ""));
    let (host, port) = host_and_port(address)?;

    let mut pairs = vec![
        ("user", user),
        ("password", password),
        ("host", host),
        ("port", port),
        ("dbname", database),
    ];
    for pair in query.split('&').filter(|pair| !pair.is_empty()) {
        pairs.push(match pair.split_once('=').ok_or(MALFORMED)? {
            // JDBC's spelling, which psql takes too.
            ("ssl", "true") => ("sslmode", "require"),
            pair => pair,
        });
    }
    pairs
        .into_iter()
        .map(|(name, value)| Ok((decoded(name)?, decoded(value)?)))
        .collect()
}

fn host_and_port(address: &str) -> Result<(&str, &str), &'static str> {
    if address.contains(',') {
        return Ok((address, ""));
    }
    let (host, port) = match address.rsplit_once(':') {
        Some((host, port)) if !address.ends_with(']') => (host, port),
        _ => (address, ""),
    };
    // A password with a slash in it ends up here, and the rest of it must not be taken for a parameter.
    if !port.is_empty() && port.parse::<u16>().is_err() {
        return Err(MALFORMED);
    }
    Ok((host, port))
}

/// Unlike in a form, a plus stays a plus.
fn decoded(text: &str) -> Result<String, &'static str> {
    percent_decode_str(text)
        .decode_utf8()
        .map(String::from)
        .map_err(|_| MALFORMED)
}

fn check(name: &str, value: &str) -> Result<(), String> {
    if let Some((_, _, tolerated)) = UNSUPPORTED.iter().find(|(known, ..)| *known == name) {
        if value.is_empty() || tolerated.contains(&value) {
            return Ok(());
        }
        let remedy = match name {
            "channel_binding" | "requiressl" => {
                "Use sslmode=verify-full in its place, which proves who the server is"
            }
            "passfile" => "Set PGPASSFILE in its place",
            "sslpassword" => PASSWORD_REMEDY,
            _ => "Remove it",
        };
        return Err(format!(
            "asks for `{name}`, which Hookledger cannot do. {remedy}"
        ));
    }

    match name {
        "sslmode" if !value.is_empty() && !SSL_MODES.contains(&value) => Err(format!(
            "has an unknown `sslmode`. Use one of: {}",
            SSL_MODES.join(", ")
        )),
        "host" | "hostaddr" if value.contains(',') => {
            Err("names several hosts. Give one address".to_owned())
        }
        _ if HEEDED.contains(&name) || HARMLESS.contains(&name) => Ok(()),
        _ if name
            .chars()
            .all(|c| c.is_ascii_alphabetic() || "_-".contains(c)) =>
        {
            let may_be_a_password = name.to_lowercase().contains("pas");
            let remedy = if may_be_a_password {
                PASSWORD_REMEDY
            } else {
                "Correct it, or remove it"
            };
            Err(format!(
                "has the parameter `{name}`, which Postgres does not define. {remedy}"
            ))
        }
        _ => Err(MALFORMED.to_owned()),
    }
}

pub fn malformed() -> String {
    MALFORMED.to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parts(url: &str) -> String {
        let url = for_driver(url).unwrap();
        url.query_pairs()
            .map(|(name, value)| format!("{name}={value}"))
            .collect::<Vec<_>>()
            .join(" ")
    }

    #[test]
    fn each_part_is_read_as_psql_reads_it() {
        for (url, expected) in [
            ("postgresql://", ""),
            (
                "postgres://app:a%2Fb@db:6432/ledger",
                "user=app password=a/b host=db port=6432 dbname=ledger",
            ),
            (
                "postgres://app:p#?+:x@db/ledger",
                "user=app password=p#?+:x host=db dbname=ledger",
            ),
            (
                "postgres://app:p@/l?host=/cloudsql/a:b:c",
                "user=app password=p dbname=l host=/cloudsql/a:b:c",
            ),
            (
                "postgres://%2Frun%2Fpostgresql/ledger",
                "host=/run/postgresql dbname=ledger",
            ),
            (
                "postgres://[::1]/l?password=a+b",
                "host=[::1] dbname=l password=a+b",
            ),
            (
                "postgres://[::1]:5433?ssl=true",
                "host=[::1] port=5433 sslmode=require",
            ),
            (
                "postgres://db?options=endpoint%3Dep-1&connect_timeout=10",
                "host=db options=endpoint=ep-1",
            ),
        ] {
            assert_eq!(parts(url), expected, "{url}");
        }
    }
}
