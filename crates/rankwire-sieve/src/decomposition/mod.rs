//! Decomposition maps: which task of a simulation owns which elements of an array.

mod generate;
mod text;

use rankwire_layout::{Element, Selection};

use crate::error::Error;

/// Which elements of an array each task of a simulation holds, and in what order.
///
/// Climate codes built on the ParallelIO library save such maps as text. After the header and the
/// dimensions, fastest first, each task has its number, a count, and that many indices into the
/// flattened array. They start at 1, and 0 marks a slot of memory that is not in the file. Line
/// ends and spacing make no difference, and anything after the last task is ignored.
///
/// ```
/// use rankwire_sieve::Decomposition;
///
/// let map: Decomposition = "version 2001 npes 2 ndims 1
///     5
///     0 3
///     4 0 1
///     1 2
///     2 3".parse()?;
/// assert_eq!(map.indices(0, 2)?, [Some(3), None, Some(0)]);
/// let part = map.selection::<f64>(0, 2)?; // for `write_record` and `read_record`
/// # Ok::<(), rankwire_sieve::Error>(())
/// ```
///
/// A map prints in the same format. To send one, broadcast [`to_words`](Self::to_words).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Decomposition {
    dimensions: Vec<usize>,
    elements: u64,
    /// The first slot of each task, and then the number of slots.
    starts: Vec<usize>,
    /// The indices as in the text.
    slots: Vec<u64>,
}

impl Decomposition {
    /// The map as numbers, for [`from_words`](Self::from_words) of the same version of this crate.
    pub fn to_words(&self) -> Vec<u64> {
        let mut words = vec![self.dimensions.len() as u64];
        words.extend(self.dimensions.iter().map(|&length| length as u64));
        for task in 0..self.tasks() {
            words.push(self.slots_of(task).len() as u64);
            words.extend(self.slots_of(task));
        }
        words
    }

    /// Rebuilds a map from [`to_words`](Self::to_words), and checks it like one that is read.
    pub fn from_words(words: &[u64]) -> Result<Self, Error> {
        Self::unflatten(words).map_err(|problem| Error::Map { problem })
    }

    /// The array's dimensions, the fastest first.
    pub fn dimensions(&self) -> &[usize] {
        &self.dimensions
    }

    /// The number of elements in the array, whether a task owns them or not.
    pub fn array_len(&self) -> usize {
        self.elements as usize
    }

    /// The number of tasks.
    pub fn tasks(&self) -> usize {
        self.starts.len() - 1
    }

    /// The element, counted from 0, that each slot of a rank's memory holds, if it holds one.
    ///
    /// The tasks are dealt to `ranks` ranks in consecutive blocks, and a rank's memory is that of
    /// its tasks, one after the other. With more ranks than tasks, some get nothing. A `rank` that
    /// is not below `ranks` is an error.
    pub fn indices(&self, rank: usize, ranks: usize) -> Result<Vec<Option<usize>>, Error> {
        if rank >= ranks {
            return Err(Error::Map { problem: format!("there is no rank {rank} among {ranks}") });
        }
        let first_slot = |rank: usize| {
            self.starts[(self.tasks() as u128 * rank as u128).div_ceil(ranks as u128) as usize]
        };
        let slots = &self.slots[first_slot(rank)..first_slot(rank + 1)];
        Ok(slots.iter().map(|&index| (index as usize).checked_sub(1)).collect())
    }

    /// The part of an array of `T` that a rank holds, with memory as in [`indices`](Self::indices).
    pub fn selection<T: Element>(&self, rank: usize, ranks: usize) -> Result<Selection, Error> {
        Ok(Selection::indexed::<T>(self.array_len(), self.indices(rank, ranks)?)?)
    }

    fn slots_of(&self, task: usize) -> &[u64] {
        &self.slots[self.starts[task]..self.starts[task + 1]]
    }

    fn unflatten(words: &[u64]) -> Result<Self, String> {
        fn counted(words: &[u64]) -> Result<(&[u64], &[u64]), String> {
            let split = words.split_first().and_then(|(&count, rest)| {
                usize::try_from(count).ok().and_then(|count| rest.split_at_checked(count))
            });
            split.ok_or_else(|| "the words end too early".into())
        }
        let (dimensions, mut rest) = counted(words)?;
        let (dimensions, elements) = check_shape(dimensions)?;
        let mut map = Self { dimensions, elements, starts: vec![0], slots: Vec::new() };
        while !rest.is_empty() || map.tasks() == 0 {
            let (slots, later) = counted(rest)?;
            slots.iter().try_for_each(|&index| map.check_index(map.tasks(), index))?;
            map.slots.extend(slots);
            map.starts.push(map.slots.len());
            rest = later;
        }
        match map.owned_twice() {
            Some((first, second)) => Err(map.describe_twice(first, second)),
            None => Ok(map),
        }
    }

    fn check_index(&self, task: usize, index: u64) -> Result<(), String> {
        let elements = self.elements;
        if index <= elements {
            return Ok(());
        }
        Err(format!("index {index} of task {task} is out of range: there are {elements} elements"))
    }

    /// Two slots with the same element. Sorting takes no memory for elements that nobody owns.
    fn owned_twice(&self) -> Option<(usize, usize)> {
        let mut owned: Vec<u64> = self.slots.iter().copied().filter(|&index| index > 0).collect();
        owned.sort_unstable();
        let repeated = owned.windows(2).find(|pair| pair[0] == pair[1])?[0];
        let mut owners = (0..self.slots.len()).filter(|&slot| self.slots[slot] == repeated);
        owners.next().zip(owners.next())
    }

    fn describe_twice(&self, first: usize, second: usize) -> String {
        let owner = |slot| self.starts.partition_point(|&start| start <= slot) - 1;
        let (index, first, second) = (self.slots[first], owner(first), owner(second));
        format!("index {index} is owned twice: by task {second}, and before that by task {first}")
    }
}

/// The dimensions, and the number of elements.
fn check_shape(dimensions: &[u64]) -> Result<(Vec<usize>, u64), String> {
    if dimensions.is_empty() || dimensions.contains(&0) {
        return Err("the array has no elements: a dimension is 0".into());
    }
    let product = dimensions.iter().try_fold(1_u64, |product, &length| product.checked_mul(length));
    product
        .filter(|&elements| isize::try_from(elements).is_ok())
        .map(|elements| (dimensions.iter().map(|&length| length as usize).collect(), elements))
        .ok_or_else(|| "the dimensions multiply to more elements than a file can hold".into())
}
