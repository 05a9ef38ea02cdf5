//! What `listen` keeps between runs: its secret, and for each feed how far it has come and which
//! messages have failed. It keeps no message's data.

use std::collections::VecDeque;
use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;

use super::feed::MessageId;
use crate::cli::running_dev::open_private_file;
use crate::config::{ConfigError, SecretSource, decode_signing_secret};
use crate::domain::Timestamp;
use crate::domain::secret::Secret;
use crate::services::access::random_secret;
use crate::testkit::sandbox;

/// It must be at least a page of the feed.
const MOST_REMEMBERED: usize = 1000;

pub struct ListenFolder(PathBuf);

impl ListenFolder {
    pub fn open() -> Result<Self> {
        let path = sandbox::listen_dir()?;
        create_private_folder(&path)?;
        Ok(Self(path))
    }

    /// The signing secret of every run that is given none. The first run makes it.
    pub fn own_secret(&self) -> Result<Secret> {
        let path = self.0.join("app.secret");
        if !path.exists() {
            let text = format!("{}\n", random_secret("whsec_").expose());
            let written = temporary_file(&self.0, text.as_bytes())?.persist_noclobber(&path);
            // Another run may have been quicker.
            if let Err(failure) = written
                && failure.error.kind() != ErrorKind::AlreadyExists
            {
                bail!("cannot write {}: {}", path.display(), failure.error);
            }
        }

        let check = |secret: &str| decode_signing_secret(secret).map(drop);
        let source = SecretSource::in_file(path);
        Ok(read_secret(&source, "the signing secret", check)?)
    }

    pub fn of_feed(&self, identity: &str) -> Result<FeedFolder> {
        let name = hex::encode(&Sha256::digest(identity)[..8]);
        let folder = FeedFolder(self.0.join(name));
        create_private_folder(&folder.failed_folder())?;
        Ok(folder)
    }
}

pub fn read_secret(
    source: &SecretSource,
    what: &str,
    check: impl Fn(&str) -> Result<(), &'static str>,
) -> Result<Secret, ConfigError> {
    match source.read_key(Path::new(""), check) {
        Ok(key) => Ok(key.secret),
        Err(problem) => Err(ConfigError::new(format!("{what}: {problem}."))),
    }
}

/// A message that was posted, and where it is in the feed.
#[derive(Serialize, Deserialize)]
pub struct Posted {
    pub id: MessageId,
    /// The cursor that gave its page.
    pub after: String,
    pub at: Timestamp,
}

#[derive(Serialize, Deserialize)]
pub struct Progress {
    /// All messages up to here are done with.
    pub cursor: String,
    /// The latest messages, oldest first. The last of them can be from the page after `cursor`.
    recent: VecDeque<Posted>,
}

impl Progress {
    pub fn at(cursor: String) -> Self {
        Self {
            cursor,
            recent: VecDeque::new(),
        }
    }

    pub fn find(&self, id: &MessageId) -> Option<&Posted> {
        self.recent.iter().rfind(|posted| posted.id == *id)
    }

    /// Whether an earlier run posted this message of the present page, and was then cut off.
    pub fn has_posted(&self, id: &MessageId) -> bool {
        self.find(id)
            .is_some_and(|posted| posted.after == self.cursor)
    }

    pub fn remember(&mut self, posted: Posted) {
        if self.recent.len() >= MOST_REMEMBERED {
            self.recent.pop_front();
        }
        self.recent.push_back(posted);
    }
}

/// The folder of one server and filter. Only the run that holds its lock writes the progress. Each
/// failed message is a file of its own, so that a resend beside that run can remove it.
pub struct FeedFolder(PathBuf);

impl FeedFolder {
    /// The lock lasts as long as the file is open, and so ends with the process.
    pub fn lock(&self) -> Result<File> {
        let file = open_private_file(&self.0.join("lock"))?;
        match file.try_lock() {
            Ok(()) => Ok(file),
            Err(TryLockError::WouldBlock) => bail!(
                "`hookledger listen` is already running for this server and filter. Stop it, or \
                 set HOOKLEDGER_LISTEN_DIR to run a second one"
            ),
            Err(TryLockError::Error(error)) => Err(error.into()),
        }
    }

    /// `None` before the first run.
    pub fn progress(&self) -> Result<Option<Progress>> {
        read_json(&self.progress_file())
    }

    pub fn save_progress(&self, progress: &Progress) -> Result<()> {
        self.write_json(&self.progress_file(), progress)
    }

    /// The messages that the app has not accepted, oldest first.
    pub fn failed(&self) -> Result<Vec<Posted>> {
        let mut failed: Vec<Posted> = Vec::new();
        for entry in fs::read_dir(self.failed_folder())? {
            let path = entry?.path();
            if path.extension().is_some_and(|ending| ending == "json") {
                failed.extend(read_json::<Posted>(&path)?);
            }
        }
        failed.sort_by_key(|posted| posted.at);
        Ok(failed)
    }

    pub fn add_failed(&self, posted: &Posted) -> Result<()> {
        self.write_json(&self.failed_file(&posted.id), posted)
    }

    pub fn remove_failed(&self, id: &MessageId) -> Result<()> {
        match fs::remove_file(self.failed_file(id)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            result => Ok(result?),
        }
    }

    /// The cursor from which a message is soon found, if that is known.
    pub fn cursor_before(&self, id: &MessageId) -> Result<Option<String>> {
        if let Some(failed) = read_json::<Posted>(&self.failed_file(id))? {
            return Ok(Some(failed.after));
        }
        let progress = self.progress()?;
        let posted = progress.as_ref().and_then(|progress| progress.find(id));
        Ok(posted.map(|posted| posted.after.clone()))
    }

    fn progress_file(&self) -> PathBuf {
        self.0.join("progress.json")
    }

    fn failed_folder(&self) -> PathBuf {
        self.0.join("failed")
    }

    fn failed_file(&self, id: &MessageId) -> PathBuf {
        self.failed_folder().join(format!("{}.json", id.as_str()))
    }

    /// Replaces the file in one step, so that a kill leaves either the old one or the new.
    fn write_json(&self, path: &Path, value: &impl Serialize) -> Result<()> {
        let file = temporary_file(&self.0, &serde_json::to_vec(value)?)?;
        file.persist(path)
            .with_context(|| format!("cannot write {}", path.display()))?;
        Ok(())
    }
}

fn create_private_folder(path: &Path) -> Result<()> {
    let created = DirBuilder::new().recursive(true).mode(0o700).create(path);
    created.with_context(|| format!("cannot create {}", path.display()))
}

/// A file that only its owner can read, with its content on the disk.
fn temporary_file(folder: &Path, content: &[u8]) -> Result<NamedTempFile> {
    let cannot_write = || format!("cannot write in {}", folder.display());
    let mut file = NamedTempFile::new_in(folder).with_context(cannot_write)?;
    file.write_all(content).with_context(cannot_write)?;
    file.as_file().sync_all().with_context(cannot_write)?;
    Ok(file)
}

/// `None` if there is no such file.
fn read_json<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let bytes = match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        result => result.with_context(|| format!("cannot read {}", path.display()))?,
    };
    let value = serde_json::from_slice(&bytes)
        .with_context(|| format!("{} is damaged. Delete it", path.display()))?;
    Ok(Some(value))
}
