//! Headers that other programs write, with NumPy as the judge of each.

use anyhow::Result;
use rankwire_file::SharedFile;
use rankwire_file::group::Group;
use rankwire_file::layout::{Element, Order};
use rankwire_test::mpi_test;

use super::{block_of, check, numpy};
use crate::{refused, scratch};

/// `write` puts any text before the bytes of an array, and `header` fills in the usual text.
const WRITE: &str = r#"
import struct
def write(name, text, array=count(2, 2).astype('<f8'), version=1):
    text = text if isinstance(text, bytes) else text.encode('utf8' if version == 3 else 'latin1')
    length = struct.pack('<H' if version == 1 else '<I', len(text))
    open(name, 'wb').write(b'\x93NUMPY' + bytes([version, 0]) + length + text + array.tobytes())
def header(descr="'<f8'", order='False', shape='(2, 2)'):
    return f"{{'descr': {descr}, 'fortran_order': {order}, 'shape': {shape}, }}\n"
"#;

#[mpi_test(ranks = 2)]
fn every_spelling_that_numpy_loads_is_read(world: &Group) -> Result<()> {
    let script = r#"
for name, text in dict(
    python2=header(shape='(2L, 2L)'),
    unicode="{u'descr': u'<f8', u'fortran_order': False, u'shape': (2, 2)}",
    tight='{"shape":(2,2,),"fortran_order":False,"descr":"<f8"}',
    lines="  {'descr': '<f8', # a comment with ' and (\r\n\t'fortran_order': \\\n False,\n'shape': (2,\n2)}  \n",
    numbers=header(shape='(+0x2, 0b1_0)'), brackets='(' + header("('<f8')", '(False)', '(((2), 2))') + ')',
    strings=header(r"'\x3c' r'f' '''\70'''"), twice="{'shape': (9,), " + header()[1:],
    scalar=header("('<f8', ())"), code=header("'<d'"),
).items():
    write(name, text)
    assert np.array_equal(np.load(name), count(2, 2)), name
"#;
    numpy(world, &[WRITE, script].concat())?;
    for name in "python2 unicode tight lines numbers brackets strings twice scalar code".split(' ')
    {
        check(world, name, (&[2, 2], Order::C), |index| index as f64)?;
    }
    Ok(())
}

#[mpi_test(ranks = 1)]
fn every_name_of_a_number_means_what_it_does_in_numpy(world: &Group) -> Result<()> {
    let script = r#"
names = [order + code for order in ['', '<', '>', '=', '|'] for code in [*'?bBhHiIlLqQpPfdFD', 'b1', 'i2', 'f8']]
names += '''bool byte ubyte short ushort intc uintc int uint int_ intp uintp longlong ulonglong single double float
    csingle cdouble complex int8 int16 int32 int64 uint8 uint16 uint32 uint64 float32 float64 complex64 complex128'''.split()
with open('index', 'w') as index:
    for number, name in enumerate(names):
        write(str(number), header(repr(name)), (count(2, 2) % 2).astype(name))
        found = np.load(str(number)).dtype
        print(number, found.kind + str(found.itemsize), file=index)
"#;
    numpy(world, &[WRITE, script].concat())?;
    let index = std::fs::read_to_string(scratch("index"))?;
    assert!(index.lines().count() > 100);
    for (name, code) in index.lines().filter_map(|line| line.split_once(' ')) {
        macro_rules! by_code {
            ($($code:pat => $type:ty),*) => {
                match code {
                    $($code => check(world, name, (&[2, 2], Order::C), |at| <$type>::from(at % 2 == 1))?,)*
                    "c8" => check(world, name, (&[2, 2], Order::C), |at| num_complex::Complex32::from((at % 2) as f32))?,
                    _ => check(world, name, (&[2, 2], Order::C), |at| num_complex::Complex64::from((at % 2) as f64))?,
                }
            };
        }
        by_code!(
            "i1" => i8, "i2" => i16, "i4" => i32, "i8" => i64, "b1" | "u1" => u8, "u2" => u16,
            "u4" => u32, "u8" => u64, "f4" => f32, "f8" => f64
        );
    }
    Ok(())
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Element)]
struct Pair {
    f0: u8,
    f1: [i16; 2],
}

