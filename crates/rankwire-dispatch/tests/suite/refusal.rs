//! A message that cannot be received is an error, its sender finishes, and the next is intact.

use std::marker::PhantomData;

use anyhow::Result;
use rankwire_dispatch::codec::{
    self, Decode, Decoder, Encode, Encoder, ErrorKind as Cause, Limits, Regions, Schema,
};
use rankwire_dispatch::group::{self, Group, MAX_TAG};
use rankwire_dispatch::{Dispatcher, Error, ErrorKind, Options};
use rankwire_test::mpi_test;

use crate::samples::{FORMS, LARGE, MIB, Stamped, bytes, refusal, short_parts};

/// Claims to be a `T`, and holds the bytes of a `U`.
pub struct Forged<T, U>(U, PhantomData<T>);

impl<T: Encode, U: Encode> Encode for Forged<T, U> {
    fn describe() -> Schema {
        T::describe()
    }

    fn encode<'a>(&'a self, encoder: &mut Encoder<'a>) -> Result<(), codec::Error> {
        self.0.encode(encoder)
    }
}

/// Bytes whose `Decode` forgets to lend them, or else rejects them at the very end.
struct Faulty<const LENDS: bool>(Vec<u8>);

impl<const LENDS: bool> Decode for Faulty<LENDS> {
    fn describe() -> Schema {
        <Vec<u8> as Decode>::describe()
    }

    fn decode(decoder: &mut Decoder<'_>) -> Result<Self, codec::Error> {
        Vec::decode(decoder).map(Self)
    }

    fn lend_regions<'a>(&'a mut self, regions: &mut Regions<'a>) {
        if LENDS {
            self.0.lend_regions(regions);
        }
    }

    fn finish_decode(&mut self) -> Result<(), codec::Error> {
        Err(codec::Error::custom("not to my taste"))
    }
}

#[derive(Encode, Decode)]
pub struct Chain(Option<Box<Chain>>);

impl Chain {
    pub fn new(links: usize) -> Self {
        (0..links).fold(Self(None), |chain, _| Self(Some(Box::new(chain))))
    }
}

/// Rank 0 sends `value`, which rank 1 refuses as a `T`, once blocking and once not.
fn refuse<T: Decode + Send + 'static>(
    post: &Dispatcher,
    value: &impl Encode,
    is_right: fn(&Cause) -> bool,
) -> Result<()> {
    let next = Stamped::new(0, 1, FORMS[4]);
    let receives: [&dyn Fn() -> Result<_, Error>; 2] =
        [&|| post.recv::<T>(0, 3), &|| post.irecv::<T>(0, 3)?.wait()];
    for receive in receives {
        if post.rank() == 0 {
            post.send(1, 3, value)?;
            post.send(1, 3, &next)?;
        } else {
            let Err(error) = receive() else { panic!("a {} arrived", std::any::type_name::<T>()) };
            assert!(is_right(refusal(&error)), "{error}");
            assert!(post.recv::<Stamped>(0, 3)?.0 == next);
        }
    }
    Ok(())
}

#[mpi_test(ranks = 2)]
fn a_refused_message_frees_its_sender_and_spares_the_next(world: &Group) -> Result<()> {
    let limits = [Limits::new().with_depth(1000), Limits::new().with_size(MIB)][world.rank()?];
    for options in [Options::new(), short_parts()] {
        let post = &Dispatcher::with_options(world, options.with_limits(limits))?;
        for form in FORMS {
            let wrong_type = |cause: &Cause| matches!(cause, Cause::WrongType { .. });
            refuse::<Vec<f32>>(post, &Stamped::new(0, 0, form), wrong_type)?;
        }
        for form in [(MIB, 0, 0), (0, 300, 4096)] {
            let too_large = |cause: &Cause| matches!(cause, Cause::TooLarge { limit: MIB, .. });
            refuse::<Stamped>(post, &Stamped::new(0, 0, form), too_large)?;
        }
        refuse::<Chain>(post, &Chain::new(500), |cause| matches!(cause, Cause::TooDeep { .. }))?;
        refuse::<Faulty<false>>(post, &bytes(0, 100_000), |cause| *cause == Cause::NotLent)?;
        refuse::<Faulty<true>>(post, &bytes(0, 100_000), |cause| {
            matches!(cause, Cause::Custom(_))
        })?;

        // Each kind of damage comes before a body that must still be taken off the wire.
        fn damaged<T: Encode + Decode + Send + 'static>(
            post: &Dispatcher,
            raw: impl Encode,
        ) -> Result<()> {
            [5, 100_000].into_iter().try_for_each(|len| {
                let forged = Forged::<(T, Vec<u8>), _>((&raw, bytes(0, len)), PhantomData);
                refuse::<(T, Vec<u8>)>(post, &forged, |cause| {
                    matches!(cause, Cause::Damaged { .. })
                })
            })
        }
        damaged::<bool>(post, 2_u8)?;
        damaged::<String>(post, vec![0xff_u8, 0xfe])?;
        damaged::<Vec<String>>(post, [0xff_u8, 0xff, 0xff, 0xff, 0xff, 0x7f])?;
        damaged::<Vec<u64>>(post, bytes(0, 5000))?;
    }
    Ok(())
}

#[mpi_test(ranks = 2)]
fn errors_name_their_cause_and_leave_all_as_it_was(world: &Group) -> Result<()> {
    let post = Dispatcher::new(world)?.with_label("tracks");
    if post.rank() == 0 {
        let error = post.send(1, 7, &Chain::new(200)).unwrap_err();
        assert!(matches!(error.kind(), ErrorKind::Encode(_)), "{error}");
        post.send(1, 7, &Stamped::new(0, 0, LARGE))?;
        // More than follow their heads unasked.
        for _ in 0..50 {
            drop(post.isend(1, 8, bytes(0, 80_000))?);
        }
        post.send(1, 9, "last")?;
    } else {
        let mut value = vec![1.5_f64; 10];
        let error = post.recv_into(&mut value, 0, 7).unwrap_err();
        assert_eq!(value, [1.5; 10]);
        let ErrorKind::Refused { sender: 0, tag: Some(7), size, .. } = error.kind() else {
            panic!()
        };
        let start = format!(
            "group \"all\", recv_into (tracks): refused the message of {size} bytes from rank 0 with \
             tag 7: the value is not of type `alloc::vec::Vec<f64>`"
        );
        assert!(error.to_string().starts_with(&start), "{error}");
        assert_eq!(post.recv::<String>(0, 9)?.0, "last");
        for receive in [(); 50].map(|()| post.irecv::<String>(0, 8)) {
            assert!(matches!(refusal(&receive?.wait().unwrap_err()), Cause::WrongType { .. }));
        }
    }

    let text = |error: Error| error.to_string();
    assert_eq!(
        text(post.send(2, 0, &0).unwrap_err()),
        "group \"all\", send (tracks): there is no rank 2 in a group of 2"
    );
    let invalid_tag = ErrorKind::Group(group::ErrorKind::InvalidTag(MAX_TAG + 1));
    assert_eq!(*post.irecv::<u8>(0, MAX_TAG + 1).unwrap_err().kind(), invalid_tag);
    assert!(text(Dispatcher::new(&world.none_group()).unwrap_err()).contains("not a member"));
    let differing = Options::new().with_threshold(100 + post.rank());
    let error = text(Dispatcher::with_options(world, differing).unwrap_err());
    assert!(error.contains("threshold 100") && error.contains("threshold 101"), "{error}");
    assert_eq!(post.all_gather(&post.rank())?, [0, 1]);
    Ok(())
}
