//! A metadata block as text.

use core::fmt;

use crate::metadata::{Header, Reader};
use crate::{Entry, Metadata};

/// Displays a metadata block: its header, a line per entry, totals per kind and its length.
///
/// Of a damaged block it displays what parsed, and then the fault.
#[derive(Clone, Copy, Debug)]
pub struct Summary<'a> {
    bytes: &'a [u8],
}

impl<'a> Summary<'a> {
    /// The summary of `bytes`, which need not be a valid block.
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes }
    }
}

impl<'a> Metadata<'a> {
    /// The block as text.
    pub fn summary(&self) -> Summary<'a> {
        Summary::new(self.as_bytes())
    }
}

impl fmt::Display for Summary<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let len = self.bytes.len();
        let mut reader = Reader::new(self.bytes);
        let header: Header = match reader.read() {
            Ok(header) => header,
            Err(fault) => return write!(f, "length: {len} bytes\nfault {fault}"),
        };
        if header.is_filtered() {
            return write!(f, "header: filtered out\nlength: {len} bytes");
        }
        let Header { count, flags, total, .. } = header;
        writeln!(f, "header: {count} products, flags {flags:#04x}, {total} serialized bytes")?;

        let mut counts = [0_usize; 3];
        let (mut serialized_bytes, mut property_bytes) = (0_u128, 0_usize);
        let mut written = Ok(());
        let checked = reader.check(header, |entry| {
            let index: usize = counts.iter().sum();
            counts[usize::from(entry.kind())] += 1;
            written = written.and_then(|()| match entry {
                Entry::Missing => writeln!(f, "{index:>6}: missing"),
                Entry::Serialized { size } => {
                    serialized_bytes += u128::from(size);
                    writeln!(f, "{index:>6}: serialized, {size} bytes")
                }
                Entry::TrivialCopy { properties } => {
                    property_bytes += properties.len();
                    writeln!(
                        f,
                        "{index:>6}: trivial copy, {} bytes of properties",
                        properties.len()
                    )
                }
            });
        });
        written?;

        let [missing, serialized, trivial] = counts;
        writeln!(f, "missing: {missing}")?;
        writeln!(f, "serialized: {serialized}, {serialized_bytes} bytes")?;
        writeln!(f, "trivial copy: {trivial}, {property_bytes} bytes of properties")?;
        write!(f, "length: {len} bytes")?;
        checked.or_else(|fault| write!(f, "\nfault {fault}"))
    }
}
