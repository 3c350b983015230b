//! Renders a report as terminal text and as HTML.

use super::{DeviceInfo, Report, Severity, Usage};
use crate::text::{Table, bytes, escape, printable};
use std::fmt::{self, Write};

impl Report {
    /// The verdict in one sentence.
    pub fn summary(&self) -> String {
        match self.devices.first().filter(|_| self.cuda_available) {
            Some(device)
                if self
                    .findings
                    .iter()
                    .all(|finding| finding.severity == Severity::Note) =>
            {
                format!("All clear: {} is ready.", device.name)
            }
            Some(device) => format!("{} works, but see the findings.", device.name),
            None => "No usable GPU: arrays run on the CPU.".into(),
        }
    }

    /// The report as HTML for a notebook.
    pub fn html(&self) -> String {
        let boxed = |severity: Option<Severity>, content: String| {
            let colour = match severity {
                Some(Severity::Error) => "#d9453d",
                Some(Severity::Warning) => "#d99a1f",
                Some(Severity::Note) => "#7d8590",
                None => "#2e9e5b",
            };
            format!(
                "<div style=\"border-left:4px solid {colour};padding:2px 10px;margin:6px 0\">{content}</div>"
            )
        };
        let mut html = String::from("<div class=\"tex2jax_ignore mathjax_ignore\">");
        html += &boxed(
            (!self.cuda_available).then_some(Severity::Note),
            format!("<b>{}</b>", escape(&self.summary())),
        );
        for finding in &self.findings {
            let (message, fix) = (escape(&finding.message), with_code(&finding.fix));
            html += &boxed(
                Some(finding.severity),
                format!(
                    "<b>{} {}</b><br>{message}<br><b>Fix:</b> {fix}",
                    finding.severity, finding.code
                ),
            );
        }
        for (title, table) in self.sections() {
            let _ = write!(
                html,
                "<p style=\"margin:10px 0 0\"><b>{}</b></p>{}",
                escape(&title),
                table.html()
            );
        }
        html + "</div>"
    }

    fn sections(&self) -> Vec<(String, Table)> {
        let mut sections: Vec<_> = self
            .devices
            .iter()
            .map(|device| {
                (
                    format!("GPU {}: {}", device.index, device.name),
                    device_table(device),
                )
            })
            .collect();
        sections.push(("Software".into(), self.software()));
        sections.extend(
            self.usage
                .as_ref()
                .map(|usage| ("This notebook".into(), usage_table(usage))),
        );
        sections
    }

    fn software(&self) -> Table {
        let mut table = Table::new(&[]);
        let known = |value: Option<String>| value.unwrap_or_else(|| "unknown".into());
        match self.driver().or(self.drivers.last()) {
            Some(driver) => {
                let version = driver
                    .version
                    .clone()
                    .or(self.machine.kernel_module.clone());
                table.row([
                    "Driver version".into(),
                    known(version),
                    driver.real_path.clone(),
                ]);
                let meaning = "the newest CUDA that the driver supports, as in nvidia-smi; not what is installed";
                table.row([
                    "Driver's CUDA ceiling".into(),
                    known(driver.cuda_ceiling.map(|version| version.to_string())),
                    meaning.into(),
                ]);
            }
            None => table.row(["Driver version", "none", ""]),
        }
        match self.nvrtc() {
            Some(file) => table.row([
                "Toolkit in use (NVRTC)".into(),
                known(file.version.map(|v| v.to_string())),
                format!("{} ({})", file.path, file.origin),
            ]),
            None => table.row(["Toolkit in use (NVRTC)", "none", ""]),
        }
        for library in &self.libraries {
            match (library.present, library.path.clone()) {
                (true, Some(path)) => table.row([
                    library.name.clone(),
                    format!("present, {}", known(library.version.clone())),
                    path,
                ]),
                _ => table.row([
                    library.name.clone(),
                    "absent".into(),
                    library.error.clone().unwrap_or_default(),
                ]),
            }
        }
        if self.libraries.is_empty() {
            table.row([
                "cuBLAS, cuDNN, cuFFT, cuSOLVER",
                "not looked for",
                "they need a working driver and NVRTC",
            ]);
        }
        match &self.self_test {
            Some(test) => table.row([
                "Self-test",
                if test.passed { "passed" } else { "failed" },
                &test.detail,
            ]),
            None => table.row(["Self-test", "not run", ""]),
        }
        let rustc = self
            .rust
            .as_ref()
            .and_then(|rust| rust.version.as_deref())
            .unwrap_or_default();
        table.row(["Cuprite", env!("CARGO_PKG_VERSION"), rustc]);
        table
    }
}

