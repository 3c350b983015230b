//! Writes the function that stands for a marked one in a cell.

use super::{Mark, Marked};
use crate::evaluator::mapped::Excerpt;
use crate::evaluator::plan::{Item, Listing, Owner};
use crate::evaluator::rustc::PTX_FILE;
use crate::evaluator::syntax;
use sha2::{Digest, Sha256};
use std::ops::RangeInclusive;

/// A marked function that has been compiled.
pub struct Definition {
    /// The name of the folder that has its PTX.
    folder: String,
    /// The path of an elementwise function's library for the CPU.
    pub library: String,
    /// For each line of its crate: the cell's number, the line's number there, and the text.
    lines: Vec<(u64, usize, String)>,
    own_lines: RangeInclusive<usize>,
}

impl Definition {
    pub fn new(item: &Item, listing: &Listing, folder: &str) -> Self {
        let mut lines = Vec::new();
        let mut own = Vec::new();
        let mut start = 0;
        for text in listing.text.split('\n') {
            let first_word = start + text.len() - text.trim_start().len();
            start += text.len() + 1;
            let is_of_item = listing.within_item(first_word).is_some();
            let Some(place) = listing.place(first_word..first_word).filter(|_| is_of_item) else {
                lines.push((0, 0, String::new()));
                continue;
            };
            lines.push((place.cell.count, place.line().0, text.into()));
            if listing.owner(first_word) == Some(Owner::Item(item.number)) {
                own.push(lines.len());
            }
        }
        Self {
            folder: folder.into(),
            library: String::new(),
            lines,
            own_lines: own.first().map_or(0, |first| *first)..=own.last().map_or(0, |last| *last),
        }
    }

    /// As an expression. A cell's source is in a folder beside the PTX's.
    fn literal(&self, marked: &Marked, source: &str) -> String {
        let Self {
            folder,
            library,
            lines,
            own_lines,
        } = self;
        let mut parameters = String::new();
        for parameter in &marked.parameters {
            let of_type = &source[parameter.of_type.clone()];
            let written = format!("{}: {}", parameter.name, syntax::one_line(of_type));
            parameters +=
                &format!("({written:?}, <{of_type} as ::cuprite::gpu::Parameter>::KIND), ");
        }
        let key = hex::encode(&Sha256::digest(format!("{folder} {library} {lines:?}"))[..12]);
        format!(
            "&const {{ ::cuprite::notebook::Definition {{ name: {:?}, key: {key:?}, \
             ptx: ::std::include_str!(\"../{folder}/{PTX_FILE}\"), library: {library:?}, \
             parameters: &[{parameters}], lines: &{lines:?}, own_lines: {own_lines:?} }} }}",
            marked.shown_name()
        )
    }
}

/// An item as a cell has it. With no definition, a marked function has only its signature.
pub fn on_host(item: &Item, definition: Option<&Definition>) -> Excerpt {
    let Some(marked) = &item.marked else {
        return item.source.clone();
    };
    let source = &item.source.text[..];
    let definition = definition.map_or("loop {}".into(), |known| known.literal(marked, source));
    let rest = match marked.mark {
        Mark::Kernel => format!(
            "() -> ::cuprite::RustKernel {{ unsafe {{ ::cuprite::RustKernel::new({definition}) }} }}"
        ),
        Mark::Elementwise => {
            let result = marked.result.clone().map_or("()", |range| &source[range]);
            let names = || marked.parameters.iter().map(|parameter| &parameter.name);
            let parameters: String = names()
                .map(|name| format!("{name}: impl ::std::convert::Into<::cuprite::Operand>, "))
                .collect();
            let operands: String = names().map(|name| format!("{name}.into(), ")).collect();
            format!(
                "({parameters}) -> <{result} as ::cuprite::gpu::Results>::Each<::cuprite::Array> {{ \
                 unsafe {{ ::cuprite::notebook::elementwise::<{result}>({definition}, &[{operands}]) }} }}"
            )
        }
    };
    let attribute = match marked.mark {
        Mark::Kernel => "",
        Mark::Elementwise => "#[track_caller]",
    };
    item.source.edited(vec![
        (marked.attribute.clone(), attribute.into()),
        (marked.after_name.clone(), rest),
    ])
}
