//! Lets loops over a warp's lanes use AVX2 and FMA, which a default x86-64 build may not assume.

/// Calls `work`, compiled for the widest vectors that this CPU has. Only what is inlined into
/// `work` gains, which is why the loops over lanes are marked `#[inline(always)]`.
#[inline(always)]
pub fn vectorized<R>(work: impl FnOnce() -> R) -> R {
    #[cfg(target_arch = "x86_64")]
    {
        #[target_feature(enable = "avx2,fma,bmi1,bmi2,popcnt")]
        fn with_avx2<R>(work: impl FnOnce() -> R) -> R {
            work()
        }

        #[inline(never)]
        fn without_avx2<R>(work: impl FnOnce() -> R) -> R {
            work()
        }

        static HAS_AVX2: std::sync::LazyLock<bool> = std::sync::LazyLock::new(|| {
            is_x86_feature_detected!("avx2")
                && is_x86_feature_detected!("fma")
                && is_x86_feature_detected!("bmi1")
                && is_x86_feature_detected!("bmi2")
                && is_x86_feature_detected!("popcnt")
        });
        if *HAS_AVX2 {
            // SAFETY: the CPU has each feature that the function enables.
            unsafe { with_avx2(work) }
        } else {
            without_avx2(work)
        }
    }
    #[cfg(not(target_arch = "x86_64"))]
    work()
}
