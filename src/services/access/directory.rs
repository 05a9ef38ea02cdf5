//! Finds out whose a token is.
//!
//! A replica keeps the hashes of all valid tokens, and reads them again when they are a second old.
//! So a request seldom costs a query, and a flood of wrong tokens costs only a few.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::time::Instant;

use super::secrets::{hash, secrets_match};
use crate::config::Keys;
use crate::db::{self, Db};
use crate::domain::access::{AccessRole, Identity, Proof};

/// Stands for the configured token in the record of actions.
pub const ADMIN_TOKEN_NAME: &str = "admin.token";

/// With the deadline, this keeps the promise that a revoked token ends within five seconds.
const OLDEST_SNAPSHOT: Duration = Duration::from_secs(1);
const DEADLINE: Duration = Duration::from_secs(3);
const SHORTEST_TIME_BETWEEN_SNAPSHOTS: Duration = Duration::from_millis(50);
const DEADLINE_TO_NOTE_USE: Duration = Duration::from_secs(1);
const TIME_BETWEEN_NOTED_USES: Duration = Duration::from_mins(1);

#[derive(Clone)]
pub struct TokenHolder {
    pub identity: Identity,
    /// `None` for `admin.token`, which has no row.
    pub token_id: Option<i64>,
}

impl TokenHolder {
    pub fn of_admin_token() -> Self {
        Self::new(ADMIN_TOKEN_NAME.to_owned(), AccessRole::Admin, None)
    }

    fn new(name: String, role: AccessRole, token_id: Option<i64>) -> Self {
        let proof = Proof::Token;
        let identity = Identity { name, proof, role };
        Self { identity, token_id }
    }
}

struct KnownTokens {
    /// The valid ones, by hash.
    holders: HashMap<Vec<u8>, TokenHolder>,
    any_was_made: bool,
}

/// The result of one query, and when that began.
struct Snapshot {
    began_at: Instant,
    known: db::Result<Arc<KnownTokens>>,
}

pub struct TokenDirectory {
    db: Db,
    latest: Mutex<Option<Snapshot>>,
    /// Held by the one request that reads. It holds the earliest time of the next snapshot.
    turn: tokio::sync::Mutex<Instant>,
    use_noted_at: Mutex<HashMap<i64, Instant>>,
}

impl TokenDirectory {
    /// The pool should be its own, so that slow pages keep no token waiting.
    pub fn new(db: Db) -> Self {
        Self {
            db,
            latest: Mutex::default(),
            turn: tokio::sync::Mutex::new(Instant::now()),
            use_noted_at: Mutex::default(),
        }
    }

    /// `None` if the token is unknown, expired or revoked.
    pub async fn identify(&self, keys: &Keys, token: &str) -> db::Result<Option<TokenHolder>> {
        let token = token.trim();
        if let Some(admin_token) = &keys.admin_token
            && secrets_match(token, admin_token.expose())
        {
            return Ok(Some(TokenHolder::of_admin_token()));
        }

        let hash = hash(token);
        let has_this_token = |known: &KnownTokens| known.holders.contains_key(&hash);
        let known = self.recent_or_new(has_this_token).await?;
        let Some(holder) = known.holders.get(&hash) else {
            return Ok(None);
        };
        if let Some(id) = holder.token_id {
            self.note_use(id).await;
        }
        Ok(Some(holder.clone()))
    }

    /// Whether a token was ever made, even if all have ended.
    pub async fn any_was_made(&self) -> db::Result<bool> {
        let known = self.recent_or_new(|known| known.any_was_made).await?;
        Ok(known.any_was_made)
    }

    /// A recent snapshot if it is enough, and else a new one, so that a token which has just been
    /// made works at once.
    async fn recent_or_new(
        &self,
        is_enough: impl Fn(&KnownTokens) -> bool,
    ) -> db::Result<Arc<KnownTokens>> {
        let now = Instant::now();
        let recent = self.known_since(now - OLDEST_SNAPSHOT).await?;
        if is_enough(&recent) {
            return Ok(recent);
        }
        self.known_since(now).await
    }

    /// A snapshot that began at this time or later. All who wait share the next one.
    async fn known_since(&self, earliest: Instant) -> db::Result<Arc<KnownTokens>> {
        if let Some(known) = self.latest_since(earliest) {
            return known;
        }
        let mut next_snapshot_at = self.turn.lock().await;
        if let Some(known) = self.latest_since(earliest) {
            return known;
        }

        tokio::time::sleep_until(*next_snapshot_at).await;
        let began_at = Instant::now();
        *next_snapshot_at = began_at + SHORTEST_TIME_BETWEEN_SNAPSHOTS;

        let known = db::within(DEADLINE, self.read()).await;
        *self.latest.lock().expect("nothing panics under this lock") = Some(Snapshot {
            began_at,
            known: known.clone(),
        });
        known
    }

    fn latest_since(&self, earliest: Instant) -> Option<db::Result<Arc<KnownTokens>>> {
        let latest = self.latest.lock().expect("nothing panics under this lock");
        let snapshot = latest.as_ref()?;
        (snapshot.began_at >= earliest).then(|| snapshot.known.clone())
    }

    async fn read(&self) -> db::Result<Arc<KnownTokens>> {
        let mut conn = self.db.conn().await?;
        let tokens = db::access::tokens::all_valid(&mut conn).await?;
        let any_was_made =
            !tokens.is_empty() || db::access::tokens::any_was_made(&mut conn).await?;

        let mut holders = HashMap::new();
        for token in tokens {
            // A role of a later release has no rights here.
            if let Ok(role) = token.role.parse() {
                let holder = TokenHolder::new(token.name, role, Some(token.id));
                holders.insert(token.hash, holder);
            }
        }
        Ok(Arc::new(KnownTokens {
            holders,
            any_was_made,
        }))
    }

    async fn note_use(&self, token_id: i64) {
        if !self.is_time_to_note(token_id) {
            return;
        }
        let write = async {
            let mut conn = self.db.conn().await?;
            db::access::tokens::note_use(&mut conn, token_id).await
        };
        // A database that only reads must not lock the token out.
        if let Err(error) = db::within(DEADLINE_TO_NOTE_USE, write).await {
            tracing::warn!(%error, "the use of a token was not recorded");
        }
    }

    fn is_time_to_note(&self, token_id: i64) -> bool {
        let mut noted_at = self
            .use_noted_at
            .lock()
            .expect("nothing panics under this lock");
        let was_just_noted = noted_at
            .get(&token_id)
            .is_some_and(|at| at.elapsed() < TIME_BETWEEN_NOTED_USES);
        if !was_just_noted {
            noted_at.insert(token_id, Instant::now());
        }
        !was_just_noted
    }
}
