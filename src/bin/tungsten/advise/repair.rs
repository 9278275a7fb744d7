//! Repairing the strings of an event, which a JSON parser would refuse. Spark cuts long texts at any UTF-16 unit, and
//! older versions write a log in the platform's encoding.

/// Replaces each escape of an unpaired surrogate and each byte that is not UTF-8, in place.
pub fn repair_text(line: &mut [u8]) {
    let mut at = 0;
    while let Err(error) = std::str::from_utf8(&line[at..]) {
        at += error.valid_up_to();
        line[at] = b'?';
    }
    at = 0;
    while let Some(found) = line.get(at..).and_then(|rest| memchr::memchr(b'\\', rest)) {
        at += found;
        match (escaped_unit(line, at), escaped_unit(line, at + 6)) {
            (Some(0xd800..0xdc00), Some(0xdc00..0xe000)) => at += 12,
            (Some(0xd800..0xe000), _) => line[at..at + 6].copy_from_slice(br"\ufffd"),
            _ => at += 2,
        }
    }
}

fn escaped_unit(line: &[u8], at: usize) -> Option<u16> {
    let digits = line.get(at..at + 6)?.strip_prefix(br"\u")?;
    u16::from_str_radix(std::str::from_utf8(digits).ok()?, 16).ok()
}
