//! The text format of the ParallelIO library.

use std::fmt;
use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::Path;
use std::str::FromStr;

use super::{Decomposition, check_shape};
use crate::error::Error;

/// Longer than any number or keyword, so that a file of another kind is refused at once.
const LONGEST_WORD: usize = 40;

impl Decomposition {
    /// Reads a map from a text file.
    ///
    /// A malformed map, an index out of range and an element owned twice are errors that name the
    /// path and the line.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let file = File::open(path).map_err(|cause| unreadable(path, cause))?;
        parse(BufReader::new(file), path)
    }
}

impl FromStr for Decomposition {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        parse(text.as_bytes(), Path::new("decomposition map"))
    }
}

impl fmt::Display for Decomposition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fn line(f: &mut fmt::Formatter<'_>, numbers: &[impl fmt::Display]) -> fmt::Result {
            numbers.iter().try_for_each(|number| write!(f, "{number} "))?;
            writeln!(f)
        }
        writeln!(f, "version 2001 npes {} ndims {}", self.tasks(), self.dimensions.len())?;
        line(f, &self.dimensions)?;
        (0..self.tasks()).try_for_each(|task| {
            writeln!(f, "{task} {}", self.slots_of(task).len())?;
            line(f, self.slots_of(task))
        })
    }
}

/// The words of a text. It is read only as far as they are asked for.
struct Words<'a, R> {
    bytes: io::Bytes<R>,
    path: &'a Path,
    word: Vec<u8>,
    /// The line of `word`.
    line: u64,
    line_ends: u64,
    previous: u8,
}

impl<R: BufRead> Words<'_, R> {
    fn fault(&self, problem: String) -> Error {
        Error::MapText { path: self.path.into(), line: self.line, problem }
    }

    /// Moves to the next word, which is empty at the end of the text.
    fn advance(&mut self) -> Result<(), Error> {
        self.word.clear();
        for byte in &mut self.bytes {
            let byte = byte.map_err(|cause| unreadable(self.path, cause))?;
            self.line_ends += u64::from(byte == b'\r' || (byte == b'\n' && self.previous != b'\r'));
            self.previous = byte;
            self.word.push(byte);
            match without_final_space(&self.word) {
                Some(0) => self.word.clear(),
                Some(len) => {
                    self.word.truncate(len);
                    break;
                }
                None if self.word.len() > LONGEST_WORD => break,
                None => self.line = self.line_ends + 1,
            }
        }
        Ok(())
    }

    fn unexpected(&self, expected: &str) -> Error {
        self.fault(match self.word[..] {
            [] => format!("expected {expected}, but the file ends"),
            [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] => "the file is UTF-16: save it as UTF-8".into(),
            _ => format!("expected {expected}, found {:?}", String::from_utf8_lossy(&self.word)),
        })
    }

    fn number(&mut self, expected: impl FnOnce() -> String) -> Result<u64, Error> {
        self.advance()?;
        let text = str::from_utf8(&self.word).ok().filter(|text| text.len() <= LONGEST_WORD);
        text.and_then(|text| text.parse().ok()).ok_or_else(|| self.unexpected(&expected()))
    }

    /// Reads `keyword` and the number after it, which cannot be 0.
    fn field(&mut self, keyword: &str) -> Result<u64, Error> {
        self.advance()?;
        if self.word != keyword.as_bytes() {
            let header = "a decomposition map starts with \"version 2001 npes P ndims D\"";
            return Err(self.unexpected(&format!("{keyword:?} ({header})")));
        }
        match self.number(|| format!("a number after {keyword:?}"))? {
            0 => Err(self.fault(format!("{keyword} cannot be 0"))),
            number => Ok(number),
        }
    }
}

/// The length of `word` before its last character, if that is a space or a byte-order mark.
fn without_final_space(word: &[u8]) -> Option<usize> {
    if word.last()?.is_ascii_whitespace() {
        return Some(word.len() - 1);
    }
    let is_space = |last: char| last.is_whitespace() || last == '\u{feff}';
    str::from_utf8(word).ok()?.strip_suffix(is_space).map(str::len)
}

fn unreadable(path: &Path, cause: io::Error) -> Error {
    Error::File { path: path.into(), operation: "read the decomposition map", cause }
}

/// Vectors grow with what is read, so a count that lies costs no memory.
fn parse(text: impl BufRead, path: &Path) -> Result<Decomposition, Error> {
    let mut words =
        Words { bytes: text.bytes(), path, word: Vec::new(), line: 1, line_ends: 0, previous: 0 };
    let version = words.field("version")?;
    if version != 2001 {
        return Err(words.fault(format!("the version is {version}, but only 2001 is known")));
    }
    let (tasks, rank) = (words.field("npes")?, words.field("ndims")?);
    let dimensions = (1..=rank)
        .map(|dimension| words.number(|| format!("the length of dimension {dimension} of {rank}")))
        .collect::<Result<Vec<u64>, Error>>()?;
    let (dimensions, elements) =
        check_shape(&dimensions).map_err(|problem| words.fault(problem))?;

    let mut map = Decomposition { dimensions, elements, starts: vec![0], slots: Vec::new() };
    // Each line that holds indices, after the first slot on it.
    let mut lines: Vec<(usize, u64)> = Vec::new();
    for task in 0..tasks {
        let expected = || match task {
            0 => format!("task 0 after the {rank} dimensions"),
            _ => format!("task {task} of {tasks} after the indices that task {} counts", task - 1),
        };
        if words.number(expected)? != task {
            return Err(words.unexpected(&expected()));
        }
        let count = words.number(|| format!("the number of indices of task {task}"))?;
        for nth in 1..=count {
            let index = words.number(|| format!("index {nth} of the {count} of task {task}"))?;
            map.check_index(task as usize, index).map_err(|problem| words.fault(problem))?;
            if lines.last().is_none_or(|&(_, line)| line != words.line) {
                lines.push((map.slots.len(), words.line));
            }
            map.slots.push(index);
        }
        map.starts.push(map.slots.len());
    }

    let Some((first, second)) = map.owned_twice() else { return Ok(map) };
    let line_of = |slot| lines[lines.partition_point(|&(start, _)| start <= slot) - 1].1;
    let problem = format!("{} on line {}", map.describe_twice(first, second), line_of(first));
    Err(Error::MapText { path: path.into(), line: line_of(second), problem })
}
