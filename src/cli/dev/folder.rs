//! The folder in which `dev` keeps its configuration, its secrets and its data between runs.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::cli::running_dev::open_private_file;
use crate::domain::secret::Secret;
use crate::services::access::random_secret;
use crate::testkit::sandbox;

pub struct DevFolder {
    path: PathBuf,
}

impl DevFolder {
    /// Finds the folder, and creates it if it is missing.
    pub fn open() -> Result<Self> {
        let path = sandbox::state_dir()?;
        std::fs::create_dir_all(&path)
            .with_context(|| format!("cannot create {}", path.display()))?;
        Ok(Self { path })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn postgres_dir(&self) -> PathBuf {
        self.path.join("postgres")
    }

    /// The payments that the test provider's read API knows.
    pub fn test_provider_journal(&self) -> PathBuf {
        self.path.join("test-provider.jsonl")
    }

    /// The sample month's bank statements.
    pub fn statements_dir(&self) -> PathBuf {
        self.path.join("statements")
    }

    /// The key that messages are signed with.
    pub fn app_secret_file(&self) -> PathBuf {
        self.path.join("app.secret")
    }

    /// A token with the role `app`.
    pub fn app_token_file(&self) -> PathBuf {
        self.path.join("app.token")
    }

    pub fn save_app_token(&self, token: &str) -> Result<()> {
        write_private(&self.app_token_file(), &format!("{token}\n"))
    }

    pub fn database_url_file(&self) -> PathBuf {
        self.path.join("database_url")
    }

    /// Writes whichever of the default configuration and its secrets is missing, and gives the
    /// configuration's path.
    pub fn ensure_default_config(&self) -> Result<PathBuf> {
        for (name, prefix) in [
            ("stripe.secret", "whsec_"),
            ("stripe-api.key", "sk_test_"),
            ("admin.token", ""),
        ] {
            write_if_missing(&self.path.join(name), &new_secret(prefix))?;
        }

        let config_path = self.path.join("hookledger.toml");
        write_if_missing(&config_path, include_str!("hookledger.toml"))?;
        Ok(config_path)
    }

    /// Makes the app's secret if it is missing, and gives its absolute path.
    pub fn ensure_app_secret(&self) -> Result<PathBuf> {
        let path = std::path::absolute(self.app_secret_file())?;
        write_if_missing(&path, &new_secret("whsec_"))?;
        Ok(path)
    }

    /// Saves the secret that the Stripe CLI signs with, and gives the file's absolute path.
    pub fn save_stripe_cli_secret(&self, secret: &Secret) -> Result<PathBuf> {
        let path = std::path::absolute(self.path.join("stripe-cli.secret"))?;
        write_private(&path, &format!("{}\n", secret.expose()))?;
        Ok(path)
    }

    pub fn save_database_url(&self, url: &str) -> Result<()> {
        write_private(&self.database_url_file(), url)
    }
}

/// The text of a file that holds a new secret.
fn new_secret(prefix: &str) -> String {
    let secret = random_secret(prefix);
    format!("{}\n", secret.expose())
}

fn write_if_missing(path: &Path, text: &str) -> Result<()> {
    if path.exists() {
        return Ok(());
    }
    write_private(path, text)
}

fn write_private(path: &Path, text: &str) -> Result<()> {
    let mut file =
        open_private_file(path).with_context(|| format!("cannot write {}", path.display()))?;
    file.set_len(0)?;
    Ok(file.write_all(text.as_bytes())?)
}