#[mpi_test(ranks = 2)]
fn every_spelling_of_a_struct_that_numpy_loads_is_read(world: &Group) -> Result<()> {
    let script = r#"
pairs = np.array([(n, (n, -n)) for n in range(4)], 'u1, (2,)>i2').reshape(2, 2)
for name, descr in dict(
    lists="[['f0', 'B'], ['f1', '>h', [2]]]", python2="[(u'f0', '|u1'), ('f1', '>i2', (2L,))]",
    length="[('f0', 'u1', ()), ('f1', '>i2', 2)]", inner="[('', 'V0'), ('f0', 'u1'), ('f1', ('>i2', (2,)))]",
    titles=r"[((1.5e-3, 'f0'), 'u1'), (('it\'s \u00e9', 'f1'), '>i2', (2,))]", commas="'u1, (2,)>i2'",
    repeats="'B,2>h'",
).items():
    write(name, header(descr), pairs)
    found = np.load(name)
    assert all(np.array_equal(found[field], pairs[field]) for field in ['f0', 'f1']), name
"#;
    numpy(world, &[WRITE, script].concat())?;
    for name in ["lists", "python2", "length", "inner", "titles", "commas", "repeats"] {
        let pair = |at: usize| Pair { f0: at as u8, f1: [at as i16, -(at as i16)] };
        check(world, name, (&[2, 2], Order::C), pair)?;
    }
    Ok(())
}

/// A parser that backtracks, or takes quadratic time, runs into the timeout of this test.
#[mpi_test(ranks = 2, timeout = 30)]
fn what_numpy_refuses_is_refused_for_its_cause(world: &Group) -> Result<()> {
    let script = r#"
many = ''.join(f"('{n}','b')," for n in range(70000))
for name, text in dict(
    braces='{' * 15 + ' ' * 90 + '\n', closed='{' * 15 + '}' * 15, deep=header(shape='(' * 5000),
    signs=header(shape='(' + '-' * 60000 + '2, 2)'), blank='', listed='[1]', unclosed=header()[:-2],
    quote=header("'<f8"), trailing=header() + 'x', zeros=header() + '\0\0', escape=header(r"'\xf'"),
    keyless="{'descr': '<f8', 'shape': (2, 2)}", extra="{'unit': 'm', " + header()[1:],
    lower=header(order='false'), number=header(order='0'), bare=header(shape='(4)'), square=header(shape='[2, 2]'),
    real=header(shape='(2.0, 2)'), octal=header(shape='(02, 2)'), negative=header(shape='(-2, -2)'),
    digits=header(shape='(' + '9' * 60000 + ',)'), hollow=header(str([('a', 'f8', (2**40,))])),
    unknown=header("'<f7'"), prefixed=header("'<float64'"), none=header('None'), stub=header("[('a',)]"),
    array=header("('<f8', (2,))", shape='(2,)'), object=header("[('a', [('b', '|O')])]"),
    repeated=header('[' + many + "('7','b')]"), lengths=header(shape='(' + '1,' * 500000 + '5)'),
    name=header(repr('x' * 500000)), utf8=header("[('?', '<f8')]").encode().replace(b'?', b'\xe9'),
    shapeless=header("[('a', '<f8', [])]"), suffix=header(shape='(2L, 2L)'),
).items():
    write(name, text, version=3 if name in ['utf8', 'suffix'] else 2)
    try: np.load(name)
    except Exception: continue
    raise AssertionError(name)
"#;
    numpy(world, &[WRITE, script].concat())?;
    let (part, before) = block_of(world, (&[2, 2], Order::C), |_| 7.0)?;
    for (name, phrase) in [
        ("braces", "damaged: expected a value at character 106, but it ends"),
        ("closed", "damaged: expected `:`"),
        ("deep", "nests more than 200 deep"),
        ("signs", "damaged: expected a number"),
        ("blank", "damaged: expected a value"),
        ("listed", "no dictionary"),
        ("unclosed", "but it ends"),
        ("quote", "damaged: expected `,` or `}`"),
        ("trailing", "expected the end"),
        ("zeros", r#"but found "\0\0""#),
        ("escape", "2 hexadecimal digits"),
        ("keyless", "no 'fortran_order'"),
        ("extra", "unknown key 'unit'"),
        ("lower", "but found \"false"),
        ("number", "'fortran_order' is neither True nor False"),
        ("bare", "'shape' is no tuple"),
        ("square", "'shape' is no tuple"),
        ("real", "no whole number"),
        ("octal", "but found \"02"),
        ("negative", "negative length -2"),
        ("digits", "too large"),
        ("hollow", "cut short"),
        ("unknown", "unknown type '<f7'"),
        ("prefixed", "unknown type '<float64'"),
        ("none", "neither a string nor a list"),
        ("stub", "a name, a type and perhaps a shape"),
        ("array", "is itself an array"),
        ("object", "pickled"),
        ("repeated", "two fields named '7'"),
        ("lengths", "cut short"),
        ("name", "unknown type 'xxx"),
        ("utf8", "UTF-8"),
        ("shapeless", "no whole number"),
        ("suffix", "but found \"2L"),
    ] {
        let mut data = before.clone();
        let outcome = SharedFile::open(world, scratch(name))?.read_npy_all(&part, &mut data);
        let error = refused(world, outcome, &[&format!("{name}: "), phrase]);
        assert!(data == before && error.to_string().len() < 1000, "{name}");
    }
    Ok(())
}
