//! Cuts a story down to what can happen at one provider.

use crate::testkit::provider::{Action, Step, Story, StoryName};

#[derive(Clone, Copy, PartialEq)]
pub enum Holds {
    None,
    /// Captured whole or not at all.
    Whole,
    Parts,
}

#[derive(Clone, Copy)]
pub struct Abilities {
    /// Empty for all.
    pub currencies: &'static [&'static str],
    /// A payment outlives a declined attempt.
    pub retries: bool,
    pub holds: Holds,
    pub failing_captures: bool,
    pub failing_refunds: bool,
    pub disputes: bool,
    pub corners: &'static [StoryName],
}

impl Abilities {
    pub const USUAL: Self = Self {
        currencies: &[],
        retries: true,
        holds: Holds::Parts,
        failing_captures: false,
        failing_refunds: true,
        disputes: true,
        corners: &[],
    };

    /// `None` for a named story that cannot happen here. Every fourth random story is one of the corners.
    pub fn story(self, name: StoryName, seed: u64, index: u32) -> Option<Story> {
        let drawn: Vec<_> = self
            .corners
            .iter()
            .copied()
            .filter(|corner| corner.can_be_reconciled())
            .collect();
        if name == StoryName::Random && index % 4 == 3 && !drawn.is_empty() {
            let corner = drawn[index as usize / 4 % drawn.len()];
            return self.fit(corner, corner.story_in_series(name, seed, index));
        }
        self.fit(name, name.story(seed, index))
    }

    /// `None` if that would change a named story.
    fn fit(self, name: StoryName, mut story: Story) -> Option<Story> {
        let wanted = story.steps.clone();
        if !self.currencies.is_empty() && !self.currencies.contains(&story.currency) {
            story.currency = self.currencies[0];
        }
        if story.corner.is_some() {
            return self.corners.contains(&name).then_some(story);
        }
        if !self.retries {
            keep_last_attempt(&mut story.steps);
        }
        if self.holds != Holds::Parts {
            capture_whole(&mut story, self.holds);
        }
        let fails = |position| {
            wanted
                .iter()
                .any(|step| step.action == Action::FailRefund(position))
        };
        let mut refunds = 0..;
        story.steps.retain(|step| match step.action {
            Action::Refund(_) => self.failing_refunds || !refunds.next().is_some_and(fails),
            Action::FailRefund(_) => self.failing_refunds,
            Action::FailCapture => self.failing_captures,
            Action::OpenInquiry(_) | Action::CloseInquiry => self.disputes,
            Action::OpenDispute(_) | Action::WinDispute | Action::LoseDispute => self.disputes,
            _ => true,
        });
        if name == StoryName::Random
            && self.failing_captures
            && story.serial.is_multiple_of(3)
            && let Some(&Step {
                at,
                action: Action::Pay,
            }) = story.steps.last()
        {
            story.steps.push(Step {
                at,
                action: Action::FailCapture,
            });
        }
        (matches!(name, StoryName::Mixed | StoryName::Random) || story.steps == wanted)
            .then_some(story)
    }
}

fn keep_last_attempt(steps: &mut Vec<Step>) {
    let Some(decline) = steps
        .iter()
        .rposition(|step| step.action == Action::Decline)
    else {
        return;
    };
    match steps.get(decline + 1) {
        None
        | Some(Step {
            action: Action::Void,
            ..
        }) => *steps = vec![steps[decline]],
        Some(_) => _ = steps.drain(..=decline),
    }
}

fn capture_whole(story: &mut Story, holds: Holds) {
    let is_capture =
        |step: &Step| matches!(step.action, Action::Capture(_) | Action::CapturePart(_));
    if let Some(last) = story.steps.iter().rposition(is_capture) {
        story.amount = story.truth().captured;
        story.steps[last].action = if holds == Holds::None {
            Action::Pay
        } else {
            Action::Capture(story.amount)
        };
        story
            .steps
            .retain(|step| !matches!(step.action, Action::CapturePart(_)));
    }
    if holds == Holds::None {
        let held = story
            .steps
            .iter_mut()
            .filter(|step| step.action == Action::Authorize);
        held.for_each(|step| step.action = Action::StartDebit);
    }
}
