//! Cuts a story down to what can happen at one provider.

use super::{Action, Step, Story, StoryName};

/// One in this many random stories is an edge case.
const EDGE_CASE_EVERY: usize = 4;
/// Where captures can fail, one in this many of the random stories that end in a payment does.
const FAILED_CAPTURE_EVERY: u64 = 3;

/// What a provider can do with an authorization.
#[derive(Clone, Copy, PartialEq)]
pub enum Holds {
    /// It puts no money on hold.
    None,
    /// A hold is captured whole or not at all.
    Whole,
    /// A hold can be captured in part, and several times.
    Parts,
}

/// What can happen to a payment at one provider.
#[derive(Clone, Copy)]
pub struct Abilities {
    /// Empty for all. A story in any other currency is given the first of these.
    pub currencies: &'static [&'static str],
    /// Whether a payment outlives a declined attempt.
    pub retries: bool,
    pub holds: Holds,
    pub failing_captures: bool,
    pub failing_refunds: bool,
    pub disputes: bool,
    /// Whether an unpaid payment can be canceled.
    pub cancels: bool,
    pub edge_cases: &'static [StoryName],
}

impl Abilities {
    pub const USUAL: Self = Self {
        currencies: &[],
        retries: true,
        holds: Holds::Parts,
        failing_captures: false,
        failing_refunds: true,
        disputes: true,
        cancels: true,
        edge_cases: &[],
    };

    /// `None` for a named story that cannot happen at this provider.
    pub fn story(self, name: StoryName, seed: u64, index: u32) -> Option<Story> {
        if name == StoryName::Random
            && let Some(edge_case) = self.random_edge_case(index as usize)
        {
            return self.fit(edge_case, edge_case.story_in_place_of(name, seed, index));
        }
        self.fit(name, name.story(seed, index))
    }

    /// The edge case that takes the place of the random story at `index`, if one does.
    fn random_edge_case(self, index: usize) -> Option<StoryName> {
        if index % EDGE_CASE_EVERY != EDGE_CASE_EVERY - 1 {
            return None;
        }
        let candidates: Vec<_> = self
            .edge_cases
            .iter()
            .filter(|edge_case| edge_case.can_be_reconciled())
            .collect();
        if candidates.is_empty() {
            return None;
        }
        let turn = index / EDGE_CASE_EVERY;
        Some(*candidates[turn % candidates.len()])
    }

    /// Takes out of the story what cannot happen here. `None` if that changes a named story.
    fn fit(self, name: StoryName, mut story: Story) -> Option<Story> {
        if !self.currencies.is_empty() && !self.currencies.contains(&story.currency) {
            story.currency = self.currencies[0];
        }
        if story.edge_case.is_some() {
            return self.edge_cases.contains(&name).then_some(story);
        }

        let original_steps = story.steps.clone();
        self.remove_impossible_steps(&mut story);

        match name {
            StoryName::Random if self.failing_captures => Some(with_some_captures_failed(story)),
            StoryName::Random | StoryName::Mixed => Some(story),
            _ if story.steps == original_steps => Some(story),
            _ => None,
        }
    }

    fn remove_impossible_steps(self, story: &mut Story) {
        if !self.retries {
            keep_last_attempt(&mut story.steps);
        }
        if self.holds != Holds::Parts {
            merge_captures(story);
        }
        if self.holds == Holds::None {
            turn_holds_into_debits(&mut story.steps);
        }
        if !self.failing_refunds {
            remove_failing_refunds(story);
        }
        if !self.failing_captures {
            story
                .steps
                .retain(|step| step.action != Action::FailCapture);
        }
        if !self.cancels {
            story.steps.retain(|step| step.action != Action::Void);
        }
        if !self.disputes {
            story.steps.retain(|step| !step.action.concerns_dispute());
        }
    }
}

fn keep_last_attempt(steps: &mut Vec<Step>) {
    let is_decline = |step: &Step| step.action == Action::Decline;
    let Some(last_decline) = steps.iter().rposition(is_decline) else {
        return;
    };

    let next_step = steps.get(last_decline + 1);
    let is_tried_again = next_step.is_some_and(|step| step.action != Action::Void);
    if is_tried_again {
        steps.drain(..=last_decline);
    } else {
        *steps = vec![steps[last_decline]];
    }
}

/// Lowers the payment to what is captured of it, and captures that at once.
fn merge_captures(story: &mut Story) {
    let is_capture = |step: &Step| step.action.is_capture();
    let Some(last_capture) = story.steps.iter().rposition(is_capture) else {
        return;
    };

    story.amount = story.truth().captured;
    story.steps[last_capture].action = Action::Capture(story.amount);
    story
        .steps
        .retain(|step| !matches!(step.action, Action::CapturePart(_)));
}

fn turn_holds_into_debits(steps: &mut [Step]) {
    for step in steps {
        match step.action {
            Action::Authorize => step.action = Action::StartDebit,
            Action::Capture(_) => step.action = Action::Pay,
            _ => {}
        }
    }
}

/// Removes each failure together with the refund that fails.
fn remove_failing_refunds(story: &mut Story) {
    let mut kept = Vec::new();
    let mut refund_position = 0;
    for &step in &story.steps {
        match step.action {
            Action::Refund(_) => {
                if !story.refund_fails(refund_position) {
                    kept.push(step);
                }
                refund_position += 1;
            }
            Action::FailRefund(_) => {}
            _ => kept.push(step),
        }
    }
    story.steps = kept;
}

fn with_some_captures_failed(mut story: Story) -> Story {
    if story.serial.is_multiple_of(FAILED_CAPTURE_EVERY)
        && let Some(&last) = story.steps.last()
        && last.action == Action::Pay
    {
        story.steps.push(Step {
            at: last.at,
            action: Action::FailCapture,
        });
    }
    story
}
