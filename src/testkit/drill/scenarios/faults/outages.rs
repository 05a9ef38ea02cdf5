//! The service loses its database, the provider's API or its destination, and gets it back.

use anyhow::Result;

use crate::testkit::drill::system::{Answer, Capture, Outage, SystemUnderTest};
use crate::testkit::drill::wait::wait_until;
use crate::testkit::drill::write_pause::{PauseAt, WritePause};
use crate::testkit::provider::api::Fault;

pub async fn database_down(system: &SystemUnderTest, outage: Outage) -> Result<String> {
    let capture = system.provider.new_capture();

    system.database.begin_outage(outage)?;
    let answer = system.webhooks.post(&capture.event).await;
    system.database.end_outage(outage)?;

    resend_after_outage(system, &capture, answer).await
}

/// A commit that wrote to `table` succeeds, and the service never learns that it did.
pub async fn cut_during_commit(system: &SystemUnderTest, table: &'static str) -> Result<String> {
    let capture = system.provider.new_capture();
    let pause = WritePause::install(&system.database, PauseAt::Commit(table)).await?;

    let cut_when_held = async {
        pause.reached().await?;
        system.database.proxy.cut();
        anyhow::Ok(())
    };
    let (answer, cut) = tokio::join!(system.webhooks.post(&capture.event), cut_when_held);
    cut?;

    pause.remove().await?;
    system.database.proxy.restore();

    resend_after_outage(system, &capture, answer).await
}

async fn resend_after_outage(
    system: &SystemUnderTest,
    capture: &Capture,
    first_answer: Answer,
) -> Result<String> {
    system.webhooks.deliver(&capture.event).await?;
    let effects = system.effects_of(capture).await?;
    Ok(format!("{first_answer}; then {effects}, with no restart"))
}

/// A look-up fails until its event is a dead letter, which is replayed once the API is back.
pub async fn read_api_down(system: &SystemUnderTest) -> Result<String> {
    let SystemUnderTest {
        database, provider, ..
    } = system;

    provider.api.fail([], Fault::Status(500));
    let thin_event = provider.new_thin_event();
    system
        .webhooks
        .deliver_to("asking", &thin_event.body)
        .await?;
    database
        .wait_for_row("the dead letter", "dead_letters")
        .await?;
    let requests = provider.api.take_calls().len();
    let dead_letters = database.count("dead_letters").await?;

    provider.api.fail([], Fault::None);
    system
        .service
        .run_command(&["dead-letters", "replay", &thin_event.id])
        .await?;
    wait_until("the look-up", async || {
        let transfers = database
            .rows_of_payment("ledger_transfers", &thin_event.payment_id)
            .await?;
        Ok(transfers == 1)
    })
    .await?;

    Ok(format!(
        "{requests} requests; {dead_letters} dead letter; replayed: booked"
    ))
}

/// A delivery fails until it is given up, and is retried by hand once the app is back.
pub async fn destination_down(system: &SystemUnderTest) -> Result<String> {
    let capture = system.provider.new_capture();
    let payment_id = &capture.payment_id;
    let delivery = format!(
        "deliveries
         WHERE outbox_id IN (SELECT id FROM hookledger.outbox WHERE payment_id = '{payment_id}')"
    );
    let failed_delivery = format!("{delivery} AND status = 'failed'");
    let its_attempts =
        format!("delivery_attempts WHERE delivery_id IN (SELECT id FROM hookledger.{delivery})");

    system.app.go_down();
    system.webhooks.deliver(&capture.event).await?;
    let given_up = wait_until("the last retry", async || {
        Ok(system.database.count(&failed_delivery).await? == 1)
    })
    .await;
    // The app comes back even if the wait ran out, since later scenarios need it.
    system.app.come_back();
    given_up?;
    let attempts = system.database.count(&its_attempts).await?;

    system
        .service
        .run_command(&["deliveries", "retry", "--failed", "--yes"])
        .await?;
    let arrivals = system.arrivals_of(payment_id).await?;
    Ok(format!("{attempts} attempts; retried: {arrivals} arrival"))
}
