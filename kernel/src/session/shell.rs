//! Runs a `!` line. Unlike evcxr's way, this shows output as it comes and can be interrupted.

use crate::evaluator::{Links, interrupted};
use crate::os;
use crate::protocol::{Exception, Stream};
use std::io;
use std::process::{Command, ExitStatus, Stdio};

pub fn run(command: &str, links: &Links) -> Result<(), Exception> {
    let status = start_and_wait(command, links);
    links.relay.flush();
    let message = match status {
        _ if links.interrupts.is_requested() => return Err(interrupted()),
        Ok(status) if status.success() => return Ok(()),
        Ok(status) => format!("the command failed ({status})"),
        Err(error) => error.to_string(),
    };
    Err(Exception::new("ShellError", message))
}

fn start_and_wait(command: &str, links: &Links) -> io::Result<ExitStatus> {
    let mut shell = Command::new("/bin/sh");
    shell
        .args(["-c", command])
        .env("PATH", &links.user_path)
        .stdin(Stdio::null())
        .stdout(links.relay.pipe(Stream::Stdout).try_clone()?)
        .stderr(links.relay.pipe(Stream::Stderr).try_clone()?);
    os::start_in_new_group(&mut shell);
    links.interrupts.wait_for(&mut shell.spawn()?)
}
