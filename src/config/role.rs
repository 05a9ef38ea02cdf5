//! The roles of a replica.

use strum::{Display, IntoStaticStr};

/// What a replica does, which decides the secrets that it needs.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    clap::ValueEnum,
    PartialEq,
    Eq,
    Display,
    strum::EnumString,
    IntoStaticStr,
)]
#[strum(serialize_all = "snake_case", const_into_str)]
#[derive(serde::Serialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    #[default]
    All,
    /// Only verify and store webhooks
    Intake,
    /// Only book what is stored, and deliver messages
    Worker,
}

impl Role {
    pub fn takes_webhooks(self) -> bool {
        self != Self::Worker
    }

    /// Whether it books events and delivers messages.
    pub fn books_and_delivers(self) -> bool {
        self != Self::Intake
    }
}
