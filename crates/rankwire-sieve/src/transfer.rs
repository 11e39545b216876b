//! Carrying out a plan.

use rankwire_layout::Element;

use crate::access::{Access, with_request};
use crate::buffer::Buffer;
use crate::census::Census;
use crate::error::Error;
use crate::memory::{Source, Target};
use crate::plan::{LOCK_SPAN, Plan, Route, Window};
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
    mut plan: Plan,
    atomic: bool,
    data: &[T],
) -> Result<Stats, Error> {
    let request = plan.request.clone();
    let source = Source::new(&request, data)?;
    if atomic && request.len > 0 {
        access.lock_whole(request.span(), Lock::Exclusive)?;
    }
    while let Some(Window { file, data, route }) = plan.next() {
        if route == Route::Sieved {
            if !atomic && !access.lock(file.clone(), Lock::Exclusive)? {
                plan.stop_sieving(data.start);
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
        if route == Route::Sieved {
            let got = access.read(file.start, window)?;
            window[got..].fill(0);
        }
        source.copy_to(data, file.start, window);
        access.write(file.start, window)?;
    }
    Ok(with_request(access.finish()?, request.len, 0, census.count(&request, request.len)))
}
