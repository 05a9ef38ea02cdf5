//! The `csv` crate counts only line feeds as lines, so the other line ends are turned into those.

use std::io::{self, Read};

/// A file in which each `\r\n` and each lone `\r` reads as `\n`.
pub struct LineFeeds<R> {
    file: R,
    /// The last byte was `\r`. It is kept here since a pair can span two reads.
    after_return: bool,
}

impl<R> LineFeeds<R> {
    pub fn new(file: R) -> Self {
        Self {
            file,
            after_return: false,
        }
    }

    /// Rewrites the bytes in place, and returns how many are left.
    fn convert(&mut self, bytes: &mut [u8]) -> usize {
        let mut kept = 0;
        for index in 0..bytes.len() {
            let byte = bytes[index];
            let ends_a_pair = self.after_return && byte == b'\n';
            self.after_return = byte == b'\r';
            if ends_a_pair {
                continue;
            }

            bytes[kept] = if byte == b'\r' { b'\n' } else { byte };
            kept += 1;
        }
        kept
    }
}

impl<R: Read> Read for LineFeeds<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let read = self.file.read(buffer)?;
            let kept = self.convert(&mut buffer[..read]);
            // A result of 0 would say that the file has ended.
            if kept > 0 || read == 0 {
                return Ok(kept);
            }
        }
    }
}
