//! Collects the look-ups that a batch asks for. They are stored with it, and run after its commit.

use super::fleet::Fleet;
use super::translation;
use crate::config::Config;
use crate::db::events::Event;
use crate::db::lookups::{LookupRequest, RequestsByTarget};
use crate::domain::outcome::Source;
use crate::providers::api::LookupTarget;

pub struct LookupRequests<'a> {
    config: &'a Config,
    /// Another replica may have the API key that this one lacks.
    fleet: Fleet,
    pub requests: RequestsByTarget,
}

impl<'a> LookupRequests<'a> {
    pub fn new(config: &'a Config, fleet: Fleet) -> Self {
        Self {
            config,
            fleet,
            requests: RequestsByTarget::default(),
        }
    }

    /// Has the target looked up, if any replica can do that. The event does not wait for it.
    pub fn ask(&mut self, event: &Event, target: LookupTarget) {
        if self.can_ask_about(event) {
            self.request(event, target);
        }
    }

    /// Like [`Self::ask`], for a subscription or an invoice. Not every key may read those.
    pub fn ask_about_billing(&mut self, event: &Event, target: LookupTarget) {
        let settings = event.settings.as_ref();
        let came_with_key = settings.is_some_and(|kept| kept.has_billing_api);
        let endpoint_with_key = self.config.endpoint_with_billing_api(&event.account);
        if came_with_key || endpoint_with_key.is_some() {
            self.request(event, target);
        }
    }

    /// Has the target looked up, and the event queued again when the answer is there. Returns false
    /// if no replica can ask, or if the event is itself an answer, which could go on for ever.
    #[must_use]
    pub fn ask_and_wait(&mut self, event: &Event, target: LookupTarget) -> bool {
        if event.source == Source::Lookup || !self.can_ask_about(event) {
            return false;
        }
        let request = self.request(event, target);
        request.waiting.push(event.outcome.inbox_id);
        true
    }

    fn can_ask_about(&self, event: &Event) -> bool {
        translation::can_ask(self.config, event) || self.fleet.has_api_key(&event.account)
    }

    /// All events about one target share its request.
    fn request(&mut self, event: &Event, target: LookupTarget) -> &mut LookupRequest {
        let key = (event.account.clone(), target.id);
        let request = self.requests.entry(key).or_insert(LookupRequest {
            kind: target.kind,
            waiting: Vec::new(),
            quiet: true,
        });
        // The answer sends no messages only if none of the events would.
        request.quiet &= event.quiet;
        request
    }
}
