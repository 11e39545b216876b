//! Attributes, and the list of a file's contents.

use anyhow::Result;
use rankwire_hdf5::group::Group;
use rankwire_hdf5::layout::Element;
use rankwire_hdf5::{ErrorKind, Hdf5File};
use rankwire_test::mpi_test;

use crate::support::{python, refused, scratch};

#[derive(Clone, Copy, Debug, PartialEq, Element)]
struct Setting {
    level: u8,
    gain: f64,
}

#[mpi_test(ranks = 2)]
fn attributes_go_both_ways_and_text_stays_text(world: &Group) -> Result<()> {
    const TEXT: &str = "密度 <a&b> \"100%\" µm\nकिलो";
    let mut file = Hdf5File::create(world, scratch("a.h5"))?;
    file.create_group("运行/1")?;
    file.set_attribute("/", "dt", &[0.25_f32])?;
    file.set_attribute("/", "corners", &[[0, 1], [2, 3], [4, 5_i16]])?;
    file.set_attribute::<f64>("/", "none", &[])?;
    file.set_attribute("运行", "setting", &[Setting { level: 3, gain: 1.5 }])?;
    file.set_attribute("运行/1", "replaced", &[1_u8; 100_000])?;
    file.set_attribute_text("运行/1", "replaced", "plain")?;
    file.set_attribute_text("运行/1", "说明", TEXT)?;
    file.set_attribute_text("运行/1", "empty", "")?;
    file.close()?;
    python(
        world,
        r#"
import h5py
with h5py.File('a.h5', 'r+') as f:
    assert f.attrs['dt'] == 0.25 and f.attrs['dt'].dtype == 'f4' and f.attrs['dt'].shape == ()
    same(f.attrs['corners'], ramp(3, 2)); assert f.attrs['none'].shape == (0,)
    assert f['运行'].attrs['setting']['gain'] == 1.5
    assert dict(f['运行/1'].attrs) == {'replaced': b'plain', 'empty': b'', '说明': '密度 <a&b> "100%" µm\nकिलो'}
    f.attrs['swapped'] = np.array([1, -2], '>i4')
    f.attrs['names'] = ['α', 'b']
    f.attrs['fixed'] = np.array([b'ab', b'cde'])
    f.attrs['latin'] = np.bytes_(b'\xb0C')
"#,
    )?;

    let mut file = Hdf5File::open(world, scratch("a.h5"))?;
    assert_eq!(file.attribute::<f64>("/", "dt")?, [0.25]);
    assert_eq!(file.attribute::<[i16; 2]>("/", "corners")?[2], [4, 5]);
    assert_eq!(file.attribute::<i64>("/", "swapped")?, [1, -2]);
    assert_eq!(file.attribute::<f64>("/", "none")?, []);
    assert_eq!(file.attribute::<Setting>("运行", "setting")?, [Setting { level: 3, gain: 1.5 }]);
    assert_eq!(file.attribute_text("运行/1", "说明")?, TEXT);
    assert_eq!(file.attribute_texts("/", "names")?, ["α", "b"]);
    assert_eq!(file.attribute_texts("/", "fixed")?, ["ab", "cde"]);
    refused(
        world,
        file.attribute::<u32>("/", "swapped"),
        ErrorKind::WrongType,
        &["swapped", "i32", "u32"],
    );
    refused(world, file.attribute::<[i16; 4]>("/", "corners"), ErrorKind::WrongShape, &["[3, 2]"]);
    refused(world, file.attribute::<u8>("/", "names"), ErrorKind::WrongType, &["text"]);
    refused(world, file.attribute_text("/", "names"), ErrorKind::WrongShape, &["2 texts"]);
    refused(world, file.attribute_text("/", "latin"), ErrorKind::WrongType, &["UTF-8"]);
    refused(world, file.attribute_text("/", "absent"), ErrorKind::NotFound, &["a.h5", "absent"]);
    Ok(())
}

#[mpi_test(ranks = 2)]
fn an_attribute_whose_new_value_is_refused_keeps_its_old_one(world: &Group) -> Result<()> {
    // In the oldest format, an attribute has at most 64 KiB.
    python(world, "import h5py\nwith h5py.File('old.h5', 'w') as f: f.attrs['a'] = 'kept'")?;
    let mut file = Hdf5File::update(world, scratch("old.h5"))?;
    file.create_group("new")?;
    refused(
        world,
        file.set_attribute("/", "a", &[0_u8; 100_000]),
        ErrorKind::Format,
        &["too large"],
    );
    refused(
        world,
        file.set_attribute_text("/", "a", "cut\0short"),
        ErrorKind::InvalidArgument,
        &["NUL"],
    );
    file.close()?;
    python(
        world,
        "import h5py; f = h5py.File('old.h5'); assert f.attrs['a'] == 'kept' and 'new' in f",
    )
}

#[mpi_test(ranks = 2)]
fn the_list_has_shapes_types_and_axes_and_survives_odd_links(world: &Group) -> Result<()> {
    python(
        world,
        "
import h5py, netCDF4
with netCDF4.Dataset('list.nc', 'w') as f:
    f.title = 'list'
    f.createDimension('t', None); f.createDimension('x', 3)
    f.createVariable('x', 'f8', ['x'])
    v = f.createGroup('g').createVariable('v', 'i2', ['t', 'x']); v[1] = [1, 2, 3]; v.units = 'm'
with h5py.File('list.nc', 'r+') as f:
    f['g/loop'] = f['/']; f['dangling'] = h5py.SoftLink('/nowhere'); f['alias'] = h5py.SoftLink('/x')
    f['records'] = np.zeros(2, [('id', 'u8'), ('at', 'f4', (3,))]); f['type'] = np.dtype('f4')
",
    )?;
    let mut file = Hdf5File::open(world, scratch("list.nc"))?;
    let line = |it: &rankwire_hdf5::Entry| {
        format!(
            "{} {:?} {:?} {:?} {:?}",
            it.path(),
            it.shape(),
            it.item_type(),
            it.axes(),
            it.attributes()
        )
    };
    assert_eq!(
        file.list()?.iter().map(line).collect::<Vec<_>>(),
        [
            r#"/ None None None ["title"]"#,
            r#"/alias Some([3]) Some("f64") Some(["x"]) []"#,
            r#"/g None None None []"#,
            r#"/g/loop None None None ["title"]"#,
            r#"/g/v Some([2, 3]) Some("i16") Some(["t", "x"]) ["units"]"#,
            r#"/records Some([2]) Some("{id: u64, at: [f32; 3]}") None []"#,
            r#"/x Some([3]) Some("f64") Some(["x"]) []"#,
        ]
    );
    assert_eq!(file.shape("g/v")?, [2, 3]);
    Ok(())
}
