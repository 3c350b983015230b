//! Turns panels into an SVG document or a bitmap.

use super::draw::{self, Raster};
use super::panel::Panel;
use base64::Engine;
use image::imageops::{self, FilterType};
use image::{DynamicImage, ImageFormat, RgbImage, RgbaImage};
use plotters::prelude::{BitMapBackend, IntoDrawingArea, SVGBackend};

pub(super) fn svg(panels: &[Panel], size: (u32, u32)) -> String {
    let mut text = String::new();
    let area = SVGBackend::with_string(&mut text, size).into_drawing_area();
    let rasters = draw::figure(panels, area);
    // Pictures go first, so that lines and text lie over them.
    let after_opening_tag = text.find('>').map_or(0, |end| end + 1);
    let pictures: String = rasters.iter().map(image_tag).collect();
    text.insert_str(after_opening_tag, &pictures);
    text
}

fn image_tag(
    Raster {
        across,
        down,
        picture,
    }: &Raster,
) -> String {
    let mut png = std::io::Cursor::new(Vec::new());
    let written = picture.write_to(&mut png, ImageFormat::Png);
    written.expect("memory takes any picture");
    let data = base64::engine::general_purpose::STANDARD.encode(png.into_inner());
    let is_magnified = 2 * (picture.width() as usize) < across.len();
    let rendering = if is_magnified { "pixelated" } else { "auto" };
    format!(
        concat!(
            r#"<image x="{}" y="{}" width="{}" height="{}" preserveAspectRatio="none" "#,
            r#"style="image-rendering:{}" href="data:image/png;base64,{}"/>"#
        ),
        across.start,
        down.start,
        across.len(),
        down.len(),
        rendering,
        data
    )
}

pub(super) fn bitmap(panels: &[Panel], size: (u32, u32)) -> RgbaImage {
    let mut page = RgbImage::from_pixel(size.0, size.1, [u8::MAX; 3].into());
    let area = BitMapBackend::with_buffer(&mut page, size).into_drawing_area();
    let rasters = draw::figure(panels, area);
    let mut page = DynamicImage::from(page).into_rgba8();
    for Raster {
        across,
        down,
        picture,
    } in rasters
    {
        let [width, height] = [across.len() as u32, down.len() as u32];
        let scaled = imageops::resize(&picture, width, height, FilterType::Nearest);
        imageops::overlay(&mut page, &scaled, across.start.into(), down.start.into());
    }
    page
}
