//! The two players of a ping-pong.

use anyhow::{Result, ensure};
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, Destination, Source};
use rankwire_cases::payloads::Payload;
use rankwire_dispatch::Dispatcher;
use rankwire_dispatch::codec::{Decode, Encode};
use rankwire_group::Group;

use crate::floor::{Floor, Wait};

pub struct Pair {
    pub post: Dispatcher,
    pub floors: [(&'static str, Floor); 2],
    communicator: SimpleCommunicator,
    pub peer: usize,
    pub serves: bool,
    /// The number of pairs that play at once.
    pub count: usize,
}

impl Pair {
    pub fn new(world: &Group) -> Result<Self> {
        let (rank, size) = (world.rank()?, world.size());
        ensure!(size.is_multiple_of(2), "the suite pairs the ranks, and {size} is odd");
        let (count, communicator) = (size / 2, world.to_communicator()?);
        let (post, peer) = (Dispatcher::new(world)?, (rank + count) % size);
        Ok(Self {
            post,
            floors: [
                ("floor", Floor::new(world, peer, Wait::Blocking)?),
                ("floor-polling", Floor::new(world, peer, Wait::Polling)?),
            ],
            communicator,
            peer,
            serves: rank < count,
            count,
        })
    }

    /// One rank sends `sent`, and the other returns what it got.
    #[inline]
    pub fn play<P>(
        &self,
        sent: &P,
        got: &mut P,
        send: impl Fn(&P) -> Result<()>,
        receive: impl Fn(&mut P) -> Result<()>,
    ) -> Result<()> {
        if self.serves {
            send(sent)?;
            receive(got)
        } else {
            receive(got)?;
            send(got)
        }
    }

    pub fn reusing<P: Encode + Decode>(
        &self,
        post: &Dispatcher,
        sent: &P,
        got: &mut P,
    ) -> Result<()> {
        let receive = |got: &mut P| Ok(post.recv_into(got, self.peer, 0).map(drop)?);
        self.play(sent, got, |value| Ok(post.send(self.peer, 0, value)?), receive)
    }

    pub fn fresh<P: Payload>(&self, sent: &P, got: &mut P) -> Result<()> {
        let receive =
            |got: &mut P| Ok(self.post.recv(self.peer, 0).map(|(value, _)| *got = value)?);
        self.play(sent, got, |value| Ok(self.post.send(self.peer, 0, value)?), receive)
    }

    /// The `mpi` crate with serde.
    pub fn postcard<P: Payload>(&self, sent: &P, got: &mut P) -> Result<()> {
        let peer = self.communicator.process_at_rank(self.peer as i32);
        let send = |value: &P| Ok(postcard::to_stdvec(value).map(|bytes| peer.send(&bytes[..]))?);
        let receive = |got: &mut P| {
            *got = postcard::from_bytes(&peer.receive_vec::<u8>().0)?;
            Ok(())
        };
        self.play(sent, got, send, receive)
    }
}
