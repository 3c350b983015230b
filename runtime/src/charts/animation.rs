//! Plays charts one after another, as a GIF.

use super::{Plot, bitmap, svg};
use crate::core::error::Error;
use crate::core::scalar::Scalar;
use crate::core::{lock, threads};
use crate::files;
use cuprite_doctor::text;
use std::borrow::Borrow;
use std::fmt;
use std::io::Write;
use std::path::Path;
use std::sync::Mutex;

const MAX_FRAMES: usize = 2000;
/// Browsers slow down a GIF that asks for more.
const MOST_PER_SECOND: f64 = 50.0;
/// The palette is made from one in so many pixels.
const SAMPLING: i32 = 20;

/// Charts that play in a loop, from [`animate`].
#[derive(Clone)]
#[must_use]
pub struct Animation {
    frames: Vec<Plot>,
    per_second: f64,
}

/// Plays up to 2,000 charts in a loop, at 10 a second and at the size of the first. Give them all the same limits, with `ylim` or
/// `clim`, or the scale will jump.
///
/// ```
/// # use cuprite::prelude::*;
/// let frames = (0..3).map(|turn| imshow(eye(8).roll(turn, 0)));
/// animate(frames).show();
/// ```
#[track_caller]
pub fn animate<P: Borrow<Plot>>(frames: impl IntoIterator<Item = P>) -> Animation {
    let frames: Vec<Plot> = frames
        .into_iter()
        .take(MAX_FRAMES + 1)
        .map(|frame| frame.borrow().clone())
        .collect();
    assert!(
        (1..=MAX_FRAMES).contains(&frames.len()),
        "animate: needs from 1 to {MAX_FRAMES} frames; keep fewer steps"
    );
    Animation {
        frames,
        per_second: 10.0,
    }
}

impl Animation {
    /// Sets the frames in a second, up to 50.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let frames = (0..3).map(|turn| imshow(eye(8).roll(turn, 0)));
    /// animate(frames).fps(2).show();
    /// ```
    #[track_caller]
    pub fn fps(&self, frames: impl Into<Scalar>) -> Animation {
        let per_second = frames.into().to::<f64>();
        assert!(
            (0.01..=MOST_PER_SECOND).contains(&per_second),
            "fps: {per_second} is not between 0.01 and {MOST_PER_SECOND}"
        );
        Animation {
            per_second,
            ..self.clone()
        }
    }

    /// Saves it as a `.gif`.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let frames = (0..3).map(|turn| imshow(eye(8).roll(turn, 0)));
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let path = folder.path().join("waves.gif");
    /// animate(frames).save(&path).unwrap();
    /// assert!(std::fs::read(&path).unwrap().starts_with(b"GIF89a"));
    /// ```
    ///
    /// # Errors
    /// If the name has another ending, or the file cannot be written.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        self.save_to(path.as_ref())
    }

    fn save_to(&self, path: &Path) -> Result<(), Error> {
        if files::extension(path) != "gif" {
            return Err(Error::at(path, "an animation is saved as .gif"));
        }
        let gif = self.gif();
        files::write_atomically(path, |file| file.write_all(&gif))
    }

    /// An exported page shows no GIF by itself, so that comes within an SVG too.
    pub(crate) fn forms(&self) -> Vec<(&'static str, String)> {
        let (size, gif) = (self.size(), svg::base64(&self.gif()));
        let image = format!(
            "<image width=\"{}\" height=\"{}\" href=\"data:image/gif;base64,{gif}\"/>",
            size.0, size.1
        );
        vec![
            ("text/plain", format!("{self:?}")),
            ("image/svg+xml", svg::document(size, &image)),
            ("image/gif", gif),
        ]
    }

    fn size(&self) -> (u32, u32) {
        self.frames[0].arranged().1
    }

    fn gif(&self) -> Vec<u8> {
        const IN_MEMORY: &str = "memory takes any picture";
        let size = self.size();
        let (width, height) = (size.0 as u16, size.1 as u16);
        let mut encoder = gif::Encoder::new(Vec::new(), width, height, &[]).expect(IN_MEMORY);
        encoder.set_repeat(gif::Repeat::Infinite).expect(IN_MEMORY);
        for batch in self.frames.chunks(2 * rayon::current_num_threads()) {
            let drawn: Vec<String> = batch
                .iter()
                .map(|frame| {
                    Plot {
                        size: Some(size),
                        rows: frame.arranged().0.iter().map(|row| row.to_vec()).collect(),
                        ink: frame.ink,
                    }
                    .svg()
                })
                .collect();
            let packed: Vec<_> = batch
                .iter()
                .map(|_| Mutex::new(gif::Frame::default()))
                .collect();
            threads::for_ranges(batch.len(), 1, &|range| {
                for index in range {
                    let mut frame = gif::Frame::from_rgba_speed(
                        width,
                        height,
                        &mut bitmap::render(&drawn[index], 1.0),
                        SAMPLING,
                    );
                    frame.delay = (100.0 / self.per_second).round() as u16;
                    frame.make_lzw_pre_encoded();
                    *lock(&packed[index]) = frame;
                }
            });
            packed.iter().for_each(|frame| {
                encoder
                    .write_lzw_pre_encoded_frame(&lock(frame))
                    .expect(IN_MEMORY)
            });
        }
        encoder.into_inner().expect(IN_MEMORY)
    }
}

/// A line that stands for it where pictures cannot be shown.
impl fmt::Debug for Animation {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(
            f,
            "<animation of {}>",
            text::count(self.frames.len(), "frame")
        )
    }
}
