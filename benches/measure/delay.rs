//! A way to Postgres on which each round trip takes 2 ms longer. It uses threads, since an async timer
//! is only good to a millisecond.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

const DELAY: Duration = Duration::from_millis(2);

/// Returns its port. It lasts as long as the process.
pub fn start(postgres_port: u16) -> io::Result<u16> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let port = listener.local_addr()?.port();
    thread::spawn(move || {
        listener
            .incoming()
            .try_for_each(|client| forward(client?, postgres_port))
    });
    Ok(port)
}

fn forward(mut client: TcpStream, postgres_port: u16) -> io::Result<()> {
    let mut postgres = TcpStream::connect(("127.0.0.1", postgres_port))?;
    client.set_nodelay(true)?;
    postgres.set_nodelay(true)?;
    let (mut answers, mut to_client) = (postgres.try_clone()?, client.try_clone()?);
    thread::spawn(move || pass(&mut answers, |bytes| to_client.write_all(bytes)));

    let (line, in_transit) = mpsc::channel();
    thread::spawn(move || {
        pass(&mut client, |bytes| {
            line.send((Instant::now() + DELAY, bytes.to_vec()))
                .map_err(io::Error::other)
        })
    });
    thread::spawn(move || {
        for (due, bytes) in in_transit {
            thread::sleep(due.saturating_duration_since(Instant::now()));
            postgres.write_all(&bytes)?;
        }
        postgres.shutdown(Shutdown::Both)
    });
    Ok(())
}

fn pass(from: &mut TcpStream, mut to: impl FnMut(&[u8]) -> io::Result<()>) -> io::Result<()> {
    let mut buffer = vec![0; 256 << 10];
    loop {
        match from.read(&mut buffer)? {
            0 => return Ok(()),
            count => to(&buffer[..count])?,
        }
    }
}
