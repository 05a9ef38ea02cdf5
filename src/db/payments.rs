//! Locking, reading and saving payments.
//!
//! A payment's lock is an advisory lock on its name, held until the transaction ends. Unlike a row lock
//! it also covers a payment that does not exist yet, and can be tried without waiting.

use std::collections::{BTreeSet, HashMap, HashSet};

use sha2::{Digest, Sha256};
use sqlx::Row;
use sqlx::postgres::PgRow;

use super::{BindKeys, Result, Tx, column, from_json, json, payment_key, word};
use crate::domain::account::PaymentKey;

use crate::domain::payment::state::{Amounts, State};
use crate::domain::payment::{Payment, Retracted};

/// Past this many, a payment's items move to a table of their own and are read only as needed.
const INLINE_ITEMS: usize = 16;

/// What a transaction holds.
#[derive(Default)]
pub struct Locks {
    /// Names that another transaction holds.
    busy: HashSet<PaymentKey>,
    /// The payments that have a row, with its number if their items are kept apart.
    rows: HashMap<PaymentKey, Option<i64>>,
}

pub type Payments = HashMap<PaymentKey, Payment>;

fn lock_number(key: &PaymentKey) -> i64 {
    let digest = Sha256::digest(key.to_string());
    i64::from_be_bytes(digest[..8].try_into().expect("eight bytes"))
}

/// Locks and reads the payments with these names, and those that they are aliases of. A payment that
/// is busy is passed over, so it holds up no other.
pub async fn try_lock(tx: &mut Tx, names: BTreeSet<PaymentKey>) -> Result<(Locks, Payments)> {
    let (mut locks, mut payments) = (Locks::default(), Payments::new());
    let mut wanted: Vec<PaymentKey> = names.iter().cloned().collect();
    let mut tried = names;
    while !wanted.is_empty() {
        let got = sqlx::query_scalar(
            "SELECT ARRAY(SELECT pg_try_advisory_xact_lock(n) FROM unnest($1::bigint[]) n)",
        );
        let got: Vec<bool> = got
            .bind(column(&wanted, lock_number))
            .fetch_one(&mut **tx)
            .await?;
        let (held, busy): (Vec<_>, Vec<_>) = wanted.drain(..).zip(got).partition(|(_, got)| *got);
        locks.busy.extend(busy.into_iter().map(|(key, _)| key));

        // A new statement, so that it sees what the lock's last holder committed.
        let rows = sqlx::query(
            "SELECT id, p.payment_id, p.provider, p.account, p.mode, alias_of, reference, status, currency, amount,
                    captured, refunded, disputed, revision, memory, items,
                    (SELECT true FROM hookledger.payment_records WHERE ctid = p.ctid FOR UPDATE SKIP LOCKED) AS free
             FROM unnest($1::text[], $2::text[], $3::text[], $4::text[]) AS k (payment_id, provider, account, mode),
             LATERAL (SELECT *, ctid FROM hookledger.payment_records
                      WHERE (payment_id, provider, account, mode) = (k.payment_id, k.provider, k.account, k.mode) OFFSET 0) p",
        );
        for row in rows
            .bind_payments(&held, |(key, _)| key)
            .fetch_all(&mut **tx)
            .await?
        {
            let (key, (payment, apart)) = (payment_key(&row)?, payment(&row)?);
            if row.try_get::<Option<bool>, _>("free")?.is_none() {
                locks.busy.insert(key);
                continue;
            }
            let target = payment.alias_of.as_ref().map(|id| key.account.payment(id));
            wanted.extend(target.filter(|target| tried.insert(target.clone())));
            locks.rows.insert(key.clone(), apart);
            payments.insert(key, payment);
        }
    }
    Ok((locks, payments))
}

/// Waits for the locks on these names. Workers never wait for one, so this cannot deadlock with them.
pub async fn lock(tx: &mut Tx, names: &BTreeSet<PaymentKey>) -> Result<()> {
    let lock = sqlx::query("SELECT pg_advisory_xact_lock(n) FROM unnest($1::bigint[]) n");
    lock.bind(names.iter().map(lock_number).collect::<Vec<_>>())
        .execute(&mut **tx)
        .await?;
    Ok(())
}

/// The payments and aliases with these IDs in any account, each with all of its items.
pub async fn read_whole(tx: &mut Tx, ids: &[String]) -> Result<Payments> {
    let rows = sqlx::query(
        "SELECT id, payment_id, provider, account, mode, alias_of, reference, status, currency, amount, captured, refunded,
                disputed, revision, memory,
                coalesce(items, (SELECT json_object_agg(key, item) FROM hookledger.payment_items WHERE record_id = p.id)) AS items
         FROM hookledger.payment_records p WHERE payment_id = ANY ($1)",
    );
    // A row that cannot be read counts as an empty payment, so that an audit names it and a rebuild replaces it.
    let read = |row: &PgRow| Ok((payment_key(row)?, payment(row).unwrap_or_default().0));
    rows.bind(ids)
        .fetch_all(&mut **tx)
        .await?
        .iter()
        .map(read)
        .collect()
}

