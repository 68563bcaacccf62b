//! Cache lines of numbers, and kernels whose vector instructions are chosen at run time.
//!
//! Sums run lane by lane and are never fused, so every instruction set gives the same bits.

use bytemuck::{Pod, Zeroable};
use pulp::Simd;

/// Numbers in a [`Pack`].
pub(crate) const LANES: usize = 8;
/// Numbers in a [`Strip`].
pub(crate) const STRIP: usize = 16;

/// One cache line of values.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C, align(64))]
pub(crate) struct Pack(pub [f64; LANES]);

/// One cache line of scores. Single precision is enough, because scores only choose what to try.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C, align(64))]
pub(crate) struct Strip(pub [f32; STRIP]);

impl Pack {
    pub const ZERO: Self = Self([0.0; LANES]);

    #[inline(always)]
    fn zip<S: Simd>(mut self, other: &Self, combine: impl Fn(S::f64s, S::f64s) -> S::f64s) -> Self {
        let own: &mut [S::f64s] = bytemuck::cast_slice_mut(std::slice::from_mut(&mut self));
        let other: &[S::f64s] = bytemuck::cast_slice(std::slice::from_ref(other));
        for k in 0..own.len() {
            own[k] = combine(own[k], other[k]);
        }
        self
    }

    #[inline(always)]
    pub fn plus<S: Simd>(self, simd: S, x: &Self) -> Self {
        self.zip::<S>(
            x,
            #[inline(always)]
            |a, b| simd.add_f64s(a, b),
        )
    }

    /// self + factor · x
    #[inline(always)]
    pub fn plus_scaled<S: Simd>(self, simd: S, factor: f64, x: &Self) -> Self {
        let factor = simd.splat_f64s(factor);
        self.zip::<S>(
            x,
            #[inline(always)]
            |a, b| simd.add_f64s(a, simd.mul_f64s(factor, b)),
        )
    }

    /// self + a ∘ b
    #[inline(always)]
    pub fn plus_product<S: Simd>(self, simd: S, a: &Self, b: &Self) -> Self {
        self.plus(
            simd,
            &a.zip::<S>(
                b,
                #[inline(always)]
                |a, b| simd.mul_f64s(a, b),
            ),
        )
    }

    #[inline(always)]
    pub fn max<S: Simd>(self, simd: S, x: &Self) -> Self {
        self.zip::<S>(
            x,
            #[inline(always)]
            |a, b| simd.max_f64s(a, b),
        )
    }
}

impl Strip {
    /// self + factor · x
    #[inline(always)]
    pub fn plus_scaled<S: Simd>(mut self, simd: S, factor: f32, x: &Self) -> Self {
        let own: &mut [S::f32s] = bytemuck::cast_slice_mut(std::slice::from_mut(&mut self));
        let other: &[S::f32s] = bytemuck::cast_slice(std::slice::from_ref(x));
        let factor = simd.splat_f32s(factor);
        for k in 0..own.len() {
            own[k] = simd.add_f32s(own[k], simd.mul_f32s(factor, other[k]));
        }
        self
    }

    /// max(self, factor · x)
    #[inline(always)]
    pub fn max_scaled<S: Simd>(mut self, simd: S, factor: f32, x: &Self) -> Self {
        let own: &mut [S::f32s] = bytemuck::cast_slice_mut(std::slice::from_mut(&mut self));
        let other: &[S::f32s] = bytemuck::cast_slice(std::slice::from_ref(x));
        let factor = simd.splat_f32s(factor);
        for k in 0..own.len() {
            own[k] = simd.max_f32s(own[k], simd.mul_f32s(factor, other[k]));
        }
        self
    }

    /// The largest number in a row of strips.
    #[inline(always)]
    pub fn top<S: Simd>(simd: S, row: &[Self]) -> f32 {
        let mut top = simd.splat_f32s(f32::MIN);
        for &vector in bytemuck::cast_slice::<Self, S::f32s>(row) {
            top = simd.max_f32s(top, vector);
        }
        simd.reduce_max_f32s(top)
    }
}

/// The numbers in whole packs, of which the last is filled up with zeros.
pub(crate) fn packed(numbers: &[f64]) -> Vec<Pack> {
    let mut packs = vec![Pack::ZERO; numbers.len().div_ceil(LANES)];
    flat_mut(&mut packs)[..numbers.len()].copy_from_slice(numbers);
    packs
}

#[inline(always)]
pub(crate) fn flat(packs: &[Pack]) -> &[f64] {
    bytemuck::cast_slice(packs)
}

#[inline(always)]
pub(crate) fn flat_mut(packs: &mut [Pack]) -> &mut [f64] {
    bytemuck::cast_slice_mut(packs)
}

/// The widest vector instructions that this processor has.
#[inline]
pub(crate) fn instruction_set() -> pulp::Arch {
    #[cfg(test)]
    if let Some(chosen) = tests::CHOSEN.get() {
        return chosen;
    }
    pulp::Arch::new()
}

