//! For each kind of problem: how urgent it is, what to do, and where to see more. The runbook has
//! the long form.

use crate::domain::attention::{Cause, Urgency};

pub struct Remedy {
    pub cause: Cause,
    pub urgency: Urgency,
    pub advice: &'static str,
    pub command: &'static str,
    pub page: &'static str,
}

pub const OLD_RELEASE: Remedy = Remedy {
    cause: Cause::OldRelease,
    urgency: Urgency::Now,
    advice: "Finish the upgrade. Nothing is lost meanwhile, but this release books and delivers \
             nothing.",
    command: "doctor",
    page: "/",
};

pub const RESTORE: Remedy = Remedy {
    cause: Cause::Restore,
    urgency: Urgency::Now,
    advice: "Run `hookledger restore`, which says what it still needs.",
    command: "restore",
    page: "/",
};

pub const STALLED_LOOP: Remedy = Remedy {
    cause: Cause::StalledLoop,
    urgency: Urgency::Now,
    advice: "Fix what the error names, and the work goes on by itself. If it panicked or hung, \
             keep the replica's log and report a bug.",
    command: "doctor",
    page: "/",
};

pub const UNSERVED: Remedy = Remedy {
    cause: Cause::UnservedWork,
    urgency: Urgency::Now,
    advice: "Start a worker whose configuration has it. Nothing is lost meanwhile.",
    command: "events list",
    page: "/events",
};

pub const QUEUED_EVENTS: Remedy = Remedy {
    cause: Cause::QueuedEvents,
    urgency: Urgency::Now,
    advice: "Check that a replica runs as a worker. If the queue is shrinking, wait or add one. \
             These events are not booked until then.",
    command: "events list --status processing",
    page: "/events?status=processing",
};

pub const REFUSED_CONNECTIONS: Remedy = Remedy {
    cause: Cause::RefusedConnections,
    urgency: Urgency::Now,
    advice: "Raise `server.max_connections`, or add a replica. Providers resend what was refused.",
    command: "refusals list",
    page: "/refusals",
};

pub const NO_SENDER: Remedy = Remedy {
    cause: Cause::NoSender,
    urgency: Urgency::Now,
    advice: "Check which replicas have this destination. Your app hears of no payment until one \
             sends to it.",
    command: "deliveries destinations",
    page: "/deliveries",
};

pub const PENDING_DELIVERIES: Remedy = Remedy {
    cause: Cause::PendingDeliveries,
    urgency: Urgency::Now,
    advice: "Read your app's answers, and fix it. If the destination is paused, resume it. Your \
             app is not hearing of payments meanwhile.",
    command: "deliveries list --status pending",
    page: "/deliveries?status=pending",
};

pub const DEAD_LETTERS: Remedy = Remedy {
    cause: Cause::DeadLetters,
    urgency: Urgency::Today,
    advice: "Fix the cause, and replay them. These events could not be applied, so their money \
             may be missing from the ledger.",
    command: "dead-letters causes",
    page: "/dead-letters",
};

pub const REFUSALS: Remedy = Remedy {
    cause: Cause::RefusedRequests,
    urgency: Urgency::Today,
    advice: "Look at the cause, which is often a wrong secret. Once it is fixed, providers resend \
             what was refused.",
    command: "refusals list",
    page: "/refusals",
};

pub const REFUSED_ADDRESSES: Remedy = Remedy {
    cause: Cause::RefusedAddresses,
    urgency: Urgency::Today,
    advice: "If the address is your provider's, add it to `allow_from`. If it is your proxy's, add \
             it to `server.trusted_proxies`, and have the proxy write X-Forwarded-For. Then send \
             SIGHUP, and providers resend what was refused. A stranger's needs nothing.",
    command: "refusals list",
    page: "/refusals",
};

pub const FAILED_DELIVERIES: Remedy = Remedy {
    cause: Cause::FailedDeliveries,
    urgency: Urgency::Today,
    advice: "Fix your app, and send these messages again. They have used up their retries.",
    command: "deliveries list --failed",
    page: "/deliveries?status=failed",
};

pub const UNDERPAID: Remedy = Remedy {
    cause: Cause::Underpaid,
    urgency: Urgency::Today,
    advice: "Do not ship. Ask the customer for the rest, or refund what was paid.",
    command: "mismatches list --kind underpaid",
    page: "/mismatches?kind=underpaid",
};

pub const OVERPAID: Remedy = Remedy {
    cause: Cause::Overpaid,
    urgency: Urgency::Today,
    advice: "Refund the excess at the provider.",
    command: "mismatches list --kind overpaid",
    page: "/mismatches?kind=overpaid",
};

pub const PAID_TWICE: Remedy = Remedy {
    cause: Cause::PaidTwice,
    urgency: Urgency::Today,
    advice: "Ship once, and refund the second payment at the provider.",
    command: "mismatches list --kind paid_twice",
    page: "/mismatches?kind=paid_twice",
};

pub const WRONG_CURRENCY: Remedy = Remedy {
    cause: Cause::WrongCurrency,
    urgency: Urgency::Today,
    advice: "That money does not pay the order. Refund it at the provider.",
    command: "mismatches list --kind wrong_currency",
    page: "/mismatches?kind=wrong_currency",
};

