//! Printing decimals of any size.

use std::fmt::Display;
use std::io::Write;

/// How many places a mean has beyond those of its values.
const MEAN_PLACES: usize = 12;

/// A decimal whose size is `digits` / 10^`scale`.
pub struct Digits<T> {
    pub negative: bool,
    pub digits: T,
    pub scale: i16,
}

impl<T: Display> Digits<T> {
    pub fn print(&self, point: u8, out: &mut Vec<u8>) {
        let start = self.print_unscaled(out);
        place_point(out, start, self.scale.into(), point);
    }

    /// Prints this quotient, carrying the division on with its `remainder`. The result is rounded half away
    /// from zero, and has no trailing zeros.
    pub fn print_quotient(&self, remainder: u64, divisor: u64, point: u8, out: &mut Vec<u8>) {
        let (mut rest, divisor) = (u128::from(remainder), u128::from(divisor));
        let extra = MEAN_PLACES + usize::from(self.scale.min(0).unsigned_abs());
        let (signed, start) = (out.len(), self.print_unscaled(out));
        for _ in 0..extra {
            out.push(b'0' + (10 * rest / divisor) as u8);
            rest = 10 * rest % divisor;
        }
        if 2 * rest >= divisor {
            round_up(out, start);
        }
        place_point(out, start, i64::from(self.scale) + extra as i64, point);
        while out.pop_if(|last| *last == b'0').is_some() {}
        out.pop_if(|last| *last == point);
        if out[signed..] == *b"-0" {
            out.remove(signed);
        }
    }

    /// Appends the sign and the digits, and returns where the digits start.
    fn print_unscaled(&self, out: &mut Vec<u8>) -> usize {
        out.extend(self.negative.then_some(b'-'));
        let start = out.len();
        write!(out, "{}", self.digits).expect("a vector takes any bytes");
        start
    }
}

fn round_up(out: &mut Vec<u8>, start: usize) {
    let nines = out[start..].iter().rev().take_while(|&&digit| digit == b'9').count();
    let first_nine = out.len() - nines;
    out[first_nine..].fill(b'0');
    if first_nine == start { out.insert(start, b'1') } else { out[first_nine - 1] += 1 }
}

/// Makes the digits from `start` on a number with `places` of them after the point.
fn place_point(out: &mut Vec<u8>, start: usize, places: i64, point: u8) {
    out.resize(out.len() + (-places).max(0) as usize, b'0');
    let places = places.max(0) as usize;
    let (len, zeros) = (out.len() - start, out[start..].iter().take_while(|&&digit| digit == b'0').count());
    if len <= places {
        out.splice(start..start, std::iter::repeat_n(b'0', places + 1 - len));
    } else {
        out.drain(start..start + zeros.min(len - places - 1));
    }
    if places > 0 {
        out.insert(out.len() - places, point);
    }
}
