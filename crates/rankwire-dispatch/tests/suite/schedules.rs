//! Seeded random schedules of sends, receives and waits, against the model.

use std::collections::BTreeMap;

use anyhow::Result;
use rankwire_dispatch::group::{Group, Source, Tag};
use rankwire_dispatch::{Dispatcher, ErrorKind, MessageList, PendingRecv, PendingSend};
use rankwire_test::mpi_test;

use crate::model::{Message, Pattern, Step, schedule};
use crate::samples::{Stamped, short_parts};

/// What a receive got: the source, the tag, and the value unless it was refused.
type Got = (usize, u32, Option<Stamped>);

/// One rank's part in a schedule. The keys are the positions of the steps.
struct Player<'a> {
    post: &'a Dispatcher,
    sends: BTreeMap<usize, PendingSend<Stamped>>,
    receives: BTreeMap<usize, (Pattern, PendingRecv<Stamped>)>,
    got: BTreeMap<usize, (Pattern, Got)>,
}

fn value(message: &Message) -> Stamped {
    Stamped::new(message.sender, message.serial, message.form)
}

impl Player<'_> {
    fn play(&mut self, at: usize, step: Step) -> Result<()> {
        let post = self.post;
        let (at, pattern, received) = match step {
            Step::Send(message) => {
                return Ok(post.send(message.dest, message.tag, &value(&message))?);
            }
            Step::Isend(message) => {
                self.sends.insert(at, post.isend(message.dest, message.tag, value(&message))?);
                return Ok(());
            }
            Step::Irecv(pattern) => {
                self.receives.insert(at, (pattern, post.irecv(pattern.0, pattern.1)?));
                return Ok(());
            }
            Step::RecvWrongType(pattern) => {
                let error = post.recv::<String>(pattern.0, pattern.1).unwrap_err();
                let &ErrorKind::Refused { sender, tag: Some(tag), .. } = error.kind() else {
                    return Err(error.into());
                };
                self.got.insert(at, (pattern, (sender, tag, None)));
                return Ok(());
            }
            Step::Test(handle) => {
                self.sends.get(&handle).map(PendingSend::test);
                self.receives.get(&handle).map(|(_, receive)| receive.test());
                return Ok(());
            }
            Step::Recv(pattern) => (at, pattern, Some(post.recv(pattern.0, pattern.1)?)),
            Step::TryRecv(pattern) => (at, pattern, post.try_recv(pattern.0, pattern.1)?),
            Step::ProbeAndRecv(pattern) => {
                let probed = post.probe(pattern.0, pattern.1)?;
                let received = post.recv(probed.source(), probed.tag())?;
                assert_eq!(received.1, probed);
                (at, pattern, Some(received))
            }
            Step::Wait(handle) => match self.receives.remove(&handle) {
                Some((pattern, receive)) => (handle, pattern, Some(receive.wait()?)),
                None => {
                    assert_eq!(self.sends.remove(&handle).unwrap().wait()?.serial, handle);
                    return Ok(());
                }
            },
            Step::Cancel(handle) => match self.receives.remove(&handle) {
                Some((pattern, receive)) => (handle, pattern, receive.cancel()?),
                // A send that is dropped goes all the same.
                None => {
                    self.sends.remove(&handle);
                    return Ok(());
                }
            },
        };
        let got =
            received.map(|(value, envelope)| (envelope.source(), envelope.tag(), Some(value)));
        self.got.extend(got.map(|got| (at, (pattern, got))));
        Ok(())
    }
}

fn check(post: &Dispatcher, steps: &[(usize, Step)]) -> Result<()> {
    let (sends, receives, got) = Default::default();
    let mut player = Player { post, sends, receives, got };
    for (at, &(_, step)) in steps.iter().enumerate().filter(|(_, step)| step.0 == post.rank()) {
        player.play(at, step)?;
    }
    // Other ranks may be counting on the receives that are still posted.
    post.group().barrier()?;
    while let Some(&handle) = player.receives.keys().next() {
        player.play(handle, Step::Cancel(handle))?;
    }
    let incoming = steps.iter().filter_map(|&(_, step)| match step {
        Step::Send(message) | Step::Isend(message) => {
            (message.dest == post.rank()).then_some(message)
        }
        _ => None,
    });
    let mut incoming: Vec<Message> = incoming.collect();
    for at in player.got.len()..incoming.len() {
        player.play(steps.len() + at, Step::Recv(Pattern(Source::Any, Tag::Any)))?;
    }
    let mut list = MessageList::new();
    player.sends.into_values().for_each(|send| drop(list.push(send)));
    list.wait_all()?;

    // In the order of their posting, receives get the first message of their source that fits.
    for (at, (pattern, (source, tag, got))) in player.got {
        let first =
            incoming.iter().position(|message| message.sender == source && pattern.fits(message));
        let expected = incoming.remove(first.expect("no such message was sent"));
        assert_eq!(tag, expected.tag, "step {at}");
        assert!(got.is_none_or(|got| got == value(&expected)), "step {at} should get {expected:?}");
    }
    Ok(post.group().barrier()?)
}

#[mpi_test(ranks = [1, 2, 3])]
fn random_schedules_match_as_mpi_does(world: &Group) -> Result<()> {
    let options = short_parts().with_threshold(500);
    let plenty = Dispatcher::with_options(world, options)?;
    let scarce = Dispatcher::with_options(world, options.with_tickets(2))?;
    for seed in 0..30 {
        let (post, racing) =
            [(&plenty, false), (&plenty, true), (&scarce, true)][seed as usize % 3];
        println!("seed {seed}");
        check(post, &schedule(seed, world.size(), 600, racing))?;
    }
    Ok(())
}
