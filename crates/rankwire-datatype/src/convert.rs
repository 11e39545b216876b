//! The datatype of a layout.
//!
//! The MPIs disagree on how they pad extents and on the bounds of empty types. So the datatype is
//! built from the layout's normal form, which has no empty parts; it places every part by a
//! displacement in bytes, never by an extent; and each node is resized to its true bounds.

use std::collections::HashMap;
use std::ffi::c_int;
use std::sync::Arc;

use rankwire_layout::{Kind, Layout, Node};

use crate::lifetime::ensure_running;
use crate::state::STATE;
use crate::{Datatype, Error, call, ffi};

/// The most items that go into one call of a constructor, whose counts are `int`.
const CHUNK: usize = 1 << 30;

impl Datatype {
    /// The datatype that has the bytes of `layout`, in their order, and its bounds.
    ///
    /// It is made of `MPI_BYTE`, so the other side of a message must use bytes too. It is
    /// committed on first use and cached for `layout` and its clones. Once those are gone it is
    /// freed by a later conversion, or else when MPI ends.
    ///
    /// # Errors
    ///
    /// If MPI is not running, or was started by another thread. Should MPI itself fail to make the
    /// datatype, its default handler ends the job.
    pub fn of_layout(layout: &Layout) -> Result<Self, Error> {
        ensure_running()?;
        let identity = layout.identity();
        let key = identity.as_ptr().cast::<()>();
        if let Some(known) = STATE.with(|state| Some(state.by_layout.borrow().get(&key)?.1.clone()))
        {
            return Ok(Self(known));
        }
        let (origin, root) = layout.root();
        let mut datatype = Converter::default().node(root)?;
        if origin != 0 {
            datatype = Self::members(&[(origin as isize, datatype)])?;
        }
        let datatype = datatype.resized(layout.lower_bound() as isize, layout.extent() as usize)?;
        STATE.with(|state| {
            let mut cache = state.by_layout.borrow_mut();
            if cache.len() >= state.sweep_at.get() {
                cache.retain(|_, (layout, _)| layout.strong_count() > 0);
                state.sweep_at.set(2 * cache.len());
            }
            cache.insert(key, (identity, datatype.0.clone()));
        });
        Ok(datatype)
    }
}

/// Converts each node once, however many parents share it.
#[derive(Default)]
struct Converter(HashMap<*const Node, Datatype>);

impl Converter {
    fn node(&mut self, node: &Arc<Node>) -> Result<Datatype, Error> {
        if let Some(known) = self.0.get(&Arc::as_ptr(node)) {
            return Ok(known.clone());
        }
        let datatype = match node.kind() {
            Kind::Run => Datatype::byte().repeated(node.size() as usize)?,
            Kind::Repeat { count, stride, child } => {
                strided(&self.block(child)?, *count as usize, *stride as isize)?
            }
            Kind::List { offsets, child } => {
                let block = self.block(child)?;
                joined(offsets.chunks(CHUNK).map(|offsets| listed(&block, offsets)))?
            }
            Kind::Runs { offsets, starts } => {
                let chunks = offsets.chunks(CHUNK).enumerate();
                joined(chunks.map(|(index, offsets)| runs(offsets, &starts[index * CHUNK..])))?
            }
            Kind::Sequence { offsets, children, .. } => {
                let members = offsets
                    .iter()
                    .zip(children)
                    .map(|(&offset, child)| Ok((offset as isize, self.node(child)?)));
                Datatype::members(&members.collect::<Result<Vec<_>, Error>>()?)?
            }
        };
        let bounds = node.true_bounds();
        let datatype =
            datatype.resized(bounds.start as isize, (bounds.end - bounds.start) as usize)?;
        self.0.insert(Arc::as_ptr(node), datatype.clone());
        Ok(datatype)
    }

    /// A run is a block of bytes, which the MPIs move faster than one item of a derived type.
    fn block(&mut self, node: &Arc<Node>) -> Result<Block, Error> {
        Ok(match (node.kind(), c_int::try_from(node.size())) {
            (Kind::Run, Ok(len)) => Block { len, item: Datatype::byte() },
            _ => Block { len: 1, item: self.node(node)? },
        })
    }
}

/// Items in a row.
struct Block {
    len: c_int,
    item: Datatype,
}

/// `count` of `block`, `stride` bytes apart.
fn strided(block: &Block, count: usize, stride: isize) -> Result<Datatype, Error> {
    let (group, item) = if stride == -1 && count > 1 {
        // Open MPI takes a stride of -1 byte to mean the extent.
        (2, listed(block, &[0, -1])?)
    } else if count > CHUNK {
        (CHUNK, strided(block, CHUNK, stride)?)
    } else {
        let (count, stride) = (count as c_int, stride as ffi::MPI_Aint);
        // SAFETY: MPI is running, so the item is a live datatype.
        return Datatype::create(0, |new| unsafe {
            call!(MPI_Type_create_hvector(count, block.len, stride, block.item.raw(), new))
        });
    };
    let (groups, rest) = (count / group, count % group);
    let whole = match groups {
        1 => item,
        _ => strided(&Block { len: 1, item }, groups, group as isize * stride)?,
    };
    if rest == 0 {
        return Ok(whole);
    }
    Datatype::members(&[
        (0, whole),
        ((count - rest) as isize * stride, strided(block, rest, stride)?),
    ])
}

/// `block` at each of `offsets`, which are at most a chunk.
fn listed(block: &Block, offsets: &[i64]) -> Result<Datatype, Error> {
    let (count, offsets) = (offsets.len() as c_int, addresses(offsets));
    // SAFETY: there are `count` offsets, and the item is a live datatype.
    Datatype::create(0, |new| unsafe {
        call!(MPI_Type_create_hindexed_block(
            count,
            block.len,
            offsets.as_ptr(),
            block.item.raw(),
            new
        ))
    })
}

/// At each of `offsets`, which are at most a chunk, the bytes from its start to the next start.
fn runs(offsets: &[i64], starts: &[u64]) -> Result<Datatype, Error> {
    let lens = starts[..=offsets.len()].windows(2).map(|pair| (pair[1] - pair[0]) as usize);
    let Ok(short) = lens.clone().map(c_int::try_from).collect::<Result<Vec<c_int>, _>>() else {
        let members = offsets
            .iter()
            .zip(lens)
            .map(|(&offset, len)| Ok((offset as isize, Datatype::byte().repeated(len)?)));
        return Datatype::members(&members.collect::<Result<Vec<_>, Error>>()?);
    };
    let (count, offsets) = (offsets.len() as c_int, addresses(offsets));
    // SAFETY: there are `count` lengths and `count` offsets.
    Datatype::create(0, |new| unsafe {
        call!(MPI_Type_create_hindexed(
            count,
            short.as_ptr(),
            offsets.as_ptr(),
            Datatype::byte().raw(),
            new
        ))
    })
}

/// One datatype after the other, each where it is.
fn joined(chunks: impl Iterator<Item = Result<Datatype, Error>>) -> Result<Datatype, Error> {
    let members = chunks.map(|chunk| Ok((0, chunk?))).collect::<Result<Vec<_>, Error>>()?;
    match members.as_slice() {
        [(_, only)] => Ok(only.clone()),
        _ => Datatype::members(&members),
    }
}

fn addresses(offsets: &[i64]) -> Vec<ffi::MPI_Aint> {
    offsets.iter().map(|&offset| offset as ffi::MPI_Aint).collect()
}
