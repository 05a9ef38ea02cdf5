//! What becomes of the events that wait for a look-up.

use super::jobs::Job;
use crate::db::{Result, Tx};
use crate::domain::InboxId;
use crate::domain::failure::Reason;

impl Job {
    /// Makes the waiting events due as soon as the queue has passed the answer, which `tx` has
    /// stored.
    pub async fn wake_waiting(&self, tx: &mut Tx, entity_id: Option<&str>) -> Result<()> {
        sqlx::query!(
            "UPDATE hookledger.outcomes
             SET outcome = 'looked_up',
                 due_at = clock_timestamp(),
                 payment_id = coalesce(payment_id, $2)
             WHERE inbox_id = ANY ($1) AND status = 'waiting'",
            &self.waiting,
            entity_id,
        )
        .execute(&mut **tx)
        .await?;
        Ok(())
    }

    /// Wakes the dead letters that an earlier look-up of this target has left, as
    /// [`Self::wake_waiting`] does the waiting events.
    pub async fn wake_dead_letters(&self, tx: &mut Tx, entity_id: Option<&str>) -> Result<()> {
        sqlx::query!(
            "UPDATE hookledger.outcomes o
             SET status = 'waiting', outcome = 'looked_up', reason = NULL, last_error = NULL,
                 due_at = clock_timestamp(),
                 payment_id = coalesce(payment_id, $5)
             WHERE inbox_id = ANY (ARRAY(SELECT inbox_id FROM hookledger.event_subjects
                                         WHERE subject = $4))
               AND status = 'failed'
               AND ($1, $2, $3) = (SELECT provider, coalesce(o.booked_in, account), mode
                                   FROM hookledger.events WHERE id = o.inbox_id)",
            self.account.provider,
            self.account.name,
            self.account.mode.into_str(),
            self.target.id,
            entity_id,
        )
        .execute(&mut **tx)
        .await?;
        Ok(())
    }

    /// Files the waiting events under what they name, so that a search finds them though no answer
    /// came.
    pub async fn file_waiting(&self, tx: &mut Tx, entity_id: Option<&str>) -> Result<()> {
        sqlx::query!(
            "WITH filed AS (
                 UPDATE hookledger.outcomes
                 SET payment_id = coalesce(payment_id, $3)
                 WHERE inbox_id = ANY ($1) AND status = 'waiting'
                 RETURNING inbox_id
             )
             INSERT INTO hookledger.event_subjects (inbox_id, subject)
             SELECT inbox_id, $2 FROM filed
             ON CONFLICT (inbox_id) DO UPDATE SET subject = excluded.subject",
            &self.waiting,
            self.target.id,
            entity_id,
        )
        .execute(&mut **tx)
        .await?;
        Ok(())
    }

    /// Ends the wait of events that have turned out to be tests on a live endpoint.
    pub async fn dismiss_waiting(&self, tx: &mut Tx, ids: &[InboxId]) -> Result<()> {
        sqlx::query!(
            "UPDATE hookledger.outcomes
             SET status = 'succeeded', outcome = 'wrong_mode', due_at = NULL, processed_at = now()
             WHERE inbox_id = ANY ($1) AND status = 'waiting'",
            ids,
        )
        .execute(&mut **tx)
        .await?;
        Ok(())
    }

    /// Makes dead letters of these events, if they still wait.
    pub async fn fail_waiting(
        &self,
        tx: &mut Tx,
        ids: &[InboxId],
        reason: Reason,
        error: &str,
    ) -> Result<()> {
        sqlx::query!(
            "UPDATE hookledger.outcomes
             SET status = 'failed', outcome = NULL, reason = $2, last_error = $3,
                 attempts = greatest(attempts, $4), due_at = NULL, processed_at = now()
             WHERE inbox_id = ANY ($1) AND status = 'waiting'",
            ids,
            reason.into_str(),
            error,
            self.attempts,
        )
        .execute(&mut **tx)
        .await?;
        Ok(())
    }
}
