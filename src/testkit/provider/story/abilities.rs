//! Cuts a story down to what can happen at one provider.

use super::{Action, ChosenPrice, Step, Story, StoryName};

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
    /// Those of its made-up stories, or empty for all. A story that draws any other currency is
    /// given the first of these.
    pub currencies: &'static [&'static str],
    /// The only currencies that a user can ask for, or empty for all.
    pub accepted_currencies: &'static [&'static str],
    /// The currencies that have two decimals in ISO 4217, and none here.
    pub currencies_without_decimals: &'static [&'static str],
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
        accepted_currencies: &[],
        currencies_without_decimals: &[],
        retries: true,
        holds: Holds::Parts,
        failing_captures: false,
        failing_refunds: true,
        disputes: true,
        cancels: true,
        edge_cases: &[],
    };

    /// `None` for a named story that cannot happen at this provider.
    pub fn story(
        self,
        name: StoryName,
        seed: u64,
        index: u32,
        price: Option<ChosenPrice>,
    ) -> Option<Story> {
        let told = match name {
            StoryName::Random => self.random_edge_case(index as usize).unwrap_or(name),
            _ => name,
        };
        let mut story = told.story_in_place_of(name, seed, index, price);

        let is_usual_here = self.currencies.is_empty() || self.currencies.contains(&story.currency);
        if price.is_none() && !is_usual_here {
            story.currency = self.currencies[0];
        }
        let has_chosen_amount = price.is_some_and(|price| price.amount.is_some());
        self.fit(told, story, has_chosen_amount)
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
    fn fit(self, name: StoryName, mut story: Story, keeps_amount: bool) -> Option<Story> {
        if story.edge_case.is_some() {
            return self.edge_cases.contains(&name).then_some(story);
        }

        let original_steps = story.steps.clone();
        self.remove_impossible_steps(&mut story, keeps_amount);

        match name {
            StoryName::Random if self.failing_captures => Some(with_some_captures_failed(story)),
            StoryName::Random | StoryName::Mixed => Some(story),
            _ if story.steps == original_steps => Some(story),
            _ => None,
        }
    }

    fn remove_impossible_steps(self, story: &mut Story, keeps_amount: bool) {
        if !self.retries {
            keep_last_attempt(&mut story.steps);
        }
        if self.holds != Holds::Parts {
            merge_captures(story, keeps_amount);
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

/// Captures the whole payment at once. Unless it keeps its amount, it is first lowered to what the
/// story captures of it.
fn merge_captures(story: &mut Story, keeps_amount: bool) {
    let is_capture = |step: &Step| step.action.is_capture();
    let Some(last_capture) = story.steps.iter().rposition(is_capture) else {
        return;
    };

    if !keeps_amount {
        story.amount = story.truth().captured;
    }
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
