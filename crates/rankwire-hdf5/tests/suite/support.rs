//! What the tests of all binaries share.

#![allow(dead_code, reason = "no binary uses all of it")]

use std::fmt::Debug;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use rankwire_hdf5::group::Group;
use rankwire_hdf5::layout::{Element, Order, Selection, Slicer, zeroed};
use rankwire_hdf5::{Error, ErrorKind};

/// `ramp(shape)` is the array in which each element holds its own flat index.
const PRELUDE: &str = "
import os, numpy as np
from numpy.testing import assert_array_equal as same
def ramp(*shape): return np.arange(float(np.prod(shape))).reshape(shape)
";

/// A path in the folder that all ranks of this test share.
pub fn scratch(name: &str) -> PathBuf {
    rankwire_test::scratch_dir().join(name)
}

pub fn python_in(folder: &Path, script: &str) -> Result<()> {
    let python = std::env::var_os("RANKWIRE_PYTHON").unwrap_or_else(|| "python3".into());
    let mut command = Command::new(python);
    // The readers bring their own libraries, which need not be those of this build.
    command.env_remove("LD_LIBRARY_PATH").env("PYTHONUTF8", "1").current_dir(folder);
    let output = command.args(["-c", &[PRELUDE, script].concat()]).output()?;
    let [out, err] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    ensure!(output.status.success(), "Python has failed ({}):\n{out}{err}", output.status);
    Ok(())
}

/// Has rank 0 run a script in the scratch folder, after every rank's earlier steps.
pub fn python(world: &Group, script: &str) -> Result<()> {
    on_root(world, || python_in(&scratch(""), script))
}

pub fn on_root(world: &Group, work: impl FnOnce() -> Result<()>) -> Result<()> {
    world.barrier()?;
    if world.rank()? == 0 {
        work()?;
    }
    Ok(world.barrier()?)
}

/// Checks that a call has failed in the same words on every rank, and that they hold all `phrases`.
#[track_caller]
pub fn refused<T: Debug>(
    world: &Group,
    outcome: Result<T, Error>,
    kind: ErrorKind,
    phrases: &[&str],
) {
    let error = outcome.unwrap_err();
    let text = error.to_string();
    let everyones = world.all_gather_ragged(text.as_bytes()).unwrap();
    assert!(everyones.iter().all(|other| other == text.as_bytes()), "only here: {text}");
    assert!(phrases.iter().all(|phrase| text.contains(phrase)), "{phrases:?} are not in: {text}");
    assert_eq!(error.kind(), kind, "{text}");
}

/// A rank's selection, and the flat index in C order of the element in each slot of its memory.
#[derive(Debug)]
pub struct Part {
    pub selection: Selection,
    pub slots: Vec<Option<usize>>,
}

impl Part {
    /// A balanced block with ghost cells.
    pub fn block<T: Element>(world: &Group, shape: &[usize], order: Order) -> Result<Self> {
        let block = Slicer::balanced(shape, world.size())?.block(world.rank()?);
        let selection =
            Selection::subarray::<T>(shape, &block)?.with_ghosts(1)?.with_order(order)?;
        let slot = |slot| {
            let index = unravel(slot, selection.memory_shape(), order);
            block.ranges().zip(shape).zip(index).try_fold(0, |flat, ((mut range, len), at)| {
                Some(flat * len + range.nth(at.checked_sub(1)?)?)
            })
        };
        Ok(Self { slots: (0..selection.memory_len()).map(slot).collect(), selection })
    }

    /// A shuffled share of the elements that are `wanted`, with an unused slot.
    pub fn list<T: Element>(
        world: &Group,
        shape: &[usize],
        order: Order,
        wanted: impl Fn(usize) -> bool,
    ) -> Result<Self> {
        let len = shape.iter().product();
        let in_c_order = |index| {
            unravel(index, shape, order)
                .iter()
                .zip(shape)
                .fold(0, |flat, (at, len)| flat * len + at)
        };
        let mut all: Vec<usize> = (0..len).filter(|&index| wanted(in_c_order(index))).collect();
        fastrand::Rng::with_seed(7).shuffle(&mut all);
        let own = all.into_iter().skip(world.rank()?).step_by(world.size()).map(Some);
        let indices: Vec<_> = [None].into_iter().chain(own).collect();
        let selection = Selection::indexed::<T>(len, indices.clone())?.with_order(order)?;
        Ok(Self { selection, slots: indices.iter().map(|index| index.map(in_c_order)).collect() })
    }

    /// Blocks and lists in both orders.
    pub fn all<T: Element>(world: &Group, shape: &[usize]) -> Result<[Self; 4]> {
        Ok([
            Self::block::<T>(world, shape, Order::C)?,
            Self::block::<T>(world, shape, Order::Fortran)?,
            Self::list::<T>(world, shape, Order::C, |_| true)?,
            Self::list::<T>(world, shape, Order::Fortran, |_| true)?,
        ])
    }

    /// Memory with the `value` of each selected element, and zeros elsewhere.
    pub fn data<T: Element>(&self, value: impl Fn(usize) -> T) -> Vec<T> {
        self.slots.iter().map(|slot| slot.map_or(zeroed(), &value)).collect()
    }

    /// Checks that `read` gives each element its `value`, and leaves the other slots alone.
    #[track_caller]
    pub fn check<T: Element + PartialEq + Debug>(
        &self,
        value: impl Fn(usize) -> T,
        read: impl FnOnce(&Selection, &mut [T]) -> Result<(), Error>,
    ) {
        let untouched = value(1);
        let mut found = vec![untouched; self.slots.len()];
        read(&self.selection, &mut found).unwrap();
        for (slot, (found, index)) in found.iter().zip(&self.slots).enumerate() {
            assert_eq!(
                *found,
                index.map_or(untouched, &value),
                "slot {slot} of {:?}",
                self.selection
            );
        }
    }
}

fn unravel(mut flat: usize, shape: &[usize], order: Order) -> Vec<usize> {
    let mut index = vec![0; shape.len()];
    for step in 0..shape.len() {
        let axis = if order == Order::C { shape.len() - 1 - step } else { step };
        (index[axis], flat) = (flat % shape[axis], flat / shape[axis]);
    }
    index
}
