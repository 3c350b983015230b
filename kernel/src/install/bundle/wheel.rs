//! Writes one wheel: a zip archive with Python's packaging metadata.

use super::glibc;
use crate::install::files;
use crate::os;
use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use cuprite_doctor::{Version, text};
use sha2::{Digest, Sha256};
use std::borrow::Cow;
use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

/// The largest file that a package index usually takes.
const SIZE_LIMIT: u64 = 100_000_000;

pub struct Wheel {
    name: &'static str,
    /// The lines of `METADATA` after the name and the version.
    fields: String,
    /// Each file by the end of its path, which starts with the name and the version.
    entries: Vec<(String, Content)>,
}

pub enum Content {
    File(PathBuf),
    Bytes(Vec<u8>),
}

impl Content {
    fn read(&self) -> Result<Cow<'_, [u8]>> {
        Ok(match self {
            Self::Bytes(bytes) => bytes.into(),
            Self::File(path) => fs::read(path)
                .with_context(|| format!("cannot read {}", path.display()))?
                .into(),
        })
    }
}

impl Wheel {
    pub fn new(name: &'static str, summary: &str) -> Self {
        let mut wheel = Self {
            name,
            fields: String::new(),
            entries: Vec::new(),
        };
        wheel.add_field("Summary", summary);
        wheel
    }

    pub fn add_field(&mut self, name: &str, value: &str) {
        self.fields += &format!("{name}: {value}\n");
    }

    /// A program for the environment's `bin`.
    pub fn add_script(&mut self, name: &str, content: Content) {
        self.entries
            .push((format!(".data/scripts/{name}"), content));
    }

    /// A file at this path within the environment.
    pub fn add_data(&mut self, path: &Path, content: Content) {
        let entry = format!(".data/data/{}", path.display());
        self.entries.push((entry, content));
    }

    pub fn add_licence(&mut self, path: &Path, content: Content) {
        self.add_field("License-File", &path.to_string_lossy());
        let entry = format!(".dist-info/licenses/{}", path.display());
        self.entries.push((entry, content));
    }

    /// The oldest glibc with which all its programs and libraries load.
    pub fn glibc(&self) -> Result<Version> {
        let mut needed = glibc::OLDEST;
        for (_, content) in &self.entries {
            needed = needed.max(glibc::needed_by(&content.read()?)?);
        }
        Ok(needed)
    }

    /// Returns the path of the file.
    pub fn write(mut self, folder: &Path, version: &str, glibc: Version) -> Result<PathBuf> {
        let stem = format!("{}-{version}", self.name.replace('-', "_"));
        let tag = format!("py3-none-{}", glibc::platform(glibc));
        let path = folder.join(format!("{stem}-{tag}.whl"));
        self.add_metadata(version, &tag);

        let file = tempfile::Builder::new()
            .permissions(os::permissions(files::DOCUMENT))
            .tempfile_in(folder)
            .with_context(|| format!("cannot write in {}", folder.display()))?;
        self.zip(file.as_file(), &stem)?;
        let size = file.as_file().metadata()?.len();
        let described = format!("{} ({})", path.display(), text::bytes(size));
        ensure!(size < SIZE_LIMIT, "{described} is too large for an index");
        file.persist(&path)?;
        eprintln!("Wrote {described}");
        Ok(path)
    }

    fn add_metadata(&mut self, version: &str, tag: &str) {
        let Self { name, fields, .. } = self;
        let metadata = format!("Metadata-Version: 2.4\nName: {name}\nVersion: {version}\n{fields}");
        let format =
            format!("Wheel-Version: 1.0\nGenerator: cuprite\nRoot-Is-Purelib: false\nTag: {tag}\n");
        for (name, text) in [("METADATA", metadata), ("WHEEL", format)] {
            let content = Content::Bytes(text.into());
            self.entries.push((format!(".dist-info/{name}"), content));
        }
    }

    fn zip(&self, file: &File, stem: &str) -> Result<()> {
        let options = |mode| SimpleFileOptions::default().unix_permissions(mode);
        let mut zip = ZipWriter::new(BufWriter::new(file));
        let mut record = String::new();
        for (end, content) in &self.entries {
            let (name, bytes) = (format!("{stem}{end}"), content.read()?);
            let is_program = glibc::is_elf(&bytes) || bytes.starts_with(b"#!/");
            let mode = if is_program {
                files::PROGRAM
            } else {
                files::DATA
            };
            zip.start_file(&name, options(mode))?;
            zip.write_all(&bytes)?;
            let hash = BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(&bytes));
            record += &format!("{name},sha256={hash},{}\n", bytes.len());
        }
        let name = format!("{stem}.dist-info/RECORD");
        zip.start_file(&name, options(files::DATA))?;
        writeln!(zip, "{record}{name},,")?;
        Ok(zip.finish()?.flush()?)
    }
}
