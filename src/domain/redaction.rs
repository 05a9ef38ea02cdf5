//! Keeps credentials out of stored answers. A gateway that refuses a token often quotes it.

use aho_corasick::AhoCorasick;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, percent_encode};
use url::Url;

/// Any piece of a credential that is this long is found, so one that is quoted in part, or with
/// escapes in it, is found too.
pub const PIECE_BYTES: usize = 8;

const PLACEHOLDER: &[u8] = b"<secret>";
/// The words that stand before a credential in a header, and are no secret.
const SCHEMES: [&str; 3] = ["bearer", "basic", "token"];

/// A secret that is sent to a destination, in one of the forms in which it may come back.
pub struct Credential(Vec<u8>);

impl Credential {
    pub fn of_header(value: &[u8]) -> Vec<Self> {
        let value = String::from_utf8_lossy(value);
        let is_scheme = |word: &str| SCHEMES.contains(&word.to_ascii_lowercase().as_str());
        let credential = match value.split_once(' ') {
            Some((scheme, rest)) if is_scheme(scheme) => rest.trim(),
            _ => &value,
        };

        let mut forms = vec![Self(credential.into())];
        // `Basic` has `user:password` in base64. Without a password, the user is the secret.
        let decoded = STANDARD.decode(credential).unwrap_or_default();
        if let Ok(login) = String::from_utf8(decoded)
            && let Some((user, password)) = login.split_once(':')
        {
            let secret = if password.is_empty() { user } else { password };
            forms.push(Self(secret.into()));
        }
        forms
    }

    /// The path and the query of a secret URL. A short one, such as `/in`, is no secret, and would
    /// hide every word that holds it.
    pub fn of_url(url: &Url) -> Vec<Self> {
        let path = url.path().trim_matches('/');
        let query = url.query().unwrap_or_default();
        [path, query]
            .into_iter()
            .filter(|part| part.len() >= PIECE_BYTES)
            .map(|part| Self(part.into()))
            .collect()
    }

    /// The login in a URL, which is sent as `Basic`.
    pub fn of_login_in(url: &Url) -> Vec<Self> {
        let decoded = |part| percent_decode_str(part).decode_utf8_lossy().into_owned();
        let user = decoded(url.username());
        let password = decoded(url.password().unwrap_or_default());
        if user.is_empty() && password.is_empty() {
            return Vec::new();
        }

        let basic = STANDARD.encode(format!("{user}:{password}"));
        Self::of_header(basic.as_bytes())
    }

    /// The password, and what `AUTH LOGIN` and `AUTH PLAIN` make of it.
    pub fn of_smtp_login(username: &str, password: &str) -> Vec<Self> {
        let login = STANDARD.encode(password);
        let plain = STANDARD.encode(format!("\0{username}\0{password}"));
        vec![
            Self(password.into()),
            Self(login.into()),
            Self(plain.into()),
        ]
    }

    /// As it is, as some JSON writers give it, and as a URL holds it.
    fn spellings(&self) -> [Vec<u8>; 3] {
        let in_json = String::from_utf8_lossy(&self.0).replace('/', "\\/");
        let in_url = percent_encode(&self.0, NON_ALPHANUMERIC).to_string();
        [self.0.clone(), in_json.into(), in_url.into()]
    }
}

/// Finds the pieces of some credentials. Without any, it costs nothing.
pub struct Redactor(Option<AhoCorasick>);

impl Redactor {
    pub fn new(credentials: &[Credential]) -> Self {
        let mut pieces: Vec<Vec<u8>> = Vec::new();
        for spelling in credentials.iter().flat_map(Credential::spellings) {
            let length = spelling.len().clamp(1, PIECE_BYTES);
            pieces.extend(spelling.windows(length).map(<[u8]>::to_vec));
        }

        if pieces.is_empty() {
            return Self(None);
        }
        let finder = AhoCorasick::new(pieces).expect("far below its limit of 2^31 states");
        Self(Some(finder))
    }

