//! What `dev --stripe` changes in the configuration.

use std::path::PathBuf;
use std::sync::Arc;

use super::secrets::SecretSource;
use super::{Config, ConfigError};
use crate::domain::account::Mode;

impl Config {
    /// Lets the Stripe test endpoint take the Stripe CLI's events too, and gives its name.
    ///
    /// An endpoint of their own would be a second account, and every order would have to name one.
    pub fn accept_stripe_cli(&mut self, secret_file: PathBuf) -> Result<String, ConfigError> {
        let name = self.only_stripe_test_endpoint()?;

        // Last, since `send` signs with the first.
        let sources = self.secrets.get_mut(&name).expect("each endpoint has them");
        sources.keys.push(SecretSource::in_file(secret_file));

        // The test provider would deny every payment of the sandbox.
        if self.apis.get(&name).is_some_and(|api| api.test_provider) {
            self.apis.remove(&name);
            let endpoint = self.endpoints.get_mut(&name).and_then(Arc::get_mut);
            let settings = &mut endpoint.expect("not shared while loading").settings;
            settings.has_api = false;
            settings.has_billing_api = false;
        }
        Ok(name)
    }

    fn only_stripe_test_endpoint(&self) -> Result<String, ConfigError> {
        let mut names = Vec::new();
        for (name, endpoint) in &self.endpoints {
            if endpoint.account.provider == "stripe" && endpoint.account.mode == Mode::Test {
                names.push(name);
            }
        }

        let [only] = names[..] else {
            return Err(ConfigError::new(format!(
                "--stripe needs one endpoint with provider = \"stripe\" and mode = \"test\", \
                 and {} has {}.",
                self.document.path().display(),
                names.len()
            )));
        };
        Ok(only.clone())
    }
}
