//! Turns NVRTC's log into messages about the user's own lines.

use super::USER_FILE;
use super::declared::Declared;
use super::includes::Included;
use super::tokens;
use crate::text;

/// The file that source after the user's belongs to.
pub(super) const APPENDIX: &str = "the kernel's name";
/// The file in which NVRTC itself uses the names whose symbols are wanted.
const NAME_MAP: &str = "__nv_name_map";
const MAX_LINES: usize = 200;

const STRAY_CHARACTER: &str = "unrecognized token";
const OLD_WARP_FUNCTION: &str =
    "newer cards need the form with a mask, as in `__shfl_down_sync(0xffffffff, x, 1)`";

/// The usual fix, by a phrase of the compiler's.
const HINTS: [(&str, &str); 12] = [
    (
        STRAY_CHARACTER,
        "slides and web pages turn quotes and minus signs into curly ones and dashes; type them anew",
    ),
    (
        "device-side kernel launch",
        "a kernel cannot launch a kernel here; launch each from Rust",
    ),
    ("identifier \"__shfl", OLD_WARP_FUNCTION),
    ("identifier \"__ballot\"", OLD_WARP_FUNCTION),
    (
        "identifier \"cuda",
        "only the host can call CUDA's runtime, and Rust takes its place: arrays stand for \
         cudaMalloc, and launches run in order",
    ),
    (
        "texture is not a template",
        "CUDA 12 has no texture references; read through a `const float*` parameter",
    ),
    (
        "cannot determine which instance of overloaded function",
        "Rust tells kernels apart by name, so give each its own, or make them one template",
    ),
    (
        "must have a void return type",
        "write `__global__ void`, and store the result through a pointer parameter",
    ),
    (
        "a __global__ function call must be configured",
        "a kernel cannot call a kernel; mark the callee `__device__`",
    ),
    (
        "requires separate compilation",
        "a kernel cannot launch a kernel or wait for the whole grid here; launch twice from Rust",
    ),
    (
        "identifier \"rand\" is undefined",
        "pass an array from `random::uniform`, or include <curand_kernel.h>",
    ),
    ("no member \"cout\"", "a kernel prints with printf"),
];

/// Why some source did not compile.
#[derive(Debug)]
pub struct Refusal {
    /// The messages, for the user.
    pub message: String,
    /// Whether the source is sound, and only a kernel's name or what was appended is not.
    pub is_about_names: bool,
}

impl From<String> for Refusal {
    fn from(message: String) -> Self {
        Self {
            message,
            is_about_names: false,
        }
    }
}

/// One message of the compiler's, with the lines that show its place.
struct Message {
    /// Empty if it names none.
    file: String,
    text: String,
    is_warning: bool,
}

pub(super) fn warnings(log: &str, notes: &[String]) -> String {
    let mut messages = parse(log);
    messages.retain(|message| message.file == USER_FILE);
    let texts = messages
        .into_iter()
        .map(|message| without_deprecation(message.text));
    join(notes.iter().cloned().chain(texts))
}

/// `overloads.cu` warns through `[[deprecated]]`, and only the reason given there is of use.
fn without_deprecation(warning: String) -> String {
    let reworded = || {
        let (place, rest) = warning.split_once("function \"")?;
        let (_, rest) = rest.split_once("was declared deprecated (\"CUDA ")?;
        let (reason, rest) = rest.split_once("\")")?;
        let shown = rest.split("\ncuprite.h").next()?;
        Some(format!("{place}CUDA {reason}{shown}"))
    };
    reworded().unwrap_or(warning)
}

pub(super) fn refusal(log: &str, included: &Included, kernels: &[Declared]) -> Refusal {
    let mut errors = parse(log);
    errors.retain(|message| !message.is_warning);
    let is_about_name = |message: &Message| [APPENDIX, NAME_MAP].contains(&&*message.file);
    let mut is_about_names = !errors.is_empty() && errors.iter().all(is_about_name);
    if is_about_names {
        errors.truncate(1);
    } else {
        errors.retain(|message| !is_about_name(message));
    }
    // Each byte of such a character is an error, and so is what follows it.
    let is_stray = |error: &Message| error.text.contains(STRAY_CHARACTER);
    if let Some(first) = errors.iter().position(is_stray) {
        errors.truncate(first + 1);
    }
    let explained = errors.iter().map(|error| explain(&error.text, kernels));
    let mut texts: Vec<String> = explained.collect();
    if included.names.contains("thrust") && log.contains("cannot open source file") {
        texts.push("hint: Thrust is for the host; a kernel can use CUB and `cuda::std`".into());
    }
    if let Some(line) = unclosed_brace(&included.source) {
        let shown = included.source.lines().nth(line - 1).unwrap_or_default();
        texts = vec![format!(
            "line {line}: error: this `{{` is never closed\n  {}\n\
             hint: add the `}}` that ends its block",
            shown.trim()
        )];
        is_about_names = false;
    }
    if texts.is_empty() {
        texts.push(log.into());
    }
    Refusal {
        message: join(texts.into_iter().chain(included.notes.iter().cloned())),
        is_about_names,
    }
}

/// Each error in the user's source, by its line, as the compiler wrote it.
pub(super) fn errors_by_line(log: &str) -> Vec<(usize, String)> {
    let start = format!("{USER_FILE}(");
    let located = |message: &str| {
        let (line, rest) = message.strip_prefix(&start)?.split_once("): ")?;
        let line = line.parse().ok().filter(|_| rest.starts_with("error"))?;
        Some((line, message.to_owned()))
    };
    let messages = log.split("\n\n").map(str::trim_start);
    messages.filter_map(located).collect()
}

