//! Loads and saves arrays: NumPy's formats, tables of numbers and pictures.

mod npy;
mod numbers;
mod table;

use crate::{Array, DType, Error, default_device};
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Seek, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

/// The most pixels in a picture.
const MAX_PIXELS: u64 = 1 << 28;

/// Loads a `.npy` file, or a PNG or JPEG picture, to the default device.
///
/// NumPy's 8-bit and 16-bit integers widen to 32 bits, except `uint8`, and `float16` to `F32`.
///
/// # Errors
/// If the file cannot be read, is cut or inconsistent, or holds objects, text or records.
pub fn load(path: impl AsRef<Path>) -> Result<Array, Error> {
    let path = path.as_ref();
    let read = || {
        let (mut file, mut start) = (BufReader::new(File::open(path)?), Vec::new());
        file.by_ref().take(6).read_to_end(&mut start)?;
        file.rewind()?;
        match &start[..] {
            b"\x93NUMPY" => npy::read(file.get_ref().metadata()?.len(), &mut file),
            [b'P', b'K', ..] => Err(io::Error::other(
                "this is an .npz archive of several arrays; use load_npz",
            )),
            [0x89, b'P', b'N', b'G', ..] | [0xff, 0xd8, ..] => picture(path),
            _ => Err(io::Error::other(
                "this is not an .npy file or a picture; for a table of numbers use load_csv",
            )),
        }
    };
    read().map_err(|error| Error::at(path, error))
}

/// Loads a `.npz` archive, compressed or not, by the arrays' names.
///
/// # Errors
/// As for [`load`].
pub fn load_npz(path: impl AsRef<Path>) -> Result<BTreeMap<String, Array>, Error> {
    let path = path.as_ref();
    let read = || {
        let file = File::open(path)?;
        let file_size = file.metadata()?.len();
        let mut archive = zip::ZipArchive::new(BufReader::new(file))?;
        let entries = (0..archive.len()).map(|index| {
            let mut entry = archive.by_index(index)?;
            let name = entry
                .name()
                .strip_suffix(".npy")
                .unwrap_or(entry.name())
                .to_owned();
            // The archive's own sizes may lie too, but deflate packs at most 1,032 bytes into one.
            let ratio = if entry.compression() == zip::CompressionMethod::Stored {
                1
            } else {
                1032
            };
            let size = entry
                .size()
                .min(entry.compressed_size().min(file_size).saturating_mul(ratio));
            let array = npy::read(size, &mut entry)
                .map_err(|error| io::Error::other(format!("{name}: {error}")))?;
            // The checksum is tested at the entry's end.
            io::copy(&mut entry.take(1 << 20), &mut io::sink())?;
            Ok((name, array))
        });
        entries.collect::<io::Result<_>>()
    };
    read().map_err(|error| Error::at(path, error))
}

/// Loads a table of numbers as an `F64` matrix, working out its separator, decimal mark and header rows.
///
/// Empty cells are NaN, and empty rows and `#` rows are skipped.
///
/// # Errors
/// Names the line that is not numbers, or says what is ambiguous.
pub fn load_csv(path: impl AsRef<Path>) -> Result<Array, Error> {
    table::load(path.as_ref(), None)
}

/// As [`load_csv`], with the separator (`' '` for any blanks) and the decimal mark given.
///
/// # Errors
/// Names the line that is not numbers.
pub fn load_csv_with(
    path: impl AsRef<Path>,
    separator: char,
    decimal: char,
) -> Result<Array, Error> {
    table::load(path.as_ref(), Some((separator, decimal)))
}

/// Loads a PNG or JPEG picture the right way up, as `[h, w]` if grey and else `[h, w, 3]` or `[h, w, 4]`.
/// The dtype is `U8`, or `U32` for 16 bits a channel.
///
/// # Errors
/// If the file cannot be read or decoded, or has more than 2^28 pixels.
pub fn load_image(path: impl AsRef<Path>) -> Result<Array, Error> {
    picture(path.as_ref()).map_err(|error| Error::at(path.as_ref(), error))
}

fn picture(path: &Path) -> io::Result<Array> {
    use image::ImageDecoder;
    let mut decoder = image::ImageReader::open(path)?
        .with_guessed_format()?
        .into_decoder()
        .map_err(io::Error::other)?;
    let (width, height) = decoder.dimensions();
    if u64::from(width) * u64::from(height) > MAX_PIXELS {
        return Err(io::Error::other(format!(
            "{width} × {height} pixels are over the limit of {MAX_PIXELS}"
        )));
    }
    let orientation = decoder
        .orientation()
        .unwrap_or(image::metadata::Orientation::NoTransforms);
    let mut picture = image::DynamicImage::from_decoder(decoder).map_err(io::Error::other)?;
    picture.apply_orientation(orientation);
    let (channels, is_deep) = (
        picture.color().channel_count(),
        picture.color().bytes_per_pixel() > picture.color().channel_count(),
    );
    let shape = [
        picture.height() as usize,
        picture.width() as usize,
        if channels == 2 { 4 } else { channels.into() },
    ];
    let shape = &shape[..if channels == 1 { 2 } else { 3 }];
    Ok(match (channels, is_deep) {
        (2, true) => Array::from_values(shape, &picture.into_rgba16(), default_device()),
        (2, false) => Array::from_values(shape, &picture.into_rgba8(), default_device()),
        (_, true) => Array::from_values(
            shape,
            bytemuck::cast_slice::<u8, u16>(picture.as_bytes()),
            default_device(),
        ),
        (_, false) => Array::from_values(shape, picture.as_bytes(), default_device()),
    })
}

