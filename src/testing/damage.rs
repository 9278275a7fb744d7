//! What a disk or a transfer can do to a file.

/// At each place: a bit flipped, a cut, two bytes swapped and a byte removed. Last, a byte added.
pub fn damaged_copies(sound: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    let at_place = |at: usize| {
        let (mut flipped, mut swapped, mut shorter) = (sound.to_vec(), sound.to_vec(), sound.to_vec());
        flipped[at] ^= 1 << (at % 8);
        swapped.swap(at, (at + 1 + at % 9) % sound.len());
        shorter.remove(at);
        [flipped, sound[..at].to_vec(), swapped, shorter]
    };
    (0..sound.len()).flat_map(at_place).chain([[sound, &[0]].concat()]).filter(move |bytes| bytes != sound)
}
