//! `deliveries test`.

use anyhow::{Result, bail};

use super::CheckFailed;
use super::correction::operator;
use super::output::{Output, sections};
use crate::config::{ConfigError, Keys};
use crate::services::samples::send_sample;
use crate::services::{Context, Error};
use crate::views::samples;

#[derive(clap::Args)]
pub struct SendSample {
    /// The destination
    name: String,
    /// The type that the sample stands for [default: one that the destination takes]
    #[arg(long = "type", value_name = "TYPE")]
    kind: Option<String>,
}

impl SendSample {
    pub async fn run(self, context: &Context, out: Output) -> Result<()> {
        let no_keys = Keys::default();
        let operator = operator(None);
        let message_type = self.kind.as_deref();

        let sent = send_sample(context, &no_keys, &operator, &self.name, message_type).await;
        let result = match sent {
            Err(Error::Invalid(problem) | Error::Refused(problem)) => {
                bail!(ConfigError::new(problem))
            }
            other => other?,
        };

        out.show(&result, |result| sections(&samples::sections(result)))?;
        if !result.ok {
            return Err(CheckFailed.into());
        }
        Ok(())
    }
}
