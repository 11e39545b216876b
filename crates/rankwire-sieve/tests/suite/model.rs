//! Random views, memory layouts and options against a model that moves one byte at a time.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use rankwire_sieve::layout::Layout;
use rankwire_sieve::{Mode, Options, Plan, Route, View};

use crate::ram::{Call, Ram, State};
use crate::{Result, stamped};

/// A layout, beside the displacement of each of its bytes as worked out here.
#[derive(Clone, Debug)]
struct Pattern {
    layout: Layout,
    bytes: Vec<i64>,
    extent: i64,
}

impl Pattern {
    fn new(layout: &Layout, bytes: Vec<i64>, slack: i64) -> Self {
        let extent = bytes.iter().max().map_or(0, |last| last + 1) + slack;
        Self { layout: layout.resized(0, extent).unwrap(), bytes, extent }
    }

    fn run(len: usize, slack: i64) -> Self {
        Self::new(&Layout::bytes(len), (0..len as i64).collect(), slack)
    }

    fn repeated(&self, count: usize, slack: i64) -> Self {
        let bytes = (0..self.bytes.len() * count).map(|position| self.at(position)).collect();
        Self::new(&self.layout.contiguous(count).unwrap(), bytes, slack)
    }

    /// `members` after their gaps, listed in the order of their keys.
    fn joined(members: Vec<(i64, Self, u8)>) -> Self {
        let mut end = 0;
        let mut placed: Vec<(u8, i64, Self)> = Vec::new();
        for (gap, member, key) in members {
            let start = (end + gap).max(0);
            end = start + member.extent;
            placed.push((key, start, member));
        }
        placed.sort_by_key(|member| member.0);
        let layout = Layout::structure(placed.iter().map(|(_, start, of)| (*start, &of.layout)));
        let bytes =
            placed.iter().flat_map(|(_, start, of)| of.bytes.iter().map(move |at| start + at));
        Self::new(&layout.unwrap(), bytes.collect(), 0)
    }

    /// The displacement of a byte of the endlessly repeated pattern.
    fn at(&self, position: usize) -> i64 {
        (position / self.bytes.len()) as i64 * self.extent + self.bytes[position % self.bytes.len()]
    }
}

/// Gaps start at `least_gap`, so that a negative one overlaps. One key keeps members in order.
fn patterns(least_gap: i64, keys: u8) -> impl Strategy<Value = Pattern> + Clone {
    let gap = prop_oneof![3 => Just(0), 4 => least_gap..6, 1 => 6..80_i64];
    let len = prop_oneof![6 => 1..9_usize, 1 => 9..70_usize];
    let run =
        (len, prop_oneof![Just(0), 0..9_i64]).prop_map(|(len, slack)| Pattern::run(len, slack));
    run.prop_recursive(3, 12, 4, move |inner| {
        prop_oneof![
            (inner.clone(), 1..7_usize, 0..4_i64).prop_map(|(of, n, slack)| of.repeated(n, slack)),
            prop::collection::vec((gap.clone(), inner, 0..keys), 1..5).prop_map(Pattern::joined),
        ]
    })
}

fn options() -> impl Strategy<Value = Options> {
    let buffer = prop_oneof![1..12_usize, 12..300_usize, Just(1 << 20)];
    let gap = prop_oneof![0..12_u64, Just(4096), Just(u64::MAX)];
    let mode = prop_oneof![3 => Just(Mode::Auto), 1 => Just(Mode::Always), 1 => Just(Mode::Never)];
    (buffer, gap, mode, prop::bool::weighted(0.1)).prop_map(|(buffer, gap, mode, atomic)| {
        let reads = Options::new().with_read_buffer(buffer).with_read_gap(gap).with_read_mode(mode);
        reads
            .with_write_buffer(buffer)
            .with_write_gap(gap)
            .with_write_mode(mode)
            .with_atomic(atomic)
    })
}

#[derive(Clone, Debug)]
struct Case {
    file: Pattern,
    displacement: u64,
    offset: usize,
    memory: Pattern,
    options: Options,
    /// The length of the file beforehand, in percent of the request's end.
    fill: usize,
}

impl Case {
    /// For each byte of the request, where it is in the file and in memory.
    fn moves(&self) -> Vec<(usize, usize)> {
        let in_file =
            |position| self.displacement as usize + self.file.at(self.offset + position) as usize;
        self.memory
            .bytes
            .iter()
            .enumerate()
            .map(|(position, &at)| (in_file(position), at as usize))
            .collect()
    }

