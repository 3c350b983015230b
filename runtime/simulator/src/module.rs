//! A loaded PTX module: its kernels, its variables, and the way to launch.
#![allow(unused)]
use crate::{Error, Launch, Report};
use std::time::Duration;

pub struct Module {
    kernels: Vec<Kernel>,
}

#[derive(Clone, Debug)]
pub struct Kernel {
    pub name: String,
    pub parameters: Vec<Parameter>,
    pub static_shared_bytes: usize,
    pub uses_dynamic_shared: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Parameter {
    pub bytes: usize,
    pub align: usize,
}

impl Module {
    pub fn parse(ptx: &str) -> Result<Self, Error> {
        Err(Error::Launch("not written yet".into()))
    }
    pub fn parse_with(ptx: &str, is_users_file: &dyn Fn(&str) -> bool) -> Result<Self, Error> {
        Self::parse(ptx)
    }
    pub fn kernels(&self) -> &[Kernel] {
        &self.kernels
    }
    pub fn kernel(&self, name: &str) -> Option<&Kernel> {
        None
    }
    pub fn check(&self, kernel: &str) -> Result<(), Error> {
        Ok(())
    }
    pub fn run(&self, launch: Launch<'_>) -> Result<Report, Error> {
        todo!()
    }
    pub fn estimate(&self, launch: &Launch<'_>) -> Result<Duration, Error> {
        todo!()
    }
    pub fn read_variable(&self, name: &str) -> Option<Vec<u8>> {
        None
    }
    pub fn write_variable(&self, name: &str, bytes: &[u8]) -> Result<(), Error> {
        todo!()
    }
}
impl Clone for Module {
    fn clone(&self) -> Self {
        todo!()
    }
}
