//! The suite `pack`: packing and unpacking against `MPI_Pack` and `MPI_Unpack`, on one rank.

mod datatype;
mod peer;

use std::process::ExitCode;

use anyhow::{Result, ensure};
use mpi::datatype::UserDatatype;
use rankwire_benches::{Case, Suite, Target};
use rankwire_cases::layouts::{Form, NAMES, SIZES, Size};
use rankwire_cases::packing::Buffers;
use rankwire_layout::{Instructions, Layout};

struct Subject {
    form: Form,
    layout: Layout,
    datatype: UserDatatype,
}

fn main() -> ExitCode {
    rankwire_benches::run("pack", |suite| {
        ensure!(suite.world().size() == 1, "the suite `pack` runs on one rank");
        for name in NAMES {
            for (label, size) in SIZES {
                let [pack, unpack] = ["pack", "unpack"].map(|way| format!("{name}/{label}/{way}"));
                if suite.wants(&pack) || suite.wants(&unpack) {
                    let form = Form::new(name, if suite.tiny() { Size::Tiny } else { size })?;
                    let mut buffers = Buffers::new(&form);
                    let (layout, datatype) = (form.layout()?, datatype::of(&form)?);
                    let subject = Subject { form, layout, datatype };
                    packing(suite, &pack, &subject, &mut buffers)?;
                    unpacking(suite, &unpack, &subject, &mut buffers)?;
                }
            }
        }
        Ok(())
    })
}

fn packing(suite: &Suite, name: &str, subject: &Subject, buffers: &mut Buffers) -> Result<()> {
    let Subject { form, layout, datatype } = subject;
    let (expected, len) = (buffers.load_scattered(form), buffers.packed.get().len());
    let scrub = |b: &mut Buffers| {
        b.packed.scrub();
        Ok(())
    };
    let verify = |b: &mut Buffers| holds(b.packed.get(), &expected);
    let target = match name {
        "fields/l2/pack" => 5.0,
        "fields/big/pack" => 3.0,
        "transpose/big/pack" => 2.0,
        "vec4/l2/pack" | "vec8/l2/pack" | "nested/l2/pack" => 1.5,
        _ => 0.9,
    };
    let pack = |b: &mut Buffers| Ok(layout.pack(b.scattered.get(), b.packed.get_mut())?);
    let case = each_set(suite.case(name, len as u64, buffers).scrub(scrub), pack, verify)
        .peer("mpi", |b| peer::pack(datatype, b.scattered.get(), b.packed.get_mut()))
        .verify(verify)
        .reference("memcpy", |b| {
            b.packed.get_mut().copy_from_slice(&b.scattered.get()[..len]);
            Ok(())
        })
        .verify(|b| holds(b.packed.get(), &b.scattered.get()[..len]))
        .target(Target::speedup(target));
    if name.contains("/l2/") { case.target(Target::speedup(1.5).mean_of("l2 pack")) } else { case }
        .run()
}

fn unpacking(suite: &Suite, name: &str, subject: &Subject, buffers: &mut Buffers) -> Result<()> {
    let Subject { form, layout, datatype } = subject;
    let (expected, len) = (buffers.load_packed(form), buffers.packed.get().len());
    let scrub = |b: &mut Buffers| {
        b.scattered.scrub();
        Ok(())
    };
    let verify = |b: &mut Buffers| holds(b.scattered.get(), &expected);
    let target = match name {
        "vec24/big/unpack" => 0.6,
        _ if name.contains("/big/") => 0.8,
        _ => 0.9,
    };
    let unpack = |b: &mut Buffers| Ok(layout.unpack(b.packed.get(), b.scattered.get_mut())?);
    each_set(suite.case(name, len as u64, buffers).scrub(scrub), unpack, verify)
        .peer("mpi", |b| peer::unpack(datatype, b.packed.get(), b.scattered.get_mut()))
        .verify(verify)
        .reference("memcpy", |b| {
            b.scattered.get_mut()[..len].copy_from_slice(b.packed.get());
            Ok(())
        })
        .verify(|b| holds(&b.scattered.get()[..len], b.packed.get()))
        .target(Target::speedup(target))
        .run()
}

/// Adds `call` once for each set of kernels that the processor can run. The set that rankwire
/// chooses by itself is the method `rankwire`, and may be at most 10% slower than another.
fn each_set<'a>(
    case: Case<'a, Buffers>,
    call: impl Fn(&mut Buffers) -> Result<()> + Copy + 'a,
    verify: impl Fn(&mut Buffers) -> Result<()> + Copy + 'a,
) -> Case<'a, Buffers> {
    let chosen = Instructions::available().last();
    Instructions::available().rev().fold(case, |case, set| {
        let call = move |buffers: &mut Buffers| {
            set.choose();
            call(buffers)
        };
        if Some(set) == chosen {
            return case.rankwire(call).verify(verify);
        }
        let name = format!("{set:?}").to_lowercase();
        case.reference(&name, call).verify(verify).target(Target::within(1.1).against(&name))
    })
}

fn holds(buffer: &[u8], expected: &[u8]) -> Result<()> {
    ensure!(buffer == expected, "the bytes are wrong");
    Ok(())
}
