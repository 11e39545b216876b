//! The auto traits of every public type. They follow from private fields, so they can change
//! unseen, and can differ between MPIs: a handle is a pointer in Open MPI and an integer in MPICH.
//!
//! `Send` and `Sync` are pinned both ways, as a type that lacks them keeps MPI on one thread.
//! The other three may be gained, but not lost.

use std::fs;
use std::marker::{PhantomData, PhantomPinned};
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::process::Command;
use std::rc::Rc;

use anyhow::Context;
use rankwire::{checkpoint, codec, datatype, dispatch, file, format, group, layout, report, sieve};

struct Probe<T>(PhantomData<T>);

/// Gives [`Probe`] a method per trait. An inherent method is preferred where its bound holds.
macro_rules! probes {
    ($($method:ident: $bound:ident),*) => {
        trait Lacks {
            $(fn $method(&self) -> Option<&'static str> { None })*
        }
        impl<T> Lacks for Probe<T> {}
        $(impl<T: $bound> Probe<T> {
            fn $method(&self) -> Option<&'static str> { Some(stringify!($bound)) }
        })*
    };
}

probes!(send: Send, sync: Sync, unpin: Unpin, unwind: UnwindSafe, ref_unwind: RefUnwindSafe);

macro_rules! traits_of {
    ($probe:expr) => {{
        let probe = $probe;
        let all = [probe.send(), probe.sync(), probe.unpin(), probe.unwind(), probe.ref_unwind()];
        all.into_iter().flatten().collect::<Vec<&str>>()
    }};
}

/// A test that the types after each list of traits have those traits.
macro_rules! pin {
    ($test:ident: $($pinned:expr => [$($type:ty),* $(,)?])*) => {
        #[test]
        fn $test() {
            let changes: Vec<String> = [$($(
                change(stringify!($type), &traits_of!(Probe::<$type>(PhantomData)), $pinned),
            )*)*].into_iter().flatten().collect();
            assert!(changes.is_empty(), "\n{}", changes.join("\n"));
        }
    };
}

fn change(name: &str, found: &[&str], pinned: &[&str]) -> Option<String> {
    let lost = pinned.iter().any(|one| !found.contains(one));
    let gained = ["Send", "Sync"].iter().any(|one| found.contains(one) && !pinned.contains(one));
    (lost || gained).then(|| format!("{name} is {found:?}, but was released as {pinned:?}"))
}

const ALL: &[&str] = &["Send", "Sync", "Unpin", "UnwindSafe", "RefUnwindSafe"];

pin! { checkpoint_types:
    ALL => [checkpoint::Error, checkpoint::ErrorKind]
    &["Unpin"] => [
        checkpoint::BackgroundWriter, checkpoint::Checkpoint, checkpoint::CheckpointWriter,
        checkpoint::History, checkpoint::PendingSave,
    ]
}

pin! { codec_types:
    ALL => [
        codec::Decoder<'_>, codec::Encoder<'_>, codec::Error, codec::ErrorKind, codec::Fields,
        codec::Filtered<f64>, codec::Limits, codec::ReceivedProducts, codec::Schema,
    ]
    &["Send", "Sync", "Unpin", "RefUnwindSafe"] => [codec::Regions<'_>]
    &["Send", "Sync", "UnwindSafe", "RefUnwindSafe"] => [codec::Filtered<PhantomPinned>]
    &["Send", "Unpin"] => [codec::ProductList<'_>]
}

#[cfg(feature = "serde")]
pin! { serde_types:
    ALL => [codec::Serde<f64>]
}

pin! { datatype_types:
    ALL => [datatype::Error, datatype::MpiError]
    &["Unpin", "UnwindSafe", "RefUnwindSafe"] => [datatype::Datatype]
}

pin! { dispatch_types:
    ALL => [dispatch::Counters, dispatch::Error, dispatch::ErrorKind, dispatch::Options]
    &["Unpin"] => [
        dispatch::Dispatcher, dispatch::Key<dispatch::PendingSend<f64>>, dispatch::MessageList,
        dispatch::PendingRecv<f64>, dispatch::PendingRecv<PhantomPinned>,
        dispatch::PendingSend<f64>, dispatch::PendingSend<PhantomPinned>,
    ]
}

pin! { types_for_threads_futures_and_other_programs:
    &["Send", "Sync", "Unpin"] => [
        dispatch::ProbedMessage, dispatch::SharedDispatcher, dispatch::SharedPending<f64>,
        dispatch::SharedPending<std::cell::Cell<f64>>, dispatch::SharedPending<PhantomPinned>,
    ]
    &["Unpin"] => [
        dispatch::RecvFuture<f64>, dispatch::RecvFuture<PhantomPinned>, dispatch::SendFuture<f64>,
        dispatch::SendFuture<PhantomPinned>, group::Link, group::RecvFuture<f64>,
        group::SendFuture<Vec<f64>>, group::SendFuture<PhantomPinned>,
    ]
}

pin! { exchange_types:
    ALL => [rankwire::exchange::RemapOptions]
    &["Unpin"] => [
        rankwire::exchange::Ghosts, rankwire::exchange::Migration,
        rankwire::exchange::PendingExchange<'_, f64>, rankwire::exchange::Remap<f64>,
    ]
}

pin! { file_types:
    ALL => [file::NpyHeader, file::Options]
    &["Send", "Sync", "Unpin"] => [file::Error]
    &["Unpin"] => [file::SharedFile]
}

pin! { format_types:
    ALL => [
        format::Entries<'_>, format::Entry<'_>, format::Error, format::ErrorKind,
        format::Metadata<'_>, format::MetadataBuilder, format::Summary<'_>,
    ]
}

pin! { group_types:
    ALL => [
        group::Envelope, group::Error, group::ErrorKind, group::Members, group::Op,
        group::Ragged<f64>, group::Share, group::Source, group::Tag,
    ]
    &["Send", "Unpin", "UnwindSafe"] => [group::Batch]
    &["Unpin", "UnwindSafe", "RefUnwindSafe"] => [group::Ragged<Rc<f64>>]
    &["Unpin"] => [
        group::Group, group::Halo<f64>, group::PendingBatch<'_, f64>, group::PendingRecv<f64>,
        group::PendingSend<Vec<f64>>, group::PendingSend<PhantomPinned>, group::Runtime,
    ]
}

pin! { collective_types:
    ALL => [group::ExactSum<f32>, group::ExactSum<f64>, group::HostTable<f64>]
    &["Unpin"] => [group::PendingCollective<Vec<f64>>, group::PendingCollective<PhantomPinned>]
}

pin! { layout_types:
    ALL => [
        layout::Block, layout::Cursor<'_>, layout::Distribution, layout::Error, layout::Layout,
        layout::Order, layout::Piece, layout::Selection, layout::Slicer,
    ]
}

pin! { report_types:
    ALL => [report::Config, report::Sample, report::Summary<'_>, report::Timers, report::Timing]
    &["Send", "Sync", "Unpin"] => [report::Error]
    &["Unpin"] => [report::Report]
}

pin! { sieve_types:
    ALL => [
        sieve::Decomposition, sieve::Lock, sieve::Mode, sieve::Options, sieve::Plan, sieve::Route,
        sieve::Stats, sieve::View, sieve::Window,
    ]
    &["Send", "Sync", "Unpin"] => [sieve::Error]
    &["Send", "Unpin"] => [sieve::SievedFile]
}

pin! { facade_and_test_types:
    ALL => [rankwire_test::Output]
    &["Send", "Sync", "Unpin"] => [rankwire::Error]
}

#[test]
fn iterators_without_a_name() {
    fn returned_by<A, R>(_: fn(A) -> R) -> Probe<R> {
        Probe(PhantomData)
    }

    assert_eq!(traits_of!(returned_by(checkpoint::Checkpoint::names)), ALL);
    assert_eq!(traits_of!(returned_by(group::Ragged::<f64>::iter)), ALL);
    assert_eq!(traits_of!(returned_by(layout::Block::ranges)), ALL);
    assert_eq!(traits_of!(returned_by(report::Summary::by_rank)), ALL);
}

/// What the compiler says to `program`, given the newest build of this crate beside the test.
fn compiler_errors(program: &str) -> anyhow::Result<String> {
    let (test, folder) = (std::env::current_exe()?, tempfile::tempdir()?);
    let builds = test.parent().context("the test is in no folder")?;
    let is_ours = |name: &str| name.starts_with("librankwire-") && name.ends_with(".rlib");
    let library = (fs::read_dir(builds)?.flatten())
        .filter(|file| file.file_name().to_str().is_some_and(is_ours))
        .max_by_key(|file| file.metadata().and_then(|it| it.modified()).ok())
        .context("rankwire is not beside the test")?;
    fs::write(folder.path().join("user.rs"), program)?;
    let output = Command::new(std::env::var_os("RUSTC").unwrap_or("rustc".into()))
        .args(["--edition=2024", "--crate-type=lib", "--emit=metadata"])
        .arg(format!("-Ldependency={}", builds.display()))
        .arg(format!("--extern=rankwire={}", library.path().display()))
        .arg(format!("--out-dir={}", folder.path().display()))
        .arg(folder.path().join("user.rs"))
        .output()?;
    Ok(String::from_utf8(output.stderr)?)
}

#[test]
fn a_handle_on_another_thread_is_an_error_that_names_the_remedy() -> anyhow::Result<()> {
    let handles =
        ["Group", "Dispatcher", "Halo<f64>", "Ghosts", "SharedFile", "Checkpoint", "group::Link"];
    for (handle, bound) in handles.iter().flat_map(|it| [(it, "Send"), (it, "Sync")]) {
        let errors = compiler_errors(&format!(
            "use rankwire::{{prelude::*, *}};
             fn spawn(_: impl {bound}) {{}}
             pub fn user(handle: {handle}) {{ spawn(handle) }}"
        ))?;
        assert!(errors.contains("that `Dispatcher::serve` gives"), "{handle}: {bound}\n{errors}");
    }
    Ok(())
}
