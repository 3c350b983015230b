//! Every call that the kernel makes to Unix, as safe functions.

use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::fs::Mode;
use rustix::io::{Errno, FdFlags};
use rustix::process::{self, Pid};
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicI32, Ordering};
use std::time::Duration;

// The environment

/// Changes this process's variables, which is sound only until the program starts a thread.
pub struct Environment {
    /// More than one under an emulator, whose threads do not read the variables.
    threads_at_start: usize,
}

impl Environment {
    /// `main` calls this before anything else.
    pub fn at_start() -> Self {
        Self {
            threads_at_start: thread_count(),
        }
    }

    pub fn set(&self, name: &str, value: impl AsRef<OsStr>) {
        self.assert_no_new_thread();
        // SAFETY: no other thread can be reading the variables.
        unsafe { std::env::set_var(name, value) };
    }

    pub fn remove(&self, name: &str) {
        self.assert_no_new_thread();
        // SAFETY: no other thread can be reading the variables.
        unsafe { std::env::remove_var(name) };
    }

    fn assert_no_new_thread(&self) {
        assert!(
            thread_count() <= self.threads_at_start,
            "the environment cannot change once a thread has started"
        );
    }
}

fn thread_count() -> usize {
    fs::read_dir("/proc/self/task").map_or(1, Iterator::count)
}

pub fn is_root() -> bool {
    process::geteuid().is_root()
}

pub fn host_name() -> String {
    let system = rustix::system::uname();
    system.nodename().to_string_lossy().into_owned()
}

// Files and folders

/// What tells a file from one that has taken its place.
pub fn file_identity(path: &Path) -> Option<(u64, u64)> {
    let metadata = path.metadata().ok()?;
    Some((metadata.dev(), metadata.ino()))
}

/// A file's contents, which last after it is deleted. It takes no descriptor, and no memory.
pub struct MappedFile(memmap2::Mmap);

impl MappedFile {
    pub fn new(file: &File) -> io::Result<Self> {
        // SAFETY: only the system reads these bytes, in `write_to`, and it reports a file that
        // has been cut short as an error.
        unsafe { memmap2::Mmap::map(file) }.map(Self)
    }

    pub fn write_to(&self, path: &Path) -> io::Result<()> {
        fs::write(path, &self.0)
    }
}

/// Runs `work` so that all users can read what it creates, whatever the user's own umask.
pub fn with_public_umask<T>(work: impl FnOnce() -> T) -> T {
    let own = process::umask(Mode::WGRP | Mode::WOTH);
    let result = work();
    process::umask(own);
    result
}

/// Permissions from a mode such as `0o644`.
pub fn permissions(mode: u32) -> fs::Permissions {
    fs::Permissions::from_mode(mode)
}

/// Whether nobody but its owner can enter a folder.
pub fn is_private(folder: &Path) -> bool {
    let others_may_enter = (Mode::XGRP | Mode::XOTH).bits();
    let metadata = folder.metadata();
    metadata.is_ok_and(|metadata| metadata.permissions().mode() & others_may_enter == 0)
}

/// Makes folders that only this user can enter.
pub fn private_folder_builder() -> fs::DirBuilder {
    let mut builder = fs::DirBuilder::new();
    builder.mode(Mode::RWXU.bits());
    builder
}

pub fn symlink(target: impl AsRef<Path>, link: impl AsRef<Path>) -> io::Result<()> {
    std::os::unix::fs::symlink(target, link)
}

/// The path of a shared library that this process has loaded, by a name such as `libc`.
pub fn loaded_library(name: &str) -> Option<PathBuf> {
    let maps = fs::read_to_string("/proc/self/maps").ok()?;
    let mut paths = maps
        .lines()
        // Source files such as `libm.rs` are mapped too, but not as code.
        .filter(|line| line.split(' ').nth(1) == Some("r-xp"))
        .filter_map(|line| Some(Path::new(&line[line.find('/')?..])));
    // Before glibc 2.34, the files have names such as `libc-2.28.so`.
    let is_named = |path: &&Path| {
        let file = path.file_name().unwrap_or_default().to_string_lossy();
        file.split(['.', '-']).next() == Some(name)
    };
    paths.find(is_named).map(Into::into)
}

// Pipes and sockets

/// The reading end, then the writing end.
pub fn pipe() -> io::Result<(File, File)> {
    let (reader, writer) = io::pipe()?;
    Ok((as_file(reader), as_file(writer)))
}

/// Two connected sockets.
pub fn socket_pair() -> io::Result<(File, File)> {
    let (near, far) = UnixStream::pair()?;
    Ok((as_file(near), as_file(far)))
}

/// A second handle to this process's standard error.
pub fn stderr_file() -> io::Result<File> {
    io::stderr().as_fd().try_clone_to_owned().map(as_file)
}

fn as_file(descriptor: impl Into<OwnedFd>) -> File {
    File::from(descriptor.into())
}

/// Lets every child process inherit a file. Returns its descriptor, for [`inherited_file`].
pub fn share_with_children(file: &File) -> io::Result<i32> {
    rustix::io::fcntl_setfd(file, FdFlags::empty())?;
    Ok(file.as_raw_fd())
}

