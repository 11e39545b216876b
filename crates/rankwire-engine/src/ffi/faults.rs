//! The faults of MPI whose remedy has a price, and so is kept to the libraries that have them.

use std::sync::LazyLock;

use super::query::library_version;

/// All are MPICH's. A build that has UCX beside libfabric counts as one on UCX, whichever it uses.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Faults {
    /// On UCX before 4.2, a rank in `MPI_Finalize` stops answering once its own connections are closed.
    /// Over TCP, a rank that was still in an earlier call by then waits for ever to close its own.
    pub(crate) end_can_hang: bool,
    /// From 4.2 on, `mpiexec` leaves the other ranks running if it learns of an exit before it sees
    /// that rank's connection close. It does end them for `MPI_Abort`, or a death by a signal.
    pub(crate) launcher_misses_exits: bool,
    /// On UCX from 4.3 on, a receive from `MPI_ANY_SOURCE` that finds its message waiting takes it, and
    /// never completes. Cancelling it succeeds, and the message is lost. Probes are sound.
    pub(crate) any_source_loses_messages: bool,
}

impl Faults {
    /// Those of the library that is loaded. Any thread may ask, at any time.
    #[inline]
    pub(crate) fn get() -> Self {
        static FAULTS: LazyLock<Faults> = LazyLock::new(|| {
            Faults::of(&library_version().unwrap_or_default()).unwrap_or_default()
        });
        *FAULTS
    }

    /// Gives nothing for an MPI other than MPICH.
    fn of(library: &str) -> Option<Self> {
        let field = |name: &str| library.lines().find_map(|line| line.strip_prefix(name));
        let mut numbers = field("MPICH Version:")?.trim().split(|c: char| !c.is_ascii_digit());
        let version: (u32, u32) = (numbers.next()?.parse().ok()?, numbers.next()?.parse().ok()?);
        let has_ucx = field("MPICH Device:")?.contains("ucx");
        Some(Self {
            end_can_hang: has_ucx && version < (4, 2),
            launcher_misses_exits: version >= (4, 2),
            any_source_loses_messages: has_ucx && version >= (4, 3),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::Faults;

    #[test]
    fn the_version_and_the_device_tell_the_faults() {
        for (version, device, [end_can_hang, launcher_misses_exits, any_source_loses_messages]) in [
            ("4.0.2", "ch4:ucx", [true, false, false]),
            ("4.1rc2", "ch4:ofi ucx", [true, false, false]),
            ("4.2.3", "ch4:ofi ucx", [false, true, false]),
            ("4.3.0", "ch4:ucx ofi", [false, true, true]),
            ("4.10.0", "ch4:ucx", [false, true, true]),
            ("5.0.2", "ch4:ofi", [false, true, false]),
        ] {
            let library = format!(
                "MPICH Version:\t{version}\nMPICH Device:\t{device}\nMPICH configure: --without-ucx\n"
            );
            let expected =
                Faults { end_can_hang, launcher_misses_exits, any_source_loses_messages };
            assert_eq!(Faults::of(&library), Some(expected), "{version}");
        }
        assert_eq!(Faults::of("Open MPI v5.0.11, package: Open MPI"), None);
    }
}
