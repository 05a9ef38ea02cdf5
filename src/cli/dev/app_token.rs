//! The token that `dev` keeps ready for the user's app.

use anyhow::Result;

use super::folder::DevFolder;
use crate::cli::correction::operator;
use crate::config::Keys;
use crate::domain::access::AccessRole;
use crate::services::access::TokenDirectory;
use crate::services::access::tokens::{self, NewToken};
use crate::services::{Context, Error};

const NAME: &str = "dev-app";

/// Makes a token, unless the folder has one that this database knows.
pub async fn ensure(context: &Context, folder: &DevFolder) -> Result<()> {
    let saved = std::fs::read_to_string(folder.app_token_file()).unwrap_or_default();
    let directory = TokenDirectory::new(context.db.clone());
    if directory
        .identify(&Keys::default(), &saved)
        .await?
        .is_some()
    {
        return Ok(());
    }

    // One whose file was deleted still has the name.
    let dry_run = false;
    match tokens::revoke(context, NAME, dry_run).await {
        Ok(_) | Err(Error::NotFound(_)) => {}
        Err(error) => return Err(error.into()),
    }

    let request = NewToken {
        name: NAME.to_owned(),
        role: AccessRole::App,
        expires: None,
    };
    let created = tokens::create(context, &operator(None), &request).await?;
    folder.save_app_token(&created.token)
}
