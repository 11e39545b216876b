//! Carrying out a plan.

use std::ops::Range;

use rankwire_layout::Element;

use crate::access::{Access, with_request};
use crate::buffer::Buffer;
use crate::census::Census;
use crate::course::Course;
use crate::error::Error;
use crate::memory::{Source, Target};
use crate::plan::{LOCK_SPAN, Plan, Route, Window};
use crate::request::Request;
use crate::stats::Stats;
use crate::storage::Lock;

/// What a file keeps from call to call to save work.
#[derive(Debug, Default)]
pub(crate) struct Scratch {
    buffer: Buffer,
    pub(crate) census: Census,
}

pub(crate) fn read<T: Element>(
    mut access: Access<'_>,
    Scratch { buffer, census }: &mut Scratch,
    plan: Plan,
    atomic: bool,
    data: &mut [T],
) -> Result<Stats, Error> {
    let request = plan.request.clone();
    let mut target = Target::new(&request, data)?;
    if atomic && request.len > 0 {
        access.lock_whole(request.span(), Lock::Shared)?;
    }
    let mut done = 0;
    for Window { file, data, route } in plan {
        if route == Route::Direct {
            done += access.read(file.start, target.piece(data.clone()))? as u64;
        } else {
            let window = buffer.for_window(&file)?;
            let got = access.read(file.start, window)?;
            done = if got == window.len() {
                data.end
            } else {
                request.first_reaching(data.start, file.start + got as u64).min(data.end)
            };
            if done > data.start {
                target.copy_from(data.start..done, file.start, &window[..got]);
            }
        }
        if done < data.end {
            break;
        }
    }
    Ok(with_request(access.finish()?, done, request.len - done, census.count(&request, done)))
}

pub(crate) fn write<T: Element>(
    mut access: Access<'_>,
    Scratch { buffer, census }: &mut Scratch,
    plan: Plan,
    atomic: bool,
    data: &[T],
) -> Result<Stats, Error> {
    let request = plan.request.clone();
    let source = Source::new(&request, data)?;
    if atomic && request.len > 0 {
        access.lock_whole(request.span(), Lock::Exclusive)?;
    }
    let mut course = Course::new(plan);
    // Where the last window had its pieces, if the rest of it is zero.
    let mut on_zeros = None;
    while let Some(Window { file, data, route }) = course.next(&mut access) {
        if route == Route::Sieved {
            if !atomic && !access.lock(file.clone(), Lock::Exclusive)? {
                course.stop_sieving(data.start);
                continue;
            }
        } else if !access.holds(&file) {
            // Without a lock, a neighbour that sieves could write the old bytes back over these.
            let end = (file.start + LOCK_SPAN).min(request.span.end).max(file.end);
            access.lock(file.start..end, Lock::Exclusive)?;
        }
        if route == Route::Direct {
            access.write(file.start, source.piece(data))?;
            continue;
        }
        let window = buffer.for_window(&file)?;
        let last = on_zeros.take();
        if route == Route::Sieved {
            let got = access.read(file.start, window)?;
            on_zeros = (got == 0).then(|| Stencil::of(&request, &data, file.start, window));
            if got > 0 || on_zeros != last {
                window[got..].fill(0);
            }
        }
        source.copy_to(data, file.start, window);
        access.write(file.start, window)?;
    }
    Ok(with_request(access.finish()?, request.len, 0, census.count(&request, request.len)))
}

/// Equal for two windows of a request only if their pieces cover the same bytes of the buffer. Past
/// the end of the file, the second then finds its holes cleared by the first.
#[derive(PartialEq, Eq)]
struct Stencil {
    window: Range<*const u8>,
    /// Where the first piece starts, in the window and in the period of the view.
    start: (u64, u64),
    useful_bytes: u64,
}

impl Stencil {
    fn of(request: &Request, data: &Range<u64>, offset: u64, window: &[u8]) -> Self {
        let phase = (request.file.skip + data.start) % request.file.period();
        Self {
            window: window.as_ptr_range(),
            start: (request.offset(data.start) - offset, phase),
            useful_bytes: data.end - data.start,
        }
    }
}
