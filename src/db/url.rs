//! Reads `DATABASE_URL` as `psql` does, and refuses what the driver would pass over.

use percent_encoding::percent_decode_str;
use url::Url;

pub const MALFORMED: &str = "is not a Postgres URL. Write it like \
    postgres://user:password@host:5432/database, without quotes and with any special character in \
    the password percent-encoded";

const PASSWORD_REMEDY: &str =
    "The only password is the user's, as in postgres://user:password@host/database";

/// The parameters that the driver acts on.
const SUPPORTED: [&str; 11] = [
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

/// Parameters on which nothing that we promise depends. We have a name, an encoding and deadlines
/// of our own.
const IGNORED: [&str; 18] = [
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

/// A parameter of `psql` that the driver does not have.
struct Unsupported {
    name: &'static str,
    /// The environment variable that also sets it.
    variable: Option<&'static str>,
    /// The values that ask for nothing more than the driver does anyway.
    tolerated: &'static [&'static str],
}

const UNSUPPORTED: [Unsupported; 15] = [
    Unsupported {
        name: "channel_binding",
        variable: Some("PGCHANNELBINDING"),
        tolerated: &["disable", "prefer"],
    },
    Unsupported {
        name: "gssencmode",
        variable: Some("PGGSSENCMODE"),
        tolerated: &["disable", "prefer"],
    },
    Unsupported {
        name: "require_auth",
        variable: Some("PGREQUIREAUTH"),
        tolerated: &[],
    },
    Unsupported {
        name: "requirepeer",
        variable: Some("PGREQUIREPEER"),
        tolerated: &[],
    },
    Unsupported {
        name: "requiressl",
        variable: Some("PGREQUIRESSL"),
        tolerated: &["0"],
    },
    Unsupported {
        name: "sslcertmode",
        variable: Some("PGSSLCERTMODE"),
        tolerated: &["allow"],
    },
    Unsupported {
        name: "sslcrl",
        variable: Some("PGSSLCRL"),
        tolerated: &[],
    },
    Unsupported {
        name: "sslcrldir",
        variable: Some("PGSSLCRLDIR"),
        tolerated: &[],
    },
    Unsupported {
        name: "ssl_min_protocol_version",
        variable: Some("PGSSLMINPROTOCOLVERSION"),
        tolerated: &["TLSv1", "TLSv1.1", "TLSv1.2"],
    },
    Unsupported {
        name: "ssl_max_protocol_version",
        variable: Some("PGSSLMAXPROTOCOLVERSION"),
        tolerated: &["TLSv1.3"],
    },
    Unsupported {
        name: "service",
        variable: Some("PGSERVICE"),
        tolerated: &[],
    },
    Unsupported {
        name: "target_session_attrs",
        variable: None,
        tolerated: &["any", "read-write", "primary"],
    },
    Unsupported {
        name: "sslpassword",
        variable: None,
        tolerated: &[],
    },
    Unsupported {
        name: "passfile",
        variable: None,
        tolerated: &[],
    },
    Unsupported {
        name: "replication",
        variable: None,
        tolerated: &["0", "false", "off", "no"],
    },
];

const SSL_MODES: [&str; 6] = [
    "disable",
    "allow",
    "prefer",
    "require",
    "verify-ca",
    "verify-full",
];

/// One part of a URL, under the name that `psql` gives it.
struct Parameter {
    name: String,
    value: String,
}

impl Parameter {
    fn decode(name: &str, value: &str) -> Result<Self, &'static str> {
        Ok(Self {
            name: percent_decode(name)?,
            value: percent_decode(value)?,
        })
    }
}

/// The same URL, with every part as a parameter that the driver acts on. An error never holds a
/// value, which may be a password.
pub fn for_driver(text: &str) -> Result<Url, String> {
    let parameters = parse(text.trim())?;

    let mut url = Url::parse("postgres://").expect("a valid URL");
    for Parameter { name, value } in &parameters {
        check(name, value)?;
        if SUPPORTED.contains(&name.as_str()) && !value.is_empty() {
            url.query_pairs_mut().append_pair(name, value);
        }
    }

    for unsupported in &UNSUPPORTED {
        if let Some(variable) = unsupported.variable {
            check_variable(unsupported.name, variable, &parameters)?;
        }
    }
    check_variable("sslmode", "PGSSLMODE", &parameters)?;
    Ok(url)
}

