//! A job that saves and stops when Slurm warns of its time limit, and goes on from there when it is
//! submitted again. Its argument is the last step. `docs/checkpoints.md` has its batch script.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use rankwire::prelude::*;

fn main() -> ExitCode {
    rankwire::run(|world| -> anyhow::Result<()> {
        let steps: u64 = std::env::args().nth(1).map_or(Ok(1000), |text| text.parse())?;
        // After MPI has started, as MPICH sets a handler of its own.
        let warned = Arc::new(AtomicBool::new(false));
        signal_hook::flag::register(signal_hook::consts::SIGUSR1, Arc::clone(&warned))?;

        let block = Slicer::balanced([64, 64], world.size())?.block(world.rank()?);
        let part = Selection::subarray::<f64>([64, 64], block)?;
        let (mut field, mut step) = (vec![0.0_f64; part.len()], 0);
        let history = History::new(world, "restart")?.keep_last(3);
        if let Some((last, saved)) = history.open_newest()? {
            saved.read_array("field", &part, &mut field)?;
            step = last;
        }

        let (mut saving, mut stops) = (None, step >= steps);
        while !stops {
            advance(&mut field);
            step += 1;
            // The signal reaches the ranks at different times, so they must agree.
            stops = world.max(u8::from(warned.load(Ordering::Relaxed)))? == 1 || step == steps;
            if stops || step % 100 == 0 {
                let mut save = history.create(step)?.in_background();
                save.write_array("field", &part, &field)?;
                saving.replace(save.commit()?).map(|earlier| earlier.wait()).transpose()?;
            }
        }
        saving.map(|last| last.wait()).transpose()?;

        let mean = world.sum_exact(field.iter().copied())? / 4096.0;
        if world.rank()? == 0 {
            println!("stopped after step {step} of {steps}, with a mean of {mean}");
        }
        Ok(())
    })
}

/// Stands in for a solver.
fn advance(field: &mut [f64]) {
    field.iter_mut().for_each(|cell| *cell += 1.0);
    std::thread::sleep(std::time::Duration::from_millis(10));
}
