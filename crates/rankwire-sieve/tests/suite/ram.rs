//! Storage in memory that logs its calls, and misbehaves on request.

use std::io::{self, ErrorKind};
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard};

use rankwire_sieve::{Lock, Options, SievedFile, Storage};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Call {
    Read(Range<u64>),
    Write(Range<u64>),
    Lock(Range<u64>, Lock),
    Unlock,
}

#[derive(Debug, Default)]
pub struct State {
    pub bytes: Vec<u8>,
    /// The calls that succeeded.
    pub log: Vec<Call>,
    /// All calls.
    pub calls: u64,
    pub held: Option<Range<u64>>,
    pub unlocked_writes: u64,
    pub most_per_call: Option<usize>,
    /// Interrupts every other call.
    pub interrupts: bool,
    /// The locks that it grants before it has no more.
    pub locks_left: Option<u64>,
    pub host_only_locks: bool,
    /// Where somebody else is seen to hold a lock.
    pub neighbour: Range<u64>,
    pub capacity: Option<usize>,
    /// Fails reads from this offset on.
    pub damaged_from: Option<u64>,
}

#[derive(Clone)]
pub struct Ram(Arc<Mutex<State>>);

impl Ram {
    pub fn open(state: State, options: Options) -> crate::Result<(Self, SievedFile)> {
        let ram = Self(Arc::new(Mutex::new(state)));
        let mut file = SievedFile::from_storage("ram.bin", ram.clone())?;
        file.set_options(options)?;
        Ok((ram, file))
    }

    pub fn holding(bytes: &[u8], options: Options) -> crate::Result<(Self, SievedFile)> {
        Self::open(State { bytes: bytes.to_vec(), ..State::default() }, options)
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
    }

    fn call(&self) -> io::Result<MutexGuard<'_, State>> {
        let mut state = self.state();
        state.calls += 1;
        if state.interrupts && state.calls % 2 == 1 {
            return Err(ErrorKind::Interrupted.into());
        }
        Ok(state)
    }
}

impl Storage for Ram {
    fn read_at(&mut self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        let mut state = self.call()?;
        if state.damaged_from.is_some_and(|damaged| offset >= damaged) {
            return Err(io::Error::other("bad sector"));
        }
        let rest = state.bytes.get(offset as usize..).unwrap_or_default();
        let len = rest.len().min(buffer.len()).min(state.most_per_call.unwrap_or(usize::MAX));
        buffer[..len].copy_from_slice(&rest[..len]);
        state.log.push(Call::Read(offset..offset + buffer.len() as u64));
        Ok(len)
    }

    fn write_at(&mut self, offset: u64, bytes: &[u8]) -> io::Result<usize> {
        let mut state = self.call()?;
        let start = offset as usize;
        let room = state.capacity.unwrap_or(usize::MAX).saturating_sub(start);
        let len = bytes.len().min(room).min(state.most_per_call.unwrap_or(usize::MAX));
        if len == 0 {
            return Err(ErrorKind::StorageFull.into());
        }
        let (size, end) = (state.bytes.len().max(start + len), offset + len as u64);
        state.bytes.resize(size, 0);
        state.bytes[start..start + len].copy_from_slice(&bytes[..len]);
        let locked =
            state.held.as_ref().is_some_and(|held| held.start <= offset && end <= held.end);
        state.unlocked_writes += u64::from(!locked);
        state.log.push(Call::Write(offset..end));
        Ok(len)
    }

    fn lock(&mut self, range: Range<u64>, kind: Lock) -> io::Result<()> {
        let mut state = self.call()?;
        assert!(state.held.is_none() && !range.is_empty(), "locks do not nest, and are not empty");
        if let Some(left) = &mut state.locks_left {
            *left = left.checked_sub(1).ok_or(ErrorKind::Unsupported)?;
        }
        state.held = Some(range.clone());
        state.log.push(Call::Lock(range, kind));
        Ok(())
    }

    fn unlock(&mut self, range: Range<u64>) -> io::Result<()> {
        let mut state = self.call()?;
        assert_eq!(state.held.take(), Some(range));
        state.log.push(Call::Unlock);
        Ok(())
    }

    fn has_global_locks(&self) -> bool {
        !self.state().host_only_locks
    }

    fn is_locked(&mut self, range: Range<u64>) -> io::Result<bool> {
        let state = self.call()?;
        Ok(state.neighbour.start < range.end && range.start < state.neighbour.end)
    }

    fn size(&mut self) -> io::Result<u64> {
        Ok(self.state().bytes.len() as u64)
    }

    fn resize(&mut self, size: u64) -> io::Result<()> {
        self.state().bytes.resize(size as usize, 0);
        Ok(())
    }

    fn sync(&mut self) -> io::Result<()> {
        Ok(())
    }
}