pub const OTHER_ACCOUNT: Remedy = Remedy {
    cause: Cause::OtherAccount,
    urgency: Urgency::Today,
    advice: "If the money is for the order, register the order again and name that account.",
    command: "mismatches list --kind other_account",
    page: "/mismatches?kind=other_account",
};

pub const MISMATCHES: Remedy = Remedy {
    cause: Cause::Mismatches,
    urgency: Urgency::Today,
    advice: "Open each one, and follow its steps. Some figures are in doubt, or differ from the \
             provider's.",
    command: "mismatches list",
    page: "/mismatches",
};

pub const UNEXPLAINED_LINES: Remedy = Remedy {
    cause: Cause::UnexplainedLines,
    urgency: Urgency::Today,
    advice: "Find each in the provider's dashboard. If a later release knows it, upgrade and run \
             `hookledger rebuild`.",
    command: "mismatches list --check lines",
    page: "/mismatches?check=lines",
};

pub const SETTLED_AMOUNTS: Remedy = Remedy {
    cause: Cause::SettledAmounts,
    urgency: Urgency::Today,
    advice: "Run `hookledger reconcile` from before these payments, since their webhooks may be \
             lost. If less was settled, sync their lines again.",
    command: "mismatches list --check payments",
    page: "/mismatches?check=payments",
};

pub const PAYOUTS: Remedy = Remedy {
    cause: Cause::Payouts,
    urgency: Urgency::Today,
    advice: "Run `hookledger settlement sync` from before these payouts, since a line may be \
             missing.",
    command: "mismatches list --check payouts",
    page: "/mismatches?check=payouts",
};

pub const PROVIDER_BALANCE: Remedy = Remedy {
    cause: Cause::ProviderBalance,
    urgency: Urgency::Today,
    advice: "Run `hookledger settlement sync` from before this was found, since a line may be \
             missing.",
    command: "mismatches list --check balance",
    page: "/mismatches?check=balance",
};

pub const DEPOSITS: Remedy = Remedy {
    cause: Cause::Deposits,
    urgency: Urgency::Today,
    advice: "Compare each with the bank statement, and match it by hand if its deposit is there. \
             If not, ask the provider to trace it.",
    command: "mismatches list --check deposits",
    page: "/mismatches?check=deposits",
};

pub const SETTLEMENT_SYNC: Remedy = Remedy {
    cause: Cause::SettlementSync,
    urgency: Urgency::Today,
    advice: "Check that a worker has the API key, and that the key may read payouts and balances. \
             `hookledger settlement sync` tries now. New fees and payouts are missing meanwhile.",
    command: "doctor",
    page: "/",
};

pub const CONFLICTS: Remedy = Remedy {
    cause: Cause::Conflicts,
    urgency: Urgency::Today,
    advice: "Compare the two bodies that came under one event ID. Then keep the first, or take \
             the other.",
    command: "conflicts list",
    page: "/conflicts",
};

pub const DISAGREEMENT: Remedy = Remedy {
    cause: Cause::ReplicasDisagree,
    urgency: Urgency::Today,
    advice: "Finish the change of configuration, or take it back. Nothing is lost meanwhile.",
    command: "doctor",
    page: "/",
};

pub const OLD_TRANSACTION: Remedy = Remedy {
    cause: Cause::OldTransaction,
    urgency: Urgency::Today,
    advice: "End it with `pg_terminate_backend`, unless it is a backup.",
    command: "doctor",
    page: "/",
};

pub const RECONCILIATION: Remedy = Remedy {
    cause: Cause::Reconciliation,
    urgency: Urgency::Today,
    advice: "Run `hookledger doctor`, which tries the API key, and check that a worker has that \
             key. Nothing looks for lost webhooks meanwhile.",
    command: "doctor",
    page: "/",
};

pub const HELD_EVENTS: Remedy = Remedy {
    cause: Cause::HeldEvents,
    urgency: Urgency::Soon,
    advice: "Release or discard each, or settle the dead letter that it waits behind. A held \
             event is not booked.",
    command: "events list --status held",
    page: "/events?status=held",
};

pub const STATEMENTS: Remedy = Remedy {
    cause: Cause::MissingStatements,
    urgency: Urgency::Soon,
    advice: "Import the missing statements. Nothing checks that these payouts have arrived \
             meanwhile.",
    command: "bank imports",
    page: "/bank/imports",
};

pub const NO_ENDPOINT: Remedy = Remedy {
    cause: Cause::UnknownEndpoint,
    urgency: Urgency::Soon,
    advice: "Check the webhook's URL at each provider, and that its endpoint is configured. If \
             all are right, the requests are a stranger's, and you need do nothing.",
    command: "refusals list",
    page: "/refusals",
};

pub const KEY_ENDING: Remedy = Remedy {
    cause: Cause::KeyEnding,
    urgency: Urgency::Soon,
    advice: "Rotate the secret, or add the next certificate. Otherwise the endpoint's webhooks \
             are refused from then on.",
    command: "doctor",
    page: "/",
};

pub const TOKEN_EXPIRING: Remedy = Remedy {
    cause: Cause::TokenExpiring,
    urgency: Urgency::Soon,
    advice: "Make a new token, give it to whoever uses this one, and revoke this one.",
    command: "tokens list",
    page: "/",
};
