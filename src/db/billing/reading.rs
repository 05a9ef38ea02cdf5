//! Reading subscriptions and invoices from their rows.

use std::collections::HashSet;

use crate::db::columns::EntityKeyColumns;
use crate::db::rows::MaybeUnreadable;
use crate::db::{Result, Session, Tx};
use crate::domain::Timestamp;
use crate::domain::account::{Account, EntityKey, Mode};
use crate::domain::billing::entity::{BillingEntity, BillingKey, BillingRecord};
use crate::domain::billing::state::{BillingKind, BillingState};

/// A row of `billing_records`.
pub struct BillingRow {
    entity_id: String,
    provider: String,
    account: String,
    mode: Mode,
    kind: BillingKind,
    revision: i64,
    pub overdue_at: Option<Timestamp>,
    is_overdue: bool,
    memory: MaybeUnreadable<BillingRecord>,
    /// The columns that readers see. A worker does not read them, since they follow from `memory`.
    shown: Option<MaybeUnreadable<BillingState>>,
    /// The statement tried to lock the row, and another transaction held it.
    pub is_busy: bool,
}

impl BillingRow {
    pub fn key(&self) -> BillingKey {
        let account = Account {
            provider: self.provider.clone(),
            name: self.account.clone(),
            mode: self.mode,
        };
        BillingKey::new(&account, self.kind, &self.entity_id)
    }

    /// What its readers see, if that makes sense.
    pub fn take_shown(&mut self) -> Option<BillingState> {
        self.shown.take()?.ok()
    }

    pub fn into_entity(self) -> Result<BillingEntity> {
        Ok(BillingEntity {
            record: self.memory.read("memory")?,
            revision: self.revision,
            is_overdue: self.is_overdue,
        })
    }

    /// Facts that cannot be read count as none, so that an audit names them and a rebuild replaces
    /// them.
    pub fn into_entity_or_empty(self) -> BillingEntity {
        BillingEntity {
            record: self.memory.ok().unwrap_or_default(),
            revision: self.revision,
            is_overdue: self.is_overdue,
        }
    }
}

/// Reads the rows with these names, and locks those that no other transaction holds.
pub async fn read_for_update(tx: &mut Tx, names: &[EntityKey]) -> Result<Vec<BillingRow>> {
    let keys = EntityKeyColumns::of(names.iter());
    let rows = sqlx::query_as!(
        BillingRow,
        r#"SELECT b.entity_id, b.provider, b.account, b.mode AS "mode: Mode", kind AS "kind: _",
                  revision, overdue_at, is_overdue, memory AS "memory: _",
                  NULL::json AS "shown: _",
                  (SELECT true FROM hookledger.billing_records
                   WHERE ctid = b.ctid
                   FOR UPDATE SKIP LOCKED) IS NULL AS "is_busy!"
           FROM unnest($1::text[], $2::text[], $3::text[], $4::text[])
                    AS k (entity_id, provider, account, mode),
           LATERAL (SELECT *, ctid FROM hookledger.billing_records
                    WHERE (entity_id, provider, account, mode)
                        = (k.entity_id, k.provider, k.account, k.mode)
                    OFFSET 0) b"#,
        keys.payment_id as _,
        keys.provider as _,
        keys.account as _,
        keys.mode as _,
    )
    .fetch_all(&mut **tx)
    .await?;
    Ok(rows)
}

/// The whole rows with these IDs, in any account.
pub async fn read(conn: &mut Session, ids: &[String]) -> Result<Vec<BillingRow>> {
    let rows = sqlx::query_as!(
        BillingRow,
        r#"SELECT entity_id, provider, account, mode AS "mode: Mode", kind AS "kind: _",
                  revision, overdue_at, is_overdue, memory AS "memory: _",
                  CASE WHEN status IS NOT NULL
                       THEN json_build_object(kind, to_jsonb(b) - 'memory') END AS "shown: _",
                  false AS "is_busy!"
           FROM hookledger.billing_records b
           WHERE entity_id = ANY ($1)"#,
        ids,
    )
    .fetch_all(conn)
    .await?;
    Ok(rows)
}

/// The whole rows with these names.
pub async fn read_by_name(conn: &mut Session, names: &[EntityKey]) -> Result<Vec<BillingRow>> {
    let ids: Vec<String> = names.iter().map(|name| name.id.clone()).collect();
    let wanted: HashSet<&EntityKey> = names.iter().collect();

    let mut rows = read(conn, &ids).await?;
    rows.retain(|row| wanted.contains(&row.key().name));
    Ok(rows)
}
