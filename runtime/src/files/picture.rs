//! Pictures as arrays of pixels.

use crate::array::Array;
use crate::core::dtype::DType;
use crate::core::error::Error;
use crate::devices::default_device;
use image::metadata::Orientation;
use image::{ColorType, DynamicImage, ImageDecoder, ImageFormat, ImageReader};
use std::io::{self, Seek, Write};
use std::path::Path;

const MAX_PIXELS: u64 = 1 << 28;

/// Loads a PNG or JPEG picture the right way up, as `[h, w]` if grey and else `[h, w, 3]` or
/// `[h, w, 4]`. The dtype is `U8`, or `U32` for 16 bits a channel.
///
/// ```
/// # use cuprite::prelude::*;
/// # let folder = tempfile::tempdir()?;
/// # std::env::set_current_dir(&folder)?;
/// zeros((4, 6, 3)).astype(U8).save("black.png")?;
/// assert_eq!(load_image("black.png")?.shape(), [4, 6, 3]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
/// If the file cannot be read or decoded, or has more than 2^28 pixels.
pub fn load_image(path: impl AsRef<Path>) -> Result<Array, Error> {
    let path = path.as_ref();
    read(path).map_err(|error| Error::at(path, error))
}

pub(super) fn read(path: &Path) -> io::Result<Array> {
    let reader = ImageReader::open(path)?.with_guessed_format()?;
    if reader.format() == Some(ImageFormat::Jpeg) && is_cut_jpeg(&std::fs::read(path)?) {
        return Err(io::Error::other(
            "the picture is cut off: the file has no end marker",
        ));
    }
    let mut decoder = reader.into_decoder().map_err(io::Error::other)?;
    let (width, height) = decoder.dimensions();
    if u64::from(width) * u64::from(height) > MAX_PIXELS {
        return Err(io::Error::other(format!(
            "{width} × {height} pixels are over the limit of {MAX_PIXELS}"
        )));
    }
    let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
    let mut picture = DynamicImage::from_decoder(decoder).map_err(io::Error::other)?;
    picture.apply_orientation(orientation);
    // Grey with transparency has no shape of its own.
    let picture = match picture.color() {
        ColorType::La8 => picture.into_rgba8().into(),
        ColorType::La16 => picture.into_rgba16().into(),
        _ => picture,
    };

    let colour = picture.color();
    let mut shape = vec![picture.height() as usize, picture.width() as usize];
    if colour.channel_count() > 1 {
        shape.push(colour.channel_count().into());
    }
    let bytes = picture.as_bytes();
    Ok(if colour.bytes_per_pixel() > colour.channel_count() {
        Array::from_values(
            &shape,
            bytemuck::cast_slice::<u8, u16>(bytes),
            default_device(),
        )
    } else {
        Array::from_values(&shape, bytes, default_device())
    })
}

/// The decoder fills in what is missing with grey. The segments before the pixels are passed over, since a
/// thumbnail among them has an end of its own.
fn is_cut_jpeg(bytes: &[u8]) -> bool {
    const START_OF_SCAN: u8 = 0xda;
    const END: [u8; 2] = [0xff, 0xd9];
    let mut rest = bytes.get(END.len()..).unwrap_or_default();
    while let &[0xff, marker @ ..=0xfe, high, low, ..] = rest
        && marker != START_OF_SCAN
    {
        rest = rest
            .get(2 + usize::from(u16::from_be_bytes([high, low]))..)
            .unwrap_or_default();
    }
    !rest.windows(END.len()).any(|pair| pair == END)
}

pub(super) fn write(
    array: &Array,
    file: &mut (impl Write + Seek),
    format: ImageFormat,
) -> io::Result<()> {
    let colour = match (array.dtype(), array.dims()) {
        (DType::U8, [_, _]) => ColorType::L8,
        (DType::U8, [_, _, 3]) => ColorType::Rgb8,
        (DType::U8, [_, _, 4]) => ColorType::Rgba8,
        (dtype, shape) => {
            return Err(io::Error::other(format!(
                "a picture is U8 of shape [h, w], [h, w, 3] or [h, w, 4], not {dtype} of shape {shape:?}"
            )));
        }
    };
    let height = u32::try_from(array.dims()[0]).map_err(io::Error::other)?;
    let width = u32::try_from(array.dims()[1]).map_err(io::Error::other)?;
    let pixels = array.to_vec::<u8>();
    image::write_buffer_with_format(file, &pixels, width, height, colour, format)
        .map_err(io::Error::other)
}
