//! MPI's matching rule as two lists searched from the front, and random schedules that obey it.

use fastrand::Rng;
use rankwire_dispatch::group::{Source, Tag};

use crate::samples::{Form, SMALL};

const FORMS: [Form; 6] = [SMALL, SMALL, (600, 0, 0), (3, 1, 4096), (600, 2, 5000), (3, 1, 30_000)];

#[derive(Clone, Copy, Debug)]
pub struct Message {
    pub sender: usize,
    pub dest: usize,
    pub tag: u32,
    /// Its position in the schedule.
    pub serial: usize,
    pub form: Form,
}

#[derive(Clone, Copy, Debug)]
pub struct Pattern(pub Source, pub Tag);

impl Pattern {
    pub fn fits(self, message: &Message) -> bool {
        [Source::Any, message.sender.into()].contains(&self.0)
            && [Tag::Any, message.tag.into()].contains(&self.1)
    }
}

/// What a rank does. A number is the position of the step that started the transfer.
#[derive(Clone, Copy, Debug)]
pub enum Step {
    Send(Message),
    Isend(Message),
    Recv(Pattern),
    RecvWrongType(Pattern),
    ProbeAndRecv(Pattern),
    TryRecv(Pattern),
    Irecv(Pattern),
    Wait(usize),
    Test(usize),
    Cancel(usize),
}

/// The receives and messages that wait at one rank.
#[derive(Clone, Default)]
struct Queues {
    receives: Vec<(usize, Pattern)>,
    messages: Vec<Message>,
}

/// A schedule of steps, each beside its rank, that completes under MPI's rules however the ranks
/// are timed: a step blocks only if the steps before it suffice to end it.
///
/// Where races decide who gets which message, no step is sure to end. So a `racing` schedule has
/// any-source receives, try-receives and cancels in place of the steps that block.
pub fn schedule(seed: u64, ranks: usize, len: usize, racing: bool) -> Vec<(usize, Step)> {
    let mut random = Rng::with_seed(seed);
    let mut queues = vec![Queues::default(); ranks];
    let mut matched = vec![false; len];
    let mut handles: Vec<Vec<usize>> = vec![Vec::new(); ranks];
    // In some schedules, messages pile up, and in others receives do.
    let sends_in_ten = random.usize(3..8);
    let mut next = |at: usize| {
        let (rank, peer, tag) = (random.usize(..ranks), random.usize(..ranks), random.u32(..3));
        let (own, choice) = (&mut handles[rank], random.usize(..6));
        if let Some(index) = random.choice(0..own.len()).filter(|_| random.usize(..4) == 0) {
            let step = match choice {
                0..3 if racing => Step::Cancel(own.swap_remove(index)),
                0..5 if !racing && matched[own[index]] => Step::Wait(own.swap_remove(index)),
                _ => Step::Test(own[index]),
            };
            return (rank, step);
        }
        if random.usize(..10) < sends_in_ten {
            let form = FORMS[random.usize(..FORMS.len())];
            let message = Message { sender: rank, dest: peer, tag, serial: at, form };
            let Queues { receives, messages } = &mut queues[peer];
            match receives.iter().position(|(_, pattern)| pattern.fits(&message)) {
                Some(index) => (matched[at], matched[receives.remove(index).0]) = (true, true),
                None => messages.push(message),
            }
            if choice < 3 && (peer == rank || matched[at] && !racing) {
                return (rank, Step::Send(message));
            }
            own.push(at);
            return (rank, Step::Isend(message));
        }
        let source = if racing && random.bool() { Source::Any } else { peer.into() };
        let pattern = Pattern(source, if random.usize(..3) == 0 { Tag::Any } else { tag.into() });
        let Queues { receives, messages } = &mut queues[rank];
        match messages.iter().position(|message| pattern.fits(message)) {
            Some(index) => (matched[at], matched[messages.remove(index).serial]) = (true, true),
            None => receives.push((at, pattern)),
        }
        let step = match choice {
            0..2 if racing => Step::TryRecv(pattern),
            0 if matched[at] => Step::Recv(pattern),
            1 if matched[at] => Step::ProbeAndRecv(pattern),
            2 if matched[at] && !racing => Step::RecvWrongType(pattern),
            _ => {
                own.push(at);
                Step::Irecv(pattern)
            }
        };
        (rank, step)
    };
    (0..len).map(&mut next).collect()
}
