//! The colours of series, text and images.

use plotters::style::RGBColor;
use plotters::style::colors::colormaps::ViridisRGB;

/// A grey with a contrast of about 4 to 1 on both white and JupyterLab's dark page.
pub(super) const INK: RGBColor = RGBColor(0x7a, 0x80, 0x88);

pub(super) fn series(index: usize) -> RGBColor {
    const PALETTE: [u32; 8] = [
        0x2f86d6, 0xe0701f, 0x2fa163, 0xd1498c, 0x8d6fdb, 0xb39412, 0x1ba3ad, 0xdb4b45,
    ];
    rgb(PALETTE[index % PALETTE.len()])
}

fn rgb(hex: u32) -> RGBColor {
    let [_, red, green, blue] = hex.to_be_bytes();
    RGBColor(red, green, blue)
}

/// Evenly spaced colours to interpolate, or none for viridis.
#[derive(Clone, Copy, Default)]
pub(super) struct ColourMap(&'static [u32]);

impl ColourMap {
    #[track_caller]
    pub fn named(name: &str) -> Self {
        Self(match name {
            "viridis" => &[],
            "gray" | "grey" => &[0x000000, 0xffffff],
            "hot" => &[0x000000, 0xe60000, 0xffd200, 0xffffff],
            "coolwarm" => &[0x3b4cc0, 0x8db0fe, 0xdddddd, 0xf49a7b, 0xb40426],
            _ => panic!(
                "cmap: there is no colour map {name:?}; choose viridis, gray, hot or coolwarm"
            ),
        })
    }

    /// The colour a share of the way along, with NaN transparent.
    pub fn at(self, share: f64) -> [u8; 4] {
        if share.is_nan() {
            return [0; 4];
        }
        let Some(gaps) = self.0.len().checked_sub(1) else {
            let RGBColor(red, green, blue) = ViridisRGB::get_color(share.clamp(0.0, 1.0));
            return [red, green, blue, 255];
        };
        let place = share.clamp(0.0, 1.0) * gaps as f64;
        let index = (place as usize).min(gaps - 1);
        let from = rgb(self.0[index]);
        let to = rgb(self.0[index + 1]);
        let mix = |from: u8, to: u8| {
            (f64::from(from) + (f64::from(to) - f64::from(from)) * (place - index as f64)).round()
                as u8
        };
        [mix(from.0, to.0), mix(from.1, to.1), mix(from.2, to.2), 255]
    }
}
