//! The doctor on described machines. `tests/test_doctor.py` has the faults that need libraries.

use cuprite_doctor::discovery::{Host, search};
use cuprite_doctor::{
    CompilerFile, DeviceInfo, DriverFile, Facts, Machine, Report, RustOrigin, RustToolchain,
    SelfTest, Version,
};

fn with_card(host: Host) -> Host {
    host.with_file("/sys/bus/pci/devices/0000:01:00.0/vendor", "0x10de\n")
        .with_file("/sys/bus/pci/devices/0000:01:00.0/class", "0x030200\n")
}

fn without_driver(host: &Host) -> Facts {
    let mut facts = Facts::default();
    facts.machine = Machine::of(host);
    facts
}

fn driver(path: &str, status: i32) -> DriverFile {
    let mut file = DriverFile::default();
    file.path = path.into();
    file.real_path = path.into();
    file.status = Some(status);
    file.in_use = status == 0;
    file.cuda_ceiling = Some(Version::new(13, 0));
    file
}

/// The host with a driver, a card and CUDA 13 that all work.
fn working(host: &Host) -> Facts {
    let mut device = DeviceInfo::default();
    device.compute_capability = Version::new(9, 0);
    let mut nvrtc = CompilerFile::default();
    nvrtc.version = Some(Version::new(13, 0));
    nvrtc.architectures = vec![90];
    nvrtc.in_use = true;
    let mut test = SelfTest::default();
    test.passed = true;

    let mut facts = without_driver(host);
    facts.drivers = vec![driver("/usr/lib/wsl/lib/libcuda.so.1", 0)];
    facts.devices = vec![device];
    facts.compilers = vec![nvrtc];
    facts.self_test = Some(test);
    facts
}

#[track_caller]
fn assert_names(facts: Facts, code: &str, words: &str) {
    let findings = Report::new(facts).findings;
    let [only] = &findings[..] else {
        panic!("{findings:#?}");
    };
    assert_eq!(only.code, code);
    assert!(
        only.message.contains(words) || only.fix.contains(words),
        "{only:#?}"
    );
    let page = include_str!("../../../docs/troubleshooting.md");
    assert!(page.contains(&format!("`{code}`")));
}

#[test]
fn a_missing_driver_is_explained_by_the_machine() {
    let cluster = Host::linux()
        .with_variable("PATH", "/usr/bin")
        .with_file("/usr/bin/sbatch", "");
    let container = with_card(Host::linux()).with_file("/.dockerenv", "");
    let windows = Host::windows().with_file(
        r"C:\Windows\System32\DriverStore\FileRepository\nv_dispi.inf_amd64\nvlddmkm.sys",
        "",
    );
    let cases = [
        (Host::linux(), "no-gpu", "None is needed"),
        (
            with_card(Host::linux()),
            "no-driver",
            "toolkit is not needed",
        ),
        (windows, "no-driver", "nvcuda.dll"),
        (cluster.clone(), "login-node", "Do not install a driver"),
        (
            with_card(cluster).with_variable("SLURM_JOB_ID", "7"),
            "login-node",
            "asked for no GPU",
        ),
        (container.clone(), "container", "--gpus all"),
        (
            container
                .with_file("/dev/nvidiactl", "")
                .with_file("/usr/lib64/libnvidia-ml.so.1", ""),
            "container",
            "NVIDIA_DRIVER_CAPABILITIES",
        ),
    ];
    for (host, code, words) in cases {
        assert_names(without_driver(&host), code, words);
        assert!(
            Report::new(working(&host)).findings.is_empty(),
            "{code} is absent where the GPU works"
        );
    }
}

#[test]
fn a_failing_driver_is_explained_by_the_machine() {
    let wsl = Host::linux().with_file(
        "/proc/sys/kernel/osrelease",
        "5.15.167.4-microsoft-standard-WSL2",
    );
    let upgraded = Host::linux().with_file(
        "/proc/driver/nvidia/version",
        "NVRM version: NVIDIA UNIX x86_64 Kernel Module  550.54.14  Thu Feb 22",
    );
    let job = Host::linux()
        .with_variable("SLURM_JOB_ID", "7")
        .with_variable("CUDA_VISIBLE_DEVICES", "");
    let masked = (wsl.clone().with_file("/.dockerenv", ""))
        .with_file("/dev/dxg", "")
        .with_variable("CUDA_VISIBLE_DEVICES", "-1");
    let plain = Host::linux;
    for (host, status, code, words) in [
        (masked, 100, "hidden-devices", "unset CUDA_VISIBLE_DEVICES"),
        (plain(), 2, "out-of-memory", "ulimit -v"),
        (plain(), 46, "device-busy", "compute mode"),
        (plain(), 102, "not-licensed", "virtual GPU"),
        (plain(), 214, "card-memory", "ECC"),
        (plain(), 304, "not-permitted", "/dev/nvidia*"),
        (plain(), 802, "fabric-manager", "Fabric Manager"),
        (plain(), 805, "mps", "Multi-Process Service"),
        (plain(), 808, "mps", "no room"),
        (plain(), 4321, "driver-error", "does not know"),
        (wsl, 100, "wsl-driver", "Remove the package"),
        (upgraded, 803, "driver-mismatch", "550.54.14"),
        (job, 100, "hidden-devices", "leave it alone"),
    ] {
        let mut facts = without_driver(&host);
        facts
            .drivers
            .push(driver("/usr/lib64/libcuda.so.1", status));
        assert_names(facts, code, words);
        assert!(
            Report::new(working(&host)).findings.is_empty(),
            "{code} is absent where the GPU works"
        );
    }
}

