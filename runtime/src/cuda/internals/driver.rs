//! The driver of a simulated card. Each call has finished by the time that it returns.
//!
//! The functions are as safe as the driver's own: their pointers must be what CUDA documents.

use super::{LAUNCHES, Launched};
use crate::core::lock;
use crate::cuda::ffi::{SUCCESS, Status};
use cudarc::driver::sys::CUdevice_attribute as Attribute;
use cuprite_simulator::{Buffer, Error, Launch, Module, Parameter};
use std::cell::RefCell;
use std::ffi::{CStr, c_char, c_void};
use std::slice;
use std::sync::Mutex;

/// New memory holds this, so that a kernel that counts on zeros fails.
const JUNK: u8 = 0xa5;
const FREE_BYTES: usize = 1 << 30;

/// Allocation `i` is at `Buffer::address(i)`. Holding the lock stands for the card's one stream.
static MEMORY: Mutex<Vec<Vec<u8>>> = Mutex::new(Vec::new());

type Loaded = Result<Module, Error>;

struct Function {
    module: &'static Loaded,
    name: String,
}

type Graph = Vec<Box<dyn Fn()>>;

thread_local!(static CAPTURED: RefCell<Option<Graph>> = const { RefCell::new(None) });

pub(super) fn function(name: &str) -> *mut c_void {
    match name {
        "cuDeviceGetAttribute" => attribute as _,
        "cuMemGetInfo_v2" => memory_info as _,
        "cuMemAlloc_v2" => allocate as _,
        "cuMemFree_v2" => free as _,
        "cuMemHostAlloc" => allocate_on_host as _,
        "cuMemcpyHtoDAsync_v2" => upload as _,
        "cuMemcpyDtoHAsync_v2" => download as _,
        "cuMemsetD8Async" => fill as _,
        "cuModuleLoadData" => load as _,
        "cuModuleGetFunction" => find as _,
        "cuLaunchKernel" => launch as _,
        "cuStreamCreate" => create_stream as _,
        "cuStreamBeginCapture_v2" => begin_capture as _,
        "cuStreamEndCapture" => end_capture as _,
        "cuGraphInstantiateWithFlags" => instantiate as _,
        "cuGraphLaunch" => launch_graph as _,
        "cuGraphDestroy" | "cuGraphExecDestroy" => succeed as _,
        // With one device and nothing ever queued, handles can stay null, and times zero.
        "cuDeviceGet" | "cuDevicePrimaryCtxRetain" | "cuCtxSetCurrent" => succeed as _,
        _ if name.starts_with("cuStream") || name.starts_with("cuEvent") => succeed as _,
        _ => panic!("the simulated card lacks {name}"),
    }
}

extern "C" fn succeed() -> Status {
    SUCCESS
}

extern "C" fn create_stream(stream: &mut usize) -> Status {
    *stream = 1;
    SUCCESS
}

extern "C" fn begin_capture() -> Status {
    CAPTURED.set(Some(Vec::new()));
    SUCCESS
}

extern "C" fn end_capture(_stream: usize, graph: &mut *const Graph) -> Status {
    *graph = Box::leak(Box::new(CAPTURED.take().unwrap_or_default()));
    SUCCESS
}

extern "C" fn instantiate(instance: &mut *const Graph, graph: *const Graph) -> Status {
    *instance = graph;
    SUCCESS
}

extern "C" fn launch_graph(graph: &Graph) -> Status {
    note("graph", Ok(Vec::new()));
    graph.iter().for_each(|work| work());
    SUCCESS
}

/// Does some work now, or adds it to the graph that is being captured.
fn queue(work: impl Fn() + 'static) -> Status {
    match CAPTURED.take() {
        Some(mut graph) => {
            graph.push(Box::new(work));
            CAPTURED.set(Some(graph));
        }
        None => work(),
    }
    SUCCESS
}

extern "C" fn attribute(value: &mut i32, attribute: Attribute) -> Status {
    *value = match attribute {
        Attribute::CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR => 2048,
        _ => 0,
    };
    SUCCESS
}

extern "C" fn memory_info(free: &mut usize, total: &mut usize) -> Status {
    *free = FREE_BYTES;
    *total = FREE_BYTES;
    SUCCESS
}

extern "C" fn allocate(address: &mut u64, bytes: usize) -> Status {
    let mut memory = lock(&MEMORY);
    *address = Buffer::address(memory.len());
    memory.push(vec![JUNK; bytes]);
    SUCCESS
}

extern "C" fn free(address: u64) -> Status {
    lock(&MEMORY)[allocation_of(address)] = Vec::new();
    SUCCESS
}

