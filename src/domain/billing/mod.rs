//! The billing subject: what a payment was for, and until when. It moves no money.
//!
//! A subscription's status can go back and forth, so an event's [`facts`] hold a [`snapshot`], and
//! the [`newest`] one is the [`state`]. An [`entity`] has a [`message`] for each change. A [`batch`]
//! holds the entities of one transaction, and works out the [`links`] of their payments.

pub mod batch;
pub mod entity;
pub mod facts;
pub mod links;
pub mod merged_facts;
pub mod message;
mod newest;
#[cfg(test)]
mod properties;
pub mod snapshot;
pub mod state;
mod told;