macro_rules! row_numbers {
    () => {
        "ARRAY(SELECT (SELECT id FROM hookledger.payment_records
                       WHERE (payment_id, provider, account, mode) = (k.payment_id, k.provider, k.account, k.mode))
               FROM unnest($1::text[], $2::text[], $3::text[], $4::text[]) AS k (payment_id, provider, account, mode))"
    };
}

pub async fn delete_items(tx: &mut Tx, keys: &[PaymentKey]) -> Result<()> {
    let delete = sqlx::query(concat!(
        "DELETE FROM hookledger.payment_items WHERE record_id = ANY (",
        row_numbers!(),
        ")"
    ));
    delete
        .bind_payments(keys, |key| key)
        .execute(&mut **tx)
        .await?;
    Ok(())
}

/// For payments of which no evidence is left. Only their revisions and milestones are kept.
pub async fn retract(tx: &mut Tx, keys: &[PaymentKey]) -> Result<()> {
    let retract = sqlx::query(concat!(
        "WITH gone AS (DELETE FROM hookledger.payment_records WHERE payment_id = ANY ($1) AND id = ANY (",
        row_numbers!(),
        ") RETURNING payment_id, provider, account, mode, revision, coalesce(memory -> 'milestones', '{}'))
         INSERT INTO hookledger.retracted_payments AS r SELECT * FROM gone
         ON CONFLICT (payment_id, provider, account, mode)
         DO UPDATE SET revision = greatest(r.revision, excluded.revision), milestones = excluded.milestones"
    ));
    retract
        .bind_payments(keys, |key| key)
        .execute(&mut **tx)
        .await?;
    Ok(())
}

/// What is left of those of these payments that were retracted, and are not among `present` again.
pub async fn retracted(
    tx: &mut Tx,
    names: &BTreeSet<PaymentKey>,
    present: &Payments,
) -> Result<HashMap<PaymentKey, Retracted>> {
    let absent: BTreeSet<&PaymentKey> = names
        .iter()
        .filter(|name| !present.contains_key(name))
        .collect();
    let mut retracted = HashMap::new();
    if absent.is_empty() {
        return Ok(retracted);
    }
    let rows = sqlx::query(
        "SELECT payment_id, provider, account, mode, revision, milestones FROM hookledger.retracted_payments
         WHERE payment_id = ANY ($1)",
    );
    let ids: Vec<&str> = absent.iter().map(|name| name.id.as_str()).collect();
    for row in rows.bind(ids).fetch_all(&mut **tx).await? {
        let key = payment_key(&row)?;
        if absent.contains(&key) {
            let milestones = from_json(&row, "milestones")?.unwrap_or_default();
            retracted.insert(
                key,
                Retracted {
                    revision: row.try_get("revision")?,
                    milestones,
                },
            );
        }
    }
    Ok(retracted)
}

/// The payment, and its row's number if its items are kept apart.
fn payment(row: &PgRow) -> Result<(Payment, Option<i64>)> {
    let items = from_json(row, "items")?;
    let apart = items.is_none().then_some(row.try_get("id")?);
    let amounts = Amounts {
        captured: row.try_get("captured")?,
        refunded: row.try_get("refunded")?,
        disputed: row.try_get("disputed")?,
    };
    let payment = Payment {
        record: from_json(row, "memory")?.unwrap_or_default(),
        items: items.unwrap_or_default(),
        state: State {
            reference: row.try_get("reference")?,
            status: word(row, "status")?.unwrap_or_default(),
            currency: word(row, "currency")?,
            amount: row.try_get("amount")?,
            amounts,
        },
        revision: row.try_get("revision")?,
        retracted_revision: 0,
        alias_of: row.try_get("alias_of")?,
    };
    Ok((payment, apart))
}

