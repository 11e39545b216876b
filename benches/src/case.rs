//! A case and its methods.

use std::fmt;
use std::hint::black_box;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, ensure};
use rankwire_group::{Group, Op};

use crate::alternate;
use crate::row::{Role, Row, Target};
use crate::suite::Suite;

type Step<'a, S> = Box<dyn FnMut(&mut S) -> Result<()> + 'a>;
/// Times a number of calls. The loop is inside, so that a call costs no dynamic dispatch.
type Timed<'a, S> = Box<dyn FnMut(&mut S, u64) -> Result<Duration> + 'a>;

/// Methods that do the same work on a state `S`.
///
/// [`before`](Self::before), [`scrub`](Self::scrub) and [`verify`](Self::verify) belong to the
/// method that precedes them, or to all methods if they precede the first. Every closure runs on all
/// ranks, equally often, with a barrier between one and the next, so any of them may communicate.
#[must_use = "a case does nothing until it is run"]
pub struct Case<'a, S> {
    suite: &'a Suite<'a>,
    name: String,
    bytes: u64,
    operations: u32,
    budgets: u32,
    state: &'a mut S,
    shared: Untimed<'a, S>,
    methods: Vec<Method<'a, S>>,
    targets: Vec<(String, Target)>,
}

struct Method<'a, S> {
    name: String,
    role: Role,
    bytes: u64,
    timed: Timed<'a, S>,
    own: Untimed<'a, S>,
}

/// The steps of each [`Stage`].
type Untimed<'a, S> = Vec<(Stage, Step<'a, S>)>;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Scrub,
    Before,
    Verify,
}

impl Suite<'_> {
    /// Starts a case in which one operation moves `bytes` useful bytes, over all ranks.
    pub fn case<'c, S>(&'c self, name: &str, bytes: u64, state: &'c mut S) -> Case<'c, S> {
        let (shared, methods, targets) = Default::default();
        let (suite, name) = (self, name.into());
        Case { suite, name, bytes, operations: 1, budgets: 1, state, shared, methods, targets }
    }
}

impl<'a, S> Case<'a, S> {
    /// Adds the method `rankwire`.
    pub fn rankwire(self, call: impl FnMut(&mut S) -> Result<()> + 'a) -> Self {
        self.subject("rankwire", call)
    }

    /// Adds another method of rankwire's own.
    pub fn subject(self, name: &str, call: impl FnMut(&mut S) -> Result<()> + 'a) -> Self {
        self.method(name, Role::Subject, call)
    }

    /// Adds a method that a user could take instead. Ratios are to the fastest of these.
    pub fn peer(self, name: &str, call: impl FnMut(&mut S) -> Result<()> + 'a) -> Self {
        self.method(name, Role::Peer, call)
    }

    /// Adds a limit or a baseline, which counts only where a target names it.
    pub fn reference(self, name: &str, call: impl FnMut(&mut S) -> Result<()> + 'a) -> Self {
        self.method(name, Role::Reference, call)
    }

    pub(crate) fn method(
        mut self,
        name: &str,
        role: Role,
        mut call: impl FnMut(&mut S) -> Result<()> + 'a,
    ) -> Self {
        let timed = Box::new(move |state: &mut S, calls| {
            let start = Instant::now();
            for _ in 0..calls {
                call(black_box(&mut *state))?;
            }
            Ok(start.elapsed())
        });
        let (name, bytes) = (name.into(), self.bytes);
        self.methods.push(Method { name, role, bytes, timed, own: Vec::new() });
        self
    }

    /// An untimed step before every call. Calls are then timed singly, so they should be long.
    pub fn before(self, step: impl FnMut(&mut S) -> Result<()> + 'a) -> Self {
        self.untimed(Stage::Before, Box::new(step))
    }

    /// Spoils the output before a call that is verified, so that no method passes on another's work.
    pub fn scrub(self, step: impl FnMut(&mut S) -> Result<()> + 'a) -> Self {
        self.untimed(Stage::Scrub, Box::new(step))
    }

    /// Checks the output of a call. Every method needs this. It runs after a method's first call,
    /// and for rankwire's also after a last one.
    pub fn verify(self, step: impl FnMut(&mut S) -> Result<()> + 'a) -> Self {
        self.untimed(Stage::Verify, Box::new(step))
    }

    fn untimed(mut self, stage: Stage, step: Step<'a, S>) -> Self {
        self.methods.last_mut().map_or(&mut self.shared, |m| &mut m.own).push((stage, step));
        self
    }

    /// Says that the preceding method moves other than the case's bytes, as a slow peer on a smaller
    /// file does. Ratios compare times per byte.
    pub fn bytes(mut self, bytes: u64) -> Self {
        *self.methods.last_mut().map_or(&mut self.bytes, |method| &mut method.bytes) = bytes;
        self
    }

