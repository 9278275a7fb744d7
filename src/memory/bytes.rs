//! Copying and comparing records, most of which are short.

/// `to.copy_from_slice(from)`, without the call to `memcpy` that costs a short record more than its copy.
#[inline(always)]
pub(crate) fn copy_short(to: &mut [u8], from: &[u8]) {
    match from.len() {
        4..8 => copy_ends::<4>(to, from),
        8..16 => copy_ends::<8>(to, from),
        16..=32 => copy_ends::<16>(to, from),
        33..=64 => copy_ends::<32>(to, from),
        _ => to.copy_from_slice(from),
    }
}

/// Copies `N` to `2 * N` bytes as two moves that may overlap.
#[inline(always)]
fn copy_ends<const N: usize>(to: &mut [u8], from: &[u8]) {
    assert!(to.len() == from.len());
    let tail = from.len() - N;
    to[..N].copy_from_slice(&from[..N]);
    to[tail..].copy_from_slice(&from[tail..]);
}

/// `a == b`, without the call to `memcmp`.
#[inline(always)]
pub(crate) fn same_short(a: &[u8], b: &[u8]) -> bool {
    match a.len() {
        len if len != b.len() => false,
        4..8 => same_ends::<4>(a, b),
        8..16 => same_ends::<8>(a, b),
        16..=32 => same_ends::<16>(a, b),
        33..=64 => same_ends::<32>(a, b),
        _ => a == b,
    }
}

#[inline(always)]
fn same_ends<const N: usize>(a: &[u8], b: &[u8]) -> bool {
    a.first_chunk::<N>() == b.first_chunk() && a.last_chunk::<N>() == b.last_chunk()
}

#[cfg(test)]
mod tests {
    #[test]
    fn equals_a_plain_copy_and_comparison_at_every_length() {
        let from: Vec<u8> = (1..=130).collect();
        for len in 0..=from.len() {
            let mut to = vec![0; len];
            super::copy_short(&mut to, &from[..len]);
            assert_eq!(to, from[..len]);
            assert!(super::same_short(&to, &from[..len]) && super::same_short(&to, &from) == (len == 130));
            for at in 0..len {
                to[at] ^= 1;
                assert!(!super::same_short(&to, &from[..len]));
                to[at] ^= 1;
            }
        }
    }
}