impl Locks {
    /// For payments that [`lock`] holds, that have rows, and that will be saved with all their items.
    pub fn held<'a>(rows: impl Iterator<Item = &'a PaymentKey>) -> Self {
        Self {
            busy: HashSet::new(),
            rows: rows.map(|key| (key.clone(), None)).collect(),
        }
    }

    pub fn is_busy(&self, key: &PaymentKey) -> bool {
        self.busy.contains(key)
    }

    /// Reads the items with these keys into the payments that keep theirs apart.
    pub async fn load_items(
        &self,
        tx: &mut Tx,
        payments: &mut Payments,
        keys: &[String],
    ) -> Result<()> {
        let apart: HashMap<i64, _> = self
            .rows
            .iter()
            .filter_map(|(key, row)| Some(((*row)?, key)))
            .collect();
        if apart.is_empty() || keys.is_empty() {
            return Ok(());
        }
        let rows = sqlx::query(
            "SELECT record_id, i.key, item FROM unnest($1::bigint[]) r (id), unnest($2::text[]) k (key),
             LATERAL (SELECT * FROM hookledger.payment_items WHERE (record_id, key) = (r.id, k.key) OFFSET 0) i",
        );
        for row in rows
            .bind(apart.keys().copied().collect::<Vec<_>>())
            .bind(keys)
            .fetch_all(&mut **tx)
            .await?
        {
            let payment = payments
                .get_mut(apart[&row.try_get("record_id")?])
                .expect("read with its row");
            payment.items.insert(
                row.try_get("key")?,
                from_json(&row, "item")?.unwrap_or_default(),
            );
        }
        Ok(())
    }

    pub async fn save(&self, tx: &mut Tx, payments: &[(&PaymentKey, &Payment)]) -> Result<()> {
        if payments.is_empty() {
            return Ok(());
        }
        let keeps_apart = |(key, payment): &(&PaymentKey, &Payment)| {
            payment.items.len() > INLINE_ITEMS || matches!(self.rows.get(key), Some(Some(_)))
        };
        sqlx::query(
            "WITH new AS (
                 SELECT * FROM unnest($1::text[], $2::text[], $3::text[], $4::text[], $5::text[], $6::text[], $7::text[],
                                      $8::text[], $9::bigint[], $10::bigint[], $11::bigint[], $12::bigint[], $13::bigint[],
                                      $14::text[]::json[], $15::text[]::json[], $16::bool[])
                 AS n (payment_id, provider, account, mode, alias_of, reference, status, currency, amount,
                       captured, refunded, disputed, revision, memory, items, known)
             ), updated AS (
                 INSERT INTO hookledger.payment_records AS p (payment_id, provider, account, mode, alias_of, reference, status,
                     currency, amount, captured, refunded, disputed, revision, memory, items, id) OVERRIDING SYSTEM VALUE
                 SELECT payment_id, provider, account, mode, alias_of, reference, status,
                        currency, amount, captured, refunded, disputed, revision, memory, items, 0
                 FROM new WHERE known
                 ON CONFLICT (payment_id, provider, account, mode) DO UPDATE SET
                     alias_of = excluded.alias_of, reference = excluded.reference, status = excluded.status,
                     currency = excluded.currency, amount = excluded.amount, captured = excluded.captured,
                     refunded = excluded.refunded, disputed = excluded.disputed, revision = excluded.revision,
                     memory = excluded.memory, items = excluded.items,
                     updated_at = CASE WHEN excluded.revision = p.revision THEN p.updated_at ELSE now() END
             )
             INSERT INTO hookledger.payment_records (payment_id, provider, account, mode, alias_of, reference, status,
                                                     currency, amount, captured, refunded, disputed, revision, memory, items)
             SELECT payment_id, provider, account, mode, alias_of, reference, status,
                    currency, amount, captured, refunded, disputed, revision, memory, items
             FROM new WHERE NOT known",
        )
        .bind_payments(payments, |(key, _)| key)
        .bind(column(payments, |(_, p)| p.alias_of.as_deref()))
        .bind(column(payments, |(_, p)| p.state.reference.as_deref()))
        .bind(column(payments, |(_, p)| p.state.status.into_str()))
        .bind(column(payments, |(_, p)| p.state.currency.map(|currency| currency.code())))
        .bind(column(payments, |(_, p)| p.state.amount))
        .bind(column(payments, |(_, p)| p.state.amounts.captured))
        .bind(column(payments, |(_, p)| p.state.amounts.refunded))
        .bind(column(payments, |(_, p)| p.state.amounts.disputed))
        .bind(column(payments, |(_, p)| p.revision))
        .bind(column(payments, |(_, p)| json(&p.record)))
        .bind(column(payments, |entry| (!keeps_apart(entry)).then(|| json(&entry.1.items))))
        .bind(column(payments, |(key, _)| self.rows.contains_key(key)))
        .execute(&mut **tx)
        .await?;

        let apart = payments.iter().filter(|entry| keeps_apart(entry));
        let items: Vec<_> = apart
            .flat_map(|(key, p)| p.items.iter().map(move |item| (*key, item)))
            .collect();
        if !items.is_empty() {
            let save = sqlx::query(
                "INSERT INTO hookledger.payment_items (record_id, key, item)
                 SELECT (SELECT id FROM hookledger.payment_records
                         WHERE (payment_id, provider, account, mode) = (n.payment_id, n.provider, n.account, n.mode)),
                        n.key, n.item
                 FROM unnest($1::text[], $2::text[], $3::text[], $4::text[], $5::text[], $6::text[]::json[])
                      AS n (payment_id, provider, account, mode, key, item)
                 ON CONFLICT (record_id, key) DO UPDATE SET item = excluded.item",
            )
            .bind_payments(&items, |(key, _)| key)
            .bind(column(&items, |(_, (key, _))| key.as_str()))
            .bind(column(&items, |(_, (_, item))| json(item)));
            save.execute(&mut **tx).await?;
        }
        Ok(())
    }
}
