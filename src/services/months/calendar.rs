//! Gives each month its period: a closed one as it was stored, and an open one by today's settings.

use super::settings::in_force;
use crate::db::Session;
use crate::db::months::closed;
use crate::db::months::period::{self, LastIds, Period};
use crate::domain::accounting::month::Month;
use crate::domain::accounting::settings::Accounting;
use crate::services::{Context, Error};

pub struct Calendar {
    /// Oldest first.
    pub closed: Vec<Period>,
    pub settings: Accounting,
}

impl Calendar {
    pub async fn read(context: &Context, conn: &mut Session) -> Result<Self, Error> {
        Ok(Self {
            closed: closed::all(conn).await?,
            settings: in_force(context, conn).await?,
        })
    }

    pub async fn period(&self, conn: &mut Session, month: Month) -> Result<Period, Error> {
        if let Some(closed) = self.closed.iter().find(|closed| closed.month == month) {
            return Ok(closed.clone());
        }
        if let Some(first) = self.closed.first()
            && month < first.month
        {
            let what = format!("month {month}. The books begin with {}", first.month);
            return Err(Error::NotFound(what));
        }

        let mut day_starts = period::midnights(conn, month, &self.settings.time_zone).await?;
        let ends_at = day_starts.pop().expect("a month has days");

        // It begins where the month before ended, even if the time zone has changed since.
        let last_closed = self.closed.last();
        let closed_before = last_closed.filter(|closed| closed.month.next() == month);
        if let Some(before) = closed_before {
            day_starts[0] = before.ends_at;
        }

        Ok(Period {
            month,
            starts_at: day_starts[0],
            ends_at,
            day_starts,
            after: closed_before.map(|before| before.last),
            last: LastIds::UNBOUNDED,
            settings: self.settings.clone(),
            mode: period::usual_mode(conn).await?,
            closing: None,
        })
    }

    /// The month that must be closed next. `None` if none is closed, and the journal is empty.
    pub async fn first_open(&self, conn: &mut Session) -> Result<Option<Month>, Error> {
        match self.closed.last() {
            Some(last) => Ok(Some(last.month.next())),
            None => Ok(period::first_with_transfers(conn, &self.settings.time_zone).await?),
        }
    }
}
