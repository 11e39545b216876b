//! Where a dataset is to be read from.

use rankwire_codec::{Decode, Encode};
use rankwire_layout::Shape;

use super::addresses::{Part, Segment};
use super::variable;
use crate::error::{Result, require};
use crate::ffi::Object;

/// Records tend to be read one after the other, and all ranks wait while the root looks for one.
/// So it goes on to later ones until it has this many segments.
const SEGMENTS_AHEAD: usize = 32;

/// A dataset, or some of its records, for reading as one type of element.
#[derive(Clone, Debug, Encode, Decode)]
pub(crate) struct Located {
    path: String,
    fingerprint: u64,
    first_record: Option<usize>,
    /// That of the dataset or of a record, in elements.
    pub(crate) shape: Vec<usize>,
    /// The segments of each record. It is empty if only HDF5 can read the first.
    records: Vec<Vec<Segment>>,
}

impl Located {
    /// Fails unless the dataset has this `record`, and can be read as `element`.
    pub(crate) fn new(
        root: &Object,
        path: &str,
        record: Option<usize>,
        element: &Shape,
    ) -> Result<Self> {
        let (dataset, item) = (variable::get(root, path)?, element.innermost());
        dataset.values()?.split().1.check_fits(item)?;
        let shape = variable::shape_in(&dataset, element, record.is_some())?;
        if let Some(record) = record {
            let count = dataset.extent.shape[0];
            require!(record < count, NotFound, "it has {count} records, and so no number {record}");
        }
        let is_native = dataset.is_native(item)?;
        let mut records = Vec::new();
        if let Some(mut part) = Part::readable(dataset, record)?.filter(|_| is_native) {
            records.extend(part.locate()?);
            let most = records.first().map_or(0, |first| SEGMENTS_AHEAD / first.len().max(1));
            while record.is_some() && records.len() < most && part.advance() {
                // An error is left to the call that asks for that record.
                let Ok(Some(segments)) = part.locate() else { break };
                records.push(segments);
            }
        }
        Ok(Self {
            path: path.into(),
            fingerprint: element.fingerprint,
            first_record: record,
            shape,
            records,
        })
    }

    /// The segments for a read, if they are among these.
    pub(crate) fn segments(
        &self,
        path: &str,
        record: Option<usize>,
        element: &Shape,
    ) -> Option<&[Segment]> {
        let index = match (self.first_record, record) {
            (None, None) => 0,
            (first, record) => record?.checked_sub(first?)?,
        };
        let is_same = self.path == path && self.fingerprint == element.fingerprint;
        self.records.get(index).filter(|_| is_same).map(Vec::as_slice)
    }
}