extern "C" fn allocate_on_host(start: &mut *mut u8, bytes: usize) -> Status {
    *start = vec![JUNK; bytes].leak().as_mut_ptr();
    SUCCESS
}

unsafe extern "C" fn upload(to: u64, from: *const u8, bytes: usize) -> Status {
    // SAFETY: the caller has that many bytes.
    let from = unsafe { slice::from_raw_parts(from, bytes) };
    with_memory(to, bytes, |to| to.copy_from_slice(from))
}

unsafe extern "C" fn download(to: *mut u8, from: u64, bytes: usize) -> Status {
    // SAFETY: the caller has room for that many bytes.
    with_memory(from, bytes, |from| unsafe {
        to.copy_from(from.as_ptr(), bytes)
    })
}

extern "C" fn fill(start: u64, byte: u8, bytes: usize) -> Status {
    queue(move || _ = with_memory(start, bytes, |memory| memory.fill(byte)))
}

fn with_memory(address: u64, bytes: usize, work: impl FnOnce(&mut [u8])) -> Status {
    if bytes > 0 {
        let index = allocation_of(address);
        let offset = (address - Buffer::address(index)) as usize;
        work(&mut lock(&MEMORY)[index][offset..offset + bytes]);
    }
    SUCCESS
}

/// The allocation that starts nearest to an address.
fn allocation_of(address: u64) -> usize {
    let spacing = Buffer::address(1) - Buffer::address(0);
    (address.wrapping_sub(Buffer::address(0) - spacing / 2) / spacing) as usize
}

unsafe extern "C" fn load(module: &mut *const Loaded, ptx: *const c_char) -> Status {
    // SAFETY: PTX is a C string.
    let ptx = unsafe { CStr::from_ptr(ptx) }.to_string_lossy();
    *module = Box::leak(Box::new(Module::parse(&ptx)));
    SUCCESS
}

unsafe extern "C" fn find(
    function: &mut *const Function,
    module: &'static Loaded,
    name: *const c_char,
) -> Status {
    // SAFETY: the name is a C string.
    let name = unsafe { CStr::from_ptr(name) }.to_string_lossy().into();
    *function = Box::leak(Box::new(Function { module, name }));
    SUCCESS
}

/// A panic cannot leave this function, so problems are noted for the test to find.
unsafe extern "C" fn launch(
    function: &'static Function,
    grid_x: u32,
    grid_y: u32,
    grid_z: u32,
    block_x: u32,
    block_y: u32,
    block_z: u32,
    shared_bytes: u32,
    _stream: *mut c_void,
    arguments: *const *const u8,
) -> Status {
    let module = function.module.as_ref().ok();
    let parameters = module.and_then(|module| module.kernel(&function.name));
    let parameters = parameters
        .iter()
        .flat_map(|found| &found.parameters)
        .enumerate();
    // SAFETY: there is an argument for each parameter, and it has that size.
    let bytes = |(place, parameter): (usize, &Parameter)| unsafe {
        slice::from_raw_parts(*arguments.add(place), parameter.bytes).to_vec()
    };
    let parameters: Vec<Vec<u8>> = parameters.map(bytes).collect();
    queue(move || {
        let grid = [grid_x, grid_y, grid_z];
        let mut launch = Launch::new(&function.name, grid, [block_x, block_y, block_z]);
        launch.shared_bytes = shared_bytes as usize;
        launch.parameters = parameters.clone();
        let module = function.module.as_ref().map_err(Error::clone);
        note(
            &function.name,
            module.and_then(|module| run(module, launch)),
        );
    })
}

fn note(kernel: &str, outcome: Result<Vec<String>, Error>) {
    let launched = Launched {
        kernel: kernel.into(),
        problems: outcome.unwrap_or_else(|error| vec![error.to_string()]),
    };
    LAUNCHES.with_borrow_mut(|launches| launches.get_or_insert_default().push(launched));
}

/// The findings of a launch that may touch only the allocations that its parameters point into.
fn run(module: &Module, launch: Launch) -> Result<Vec<String>, Error> {
    let words = launch
        .parameters
        .iter()
        .flat_map(|bytes| bytes.as_chunks().0);
    let pointed_into: Vec<usize> = words
        .map(|&word| allocation_of(u64::from_le_bytes(word)))
        .collect();
    let mut memory = lock(&MEMORY);
    let buffers = memory.iter_mut().enumerate().map(|(index, bytes)| {
        let name = format!("allocation {index}");
        if pointed_into.contains(&index) {
            Buffer::writable(name, 1, bytes)
        } else {
            Buffer::read_only(name, 1, &[])
        }
    });
    let report = module.run(Launch {
        buffers: buffers.collect(),
        watch: None,
        ..launch
    })?;
    Ok(report.findings.iter().map(ToString::to_string).collect())
}
