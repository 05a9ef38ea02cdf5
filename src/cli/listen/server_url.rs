//! Reads the address to which `listen` will send its token.

use url::Url;

use crate::config::{HttpUrl, is_on_loopback};

/// The admin port's URL, ending in a slash. Without a scheme it is `https`, except on this machine.
///
/// An error never quotes the text, which may hold a password.
pub fn parse(text: &str, allows_http: bool) -> Result<Url, &'static str> {
    let text = text.trim();
    let mut url = if text.contains("://") {
        HttpUrl::try_from(text.to_owned())?.0
    } else {
        with_default_scheme(text)?
    };

    let has_login = !url.username().is_empty() || url.password().is_some();
    if has_login || url.query().is_some() || url.fragment().is_some() {
        return Err("must have no user, password or query. The token goes in HOOKLEDGER_TOKEN");
    }
    if url.scheme() == "http" && !is_on_loopback(&url) && !allows_http {
        return Err(
            "is plain HTTP to another machine, so anyone on the way could read the token. Use \
             https, or add --allow-http if the network is encrypted",
        );
    }

    let folder = format!("{}/", url.path().trim_end_matches('/'));
    url.set_path(&folder);
    Ok(url)
}

fn with_default_scheme(text: &str) -> Result<Url, &'static str> {
    let HttpUrl(plain) = format!("http://{text}").try_into()?;
    if is_on_loopback(&plain) {
        return Ok(plain);
    }
    let HttpUrl(encrypted) = format!("https://{text}").try_into()?;
    Ok(encrypted)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_goes_in_the_clear_only_to_this_machine_or_on_request() {
        for text in [
            "http://staging.example",
            "HTTP://192.0.2.1:8081",
            "http://localhost.example",
            "http://127.0.0.1.example",
        ] {
            assert!(parse(text, false).unwrap_err().contains("--allow-http"));
            assert!(parse(text, true).is_ok());
        }
        for text in ["http://localhost", "http://127.0.0.1:1", "http://[::1]:1"] {
            assert!(parse(text, false).is_ok());
        }
    }

    #[test]
    fn an_address_is_read_as_people_type_it() {
        for (typed, url) in [
            ("localhost:8081", "http://localhost:8081/"),
            (" staging.example:8081 ", "https://staging.example:8081/"),
            ("https://staging.example/hl", "https://staging.example/hl/"),
            ("https://staging.example/hl/", "https://staging.example/hl/"),
        ] {
            assert_eq!(parse(typed, false).unwrap().as_str(), url);
        }
        for typed in [
            "",
            "ftp://a.example",
            "me:pw@a.example",
            "a.example?token=1",
        ] {
            assert!(parse(typed, true).is_err(), "{typed}");
        }
    }
}
