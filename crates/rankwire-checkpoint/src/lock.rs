//! A writer's hold on a folder.

use std::fs::{self, File, TryLockError};
use std::path::Path;

use rankwire_store::folder::sync_folder;
use rankwire_store::names::LOCK;
use rankwire_store::{Doing, Error, ErrorKind};

/// The system releases it when its holder dies. On NFS 3, a host that crashes keeps it until it
/// starts again.
#[derive(Debug)]
pub(crate) struct FolderLock(File);

impl FolderLock {
    /// Creates `folder` and its missing parents durably, and locks it.
    pub(crate) fn take(folder: &Path) -> Result<Self, Error> {
        let missing = folder.ancestors().take_while(|folder| !folder.exists()).count();
        fs::create_dir_all(folder).doing("create the folder", folder)?;
        folder.ancestors().skip(1).take(missing).try_for_each(sync_folder)?;

        let path = folder.join(LOCK);
        let file = File::options().append(true).create(true).open(&path).doing("open", &path)?;
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => {
                let message = format!(
                    "another writer is saving into {}; if none is, a host that has crashed still \
                     holds its lock: delete {}, which cannot harm the checkpoint",
                    folder.display(),
                    path.display()
                );
                Err(Error::new(ErrorKind::Busy, message))
            }
            // Without locks, the later of two writers makes the earlier one fail: see `Folder::delete`.
            Ok(()) | Err(TryLockError::Error(_)) => Ok(Self(file)),
        }
    }
}

impl Drop for FolderLock {
    fn drop(&mut self) {
        // Closing would not release it while a forked process has the descriptor.
        let _ = self.0.unlock();
    }
}
