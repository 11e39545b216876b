//! The nesting limit and the guard on the stack.

use std::cell::Cell;

use rankwire_codec::hooks::read_record;
use rankwire_codec::{Decode, Encode, Error, ErrorKind, Limits};
use rankwire_codec::{from_bytes, from_bytes_with, to_bytes, to_bytes_with};

pub fn is_too_deep<T>(result: Result<T, Error>) -> bool {
    result.is_err_and(|error| matches!(error.kind(), ErrorKind::TooDeep { .. }))
}

#[test]
fn sender_and_receiver_stop_at_the_same_depth() {
    #[derive(Encode, Decode)]
    struct Chain(Option<Box<Chain>>);
    let chain = |boxes| (0..boxes).fold(Chain(None), |next, _| Chain(Some(Box::new(next))));
    assert!(from_bytes::<Chain>(&to_bytes(&chain(128)).unwrap()).is_ok());
    assert!(is_too_deep(to_bytes(&chain(129))));

    let limits = Limits::new().with_depth(129);
    let bytes = to_bytes_with(&chain(129), limits).unwrap();
    assert!(is_too_deep(from_bytes::<Chain>(&bytes)));
    assert!(from_bytes_with::<Chain>(&bytes, limits).is_ok());
}

#[test]
fn large_frames_are_stopped_before_the_stack_ends() {
    #[derive(Decode)]
    struct Heavy {
        _block: Option<[u8; 16 << 10]>,
        _next: Option<Box<Heavy>>,
    }
    // A hundred levels are within the nesting limit, and their frames beyond this stack.
    let thread = std::thread::Builder::new().stack_size(1536 << 10).spawn(|| {
        let chain = |levels| [[0, 1].repeat(levels), vec![0, 0]].concat();
        assert!(read_record::<Heavy>(&mut &chain(2)[..], Limits::new()).is_ok());
        assert!(is_too_deep(read_record::<Heavy>(&mut &chain(100)[..], Limits::new())));
    });
    thread.unwrap().join().unwrap();
}

#[test]
fn a_boxed_array_never_passes_over_the_stack() {
    let value: Box<[u8; 4 << 20]> = vec![7; 4 << 20].try_into().unwrap();
    assert!(from_bytes(&to_bytes(&value).unwrap()) == Ok(value));
}

#[test]
fn a_cycle_of_references_is_an_error() {
    #[derive(Encode)]
    struct Node<'a>(Cell<Option<&'a Node<'a>>>);
    let node = Node(Cell::new(None));
    node.0.set(Some(&node));
    assert!(is_too_deep(to_bytes(&node)));
}
