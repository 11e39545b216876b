//! Plain messages and values between random ranks, blocking and not.
//!
//! All ranks go through one list of messages in order, each starting its own end of them. So no
//! blocking call can wait for ever, and every wildcard has just one message to match.

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use rankwire_dispatch::MessageList;
use rankwire_group::{Envelope, Source, Tag};

use crate::activities;
use crate::data::{Key, Parcel, check};
use crate::items::{Item, Padded};
use crate::plain::{Receiving, Sending};
use crate::stage::Stage;

/// How one end of a value's message is done.
#[derive(Clone, Copy, Debug)]
enum Manner {
    Blocking,
    /// A receive reuses a value.
    Careful,
    Pending,
    /// It goes into the message list.
    Listed,
}

/// What a message holds, and how its two ends are done.
#[derive(Clone, Copy, Debug)]
enum Content {
    Words(Sending, Receiving),
    Padded(Sending, Receiving),
    Value(Manner, Manner),
}

#[derive(Clone, Copy, Debug)]
struct Message {
    source: usize,
    dest: usize,
    tag: u32,
    /// What the receiver asks for.
    pattern: (Source, Tag),
    key: Key,
    content: Content,
}

/// Waits for an operation, and checks its result.
type Finish = Box<dyn FnOnce(&mut MessageList) -> Result<()>>;

pub fn traffic(stage: &Stage, plan: &mut Rng) -> Result<()> {
    let count = plan.u32(..16 * stage.size as u32);
    let pause = plan.u32(..=count);
    let (mut list, mut pending) = (MessageList::new(), Vec::new());
    for number in 0..count {
        if number == pause {
            activities::interlude(stage, plan).context("with messages pending")?;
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
        let content = match plan.u8(..4) {
            0 => Content::Words(Sending::draw(plan), Receiving::draw(plan)),
            1 => Content::Padded(Sending::draw(plan), Receiving::draw(plan)),
            _ => Content::Value(manners[plan.usize(..4)], manners[plan.usize(..4)]),
        };
        Self { source, dest, tag, pattern, key: Key::draw(plan), content }
    }

    fn send(self, stage: &Stage, list: &mut MessageList) -> Result<Option<Finish>> {
        match self.content {
            Content::Words(call, _) => self.send_items::<u64>(stage, call),
            Content::Padded(call, _) => self.send_items::<Padded>(stage, call),
            Content::Value(manner, _) => self.send_value(stage, manner, list),
        }
    }

    fn receive(self, stage: &Stage, list: &mut MessageList) -> Result<Option<Finish>> {
        match self.content {
            Content::Words(_, call) => self.receive_items::<u64>(stage, call),
            Content::Padded(_, call) => self.receive_items::<Padded>(stage, call),
            Content::Value(_, manner) => self.receive_value(stage, manner, list),
        }
    }

    fn send_items<T: Item>(self, stage: &Stage, call: Sending) -> Result<Option<Finish>> {
        let rest = call.start::<T>(stage.group, self.dest, self.tag, self.key)?;
        rest.map_or(Ok(None), |rest| self.later(move |_| rest()))
    }

    fn receive_items<T: Item>(self, stage: &Stage, call: Receiving) -> Result<Option<Finish>> {
        let (source, tag) = self.pattern;
        let rest = call.start::<T>(stage.group, source, tag, self.key)?;
        self.later(move |_| self.check_envelope(rest()?))
    }

    fn send_value(
        self,
        stage: &Stage,
        manner: Manner,
        list: &mut MessageList,
    ) -> Result<Option<Finish>> {
        let (Self { dest, tag, key, .. }, post) = (self, &stage.post);
        let returned = move |parcel| check("a sent value", &[parcel], &[key.parcel()]);
        match manner {
            Manner::Blocking | Manner::Careful => post.send(dest, tag, &key.parcel())?,
            Manner::Pending => {
                let pending = post.isend(dest, tag, key.parcel())?;
                return self.later(move |_| returned(pending.wait()?));
            }
            Manner::Listed => {
                let entry = list.push(post.isend(dest, tag, key.parcel())?);
                return self.later(move |list| returned(list.take(entry)?));
            }
        }
        Ok(None)
    }

    fn receive_value(
        self,
        stage: &Stage,
        manner: Manner,
        list: &mut MessageList,
    ) -> Result<Option<Finish>> {
        let ((source, tag), post) = (self.pattern, &stage.post);
        match manner {
            Manner::Blocking => self.check_parcel(post.recv(source, tag)?)?,
            Manner::Careful => {
                let mut parcel = self.key.of(0).parcel();
                let envelope = post.recv_into(&mut parcel, source, tag)?;
                self.check_parcel((parcel, envelope))?;
            }
            Manner::Pending => {
                let pending = post.irecv(source, tag)?;
                return self.later(move |_| self.check_parcel(pending.wait()?));
            }
            Manner::Listed => {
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
