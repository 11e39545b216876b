//! How a collective begins: with an agreement of all members, unless the handle is unchecked.

use crate::address::{Source, Tag};
use crate::channel::reuse;
use crate::error::{Error, ErrorKind};
use crate::handle::{Checking, Handle};
use crate::operation::Operation;
use crate::process;
use crate::progress::wait;
use crate::protocol::proposal::{Call, LocalError, Proposal, Totals};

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
        let terms = offer.map(|largest| Totals { largest, ..Totals::default() });
        let terms = terms.map_err(|text| LocalError { text, code: 0 });
        self.propose(call, terms).map(|totals| totals.largest).map_err(|(report, _)| report)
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
        match self.propose(call, error.map_or(Ok(Totals::default()), Err)) {
            Ok(_) => outcome,
            Err((report, code)) => Err(E::from_report(report, code, outcome.err())),
        }
    }

    /// An agreement. Its error comes with the code of the lowest member that had one.
    #[inline]
    pub(crate) fn propose(
        &mut self,
        call: Call<'_>,
        terms: Result<Totals, LocalError<'_>>,
    ) -> Result<Totals, (Error, Option<u32>)> {
        // A user's code that has run since the beginning may have ended MPI.
        if self.channel.is_closing() {
            return Err((self.error(ErrorKind::Ended), None));
        }
        self.peer = call.root.map(|root| (Source::Rank(root), Tag::Any));
        self.is_collective = true;
        let terms =
            terms.map(|terms| Totals { reclaim: reuse::wants_reclaim(self.channel), ..terms });
        let verdict = self.channel.agree(&Proposal { operation: self.name, call, terms }, self);
        let totals = verdict.map_err(|rejection| {
            // The error must read the same on members that are in different operations.
            let name = if rejection.same_operation { self.name } else { "collective" };
            (self.group.error(name, rejection.kind), rejection.code)
        })?;
        if totals.reclaim {
            reuse::reclaim(self.channel, self.group.members(), reuse::KEPT, self);
        }
        call.root.map_or(Ok(()), |root| self.check_rank(root)).map_err(|error| (error, None))?;
        Ok(totals)
    }

    /// Begins a collective as the handle's mode asks. The largest offer is known only if the
    /// members have agreed.
    #[inline]
    pub(crate) fn enter(
        &mut self,
        call: Call<'_>,
        offer: Result<u64, &str>,
    ) -> Result<Option<u64>, Error> {
        match self.group.mode {
            Checking::Checked => return self.agree(call, offer).map(Some),
            Checking::Unchecked => {
                if let Some(pending) = wait::needing_progress() {
                    return Err(self.error(ErrorKind::Busy(pending)));
                }
                process::note_activity();
            }
            Checking::Agreed => {}
        }
        if let Some(root) = call.root {
            self.check_rank(root)?;
            self.peer = Some((Source::Rank(root), Tag::Any));
        }
        offer.map(|_| None).map_err(|cause| self.error(ErrorKind::InvalidArgument(cause.into())))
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
