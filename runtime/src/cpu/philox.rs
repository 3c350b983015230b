//! The Philox 4x32-10 generator of Salmon and others, which gives any element's bits from its
//! position.

use super::simd::widest;
use crate::core::scalar::Raw;

const GROUP: usize = 32;

/// Fills `out` with a stream's 32-bit words from `first` on. `key` is the seed and the stream.
pub(super) fn fill(key: Raw, first: u64, mut out: &mut [u32]) {
    let mut counter = first / 4;
    let mut skip = first as usize % 4;
    while !out.is_empty() {
        let words = widest(
            #[inline(always)]
            || group(key, counter),
        );
        let words = &words.as_flattened()[skip..];
        let (head, tail) = out.split_at_mut(words.len().min(out.len()));
        head.copy_from_slice(&words[..head.len()]);
        counter += GROUP as u64;
        skip = 0;
        out = tail;
    }
}

/// The words of several counters at once. Each word sits in 64 bits, where a multiply gives both
/// halves.
#[inline(always)]
fn group([seed, stream]: Raw, first: u64) -> [[u32; 4]; GROUP] {
    const LOW: u64 = u32::MAX as u64;
    let mut out = [[0; 4]; GROUP];
    for (i, out) in out.iter_mut().enumerate() {
        let counter = first + i as u64;
        let [mut a, mut b, mut c, mut d] = [counter, counter >> 32, stream, stream >> 32];
        for round in 0..10 {
            let p = (a & LOW) * 0xD251_1F53;
            let q = (c & LOW) * 0xCD9E_8D57;
            let keys = [
                seed.wrapping_add(round * 0x9E37_79B9),
                (seed >> 32) + round * 0xBB67_AE85,
            ];
            [a, b, c, d] = [(q >> 32) ^ b ^ keys[0], q, (p >> 32) ^ d ^ keys[1], p];
        }
        *out = [a as u32, b as u32, c as u32, d as u32];
    }
    out
}

#[cfg(test)]
mod tests {
    /// A known answer published with the Random123 library.
    #[test]
    fn matches_the_reference() {
        let words = super::group(
            [0x299f_31d0_a409_3822, 0x0370_7344_1319_8a2e],
            0x85a3_08d3_243f_6a88,
        )[0];
        assert_eq!(words, [0xd16c_fe09, 0x94fd_cceb, 0x5001_e420, 0x2412_6ea1]);
    }
}
