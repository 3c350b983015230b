//! Renders facts and findings as terminal text and as HTML.

use crate::facts::{DeviceInfo, Facts, Usage};
use crate::judge::{Finding, Severity};
use crate::text::{Table, bytes, escape, printable};

/// Cards for computing are at most this much slower in f64, and consumer cards 32 times or more.
const TOLERABLE_F64_SLOWDOWN: u32 = 4;

pub fn summary(facts: &Facts, findings: &[Finding]) -> String {
    let setting = facts.machine.device_setting.as_deref();
    let Some(device) = facts.devices.first().filter(|_| facts.works()) else {
        return match setting {
            None | Some("cpu") => "No usable GPU: arrays run on the CPU.".into(),
            Some(value) => format!("No usable GPU, and arrays fail with CUPRITE_DEVICE={value}."),
        };
    };
    if setting == Some("cpu") {
        return format!(
            "{} works, but arrays run on the CPU with CUPRITE_DEVICE=cpu.",
            device.name
        );
    }
    let is_note = |finding: &Finding| finding.severity == Severity::Note;
    if findings.iter().all(is_note) {
        format!("All clear: {} is ready.", device.name)
    } else {
        format!("{} works, but see the findings.", device.name)
    }
}

pub fn text(facts: &Facts, findings: &[Finding]) -> String {
    let mut text = summary(facts, findings) + "\n";
    for finding in findings {
        let heading = format!("{} [{}]", finding.severity, finding.code);
        text += &format!("\n{heading}: {}\n  Fix: {}\n", finding.message, finding.fix);
    }
    for (title, table) in sections(facts) {
        text += &format!("\n{title}\n");
        for line in table.text().lines() {
            text += &format!("  {line}\n");
        }
    }
    printable(&text).trim_end().into()
}

pub fn html(facts: &Facts, findings: &[Finding]) -> String {
    let mut html = String::from("<div class=\"tex2jax_ignore mathjax_ignore\">");
    let verdict = format!("<b>{}</b>", escape(&summary(facts, findings)));
    html += &callout((!facts.works()).then_some(Severity::Note), &verdict);
    for finding in findings {
        let heading = format!("{} {}", finding.severity, finding.code);
        let message = escape(&finding.message);
        let fix = with_code(&finding.fix);
        let content = format!("<b>{heading}</b><div>{message}</div><b>Fix:</b> {fix}");
        html += &callout(Some(finding.severity), &content);
    }
    for (title, table) in sections(facts) {
        let title = escape(&title);
        html += &format!("<div style=\"margin:10px 0 0\"><b>{title}</b></div>");
        html += &table.html();
    }
    html + "</div>"
}

/// HTML beside a coloured bar, which is green if there is no fault.
fn callout(severity: Option<Severity>, content: &str) -> String {
    let colour = match severity {
        Some(Severity::Error) => "#d9453d",
        Some(Severity::Warning) => "#d99a1f",
        Some(Severity::Note) => "#7d8590",
        None => "#2e9e5b",
    };
    let style = format!("border-left:4px solid {colour};padding:2px 10px;margin:6px 0");
    format!("<div style=\"{style}\">{content}</div>")
}

/// Escapes text, and sets what stands between backquotes as code.
fn with_code(text: &str) -> String {
    let mut html = String::new();
    for (i, part) in text.split('`').map(escape).enumerate() {
        let is_quoted = i % 2 == 1;
        if is_quoted {
            html += &format!("<code>{part}</code>");
        } else {
            html += &part;
        }
    }
    html
}

/// Each table with its title.
fn sections(facts: &Facts) -> Vec<(String, Table)> {
    let mut sections = Vec::new();
    for device in &facts.devices {
        let title = format!("GPU {}: {}", device.index, device.name);
        sections.push((title, device_table(device)));
    }
    sections.push(("Software".into(), software_table(facts)));
    if let Some(usage) = &facts.usage {
        sections.push(("This notebook".into(), usage_table(usage)));
    }
    sections
}

