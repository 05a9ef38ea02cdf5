//! Refuses a scheme that would seem to check what it does not.

use http::HeaderName;

use super::Scheme;
use super::source::RequestPart;

const PLACEHOLDERS: [&str; 3] = ["{body}", "{ts}", "{id}"];

impl Scheme {
    /// The first thing that is wrong with the scheme.
    pub(in crate::providers) fn check(&self) -> Result<(), &'static str> {
        if self.header.parse::<HeaderName>().is_err() {
            return Err("has a `header` that is not a header's name");
        }
        self.check_signed_text()?;
        self.check_timestamp()?;
        self.check_identity()
    }

    fn check_signed_text(&self) -> Result<(), &'static str> {
        if !self.signed.contains("{body}") {
            return Err("must have {body} in `signed`, or the body would not be verified");
        }

        let mut literal_text = self.signed.clone();
        for placeholder in PLACEHOLDERS {
            literal_text = literal_text.replace(placeholder, "");
        }
        if literal_text.contains(['{', '}']) {
            return Err("can have only {body}, {ts} and {id} in `signed`");
        }
        Ok(())
    }

    fn check_timestamp(&self) -> Result<(), &'static str> {
        let is_in_a_header = match self.time_source() {
            Some(RequestPart::Hash) => return Err("cannot take its timestamp from the hash"),
            Some(RequestPart::Header(_) | RequestPart::SignatureEntry(_)) => true,
            Some(RequestPart::Pointer(_)) | None => false,
        };
        if is_in_a_header != self.signed.contains("{ts}") {
            return Err(
                "needs both or neither of {ts} in `signed` and a `timestamp` from a header",
            );
        }
        Ok(())
    }

    fn check_identity(&self) -> Result<(), &'static str> {
        if self.signed.contains("{id}") && self.signed_id_header().is_none() {
            return Err("signs {id}, so `id` must be one header");
        }
        if self.id.is_empty() || self.key.is_empty() {
            return Err("has an empty `id` or `key`");
        }

        let is_unfit_for_id =
            |source: &RequestPart| matches!(source, RequestPart::SignatureEntry(_));
        let is_unfit_for_type = |source: &RequestPart| {
            matches!(source, RequestPart::SignatureEntry(_) | RequestPart::Hash)
        };
        if self.id.iter().any(is_unfit_for_id) || self.type_sources().any(is_unfit_for_type) {
            return Err(
                "can take `id` only from a header, a pointer or the hash, and `type` from a header \
                 or a pointer",
            );
        }

        let is_pointer = |source: &RequestPart| matches!(source, RequestPart::Pointer(_));
        if !self.object.iter().all(is_pointer) {
            return Err("can take `object` only from pointers, such as \"/data/id\"");
        }

        if self.batch.is_some() && self.id.iter().any(RequestPart::is_header) {
            return Err("has a `batch`, so each event needs an `id` of its own and not a header");
        }
        Ok(())
    }
}
