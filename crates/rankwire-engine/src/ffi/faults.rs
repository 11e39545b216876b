//! The faults of MPI whose remedy has a price, and so is kept to the libraries that have them.

use std::sync::LazyLock;

use super::library::library_version;

/// Both are faults of MPICH on UCX. A build that has UCX beside libfabric counts, whichever it uses.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Faults {
    /// Before 4.2, a rank in `MPI_Finalize` stops answering once its own connections are closed. Over
    /// TCP, a rank that was still in an earlier call by then waits for ever to close its own.
    pub(crate) end_can_hang: bool,
    /// From 4.3 on, a receive from `MPI_ANY_SOURCE` that finds its message waiting takes it, and never
    /// completes. Cancelling it succeeds, and the message is lost. Probes are sound.
    pub(crate) any_source_loses_messages: bool,
}

impl Faults {
    /// Those of the library that is loaded.
    #[inline]
    pub(crate) fn get() -> Self {
        static FAULTS: LazyLock<Faults> =
            LazyLock::new(|| Faults::of(&library_version().unwrap_or_default()));
        *FAULTS
    }

    fn of(library: &str) -> Self {
        version_of_mpich_on_ucx(library).map_or_else(Self::default, |version| Self {
            end_can_hang: version < (4, 2),
            any_source_loses_messages: version >= (4, 3),
        })
    }
}

fn version_of_mpich_on_ucx(library: &str) -> Option<(u32, u32)> {
    let field = |name: &str| library.lines().find_map(|line| line.strip_prefix(name));
    field("MPICH Device:").filter(|device| device.contains("ucx"))?;
    let mut numbers = field("MPICH Version:")?.trim().split(|c: char| !c.is_ascii_digit());
    Some((numbers.next()?.parse().ok()?, numbers.next()?.parse().ok()?))
}

#[cfg(test)]
mod tests {
    use super::Faults;

    #[test]
    fn the_version_and_the_device_tell_the_faults() {
        for (version, device, end_can_hang, any_source_loses_messages) in [
            ("4.0.2", "ch4:ucx", true, false),
            ("4.1rc2", "ch4:ofi ucx", true, false),
            ("4.2.3", "ch4:ofi ucx", false, false),
            ("4.3.0", "ch4:ucx ofi", false, true),
            ("4.10.0", "ch4:ucx", false, true),
            ("5.0.2", "ch4:ucx ofi", false, true),
            ("5.0.2", "ch4:ofi", false, false),
        ] {
            let library = format!(
                "MPICH Version:\t{version}\nMPICH Device:\t{device}\nMPICH configure: --without-ucx\n"
            );
            assert_eq!(Faults::of(&library), Faults { end_can_hang, any_source_loses_messages });
        }
        assert_eq!(Faults::of("Open MPI v5.0.11, package: Open MPI"), Faults::default());
    }
}