fn device_table(device: &DeviceInfo) -> Table {
    let size = |[x, y, z]: [u32; 3]| format!("{x} × {y} × {z}");
    let free = device
        .free_memory
        .map_or(String::new(), |free| format!(", {} free", bytes(free)));
    let (shared, most) = (
        bytes(device.shared_memory_per_block),
        bytes(device.max_shared_memory_per_block),
    );
    let mut table = Table::new(&[]);
    table.row([
        "Compute capability".into(),
        device.compute_capability.to_string(),
    ]);
    table.row([
        "Multiprocessors".into(),
        format!(
            "{}, with warps of {} threads",
            device.multiprocessors, device.warp_size
        ),
    ]);
    table.row([
        "Memory".into(),
        format!(
            "{}{free}; L2 cache {}",
            bytes(device.memory),
            bytes(device.l2_cache)
        ),
    ]);
    table.row([
        "Peak bandwidth".into(),
        format!("{:.0} GB/s", device.peak_bandwidth / 1e9),
    ]);
    table.row([
        "Largest block".into(),
        format!(
            "{} threads, within {}",
            device.max_threads_per_block,
            size(device.max_block)
        ),
    ]);
    table.row(["Largest grid".into(), size(device.max_grid)]);
    table.row([
        "Shared memory per block".into(),
        format!("{shared}; up to {most} if dynamic"),
    ]);
    if device.f64_slowdown > 4 {
        table.row([
            "Warning".into(),
            format!(
                "f64 arithmetic is {} times slower than f32 on this card: prefer F32",
                device.f64_slowdown
            ),
        ]);
    }
    table
}

fn usage_table(usage: &Usage) -> Table {
    let mut table = Table::new(&[]);
    for memory in &usage.memory {
        let held = format!(
            "{} live, {} peak, {} pooled",
            bytes(memory.live),
            bytes(memory.peak),
            bytes(memory.pooled)
        );
        table.row([format!("Arrays on {}", memory.device), held]);
    }
    let Usage {
        kernels_compiled,
        kernels_from_disk,
        launches,
        ..
    } = usage;
    table.row([
        "Kernel cache".into(),
        format!(
            "{kernels_compiled} compiled, {kernels_from_disk} read from disk, {launches} launches"
        ),
    ]);
    table
}

/// Escapes text, and sets what stands between backquotes as code.
fn with_code(text: &str) -> String {
    let parts = text.split('`').map(escape).enumerate();
    parts
        .map(|(i, part)| {
            if i % 2 == 1 {
                format!("<code>{part}</code>")
            } else {
                part
            }
        })
        .collect()
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut text = self.summary() + "\n";
        for finding in &self.findings {
            write!(
                text,
                "\n{} [{}]: {}\n  Fix: {}\n",
                finding.severity, finding.code, finding.message, finding.fix
            )?;
        }
        for (title, table) in self.sections() {
            writeln!(text, "\n{title}")?;
            table
                .text()
                .lines()
                .try_for_each(|line| writeln!(text, "  {line}"))?;
        }
        f.write_str(printable(&text).trim_end())
    }
}

impl fmt::Debug for Report {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
