//! Series in VTK's reader, which is ParaView's, and in the openPMD tools.

#[path = "suite/sample.rs"]
mod sample;
#[path = "suite/support.rs"]
mod support;

use anyhow::Result;
use rankwire_hdf5::group::Group;
use rankwire_hdf5::layout::Order;
use rankwire_hdf5::{Axis, Series, SeriesOptions};
use rankwire_test::mpi_test;
use support::{Part, on_root, python, scratch};

const VTK: &str = "
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkCommonCore import vtkOutputWindow, vtkStringOutputWindow
from vtkmodules.vtkCommonExecutionModel import vtkStreamingDemandDrivenPipeline as Pipeline
from vtkmodules.vtkIOHDF import vtkHDFReader
def images(name):
    complaints = vtkStringOutputWindow(); vtkOutputWindow.SetInstance(complaints)
    reader = vtkHDFReader(); reader.SetFileName(name); reader.UpdateInformation()
    # VTK takes a file of one step for an image without a time.
    for time in reader.GetOutputInformation(0).Get(Pipeline.TIME_STEPS()) or [None]:
        reader.Update() if time is None else reader.UpdateTimeStep(time)
        assert not complaints.GetOutput(), complaints.GetOutput()
        yield time, reader.GetOutput()
def values(image, name): return vtk_to_numpy(image.GetPointData().GetArray(name))
";

fn write_samples(world: &Group) -> Result<()> {
    sample::write(world, SeriesOptions::new(), &scratch("run.h5"))?;
    sample::write(world, SeriesOptions::new().with_file_per_step(true), &scratch("step.h5"))
}

#[mpi_test]
fn vtk_reads_a_time_series_of_fields(world: &Group) -> Result<()> {
    write_samples(world)?;
    let script = "
for names in [['run.h5'], [f'step_00000{step}.h5' for step in range(3)]]:
    seen = []
    for step, (time, image) in enumerate(it for name in names for it in images(name)):
        seen.append(time)
        assert image.GetDimensions() == (6, 5, 4) and image.GetBounds() == (10, 20, 2, 4, -1, -0.25)
        same(values(image, 'rho'), rho(step).ravel()); same(values(image, 'even'), [2, -1] * 60)
        same(values(image, 'E'), [[index, step, -1] for index in range(120)])
        if step == 1: same(values(image, ODD), rho(1).ravel())
    assert seen == (TIMES if len(names) == 1 else [None] * 3)
";
    python(world, &[sample::DUE, VTK, script].concat())
}

#[mpi_test]
fn vtk_puts_each_value_at_its_coordinates_whatever_the_axes(world: &Group) -> Result<()> {
    let grids: [&[(&str, usize)]; 9] = [
        &[("x", 3), ("y", 4), ("z", 5)],
        &[("y", 3), ("x", 4), ("z", 5)],
        &[("y", 3), ("z", 4), ("x", 5)],
        &[("x", 3), ("z", 4)],
        &[("y", 6)],
        &[("z", 3), ("y", 4), ("x", 1)],
        &[("z", 3), ("y", 1), ("x", 4)],
        &[("z", 1), ("y", 3), ("x", 4)],
        &[("y", 1), ("x", 1)],
    ];
    for (number, grid) in grids.into_iter().enumerate() {
        let shape: Vec<usize> = grid.iter().map(|axis| axis.1).collect();
        let axes = grid.iter().map(|&(name, len)| {
            Axis::new(name).with_origin(len as f64).with_spacing(0.5 * len as f64)
        });
        let part = Part::block::<f64>(world, &shape, Order::C)?;
        let mut series = Series::create(world, scratch(&format!("{number}.h5")))?;
        // The image is added to a series that has steps already, and that is then rewound.
        series.step(0.0)?.finish()?;
        for time in [1, 2, 3] {
            let mut step = series.step(time as f64)?;
            step.field("a", &part.selection, &part.data(|index| (index * time) as f64))
                .axes(axes.clone())
                .write()?;
            step.finish()?;
        }
        series.rewind(3)?;
        let copy = |from: &str, to: &str| Ok(std::fs::copy(scratch(from), scratch(to)).map(drop)?);
        on_root(world, || copy(&format!("{number}.h5"), &format!("{number} of three steps.h5")))?;
        series.rewind(0)?;
        let mut step = series.step(5.0)?;
        step.field("a", &part.selection, &part.data(|index| index as f64)).write()?;
        step.finish()?;
    }
    let script = "
import xarray
for name in sorted(os.listdir()):
    print(name)
    due, times = xarray.open_dataset(name, engine='netcdf4').a, []
    for time, image in images(name):
        times.append(time)
        assert image.GetNumberOfPoints() == due[0].size == len(values(image, 'a'))
        for point, value in enumerate(values(image, 'a')):
            at = {axis: it for axis, it in zip('xyz', image.GetPoint(point)) if axis in due.dims}
            same(value, due.sel(time=5 if time is None else time, **at))
    assert times == ([0, 1, 2] if 'three' in name else [None])
";
    python(world, &[VTK, script].concat())
}

#[mpi_test]
fn openpmd_reads_meshes_and_particles_and_its_validator_finds_no_error(
    world: &Group,
) -> Result<()> {
    write_samples(world)?;
    let script = "
import openpmd_api as io
from openpmd_validator import check_h5
for name in os.listdir(): assert check_h5.check_file(name)[0] == 0, name
for pattern in ['run.h5', 'step_%T.h5']:
    series = io.Series(pattern, io.Access.read_only)
    def load(component):
        chunk = component.load_chunk(); series.flush(); return chunk
    assert list(series.iterations) == [0, 1, 2]
    for step, time in enumerate(TIMES):
        iteration = series.iterations[step].open()
        assert (iteration.time, iteration.time_unit_SI, iteration.dt) == (time, 1e-15, [0, 0.5, 1][step])
        mesh = iteration.meshes['rho']
        assert mesh.axis_labels == ['z', 'y', 'x'] and mesh.grid_spacing == [0.25, 0.5, 2]
        assert mesh.grid_global_offset == [-1, 2, 10] and mesh.grid_unit_SI == 1e-3
        assert mesh.unit_dimension == [-3, 1, 0, 0, 0, 0, 0] and np.isclose(mesh.unit_SI, 1000)
        same(load(mesh), rho(step)); same(load(iteration.meshes['E']['x']), ramp(4, 5, 6))
        assert iteration.meshes['wall'].axis_labels == ['高', 's'] and len(iteration.meshes) == 4 + (step == 1)
        if step == 1:
            odd = iteration.meshes['_x5BC6__x5EA6__x20__x3C_a_x26_b_x3E__x20_100_x25_b']
            assert (odd.get_attribute('long_name'), odd.get_attribute('units')) == (ODD, ODD_UNIT)
        electrons = iteration.particles['electrons']
        assert len(iteration.particles) == 2 and electrons['position']['x'].unit_SI == 1e-6
        assert electrons['momentum'].unit_dimension == [1, 1, -1, 0, 0, 0, 0]
        same(load(electrons['position']['x']), ramp(count(step))); same(load(electrons['id']), ramp(count(step)))
        same(load(electrons['positionOffset']['y']), [0] * count(step))
";
    python(world, &[sample::DUE, script].concat())
}
