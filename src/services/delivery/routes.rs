//! Which destinations take a message.

use std::collections::HashMap;

use futures_util::TryStreamExt;

use super::filters::destination_filters;
use crate::config::Config;
use crate::db::deliveries::{NewDelivery, destinations_told_of};
use crate::db::{self, Db, Session, Tx};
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
    pub async fn destinations_of(
        &self,
        db: &Db,
        heading: &Heading,
        data: Option<&[u8]>,
    ) -> db::Result<Vec<&str>> {
        let mut choice = self.choose(heading, data);
        if !choice.if_told.is_empty() {
            let told = destinations_told_of(&mut *db.conn().await?, heading).await?;
            choice.add_those_told(&told);
        }
        Ok(choice.chosen)
    }

    fn choose(&self, heading: &Heading, data: Option<&[u8]>) -> Choice<'_> {
        let mut content = Content::of(data);
        let mut choice = Choice::default();
        for route in &self.0 {
            let filters = || route.filters.iter().filter(|filter| filter.takes(heading));
            if filters().any(|filter| content.meets(&filter.conditions)) {
                choice.chosen.push(&route.destination);
            } else if heading.entity_id.is_some()
                && content.is_correction()
                && filters().next().is_some()
            {
                choice.if_told.push(&route.destination);
            }
        }
        choice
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

        let mut choices = Vec::new();
        while let Some(message) = messages.try_next().await? {
            let heading = judged_as(message.heading);
            let choice = self.choose(&heading, message.data.as_deref());
            choices.push((message.id, heading, choice));
        }
        drop(messages);

        let mut deliveries = Vec::new();
        for (message_id, heading, mut choice) in choices {
            if !choice.if_told.is_empty() {
                choice.add_those_told(&destinations_told_of(tx, &heading).await?);
            }
            for destination in choice.chosen {
                deliveries.push(NewDelivery {
                    destination,
                    message_id,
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

/// The destinations of one message.
#[derive(Default)]
struct Choice<'r> {
    chosen: Vec<&'r str>,
    /// The message is a correction, and fails only their conditions. It may have lost the very field
    /// that they ask about, as when a forged sale is discarded with its reference. So they get it if
    /// they were told of what it corrects.
    if_told: Vec<&'r str>,
}

impl Choice<'_> {
    fn add_those_told(&mut self, told: &[String]) {
        let was_told = |name: &&str| told.iter().any(|each| each == name);
        self.chosen.extend(self.if_told.drain(..).filter(was_told));
    }
}

/// One message's data. Many destinations ask about the same path, which is followed only once.
struct Content<'a> {
    data: Option<&'a [u8]>,
    values_by_path: HashMap<&'a str, Vec<String>>,
    is_correction: Option<bool>,
}

impl<'a> Content<'a> {
    fn of(data: Option<&'a [u8]>) -> Self {
        Self {
            data,
            values_by_path: HashMap::new(),
            is_correction: None,
        }
    }

    fn is_correction(&mut self) -> bool {
        let data = self.data.unwrap_or_default();
        *self
            .is_correction
            .get_or_insert_with(|| json::values_at(data, "cause") == ["rebuild"])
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
