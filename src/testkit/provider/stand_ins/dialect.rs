//! What `send` and the tests ask of a stand-in, whichever it is.

use super::Dialect;
use super::common::{RenderedLife, RenderedStory, SignResult, Signer, TestSetup, Webhook};
use super::stripe::ApiVersion;
use crate::testkit::provider::life::{Life, LifeName};
use crate::testkit::provider::story::{ChosenPrice, Story, StoryName};

impl Dialect {
    pub(crate) fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|dialect| dialect.name() == name)
    }

    /// Changes nothing at a provider whose events have no versions.
    pub(crate) fn with_api_version(self, version: ApiVersion) -> Self {
        match self {
            Self::Stripe(_) => Self::Stripe(version),
            other => other,
        }
    }

    /// Changes nothing at a provider whose accounts have no such setting.
    pub(crate) fn with_automatic_capture(self, automatic_capture: bool) -> Self {
        match self {
            Self::Adyen { .. } => Self::Adyen { automatic_capture },
            other => other,
        }
    }

    /// The provider's name in the configuration.
    pub fn name(self) -> &'static str {
        self.stand_in().name()
    }

    /// `None` for a named story that cannot happen at this provider.
    pub fn story(self, name: StoryName, seed: u64, index: u32) -> Option<Story> {
        self.stand_in().abilities().story(name, seed, index, None)
    }

    /// The story in this provider's words. It must be one that [`Self::story`] gave.
    pub fn render(self, story: &Story) -> RenderedStory {
        self.stand_in().render(story)
    }

    /// The life at `index` among those of this name and seed. `None` if it cannot happen at this
    /// provider. The seed also dates it, until [`Life::ending_at`] moves it.
    pub fn life(self, name: LifeName, seed: u64, index: u32) -> Option<Life> {
        self.life_at_price(name, seed, index, None)
    }

    pub(crate) fn life_at_price(
        self,
        name: LifeName,
        seed: u64,
        index: u32,
        price: Option<ChosenPrice>,
    ) -> Option<Life> {
        let stand_in = self.stand_in();
        let currencies = stand_in.abilities().currencies;
        let abilities = stand_in.billing()?.abilities();
        abilities.life(name, seed, index, currencies, price)
    }

    /// The life in this provider's words, with its truth. It must be one that [`Self::life`] gave.
    pub fn render_life(self, life: &Life) -> RenderedLife {
        let billing = self.stand_in().billing();
        billing.expect("the provider gave this life").render(life)
    }

    /// Signs a webhook as if it were sent at the Unix time `at`.
    pub fn sign(self, signer: &Signer, at: i64, webhook: &Webhook) -> SignResult {
        self.stand_in().sign(signer, at, webhook)
    }

    /// The secret and the settings with which the tests set up an endpoint of this provider.
    pub fn test_setup(self) -> TestSetup {
        self.stand_in().test_setup()
    }

    /// What the paths of the provider's read API begin with. `None` if it has no read API.
    pub fn api_prefix(self) -> Option<String> {
        if !self.stand_in().has_read_api() {
            return None;
        }
        match self {
            Self::Stripe(_) => Some(String::new()),
            other => Some(format!("/{}", other.name())),
        }
    }

    pub fn has_report(self) -> bool {
        self.report(std::iter::empty()).is_some()
    }

    /// The file that `reconcile --file` reads, at a provider that has one in place of a read API.
    pub fn report(self, mut stories: impl Iterator<Item = Story>) -> Option<String> {
        self.stand_in().report(&mut stories)
    }
}