/// What one such error says, without its place.
pub(super) fn reason(error: &str) -> &str {
    let first = error.lines().next().unwrap_or_default();
    first.splitn(3, ": ").last().unwrap_or_default()
}

/// Whether a failure may come from a kernel having the name of a function or type of CUDA's.
pub(super) fn is_name_taken(log: &str, name: &str) -> bool {
    const PHRASES: [&str; 5] = [
        "overloaded function",
        "has already been declared",
        "redeclaration",
        "is incompatible with",
        "is ambiguous",
    ];
    let is_clash = |line: &&str| PHRASES.iter().any(|phrase| line.contains(phrase));
    let mut clashes = log.lines().filter(is_clash);
    clashes.any(|line| tokens::words(line).any(|word| word == name))
}

fn join(texts: impl Iterator<Item = String>) -> String {
    let whole = texts.collect::<Vec<_>>().join("\n");
    whole.lines().take(MAX_LINES).collect::<Vec<_>>().join("\n")
}

fn parse(log: &str) -> Vec<Message> {
    let is_noise = |line: &&str| {
        line.trim().is_empty()
            || line.starts_with("Remark:")
            || line.starts_with("Compilation terminated")
            || line.contains("detected in the compilation")
    };
    let mut messages: Vec<Message> = Vec::new();
    for line in log.lines().filter(|line| !is_noise(line)) {
        let line = line.replace(&format!(" of {USER_FILE}"), "");
        let next = start_of_message(&line);
        let continues = line.starts_with(' ') || line.contains("): note");
        match messages.last_mut() {
            // The lines of generated source would mean nothing to the user.
            Some(last) if continues && [APPENDIX, NAME_MAP].contains(&&*last.file) => {}
            Some(last) if continues => last.text += &format!("\n{}", next.text),
            _ => messages.push(next),
        }
    }
    messages
}

/// Reads `file(line): severity #number: text`, or any other line.
fn start_of_message(line: &str) -> Message {
    let located = line.split_once("): ").and_then(|(place, rest)| {
        let (file, number) = place.rsplit_once('(')?;
        Some((file, number.parse::<usize>().ok()?, rest.split_once(": ")?))
    });
    let Some((file, number, (severity, text))) = located.filter(|_| !line.starts_with(' ')) else {
        return Message {
            file: String::new(),
            text: line.into(),
            is_warning: line.starts_with("ptxas warning") || line.starts_with("ptxas info"),
        };
    };
    let severity = severity.split(" #").next().unwrap_or(severity);
    let place = match file {
        USER_FILE => format!("line {number}"),
        APPENDIX | NAME_MAP => APPENDIX.into(),
        _ => format!("{}, line {number}", file.rsplit('/').next().unwrap_or(file)),
    };
    Message {
        file: file.into(),
        text: format!("{place}: {severity}: {text}"),
        is_warning: !severity.contains("error"),
    }
}

fn explain(error: &str, kernels: &[Declared]) -> String {
    if let Some(explained) = too_much_shared(error, kernels) {
        return explained;
    }
    match HINTS.iter().find(|(phrase, _)| error.contains(phrase)) {
        Some((_, hint)) => format!("{error}\nhint: {hint}"),
        None => error.into(),
    }
}

/// Rewords `Entry function '_Z1kPf' uses too much shared data (0x40000 bytes, 0xc000 max)`.
fn too_much_shared(error: &str, kernels: &[Declared]) -> Option<String> {
    let (start, sizes) = error.split_once("' uses too much shared data")?;
    let symbol = start.rsplit('\'').next()?;
    let is_it = |kernel: &&Declared| {
        let name = &kernel.name;
        symbol == name || symbol.contains(&format!("{}{name}", name.len()))
    };
    let Declared { name, line, .. } = kernels.iter().find(is_it)?;
    let mut sizes = sizes.split("0x").skip(1).map(|rest| {
        let bytes = u64::from_str_radix(rest.split(' ').next()?, 16);
        bytes.ok().map(text::bytes)
    });
    Some(format!(
        "line {line}: error: {name} has {} of static shared memory, and a card allows {}\n\
         hint: use smaller tiles, or `extern __shared__` with `{name}.shared(bytes)`",
        sizes.next()??,
        sizes.next()??
    ))
}

/// The line of a `{` that lacks its `}`. The indentation says which one it is.
fn unclosed_brace(source: &str) -> Option<usize> {
    let tokens = tokens::tokens(source);
    let has_branches =
        |token: &tokens::Token| matches!(token.directive(), Some(("else" | "elif", _)));
    if tokens.iter().any(has_branches) {
        return None;
    }
    let lines: Vec<&str> = source.lines().collect();
    let indent = |line: usize| lines[line - 1].len() - lines[line - 1].trim_start().len();
    let mut open = Vec::new();
    let mut suspect = None;
    // A statement's first line has its indentation, though its `{` may be on a later one.
    let mut statement = None;
    for token in tokens.iter().filter(|token| token.directive().is_none()) {
        let first_line = *statement.get_or_insert(token.line);
        match token.text {
            "{" => open.push((token.line, indent(first_line))),
            "}" => {
                let (line, depth) = open.pop()?;
                suspect = suspect.or((indent(token.line) < depth).then_some(line));
            }
            ";" => {}
            _ => continue,
        }
        statement = None;
    }
    let (last, _) = *open.last()?;
    Some(suspect.filter(|&line| line > last).unwrap_or(last))
}
