//! A checkpoint opens after the program's types have changed.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::Result;
use rankwire_checkpoint::ErrorKind::WrongType;
use rankwire_checkpoint::codec::{Decode, Encode};
use rankwire_checkpoint::group::Group;
use rankwire_checkpoint::layout::{Element, Selection, Slicer};
use rankwire_checkpoint::{Checkpoint, CheckpointWriter};
use rankwire_test::mpi_test;

use crate::{current, on_root, refused, sample, scratch};

#[derive(Encode, Decode, Debug, PartialEq)]
struct Particle<Kind> {
    id: u32,
    kinds: Vec<Kind>,
}

#[derive(Encode, Decode, Debug, PartialEq)]
enum Kind {
    Photon,
    Ion { charge: i8 },
}

/// Saves three particles of each rank as `particles`, and particle 7 as `probe`.
fn save_particles(world: &Group) -> Result<Checkpoint> {
    let particle =
        |id: u32| Particle { id, kinds: vec![Kind::Photon, Kind::Ion { charge: id as i8 }] };
    let first = 3 * world.rank()? as u32;
    let mut save = CheckpointWriter::create(world, scratch("run"))?;
    save.write_records("particles", &Vec::from_iter((first..first + 3).map(particle)))?;
    save.write_value("probe", &particle(7))?;
    save.commit()?;
    Ok(Checkpoint::open(world, scratch("run"))?)
}

/// Checks that each way of reading gives what `due` makes of a particle's id.
fn opens_as<T: Decode + PartialEq + std::fmt::Debug>(
    world: &Group,
    due: fn(u32) -> T,
) -> Result<()> {
    let (saved, first) = (save_particles(world)?, 3 * world.rank()? as u32);
    assert_eq!(saved.read_records::<T>("particles")?, Vec::from_iter((first..first + 3).map(due)));
    assert_eq!(saved.read_record_range::<T>("particles", 1..3)?, [due(1), due(2)]);
    assert_eq!(saved.read_value::<T>("probe")?, due(7));
    Ok(())
}

#[mpi_test]
fn a_record_gains_a_field_with_a_default(world: &Group) -> Result<()> {
    #[derive(Decode, Debug, PartialEq)]
    struct Weighted {
        id: u32,
        #[rankwire(default = one)]
        weight: f64,
        kinds: Vec<Kind>,
    }
    fn one() -> f64 {
        1.0
    }
    opens_as(world, |id| Weighted {
        id,
        weight: 1.0,
        kinds: vec![Kind::Photon, Kind::Ion { charge: id as i8 }],
    })
}

#[mpi_test]
fn an_enum_gains_a_variant(world: &Group) -> Result<()> {
    #[derive(Decode, Debug, PartialEq)]
    #[rankwire(by_name)]
    enum More {
        Electron,
        Photon,
        Ion { charge: i8 },
    }
    opens_as(world, |id| Particle { id, kinds: vec![More::Photon, More::Ion { charge: id as i8 }] })
}

#[mpi_test]
fn fields_are_removed_and_renamed(world: &Group) -> Result<()> {
    #[derive(Decode, Debug, PartialEq)]
    #[rankwire(removed = "kinds")]
    struct Numbered {
        #[rankwire(was = "id")]
        number: u32,
    }
    opens_as(world, |number| Numbered { number })
}

