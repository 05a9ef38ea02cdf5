//! Sorts more lines than fit into memory: sorted chunks go to temporary files, and are then merged.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::io::{self, BufRead, BufReader, BufWriter, Seek, Write};

/// Some of the lines, in order.
type SortedChunk = Box<dyn Iterator<Item = io::Result<String>>>;

pub struct LineSorter {
    /// Lines of up to this many bytes in all need no file.
    chunk_bytes: usize,
    /// The lines that are in no chunk yet.
    lines: Vec<String>,
    /// The memory that those take.
    bytes: usize,
    chunks: Vec<SortedChunk>,
}

impl LineSorter {
    pub fn new(chunk_bytes: usize) -> Self {
        Self {
            chunk_bytes,
            lines: Vec::new(),
            bytes: 0,
            chunks: Vec::new(),
        }
    }

    /// The line must hold no line end.
    pub fn push(&mut self, line: String) -> io::Result<()> {
        self.bytes += line.capacity();
        self.lines.push(line);
        if self.bytes > self.chunk_bytes {
            self.write_chunk()?;
        }
        Ok(())
    }

    fn write_chunk(&mut self) -> io::Result<()> {
        self.lines.sort_unstable();
        let mut writer = BufWriter::new(tempfile::tempfile()?);
        for line in self.lines.drain(..) {
            writeln!(writer, "{line}")?;
        }
        let mut file = writer.into_inner()?;
        file.rewind()?;

        self.chunks.push(Box::new(BufReader::new(file).lines()));
        self.bytes = 0;
        Ok(())
    }

    pub fn finish(mut self) -> io::Result<SortedLines> {
        self.lines.sort_unstable();
        self.chunks.push(Box::new(self.lines.into_iter().map(Ok)));

        let mut sorted = SortedLines {
            chunks: self.chunks,
            heads: BinaryHeap::new(),
        };
        for chunk in 0..sorted.chunks.len() {
            sorted.advance(chunk)?;
        }
        Ok(sorted)
    }
}

/// Gives the lines in order, by always taking the least of the chunks' next lines.
pub struct SortedLines {
    chunks: Vec<SortedChunk>,
    /// The next line of each chunk, with the chunk's number.
    heads: BinaryHeap<Reverse<(String, usize)>>,
}

impl SortedLines {
    pub fn next_line(&mut self) -> io::Result<Option<String>> {
        let Some(Reverse((line, chunk))) = self.heads.pop() else {
            return Ok(None);
        };
        self.advance(chunk)?;
        Ok(Some(line))
    }

    fn advance(&mut self, chunk: usize) -> io::Result<()> {
        if let Some(line) = self.chunks[chunk].next() {
            self.heads.push(Reverse((line?, chunk)));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_size_of_chunk_gives_the_same_order() {
        let lines: Vec<String> = (0..200).map(|n| (n * 7919 % 101).to_string()).collect();
        let mut expected = lines.clone();
        expected.sort();

        for chunk_bytes in [10, 100, usize::MAX] {
            let mut sorter = LineSorter::new(chunk_bytes);
            for line in &lines {
                sorter.push(line.clone()).unwrap();
            }
            let mut sorted = sorter.finish().unwrap();
            assert_eq!(
                Vec::from_iter(std::iter::from_fn(|| sorted.next_line().unwrap())),
                expected
            );
        }
    }
}
