//! Recognises a secret that was pasted into the configuration, so that no error repeats it.

/// How the providers' secrets and API keys begin, and our own tokens.
const SECRET_PREFIXES: [&str; 9] = [
    "hlt_",
    "whsec_",
    "sk_",
    "rk_",
    "test_sk_",
    "live_sk_",
    "live_gsk_",
    "pdl_",
    "rzp_",
];
/// A shorter text without a known prefix is taken for a name.
const MIN_RANDOM_LENGTH: usize = 24;

/// Hides each word that begins like a secret. Errors quote keys and values, and a secret can be
/// pasted into any of them.
pub fn without_secrets(message: &str) -> String {
    let mut redacted = String::new();
    for word in words(message) {
        if has_secret_prefix(word) {
            let separator = word.trim_start_matches(is_word_character);
            redacted += "<secret>";
            redacted += separator;
        } else {
            redacted += word;
        }
    }
    redacted
}

/// Whether this seems to be the secret itself, and not the variable or path that holds it.
pub fn looks_like_a_secret(text: &str) -> bool {
    words(text).any(has_secret_prefix) || looks_random(text)
}

fn looks_random(text: &str) -> bool {
    let looks_like_a_name = text.contains(['.', '_', '-']) || text.starts_with('/');
    if looks_like_a_name || text.len() < MIN_RANDOM_LENGTH {
        return false;
    }

    let has_mixed_case = text.contains(char::is_lowercase) && text.contains(char::is_uppercase);
    let is_hex = text.chars().all(|c| c.is_ascii_hexdigit());
    has_mixed_case || is_hex
}

/// A prefix with nothing after it, as in our own advice, is no secret.
fn has_secret_prefix(word: &str) -> bool {
    SECRET_PREFIXES
        .iter()
        .filter_map(|prefix| word.strip_prefix(prefix))
        .any(|rest| rest.starts_with(is_word_character))
}

/// Each word, with the separator that ends it.
fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split_inclusive(|c| !is_word_character(c))
}

fn is_word_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || "_+/".contains(character)
}
