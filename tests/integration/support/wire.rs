//! HTTP by hand, for requests that a well-behaved client would not send.

use hookledger::testkit::provider::stripe::{SIGNATURE_HEADER, sign};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;

use super::{App, PATIENCE, SECRET, now};

pub struct Wire(BufReader<TcpStream>);

fn head(body: &str, framing: &str) -> String {
    let signature = sign(SECRET, now(), body.as_bytes());
    format!(
        "POST /webhooks/shop HTTP/1.1\r\nhost: test\r\n{SIGNATURE_HEADER}: {signature}\r\n{framing}\r\n\r\n"
    )
}

/// A signed request to `shop` that declares its length.
pub fn declared(body: &str) -> String {
    head(body, &format!("content-length: {}", body.len())) + body
}

/// The same in chunks. The body must be ASCII.
pub fn chunked(body: &str) -> String {
    let chunk = |bytes: &[u8]| {
        format!(
            "{:x}\r\n{}\r\n",
            bytes.len(),
            str::from_utf8(bytes).unwrap()
        )
    };
    let chunks: String = body.as_bytes().chunks(100).map(chunk).collect();
    head(body, "transfer-encoding: chunked") + &chunks + "0\r\n\r\n"
}

impl Wire {
    pub async fn open(app: &App, first_bytes: &str) -> Self {
        Self::open_to(&app.server().public, first_bytes).await
    }

    pub async fn open_to(address: &str, first_bytes: &str) -> Self {
        let mut wire = Self(BufReader::new(TcpStream::connect(address).await.unwrap()));
        wire.send(first_bytes).await;
        wire
    }

    pub async fn send(&mut self, bytes: &str) {
        self.0.write_all(bytes.as_bytes()).await.unwrap();
    }

    /// Waits for what comes next, and says whether that is the end.
    pub async fn is_closed(&mut self) -> bool {
        tokio::time::timeout(PATIENCE, self.0.fill_buf())
            .await
            .expect("nothing came")
            .unwrap()
            .is_empty()
    }

    /// Reads one whole answer. A 503 must say when to retry.
    pub async fn status(&mut self) -> u16 {
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            let read = tokio::time::timeout(PATIENCE, self.0.read_line(&mut head)).await;
            assert_ne!(
                read.expect("no answer").unwrap(),
                0,
                "closed with no answer"
            );
        }
        let length = head
            .lines()
            .find_map(|line| line.strip_prefix("content-length: "))
            .unwrap();
        self.0
            .read_exact(&mut vec![0; length.parse().unwrap()])
            .await
            .unwrap();
        let status = head.split(' ').nth(1).unwrap().parse().unwrap();
        assert_eq!(status == 503, head.contains("retry-after: "), "{head}");
        status
    }
}