#[mpi_test(ranks = 2)]
fn any_other_difference_names_the_field_before_any_data_is_read(world: &Group) -> Result<()> {
    #[derive(Decode, Debug)]
    #[allow(dead_code)]
    struct Fewer {
        id: u32,
    }
    #[derive(Decode, Debug)]
    #[allow(dead_code)]
    struct Reordered {
        kinds: Vec<Kind>,
        id: u32,
    }
    #[derive(Decode, Debug)]
    #[allow(dead_code)]
    #[rankwire(by_name)]
    enum Wider {
        Photon,
        Ion { charge: i16 },
    }
    let saved = save_particles(world)?;
    on_root(world, || Ok(fs::remove_dir_all(current(&scratch("run"))?)?))?;

    let phrases = ["a list of 6", "not a list of {id:u32}", "`kinds`", "removed = \"kinds\""];
    refused(world, saved.read_records::<Fewer>("particles"), WrongType, &phrases);
    let outcome = saved.read_record_range::<Reordered>("particles", 0..0);
    refused(world, outcome, WrongType, &["`id` was stored at position 0", "by_name"]);
    let phrase = "`kinds[]::Ion.charge` was stored as i8, and is now i16";
    refused(world, saved.read_value::<Particle<Wider>>("probe"), WrongType, &[phrase]);
    let one_wrong = match world.rank()? {
        0 => saved.read_records::<Particle<Kind>>("particles").map(drop),
        _ => saved.read_records::<Particle<Wider>>("particles").map(drop),
    };
    refused(world, one_wrong, WrongType, &["rank 1", phrase]);
    Ok(())
}

#[mpi_test]
fn the_stored_checkpoint_opens_through_a_changed_type(world: &Group) -> Result<()> {
    #[derive(Decode, Debug, PartialEq)]
    #[rankwire(by_name)]
    enum Origin {
        Unknown,
        #[rankwire(was = "Some")]
        Decay {
            #[rankwire(was = "0")]
            parent: u32,
        },
        #[rankwire(was = "None")]
        Primary,
    }
    #[derive(Decode, Debug, PartialEq)]
    #[rankwire(removed = "hits")]
    struct Track {
        #[rankwire(was = "parent")]
        origin: Origin,
        #[rankwire(default)]
        notes: BTreeMap<String, f64>,
        #[rankwire(was = "label")]
        name: String,
        id: u64,
    }
    let track = |id: usize| Track {
        origin: if id % 3 == 1 { Origin::Decay { parent: id as u32 / 3 } } else { Origin::Primary },
        notes: BTreeMap::new(),
        name: "μ".repeat(id % 4),
        id: id as u64 + 7,
    };
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored/version-1");
    let own = Slicer::along([sample::TRACKS], 0, world.size())?.block(world.rank()?);
    let due = Vec::from_iter(own.ranges().flatten().map(track));
    assert_eq!(Checkpoint::open(world, folder)?.read_records::<Track>("tracks")?, due);
    Ok(())
}

#[mpi_test]
fn an_array_of_structs_is_matched_by_name(world: &Group) -> Result<()> {
    #[derive(Clone, Copy, Element)]
    #[repr(C)]
    struct Cell {
        flag: u8,
        rho: f32,
        heat: f32,
    }
    #[derive(Clone, Copy, Debug, Default, PartialEq, Element)]
    #[repr(C)]
    struct Reordered {
        #[rankwire(rename = "heat")]
        energy: f32,
        rho: f32,
        flag: u8,
    }
    #[derive(Clone, Copy, Default, Element)]
    struct Fewer {
        rho: f32,
        heat: f32,
    }
    let block = Slicer::along([9], 0, world.size())?.block(world.rank()?);
    let own = || block.ranges().flatten().map(|index| (index as u8, index as f32 + 0.5));
    let cells = Vec::from_iter(own().map(|(flag, rho)| Cell { flag, rho, heat: -rho }));
    let mut save = CheckpointWriter::create(world, scratch("run"))?;
    save.write_array("cells", &Selection::subarray::<Cell>([9], &block)?, &cells)?;
    save.commit()?;

    let saved = Checkpoint::open(world, scratch("run"))?;
    let mut read = vec![Reordered::default(); cells.len()];
    saved.read_array("cells", &Selection::subarray::<Reordered>([9], &block)?, &mut read)?;
    assert_eq!(
        read,
        Vec::from_iter(own().map(|(flag, rho)| Reordered { energy: -rho, rho, flag }))
    );
    let (part, mut fewer) =
        (Selection::subarray::<Fewer>([9], &block)?, vec![Fewer::default(); cells.len()]);
    refused(world, saved.read_array("cells", &part, &mut fewer), WrongType, &["no field `flag`"]);
    Ok(())
}
