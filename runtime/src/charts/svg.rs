//! Puts an SVG document together from layers that plotters draws.

use base64::Engine;
use image::{ImageFormat, RgbaImage};
use plotters::coord::Shift;
use plotters::prelude::{DrawingArea, DrawingAreaErrorKind, IntoDrawingArea, SVGBackend};

pub(super) type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
pub(super) type Drawn = Result<(), DrawingAreaErrorKind<std::io::Error>>;

/// A rectangle in pixels.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub left: u32,
    pub top: u32,
    pub width: u32,
    pub height: u32,
}

pub(super) fn document((width, height): (u32, u32), content: &str) -> String {
    format!(
        "<svg width=\"{width}\" height=\"{height}\" viewBox=\"0 0 {width} {height}\" xmlns=\"http://www.w3.org/2000/svg\">\n{content}</svg>\n"
    )
}

/// The elements that plotters draws on an area of this size.
pub(super) fn layer(size: (u32, u32), draw: impl FnOnce(&Area) -> Drawn) -> String {
    let mut text = String::new();
    let area = SVGBackend::with_string(&mut text, size).into_drawing_area();
    draw(&area)
        .and_then(|()| area.present())
        .unwrap_or_else(|error| panic!("plot: {error}"));
    drop(area);
    let start = text.find('>').map_or(0, |end| end + 1);
    text[start..text.rfind("</svg>").unwrap_or(text.len())].into()
}

/// Elements in a place, in units of which so many make a pixel.
pub(super) fn nested(
    place: Place,
    units: u32,
    is_clipped: bool,
    attributes: &str,
    content: &str,
) -> String {
    let Place {
        left,
        top,
        width,
        height,
    } = place;
    let (across, down) = (width * units, height * units);
    let overflow = if is_clipped { "hidden" } else { "visible" };
    format!(
        "<svg x=\"{left}\" y=\"{top}\" width=\"{width}\" height=\"{height}\" viewBox=\"0 0 {across} {down}\" \
         overflow=\"{overflow}\"{attributes}>{content}</svg>\n"
    )
}

/// plotters would write a picture pixel by pixel. Its edges are left, top, right and bottom.
pub(super) fn picture(
    picture: &RgbaImage,
    [left, top, right, bottom]: [f64; 4],
    is_magnified: bool,
) -> String {
    let mut png = std::io::Cursor::new(Vec::new());
    picture
        .write_to(&mut png, ImageFormat::Png)
        .expect("memory takes any picture");
    let (width, height, data) = (right - left, bottom - top, base64(png.get_ref()));
    let rendering = if is_magnified { "pixelated" } else { "auto" };
    format!(
        "<image x=\"{left:.1}\" y=\"{top:.1}\" width=\"{width:.1}\" height=\"{height:.1}\" preserveAspectRatio=\"none\" \
         style=\"image-rendering:{rendering}\" href=\"data:image/png;base64,{data}\"/>\n"
    )
}

pub(super) fn base64(bytes: &[u8]) -> String {
    base64::engine::general_purpose::STANDARD.encode(bytes)
}
