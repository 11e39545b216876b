//! Continuing a series, and taking steps back.

use anyhow::Result;
use rankwire_hdf5::ErrorKind::{self, Busy, Format, InvalidArgument, NotFound};
use rankwire_hdf5::group::Group;
use rankwire_hdf5::layout::Order;
use rankwire_hdf5::{Hdf5File, Series, SeriesOptions, Step};
use rankwire_test::mpi_test;

use crate::support::{Part, on_root, python, refused, scratch};

/// Begins a step whose field is a ramp from its time on.
fn begin<'a>(group: &Group, series: &'a mut Series, time: usize) -> Result<Step<'a>> {
    let part = Part::block::<f64>(group, &[5, 7], Order::C)?;
    let mut step = series.step(time as f64)?;
    step.field("a", &part.selection, &part.data(|index| (index + time) as f64)).write()?;
    step.particles("ions")
        .column("position/x", &vec![0.5; usize::from(group.rank()? == 0) * time])
        .write()?;
    Ok(step)
}

fn add(group: &Group, series: &mut Series, times: impl IntoIterator<Item = usize>) -> Result<()> {
    times.into_iter().try_for_each(|time| Ok(begin(group, series, time)?.finish()?))
}

const CHECK: &str = "
import glob, h5py
for names in [['run.h5'], sorted(glob.glob('run_0*'))]:
    files = [h5py.File(name) for name in names]
    for path in ['time', 'VTKHDF/Steps/Values']: same(np.concatenate([f[path] for f in files]), TIMES)
    same(np.concatenate([f['a'] for f in files]), [ramp(5, 7) + time for time in TIMES])
    assert sum(f['VTKHDF/Steps'].attrs['NSteps'] for f in files) == len(TIMES)
    steps = {int(number): step for f in files for number, step in f['data'].items()}
    assert sorted(steps) == list(range(len(TIMES)))
    for number, time in enumerate(TIMES):
        assert steps[number].attrs['time'] == time == len(steps[number]['particles/ions/position/x'])
        assert steps[number].attrs['timeUnitSI'] == 1e-3
        same(steps[number]['meshes/a'], ramp(5, 7) + time)
";

fn both() -> [SeriesOptions; 2] {
    [false, true].map(|separate| SeriesOptions::new().with_file_per_step(separate))
}

#[mpi_test]
fn a_series_goes_on_from_any_step_on_other_ranks(world: &Group) -> Result<()> {
    let path = &scratch("run.h5");
    for options in both() {
        on_root(world, || {
            let alone = world.self_group()?;
            // Nothing of an older and longer series may stay.
            add(&alone, &mut options.create(&alone, path)?, 50..65)?;
            add(&alone, &mut options.clone().with_time_unit("ms").create(&alone, path)?, 0..12)
        })?;
        let mut series = options.resume(world, path)?;
        assert_eq!((series.step_count(), series.last_time()), (12, Some(11.0)));
        refused(world, series.rewind(13), NotFound, &["12 steps", "13"]);
        series.rewind(3)?;
        assert_eq!((series.step_count(), series.last_time()), (3, Some(2.0)));
        add(world, &mut series, [20, 21, 22])?;
        drop(series);

        let mut series = options.resume(world, path)?;
        series.rewind_to_time(21.0)?;
        add(world, &mut series, [30])?;
        series.close()?;
    }
    python(world, &["TIMES = [0, 1, 2, 20, 21, 30]", CHECK].concat())
}

#[mpi_test(ranks = 2)]
fn a_step_that_is_not_finished_leaves_no_trace(world: &Group) -> Result<()> {
    for options in both() {
        let mut series = options.with_time_unit("ms").resume(world, scratch("run.h5"))?;
        drop(begin(world, &mut series, 7)?);
        add(world, &mut series, [1])?;
        std::mem::forget(begin(world, &mut series, 8)?);
        add(world, &mut series, [2])?;
        std::mem::forget(begin(world, &mut series, 9)?);
        series.close()?;
    }
    python(world, &["TIMES = [1, 2]; assert len(os.listdir()) == 3", CHECK].concat())
}

#[mpi_test(ranks = 2)]
fn others_read_the_finished_steps_while_one_is_in_progress(world: &Group) -> Result<()> {
    let mut series = Series::create(world, scratch("run.h5"))?;
    add(world, &mut series, [0])?;
    let step = begin(world, &mut series, 1)?;
    python(world, "import h5py; same(h5py.File('run.h5')['a'], [ramp(5, 7)])")?;
    Ok(step.finish()?)
}

