//! CPU time and memory of processes, from /proc.

use std::fs;

use anyhow::{Context, Result};

/// The unit of the times in /proc, whatever the kernel's own tick is.
const TICKS_A_SECOND: f64 = 100.0;

/// User and system time of a process and of its children that have ended.
pub fn cpu_seconds(pid: u32) -> Result<f64> {
    Ok(stat(pid)?.cpu_seconds)
}

/// The same with the living children, since Postgres is a process for each connection.
pub fn family_cpu_seconds(pid: u32) -> Result<f64> {
    let own = cpu_seconds(pid)?;
    let everyone =
        fs::read_dir("/proc")?.filter_map(|entry| stat(entry.ok()?.file_name().to_str()?.parse().ok()?).ok());
    Ok(own + everyone.filter(|stat| stat.parent == pid).map(|stat| stat.cpu_seconds).sum::<f64>())
}

pub fn peak_rss_bytes(pid: u32) -> Result<u64> {
    let status = fs::read_to_string(format!("/proc/{pid}/status"))?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).context("no VmHWM in /proc")?;
    Ok(peak.trim_end_matches("kB").trim().parse::<u64>()? * 1024)
}

struct Stat {
    parent: u32,
    cpu_seconds: f64,
}

fn stat(pid: u32) -> Result<Stat> {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat"))?;
    // The name, in brackets, can hold blanks. After it comes field 3 of proc(5).
    let fields: Vec<_> = stat.rsplit_once(") ").context("no name in /proc stat")?.1.split(' ').collect();
    let ticks = fields[11..15].iter().map(|field| field.parse::<f64>()).sum::<Result<f64, _>>()?;
    Ok(Stat { parent: fields[1].parse()?, cpu_seconds: ticks / TICKS_A_SECOND })
}
