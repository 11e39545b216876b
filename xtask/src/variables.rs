//! The environment variables that keep a job on this machine, and on one transport.

use std::collections::BTreeMap;

use crate::mpi::{Family, Mpi};
use crate::transport::Transport;

/// A name and its value.
pub type Variable = (&'static str, &'static str);

/// Launchers and libraries would otherwise try every network device.
const LOOPBACK: [Variable; 9] = [
    ("OMPI_MCA_oob_tcp_if_include", "lo"),
    ("PRTE_MCA_if_include", "lo"),
    ("PMIX_MCA_if_include", "lo"),
    ("HYDRA_IFACE", "lo"),
    ("I_MPI_HYDRA_BOOTSTRAP", "fork"),
    ("I_MPI_HYDRA_IFACE", "lo"),
    ("FI_SOCKETS_IFACE", "lo"),
    ("FI_TCP_IFACE", "lo"),
    ("UCX_NET_DEVICES", "lo"),
];

/// Chooses shared memory on every MPI. The other transports replace some of these.
pub const SHARED_MEMORY: [Variable; 5] = [
    ("OMPI_MCA_pml", "ob1"),
    ("OMPI_MCA_btl", "^ofi,openib,tcp,uct"),
    ("UCX_TLS", "self,sm"),
    ("FI_PROVIDER", "sockets"),
    ("I_MPI_FABRICS", "shm"),
];

const TCP_PROVIDER: &str = "tcp;ofi_rxm";

/// Without this, MPICH uses its network module only between hosts.
pub const NO_LOCAL: Variable = ("MPIR_CVAR_NOLOCAL", "1");

/// Everything that a job of `mpi` needs to run on `transport`.
pub fn of(mpi: &Mpi, transport: Transport) -> BTreeMap<&'static str, &'static str> {
    let own: &[Variable] = match (transport, mpi.family) {
        (Transport::Shm, _) => &[],
        (Transport::Ofi, Family::OpenMpi) => &[
            ("OMPI_MCA_pml", "cm"),
            ("OMPI_MCA_mtl", "ofi"),
            ("OMPI_MCA_mtl_ofi_provider_include", TCP_PROVIDER),
            ("FI_PROVIDER", TCP_PROVIDER),
        ],
        (Transport::Ofi, Family::Mpich) if mpi.is_intel() => {
            // By default this provider stops reading behind 64 unreceived messages, and any program hangs.
            &[("I_MPI_FABRICS", "ofi"), ("FI_PROVIDER", "tcp"), ("FI_TCP_MAX_SAVED", "1000000")]
        }
        (Transport::Ofi, Family::Mpich) => {
            &[NO_LOCAL, ("MPIR_CVAR_CH4_NETMOD", "ofi"), ("FI_PROVIDER", TCP_PROVIDER)]
        }
        (Transport::Ucx, Family::OpenMpi) => &[
            ("OMPI_MCA_pml", "ucx"),
            ("OMPI_MCA_pml_ucx_tls", "any"),
            ("OMPI_MCA_pml_ucx_devices", "any"),
            ("UCX_TLS", "self,tcp"),
        ],
        (Transport::Ucx, Family::Mpich) => {
            &[NO_LOCAL, ("MPIR_CVAR_CH4_NETMOD", "ucx"), ("UCX_TLS", "self,tcp")]
        }
    };
    let mut variables = BTreeMap::from(LOOPBACK);
    variables.extend(SHARED_MEMORY);
    variables.extend(own.iter().copied());
    if transport != Transport::Shm {
        // Or most collectives would never reach the transport.
        variables.insert("RANKWIRE_SHARED_MEMORY", "off");
    }
    variables
}
