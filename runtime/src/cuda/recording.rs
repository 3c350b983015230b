//! Records launches as a CUDA graph, which the driver then runs at one call.

use super::Gpu;
use super::ffi::{self, Handle, call, check};
use super::pacing::Rate;
use crate::core::backend::Recording;
use cudarc::driver::sys;

struct Graph {
    gpu: &'static Gpu,
    handle: Handle<sys::CUgraphExec_st>,
    rate: Rate,
}

/// A stream that only records, so that other threads go on using the GPU's own.
struct Capture(sys::CUstream);

/// `None` if the driver refuses. Then nothing has run.
pub(super) fn record(gpu: &Gpu, work: &mut dyn FnMut()) -> Option<Box<dyn Recording>> {
    gpu.stream.bind();
    let flags = sys::CUstream_flags::CU_STREAM_NON_BLOCKING as u32;
    // In this mode the work may allocate.
    let mode = sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED;
    let mut stream = std::ptr::null_mut();
    let mut handle = std::ptr::null_mut();
    // SAFETY: each call gets a handle from one before, or a pointer to a live local.
    unsafe {
        ffi::ok(call!(driver::cuStreamCreate(&mut stream, flags))).ok()?;
        let mut capture = Capture(stream);
        ffi::ok(call!(driver::cuStreamBeginCapture_v2(stream, mode))).ok()?;
        gpu.stream.divert(stream, work);
        let graph = capture.end()?;
        let status = call!(driver::cuGraphInstantiateWithFlags(&mut handle, graph, 0));
        call!(driver::cuGraphDestroy(graph));
        ffi::ok(status).ok()?;
    }
    Some(Box::new(Graph {
        gpu: gpu.for_ever(),
        handle: Handle(handle),
        rate: Rate::predictable(),
    }))
}

impl Capture {
    /// `None` if nothing is being recorded, or the recording was spoilt.
    fn end(&mut self) -> Option<sys::CUgraph> {
        let mut graph = std::ptr::null_mut();
        // SAFETY: the stream is alive, and the pointer is to a live local.
        let status = unsafe { call!(driver::cuStreamEndCapture(self.0, &mut graph)) };
        ffi::ok(status).ok().map(|()| graph)
    }
}

impl Drop for Capture {
    fn drop(&mut self) {
        // SAFETY: each handle is destroyed once.
        unsafe {
            if let Some(graph) = std::thread::panicking().then(|| self.end()).flatten() {
                call!(driver::cuGraphDestroy(graph));
            }
            call!(driver::cuStreamDestroy_v2(self.0));
        }
    }
}

impl Recording for Graph {
    unsafe fn play(&self) {
        let stream = &self.gpu.stream;
        // SAFETY: as the caller promises.
        let launch = || unsafe { call!(driver::cuGraphLaunch(self.handle.0, stream.bind())) };
        check(self.gpu.paced(&self.rate, 1.0, launch), "launching a graph");
        // A user's kernel may be among its own.
        stream.expect_text();
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        // SAFETY: it is destroyed once, and the driver lets a launch that is queued finish.
        unsafe { call!(driver::cuGraphExecDestroy(self.handle.0)) };
    }
}