/// Saves named arrays as a `.npz` archive, as in `savez("run.npz", [("x", &x), ("y", &y)])`.
///
/// # Errors
/// If a name is repeated, or the file cannot be written.
pub fn savez<N: AsRef<str>, A: AsRef<Array>>(
    path: impl AsRef<Path>,
    arrays: impl IntoIterator<Item = (N, A)>,
) -> Result<(), Error> {
    archive(
        path.as_ref(),
        &named(arrays),
        zip::CompressionMethod::Stored,
    )
}

/// As [`savez`], compressed.
///
/// # Errors
/// As for [`savez`].
pub fn savez_compressed<N: AsRef<str>, A: AsRef<Array>>(
    path: impl AsRef<Path>,
    arrays: impl IntoIterator<Item = (N, A)>,
) -> Result<(), Error> {
    archive(
        path.as_ref(),
        &named(arrays),
        zip::CompressionMethod::Deflated,
    )
}

fn named<N: AsRef<str>, A: AsRef<Array>>(
    arrays: impl IntoIterator<Item = (N, A)>,
) -> Vec<(String, Array)> {
    arrays
        .into_iter()
        .map(|(name, array)| (format!("{}.npy", name.as_ref()), array.as_ref().clone()))
        .collect()
}

fn archive(
    path: &Path,
    arrays: &[(String, Array)],
    method: zip::CompressionMethod,
) -> Result<(), Error> {
    write_atomically(path, |file| {
        let mut archive = zip::ZipWriter::new(file);
        for (name, array) in arrays {
            archive.start_file(
                name,
                zip::write::SimpleFileOptions::default()
                    .compression_method(method)
                    .large_file(array.nbytes() >= 1 << 31),
            )?;
            npy::write(array, &mut archive)?;
        }
        archive.finish().map(drop).map_err(Into::into)
    })
}

impl Array {
    /// Saves the array. A name that ends in `.csv`, `.png` or `.jpg` chooses that format, and any other gets `.npy`'s.
    ///
    /// The file appears whole or not at all.
    ///
    /// # Errors
    /// If the file cannot be written, or the array does not suit the format.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        let path = path.as_ref();
        match extension(path).as_str() {
            "npz" => savez(path, [("arr_0", self)]),
            "csv" => write_atomically(path, |file| table::write(self, file)),
            "png" => write_atomically(path, |file| {
                self.write_picture(file, image::ImageFormat::Png)
            }),
            "jpg" | "jpeg" => write_atomically(path, |file| {
                self.write_picture(file, image::ImageFormat::Jpeg)
            }),
            _ => write_atomically(path, |file| npy::write(self, file)),
        }
    }

    fn write_picture(
        &self,
        file: &mut (impl Write + Seek),
        format: image::ImageFormat,
    ) -> io::Result<()> {
        let colour = match (self.dtype(), self.dims()) {
            (DType::U8, [_, _]) => image::ColorType::L8,
            (DType::U8, [_, _, 3]) => image::ColorType::Rgb8,
            (DType::U8, [_, _, 4]) => image::ColorType::Rgba8,
            (dtype, shape) => {
                return Err(io::Error::other(format!(
                    "a picture is U8 of shape [h, w], [h, w, 3] or [h, w, 4], not {dtype} of shape {shape:?}"
                )));
            }
        };
        let [height, width] =
            [0, 1].map(|axis| u32::try_from(self.dims()[axis]).map_err(io::Error::other));
        image::write_buffer_with_format(file, &self.to_vec::<u8>(), width?, height?, colour, format)
            .map_err(io::Error::other)
    }
}

pub(crate) fn extension(path: &Path) -> String {
    path.extension()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase()
}

/// Writes beside the file and renames, so that a failure leaves the old file as it was.
pub(crate) fn write_atomically(
    path: &Path,
    write: impl FnOnce(&mut BufWriter<&File>) -> io::Result<()>,
) -> Result<(), Error> {
    let attempt = || {
        // A link is written through, and an existing file keeps its permissions.
        let target = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        let existing = target.metadata().ok();
        if existing
            .as_ref()
            .is_some_and(|metadata| !metadata.is_file())
        {
            return Err(io::Error::other("this is not a regular file"));
        }
        let folder = target
            .parent()
            .filter(|folder| folder.is_dir())
            .ok_or_else(|| io::Error::other("its folder does not exist"))?;
        let temporary = tempfile::Builder::new()
            .prefix(".cuprite-")
            .permissions(PermissionsExt::from_mode(0o666))
            .tempfile_in(folder)?;
        if let Some(metadata) = existing {
            temporary
                .as_file()
                .set_permissions(metadata.permissions())?;
        }
        let mut writer = BufWriter::new(temporary.as_file());
        write(&mut writer)?;
        writer.into_inner()?.sync_all()?;
        temporary
            .persist(&target)
            .map(drop)
            .map_err(|error| error.error)
    };
    attempt().map_err(|error| Error::at(path, error))
}
