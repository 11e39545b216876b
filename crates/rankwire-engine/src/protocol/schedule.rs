//! Who reads whose record in an agreement. Every rank is counted once, and all end with the bits of
//! one combination, which depends only on the hosts of the ranks and on the fan-in.
//!
//! A group that is on one host and no larger than the fan-in takes one hop: each rank reads all the
//! others. Otherwise the ranks of each host form a tree, and the roots of the trees do recursive
//! doubling. If the hosts are no power of two, the lowest pair off first. With a fan-in of 2:
//!
//! ```text
//! host   A                       B               C
//! rank   0       2       5       1       3       4
//!        |<------|       |       |<------|       |     up the trees, in shared memory
//!        |<--------------|       |               |
//!        |<----------------------|               |     pair off
//!        |<------------------------------------->|     doubling
//!        |---------------------->|               |     hand back
//!        |------>|------>|       |------>|       |     one record for all children
//! ```

use crate::hosts::Hosts;

/// Which of a writer's two slots a record for its own host goes through.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Lane {
    /// To its parent, whose answer tells that it has been read.
    Up,
    /// To its children, whose next records tell that.
    Down,
    /// To ranks that may be one agreement behind.
    Alternating,
}

impl Lane {
    /// The slot in the agreement of that number.
    #[inline]
    pub(crate) fn slot(self, agreement: u32) -> usize {
        match self {
            Self::Up => 0,
            Self::Down => 1,
            Self::Alternating => agreement as usize % 2,
        }
    }
}

/// A rank whose record is read. Each is read once in an agreement.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Writer {
    pub(crate) rank: usize,
    /// `None` if it is on another host.
    pub(crate) lane: Option<Lane>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Step {
    /// Offers the record so far to these ranks. The lane is `None` if they are on other hosts.
    Post(Vec<usize>, Option<Lane>),
    /// Combines it with the record of the writer at this index, on the right.
    Absorb(usize),
    /// Sets it aside, and goes on with the record of the writer at this index.
    Adopt(usize),
    /// Combines it with the record that was set aside, on the right.
    AbsorbOwn,
}

/// The steps of one rank.
#[derive(Debug, Default)]
pub(crate) struct Schedule {
    pub(crate) steps: Vec<Step>,
    pub(crate) writers: Vec<Writer>,
}

impl Schedule {
    pub(crate) fn new(rank: usize, hosts: &Hosts, fan_in: usize) -> Self {
        let (mut schedule, local) = (Self::default(), hosts.ranks_with(rank));
        if hosts.count() == 1 && local.len() <= fan_in {
            schedule.exchange(rank, &local, Some(Lane::Alternating));
            return schedule;
        }
        // Neighbours combine first, as they are likely to share a cache.
        let (position, mut children, mut distance) = (hosts.local_ranks()[rank], Vec::new(), 1);
        while distance < local.len() && position.is_multiple_of(distance * fan_in) {
            children.extend(local.iter().skip(position).step_by(distance).take(fan_in).skip(1));
            distance *= fan_in;
        }
        children.iter().for_each(|&child| schedule.read(Step::Absorb, child, Some(Lane::Up)));
        if position == 0 {
            schedule.double(rank, &hosts.lowest_ranks());
        } else {
            let parent = local[position - position % (distance * fan_in)];
            schedule.post(vec![parent], Some(Lane::Up));
            schedule.read(Step::Adopt, parent, Some(Lane::Down));
        }
        schedule.post(children, Some(Lane::Down));
        schedule
    }

    /// Recursive doubling among `roots`, of which `rank` is one.
    fn double(&mut self, rank: usize, roots: &[usize]) {
        let (index, doublings) = (roots.partition_point(|&root| root < rank), roots.len().ilog2());
        let pairs = roots.len() - (1 << doublings);
        let partner = (index < 2 * pairs).then(|| roots[index ^ 1]);
        match partner {
            Some(lower) if lower < rank => {
                self.post(vec![lower], None);
                return self.read(Step::Adopt, lower, None);
            }
            Some(higher) => self.read(Step::Absorb, higher, None),
            None => {}
        }
        // It numbers the roots that are left after pairing off.
        let position = if partner.is_some() { index / 2 } else { index - pairs };
        for level in 0..doublings {
            let other = position ^ (1 << level);
            let peer = roots[other + other.min(pairs)];
            self.exchange(rank, &[rank.min(peer), rank.max(peer)], None);
        }
        self.post(Vec::from_iter(partner), None);
    }

    /// Each of `ranks` combines the records of all of them, in their order.
    fn exchange(&mut self, rank: usize, ranks: &[usize], lane: Option<Lane>) {
        self.post(ranks.iter().copied().filter(|&other| other != rank).collect(), lane);
        for (index, &other) in ranks.iter().enumerate() {
            match (index, other == rank) {
                (0, true) => {}
                (0, false) => self.read(Step::Adopt, other, lane),
                (_, true) => self.steps.push(Step::AbsorbOwn),
                (_, false) => self.read(Step::Absorb, other, lane),
            }
        }
    }

    fn post(&mut self, readers: Vec<usize>, lane: Option<Lane>) {
        self.steps.extend((!readers.is_empty()).then_some(Step::Post(readers, lane)));
    }

    fn read(&mut self, step: fn(usize) -> Step, rank: usize, lane: Option<Lane>) {
        self.steps.push(step(self.writers.len()));
        self.writers.push(Writer { rank, lane });
    }
}
