//! Units from text, as the factor and the powers of base units that openPMD stores.

/// A multiple of powers of the metre, kilogram, second, ampere, kelvin, mole and candela.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Unit {
    pub(super) factor: f64,
    pub(super) powers: [f64; 7],
}

const ELECTRONVOLT: f64 = 1.602_176_634e-19;

/// Symbols that take a prefix, with their factors and powers.
#[rustfmt::skip]
const SYMBOLS: [(&str, f64, [i8; 7]); 24] = [
    ("m", 1.0, [1, 0, 0, 0, 0, 0, 0]),     ("g", 1e-3, [0, 1, 0, 0, 0, 0, 0]),
    ("s", 1.0, [0, 0, 1, 0, 0, 0, 0]),     ("A", 1.0, [0, 0, 0, 1, 0, 0, 0]),
    ("K", 1.0, [0, 0, 0, 0, 1, 0, 0]),     ("mol", 1.0, [0, 0, 0, 0, 0, 1, 0]),
    ("cd", 1.0, [0, 0, 0, 0, 0, 0, 1]),    ("rad", 1.0, [0; 7]),
    ("Hz", 1.0, [0, 0, -1, 0, 0, 0, 0]),   ("N", 1.0, [1, 1, -2, 0, 0, 0, 0]),
    ("Pa", 1.0, [-1, 1, -2, 0, 0, 0, 0]),  ("bar", 1e5, [-1, 1, -2, 0, 0, 0, 0]),
    ("J", 1.0, [2, 1, -2, 0, 0, 0, 0]),    ("eV", ELECTRONVOLT, [2, 1, -2, 0, 0, 0, 0]),
    ("W", 1.0, [2, 1, -3, 0, 0, 0, 0]),    ("C", 1.0, [0, 0, 1, 1, 0, 0, 0]),
    ("V", 1.0, [2, 1, -3, -1, 0, 0, 0]),   ("F", 1.0, [-2, -1, 4, 2, 0, 0, 0]),
    ("Ω", 1.0, [2, 1, -3, -2, 0, 0, 0]),   ("S", 1.0, [-2, -1, 3, 2, 0, 0, 0]),
    ("Wb", 1.0, [2, 1, -2, -1, 0, 0, 0]),  ("T", 1.0, [0, 1, -2, -1, 0, 0, 0]),
    ("H", 1.0, [2, 1, -2, -2, 0, 0, 0]),   ("L", 1e-3, [3, 0, 0, 0, 0, 0, 0]),
];

#[rustfmt::skip]
const PREFIXES: [(&str, f64); 16] = [
    ("", 1.0), ("a", 1e-18), ("f", 1e-15), ("p", 1e-12), ("n", 1e-9), ("u", 1e-6), ("µ", 1e-6),
    ("μ", 1e-6), ("m", 1e-3), ("c", 1e-2), ("d", 1e-1), ("h", 1e2), ("k", 1e3), ("M", 1e6),
    ("G", 1e9), ("T", 1e12),
];

impl Unit {
    pub(super) const ONE: Self = Self { factor: 1.0, powers: [0.0; 7] };
    pub(super) const METRE: Self =
        Self { factor: 1.0, powers: [1.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0] };