    fn open(&self) -> Result<(Ram, rankwire_sieve::SievedFile, Vec<u8>)> {
        let end = self.moves().iter().map(|pair| pair.0 + 1).max().unwrap_or(0);
        let mut bytes = stamped(end * self.fill / 100);
        bytes.reverse();
        let (ram, file) =
            Ram::open(State { bytes: bytes.clone(), ..State::default() }, self.options)?;
        Ok((ram, file, bytes))
    }
}

fn pieces(moves: &[(usize, usize)]) -> u64 {
    moves.chunk_by(|a, b| (a.0 + 1, a.1 + 1) == *b).count() as u64
}

fn check(files: impl Strategy<Value = Pattern>, test: impl Fn(&Case) -> Result) {
    let memory = (patterns(0, 4), 1..12_usize).prop_map(|(of, count)| of.repeated(count, 0));
    let fill = prop_oneof![Just(0), 0..100_usize, 100..130_usize, Just(100)];
    let cases = (files, 0..40_u64, 0..200_usize, memory, options(), fill).prop_map(
        |(file, displacement, offset, memory, options, fill)| Case {
            file,
            displacement,
            offset,
            memory,
            options,
            fill,
        },
    );
    let config = Config {
        cases: 1500,
        rng_seed: RngSeed::Fixed(3),
        failure_persistence: None,
        ..Config::default()
    };
    let outcome = TestRunner::new(config)
        .run(&cases, |case| test(&case).map_err(|error| TestCaseError::fail(error.to_string())));
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
}

fn read(case: &Case, view: &View) -> Result {
    let (ram, mut file, bytes) = case.open()?;
    let mut moves = case.moves();
    let wanted = moves.len();
    moves.truncate(moves.iter().position(|pair| pair.0 >= bytes.len()).unwrap_or(wanted));
    let mut data = vec![0_u8; case.memory.extent as usize];
    let mut expected = data.clone();
    moves.iter().for_each(|&(from, to)| expected[to] = bytes[from]);

    let stats = file.read_layout(view, case.offset as u64, &case.memory.layout, &mut data)?;
    assert_eq!(data, expected);
    assert_eq!(
        (stats.useful_bytes(), stats.missing_bytes()),
        (moves.len() as u64, (wanted - moves.len()) as u64)
    );
    assert_eq!((stats.piece_count(), stats.system_calls()), (pieces(&moves), ram.state().calls));
    Ok(())
}

#[test]
fn reads_give_the_bytes_of_the_model() {
    check(patterns(0, 1), |case| read(case, &View::new(case.displacement, &case.file.layout)?));
}

#[test]
fn views_are_refused_only_if_they_go_backwards_and_overlaps_are_read() {
    check(patterns(-8, 1), |case| {
        let bytes: Vec<i64> = (0..3 * case.file.bytes.len()).map(|at| case.file.at(at)).collect();
        let forward = bytes.chunk_by(|a, b| a + 1 == *b).map(|piece| piece[0]).is_sorted();
        let view = View::new(case.displacement, &case.file.layout);
        assert_eq!(view.is_ok(), forward);
        let Ok(view) = view else { return Ok(()) };
        assert_eq!(view.overlaps(), !bytes.is_sorted_by(|a, b| a < b));
        read(case, &view)
    });
}

#[test]
fn writes_give_the_bytes_of_the_model_under_locks_and_as_planned() {
    check(patterns(0, 1), |case| {
        let (ram, mut file, mut expected) = case.open()?;
        let (moves, data) = (case.moves(), stamped(case.memory.extent as usize));
        let span = moves[0].0 as u64..moves[moves.len() - 1].0 as u64 + 1;
        expected.resize(expected.len().max(span.end as usize), 0);
        moves.iter().for_each(|&(to, from)| expected[to] = data[from]);

        let view = View::new(case.displacement, &case.file.layout)?;
        let (offset, memory) = (case.offset as u64, &case.memory.layout);
        let stats = file.write_layout(&view, offset, memory, &data)?;
        let state = ram.state();
        assert_eq!(state.bytes, expected);
        assert_eq!((state.unlocked_writes, &state.held), (0, &None));
        assert_eq!((stats.piece_count(), stats.system_calls()), (pieces(&moves), state.calls));

        let plan: Vec<_> = Plan::write(&view, offset, memory, &case.options)?.collect();
        let writes = state.log.iter().filter(|call| matches!(call, Call::Write(_))).cloned();
        assert!(writes.eq(plan.iter().map(|window| Call::Write(window.range()))));
        assert_eq!(plan[0].range().start..plan[plan.len() - 1].range().end, span);
        for window in plan {
            let holes = window.range().count() as u64 > window.useful_bytes();
            assert_eq!(holes, window.route() == Route::Sieved);
            assert_eq!(holes, state.log.contains(&Call::Read(window.range())));
        }
        Ok(())
    });
}
