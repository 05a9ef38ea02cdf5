//! CPU time and memory of processes, from /proc.

use std::fs;
use std::process::{Command, ExitStatus};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

/// The unit of the times in /proc, whatever the kernel's own tick is.
const TICKS_A_SECOND: f64 = 100.0;

/// What a command has used.
pub struct Usage {
    pub status: ExitStatus,
    pub time: Duration,
    pub cpu_seconds: f64,
    pub peak_bytes: u64,
}

/// Runs a command to its end. The kernel keeps its figures only while it lives, so they are polled.
pub async fn run_measured(mut command: Command) -> Result<Usage> {
    let started = Instant::now();
    let mut child = command.spawn()?;
    let (mut peak_bytes, mut cpu_seconds) = (0, 0.0);
    loop {
        peak_bytes = peak_rss_bytes(child.id()).unwrap_or(peak_bytes);
        cpu_seconds = own_cpu_seconds(child.id()).unwrap_or(cpu_seconds);
        if let Some(status) = child.try_wait()? {
            return Ok(Usage {
                status,
                time: started.elapsed(),
                cpu_seconds,
                peak_bytes,
            });
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}

/// User and system time.
pub fn own_cpu_seconds(pid: u32) -> Result<f64> {
    Ok(stat(pid)?.own_seconds)
}

/// The same with its children, living or not, since Postgres is a process for each connection.
pub fn family_cpu_seconds(pid: u32) -> Result<f64> {
    Ok(family(pid)?
        .iter()
        .map(|stat| stat.own_seconds + stat.ended_children_seconds)
        .sum())
}

pub fn family_peak_rss_bytes(pid: u32) -> Result<u64> {
    family(pid)?
        .iter()
        .map(|stat| peak_rss_bytes(stat.pid))
        .sum()
}

fn family(pid: u32) -> Result<Vec<Stat>> {
    let everyone = fs::read_dir("/proc")?
        .filter_map(|entry| stat(entry.ok()?.file_name().to_str()?.parse().ok()?).ok());
    Ok(everyone
        .filter(|stat| stat.pid == pid || stat.parent == pid)
        .collect())
}

pub fn peak_rss_bytes(pid: u32) -> Result<u64> {
    let status = fs::read_to_string(format!("/proc/{pid}/status"))?;
    let peak = status
        .lines()
        .find_map(|line| line.strip_prefix("VmHWM:"))
        .context("no VmHWM in /proc")?;
    Ok(peak.trim_end_matches("kB").trim().parse::<u64>()? * 1024)
}

struct Stat {
    pid: u32,
    parent: u32,
    own_seconds: f64,
    ended_children_seconds: f64,
}

fn stat(pid: u32) -> Result<Stat> {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat"))?;
    // The name, in brackets, can hold blanks. After it comes field 3 of proc(5).
    let fields: Vec<_> = stat
        .rsplit_once(") ")
        .context("no name in /proc stat")?
        .1
        .split(' ')
        .collect();
    let seconds = |user: usize| {
        Ok::<_, anyhow::Error>(
            (fields[user].parse::<f64>()? + fields[user + 1].parse::<f64>()?) / TICKS_A_SECOND,
        )
    };
    Ok(Stat {
        pid,
        parent: fields[1].parse()?,
        own_seconds: seconds(11)?,
        ended_children_seconds: seconds(13)?,
    })
}
