//! The console's two cookies: a session, and a sign-on that has begun.

use std::time::Duration;

use axum::http::{HeaderMap, header};
use axum_extra::extract::cookie::{Cookie, SameSite};

use crate::config::CALLBACK_PATH;
use crate::services::access::sessions::SESSION_LENGTH;

pub struct CookieKind {
    name: &'static str,
    path: &'static str,
    lifetime: Duration,
}

pub const SESSION: CookieKind = CookieKind {
    name: "hookledger_session",
    path: "/",
    lifetime: SESSION_LENGTH,
};

pub const SIGN_ON: CookieKind = CookieKind {
    name: "hookledger_sign_on",
    path: CALLBACK_PATH,
    lifetime: Duration::from_mins(10),
};

/// How the browser reaches the console. TLS ends at a proxy, so the connection does not show it.
#[derive(Clone, Copy, PartialEq)]
pub enum Transport {
    Plain,
    Tls,
}

impl Transport {
    /// Either the browser or the proxy can say. Whoever lies here only loses their own cookie.
    pub fn of_request(headers: &HeaderMap) -> Self {
        let text = |name| headers.get(name).and_then(|value| value.to_str().ok());
        let begins_with_https = |name| text(name).is_some_and(|text| text.starts_with("https"));

        let browser_says_so = begins_with_https(header::ORIGIN.as_str());
        let proxy_says_so = begins_with_https("x-forwarded-proto")
            || text("forwarded").is_some_and(|hops| hops.contains("proto=https"));
        Self::tls_if(browser_says_so || proxy_says_so)
    }

    pub fn tls_if(is_tls: bool) -> Self {
        if is_tls { Self::Tls } else { Self::Plain }
    }
}

impl CookieKind {
    /// There can be several, since a parent domain can have a cookie of the same name.
    pub fn values(&self, request_headers: &HeaderMap) -> Vec<String> {
        request_headers
            .get_all(header::COOKIE)
            .iter()
            .filter_map(|value| value.to_str().ok())
            .flat_map(Cookie::split_parse)
            .filter_map(Result::ok)
            .filter(|cookie| cookie.name() == self.name)
            .map(|cookie| cookie.value().to_owned())
            .collect()
    }

    pub fn set(&self, value: &str, transport: Transport) -> Cookie<'static> {
        self.build(value, self.lifetime, transport)
    }

    pub fn clear(&self, transport: Transport) -> Cookie<'static> {
        self.build("", Duration::ZERO, transport)
    }

    /// `Strict` would keep both cookies from a browser that comes back from the sign-on provider.
    fn build(&self, value: &str, lifetime: Duration, transport: Transport) -> Cookie<'static> {
        Cookie::build((self.name, value.to_owned()))
            .path(self.path)
            .max_age(lifetime.try_into().expect("a cookie lasts only hours"))
            .http_only(true)
            .same_site(SameSite::Lax)
            .secure(transport == Transport::Tls)
            .build()
    }
}
