//! Who talks to whom in an all-reduce: recursive doubling, which counts every rank exactly once.
//!
//! A group whose size is no power of two first pairs off its lowest ranks. The odd rank of a pair
//! hands its value to the even one, and gets the result back at the end. With five ranks:
//!
//! ```text
//! rank   0       1       2       3       4
//!        |<------|       |       |       |     pair off
//!        |<------------->|       |<----->|     distance 1
//!        |<--------------------->|       |     distance 2
//!        |       |       |<------------->|
//!        |------>|       |       |       |     hand back
//! ```

/// One step of one rank. The next begins when both its send and its receive are done.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Round {
    /// The rank that is sent this rank's value.
    pub(crate) send_to: Option<usize>,
    /// The rank whose value this rank receives.
    pub(crate) receive_from: Option<usize>,
    /// Whether the received value is the result, and not one to be combined with this rank's.
    pub(crate) receives_result: bool,
}

/// The rounds of one rank.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Schedule {
    rank: usize,
    /// The rounds of doubling.
    doublings: u32,
    /// How many pairs the lowest ranks form.
    pairs: usize,
}

impl Schedule {
    pub(crate) fn new(rank: usize, size: usize) -> Self {
        let doublings = size.ilog2();
        Self { rank, doublings, pairs: size - (1 << doublings) }
    }

    /// The round of that number, counted from 0, if there is one.
    #[inline]
    pub(crate) fn round(&self, number: u32) -> Option<Round> {
        let (rank, partner) = (self.rank, Some(self.rank ^ 1));
        if rank >= 2 * self.pairs {
            return self.doubling(rank - self.pairs, number);
        }
        if rank % 2 == 1 {
            let round = Round { send_to: partner, receive_from: partner, receives_result: true };
            return (number == 0).then_some(round);
        }
        match number {
            0 => Some(Round { receive_from: partner, ..Round::default() }),
            _ if number <= self.doublings => self.doubling(rank / 2, number - 1),
            _ if number == self.doublings + 1 => {
                Some(Round { send_to: partner, ..Round::default() })
            }
            _ => None,
        }
    }

    /// `position` numbers the ranks that are left after pairing off.
    #[inline]
    fn doubling(&self, position: usize, level: u32) -> Option<Round> {
        (level < self.doublings).then(|| {
            let other = position ^ (1 << level);
            let peer = Some(other + other.min(self.pairs));
            Round { send_to: peer, receive_from: peer, receives_result: false }
        })
    }
}
