//! Days, banking days and payout schedules. Banks close at weekends, and know no holidays.

use chrono::{DateTime, Datelike, NaiveDate, NaiveTime, Weekday};

pub const HOUR_SECONDS: i64 = 3600;
/// The hour of the day at which automatic payouts are made.
const PAYOUT_HOUR: i64 = 2;

/// The days on which a provider pays out by itself.
#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Schedule {
    /// On every banking day
    Daily,
    /// On Mondays
    Weekly,
    /// On the first of the month
    Monthly,
}

impl Schedule {
    /// The times of the payouts after `start`, up to `end`.
    pub(super) fn times(self, start: i64, end: i64) -> Vec<i64> {
        let days = day_of(start).iter_days();
        let payout_days = days.filter(|day| self.includes(*day));
        let times = payout_days.map(|day| midnight(day) + PAYOUT_HOUR * HOUR_SECONDS);
        let after_start = times.skip_while(|at| *at <= start);
        after_start.take_while(|at| *at <= end).collect()
    }

    fn includes(self, day: NaiveDate) -> bool {
        match self {
            Self::Daily => is_banking_day(day),
            Self::Weekly => day.weekday() == Weekday::Mon,
            Self::Monthly => day.day() == 1,
        }
    }
}

/// The day of a Unix time.
pub fn day_of(at: i64) -> NaiveDate {
    let time = DateTime::from_timestamp(at, 0).expect("a period's time");
    time.date_naive()
}

/// The Unix time at which a day begins.
pub fn midnight(day: NaiveDate) -> i64 {
    day.and_time(NaiveTime::MIN).and_utc().timestamp()
}

pub fn is_banking_day(day: NaiveDate) -> bool {
    !matches!(day.weekday(), Weekday::Sat | Weekday::Sun)
}

/// Two banking days after a Friday is the Tuesday. None after any day is that day.
pub fn banking_days_after(day: NaiveDate, count: u32) -> NaiveDate {
    let later_days = day.iter_days().skip(1);
    let banking_days = later_days.filter(|day| is_banking_day(*day));
    banking_days.take(count as usize).last().unwrap_or(day)
}