    /// Reads forms such as `kg/m3`, `m s-1`, `W/(m·K)` and `days since 2000-01-01`.
    pub(super) fn parse(text: Option<&str>) -> Option<Self> {
        let text = text?.split(" since ").next()?.replace("**", "^");
        let plain = |symbol| match "⁰¹²³⁴⁵⁶⁷⁸⁹⁻".chars().position(|raised| raised == symbol)
        {
            Some(index) => char::from(b"0123456789-"[index]),
            None => symbol,
        };
        let text: String = text.chars().map(plain).collect();
        // Each open parenthesis keeps the product before it, and the power of what it holds.
        let (mut rest, mut product, mut sign, mut open) = (text.trim(), Self::ONE, 1.0, Vec::new());
        while let Some(first) = rest.chars().next() {
            let word = rest.find(|it: char| !it.is_alphabetic()).unwrap_or(rest.len());
            let token;
            (token, rest) = rest.split_at(word.max(first.len_utf8()));
            match token {
                " " | "*" | "." | "·" => {}
                "/" => sign = -1.0,
                "(" => open.push((
                    std::mem::replace(&mut product, Self::ONE),
                    std::mem::replace(&mut sign, 1.0),
                )),
                ")" => {
                    let (before, sign) = open.pop()?;
                    product = before.times(product, sign * take_power(&mut rest)?);
                }
                "1" if !rest.starts_with(|next| next != '/' && next != ' ') => {}
                _ => {
                    product = product.times(Self::named(token)?, sign * take_power(&mut rest)?);
                    sign = 1.0;
                }
            }
        }
        (open.is_empty() && product.factor.is_normal()).then_some(product)
    }

    fn named(word: &str) -> Option<Self> {
        let (word, scale) = match word {
            "second" | "seconds" => ("s", 1.0),
            "min" | "minute" | "minutes" => ("s", 60.0),
            "h" | "hour" | "hours" => ("s", 3600.0),
            "d" | "day" | "days" => ("s", 86400.0),
            "Å" => ("m", 1e-10),
            _ => (word, 1.0),
        };
        PREFIXES.iter().find_map(|(prefix, multiple)| {
            let symbol = word.strip_prefix(prefix)?;
            let (_, factor, powers) = SYMBOLS.iter().find(|known| known.0 == symbol)?;
            Some(Self { factor: scale * multiple * factor, powers: powers.map(f64::from) })
        })
    }

    fn times(mut self, other: Self, power: f64) -> Self {
        self.factor *= other.factor.powf(power);
        self.powers.iter_mut().zip(other.powers).for_each(|(own, its)| *own += power * its);
        self
    }
}

/// Takes a power such as `2`, `-1` or `^3` off the start of `text`. Without one it is 1.
fn take_power(text: &mut &str) -> Option<f64> {
    let rest = text.strip_prefix('^').unwrap_or(text);
    let (digits, rest) = rest
        .split_at(rest.find(|it: char| !it.is_ascii_digit() && it != '-').unwrap_or(rest.len()));
    *text = rest;
    if digits.is_empty() { Some(1.0) } else { digits.parse::<i8>().ok().map(f64::from) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_unit_agree() {
        for (factor, powers, spellings) in [
            (
                1.0,
                [-3, 1, 0, 0, 0],
                &["kg/m3", "kg m-3", "kg*m**-3", "kg·m⁻³", "g/L", "kg / m^3"][..],
            ),
            (1.0, [1, 1, -3, 0, -1], &["W/(m·K)", "W/m/K", "W (m K)-1", "N/s/K"]),
            (1e-6, [1, 0, 0, 0, 0], &["um", "µm", "mm2/m"]),
            (1.0, [0, 0, -1, 0, 0], &["1/s", "Hz"]),
            (1.0, [1, 1, -3, -1, 0], &["V/m", "T m/s", "N/C"]),
            (100.0, [-1, 1, -2, 0, 0], &["hPa", "mbar"]),
            (86400.0, [0, 0, 1, 0, 0], &["d", "days since 2000-01-01"]),
        ] {
            for text in spellings {
                let unit = Unit::parse(Some(text)).unwrap();
                assert!((unit.factor / factor - 1.0).abs() < 1e-12, "{text}: {unit:?}");
                assert_eq!(unit.powers[..5], powers.map(f64::from), "{text}");
            }
        }
    }

    #[test]
    fn what_is_not_understood_is_not_guessed() {
        for text in
            ["degrees_north", "°C", "10 m", "1e3 m", "m)", "(m", "米", "m^0.5", "kg m-", "%"]
        {
            assert_eq!(Unit::parse(Some(text)), None, "{text}");
        }
    }
}
