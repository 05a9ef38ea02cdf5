//! Which of an entity's snapshots stands. That depends on the set of snapshots, and never on their
//! order or repetition.

use std::cmp::Ordering;
use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::snapshot::{ANSWER_MARGIN, Position, Snapshot};
use super::state::BillingState;
use crate::domain::Timestamp;

/// Keeps an entity's row small. A tie of this many is a doubt, whatever they say of each other.
const MOST_TIED: usize = 32;

/// It is stored with its entity, so its keys are part of the storage format.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Newest {
    #[serde(skip_serializing_if = "Option::is_none")]
    rank: Option<Position>,
    /// Every snapshot of that rank. Which follows which cannot be decided pair by pair.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    tied: BTreeSet<Candidate>,
    /// The latest answer, whether or not it stands.
    #[serde(skip_serializing_if = "Option::is_none")]
    answer: Option<Answer>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Candidate {
    state: BillingState,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    previous: Option<BillingState>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Answer {
    at: Timestamp,
    state: BillingState,
}

impl Newest {
    pub fn merge(&mut self, snapshot: &Snapshot) {
        if snapshot.is_answer {
            let answer = Answer {
                at: snapshot.position.at,
                state: snapshot.state.clone(),
            };
            self.answer = self.answer.take().max(Some(answer));
        }

        let rank = Some(snapshot.rank());
        match rank.cmp(&self.rank) {
            Ordering::Less => return,
            Ordering::Greater => self.tied.clear(),
            Ordering::Equal => {}
        }
        self.rank = rank;
        self.tied.insert(Candidate {
            state: snapshot.state.clone(),
            previous: snapshot.previous.clone(),
        });
        if self.tied.len() > MOST_TIED {
            self.tied.pop_first();
        }
    }

    /// The state that stands. Where nothing decides a tie, it is the greatest in field order. That
    /// rule only makes every order of arrival agree.
    pub fn state(&self) -> Option<&BillingState> {
        match self.tied.len() {
            0 | 1 => Some(&self.tied.first()?.state),
            _ => self.possible_states().pop_last(),
        }
    }

    pub fn tied_states(&self) -> impl Iterator<Item = &BillingState> {
        self.tied.iter().map(|tied| &tied.state)
    }

    /// The tied states that no other follows. If a change was undone within its second, each follows
    /// another, and so all are possible.
    fn possible_states(&self) -> BTreeSet<&BillingState> {
        let states: BTreeSet<&BillingState> = self.tied_states().collect();
        let followed: BTreeSet<&BillingState> = self
            .tied
            .iter()
            .filter_map(|tied| tied.previous.as_ref().filter(|old| **old != tied.state))
            .collect();

        let last_ones = &states - &followed;
        if last_ones.is_empty() || self.tied.len() == MOST_TIED {
            return states;
        }
        last_ones
    }

    /// A state that may be the true one, and does not stand.
    pub fn rival(&self) -> Option<&BillingState> {
        if self.tied.len() < 2 {
            return None;
        }
        let mut others = self.possible_states();
        others.pop_last();
        others.pop_last()
    }

    /// What the API has said, if that differs and is not clearly older than the state that stands.
    pub fn contrary_answer(&self) -> Option<&BillingState> {
        let answer = self.answer.as_ref()?;
        let is_superseded = answer.at + ANSWER_MARGIN < self.rank?.at;
        let is_contrary = !is_superseded && Some(&answer.state) != self.state();
        is_contrary.then_some(&answer.state)
    }

    /// Whether the latest answer was too near in time to the newest events to overrule them.
    pub fn was_asked_too_soon(&self) -> bool {
        match (&self.answer, self.rank) {
            (Some(answer), Some(rank)) => (answer.at - rank.at).abs() <= ANSWER_MARGIN,
            _ => false,
        }
    }

    /// Whether one more snapshot of the same rank could let one of the others stand.
    pub fn is_tie(&self) -> bool {
        let first = self.tied.first().map(|tied| &tied.state);
        let last = self.tied.last().map(|tied| &tied.state);
        first != last
    }

    /// The provider's time up to which the standing state shows all changes.
    pub fn as_of(&self) -> Option<Timestamp> {
        Some(self.rank?.at)
    }

    pub fn answered_at(&self) -> Option<Timestamp> {
        Some(self.answer.as_ref()?.at)
    }
}