/// A handle of our own to a file that the parent process shared.
pub fn inherited_file(descriptor: i32) -> io::Result<File> {
    // SAFETY: this takes no pointers, and fails if the descriptor is not open.
    let copy = unsafe { libc::fcntl(descriptor, libc::F_DUPFD_CLOEXEC, 0) };
    if copy < 0 {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the copy is new, so nothing else owns it.
    Ok(unsafe { File::from_raw_fd(copy) })
}

/// Waits until one of the files has bytes to read, a signal comes, or the time has passed.
pub fn wait_for_input(files: &[&File], timeout: Duration) {
    let mut polled: Vec<PollFd> = files
        .iter()
        .map(|file| PollFd::new(file, PollFlags::IN))
        .collect();
    let timeout = Timespec::try_from(timeout).ok();
    let _ = rustix::event::poll(&mut polled, timeout.as_ref());
}

/// The bytes that can be read from a pipe or socket without waiting.
pub fn read_available(mut file: &File) -> Vec<u8> {
    let count = rustix::io::ioctl_fionread(file).unwrap_or(0);
    let mut bytes = vec![0; count as usize];
    match file.read_exact(&mut bytes) {
        Ok(()) => bytes,
        Err(_) => Vec::new(),
    }
}

// Processes

/// Replaces this process with a command. It returns only if that fails.
pub fn exec(command: &mut Command) -> io::Error {
    command.exec()
}

/// The program of each process that this user may look at.
pub fn running_programs() -> Vec<PathBuf> {
    let processes = fs::read_dir("/proc").into_iter().flatten().flatten();
    processes
        .filter_map(|process| process.path().join("exe").read_link().ok())
        .collect()
}

/// This process's program, even if it has been deleted.
pub fn this_program() -> &'static Path {
    Path::new("/proc/self/exe")
}

/// The program, even if it has been deleted, of the nearest ancestor with this first argument.
pub fn program_of_ancestor(first_argument: &str) -> Option<PathBuf> {
    let mut process = PathBuf::from("/proc/self");
    loop {
        let status = fs::read_to_string(process.join("status")).ok()?;
        let parent = status.lines().find_map(|line| line.strip_prefix("PPid:"))?;
        process = Path::new("/proc").join(parent.trim());
        let line = fs::read(process.join("cmdline")).ok()?;
        if line.split(|&byte| byte == 0).nth(1) == Some(first_argument.as_bytes()) {
            return Some(process.join("exe"));
        }
    }
}

/// As [`exec`], with the name and the arguments that this process was given.
pub fn exec_in_our_place(program: &Path) -> io::Error {
    let mut arguments = std::env::args_os();
    let name = arguments.next().unwrap_or_default();
    Command::new(program).arg0(name).args(arguments).exec()
}

/// Ends this process without running exit handlers, which other threads may be using.
pub fn exit_immediately() -> ! {
    // SAFETY: this takes no pointers.
    unsafe { libc::_exit(0) }
}

pub fn process_exists(id: u32) -> bool {
    pid(id).is_some_and(|pid| process::test_kill_process(pid) != Err(Errno::SRCH))
}

/// Makes a command lead a process group of its own, whose id is its process id.
pub fn start_in_new_group(command: &mut Command) {
    command.process_group(0);
}

/// Makes this process lead a process group of its own.
pub fn lead_new_group() {
    // This fails only for the leader of a session, which leads a group already.
    let _ = process::setpgid(None, None);
}

/// Has a command killed when the thread that started it ends.
pub fn kill_with_parent_thread(command: &mut Command) {
    let ask = || process::set_parent_process_death_signal(Some(process::Signal::KILL));
    // SAFETY: this is one system call that allocates nothing, so it may run between fork and exec.
    unsafe { command.pre_exec(move || ask().map_err(io::Error::from)) };
}

fn pid(id: u32) -> Option<Pid> {
    Pid::from_raw(i32::try_from(id).ok()?)
}

// Signals

/// Sends SIGINT to a process group.
pub fn interrupt_group(group: u32) {
    signal_group(group, process::Signal::INT);
}

/// Sends SIGKILL to a process group.
pub fn kill_group(group: u32) {
    signal_group(group, process::Signal::KILL);
}

fn signal_group(group: u32, signal: process::Signal) {
    // Group 1 would mean every process that the user may signal.
    if let Some(group) = pid(group).filter(|group| !group.is_init()) {
        let _ = process::kill_process_group(group, signal);
    }
}

/// What another process has asked of this one.
pub enum Signal {
    /// SIGINT.
    Interrupt,
    /// SIGTERM or SIGHUP.
    Terminate,
}

/// The number of the last signal that has not been taken, or 0.
static CAUGHT: AtomicI32 = AtomicI32::new(0);

/// Keeps signals for [`take_signal`], so that they no longer end the process.
pub fn catch_signals() {
    extern "C" fn record(signal: i32) {
        CAUGHT.store(signal, Ordering::Relaxed);
    }
    for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP] {
        // SAFETY: the handler only stores to an atomic.
        unsafe { libc::signal(signal, record as *const () as usize) };
    }
}

/// The last signal since the previous call.
pub fn take_signal() -> Option<Signal> {
    match CAUGHT.swap(0, Ordering::Relaxed) {
        0 => None,
        libc::SIGINT => Some(Signal::Interrupt),
        _ => Some(Signal::Terminate),
    }
}
