//! Sizes as Spark reads them, where `1g` is 2^30.

const MIN_BUDGET: usize = 1 << 20;

pub fn budget(text: &str) -> Result<usize, &'static str> {
    match bytes(text) {
        None => Err("give a whole number and a unit, such as 512m or 4g"),
        Some(..MIN_BUDGET) => Err("the minimum is 1m"),
        Some(bytes) => Ok(bytes),
    }
}

pub fn bytes(text: &str) -> Option<usize> {
    let text = text.trim().to_ascii_lowercase();
    let (number, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    let power = match unit.trim_start().as_bytes() {
        [] | b"b" => 0,
        [prefix] | [prefix, b'b'] | [prefix, b'i', b'b'] => {
            1 + b"kmgt".iter().position(|known| known == prefix)?
        }
        _ => return None,
    };
    number.parse::<usize>().ok()?.checked_mul(1024usize.checked_pow(power as u32)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn units_are_powers_of_two() {
        let sizes = ["1g", "64M", "2048kb", "1 MiB", "1048576", "1t"].map(|text| budget(text).unwrap());
        assert_eq!(sizes, [1 << 30, 64 << 20, 2 << 20, 1 << 20, 1 << 20, 1 << 40]);
        for refused in ["", "m", "1.5g", "-1m", "64", "0", "1x", "99999999999999999t"] {
            assert!(budget(refused).is_err(), "{refused}");
        }
    }
}
