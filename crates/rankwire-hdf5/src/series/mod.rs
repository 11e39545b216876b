//! Time series of fields and particles. `docs/hdf5-format.md` shows what the files hold.

mod axis;
mod backing;
mod draft;
mod field;
mod handle;
mod netcdf;
mod openpmd;
mod options;
mod particles;
mod species;
mod step;
mod step_files;
mod timeline;
mod unit;
mod vtk;

pub use axis::Axis;
pub use field::Field;
pub use handle::Series;
pub use options::SeriesOptions;
pub use particles::Particles;
pub use step::Step;
