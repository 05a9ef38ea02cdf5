//! One payment with thousands of distinct refunds, among ordinary payments.

use std::sync::Arc;
use std::time::Instant;

use anyhow::{Result, ensure};
use hookledger::sandbox::Postgres;
use serde_json::{Value, json};
use sqlx::{Connection, PgConnection};

use crate::client;
use crate::service::Service;
use crate::throughput::wait_for_empty_queue;
use crate::workload::Workload;

const ORDINARY_EVERY: usize = 50;

fn add(workload: &mut Workload, payment: &str, number: usize, kind: &str, mut object: Value) {
    object["currency"] = "usd".into();
    object["status"] = "succeeded".into();
    object["payment_intent"] = payment.into();
    let event = json!({"id": format!("evt_{payment}_{number}"), "type": kind, "data": {"object": object}});
    workload.add_event(event.to_string().as_bytes(), chrono::Utc::now().timestamp());
}

fn add_capture(workload: &mut Workload, payment: &str) {
    let charge = json!({"id": format!("ch_{payment}"), "object": "charge", "amount": 1_000_000, "amount_captured": 1_000_000});
    add(workload, payment, 0, "charge.succeeded", charge);
}

pub async fn run(postgres: &Postgres) -> Result<()> {
    let url = postgres.url("postgres");
    let service = Service::start(&url, "", &[]).await?;
    let db = &mut PgConnection::connect(&url).await?;
    for (round, events) in [1000, 1000, 10_000, 100_000].into_iter().enumerate() {
        let (busy, mut workload) = (format!("pi_busy_{round}"), Workload::default());
        add_capture(&mut workload, &busy);
        for n in 1..events {
            add(
                &mut workload,
                &busy,
                n,
                "refund.created",
                json!({"id": format!("re_{n}"), "object": "refund", "amount": 1}),
            );
            if n % ORDINARY_EVERY == 0 {
                add_capture(&mut workload, &format!("pi_other_{round}_{n}"));
            }
        }

        let started = Instant::now();
        client::post_all(service.address, &Arc::new(workload), 16).await?;
        wait_for_empty_queue(db).await?;
        let elapsed = started.elapsed();
        let (refunded, delays): (i64, Vec<f64>) = sqlx::query_as(
            "SELECT (SELECT refunded FROM hookledger.payments WHERE payment_id = $1),
                    percentile_cont('{0.5, 1}'::float8[]) WITHIN GROUP (ORDER BY 1000 * extract(epoch FROM processed_at - received_at))
             FROM hookledger.inbox WHERE starts_with(payment_id, $2)",
        )
        .bind(&busy)
        .bind(format!("pi_other_{round}_"))
        .fetch_one(&mut *db)
        .await?;
        ensure!(refunded == events as i64 - 1, "{refunded} of {events} were refunded");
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
