//! The variables and files of a machine: this one, or one that a test describes.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// What the search rules may look at.
#[derive(Clone, Debug, Default)]
pub struct Host {
    windows: bool,
    variables: BTreeMap<String, OsString>,
    /// `None` stands for the real file system.
    files: Option<BTreeMap<PathBuf, String>>,
}

impl Host {
    /// The machine that this process runs on.
    pub fn this() -> Self {
        let variables =
            std::env::vars_os().map(|(name, value)| (name.to_string_lossy().into_owned(), value));
        Self {
            windows: cfg!(windows),
            variables: variables.collect(),
            ..Self::default()
        }
    }

    /// A Linux machine with no variables and no files.
    pub fn linux() -> Self {
        Self {
            files: Some(BTreeMap::new()),
            ..Self::default()
        }
    }

    /// A Windows machine with no variables and no files.
    pub fn windows() -> Self {
        Self {
            windows: true,
            ..Self::linux()
        }
    }

    /// Adds a variable to a description.
    pub fn with_variable(mut self, name: &str, value: &str) -> Self {
        self.variables.insert(name.into(), value.into());
        self
    }

    /// Adds a file to a description.
    pub fn with_file(mut self, path: &str, contents: &str) -> Self {
        let path = self.path(path.into());
        self.files
            .get_or_insert_default()
            .insert(path, contents.into());
        self
    }

    pub(crate) fn is_windows(&self) -> bool {
        self.windows
    }

    pub(crate) fn variable(&self, name: &str) -> Option<String> {
        self.variables
            .get(name)
            .map(|value| value.to_string_lossy().into_owned())
    }

    pub(crate) fn variable_names(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.variables.keys().map(String::as_str)
    }

    /// The folders that a variable lists.
    pub(crate) fn folders(&self, name: &str) -> Vec<PathBuf> {
        let Some(value) = self.variables.get(name) else {
            return Vec::new();
        };
        let mut folders: Vec<PathBuf> = if self.windows {
            let list = value.to_string_lossy();
            let unquoted = list.split(';').map(|part| part.trim_matches('"'));
            unquoted.map(|part| self.path(part.into())).collect()
        } else {
            std::env::split_paths(value).collect()
        };
        // A relative entry would load libraries from whatever folder a notebook is in.
        folders.retain(|folder| folder.is_absolute() || self.windows && folder.parent().is_some());
        folders
    }

    /// The folder that a variable names, or else the usual one.
    pub(crate) fn folder_or(&self, name: &str, usual: &str) -> PathBuf {
        self.folders(name).pop().unwrap_or_else(|| usual.into())
    }

    fn path(&self, path: PathBuf) -> PathBuf {
        if self.windows {
            path.to_string_lossy().replace('\\', "/").into()
        } else {
            path
        }
    }

    pub(crate) fn exists(&self, path: impl AsRef<Path>) -> bool {
        match &self.files {
            Some(files) => files.keys().any(|file| file.starts_with(&path)),
            None => path.as_ref().exists(),
        }
    }

    pub(crate) fn read(&self, path: impl AsRef<Path>) -> Option<String> {
        match &self.files {
            Some(files) => files.get(path.as_ref()).cloned(),
            None => std::fs::read(path)
                .ok()
                .map(|bytes| String::from_utf8_lossy(&bytes).into_owned()),
        }
    }

    /// The entries of a folder whose names start with `prefix`, sorted.
    pub(crate) fn list(&self, folder: impl AsRef<Path>, prefix: &str) -> Vec<PathBuf> {
        let folder = folder.as_ref();
        let mut names: Vec<OsString> = match &self.files {
            Some(files) => files
                .keys()
                .filter_map(|file| file.strip_prefix(folder).ok()?.iter().next())
                .map(Into::into)
                .collect(),
            None => {
                let entries = std::fs::read_dir(folder).into_iter().flatten();
                entries.flatten().map(|entry| entry.file_name()).collect()
            }
        };
        names.retain(|name| name.to_string_lossy().starts_with(prefix));
        names.sort();
        names.dedup();
        names.into_iter().map(|name| folder.join(name)).collect()
    }

    /// The file that a path leads to, through all links.
    pub(crate) fn resolve(&self, path: &Path) -> PathBuf {
        match &self.files {
            Some(_) => path.into(),
            None => path.canonicalize().unwrap_or_else(|_| path.into()),
        }
    }

    /// The first program of this name on `PATH`.
    pub(crate) fn program(&self, name: &str) -> Option<PathBuf> {
        let file = if self.windows {
            format!("{name}.exe")
        } else {
            name.into()
        };
        self.folders("PATH")
            .into_iter()
            .map(|folder| folder.join(&file))
            .find(|path| self.exists(path))
    }
}

/// A path as facts hold it.
pub(crate) fn lossy(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}