#[mpi_test(ranks = 2)]
fn a_second_writer_is_kept_out(world: &Group) -> Result<()> {
    let path = &scratch("run.h5");
    for options in both() {
        let mut series = options.create(world, path)?;
        let step = begin(world, &mut series, 1)?;
        refused(world, options.resume(world, path), Busy, &["open for writing"]);
        step.finish()?;
        series.close()?;
    }
    let series = Series::resume(world, path)?;
    let append =
        "import h5py\ntry: h5py.File('run.h5', 'a'); assert False\nexcept BlockingIOError: pass";
    python(world, append)?;
    series.close()?;

    // That is the lock of h5py's writer.
    let other = std::fs::File::open(path)?;
    on_root(world, || Ok(other.lock()?))?;
    refused(world, Hdf5File::create(world, path), Busy, &["open for writing"]);
    other.unlock()?;
    assert_eq!(Series::resume(world, path)?.step_count(), 1);
    Ok(())
}

#[mpi_test(ranks = 2, timeout = 30)]
fn a_member_that_drops_its_step_holds_up_nobody(world: &Group) -> Result<()> {
    for options in both() {
        let mut series = options.create(world, scratch("run.h5"))?;
        let step = begin(world, &mut series, 1)?;
        let outcome = if world.rank()? == 0 {
            step.finish()
        } else {
            drop(step);
            series.step(2.0).map(drop)
        };
        refused(world, outcome, ErrorKind::Group, &["finish", "step"]);
        add(world, &mut series, [3])?;
        assert_eq!(series.step_count(), 1);
        series.close()?;
    }
    Ok(())
}

#[mpi_test(ranks = 2)]
fn only_steps_are_removed_and_a_gap_hides_none(world: &Group) -> Result<()> {
    let ([_, separate], path) = (both(), &scratch("run.h5"));
    let mut series = separate.create(world, path)?;
    add(world, &mut series, 0..5)?;
    python(world, "os.rename('run_000003.h5', 'moved.h5')")?;
    series.rewind_to_time(1.5)?;
    assert_eq!((series.step_count(), series.last_time()), (2, Some(1.0)));
    series.close()?;

    Series::create(world, scratch("run_20240131.h5"))?.close()?;
    refused(world, separate.create(world, path), Format, &["run_20240131.h5", "no step"]);
    python(world, "assert len(os.listdir()) == 4")
}

#[mpi_test(ranks = 1)]
fn a_position_in_an_unknown_unit_is_not_in_metres(world: &Group) -> Result<()> {
    let mut series = Series::create(world, scratch("run.h5"))?;
    let mut step = series.step(0.0)?;
    step.particles("stars").column("position/x", &[8.2]).unit("kpc").write()?;
    step.finish()?;
    let dimension = "h5py.File('run.h5')['data/0/particles/stars/position'].attrs['unitDimension']";
    python(world, &format!("import h5py; assert not {dimension}.any()"))
}

#[mpi_test(ranks = 2)]
fn only_a_series_of_the_same_kind_is_resumed(world: &Group) -> Result<()> {
    let [one, separate] = both();
    Hdf5File::create(world, scratch("plain.h5"))?.close()?;
    refused(world, one.resume(world, scratch("plain.h5")), Format, &["plain.h5", "no series"]);

    let mut series = separate.create(world, scratch("100%T.h5"))?;
    add(world, &mut series, 0..3)?;
    series.close()?;
    refused(world, one.resume(world, scratch("100%T_000001.h5")), Format, &["fileBased"]);
    let in_seconds = separate.clone().with_time_unit("s");
    refused(
        world,
        in_seconds.resume(world, scratch("100%T.h5")),
        InvalidArgument,
        &["unit of time"],
    );

    // Files whose names are merely similar are not the series' own, and its early ones may be gone.
    python(world, "os.rename('100%T_000000.h5', '100%T_9.h5'); open('100%T_000009.h5.bak', 'w')")?;
    assert_eq!(separate.resume(world, scratch("100%T.h5"))?.step_count(), 3);
    separate.create(world, scratch("100%T.h5"))?.close()?;
    python(
        world,
        "assert sorted(os.listdir()) == ['100%T_000009.h5.bak', '100%T_9.h5', 'plain.h5']",
    )
}