/// Defines a function whose body is compiled for each instruction set. The first parameter names
/// that set within the body, and callers leave it out.
macro_rules! vectorised {
    ($(#[$doc:meta])* $visibility:vis fn $name:ident($simd:ident $(, $argument:ident: $kind:ty)*) $(-> $output:ty)? $body:block) => {
        $(#[$doc])*
        #[allow(unused_parens)]
        $visibility fn $name($($argument: $kind),*) $(-> $output)? {
            #[inline(always)]
            fn kernel<S: pulp::Simd>($simd: S, $($argument: $kind),*) $(-> $output)? $body

            struct Call<Arguments>(Arguments);

            impl pulp::WithSimd for Call<($($kind,)*)> {
                type Output = ($($output)?);

                #[inline(always)]
                fn with_simd<S: pulp::Simd>(self, simd: S) -> Self::Output {
                    let ($($argument,)*) = self.0;
                    kernel(simd, $($argument),*)
                }
            }

            $crate::numeric::simd::instruction_set().dispatch(Call(($($argument,)*)))
        }
    };
}
pub(crate) use vectorised;

vectorised! {
    pub(crate) fn dot(simd, a: &[Pack], b: &[Pack]) -> f64 {
        let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<4>(), b[..a.len()].as_chunks::<4>());
        let mut sums = [Pack::ZERO; 4];
        for (a, b) in a.iter().zip(b) {
            for k in 0..4 {
                sums[k] = sums[k].plus_product(simd, &a[k], &b[k]);
            }
        }
        for (a, b) in a_rest.iter().zip(b_rest) {
            sums[0] = sums[0].plus_product(simd, a, b);
        }
        let Pack(s) = sums[0].plus(simd, &sums[1]).plus(simd, &sums[2].plus(simd, &sums[3]));
        ((s[0] + s[4]) + (s[2] + s[6])) + ((s[1] + s[5]) + (s[3] + s[7]))
    }
}

vectorised! {
    /// y ← y + factor · x
    pub(crate) fn add_scaled(simd, y: &mut [Pack], factor: f64, x: &[Pack]) {
        for (y, x) in y.iter_mut().zip(x) {
            *y = y.plus_scaled(simd, factor, x);
        }
    }
}

vectorised! {
    /// y ← factor · x
    pub(crate) fn set_scaled(simd, y: &mut [Pack], factor: f64, x: &[Pack]) {
        for (y, x) in y.iter_mut().zip(x) {
            *y = Pack::ZERO.plus_scaled(simd, factor, x);
        }
    }
}

vectorised! {
    /// y ← max(y, x)
    pub(crate) fn raise(simd, y: &mut [Pack], x: &[Pack]) {
        for (y, x) in y.iter_mut().zip(x) {
            *y = y.max(simd, x);
        }
    }
}

vectorised! {
    /// The largest number in a row of strips.
    pub(crate) fn top_score(simd, row: &[Strip]) -> f32 {
        Strip::top(simd, row)
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use pulp::Arch;

    use super::*;
    use crate::model::generate::RandomModel;
    use crate::search::{Options, solve};

    thread_local! {
        /// The instructions that this thread uses, in place of the widest.
        pub(super) static CHOSEN: Cell<Option<Arch>> = const { Cell::new(None) };
    }

    /// The result of `run` with no vector instructions, and with each set that this processor has.
    fn with_each_set<T: Send>(run: impl Fn() -> T + Sync) -> Vec<T> {
        let mut sets = vec![Arch::Scalar, Arch::new()];
        #[cfg(target_arch = "x86_64")]
        sets.extend(pulp::x86::V3::try_new().map(Arch::V3));
        let run_with = |set: Arch| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(1);
            let pool = pool.start_handler(move |_| CHOSEN.set(Some(set)));
            pool.build().unwrap().install(&run)
        };
        sets.into_iter().map(run_with).collect()
    }

    #[test]
    fn each_kernel_gives_the_same_bits_without_vector_instructions() {
        for length in [1, 8, 31, 32, 77] {
            let wave = |phase: f64| {
                (0..length)
                    .map(|i| (phase * f64::from(i + 1)).sin())
                    .collect::<Vec<_>>()
            };
            let (a, b) = (wave(0.7), wave(1.3));
            let plain: f64 = a.iter().zip(&b).map(|(a, b)| a * b).sum();
            let (a, b) = (packed(&a), packed(&b));
            let results = with_each_set(|| {
                let (mut sum, mut scaled, mut highest) = (a.clone(), a.clone(), a.clone());
                add_scaled(&mut sum, 0.3, &b);
                set_scaled(&mut scaled, -1.7, &b);
                raise(&mut highest, &b);
                let scores = Strip(std::array::from_fn(|k| flat(&a)[k % LANES] as f32));
                let vectors = [sum, scaled, highest].concat();
                (dot(&a, &b), top_score(&[scores]), flat(&vectors).to_vec())
            });
            assert!((results[0].0 - plain).abs() < 1e-13);
            assert!(results.iter().all(|result| *result == results[0]));
        }
    }

    /// This reaches the kernels of the evaluator, the backups and the bound too.
    #[test]
    fn a_solve_gives_the_same_bits_without_vector_instructions() {
        let shape = RandomModel {
            states: 20,
            costs: 1,
            ..RandomModel::default()
        };
        let options = Options {
            nodes: Some(4),
            patience: Some(3),
            ..Options::default()
        };
        let model = shape.build().unwrap();
        let results = with_each_set(|| {
            let solution = solve(&model, &options).unwrap();
            let bound = crate::bound::upper_bound(&model, &[0.5], 5_000_000).unwrap();
            (solution.policy, solution.report.value, bound)
        });
        assert!(results.iter().all(|result| *result == results[0]));
    }
}
