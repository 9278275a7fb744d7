//! Bytes that order as numbers do, at any size. Equal numbers give equal bytes, however they are written.

use super::Number;

const ZERO: u8 = 0x80;
/// The first byte of a positive number holds its magnitude. One beyond `NEAR` follows `TINY` or `HUGE` in 8 bytes.
const TINY: u8 = 0x81;
const ORDINARY: u8 = 0xC0;
const HUGE: u8 = 0xFE;
const INFINITY: u8 = 0xFF;
const NEAR: i64 = 60;

impl Number<'_> {
    /// Appends the magnitude, the significant digits in pairs, and an end mark. A negative number has them inverted.
    pub fn put_sort_key(&self, key: &mut Vec<u8>) {
        if self.infinite {
            return key.push(if self.negative { !INFINITY } else { INFINITY });
        }
        let is_zero = |digit: &u8| *digit == 0;
        let (all, leading) = (self.digits().count(), self.digits().take_while(is_zero).count());
        if leading == all {
            return key.push(ZERO);
        }
        let (start, magnitude) =
            (key.len(), (all - leading) as i64 - self.fraction.len() as i64 + self.exponent);
        if magnitude.abs() <= NEAR {
            key.push(ORDINARY.wrapping_add(magnitude as u8));
        } else {
            key.push(if magnitude < 0 { TINY } else { HUGE });
            key.extend((magnitude ^ i64::MIN).to_be_bytes());
        }
        let significant = all - leading - self.digits().rev().take_while(is_zero).count();
        let mut digits = self.digits().skip(leading).take(significant);
        while let Some(tens) = digits.next() {
            key.push(2 + 10 * tens + digits.next().unwrap_or(0));
        }
        key.push(1);
        if self.negative {
            key[start..].iter_mut().for_each(|byte| *byte = !*byte);
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::number::NumberFormat;

    #[test]
    fn keys_rise_with_their_numbers() {
        let rising = "-inf -1e999999 -1e61 -1e59 -100=-1e2 -1.11 -1.1=-01.10 -1 -1e-70 0=-0.0=0e9 1e-999 1e-62 1e-61 .05 0.5=5e-1 1 1.001 \
            9 10=010=1e1=+10. 9007199254740992 9007199254740993 1e59 1e60 1.5e60 1e400 inf=+Infinity";
        let key = |text: &str| {
            let mut key = vec![];
            NumberFormat::POINT.parse(text.as_bytes()).unwrap().put_sort_key(&mut key);
            key
        };
        let keys: Vec<Vec<_>> =
            rising.split(' ').map(|equals| equals.split('=').map(key).collect()).collect();
        assert!(keys.iter().all(|equals| equals.iter().all(|key| *key == equals[0])));
        assert!(keys.is_sorted_by(|a, b| a[0] < b[0]));
    }
}
