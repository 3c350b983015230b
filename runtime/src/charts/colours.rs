//! The colours of series, text and images.

use colorous::Gradient;
use plotters::style::RGBColor;

/// A grey with a contrast of about 4 to 1 on both white and JupyterLab's dark page.
pub(super) const INK: RGBColor = RGBColor(0x7a, 0x80, 0x88);

const PALETTE: [u32; 8] = [
    0x2f86d6, 0xe0701f, 0x2fa163, 0xd1498c, 0x8d6fdb, 0xb39412, 0x1ba3ad, 0xdb4b45,
];
const LETTERS: [&str; 8] = [
    "red", "green", "blue", "cyan", "magenta", "yellow", "black", "white",
];

#[derive(Clone, Copy)]
enum Colours {
    Published(Gradient),
    /// Evenly spaced, to interpolate.
    Stops(&'static [u32]),
}

const MAPS: [(&str, Colours); 19] = {
    use Colours::{Published, Stops};
    [
        ("viridis", Published(colorous::VIRIDIS)),
        ("plasma", Published(colorous::PLASMA)),
        ("inferno", Published(colorous::INFERNO)),
        ("magma", Published(colorous::MAGMA)),
        ("cividis", Published(colorous::CIVIDIS)),
        ("turbo", Published(colorous::TURBO)),
        ("gray", Stops(&[0x000000, 0xffffff])),
        ("grey", Stops(&[0x000000, 0xffffff])),
        ("hot", Stops(&[0x000000, 0xe60000, 0xffd200, 0xffffff])),
        (
            "coolwarm",
            Stops(&[0x3b4cc0, 0x8db0fe, 0xdddddd, 0xf49a7b, 0xb40426]),
        ),
        ("bwr", Stops(&[0x0000ff, 0xffffff, 0xff0000])),
        (
            "hsv",
            Stops(&[
                0xff0000, 0xffff00, 0x00ff00, 0x00ffff, 0x0000ff, 0xff00ff, 0xff0000,
            ]),
        ),
        ("RdBu", Published(colorous::RED_BLUE)),
        ("BrBG", Published(colorous::BROWN_GREEN)),
        ("Spectral", Published(colorous::SPECTRAL)),
        ("Blues", Published(colorous::BLUES)),
        ("Greens", Published(colorous::GREENS)),
        ("Reds", Published(colorous::REDS)),
        ("Greys", Published(colorous::GREYS)),
    ]
};

/// One of `MAPS`.
#[derive(Clone, Copy, Default)]
pub(super) struct ColourMap {
    index: usize,
    is_reversed: bool,
}

pub(super) fn series(index: usize) -> RGBColor {
    rgb(PALETTE[index % PALETTE.len()])
}

#[track_caller]
pub(super) fn named(name: &str) -> RGBColor {
    if let Some(index) = name
        .strip_prefix('C')
        .and_then(|number| number.parse().ok())
    {
        return series(index);
    }
    let letter = name
        .parse()
        .ok()
        .and_then(|letter: char| "rgbcmykw".find(letter));
    let Ok(svgtypes::Color {
        red, green, blue, ..
    }) = letter.map_or(name, |index| LETTERS[index]).parse()
    else {
        panic!(
            "color: there is no colour {name:?}; write a name such as \"red\", or \"#rrggbb\", or \"C0\""
        )
    };
    RGBColor(red, green, blue)
}

fn rgb(hex: u32) -> RGBColor {
    let [_, red, green, blue] = hex.to_be_bytes();
    RGBColor(red, green, blue)
}

impl ColourMap {
    #[track_caller]
    pub fn named(name: &str) -> Self {
        let base = name.strip_suffix("_r").unwrap_or(name);
        let Some(index) = MAPS.iter().position(|(known, _)| *known == base) else {
            panic!(
                "cmap: there is no colour map {name:?}; choose one of {}",
                MAPS.map(|(known, _)| known).join(", ")
            )
        };
        Self {
            index,
            is_reversed: base != name,
        }
    }

    /// The colour a share of the way along, with NaN transparent.
    pub fn at(self, share: f64) -> [u8; 4] {
        if share.is_nan() {
            return [0; 4];
        }
        let RGBColor(red, green, blue) = self.colour(share);
        [red, green, blue, u8::MAX]
    }

    pub fn colour(self, share: f64) -> RGBColor {
        let share = if self.is_reversed { 1.0 - share } else { share }.clamp(0.0, 1.0);
        let stops = match MAPS[self.index].1 {
            Colours::Stops(stops) => stops,
            Colours::Published(gradient) => {
                let (red, green, blue) = gradient.eval_continuous(share).as_tuple();
                return RGBColor(red, green, blue);
            }
        };
        let place = share * (stops.len() - 1) as f64;
        let index = (place as usize).min(stops.len() - 2);
        let [from, to] = [rgb(stops[index]), rgb(stops[index + 1])];
        let mix = |from: u8, to: u8| {
            (f64::from(from) + (f64::from(to) - f64::from(from)) * (place - index as f64)).round()
                as u8
        };
        RGBColor(mix(from.0, to.0), mix(from.1, to.1), mix(from.2, to.2))
    }
}