/// Reads `postgres://[user[:password]@][host][:port][/database][?name=value&…]`, in which every
/// part is optional.
fn parse(text: &str) -> Result<Vec<Parameter>, &'static str> {
    let after_scheme = text
        .strip_prefix("postgres://")
        .or_else(|| text.strip_prefix("postgresql://"))
        .ok_or(MALFORMED)?;

    let before_path = after_scheme.split('/').next().unwrap_or_default();
    let (login, after_login) = match before_path.rfind('@') {
        Some(at) => (&after_scheme[..at], &after_scheme[at + 1..]),
        None => ("", after_scheme),
    };
    let (user, password) = login.split_once(':').unwrap_or((login, ""));
    let (location, query) = after_login.split_once('?').unwrap_or((after_login, ""));
    let (address, database) = location.split_once('/').unwrap_or((location, ""));
    let (host, port) = host_and_port(address)?;

    let mut parameters = vec![
        Parameter::decode("user", user)?,
        Parameter::decode("password", password)?,
        Parameter::decode("host", host)?,
        Parameter::decode("port", port)?,
        Parameter::decode("dbname", database)?,
    ];
    for pair in query.split('&').filter(|pair| !pair.is_empty()) {
        let parameter = match pair.split_once('=').ok_or(MALFORMED)? {
            // JDBC's spelling, which psql takes too.
            ("ssl", "true") => Parameter::decode("sslmode", "require")?,
            (name, value) => Parameter::decode(name, value)?,
        };
        parameters.push(parameter);
    }
    Ok(parameters)
}

fn host_and_port(address: &str) -> Result<(&str, &str), &'static str> {
    // Several hosts, which `check` refuses with an error of their own.
    if address.contains(',') {
        return Ok((address, ""));
    }
    let (host, port) = match address.rsplit_once(':') {
        Some((host, port)) if !address.ends_with(']') => (host, port),
        _ => (address, ""),
    };

    // A password with a slash in it ends up here, and the rest of it must not be taken for a
    // parameter.
    if !port.is_empty() && port.parse::<u16>().is_err() {
        return Err(MALFORMED);
    }
    Ok((host, port))
}

/// Unlike in a form, a plus stays a plus.
fn percent_decode(text: &str) -> Result<String, &'static str> {
    percent_decode_str(text)
        .decode_utf8()
        .map(String::from)
        .map_err(|_| MALFORMED)
}

/// Checks the environment variable that sets the parameter `name`, unless the URL overrides it.
fn check_variable(name: &str, variable: &str, in_url: &[Parameter]) -> Result<(), String> {
    if in_url.iter().any(|parameter| parameter.name == name) {
        return Ok(());
    }
    let Ok(value) = std::env::var(variable) else {
        return Ok(());
    };
    check(name, &value).map_err(|problem| format!("with {variable} {problem}"))
}

fn check(name: &str, value: &str) -> Result<(), String> {
    if let Some(unsupported) = UNSUPPORTED.iter().find(|known| known.name == name) {
        return unsupported.check(value);
    }
    if !SUPPORTED.contains(&name) && !IGNORED.contains(&name) {
        return Err(unknown_parameter(name));
    }

    if name == "sslmode" && !value.is_empty() && !SSL_MODES.contains(&value) {
        let modes = SSL_MODES.join(", ");
        return Err(format!("has an unknown `sslmode`. Use one of: {modes}"));
    }
    if matches!(name, "host" | "hostaddr") && value.contains(',') {
        return Err("names several hosts. Give one address".to_owned());
    }
    Ok(())
}

impl Unsupported {
    fn check(&self, value: &str) -> Result<(), String> {
        if value.is_empty() || self.tolerated.contains(&value) {
            return Ok(());
        }

        let name = self.name;
        let remedy = match name {
            "channel_binding" | "requiressl" => {
                "Use sslmode=verify-full in its place, which proves who the server is"
            }
            "passfile" => "Set PGPASSFILE in its place",
            "sslpassword" => PASSWORD_REMEDY,
            _ => "Remove it",
        };
        Err(format!(
            "asks for `{name}`, which Hookledger cannot do. {remedy}"
        ))
    }
}

/// The error for a parameter that Postgres does not define.
fn unknown_parameter(name: &str) -> String {
    // Anything else may be a piece of a password, and is not repeated.
    let looks_like_a_name = name
        .chars()
        .all(|c| c.is_ascii_alphabetic() || "_-".contains(c));
    if !looks_like_a_name {
        return MALFORMED.to_owned();
    }

    let means_a_password = name.to_lowercase().contains("pas");
    let remedy = if means_a_password {
        PASSWORD_REMEDY
    } else {
        "Correct it, or remove it"
    };
    format!("has the parameter `{name}`, which Postgres does not define. {remedy}")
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
