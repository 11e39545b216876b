//! Cutting an array into regions that each follow the one before in C order.

use crate::ffi::Region;

/// The shape of even slabs of an array, which take at most `most` bytes or else one item.
pub(crate) fn slab_shape(shape: &[usize], item_size: usize, most: usize) -> Vec<usize> {
    let mut room = most / item_size.max(1);
    let mut slab = vec![1; shape.len()];
    for (slab, &len) in slab.iter_mut().zip(shape).rev() {
        let len = len.max(1);
        *slab = len.div_ceil(len.div_ceil(room.max(1)));
        room /= len;
    }
    slab
}

/// The longest regions of an array that are consecutive both in it and in one of its chunks.
pub(crate) fn runs<'a>(
    shape: &'a [usize],
    chunk: &'a [usize],
) -> impl ExactSizeIterator<Item = Region> + 'a {
    // A run takes all of the axes after this one, a chunk's length of it, and one index of the rest.
    let cut = (0..shape.len()).rfind(|&axis| chunk[axis] != shape[axis]).unwrap_or(0);
    let step = move |axis: usize| match axis.cmp(&cut) {
        std::cmp::Ordering::Less => 1,
        _ => chunk[axis],
    };
    let count = move |axis: usize| shape[axis].div_ceil(step(axis));
    (0..(0..shape.len()).map(count).product()).map(move |mut number: usize| {
        let mut run = Region::whole(shape);
        for axis in (0..shape.len()).rev() {
            run.start[axis] = number % count(axis) * step(axis);
            run.shape[axis] = step(axis).min(shape[axis] - run.start[axis]);
            number /= count(axis);
        }
        run
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_follow_each_other_and_stay_within_one_chunk() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let rank = random.usize(..4);
            let [shape, chunk] =
                [0, 1].map(|least| (0..rank).map(|_| random.usize(least..5)).collect::<Vec<_>>());
            let mut next = 0;
            for Region { start, shape: lens } in runs(&shape, &chunk) {
                assert_eq!((0..rank).fold(0, |flat, axis| flat * shape[axis] + start[axis]), next);
                assert!(
                    (0..rank).all(|axis| start[axis] % chunk[axis] + lens[axis] <= chunk[axis])
                );
                next += lens.iter().product::<usize>();
            }
            assert_eq!(next, shape.iter().product::<usize>(), "{shape:?} by {chunk:?}");
        }
    }

    #[test]
    fn slabs_are_even_and_as_few_as_fit() {
        assert_eq!(slab_shape(&[10, 4, 5], 8, 1600), [10, 4, 5]);
        assert_eq!(slab_shape(&[10, 4, 5], 8, 1599), [5, 4, 5]);
        assert_eq!(slab_shape(&[10, 4, 5], 8, 100), [1, 2, 5]);
        assert_eq!(slab_shape(&[10, 4, 5], 8, 3), [1, 1, 1]);
    }
}
