//! Descriptions and values that no program wrote end quickly, in an error that names the cause.

use rankwire_codec::hooks::{Conversion, Description, Leaf, Step, Walk};
use rankwire_codec::{Decode, Error, Limits};

#[derive(Debug, Decode)]
#[rankwire(removed = "gone")]
struct Nothing {}

fn leaves(text: &str, bytes: &[u8]) -> Result<String, Error> {
    let description = Description::parse(text)?;
    let (mut walk, mut leaves) = (Walk::new(&description, bytes), Vec::<Leaf<'_>>::new());
    while let Some((_, step)) = walk.step()? {
        if let Step::Leaf(leaf) = step {
            leaves.push(leaf);
        }
    }
    Ok(format!("{leaves:?}"))
}

/// Passes over `bytes` as a removed field of the type `text`, which the struct `#0` encloses.
fn skip(text: &str, mut bytes: &[u8]) -> Result<Nothing, Error> {
    Conversion::new(&format!("{{gone:{text}}}"))?.read_record(&mut bytes, Limits::new())
}

#[track_caller]
fn fails<T: std::fmt::Debug>(outcome: Result<T, Error>, phrase: &str) {
    let text = outcome.unwrap_err().to_string();
    assert!(text.contains(phrase), "{text}");
}

/// Structs numbered from `first`, each of which has the next twice, down to `core`.
fn doubling(first: usize, levels: usize, core: &str) -> String {
    let twice = |inner, number| format!("{{a:{inner},b:#{}}}", number + 1);
    (first..first + levels).rev().fold(core.to_owned(), twice)
}

#[test]
fn an_invalid_description_is_refused_with_its_position() {
    for (text, phrase) in [
        ("", "a type at byte 0"),
        ("u7", "a type at byte 0"),
        ("u8,", "the end at byte 2"),
        ("{a:u8", "`,` at byte 5"),
        ("{a:u8,}", "a type at byte 6"),
        ("{a:#1}", "an earlier struct or enum"),
        ("<A:u8>", "`(` at byte 3"),
        ("(0:u8)", "a type at byte 0"),
        ("[u8;01]", "a number at byte 4"),
        ("[u8;18446744073709551616]", "a number at byte 4"),
        ("map[u8]", "`,` at byte 6"),
        ("ndarray[u8]", "`;` at byte 10"),
        ("@1:μ()", "a whole name"),
        ("@18446744073709551615:a()", "a whole name"),
    ] {
        fails(Description::parse(text), phrase);
    }
}

#[test]
fn a_description_is_parsed_up_to_its_limits() {
    let nested = |depth| format!("{}u8{}", "[".repeat(depth), "]".repeat(depth));
    assert_eq!(leaves(&nested(512), &[0]).unwrap(), "[]");
    fails(Description::parse(&nested(513)), "nests more than 512");
    fails(Description::parse(&"<A:(".repeat(1 << 20)), "nests more than 512");
    let wide = |len: usize| format!("{{{}a:u8}}", "abc:u16,".repeat(len / 8 - 1));
    assert_eq!(Description::parse(&wide(4 << 20)).unwrap().node(0).parts.len(), 1 << 19);
    fails(Description::parse(&wide((4 << 20) + 8)), "the limit is 4194304");
}

#[test]
fn parts_that_take_no_bytes_are_not_unfolded() {
    fails(leaves("{a:#0}", &[]), "take no bytes");
    fails(skip("{a:#1}", &[]), "take no bytes");
    fails(leaves("[{};18446744073709551615]", &[]), "take no bytes");
    fails(leaves(&doubling(0, 200, "{}"), &[]), "take no bytes");
    skip("[[{};18446744073709551615];18446744073709551615]", &[]).unwrap();
    skip(&doubling(1, 200, "{}"), &[]).unwrap();
    // `#2` takes no bytes either, but lies on a cycle, which hides that.
    let hidden = format!("{{a:{{a:[{{a:#2}};0]}},b:{}}}", doubling(4, 200, "{a:#3}"));
    fails(skip(&hidden, &[]), "take no bytes");
    let units = crate::changes::record(&vec![(); 100_000]);
    assert_eq!(leaves("[{}]", &units).unwrap(), "[]");
}

#[test]
fn huge_sizes_counts_and_depths_are_refused() {
    fails(skip(&doubling(1, 200, "{a:u8}"), &[0; 99]), "bytes are needed");
    fails(skip("[u64;2305843009213693952]", &[]), "bytes are needed");
    let count = [0xfe, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 1];
    for text in ["[{}]", "map[{},{}]", "str", "ndarray[u8;dyn]"] {
        fails(leaves(text, &count), "bytes are needed");
        fails(skip(text, &count), "bytes are needed");
    }
    fails(leaves("<A:(0:#0)>", &[0; 100_000]), "nests more than 4096");
}

#[test]
fn a_long_chain_of_references_is_planned_without_recursion() {
    #[derive(Debug, Decode)]
    #[rankwire(removed = "chain")]
    struct Link {
        #[rankwire(default)]
        next: Vec<Link>,
    }
    const LEN: usize = 50_000;
    let links: String = (1..LEN).map(|number| format!(",{{next:[#{}]}}", number + 1)).collect();
    let stored = format!("{{chain:{{{{}}{links}}},next:[#{}]}}", LEN + 1);
    let conversion = Conversion::<Link>::new(&stored).unwrap();
    let link = conversion.read_record(&mut &[0; LEN][..], Limits::new()).unwrap();
    assert!(link.next.is_empty());
}

#[test]
fn a_walk_checks_what_it_reads() {
    let read = leaves("{a:i16,b:<A:(),B:(0:bool)>,c:[char]}", &[0xfe, 0xff, 1, 1, 2, 65, 0, 0, 0]);
    assert_eq!(read.unwrap(), "[Signed(-2), Bool(true), Char('A')]");
    for (text, bytes, phrase) in [
        ("bool", &[2][..], "invalid bool"),
        ("char", &[0, 0xd8, 0, 0], "invalid char"),
        ("str", &[2, 0xff], "invalid string"),
        ("duration", &[0xff; 12], "invalid Duration"),
        ("<>", &[0], "variant 0 of an enum that has 0"),
        ("[u8]", &[3, 0], "marked as a region"),
        ("[{}]", &[2, 1], "padding"),
        ("ndarray[u8;2]", &[0, 0], "wrong number of axes"),
        ("u8", &[0, 0], "1 bytes follow"),
    ] {
        fails(leaves(text, bytes), phrase);
    }
}
