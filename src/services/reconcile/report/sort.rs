//! Sorts more lines than fit into memory: sorted runs go to temporary files, and are then merged.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::io::{self, BufRead, BufReader, BufWriter, Seek, Write};

type Run = Box<dyn Iterator<Item = io::Result<String>>>;

pub struct LineSorter {
    /// Lines of up to this many bytes in all need no file.
    run_bytes: usize,
    lines: Vec<String>,
    bytes: usize,
    runs: Vec<Run>,
}

impl LineSorter {
    pub fn new(run_bytes: usize) -> Self {
        Self {
            run_bytes,
            lines: Vec::new(),
            bytes: 0,
            runs: Vec::new(),
        }
    }

    /// The line must hold no line end.
    pub fn push(&mut self, line: String) -> io::Result<()> {
        self.bytes += line.capacity();
        self.lines.push(line);
        if self.bytes > self.run_bytes {
            self.write_run()?;
        }
        Ok(())
    }

    fn write_run(&mut self) -> io::Result<()> {
        self.lines.sort_unstable();
        let mut writer = BufWriter::new(tempfile::tempfile()?);
        for line in self.lines.drain(..) {
            writeln!(writer, "{line}")?;
        }
        let mut file = writer.into_inner()?;
        file.rewind()?;
        self.runs.push(Box::new(BufReader::new(file).lines()));
        self.bytes = 0;
        Ok(())
    }

    pub fn finish(mut self) -> io::Result<SortedLines> {
        self.lines.sort_unstable();
        self.runs.push(Box::new(self.lines.into_iter().map(Ok)));
        let mut sorted = SortedLines {
            runs: self.runs,
            heads: BinaryHeap::new(),
        };
        for run in 0..sorted.runs.len() {
            sorted.advance(run)?;
        }
        Ok(sorted)
    }
}

pub struct SortedLines {
    runs: Vec<Run>,
    /// The next line of each run, with the run's number.
    heads: BinaryHeap<Reverse<(String, usize)>>,
}

impl SortedLines {
    pub fn next_line(&mut self) -> io::Result<Option<String>> {
        let Some(Reverse((line, run))) = self.heads.pop() else {
            return Ok(None);
        };
        self.advance(run)?;
        Ok(Some(line))
    }

    fn advance(&mut self, run: usize) -> io::Result<()> {
        if let Some(line) = self.runs[run].next() {
            self.heads.push(Reverse((line?, run)));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_size_of_run_gives_the_same_order() {
        let lines: Vec<String> = (0..200).map(|n| (n * 7919 % 101).to_string()).collect();
        let mut expected = lines.clone();
        expected.sort();

        for run_bytes in [10, 100, usize::MAX] {
            let mut sorter = LineSorter::new(run_bytes);
            lines
                .iter()
                .for_each(|line| sorter.push(line.clone()).unwrap());
            let mut sorted = sorter.finish().unwrap();
            assert_eq!(
                Vec::from_iter(std::iter::from_fn(|| sorted.next_line().unwrap())),
                expected
            );
        }
    }
}
