//! The first MPI message of a value.

use alloc::vec::Vec;

use bytes::BufMut;
use zerocopy::little_endian::{U16, U32, U64};
use zerocopy::{FromBytes, Immutable, IntoBytes};

use crate::metadata::Reader;
use crate::{Error, ErrorKind, VERSION};

const SHORT: u8 = 0;
const TICKET_OFFSET: usize = 4;

/// What every head starts with.
#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct Prefix {
    version: u8,
    kind: u8,
    flags: U16,
    ticket: U32,
    fingerprint: U64,
}

impl Prefix {
    #[inline]
    fn new(kind: u8, fingerprint: u64) -> Self {
        let fingerprint = fingerprint.into();
        Self { version: VERSION, kind, flags: U16::ZERO, ticket: U32::ZERO, fingerprint }
    }
}

/// How much of the payload follows a long head in the same MPI message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Carries {
    /// All of it: there is no body.
    Payload = 1,
    /// The skeleton and the region lengths: the body is the regions.
    Front = 2,
    /// None of it.
    Nothing = 3,
}

/// The sizes that a long head states.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sizes {
    /// The bytes of the skeleton.
    pub skeleton: usize,
    /// The number of regions.
    pub regions: usize,
    /// The bytes of all regions.
    pub region_bytes: usize,
    /// The most bytes in a body part, or 0 without a body.
    pub part: usize,
}

/// A checked head: the first, and for a small value the only, MPI message of a value.
///
/// A value's *payload* is its skeleton, the length of each region as a `u64`, and the regions.
/// The first two are its *front*. What the head does not carry of the payload is the *body*,
/// which follows in parts.
#[derive(Clone, Copy, Debug)]
pub struct Head<'a> {
    fingerprint: u64,
    ticket: u32,
    sizes: Sizes,
    carried: &'a [u8],
}

impl<'a> Head<'a> {
    /// The bytes before the skeleton in a short head, whose payload has no regions.
    pub const SHORT_LEN: usize = size_of::<Prefix>();
    /// The bytes before the payload in any other head.
    pub const LONG_LEN: usize = Self::SHORT_LEN + size_of::<[U64; 4]>();

    /// Checks a head's version, and that its sizes agree with each other and with its length.
    ///
    /// # Errors
    ///
    /// If they do not, or its kind or a flag is unknown.
    #[inline]
    pub fn parse(bytes: &'a [u8]) -> Result<Self, Error> {
        let mut reader = Reader::new(bytes);
        let prefix: Prefix = reader.read()?;
        if prefix.version != VERSION {
            return Err(Error::new(0, ErrorKind::UnknownVersion(prefix.version)));
        }
        if prefix.flags != 0 {
            return Err(Error::new(2, ErrorKind::UnknownFlags(prefix.flags.get())));
        }
        let (sizes, carried) = match prefix.kind {
            SHORT => (Sizes { skeleton: reader.rest().len(), ..Sizes::default() }, reader.rest()),
            kind => parse_long(kind, reader)?,
        };
        let (fingerprint, ticket) = (prefix.fingerprint.get(), prefix.ticket.get());
        Ok(Self { fingerprint, ticket, sizes, carried })
    }

    /// The fingerprint of the value's type.
    #[inline]
    pub fn fingerprint(&self) -> u64 {
        self.fingerprint
    }

    /// The ticket under which the body travels.
    #[inline]
    pub fn ticket(&self) -> u32 {
        self.ticket
    }

    /// The bytes of the skeleton.
    #[inline]
    pub fn skeleton_len(&self) -> usize {
        self.sizes.skeleton
    }

    /// The bytes of the skeleton and the region lengths.
    #[inline]
    pub fn front_len(&self) -> usize {
        self.sizes.skeleton + self.sizes.regions * size_of::<u64>()
    }

    /// The bytes of the whole payload: the size of the message.
    #[inline]
    pub fn payload_len(&self) -> usize {
        self.front_len() + self.sizes.region_bytes
    }

    /// The bytes that follow in body parts.
    #[inline]
    pub fn body_len(&self) -> usize {
        self.payload_len() - self.carried.len()
    }

    /// The most bytes in one body part: from 1 to `i32::MAX` if there is a body.
    #[inline]
    pub fn part_len(&self) -> usize {
        self.sizes.part
    }

    /// The start of the payload that came with the head: all of it, the front, or nothing.
    #[inline]
    pub fn carried(&self) -> &'a [u8] {
        self.carried
    }

    /// The front, unless it travels in the body.
    #[inline]
    pub fn front(&self) -> Option<&'a [u8]> {
        self.carried.get(..self.front_len())
    }

    /// Appends a short head, up to its skeleton.
    #[doc(hidden)]
    #[inline]
    pub fn put_short(fingerprint: u64, out: &mut Vec<u8>) {
        out.extend_from_slice(Prefix::new(SHORT, fingerprint).as_bytes());
    }

    /// Appends a long head, up to what it carries.
    #[doc(hidden)]
    pub fn put_long(fingerprint: u64, carries: Carries, sizes: Sizes, out: &mut Vec<u8>) {
        out.put_slice(Prefix::new(carries as u8, fingerprint).as_bytes());
        for size in [sizes.skeleton, sizes.regions, sizes.region_bytes, sizes.part] {
            out.put_u64_le(size as u64);
        }
    }

    /// Writes the ticket into a head that one of the functions above wrote.
    #[doc(hidden)]
    pub fn set_ticket(head: &mut [u8], ticket: u32) {
        (&mut head[TICKET_OFFSET..]).put_u32_le(ticket);
    }
}

fn parse_long(kind: u8, mut reader: Reader<'_>) -> Result<(Sizes, &[u8]), Error> {
    let carries = [Carries::Payload, Carries::Front, Carries::Nothing]
        .into_iter()
        .find(|&carries| carries as u8 == kind)
        .ok_or(Error::new(1, ErrorKind::UnknownKind(kind)))?;
    let (sizes, carried_len) = check_sizes(carries, reader.read()?)
        .ok_or(Error::new(Head::SHORT_LEN, ErrorKind::ImpossibleSizes))?;
    let carried = reader.take(carried_len as u64)?;
    reader.end()?;
    Ok((sizes, carried))
}

/// The sizes and the length of what the head carries, if a sender can have written them.
fn check_sizes(carries: Carries, stated: [U64; 4]) -> Option<(Sizes, usize)> {
    let [skeleton, regions, region_bytes, part] = stated.map(|size| size.get().try_into().ok());
    let sizes =
        Sizes { skeleton: skeleton?, regions: regions?, region_bytes: region_bytes?, part: part? };
    let front = sizes.regions.checked_mul(size_of::<u64>())?.checked_add(sizes.skeleton)?;
    let payload = front.checked_add(sizes.region_bytes)?;
    let carried = match carries {
        Carries::Payload => payload,
        Carries::Front => front,
        Carries::Nothing => 0,
    };
    let body_fits = match carries {
        Carries::Payload => sizes.part == 0,
        _ => carried < payload && (1..=i32::MAX as usize).contains(&sizes.part),
    };
    // No region is empty.
    let regions_fit =
        sizes.regions <= sizes.region_bytes && (sizes.regions == 0) == (sizes.region_bytes == 0);
    (body_fits && regions_fit).then_some((sizes, carried))
}
