//! `:nocase`: text without its letter case, in any script.

/// Passes the bytes of `text` in lower case to `put`. Going through upper case first makes `ß` equal `ss`, and
/// `ς` equal `σ`. `ẞ` is its own upper case, so it starts as `ß`. Bytes that are not UTF-8 stay as they are.
#[inline]
pub fn fold(text: &[u8], mut put: impl FnMut(u8)) {
    if text.is_ascii() {
        return text.iter().map(u8::to_ascii_lowercase).for_each(put);
    }
    for chunk in text.utf8_chunks() {
        let characters = chunk.valid().chars().map(|it| if it == 'ẞ' { 'ß' } else { it });
        for character in characters.flat_map(char::to_uppercase).flat_map(char::to_lowercase) {
            character.encode_utf8(&mut [0; 4]).bytes().for_each(&mut put);
        }
        chunk.invalid().iter().copied().for_each(&mut put);
    }
}

/// How many bytes [`fold`] makes of `text`.
pub fn folded_len(text: &[u8]) -> usize {
    let mut len = 0;
    fold(text, |_| len += 1);
    len
}
