//! One attempt to hand a message to a destination of any kind.

use std::time::{Duration, Instant};

use reqwest::RequestBuilder;

use super::email::{self, SmtpReply};
use super::{HttpAnswer, slack, standard_webhooks};
use crate::config::{Channel, Destination, HttpTarget, Transport};
use crate::domain::delivery::DeliveryAttempt;
use crate::domain::message::Outgoing;
use crate::domain::redaction::PIECE_BYTES;
use crate::domain::wording::Wording;

/// This much of the destination's answer is kept with the attempt.
const MAX_ANSWER_BYTES: usize = 1024;

/// SMTP's 5xx says that asking again will not help until somebody has changed something. Quick
/// retries with a wrong password would only get the account locked.
const WAIT_AFTER_SMTP_REFUSAL: Duration = Duration::from_mins(5);

enum Answer {
    Http(HttpAnswer),
    Smtp(SmtpReply),
}

/// Makes one attempt, which ends within the destination's timeout. Its result holds no secret.
pub async fn deliver(
    destination: &Destination,
    channel: &Channel,
    message: &Outgoing,
) -> DeliveryAttempt {
    let sent_at = chrono::Utc::now();
    let began = Instant::now();
    let answer = exchange(destination, channel, message).await;

    let mut attempt = DeliveryAttempt {
        sent_at,
        duration: began.elapsed(),
        ..DeliveryAttempt::default()
    };
    let storable = |text: &[u8]| channel.redactor.storable(text, MAX_ANSWER_BYTES);
    match answer {
        Ok(Answer::Http(answer)) => {
            attempt.http_status = Some(answer.status.as_u16());
            attempt.retry_after = answer.retry_after;
            if !answer.body.is_empty() {
                attempt.answer = Some(storable(&answer.body));
            }
            if !answer.status.is_success() {
                attempt.error = Some(format!("answered {}", answer.status));
            }
        }
        Ok(Answer::Smtp(reply)) => {
            attempt.smtp_code = Some(reply.code);
            attempt.retry_after = reply.is_permanent().then_some(WAIT_AFTER_SMTP_REFUSAL);
            attempt.answer = Some(storable(reply.to_string().as_bytes()));
            attempt.error = reply.error();
        }
        Err(cause) => attempt.error = Some(storable(cause.as_bytes())),
    }
    attempt
}

async fn exchange(
    destination: &Destination,
    channel: &Channel,
    message: &Outgoing,
) -> Result<Answer, String> {
    let in_words = || Wording::of(message, channel.console.as_ref());

    let request = match &channel.transport {
        Transport::Webhook {
            target,
            signing_keys,
        } => standard_webhooks::signed(post_to(destination, target)?, signing_keys, message)?,
        Transport::Slack(target) => {
            post_to(destination, target)?.json(&slack::payload(&in_words()))
        }
        Transport::Email(mailer) => {
            let mail = email::compose(mailer, &message.id, &in_words())?;
            // Boxed, so that each webhook's task does not carry room for an SMTP session.
            let reply = Box::pin(email::send(mailer, mail, destination.timeout)).await?;
            return Ok(Answer::Smtp(reply));
        }
    };

    let answer = super::send(request, MAX_ANSWER_BYTES + PIECE_BYTES).await?;
    Ok(Answer::Http(answer))
}

fn post_to(destination: &Destination, target: &HttpTarget) -> Result<RequestBuilder, String> {
    let client = match &target.own_client {
        Some(client) => client.clone(),
        None => super::client_through(destination.proxy.as_ref().map(|proxy| &proxy.0))?,
    };
    let request = client
        .post(target.url.clone())
        .timeout(destination.timeout)
        .headers(target.headers.clone());
    Ok(request)
}