#[test]
fn a_card_with_no_driver_is_judged_by_its_pci_number() {
    for (number, code, words) in [
        ("0x0fe4", "unsupported-arch", "10de:0fe4) is too old"),
        ("0x1b80", "no-driver", "580 and no later"),
        ("0x2330", "no-driver", "current driver"),
    ] {
        let file = "/sys/bus/pci/devices/0000:01:00.0/device";
        let host = with_card(Host::linux()).with_file(file, number);
        assert_names(without_driver(&host), code, words);
    }
}

#[test]
fn toolkit_variables_are_checked() {
    let linux = Host::linux()
        .with_file("/opt/cuda-13.0/bin/nvcc", "")
        .with_file("/opt/cuda-12.4/bin/nvcc", "");
    let toolkit = r"C:\Program Files\NVIDIA GPU Computing Toolkit\CUDA\v13.0";
    let windows = Host::windows().with_file(&format!(r"{toolkit}\bin\nvcc.exe"), "");
    for (host, value, words) in [
        (
            &linux,
            "/opt/cuda-13.0/bin/",
            "export CUDA_PATH='/opt/cuda-13.0'".into(),
        ),
        (&linux, "/opt/cuda-13.0:/usr/none", "is a list".into()),
        (&linux, "/usr/none", "does not exist".into()),
        (
            &windows,
            &format!(r"{toolkit}\bin;{toolkit}\libnvvp"),
            format!("setx CUDA_PATH \"{toolkit}\""),
        ),
    ] {
        assert_names(
            working(&host.clone().with_variable("CUDA_PATH", value)),
            "bad-cuda-path",
            &words,
        );
    }
    assert_names(
        working(&linux.clone().with_variable("PATH", "/opt/cuda-12.4/bin")),
        "mixed-toolkits",
        "12.4 at /opt/cuda-12.4 (nvcc)",
    );
    for host in [
        linux
            .with_variable("CUDA_PATH", "/opt/cuda-13.0")
            .with_variable("PATH", "/opt/cuda-13.0/bin"),
        windows.with_variable("CUDA_PATH", toolkit),
    ] {
        assert!(Report::new(working(&host)).findings.is_empty());
    }
}

#[test]
fn the_rust_toolchain_is_checked() {
    let with = |change: fn(&mut RustToolchain)| {
        let mut rust = RustToolchain::default();
        rust.version = Some("rustc 1.95.0".into());
        rust.origin = RustOrigin::Rustup("stable".into());
        rust.cargo = true;
        rust.rust_src = true;
        rust.shared_std = true;
        rust.linker = true;
        change(&mut rust);
        let mut facts = working(&Host::linux());
        facts.rust = Some(rust);
        facts
    };
    assert!(Report::new(with(|_| ())).findings.is_empty());
    assert_names(
        with(|rust| rust.rust_src = false),
        "rust-toolchain",
        "rustup component add rust-src",
    );
    assert_names(
        with(|rust| (rust.rust_src, rust.origin) = (false, RustOrigin::Other)),
        "rust-toolchain",
        "the package manager that it came from",
    );
    assert_names(
        with(|rust| rust.origin = RustOrigin::Wheels),
        "rust-toolchain",
        "--force-reinstall",
    );
    assert_names(
        with(|rust| rust.version = Some("rustc 1.9.0".into())),
        "rust-toolchain",
        "rustup update",
    );
    assert_names(
        with(|rust| rust.shared_std = false),
        "rust-toolchain",
        "shared libstd",
    );
    assert_names(
        with(|rust| rust.installed_with = Some("rustc 1.94.0".into())),
        "rust-toolchain",
        "cuprite install",
    );
}

#[test]
fn windows_libraries_are_found() {
    let files = [
        r"C:\CUDA\v13.0\bin\x64\nvrtc64_130_0.dll",
        r"C:\conda\Library\bin\nvrtc64_120_0.dll",
        r"C:\venv\Lib\site-packages\nvidia\cuda_nvrtc\bin\nvrtc64_120_0.dll",
        r"C:\venv\Lib\site-packages\torch\lib\nvrtc64_130_0.dll",
        r"C:\Program Files\NVIDIA GPU Computing Toolkit\CUDA\v12.4\bin\nvrtc64_120_0.dll",
    ];
    let host = files
        .iter()
        .fold(Host::windows(), |host, file| host.with_file(file, ""))
        .with_file(r"D:\Win\System32\nvcuda.dll", "");
    let variables = [
        ("CUDA_PATH_V13_0", r"C:\CUDA\v13.0"),
        ("CONDA_PREFIX", r"C:\conda"),
        ("PATH", r"C:\venv\Scripts;C:\other"),
        ("SystemRoot", r"D:\Win"),
    ];
    let host = variables
        .iter()
        .fold(host, |host, (name, value)| host.with_variable(name, value));
    let found: Vec<_> = search::roots(&host)
        .iter()
        .flat_map(|root| root.find(&host, "nvrtc"))
        .collect();
    assert_eq!(
        found
            .iter()
            .map(|(_, found)| found.path.to_str().unwrap().replace('/', r"\"))
            .collect::<Vec<_>>(),
        files
    );
    assert_eq!(
        found.iter().map(|(major, _)| *major).collect::<Vec<_>>(),
        [13, 12, 12, 13, 12]
    );
    assert_eq!(
        search::drivers(&host)[0].path.to_str(),
        Some("D:/Win/System32/nvcuda.dll")
    );
}
