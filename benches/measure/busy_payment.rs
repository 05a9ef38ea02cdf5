//! One payment with thousands of distinct refunds, among ordinary payments.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use hookledger::testkit::sandbox::Postgres;

use crate::client;
use crate::events::{capture, refund};
use crate::service::Receiver;
use crate::site::Site;
use crate::workload::Workload;

const ORDINARY_EVERY: usize = 50;

pub async fn run(postgres: &Postgres) -> Result<()> {
    let mut site = Site::new(postgres, Receiver::Hookledger).await?;
    let service = site.serve("all").await?;
    for (round, events) in [1000, 1000, 10_000, 100_000].into_iter().enumerate() {
        let busy = format!("pi_busy_{round}");
        let mut bodies = vec![capture(&busy)];
        for n in 1..events {
            bodies.push(refund(&busy, n, "usd"));
            bodies.extend(
                (n % ORDINARY_EVERY == 0).then(|| capture(&format!("pi_other_{round}_{n}"))),
            );
        }

        let (workload, started) = (Workload::of(bodies), Instant::now());
        let answers = client::post(
            service.address,
            &workload,
            0..workload.requests(),
            16,
            async |_| (),
        )
        .await?;
        client::resend(service.address, &workload, &answers).await?;
        site.drain(Duration::from_millis(10)).await?;
        let elapsed = started.elapsed();
        let (refunded, delays): (i64, Vec<f64>) = sqlx::query_as(
            "SELECT (SELECT refunded FROM hookledger.payments WHERE payment_id = $1),
                    percentile_cont('{0.5, 1}'::float8[]) WITHIN GROUP (ORDER BY 1000 * extract(epoch FROM processed_at - received_at))
             FROM hookledger.inbox WHERE starts_with(payment_id, $2)",
        )
        .bind(&busy)
        .bind(format!("pi_other_{round}_"))
        .fetch_one(&mut site.db)
        .await?;
        ensure!(
            refunded == events as i64 - 1,
            "{refunded} of {events} were refunded"
        );
        // The first round only warms up.
        if round > 0 {
            println!(
                "{events:>7} events  {elapsed:>8.2?}  others wait for a worker {:.0} ms at the median, {:.0} at most",
                delays[0], delays[1]
            );
        }
    }
    Ok(())
}
