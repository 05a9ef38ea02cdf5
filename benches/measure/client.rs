//! Just enough HTTP to post ready-made requests, so that the load costs little CPU.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio::task::JoinSet;

use crate::workload::Workload;

/// For one request, with its retries.
const ANSWER_LIMIT: Duration = Duration::from_secs(30);

#[derive(Default)]
pub struct Answers {
    /// From each request's first attempt to its 200, shortest first.
    pub times: Vec<Duration>,
    pub retries: u64,
}

pub async fn post_all(address: SocketAddr, workload: &Arc<Workload>, connections: u16) -> Result<Answers> {
    let next = Arc::new(AtomicUsize::new(0));
    let mut tasks: JoinSet<_> =
        (0..connections).map(|_| post_in_turn(address, workload.clone(), next.clone())).collect();
    let mut all = Answers::default();
    while let Some(answers) = tasks.join_next().await {
        let answers = answers??;
        all.times.extend(answers.times);
        all.retries += answers.retries;
    }
    all.times.sort_unstable();
    Ok(all)
}

async fn post_in_turn(
    address: SocketAddr,
    workload: Arc<Workload>,
    next: Arc<AtomicUsize>,
) -> Result<Answers> {
    let mut connection = Connection::open(address).await?;
    let mut answers = Answers::default();
    while let Some(request) = workload.requests.get(next.fetch_add(1, Ordering::Relaxed)) {
        let started = Instant::now();
        loop {
            let answer = tokio::time::timeout_at((started + ANSWER_LIMIT).into(), connection.ask(request));
            match answer.await.with_context(|| format!("an event got no 200 within {ANSWER_LIMIT:?}"))?? {
                200 => break,
                503 => answers.retries += 1,
                status => bail!("the service answered {status} to an honest event"),
            }
            tokio::time::sleep(Duration::from_millis(50)).await;
            connection = Connection::open(address).await?;
        }
        answers.times.push(started.elapsed());
    }
    Ok(answers)
}

pub struct Connection {
    stream: BufReader<TcpStream>,
    line: String,
    body: Vec<u8>,
}

impl Connection {
    pub async fn open(address: SocketAddr) -> Result<Self> {
        let stream = TcpStream::connect(address).await?;
        stream.set_nodelay(true)?;
        Ok(Self { stream: BufReader::new(stream), line: String::new(), body: Vec::new() })
    }

    /// Sends a request, reads its whole answer and returns the status.
    pub async fn ask(&mut self, request: &[u8]) -> Result<u16> {
        self.stream.write_all(request).await?;
        let status = self.read_line().await?.split(' ').nth(1).context("no status line")?.parse()?;
        let mut length = None;
        while let Some((name, value)) = self.read_line().await?.split_once(':') {
            if name.eq_ignore_ascii_case("content-length") {
                length = Some(value.trim().parse()?);
            }
        }
        self.body.resize(length.context("the answer has no content-length")?, 0);
        self.stream.read_exact(&mut self.body).await?;
        Ok(status)
    }

    async fn read_line(&mut self) -> Result<&str> {
        self.line.clear();
        ensure!(self.stream.read_line(&mut self.line).await? > 0, "the service closed the connection");
        Ok(&self.line)
    }
}
