//! Telling other ranks that a thread has panicked, for their stall reports.
//!
//! Only the thread that started MPI may call it, and that thread is often the one that now waits
//! for ever. So the note is a datagram, to each rank of the same host. The sockets have abstract
//! names, which leave no file behind and which no other host can reach.

use std::collections::BTreeMap;
use std::io;
use std::os::unix::net::{SocketAddr, UnixDatagram};

const LONGEST_NOTE: usize = 1024;
const MOST_NOTES: usize = 3;

/// Random numbers that the ranks of a job share.
#[derive(Clone, Copy, Debug)]
pub(crate) struct JobKey {
    /// A part of the sockets' names, which any user of the host can list.
    pub(crate) name: u64,
    /// The start of every note, so that no other user can write into our log.
    pub(crate) secret: u64,
}

impl JobKey {
    #[cfg(target_os = "linux")]
    fn address(self, rank: usize) -> io::Result<SocketAddr> {
        use std::os::linux::net::SocketAddrExt;
        SocketAddr::from_abstract_name(format!("rankwire-{:016x}-{rank}", self.name))
    }

    #[cfg(not(target_os = "linux"))]
    fn address(self, _: usize) -> io::Result<SocketAddr> {
        Err(io::ErrorKind::Unsupported.into())
    }

    /// Tells `readers` that a thread of `rank` has panicked, without blocking.
    pub(crate) fn send(self, rank: usize, report: &str, readers: &[usize]) -> io::Result<()> {
        let socket = UnixDatagram::unbound()?;
        socket.set_nonblocking(true)?;
        let mut note =
            [&self.secret.to_le_bytes(), &rank.to_le_bytes(), report.as_bytes()].concat();
        note.truncate(LONGEST_NOTE);
        for &reader in readers {
            // A reader that has ended, or whose queue is full, must not keep the note from others.
            let _ = socket.send_to_addr(&note, &self.address(reader)?);
        }
        Ok(())
    }
}

/// The notes that reach one rank.
#[derive(Debug)]
pub(crate) struct NoteReader {
    socket: UnixDatagram,
    secret: [u8; 8],
    /// The last panic of each rank.
    reports: BTreeMap<usize, String>,
}

impl NoteReader {
    pub(crate) fn open(key: JobKey, rank: usize) -> io::Result<Self> {
        let socket = UnixDatagram::bind_addr(&key.address(rank)?)?;
        socket.set_nonblocking(true)?;
        Ok(Self { socket, secret: key.secret.to_le_bytes(), reports: BTreeMap::new() })
    }

    /// The panics so far, as the end of a stall report.
    pub(crate) fn read(&mut self) -> String {
        let mut note = [0; LONGEST_NOTE];
        // The bound keeps a flood of datagrams from holding up the wait.
        for _ in 0..LONGEST_NOTE {
            let Ok(len) = self.socket.recv(&mut note) else { break };
            if let Some((rank, report)) =
                note[..len].strip_prefix(&self.secret).and_then(<[u8]>::split_first_chunk)
            {
                let report = String::from_utf8_lossy(report).into_owned();
                self.reports.insert(usize::from_le_bytes(*rank), report);
            }
        }
        let first = self.reports.iter().take(MOST_NOTES);
        first.map(|(rank, report)| format!("; a thread of rank {rank} has {report}")).collect()
    }
}
