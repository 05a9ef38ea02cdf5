//! Which destinations take a message.

use std::collections::HashMap;

use futures_util::TryStreamExt;

use super::filters::destination_filters;
use crate::config::Config;
use crate::db::deliveries::NewDelivery;
use crate::db::{self, Session, Tx};
use crate::domain::message::Pattern;
use crate::domain::message_filter::{Conditions, DATA, Heading, MessageFilter};
use crate::providers::json;
use crate::services::Context;

/// Some destinations, with what each asks for.
pub struct Routes(Vec<Route>);

struct Route {
    destination: String,
    /// It takes what any of these does.
    filters: Vec<MessageFilter>,
}

impl Routes {
    /// For every destination that the database knows.
    pub async fn read(context: &Context) -> db::Result<Self> {
        let mut conn = context.db.conn().await?;
        let names = db::destinations::names(&mut conn).await?;
        Self::to(&mut conn, &context.config, &names).await
    }

    pub(super) async fn to(
        conn: &mut Session,
        config: &Config,
        destinations: &[String],
    ) -> db::Result<Self> {
        let all_filters = destination_filters(conn, config, destinations).await?;
        let mut routes = Vec::new();
        for (destination, filters) in destinations.iter().cloned().zip(all_filters) {
            routes.push(Route {
                destination,
                filters,
            });
        }
        Ok(Self(routes))
    }

    /// No replica has any of these destinations, so it is not known what they want.
    pub(super) fn are_unknown(&self) -> bool {
        self.filters().next().is_none()
    }

    /// Whether routing reads the bodies of providers' events, which can be large.
    pub(super) fn read_bodies(&self) -> bool {
        self.types_to_read()
            .iter()
            .any(Pattern::can_match_forwarded)
    }

    /// `data` is needed only by a destination with conditions.
    pub fn destinations_of(&self, heading: &Heading, data: Option<&[u8]>) -> Vec<&str> {
        let mut content = Content::of(data);
        let mut takes_it =
            |filter| MessageFilter::takes(filter, heading) && content.meets(&filter.conditions);
        self.0
            .iter()
            .filter(|route| route.filters.iter().any(&mut takes_it))
            .map(|route| route.destination.as_str())
            .collect()
    }

    /// The deliveries that these new messages call for. Each message is read once, however many
    /// destinations there are.
    pub(super) async fn deliveries_of(
        &self,
        tx: &mut Tx,
        message_ids: &[i64],
    ) -> db::Result<Vec<NewDelivery<'_>>> {
        self.route(tx, message_ids, |heading| heading).await
    }

    /// Those of these earlier messages that any of the destinations would take if they were new.
    pub(super) async fn wanted(&self, tx: &mut Tx, message_ids: &[i64]) -> db::Result<Vec<i64>> {
        let as_if_new = |heading| Heading {
            predates_modes: false,
            ..heading
        };
        let deliveries = self.route(tx, message_ids, as_if_new).await?;

        let mut wanted: Vec<i64> = deliveries.iter().map(|each| each.message_id).collect();
        wanted.sort_unstable();
        wanted.dedup();
        Ok(wanted)
    }

    async fn route(
        &self,
        tx: &mut Tx,
        message_ids: &[i64],
        judged_as: fn(Heading) -> Heading,
    ) -> db::Result<Vec<NewDelivery<'_>>> {
        let types_to_read = self.types_to_read();
        let mut messages = db::deliveries::to_route(tx, message_ids, &types_to_read);

        let mut deliveries = Vec::new();
        while let Some(message) = messages.try_next().await? {
            let heading = judged_as(message.heading);
            for destination in self.destinations_of(&heading, message.data.as_deref()) {
                deliveries.push(NewDelivery {
                    destination,
                    message_id: message.id,
                });
            }
        }
        Ok(deliveries)
    }

    /// The types whose data some destination has conditions for.
    fn types_to_read(&self) -> Vec<Pattern> {
        let mut types: Vec<Pattern> = self
            .filters()
            .filter(|filter| !filter.conditions.is_empty())
            .flat_map(|filter| filter.types.clone())
            .collect();
        types.sort_by(|a, b| a.0.cmp(&b.0));
        types.dedup();
        types
    }

    fn filters(&self) -> impl Iterator<Item = &MessageFilter> {
        self.0.iter().flat_map(|route| &route.filters)
    }
}

/// One message's data. Many destinations ask about the same path, which is followed only once.
struct Content<'a> {
    data: Option<&'a [u8]>,
    values_by_path: HashMap<&'a str, Vec<String>>,
}

impl<'a> Content<'a> {
    fn of(data: Option<&'a [u8]>) -> Self {
        Self {
            data,
            values_by_path: HashMap::new(),
        }
    }

    fn meets(&mut self, conditions: &'a Conditions) -> bool {
        conditions.iter().all(|(path, allowed)| {
            self.values_at(path)
                .iter()
                .any(|value| allowed.contains(value))
        })
    }

    fn values_at(&mut self, path: &'a str) -> &[String] {
        let data = self.data.unwrap_or_default();
        let within_data = path.strip_prefix(DATA).unwrap_or(path);
        self.values_by_path
            .entry(path)
            .or_insert_with(|| json::values_at(data, within_data))
    }
}
