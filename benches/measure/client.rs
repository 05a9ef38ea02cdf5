//! Just enough HTTP to post ready-made requests, so that the load costs little CPU.

use std::cell::{Cell, RefCell};
use std::net::SocketAddr;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use futures_util::TryStreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;

const ANSWER_LIMIT: Duration = Duration::from_secs(30);

/// Requests that can be told apart by their numbers.
pub trait Requests {
    /// The whole HTTP request with this number.
    fn request(&self, number: usize) -> Vec<u8>;
}

#[derive(Default)]
pub struct Answers {
    /// The time that each 200 took.
    pub accepted: Vec<Duration>,
    /// Each 503's request, and the time that it took.
    pub refused: Vec<(usize, Duration)>,
}

/// Posts the requests with these numbers once each. Before each, it waits for `turn`.
pub async fn post(
    address: SocketAddr,
    workload: &impl Requests,
    numbers: impl Iterator<Item = usize>,
    connections: usize,
    turn: impl AsyncFn(usize),
) -> Result<Answers> {
    let (numbers, taken, answers) = (
        RefCell::new(numbers),
        Cell::new(0),
        RefCell::new(Answers::default()),
    );
    let next = || numbers.borrow_mut().next();
    let converse = async || {
        let mut connection = Connection::open(address).await?;
        while let Some(number) = next() {
            turn(taken.replace(taken.get() + 1)).await;
            let (request, started) = (workload.request(number), Instant::now());
            let answer = tokio::time::timeout(ANSWER_LIMIT, connection.ask(&request)).await;
            match answer.with_context(|| format!("no answer within {ANSWER_LIMIT:?}"))?? {
                200 => answers.borrow_mut().accepted.push(started.elapsed()),
                503 => answers
                    .borrow_mut()
                    .refused
                    .push((number, started.elapsed())),
                status => bail!("the service answered {status} to an honest request"),
            }
        }
        Ok(())
    };
    (0..connections)
        .map(|_| converse())
        .collect::<FuturesUnordered<_>>()
        .try_collect::<()>()
        .await?;
    Ok(answers.into_inner())
}

/// Sends the refused requests again, as a provider does.
pub async fn resend(
    address: SocketAddr,
    workload: &impl Requests,
    answers: &Answers,
) -> Result<()> {
    let mut refused = answers.refused.clone();
    for _ in 0..10 {
        if refused.is_empty() {
            return Ok(());
        }
        refused = post(
            address,
            workload,
            refused.iter().map(|(number, _)| *number),
            64,
            async |_| (),
        )
        .await?
        .refused;
    }
    bail!("{} requests are still refused", refused.len())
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
        Ok(Self {
            stream: BufReader::new(stream),
            line: String::new(),
            body: Vec::new(),
        })
    }

    /// Sends a request, reads its whole answer and returns the status.
    pub async fn ask(&mut self, request: &[u8]) -> Result<u16> {
        self.stream.write_all(request).await?;
        let status = self
            .read_line()
            .await?
            .split(' ')
            .nth(1)
            .context("no status line")?
            .parse()?;
        let mut length = None;
        while let Some((name, value)) = self.read_line().await?.split_once(':') {
            if name.eq_ignore_ascii_case("content-length") {
                length = Some(value.trim().parse()?);
            }
        }
        self.body
            .resize(length.context("the answer has no content-length")?, 0);
        self.stream.read_exact(&mut self.body).await?;
        Ok(status)
    }

    async fn read_line(&mut self) -> Result<&str> {
        self.line.clear();
        ensure!(
            self.stream.read_line(&mut self.line).await? > 0,
            "the service closed the connection"
        );
        Ok(&self.line)
    }
}
