//! Answers a GET as Stripe's API does, and refuses what Stripe would refuse.

use serde_json::{Value, json};

use super::index::{AccountIndex, IndexKey};
use super::parameters::{DEFAULT_PAGE_SIZE, Parameters, Resource};
use super::refusals::{invalid_parameter, no_such_object};
use super::search::MetadataClause;
use super::store::ObjectStore;
use super::{balance, checkout};
use crate::testkit::provider::stand_ins::common::{Answer, Call, Query, Refusal};
use crate::testkit::provider::stand_ins::stripe::ids::intent_id_of;
use crate::testkit::provider::stand_ins::stripe::version::ApiVersion;
use crate::testkit::provider::story::DAY_SECONDS;

const EVENTS_KEPT_SECONDS: i64 = 30 * DAY_SECONDS;

/// No page has more than `page_limit` objects, whatever the call asks for.
pub fn answer(store: &ObjectStore, call: &Call, page_limit: usize) -> Answer {
    let Some(path) = call.path.strip_prefix("/v1/") else {
        return Err(no_such_object(&call.path));
    };

    if balance::serves(path) {
        let ledger = store.account_asked_in(call)?.ledger.as_ref();
        return balance::answer(ledger, path, call, page_limit);
    }
    if path == "payment_intents/search" {
        return Request::about_intents(store, call)?.search(call);
    }
    if let Some(id) = path.strip_prefix("checkout/sessions/") {
        return Request::about_intents(store, call)?.checkout_session(id);
    }

    if path != "checkout/sessions"
        && let Some((resource_name, id)) = path.split_once('/')
    {
        let resource = Resource::named(resource_name)?;
        let parameters = resource.object_parameters(&call.query)?;
        let request = Request::new(store, call, resource, parameters)?;
        return Ok(request.show(request.find(id)?));
    }

    let resource = Resource::named(path)?;
    let parameters = resource.list_parameters(&call.query)?;
    let request = Request::new(store, call, resource, parameters)?;
    request.list(&call.path, page_limit)
}

/// A valid request for one resource of one account.
struct Request<'a> {
    store: &'a ObjectStore,
    account: &'a AccountIndex,
    resource: &'static str,
    parameters: Parameters<'a>,
    version: ApiVersion,
    /// Stripe has forgotten whatever was created before this time.
    oldest_kept: i64,
}

impl<'a> Request<'a> {
    fn new(
        store: &'a ObjectStore,
        call: &Call,
        resource: &Resource,
        parameters: Parameters<'a>,
    ) -> Result<Self, Refusal> {
        let account = store.account_asked_in(call)?;
        let oldest_kept = match resource.name {
            "events" => chrono::Utc::now().timestamp() - EVENTS_KEPT_SECONDS,
            _ => i64::MIN,
        };
        Ok(Self {
            store,
            account,
            resource: resource.name,
            parameters,
            version: ApiVersion::for_header(call.version.as_deref()),
            oldest_kept,
        })
    }

    fn about_intents(store: &'a ObjectStore, call: &Call) -> Result<Self, Refusal> {
        let intents = Resource::named("payment_intents")?;
        Self::new(store, call, intents, Parameters::default())
    }

    fn checkout_session(&self, id: &str) -> Answer {
        // A subscription's session is kept. A payment's is made up from its PaymentIntent.
        if let Some(key) = self.account.key_of(id)
            && key.resource == "checkout/sessions"
        {
            return Ok(self.show(key));
        }

        let intent_id = intent_id_of(id).ok_or_else(|| no_such_object(id))?;
        let intent = self.show(self.find(&intent_id)?);
        Ok(checkout::session(id, &intent))
    }

    /// Only the order's ID is indexed.
    fn search(&self, call: &Call) -> Answer {
        let query = Query(&call.query);
        query.allow_only(&["query", "limit"])?;
        let text = query
            .text("query")
            .ok_or_else(|| invalid_parameter("query"))?;
        let clause = MetadataClause::parse(text)?;
        let size = query.count_or("limit", DEFAULT_PAGE_SIZE, 100)?;

        let keys = match clause.key.as_str() {
            "order_id" => self.store.intents_of_order(self.account, &clause.value),
            _ => Vec::new(),
        };
        let data: Vec<Value> = keys.iter().take(size).map(|key| self.show(key)).collect();
        Ok(json!({
            "object": "search_result",
            "data": data,
            "has_more": keys.len() > size,
            "url": call.path,
        }))
    }

    fn find(&self, id: &str) -> Result<&'a IndexKey, Refusal> {
        match self.account.key_of(id) {
            Some(key) if key.resource == self.resource && key.created >= self.oldest_kept => {
                Ok(key)
            }
            _ => Err(no_such_object(id)),
        }
    }

    fn show(&self, key: &IndexKey) -> Value {
        let expansions = &self.parameters.expansions;
        let mut object = self.store.show(self.account, key, self.version, expansions);
        if let Some(ledger) = &self.account.ledger {
            balance::expand_lines(ledger, &mut object, expansions);
        }
        object
    }

    /// Newest first.
    fn list(&self, url: &str, page_limit: usize) -> Answer {
        let parameters = &self.parameters;
        let created_from = parameters.created_from.unwrap_or(i64::MIN);
        let created_before = parameters.created_before.unwrap_or(i64::MAX);
        let start = IndexKey::first_at(self.resource, created_from.max(self.oldest_kept));
        let mut end = IndexKey::first_at(self.resource, created_before);
        if let Some(id) = parameters.starting_after {
            end = end.min(self.find(id)?.clone());
        }

        let size = parameters
            .limit
            .unwrap_or(DEFAULT_PAGE_SIZE)
            .min(page_limit);
        // One more than fits tells whether more follow.
        let keys = self.account.newest(start..end, parameters, size + 1);
        let data: Vec<Value> = keys.iter().take(size).map(|key| self.show(key)).collect();
        Ok(json!({
            "object": "list",
            "data": data,
            "has_more": keys.len() > size,
            "url": url,
        }))
    }
}