    /// Says that one call makes several operations: 2 for the one-way time of a ping-pong.
    pub fn operations_per_call(self, operations: u32) -> Self {
        Self { operations, ..self }
    }

    /// Measures for so many times the suite's budget, as a case that is slow to settle needs.
    pub fn budgets(self, budgets: u32) -> Self {
        Self { budgets, ..self }
    }

    /// Adds a target for the method `rankwire`.
    pub fn target(self, target: Target) -> Self {
        self.target_for("rankwire", target)
    }

    /// Adds a target for the named method.
    pub fn target_for(mut self, method: &str, target: Target) -> Self {
        self.targets.push((method.into(), target));
        self
    }

    /// Verifies and measures the methods, unless the filter leaves the case out. Collective.
    pub fn run(mut self) -> Result<()> {
        if !self.suite.wants(&self.name) {
            return Ok(());
        }
        self.measure().with_context(|| format!("case {}", self.name))
    }

    fn measure(&mut self) -> Result<()> {
        for (method, target) in &self.targets {
            for name in [method].into_iter().chain(&target.peer) {
                let known = self.methods.iter().any(|method| method.name == *name);
                ensure!(known, "a target names the unknown method {name}");
            }
        }
        (0..self.methods.len()).try_for_each(|method| self.check(method))?;
        let samples = self.samples()?;
        let mut rows = Vec::new();
        for (index, mut samples) in samples.into_iter().enumerate() {
            if self.methods[index].role == Role::Subject {
                self.check(index)?;
            }
            let Method { name, role, bytes, .. } = &self.methods[index];
            let targets = self.targets.iter().filter(|(method, _)| method == name);
            rows.push(Row {
                case: self.name.clone(),
                ranks: self.world().size(),
                method: name.clone(),
                seconds: alternate::median(&mut samples) / f64::from(self.operations),
                bytes: *bytes,
                role: *role,
                samples: samples.len(),
                targets: targets.map(|(_, target)| target.clone()).collect(),
                ..Row::default()
            });
        }
        self.suite.record(rows)
    }

    /// The seconds per call that each method was seen to take.
    fn samples(&mut self) -> Result<Vec<Vec<f64>>> {
        let budget = self.suite.budget() * self.budgets;
        #[cfg(feature = "criterion")]
        if self.suite.under_criterion() {
            let (world, methods) = (self.world(), self.methods.len());
            let measure = |method: usize| {
                let name = format!("{}/{}", self.name, self.methods[method].name);
                crate::under_criterion::measure(world, &name, budget, |n| self.time(method, n))
            };
            return (0..methods).map(measure).collect();
        }
        let entrants: Vec<_> = (self.methods.iter().enumerate())
            .map(|(index, method)| alternate::Entrant {
                role: method.role,
                bytes: method.bytes,
                singly: self.has(index, Stage::Before),
                in_a_target: self
                    .targets
                    .iter()
                    .any(|(_, t)| t.peer.as_ref() == Some(&method.name)),
            })
            .collect();
        alternate::measure(&entrants, budget, |method, calls| self.time(method, calls))
    }

    fn check(&mut self, method: usize) -> Result<()> {
        ensure!(self.has(method, Stage::Verify), "nothing verifies {}", self.methods[method].name);
        self.step(method, Stage::Scrub)?;
        self.time(method, 1)?;
        self.step(method, Stage::Verify)
    }

    /// The seconds that `calls` calls take on the slowest rank, which all ranks learn.
    fn time(&mut self, method: usize, calls: u64) -> Result<f64> {
        let batches = if self.has(method, Stage::Before) { calls } else { 1 };
        let mut total = 0.0;
        for _ in 0..batches {
            self.step(method, Stage::Before)?;
            self.world().barrier()?;
            let Method { name, timed, .. } = &mut self.methods[method];
            let elapsed = timed(self.state, calls / batches);
            let mut seconds = [elapsed.with_context(|| format!("method {name}"))?.as_secs_f64()];
            self.world().all_reduce(&mut seconds, Op::Max)?;
            total += seconds[0];
        }
        Ok(total)
    }

    fn step(&mut self, method: usize, stage: Stage) -> Result<()> {
        let Method { name, own, .. } = &mut self.methods[method];
        for (_, step) in self.shared.iter_mut().chain(own).filter(|step| step.0 == stage) {
            step(self.state).with_context(|| match stage {
                Stage::Verify => format!("method {name} gave a wrong result"),
                _ => format!("preparing method {name}"),
            })?;
            self.suite.world().barrier()?;
        }
        Ok(())
    }

    fn has(&self, method: usize, stage: Stage) -> bool {
        self.shared.iter().chain(&self.methods[method].own).any(|step| step.0 == stage)
    }

    fn world(&self) -> &'a Group {
        self.suite.world()
    }
}

impl<S> fmt::Debug for Case<'_, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Case").field("name", &self.name).finish_non_exhaustive()
    }
}
