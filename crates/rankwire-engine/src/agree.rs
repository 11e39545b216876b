//! How a collective begins: with an agreement of all members, unless the handle is unchecked.

use crate::address::{Source, Tag};
use crate::channel::reuse;
use crate::elements::Elements;
use crate::error::{Error, ErrorKind};
use crate::handle::{Checking, Handle};
use crate::operation::Operation;
use crate::process;
use crate::progress::wait;
use crate::protocol::mismatch::Rejection;
use crate::protocol::proposal::{Call, LocalError, Payload, Proposal, Totals};

/// What members have shown each other, each piece beside its rank. Empty ones are left out.
pub type Pieces = Vec<(usize, Vec<u8>)>;

/// An error that [`Operation::share`] can make every member's.
pub trait SharedError: Sized {
    /// What the other members are told.
    fn text(&self) -> String;

    /// Its kind, as a number that [`from_report`](Self::from_report) understands.
    fn code(&self) -> u32 {
        0
    }

    /// The error of a member whose agreement has failed with `report`. If that is because members
    /// had errors, `code` is that of the lowest of them. `own` is this member's, if it had one.
    fn from_report(report: Error, code: Option<u32>, own: Option<Self>) -> Self;
}

impl Operation<'_> {
    /// The agreement that begins a collective, on any handle. Each member offers a number, or says
    /// why it cannot take part. All get the largest number, or the same error.
    #[inline]
    pub fn agree(&mut self, call: Call<'_>, offer: Result<u64, &str>) -> Result<u64, Error> {
        let totals = self.propose(call, terms_of(offer), Payload::Nothing);
        totals.map(|totals| totals.largest).map_err(|(report, _)| report)
    }

    /// [`agree`](Self::agree), in which each member shows a `piece` to all. They are returned in rank
    /// order, unless a member has none or together they pass [`fused_bytes`](Self::fused_bytes).
    pub fn agree_and_gather(
        &mut self,
        call: Call<'_>,
        offer: Result<u64, &str>,
        piece: Option<&[u8]>,
    ) -> Result<(u64, Option<Pieces>), Error> {
        let payload =
            piece.map_or(Payload::TooLong, |piece| Payload::Piece(&[], Elements::of(piece)));
        let totals = self.propose(call, terms_of(offer), payload).map_err(|(report, _)| report)?;
        let pieces = self.channel.queue.result().fused().map(|fused| {
            let mut pieces =
                Vec::from_iter(fused.pieces().map(|(rank, piece)| (rank, piece.into())));
            pieces.sort_unstable_by_key(|&(rank, _)| rank);
            pieces
        });
        Ok((totals.largest, pieces))
    }

    /// The most bytes that travel with an agreement of the group.
    #[inline]
    pub fn fused_bytes(&self) -> usize {
        self.channel.pair.placement.fused_bytes
    }

    /// Returns this member's `outcome` if all make the same `call` and all have succeeded, and else
    /// an error on every member. It is one agreement, on any handle.
    pub fn share<T, E: SharedError>(
        &mut self,
        call: Call<'_>,
        outcome: Result<T, E>,
    ) -> Result<T, E> {
        let own = outcome.as_ref().err().map(|error| (error.text(), error.code()));
        let error = own.as_ref().map(|(text, code)| LocalError { text, code: *code });
        match self.propose(call, error.map_or(Ok(Totals::default()), Err), Payload::Nothing) {
            Ok(_) => outcome,
            Err((report, code)) => Err(E::from_report(report, code, outcome.err())),
        }
    }

    /// An agreement. Its error comes with the code of the lowest member that had one.
    #[inline(always)]
    pub(crate) fn propose(
        &mut self,
        call: Call<'_>,
        terms: Result<Totals, LocalError<'_>>,
        payload: Payload<'_>,
    ) -> Result<Totals, (Error, Option<u32>)> {
        // A user's code that has run since the beginning may have ended MPI.
        if self.channel.is_closing() {
            return Err((self.error(ErrorKind::Ended), None));
        }
        self.peer = call.root.map(|root| (Source::Rank(root), Tag::Any));
        self.is_collective = true;
        let terms =
            terms.map(|terms| Totals { reclaim: reuse::wants_reclaim(self.channel), ..terms });
        let proposal = Proposal { operation: self.name, call, terms, payload };
        let totals = self.channel.agree(&proposal, self).map_err(|rejection| {
            let code = rejection.code;
            (self.rejected(*rejection), code)
        })?;
        if totals.reclaim {
            self.reclaim();
        }
        call.root.map_or(Ok(()), |root| self.check_rank(root)).map_err(|error| (error, None))?;
        Ok(totals)
    }

    /// Frees spare communicators. That takes an agreement, which must not replace the last result.
    #[cold]
    fn reclaim(&self) {
        let result = self.channel.queue.result().clone();
        reuse::reclaim(self.channel, self.group.members(), reuse::KEPT, self);
        self.channel.queue.restore(result);
    }

    /// The error reads the same on members that are in different operations.
    #[cold]
    pub(crate) fn rejected(&self, rejection: Rejection) -> Error {
        let name = if rejection.same_operation { self.name } else { "collective" };
        self.group.error(name, rejection.kind)
    }

    /// Begins a collective of a handle that makes no agreement.
    #[inline]
    pub(crate) fn enter_unchecked(&mut self, root: Option<usize>) -> Result<(), Error> {
        if self.group.mode == Checking::Unchecked {
            if let Some(pending) = wait::needing_progress() {
                return Err(self.error(ErrorKind::Busy(pending)));
            }
            process::note_activity();
        }
        self.peer = root.map(|root| (Source::Rank(root), Tag::Any));
        root.map_or(Ok(()), |root| self.check_rank(root))
    }

    /// The group, with collectives that are bare MPI calls: the steps of a larger collective.
    ///
    /// # Safety
    ///
    /// As for [`Handle::unchecked`]. To keep from hanging, all members must come to these calls
    /// straight from an agreement, with no wait in between.
    pub unsafe fn agreed(&self) -> Handle {
        let mut group = self.group.clone();
        group.mode = Checking::Agreed;
        group
    }
}

/// The terms of a member that offers a number, or says why it cannot take part.
#[inline(always)]
pub(crate) fn terms_of(offer: Result<u64, &str>) -> Result<Totals, LocalError<'_>> {
    let terms = offer.map(|largest| Totals { largest, ..Totals::default() });
    terms.map_err(|text| LocalError { text, code: 0 })
}
