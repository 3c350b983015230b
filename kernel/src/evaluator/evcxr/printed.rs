//! Splits printed bytes into text and the blocks of evcxr's `evcxr_display` convention.
//!
//! Only a whole block is content. Anything else, however like a marker, stays text.

const BEGIN: &str = "EVCXR_BEGIN_CONTENT ";
const END: &str = "\nEVCXR_END_CONTENT\n";

#[derive(Debug, PartialEq)]
pub enum Piece {
    Text(String),
    /// A MIME type and its content.
    Content(String, String),
}

#[derive(Default)]
pub struct Printed {
    /// The start of a character.
    bytes: Vec<u8>,
    /// What may be the start of a block.
    held: String,
    /// How much of `held` is known not to contain the block's end.
    searched: usize,
}

impl Printed {
    pub fn take(&mut self, bytes: &[u8], to_the_end: bool) -> Vec<Piece> {
        self.bytes.extend(bytes);
        let is_cut =
            |tail: &[u8]| str::from_utf8(tail).is_err_and(|error| error.error_len().is_none());
        let cut = self
            .bytes
            .utf8_chunks()
            .last()
            .map(|chunk| chunk.invalid())
            .filter(|tail| !to_the_end && is_cut(tail))
            .map_or(0, <[u8]>::len);
        self.held += &String::from_utf8_lossy(
            &self
                .bytes
                .drain(..self.bytes.len() - cut)
                .collect::<Vec<u8>>(),
        );

        let (mut pieces, mut rest) = (Vec::new(), self.held.as_str());
        let gives_up = to_the_end || rest.len() > cuprite_doctor::wire::DISPLAY_LIMIT;
        while !rest.is_empty() {
            let searched = rest.floor_char_boundary(std::mem::take(&mut self.searched));
            let text = match rest
                .strip_prefix(BEGIN)
                .map(|after| after.split_once('\n').map(|(mime, _)| mime))
            {
                // Text up to the next block, or up to what may become one.
                None => {
                    let partial = (1..BEGIN.len())
                        .rev()
                        .find(|&length| !gives_up && rest.ends_with(&BEGIN[..length]));
                    rest.find(BEGIN)
                        .unwrap_or(rest.len() - partial.unwrap_or(0))
                }
                Some(Some(mime)) if !mime.contains('/') || mime.contains(' ') => BEGIN.len(),
                Some(mime) => match (mime, rest[searched..].find(END).map(|at| searched + at)) {
                    (Some(_), Some(end)) if rest[1..end].contains(BEGIN) => BEGIN.len(),
                    (Some(mime), Some(end)) => {
                        pieces.push(Piece::Content(
                            mime.into(),
                            rest.get(BEGIN.len() + mime.len() + 1..end)
                                .unwrap_or_default()
                                .into(),
                        ));
                        rest = &rest[end + END.len()..];
                        continue;
                    }
                    _ if gives_up => rest.len(),
                    _ => {
                        self.searched = rest.len().saturating_sub(END.len());
                        0
                    }
                },
            };
            if text == 0 {
                break;
            }
            pieces.push(Piece::Text(rest[..text].into()));
            rest = &rest[text..];
        }
        self.held.drain(..self.held.len() - rest.len());
        pieces
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_split_of_the_bytes_gives_the_same_pieces() {
        let bytes = ["é".as_bytes(), b"\xff EVCXR_BEGIN_CONTENT nonsense\nEVCXR_BEGIN_CONTENT text/html\n<b>\nEVCXR_END_CONTENT\nEVCXR_BEGIN_CONTENT a/b\nopen"].concat();
        for at in 0..bytes.len() {
            let mut printed = Printed::default();
            let pieces = [
                printed.take(&bytes[..at], false),
                printed.take(&bytes[at..], false),
                printed.take(b"", true),
            ];
            let shown: String = pieces
                .iter()
                .flatten()
                .map(|piece| {
                    if let Piece::Text(text) = piece {
                        text.clone()
                    } else {
                        format!("{piece:?}")
                    }
                })
                .collect();
            assert_eq!(
                shown,
                "é\u{fffd} EVCXR_BEGIN_CONTENT nonsense\nContent(\"text/html\", \"<b>\")EVCXR_BEGIN_CONTENT a/b\nopen",
                "split at {at}"
            );
        }
    }
}
