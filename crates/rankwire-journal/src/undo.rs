//! The bytes of a journal, which `docs/hdf5-format.md` describes.

const MAGIC: &[u8; 8] = b"RWJOURNL";
const VERSION: u32 = 1;

/// What takes one commit back.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Undo {
    /// The length of the file before the commit.
    pub(crate) len: u64,
    pub(crate) changes: Vec<Change>,
}

/// Bytes that a commit replaces. The `new` ones show whether a file is the journal's own.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Change {
    pub(crate) offset: u64,
    pub(crate) old: Vec<u8>,
    pub(crate) new: Vec<u8>,
}

impl Undo {
    pub(crate) fn encode(&self) -> Vec<u8> {
        let mut body = [self.len, self.changes.len() as u64].map(u64::to_le_bytes).concat();
        for Change { offset, old, new } in &self.changes {
            body.extend([*offset, old.len() as u64].map(u64::to_le_bytes).as_flattened());
            body.extend_from_slice(old);
            body.extend_from_slice(new);
        }
        [&MAGIC[..], &VERSION.to_le_bytes(), &crc32fast::hash(&body).to_le_bytes(), &body].concat()
    }

    /// Gives nothing for a journal that is not whole, since its commit has not begun.
    pub(crate) fn decode(mut bytes: &[u8]) -> Result<Option<Self>, String> {
        let head = (take(&mut bytes), take(&mut bytes), take(&mut bytes));
        let (Some(magic), Some(version), Some(checksum)) = head else { return Ok(None) };
        let version = u32::from_le_bytes(version);
        if magic == *MAGIC && version != VERSION {
            return Err(format!("it has version {version}, and this release reads {VERSION}"));
        } else if magic != *MAGIC || u32::from_le_bytes(checksum) != crc32fast::hash(bytes) {
            return Ok(None);
        }
        Ok(Self::decode_body(bytes))
    }

    fn decode_body(mut bytes: &[u8]) -> Option<Self> {
        let number = |bytes: &mut &[u8]| take(bytes).map(u64::from_le_bytes);
        let (len, count) = (number(&mut bytes)?, number(&mut bytes)?);
        let change = |_| {
            let (offset, size) = (number(&mut bytes)?, number(&mut bytes)?);
            i64::try_from(offset.checked_add(size)?).ok()?;
            let (old, new) = (bytes.split_off(..size as usize)?, bytes.split_off(..size as usize)?);
            Some(Change { offset, old: old.into(), new: new.into() })
        };
        Some(Self { len, changes: (0..count).map(change).collect::<Option<_>>()? })
    }
}

fn take<const N: usize>(bytes: &mut &[u8]) -> Option<[u8; N]> {
    bytes.split_off(..N)?.try_into().ok()
}
