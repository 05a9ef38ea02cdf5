//! Which destinations take a new message.

use super::filters::destination_filters;
use crate::db;
use crate::domain::account::Mode;
use crate::domain::message::MessageFilter;
use crate::services::Context;

/// Each destination's name, with what it asks for.
pub struct Routes(Vec<(String, Vec<MessageFilter>)>);

impl Routes {
    pub async fn read(context: &Context) -> db::Result<Self> {
        let mut conn = context.db.conn().await?;
        let mut routes = Vec::new();
        for name in db::destinations::names(&mut conn).await? {
            let filters = destination_filters(&mut conn, &context.config, &name).await?;
            routes.push((name, filters));
        }
        Ok(Self(routes))
    }

    pub fn destinations_of(&self, message_type: &str, mode: Mode) -> Vec<String> {
        let takes_it = |filter: &MessageFilter| filter.takes(message_type, mode);
        self.0
            .iter()
            .filter(|(_, filters)| filters.iter().any(takes_it))
            .map(|(name, _)| name.clone())
            .collect()
    }
}