fn device_table(device: &DeviceInfo) -> Table {
    let mut table = Table::new(&[]);
    let mut row = |name: &str, value: String| table.row([name, &value]);
    let size = |[x, y, z]: [u32; 3]| format!("{x} × {y} × {z}");

    row("Compute capability", device.compute_capability.to_string());

    let count = device.multiprocessors;
    let warps = format!("warps of {} threads", device.warp_size);
    row("Multiprocessors", format!("{count}, with {warps}"));

    let mut memory = bytes(device.memory);
    if let Some(free) = device.free_memory {
        memory += &format!(", {} free", bytes(free));
    }
    let cache = bytes(device.l2_cache);
    row("Memory", format!("{memory}; L2 cache {cache}"));

    let gigabytes = device.peak_bandwidth / 1e9;
    row("Peak bandwidth", format!("{gigabytes:.0} GB/s"));

    let threads = device.max_threads_per_block;
    let block = size(device.max_block);
    row(
        "Largest block",
        format!("{threads} threads, within {block}"),
    );
    row("Largest grid", size(device.max_grid));

    let fixed = bytes(device.shared_memory_per_block);
    let most = bytes(device.max_shared_memory_per_block);
    let shared = format!("{fixed}; up to {most} if dynamic");
    row("Shared memory per block", shared);

    let slowdown = device.f64_slowdown;
    if slowdown > TOLERABLE_F64_SLOWDOWN {
        let fact = format!("f64 arithmetic is {slowdown} times slower than f32 on this card");
        row("Warning", format!("{fact}: prefer F32"));
    }
    table
}

fn software_table(facts: &Facts) -> Table {
    let mut table = Table::new(&[]);
    add_driver(&mut table, facts);
    let toolkit = "Toolkit in use (NVRTC)";
    match facts.nvrtc() {
        Some(file) => {
            let place = format!("{} ({})", file.path, file.origin);
            table.row([toolkit, &or_unknown(file.version), &place]);
        }
        None => table.row([toolkit, "none", ""]),
    }
    add_libraries(&mut table, facts);
    match &facts.self_test {
        Some(test) if test.passed => table.row(["Self-test", "passed", &test.detail]),
        Some(test) => table.row(["Self-test", "failed", &test.detail]),
        None => table.row(["Self-test", "not run", ""]),
    }
    let rustc = facts.rust.as_ref().and_then(|rust| rust.version.as_deref());
    table.row(["Cuprite", env!("CARGO_PKG_VERSION"), rustc.unwrap_or("")]);
    table
}

fn add_driver(table: &mut Table, facts: &Facts) {
    let Some(driver) = facts.driver().or(facts.drivers.last()) else {
        return table.row(["Driver version", "none", ""]);
    };
    let module = facts.machine.kernel_module.as_ref();
    let version = or_unknown(driver.version.as_ref().or(module));
    table.row(["Driver version", &version, &driver.real_path]);
    table.row([
        "Driver's CUDA ceiling",
        &or_unknown(driver.cuda_ceiling),
        "the newest CUDA that the driver supports, as in nvidia-smi; not what is installed",
    ]);
}

fn add_libraries(table: &mut Table, facts: &Facts) {
    for library in &facts.libraries {
        let name = library.name.as_str();
        match &library.path {
            Some(path) if library.present => {
                let version = or_unknown(library.version.as_ref());
                table.row([name, &format!("present, {version}"), path]);
            }
            _ => table.row([name, "absent", library.error.as_deref().unwrap_or("")]),
        }
    }
    if facts.libraries.is_empty() {
        table.row([
            "cuBLAS, cuDNN, cuFFT, cuSOLVER",
            "not looked for",
            "they need a working driver and NVRTC",
        ]);
    }
}

fn or_unknown(value: Option<impl ToString>) -> String {
    value.map_or_else(|| "unknown".into(), |value| value.to_string())
}

fn usage_table(usage: &Usage) -> Table {
    let mut table = Table::new(&[]);
    for memory in &usage.memory {
        let [live, peak, pooled] = [memory.live, memory.peak, memory.pooled].map(bytes);
        let held = format!("{live} live, {peak} peak, {pooled} pooled");
        table.row([format!("Arrays on {}", memory.device), held]);
    }
    let kernels = format!(
        "{} compiled, {} read from disk, {} launches",
        usage.kernels_compiled, usage.kernels_from_disk, usage.launches
    );
    table.row(["Kernel cache", &kernels]);
    table
}
