use super::words::words;

words! {
    /// Why a request was not accepted.
    Refused {
        NoHeader = "no_header",
        Malformed = "malformed",
        NoMatch = "no_match",
        OtherEndpointsKey = "other_endpoints_key",
        BasicAuth = "basic_auth",
        ReusedSignature = "reused_signature",
        ExpiredKey = "expired_key",
        Stale = "stale",
        Ahead = "ahead",
        TooLarge = "too_large",
        TooSlow = "too_slow",
        Compressed = "compressed",
        Declined = "declined",
        UnknownEndpoint = "unknown_endpoint",
        Unavailable = "unavailable",
    }
}
