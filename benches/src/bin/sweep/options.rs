//! The sweep's command line.

use std::fmt;
use std::num::{NonZero, ParseIntError};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use rankwire_layout::Slicer;

use crate::backend::Backend;

#[derive(Debug, clap::Args)]
#[command(about = "Finds the fastest way of doing I/O on this system, and its slow ranks")]
pub struct Options {
    /// The array's shape, slowest dimension first [default: 128,256,256]
    #[arg(long, value_name = "N,N,..", value_delimiter = ',')]
    extent: Vec<NonZero<usize>>,
    /// Whether the extent is that of the whole array (strong) or of each rank's block (weak)
    #[arg(long, default_value = "strong")]
    scaling: Scaling,
    /// The dimension to slice along, from 0, or `grid` for blocks that are close to cubes
    #[arg(long, default_value = "grid", value_parser = slicing)]
    slicing: Slicing,
    /// The ways of doing I/O [default: all]
    #[arg(long, value_name = "NAME,..", value_delimiter = ',')]
    pub backends: Vec<Backend>,
    /// One set of options, such as "RANKWIRE_WRITE_BUFFER=4MiB RANKWIRE_WRITE_GAP=0", with MPI-IO
    /// hints in lower case; "" means the defaults. Repeat it for more sets [default: a few each]
    #[arg(long, value_name = "\"NAME=VALUE ..\"")]
    pub options: Vec<String>,
    /// The types of the elements [default: f64]
    #[arg(long, value_name = "TYPE,..", value_delimiter = ',')]
    elements: Vec<Element>,
    /// How many ranks hold data; the others hold empty blocks [default: all that were launched]
    #[arg(long, value_name = "N,..", value_delimiter = ',')]
    ranks: Vec<NonZero<usize>>,
    /// How often to write and read with each setting [default: 3]
    #[arg(long, value_name = "N,..", value_delimiter = ',')]
    iterations: Vec<NonZero<usize>>,
    /// Sync each write within its time, and drop the file from the page cache before reading
    #[arg(long)]
    pub sync: bool,
    /// The seed of the data
    #[arg(long, default_value_t = 1)]
    pub seed: u64,
    /// Write the per-rank report into this folder, as text, CSV and JSON
    #[arg(long, value_name = "FOLDER")]
    pub report: Option<PathBuf>,
    /// Show progress; xtask asks for this on a terminal, which a rank cannot see for its launcher
    #[arg(long)]
    pub progress: bool,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Scaling {
    Strong,
    Weak,
}

#[derive(Clone, Copy, Debug)]
enum Slicing {
    Along(usize),
    Grid,
}

fn slicing(text: &str) -> Result<Slicing, ParseIntError> {
    if text == "grid" { Ok(Slicing::Grid) } else { text.parse().map(Slicing::Along) }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Element {
    U8,
    I8,
    U16,
    I16,
    U32,
    I32,
    F32,
    U64,
    I64,
    F64,
}

impl Element {
    pub fn size(self) -> usize {
        match self {
            Self::U8 | Self::I8 => 1,
            Self::U16 | Self::I16 => 2,
            Self::U32 | Self::I32 | Self::F32 => 4,
            Self::U64 | Self::I64 | Self::F64 => 8,
        }
    }
}

impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

/// The settings that are compared with each other, on the same data.
pub struct Trial {
    pub ranks: usize,
    pub element: Element,
    pub iterations: usize,
}

impl Trial {
    pub fn name(&self) -> String {
        format!("{}/n{}/i{}", self.element, self.ranks, self.iterations)
    }
}

/// The values that were given, each once, or else `default`.
pub fn given_or<T: Clone + PartialEq>(given: &[T], default: &[T]) -> Vec<T> {
    let values = if given.is_empty() { default } else { given };
    let firsts = values.iter().enumerate().filter(|&(at, value)| !values[..at].contains(value));
    firsts.map(|(_, value)| value.clone()).collect()
}

fn numbers(given: &[NonZero<usize>]) -> Vec<usize> {
    given.iter().map(|number| number.get()).collect()
}

impl Options {
    /// Every combination to try. Whatever is wrong with one of them is refused before the first.
    pub fn trials(&self, world: usize, tiny: bool) -> Result<Vec<Trial>> {
        let (counts, elements, iterations) = match tiny {
            true => (&[1, world][..], &[Element::U8, Element::F64][..], [2]),
            false => (&[world][..], &[Element::F64][..], [3]),
        };
        let mut trials = Vec::new();
        for ranks in given_or(&numbers(&self.ranks), counts) {
            ensure!(ranks <= world, "--ranks has {ranks}, but {world} ranks were launched");
            self.slicer(ranks, tiny)?;
            for element in given_or(&self.elements, elements) {
                let iterations = given_or(&numbers(&self.iterations), &iterations).into_iter();
                trials.extend(iterations.map(|iterations| Trial { ranks, element, iterations }));
            }
        }
        Ok(trials)
    }

    pub fn slicer(&self, ranks: usize, tiny: bool) -> Result<Slicer> {
        let extent = match (&self.extent[..], tiny) {
            ([], true) => vec![5, 6, 7],
            ([], false) => vec![128, 256, 256],
            (given, _) => numbers(given),
        };
        let slicer = match self.slicing {
            Slicing::Along(dimension) => Slicer::along(&extent, dimension, ranks),
            Slicing::Grid => Slicer::balanced(&extent, ranks),
        };
        let slicer = slicer.context("cannot slice the --extent")?;
        match self.scaling {
            Scaling::Strong => Ok(slicer),
            Scaling::Weak => {
                let grid = slicer.grid_shape();
                let whole = extent.iter().zip(grid).map(|(len, &ranks)| len.checked_mul(ranks));
                let whole: Vec<usize> =
                    whole.collect::<Option<_>>().context("--extent overflows")?;
                Ok(Slicer::grid(whole, grid)?)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::*;

    fn parse(line: &str) -> Options {
        #[derive(Parser)]
        struct Line {
            #[command(flatten)]
            options: Options,
        }
        Line::parse_from(line.split(' ')).options
    }

    #[test]
    fn weak_scaling_gives_each_rank_the_extent_and_strong_scaling_shares_it() {
        let weak = parse("sweep --extent 4,6 --slicing 1 --scaling weak").slicer(3, false).unwrap();
        assert_eq!((weak.shape(), weak.block(2).shape()), (&[4, 18][..], &[4, 6][..]));
        let strong = parse("sweep --extent 4,6 --slicing 1").slicer(3, false).unwrap();
        assert_eq!((strong.shape(), strong.block(2).shape()), (&[4, 6][..], &[4, 2][..]));
    }

    #[test]
    fn a_repeated_value_is_tried_once_and_too_many_ranks_are_refused() {
        let options = parse("sweep --ranks 1,4,1 --elements f32,f32");
        assert_eq!(options.trials(4, false).unwrap().len(), 2);
        assert!(options.trials(3, false).is_err());
    }
}
