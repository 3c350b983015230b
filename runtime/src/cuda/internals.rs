//! What the tests need to run this back end with no GPU: a card that is simulated for one thread.

mod driver;

pub(crate) use super::family::Family;
pub(crate) use super::module::EXACT;
pub(crate) use super::variant::{Frame, Variant};

use super::Gpu;
use super::ffi::Handle;
use crate::core::device::Device;
use crate::core::lock;
use cuprite_doctor::discovery::libraries::Toolkit;
use cuprite_doctor::discovery::nvrtc::Target;
use cuprite_doctor::discovery::{Host, Version};
use cuprite_doctor::{DeviceInfo, Notes};
use std::cell::RefCell;
use std::ffi::c_void;
use std::sync::{Mutex, OnceLock};

/// No real card has this number.
const INDEX: usize = 1000;
pub(crate) const SIMULATED: Device = Device::Gpu(INDEX);

/// One kernel that the simulated card ran.
pub(crate) struct Launched {
    pub kernel: String,
    /// The simulator's findings, or why it could not run the kernel.
    pub problems: Vec<String>,
}

thread_local! {
    /// `Some` while this thread's calls to CUDA go to the simulated card.
    static LAUNCHES: RefCell<Option<Vec<Launched>>> = const { RefCell::new(None) };
}

/// Calls `work`, in which [`SIMULATED`] is a GPU, and returns what it launched too.
pub(crate) fn simulate<T>(work: impl FnOnce() -> T) -> (T, Vec<Launched>) {
    // Whichever thread next uses the card runs the launches that wait there.
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = lock(&TURN);
    LAUNCHES.set(Some(Vec::new()));
    let result = work();
    (result, LAUNCHES.take().unwrap_or_default())
}

fn is_simulating() -> bool {
    let is_set = LAUNCHES.try_with(|launches| launches.borrow().is_some());
    is_set.unwrap_or(false)
}

/// The stand-in for one of CUDA's functions, if this thread simulates.
pub(super) fn simulated_function(name: &str) -> Option<Handle<c_void>> {
    is_simulating().then(|| Handle(driver::function(name)))
}

/// The simulated card, if this thread simulates. `start` opens it as it would a real one.
pub(super) fn simulated_gpu(
    start: fn(&DeviceInfo, &Toolkit) -> Result<Gpu, String>,
) -> Option<&'static Gpu> {
    static GPU: OnceLock<Gpu> = OnceLock::new();
    let open = || {
        let card = Target::SIMULATED_CARD;
        let any_driver = Version::new(u32::MAX, 0);
        let toolkit = Toolkit::load(&Host::this(), any_driver, card, &mut Notes::default());
        let toolkit = toolkit.expect("this test needs NVRTC, which tests/run installs");
        let mut info = DeviceInfo::default();
        info.index = INDEX;
        info.name = "Simulated".into();
        info.compute_capability = card;
        info.multiprocessors = 2;
        let mut gpu = start(&info, &toolkit).expect("the simulated card opens");
        gpu.target = Target::SIMULATED;
        gpu
    };
    is_simulating().then(|| GPU.get_or_init(open))
}
