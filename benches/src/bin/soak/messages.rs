//! Plain messages and values between random ranks, blocking and not.
//!
//! All ranks go through one list of messages in order, each starting its own end of them. So no
//! blocking call can wait for ever, and every wildcard has just one message to match.

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use rankwire_dispatch::MessageList;
use rankwire_group::{Envelope, Source, Tag};

use crate::data::{Key, Parcel, check};
use crate::stage::Stage;

/// How one end of a message is done.
#[derive(Clone, Copy, Debug)]
enum Manner {
    Blocking,
    /// A receive probes first, or reuses a value.
    Careful,
    Pending,
    /// A value goes into the message list.
    Listed,
}

#[derive(Clone, Copy, Debug)]
struct Message {
    source: usize,
    dest: usize,
    tag: u32,
    /// What the receiver asks for.
    pattern: (Source, Tag),
    key: Key,
    is_plain: bool,
    sending: Manner,
    receiving: Manner,
}

/// Waits for an operation, and checks its result.
type Finish = Box<dyn FnOnce(&mut MessageList) -> Result<()>>;

pub fn traffic(stage: &Stage, plan: &mut Rng) -> Result<()> {
    let count = plan.u32(..16 * stage.size as u32);
    let pause = plan.u32(..=count);
    let (mut list, mut pending) = (MessageList::new(), Vec::new());
    for number in 0..count {
        if number == pause {
            stage.interlude(plan).context("with messages pending")?;
        }
        let message = Message::draw(plan, stage.size, number);
        let context = || format!("{message:?}");
        if stage.rank == message.source {
            pending.extend(message.send(stage, &mut list).with_context(context)?);
        }
        if stage.rank == message.dest {
            pending.extend(message.receive(stage, &mut list).with_context(context)?);
        }
    }

    if plan.bool() {
        let mut told = Vec::new();
        while told.len() < list.len() {
            told.extend(if plan.bool() { list.wait_some()? } else { list.test_some() });
        }
        told.sort_unstable();
        check("the finished messages", &told, &Vec::from_iter(0..list.len()))?;
    }
    plan.shuffle(&mut pending);
    pending.into_iter().try_for_each(|finish| finish(&mut list))?;
    // A later list uses the same tags.
    Ok(stage.group.barrier()?)
}

impl Message {
    fn draw(plan: &mut Rng, size: usize, number: u32) -> Self {
        let (source, dest, shared) = (plan.usize(..size), plan.usize(..size), plan.u32(..2));
        let (tag, pattern) = match plan.u8(..3) {
            0 => (2 + number, (Source::Any, (2 + number).into())),
            1 => (shared, (source.into(), Tag::Any)),
            _ => (shared, (source.into(), shared.into())),
        };
        let manners = [Manner::Blocking, Manner::Careful, Manner::Pending, Manner::Listed];
        let [sending, receiving] = [(); 2].map(|()| manners[plan.usize(..manners.len())]);
        let (key, is_plain) = (Key::draw(plan), plan.bool());
        Self { source, dest, tag, pattern, key, is_plain, sending, receiving }
    }

    fn send(self, stage: &Stage, list: &mut MessageList) -> Result<Option<Finish>> {
        let (Self { dest, tag, key, .. }, Stage { group, post, .. }) = (self, stage);
        let returned = move |parcel| check("a sent value", &[parcel], &[key.parcel()]);
        match (self.is_plain, self.sending) {
            (true, Manner::Blocking | Manner::Careful) => group.send(dest, tag, &key.words())?,
            (false, Manner::Blocking | Manner::Careful) => post.send(dest, tag, &key.parcel())?,
            (true, _) => {
                let pending = group.isend(dest, tag, key.words())?;
                return self.later(move |_| check("sent words", &pending.wait()?, &key.words()));
            }
            (false, Manner::Pending) => {
                let pending = post.isend(dest, tag, key.parcel())?;
                return self.later(move |_| returned(pending.wait()?));
            }
            (false, Manner::Listed) => {
                let entry = list.push(post.isend(dest, tag, key.parcel())?);
                return self.later(move |list| returned(list.take(entry)?));
            }
        }
        Ok(None)
    }

    fn receive(self, stage: &Stage, list: &mut MessageList) -> Result<Option<Finish>> {
        let ((source, tag), Stage { group, post, .. }) = (self.pattern, stage);
        match (self.is_plain, self.receiving) {
            (true, Manner::Blocking) => self.check_words(group.recv_vec(source, tag)?)?,
            (false, Manner::Blocking) => self.check_parcel(post.recv(source, tag)?)?,
            (true, Manner::Careful) => {
                let mut words = vec![0; group.probe(source, tag)?.count::<u64>()];
                let envelope = group.recv_into(&mut words, source, tag)?;
                self.check_words((words, envelope))?;
            }
            (false, Manner::Careful) => {
                let mut parcel = self.key.of(0).parcel();
                let envelope = post.recv_into(&mut parcel, source, tag)?;
                self.check_parcel((parcel, envelope))?;
            }
            (true, _) => {
                let pending = group.irecv_vec(source, tag)?;
                return self.later(move |_| self.check_words(pending.wait()?));
            }
            (false, Manner::Pending) => {
                let pending = post.irecv(source, tag)?;
                return self.later(move |_| self.check_parcel(pending.wait()?));
            }
            (false, Manner::Listed) => {
                let entry = list.push(post.irecv(source, tag)?);
                return self.later(move |list| self.check_parcel(list.take(entry)?));
            }
        }
        Ok(None)
    }

    fn later(
        self,
        finish: impl FnOnce(&mut MessageList) -> Result<()> + 'static,
    ) -> Result<Option<Finish>> {
        Ok(Some(Box::new(move |list| finish(list).with_context(|| format!("{self:?}")))))
    }

    fn check_words(self, (words, envelope): (Vec<u64>, Envelope)) -> Result<()> {
        self.check_envelope(envelope)?;
        check("received words", &words, &self.key.words())
    }

    fn check_parcel(self, (parcel, envelope): (Parcel, Envelope)) -> Result<()> {
        self.check_envelope(envelope)?;
        check("a received value", &[parcel], &[self.key.parcel()])
    }

    fn check_envelope(self, envelope: Envelope) -> Result<()> {
        let is_right = (envelope.source(), envelope.tag()) == (self.source, self.tag);
        ensure!(is_right, "it came with {envelope:?}");
        Ok(())
    }
}
