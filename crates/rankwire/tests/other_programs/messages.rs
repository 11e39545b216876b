//! Messages on a link, and groups beside it.

use anyhow::Result;
use rankwire::group::{ErrorKind, Link};
use rankwire::prelude::*;

use crate::support::{dismiss, job, linked, numbers, peer_first};

job! {
    a_message_that_does_not_fit_is_discarded_and_overruns_nothing, ranks = 1;
    |scratch| peer_first(scratch, "split long odd synchronous done"),
    linked(|_, link| {
        let mut memory = vec![-1.0_f64; 200_000];
        let error = link.recv_into(&mut memory[..4], 0, 1).unwrap_err().to_string();
        let due = "link \"all\", recv_into: the message of 800000 bytes from rank 0 with tag 1 has \
                   100000 elements, but the buffer holds 4";
        assert_eq!(error, due);
        let error = link.recv_vec::<f64>(0, 2).unwrap_err().to_string();
        assert!(error.ends_with("11 bytes from rank 0 with tag 2 is no whole number of f64"));
        assert!(memory.iter().all(|&number| number == -1.0));

        let probed = link.probe(Source::Any, Tag::Any)?;
        assert_eq!((probed.source(), probed.tag(), probed.count::<f64>()), (0, 1, 3));
        assert_eq!((link.try_probe(0, 1)?, link.try_probe(0, 2)?), (Some(probed), None));
        assert_eq!(link.recv_into(&mut memory[..4], Source::Any, Tag::Any)?, probed);
        assert_eq!(memory[..4], [0.0, 1.0, 2.0, -1.0]);
        dismiss(link, 0)
    }),
}

#[derive(Clone, Copy, Debug, PartialEq, Element)]
#[repr(C)]
struct Hit {
    id: u32,
    energy: f64,
}

job! {
    padded_structs_meet_a_struct_datatype_under_the_highest_tag, ranks = 1;
    |scratch| peer_first(scratch, "split hits done"),
    linked(|_, link| {
        let highest = link.recv_vec::<u32>(0, 0)?.0[0];
        let hits = |gain: f64| [1, 2, 3].map(|id| Hit { id, energy: gain * f64::from(id) });
        let error = link.send(0, highest + 1, &hits(1.0)).unwrap_err().to_string();
        assert!(error.ends_with(&format!("above the highest tag of this MPI, {highest}")));
        assert!(matches!(link.probe(2, 0).unwrap_err().kind(), ErrorKind::InvalidRank { .. }));
        assert!(link.send(1, 0, &numbers()).unwrap_err().to_string().contains("this rank itself"));

        link.send(0, highest, &hits(1.5))?;
        assert_eq!(link.recv_vec::<Hit>(0, highest)?.0, hits(3.0));
        dismiss(link, 0)
    }),
}

job! {
    send_recv_works_whichever_the_peer_does_first, ranks = 1;
    |scratch| peer_first(scratch, "split long receive receive long done"),
    linked(|_, link| {
        for _ in 0..2 {
            let mut received = vec![0.0_f64; 100_000];
            link.send_recv(0, 1, &numbers(), &mut received, 0, 1)?;
            assert!(received == numbers());
        }
        dismiss(link, 0)
    }),
}

/// The peer speaks only when rank 1 has sent a large value, which needs rank 0 to take its head.
fn wait_beside_a_pending_receive(ours: &Group, link: &Link) -> Result<()> {
    let post = Dispatcher::new(ours)?;
    if ours.rank()? == 1 {
        post.send(0, 0, &numbers())?;
        link.send(0, 1, &numbers())?;
        return Ok(ours.barrier()?);
    }
    let pending = post.irecv::<Vec<f64>>(1, 0)?;
    link.recv_vec::<f64>(0, 1)?;
    assert!(pending.wait()?.0 == numbers());
    ours.barrier()?;
    dismiss(link, 0)
}

job! {
    a_wait_on_the_link_advances_pending_work, ranks = 2;
    |scratch| peer_first(scratch, "split receive short done"),
    linked(wait_beside_a_pending_receive),
}

fn use_groups_and_files(ours: &Group, link: &Link) -> Result<()> {
    let (rank, size) = (ours.rank()?, ours.size());
    assert_eq!((link.rank(), link.size()), (rank + 1, size + 1));
    assert_eq!(ours.all_gather(&[link.rank()])?, ours.members().world_ranks());
    assert_eq!(ours.lookup("program")?, *ours.members());
    assert_eq!(ours.self_group()?.members().world_ranks(), [link.rank()]);
    assert_eq!(ours.subgroup("last", [size - 1])?.members().world_ranks(), [size]);

    let path = rankwire_test::scratch_dir().join("ranks");
    let mut file = SharedFile::create(ours, &path)?;
    file.write_all(&Selection::indexed::<u8>(size, [rank])?, &[link.rank() as u8])?;
    file.close()?;
    assert!(std::fs::read(path)?.into_iter().eq(1..=size as u8));
    ours.barrier()?;
    if rank == 0 { dismiss(link, 0) } else { Ok(()) }
}

job! {
    groups_and_files_involve_only_the_programs_own_ranks, ranks = 1..=3;
    |scratch| peer_first(scratch, "split done"),
    linked(use_groups_and_files),
}
