//! Agreeing on the two arrays of a remap, of which a rank may know only one.

use std::fmt;

use rankwire_engine::{Error, ErrorKind, Op, Planner, Reduction};
use rankwire_layout::{Order, Selection};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Array {
    pub(super) shape: Vec<usize>,
    pub(super) order: Order,
}

impl Array {
    fn of(part: &Selection) -> Self {
        Self { shape: part.shape().to_vec(), order: part.order() }
    }

    /// The array of which `root` has a part.
    fn broadcast(planner: &Planner, root: usize, own: Option<&Selection>) -> Result<Self, Error> {
        let words =
            |part: &Selection| [&[(part.order() == Order::C).into()], part.shape()].concat();
        let mut words = own.map(words).unwrap_or_default();
        planner.operation()?.broadcast_vec(root, &mut words)?;
        Ok(Self {
            order: if words.remove(0) == 1 { Order::C } else { Order::Fortran },
            shape: words,
        })
    }
}

impl fmt::Display for Array {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} in {:?} order", self.shape, self.order)
    }
}

/// What is the same on all members.
#[derive(Debug)]
pub(super) struct Arrays {
    pub(super) source: Array,
    pub(super) target: Array,
    /// The source's dimension for each of the target's, if all parts are blocks with the same
    /// dimensions. Otherwise, elements pair up by their places in the flat arrays.
    pub(super) axes: Option<Vec<usize>>,
}

impl Arrays {
    /// `parts` are this rank's source and target. Collective.
    pub(super) fn agree(
        planner: &Planner,
        parts: [Option<&Selection>; 2],
        axes: Option<&[usize]>,
    ) -> Result<Self, Error> {
        let operation = planner.operation()?;
        let [source, target] = parts.map(|part| part.map_or(usize::MAX, |_| operation.rank()));
        let only_blocks = parts.iter().flatten().all(|part| part.block().is_some());
        let mut least = [source, target, only_blocks.into()];
        operation.reduce(Reduction::ToAll, &mut least, Op::Min)?;
        let invalid = |cause: String| operation.error(ErrorKind::InvalidArgument(cause));
        let side = |side: usize, name: &str| {
            let (first, own) = (least[side], parts[side]);
            if first == usize::MAX {
                return Err(invalid(format!("no member has a {name}")));
            }
            let array = Array::broadcast(planner, first, own)?;
            planner.agree(match own.map(Array::of).filter(|own| *own != array) {
                Some(own) => {
                    Err(format!("its {name} is of {own}, but that of rank {first} of {array}"))
                }
                None => Ok(array),
            })
        };
        let (source, target) = (side(0, "source")?, side(1, "target")?);
        let axes = pair_up(&source, &target, axes).map_err(invalid)?.filter(|_| least[2] == 1);
        Ok(Self { source, target, axes })
    }
}

/// The source's dimension for each of the target's, unless one array is the other, flattened.
fn pair_up(
    source: &Array,
    target: &Array,
    axes: Option<&[usize]>,
) -> Result<Option<Vec<usize>>, String> {
    let (count, len) = (source.shape.len(), |array: &Array| {
        array.shape.iter().fold(1, |all: usize, &len| all.saturating_mul(len))
    });
    if axes.is_none() && (count == 1) != (target.shape.len() == 1) {
        let is_flattened = len(source) == len(target) && source.order == target.order;
        let cause = || format!("the source is of {source}, but the target of {target}");
        return is_flattened.then_some(None).ok_or_else(cause);
    }
    let axes = axes.map_or_else(|| (0..count).collect(), <[usize]>::to_vec);
    if axes.len() != count || !(0..count).all(|axis| axes.contains(&axis)) {
        return Err(format!("the axes {axes:?} are no permutation of {count} dimensions"));
    }
    let due = Vec::from_iter(axes.iter().map(|&axis| source.shape[axis]));
    if due != target.shape {
        let (source, target) = (&source.shape, &target.shape);
        return Err(format!(
            "a source of {source:?} needs a target of {due:?}, and not {target:?}"
        ));
    }
    Ok(Some(axes))
}
