//! Keeps a kernel working when its installation is upgraded or removed under it.
//!
//! The kernel reaches each part through a link in its workspace, and keeps that part's files
//! mapped. Once one has been replaced, a copy made from the mappings takes the link's place.

use crate::os::{self, MappedFile};
use anyhow::{Context, Result};
use std::fs::{self, File, Permissions};
use std::path::{Path, PathBuf};

/// Some files of one folder, as they were when the kernel started.
pub struct Held {
    folder: PathBuf,
    files: Vec<HeldFile>,
    link: PathBuf,
}

struct HeldFile {
    /// Within the folder.
    path: PathBuf,
    identity: Option<(u64, u64)>,
    permissions: Permissions,
    contents: MappedFile,
}

impl Held {
    pub fn new(folder: &Path, files: Vec<PathBuf>, link: PathBuf) -> Result<Self> {
        let hold = |path: PathBuf| {
            let whole = folder.join(&path);
            let file =
                File::open(&whole).with_context(|| format!("cannot read {}", whole.display()))?;
            Ok(HeldFile {
                path,
                identity: os::file_identity(&whole),
                permissions: file.metadata()?.permissions(),
                contents: MappedFile::new(&file)?,
            })
        };
        Ok(Self {
            folder: folder.into(),
            files: files.into_iter().map(hold).collect::<Result<_>>()?,
            link,
        })
    }

    /// Makes the link lead to the files that are held. Returns whether it had to do anything.
    pub fn mend(&self) -> Result<bool> {
        let is_link = self.link.is_symlink();
        if self.link.is_dir() && !is_link {
            return Ok(false);
        }
        if self.is_as_it_was() {
            if !is_link {
                os::symlink(&self.folder, &self.link)?;
            }
            return Ok(!is_link);
        }
        let copy = self.link.with_extension("new");
        for file in &self.files {
            let path = copy.join(&file.path);
            let _ = fs::remove_file(&path);
            fs::create_dir_all(path.parent().unwrap_or(&copy))?;
            file.contents.write_to(&path)?;
            fs::set_permissions(path, file.permissions.clone())?;
        }
        let _ = fs::remove_file(&self.link);
        fs::rename(copy, &self.link)?;
        Ok(true)
    }

    /// This runs before each cell, so it looks only at programs and shared libraries. An upgrade
    /// replaces them along with the rest.
    fn is_as_it_was(&self) -> bool {
        let is_program = |file: &&HeldFile| file.path.extension().is_none_or(|end| end == "so");
        let mut programs = self.files.iter().filter(is_program);
        programs.all(|file| os::file_identity(&self.folder.join(&file.path)) == file.identity)
    }
}
