//! What the terminal can show, as far as the environment tells.

use ratatui::style::{Color, Style};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Colours {
    None,
    Sixteen,
    Indexed,
    True,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Display {
    colours: Colours,
    pub ascii: bool,
}

impl Display {
    #[cfg(test)]
    pub const FULL: Self = Self { colours: Colours::True, ascii: false };

    pub fn from_environment(ascii: bool) -> Self {
        Self::detect(ascii, |name| std::env::var(name).ok())
    }

    pub(super) fn detect(ascii: bool, variable: impl Fn(&str) -> Option<String>) -> Self {
        let variable = |name: &str| variable(name).filter(|value| !value.is_empty()).map(|it| it.to_lowercase());
        let term = variable("TERM").unwrap_or_default();
        let hardware = term == "dumb" || term.strip_prefix("vt").is_some_and(|model| model.starts_with(['1', '2']));
        // The Linux console speaks UTF-8, but its fonts lack most of the glyphs.
        let console = term.starts_with("linux");
        let colours = match variable("COLORTERM").as_deref() {
            _ if hardware || variable("NO_COLOR").is_some() => Colours::None,
            _ if console => Colours::Sixteen,
            // GNU screen inherits COLORTERM from the terminal around it, and garbles what that promises.
            Some("truecolor" | "24bit") if !term.starts_with("screen") => Colours::True,
            _ => Colours::Indexed,
        };
        Self { colours, ascii: ascii || hardware || console }
    }

    pub(super) fn has_colour(self) -> bool {
        self.colours != Colours::None
    }

    pub(super) fn adapt(self, style: Style) -> Style {
        let adapt = |colour| match (colour, self.colours) {
            (Color::Rgb(r, g, b), Colours::Indexed) => Color::Indexed(nearest_indexed([r, g, b])),
            (Color::Rgb(r, g, b), Colours::Sixteen) => Color::Indexed(nearest_basic([r, g, b])),
            _ => colour,
        };
        Style { fg: style.fg.map(adapt), bg: style.bg.map(adapt), ..style }
    }
}

/// The nearest of xterm's colour cube and grey ramp, which unlike the first sixteen are the same everywhere.
fn nearest_indexed(wanted: [u8; 3]) -> u8 {
    let level = |step: u8| if step == 0 { 0 } else { 55 + 40 * step };
    let rgb = |index: u8| match index - 16 {
        cube @ ..216 => [level(cube / 36), level(cube / 6 % 6), level(cube % 6)],
        grey => [8 + 10 * (grey - 216); 3],
    };
    let distance =
        |index: &u8| rgb(*index).iter().zip(wanted).map(|(a, b)| u32::from(a.abs_diff(b)).pow(2)).sum::<u32>();
    (16..=255).min_by_key(distance).unwrap_or(7)
}

/// By hue rather than distance, which would turn every pastel grey.
fn nearest_basic([r, g, b]: [u8; 3]) -> u8 {
    let (low, high) = (r.min(g).min(b), r.max(g).max(b));
    if high - low < 48 {
        return match high {
            ..0x50 => 0,
            0x50..0x80 => 8,
            _ => 7,
        };
    }
    let lit = |channel: u8| u8::from(channel - low > (high - low) / 5 * 2);
    lit(r) | lit(g) << 1 | lit(b) << 2 | u8::from(high > 0xd0) << 3
}

#[cfg(test)]
mod tests {
    use super::*;

    fn detect(variables: &str) -> (Colours, bool) {
        let value = |name: &str| {
            variables.split(' ').find_map(|pair| Some(pair.strip_prefix(name)?.strip_prefix('=')?.to_owned()))
        };
        let display = Display::detect(false, value);
        (display.colours, display.ascii)
    }

    #[test]
    fn the_environment_decides_colours_and_glyphs() {
        assert_eq!(detect("TERM=xterm COLORTERM=truecolor"), (Colours::True, false));
        assert_eq!(detect("TERM=screen COLORTERM=truecolor"), (Colours::Indexed, false));
        assert_eq!(detect("TERM=linux"), (Colours::Sixteen, true));
        assert_eq!(detect("TERM=xterm NO_COLOR="), (Colours::Indexed, false));
        assert_eq!(detect("TERM=vt100"), (Colours::None, true));
    }

    #[test]
    fn colours_keep_their_hue_when_reduced() {
        assert_eq!(nearest_indexed([0xff, 0x87, 0x00]), 208);
        assert_eq!(nearest_indexed([0x12, 0x12, 0x12]), 233);
        assert_eq!(nearest_basic([0xff, 0x6f, 0x7d]), 9);
        assert_eq!(nearest_basic([0x1d, 0x7a, 0x40]), 2);
    }
}