    /// The first `max_bytes` of an answer, as text that can be stored. Pass [`PIECE_BYTES`] more than
    /// that, so that a credential is found even where the cut goes through it.
    pub fn storable(&self, answer: &[u8], max_bytes: usize) -> String {
        let end = answer.len().min(max_bytes);
        let Some(finder) = &self.0 else {
            return as_text(&answer[..end]);
        };

        let is_hidden = hidden_bytes(finder, answer);
        let mut shown = Vec::new();
        for index in 0..end {
            if !is_hidden[index] {
                shown.push(answer[index]);
            } else if index == 0 || !is_hidden[index - 1] {
                shown.extend_from_slice(PLACEHOLDER);
            }
        }
        as_text(&shown)
    }
}

/// Marks each piece, and the rest of the word that it stands in.
fn hidden_bytes(finder: &AhoCorasick, answer: &[u8]) -> Vec<bool> {
    let mut is_hidden = vec![false; answer.len()];
    for piece in finder.find_overlapping_iter(answer) {
        is_hidden[piece.range()].fill(true);
    }

    let ends_a_word = |byte: &u8| byte.is_ascii_whitespace() || b"\"'<>,(){}[]".contains(byte);
    let mut start = 0;
    for word in answer.split(ends_a_word) {
        let marks = &mut is_hidden[start..start + word.len()];
        if marks.contains(&true) {
            marks.fill(true);
        }
        start += word.len() + 1;
    }
    is_hidden
}

/// Postgres cannot store a NUL in text.
fn as_text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).replace('\0', "\u{fffd}")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stored(header: &str, answer: &str) -> String {
        let redactor = Redactor::new(&Credential::of_header(header.as_bytes()));
        redactor.storable(answer.as_bytes(), 60)
    }

    #[test]
    fn a_token_is_hidden_whole_in_part_and_with_escapes() {
        let header = "Bearer Zm9v/YmFyYmF6cXV4+MTI=";
        for (answer, expected) in [
            ("no: Bearer Zm9v/YmFyYmF6cXV4+MTI=", "no: Bearer <secret>"),
            (r#"["Zm9v\/YmFyYmF6cXV4\u002BMTI="]"#, r#"["<secret>"]"#),
            ("at Zm9v%2FYmFyYmF6cXV4%2BMTI%3D", "at <secret>"),
            ("Zm9v/YmFy... has expired", "<secret> has expired"),
            ("Bearer tokens only", "Bearer tokens only"),
        ] {
            assert_eq!(stored(header, answer), expected);
        }
    }

    #[test]
    fn the_cut_leaves_no_beginning_of_a_token() {
        let filler = ". ".repeat(28);
        let answer = format!("{filler}0123456789abcdef");
        assert_eq!(stored("0123456789abcdef", &answer), filler + "<secret>");
    }

    #[test]
    fn a_short_secret_and_the_password_of_a_basic_login_are_hidden() {
        assert_eq!(stored("a/b", r"a/b or a\/b"), "<secret> or <secret>");

        let header = format!("Basic {}", STANDARD.encode("shop:hunter2"));
        assert_eq!(stored(&header, "shop, hunter2"), "shop, <secret>");
    }

    #[test]
    fn a_urls_login_and_long_path_are_hidden_but_no_short_path() {
        let stored = |url: &str, answer: &str| {
            let url = url.parse().unwrap();
            let mut credentials = Credential::of_url(&url);
            credentials.extend(Credential::of_login_in(&url));
            Redactor::new(&credentials).storable(answer.as_bytes(), 60)
        };

        let by_user = stored("https://t0ken@app.example/in", "t0ken is invalid");
        assert_eq!(by_user, "<secret> is invalid");
        let by_password = stored("http://shop:p%40ss@proxy.example", "shop p@ss");
        assert_eq!(by_password, "shop <secret>");
        let by_path = stored("https://app.example/in/0123456789", "no /in/0123456789");
        assert_eq!(by_path, "no <secret>");
    }

    #[test]
    fn without_credentials_an_answer_is_only_cut_and_made_storable() {
        let root = Credential::of_url(&"https://app.example/".parse().unwrap());
        assert_eq!(Redactor::new(&root).storable(b"a/\0bc", 4), "a/\u{fffd}b");
    }
}
