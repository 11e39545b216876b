//! `RANKWIRE_TRACE`, in a job whose world ranks differ from those of the group.

use anyhow::Result;
use rankwire::group::Link;
use rankwire::prelude::*;
use rankwire_test::{Attendance, Output, scratch_dir};

use crate::support::{dismiss, job, linked, peer_first, set_variable};

fn work(ours: &Group, link: &Link) -> Result<()> {
    let (rank, post) = (ours.rank()?, Dispatcher::new(ours)?);
    if rank == 0 {
        ours.with_label("fluxes").send(1, 5, &[1.0_f64; 3])?;
        post.send(1, 6, &7_u32)?;
        post.serve(|shared| shared.send(1, 7, &7_i16))??;
        link.recv_vec::<f64>(Source::Any, Tag::Any)?;
    } else {
        ours.recv_vec::<f64>(Source::Any, Tag::Any)?;
        post.irecv::<u32>(0, 6)?.wait()?;
        post.serve(|shared| shared.recv::<i16>(0, 7))??;
    }
    ours.broadcast(1, &mut [0_u16; 4])?;
    ours.all_reduce(&mut [0_i32; 5], Op::Sum)?;

    std::env::set_current_dir(scratch_dir())?;
    let mut file = SharedFile::create(ours, "out")?;
    let alternate = Selection::indexed::<u8>(100, (rank..100).step_by(2))?;
    file.write_all(&alternate, &[1_u8; 50])?;
    file.read(&alternate, &mut [0_u8; 50])?;
    file.close()?;
    if rank == 0 { dismiss(link, 0) } else { Ok(()) }
}

fn with_trace(value: &'static str) -> impl FnOnce(&Attendance) -> ExitCode {
    move |attendance| {
        set_variable("RANKWIRE_TRACE", value);
        linked(work)(attendance)
    }
}

fn has_each_line_once(output: &Output) {
    for (rank, line) in [
        (1, r#"group "program", send (fluxes): 24 bytes of f64 to rank 1, tag 5"#),
        (2, r#"group "program", recv_vec: 24 bytes of f64 from rank 0, tag 5"#),
        (1, r#"group "program", send: 4 bytes of u32 to rank 1, tag 6"#),
        (2, r#"group "program", irecv: 4 bytes of u32 from rank 0, tag 6"#),
        (1, r#"group "program", send: 2 bytes of i16 to rank 1, tag 7"#),
        (2, r#"group "program", recv: 2 bytes of i16 from rank 0, tag 7"#),
        (1, r#"link "all", recv_vec: 24 bytes of f64 from rank 0, tag 1"#),
        (1, r#"link "all", send: 0 bytes of u8 to rank 0, tag 99"#),
        (1, r#"group "program", broadcast: 8 bytes of u16, root 1"#),
        (2, r#"group "program", all_reduce: 20 bytes of i32"#),
        (2, r#"group "program", write_all: 50 bytes of u8"#),
        (1, r#"file "out", write: bytes 0..100"#),
        (1, r#"file "out", read: bytes 0..99"#),
        (2, r#"file "out", read: bytes 1..100"#),
    ] {
        assert_eq!(output.count(&format!("rankwire: rank {rank}: trace: {line}\n")), 1, "{line}");
    }
}

job! {
    each_message_collective_and_window_is_printed, ranks = 2, check_output = has_each_line_once;
    |scratch| peer_first(scratch, "split short done"),
    with_trace("1"),
}

job! {
    nothing_is_printed_when_it_is_off,
    ranks = 2, check_output = |output| assert_eq!(output.count("rankwire: "), 0);
    |scratch| peer_first(scratch, "split short done"),
    with_trace("0"),
}

job! {
    a_bad_value_is_named, ranks = 1, should_fail = &[r#"RANKWIRE_TRACE is "loud", but must be 1 or 0"#];
    |scratch| peer_first(scratch, "split done"),
    |attendance| {
        attendance.arrive_as(0, 1).unwrap();
        with_trace("loud")(attendance)
    },
}
