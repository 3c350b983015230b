//! Renders a chart's SVG, so that its other forms look the same.

use crate::core::notes;
use image::{ImageFormat, RgbaImage};
use resvg::tiny_skia::{Color, Pixmap, Transform};
use resvg::usvg::fontdb::Database;
use resvg::usvg::{Options, Tree};
use std::collections::BTreeSet;
use std::sync::{Arc, LazyLock};

/// The font that comes with Cuprite.
static OWN_FONT: LazyLock<Arc<Database>> = LazyLock::new(|| {
    let mut fonts = Database::new();
    fonts.load_font_data(epaint_default_fonts::UBUNTU_LIGHT.into());
    let family = fonts.faces().next().map(|face| face.families[0].0.clone());
    fonts.set_sans_serif_family(family.expect("the font is valid"));
    Arc::new(fonts)
});

/// Finding the machine's fonts is slow, so they are used only for letters that ours lacks.
static ALL_FONTS: LazyLock<Arc<Database>> = LazyLock::new(|| {
    let mut fonts = Database::clone(&OWN_FONT);
    let family = fonts
        .family_name(&resvg::usvg::fontdb::Family::SansSerif)
        .to_owned();
    fonts.load_system_fonts();
    fonts.set_sans_serif_family(family);
    Arc::new(fonts)
});

pub(super) fn png(svg: &str, scale: f32) -> Vec<u8> {
    let mut png = std::io::Cursor::new(Vec::new());
    render(svg, scale)
        .write_to(&mut png, ImageFormat::Png)
        .expect("memory takes any picture");
    png.into_inner()
}

/// On white.
pub(super) fn render(svg: &str, scale: f32) -> RgbaImage {
    let options = Options {
        fontdb: fonts_for(svg),
        ..Options::default()
    };
    let tree = Tree::from_str(svg, &options).unwrap_or_else(|error| panic!("plot: {error}"));
    let [width, height] =
        [tree.size().width(), tree.size().height()].map(|side| (side * scale).round() as u32);
    let mut pixels = Pixmap::new(width, height).expect("a chart has a size");
    pixels.fill(Color::WHITE);
    resvg::render(
        &tree,
        Transform::from_scale(scale, scale),
        &mut pixels.as_mut(),
    );
    RgbaImage::from_vec(width, height, pixels.take()).expect("each pixel has four bytes")
}

fn fonts_for(svg: &str) -> Arc<Database> {
    let lacks = |fonts: &Database, letter: char| {
        let has_it = |data: &[u8], index| {
            ttf_parser::Face::parse(data, index)
                .is_ok_and(|face| face.glyph_index(letter).is_some())
        };
        fonts
            .faces()
            .all(|face| fonts.with_face_data(face.id, has_it) != Some(true))
    };
    let mut letters: BTreeSet<char> = svg.chars().filter(|letter| !letter.is_ascii()).collect();
    letters.retain(|&letter| lacks(&OWN_FONT, letter));
    if letters.is_empty() {
        return Arc::clone(&OWN_FONT);
    }
    let lacking: String = letters
        .into_iter()
        .filter(|&letter| lacks(&ALL_FONTS, letter))
        .take(10)
        .collect();
    if !lacking.is_empty() {
        let message = format!(
            "No font on this machine has {lacking:?}, so a PNG or a GIF shows boxes. Install one, such as Noto Sans CJK, or save the chart as .svg."
        );
        notes::warn_once("fonts".into(), &message);
    }
    Arc::clone(&ALL_FONTS)
}
