//! A preview with an identity. Confirming it does no more than it showed, and works once.

use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::time::Instant;

use super::correction::Correction;
use super::record::Operator;
use super::recovery::{self, Action};
use super::run::Run;
use super::{Context, Error};
use crate::db;
use crate::db::previews::NewPreview;

/// For how long a preview can be confirmed.
const LIFETIME: Duration = Duration::from_hours(1);
/// How long a second confirmation waits for the first to end.
const LONGEST_WAIT: Duration = Duration::from_secs(20);
const POLL_PERIOD: Duration = Duration::from_millis(100);

pub struct Preview {
    pub id: String,
    pub action: Action,
    pub shown: Correction,
    pub state: PreviewState,
}

pub enum PreviewState {
    Open,
    Expired,
    /// It was confirmed, and its action still runs or was cut off.
    Unfinished,
    Ended(Ending),
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Done(Box<Correction>),
    /// With the error's text.
    Outdated(String),
    Failed(String),
}

impl Ending {
    fn of(result: &Result<Correction, Error>) -> Self {
        match result {
            Ok(correction) => Self::Done(Box::new(correction.clone())),
            Err(error) if error.is_outdated() => Self::Outdated(error.to_string()),
            Err(error) => Self::Failed(error.to_string()),
        }
    }
}

/// Makes a dry run, and keeps what it has covered.
pub async fn create(
    context: &Context,
    operator: &Operator,
    action: Action,
) -> Result<Preview, Error> {
    let run = Run::dry();
    let shown = recovery::perform(context, operator, &action, &run).await?;

    let id = hex::encode(rand::random::<[u8; 12]>());
    let row = NewPreview {
        id: &id,
        owner: &owner(operator),
        action: json!(action),
        shown: json!(shown),
        extent: run.into_extent(),
    };
    db::previews::insert(&mut *context.db.conn().await?, &row).await?;

    Ok(Preview {
        id,
        action,
        shown,
        state: PreviewState::Open,
    })
}

/// Only whoever has seen a preview can confirm it.
fn owner(operator: &Operator) -> String {
    match &operator.identity {
        Some(identity) => format!("{} {}", <&str>::from(identity.proof), identity.name),
        None => operator.via.to_owned(),
    }
}

/// One of the operator's own previews.
pub async fn read(context: &Context, operator: &Operator, id: &str) -> Result<Preview, Error> {
    let mut conn = context.db.conn().await?;
    let Some(row) = db::previews::get(&mut conn, id, &owner(operator), LIFETIME).await? else {
        let what = "such preview of yours. A preview is kept for a day";
        return Err(Error::NotFound(what.into()));
    };

    let state = match row.ending {
        Some(ending) => PreviewState::Ended(stored(ending)?),
        None if row.is_confirmed => PreviewState::Unfinished,
        None if row.has_expired => PreviewState::Expired,
        None => PreviewState::Open,
    };
    Ok(Preview {
        id: id.to_owned(),
        action: stored(row.action)?,
        shown: stored(row.shown)?,
        state,
    })
}

fn stored<T: DeserializeOwned>(json: Value) -> Result<T, Error> {
    let cause = "another release has made this preview. Make a new one";
    serde_json::from_value(json).map_err(|_| Error::Refused(cause.into()))
}

/// Carries out what was previewed. Any later call does nothing, and gives the first one's result.
pub async fn confirm(
    context: &Context,
    operator: &Operator,
    preview: &Preview,
) -> Result<Correction, Error> {
    let Preview { id, action, .. } = preview;
    // Before the preview is used up, so that a blank reason can be mended.
    recovery::check_request(&context.config, operator, action)?;

    let extent = db::previews::use_up(&mut *context.db.conn().await?, id, LIFETIME).await?;
    let Some(extent) = extent else {
        return result_of_first(context, operator, id).await;
    };
    let run = Run::confirmed(extent, action.books_all_at_once());
    let result = recovery::perform(context, operator, action, &run).await;

    // The operator must hear the result, even if Postgres has gone since.
    if let Err(error) = store_ending(context, id, &Ending::of(&result)).await {
        tracing::warn!(%error, "the result of a confirmed preview was not stored");
    }
    result
}

async fn store_ending(context: &Context, id: &str, ending: &Ending) -> db::Result<()> {
    db::previews::set_ending(&mut *context.db.conn().await?, id, &json!(ending)).await
}

/// For a preview that cannot be used. Its first confirmation may be running on another replica.
async fn result_of_first(
    context: &Context,
    operator: &Operator,
    id: &str,
) -> Result<Correction, Error> {
    let give_up_at = Instant::now() + LONGEST_WAIT;
    let ending = loop {
        match read(context, operator, id).await?.state {
            PreviewState::Ended(ending) => break ending,
            PreviewState::Expired => {
                let cause = "the preview is over an hour old, so nothing was done. Make a new one";
                return Err(Error::Refused(cause.into()));
            }
            PreviewState::Open | PreviewState::Unfinished => {}
        }
        if Instant::now() >= give_up_at {
            return Err(Error::Refused(
                "this preview was confirmed before, and its action still runs or was cut off. A \
                 new preview shows what is left to do"
                    .into(),
            ));
        }
        tokio::time::sleep(POLL_PERIOD).await;
    };

    match ending {
        Ending::Done(correction) => Ok(*correction),
        Ending::Outdated(cause) | Ending::Failed(cause) => Err(Error::Refused(format!(
            "this preview was confirmed before, and that failed: {cause}"
        ))),
    }
}
