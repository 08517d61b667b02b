//! The arithmetic of a BERT layer, for weights that are laid out once and used many times.
//!
//! A general matrix product rearranges its weights on every call, and for a short text that costs
//! more than the multiplication. The vector instructions are chosen at run time.

/// The columns of one panel: two AVX registers.
const WIDTH: usize = 16;
/// The rows that are multiplied at once. With [`WIDTH`] they fill twelve of the sixteen registers.
const ROWS: usize = 6;
/// The input that is kept in the second-level cache while all panels pass over it.
const BLOCK_FLOATS: usize = 48 * 1024;

#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Lane([f32; WIDTH]);

/// A matrix of `depth` rows, stored as panels of [`WIDTH`] columns.
#[derive(Default)]
pub struct Packed {
    lanes: Vec<Lane>,
    pub depth: usize,
    pub columns: usize,
}

/// Rows that lie `stride` apart in a slice.
#[derive(Clone, Copy)]
pub struct Rows<'a> {
    pub data: &'a [f32],
    pub count: usize,
    pub stride: usize,
}

impl Packed {
    /// Fills it from `value(row, column)`, reusing its memory.
    pub fn fill(&mut self, depth: usize, columns: usize, value: impl Fn(usize, usize) -> f32) {
        (self.depth, self.columns) = (depth, columns);
        self.lanes.clear();
        for first in (0..columns).step_by(WIDTH) {
            let lane =
                |row| Lane(std::array::from_fn(|at| if first + at < columns { value(row, first + at) } else { 0.0 }));
            self.lanes.extend((0..depth).map(lane));
        }
    }

    /// Adds `input × self` to `output`, whose rows lie `stride` apart.
    pub fn multiply(&self, input: Rows, output: &mut [f32], stride: usize) {
        let block = (BLOCK_FLOATS / self.depth.max(1) / ROWS).max(1) * ROWS;
        for top in (0..input.count).step_by(block) {
            let bottom = input.count.min(top + block);
            for (panel, first) in self.lanes.chunks_exact(self.depth.max(1)).zip((0..).step_by(WIDTH)) {
                for row in (top..bottom).step_by(ROWS) {
                    // A short last group repeats its last row, and the repeats are dropped.
                    let rows = std::array::from_fn(|at| {
                        &input.data[(row + at).min(bottom - 1) * input.stride..][..self.depth]
                    });
                    for (row, sums) in (row..bottom).zip(tile(rows, panel)) {
                        let target = &mut output[row * stride + first..];
                        match target.first_chunk_mut::<WIDTH>().filter(|_| first + WIDTH <= self.columns) {
                            Some(whole) => whole.iter_mut().zip(sums.0).for_each(|(out, sum)| *out += sum),
                            None => {
                                target[..self.columns - first].iter_mut().zip(sums.0).for_each(|(out, sum)| *out += sum)
                            }
                        }
                    }
                }
            }
        }
    }
}

/// Declares a function that is compiled twice on x86-64: for AVX2 with FMA, and for any processor.
macro_rules! vectorised {
    ($(#[$doc:meta])* pub fn $name:ident($($argument:ident: $type:ty),*) $body:block) => {
        $(#[$doc])*
        pub fn $name($($argument: $type),*) {
            #[cfg(target_arch = "x86_64")]
            if has_avx2() {
                #[target_feature(enable = "avx2,fma")]
                fn wide($($argument: $type),*) $body
                // SAFETY: the processor has both features.
                return unsafe { wide($($argument),*) };
            }
            $body
        }
    };
}

#[cfg(target_arch = "x86_64")]
fn has_avx2() -> bool {
    is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma")
}

fn tile(rows: [&[f32]; ROWS], panel: &[Lane]) -> [Lane; ROWS] {
    #[cfg(target_arch = "x86_64")]
    if has_avx2() {
        // SAFETY: the processor has both features.
        return unsafe { tile_avx2(rows, panel) };
    }
    tile_portable(rows, panel)
}

fn tile_portable(rows: [&[f32]; ROWS], panel: &[Lane]) -> [Lane; ROWS] {
    let (mut sums, rows) = ([Lane::default(); ROWS], rows.map(|row| &row[..panel.len()]));
    for (at, lane) in panel.iter().enumerate() {
        for (sum, row) in sums.iter_mut().zip(rows) {
            sum.0.iter_mut().zip(lane.0).for_each(|(sum, weight)| *sum += row[at] * weight);
        }
    }
    sums
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,fma")]
fn tile_avx2(rows: [&[f32]; ROWS], panel: &[Lane]) -> [Lane; ROWS] {
    use std::arch::x86_64::{__m256, _MM_HINT_T1, _mm_prefetch, _mm256_fmadd_ps, _mm256_set1_ps, _mm256_setzero_ps};

    assert!(rows.iter().all(|row| row.len() >= panel.len()));
    let mut sums = [[_mm256_setzero_ps(); 2]; ROWS];
    for (at, lane) in panel.iter().enumerate() {
        // The weights stream from main memory, so ask early. A prefetch past the end does nothing.
        _mm_prefetch::<_MM_HINT_T1>(panel.as_ptr().wrapping_add(at + 64).cast());
        // SAFETY: a lane is sixteen floats, as are two registers.
        let [left, right] = unsafe { std::mem::transmute::<Lane, [__m256; 2]>(*lane) };
        for (sum, row) in sums.iter_mut().zip(&rows) {
            // SAFETY: the assertion above holds for each row.
            let value = _mm256_set1_ps(unsafe { *row.get_unchecked(at) });
            *sum = [_mm256_fmadd_ps(value, left, sum[0]), _mm256_fmadd_ps(value, right, sum[1])];
        }
    }
    // SAFETY: as above, and every bit pattern is a float.
    unsafe { std::mem::transmute::<[[__m256; 2]; ROWS], [Lane; ROWS]>(sums) }
}

/// e to the power of `x`, for `x` of at most 0. Unlike the library's, the compiler can vectorise it.
#[inline(always)]
fn exp(x: f32) -> f32 {
    // Adding this rounds to a whole number, and leaves that number in the low bits.
    const ROUNDER: f32 = 12_582_912.0;
    let x = if x < -80.0 { -80.0 } else { x };
    let shifted = x * std::f32::consts::LOG2_E + ROUNDER;
    let rest = x - (shifted - ROUNDER) * std::f32::consts::LN_2;
    let series = 1.0 + rest * (1.0 + rest * (0.5 + rest * (1.0 / 6.0 + rest * (1.0 / 24.0 + rest * (1.0 / 120.0)))));
    series * f32::from_bits(shifted.to_bits().wrapping_add(127) << 23)
}

vectorised! {
    /// GELU, with the error function of Abramowitz and Stegun, 7.1.26.
    pub fn gelu(values: &mut [f32]) {
        for value in values {
            let x = value.abs() * std::f32::consts::FRAC_1_SQRT_2;
            let t = 1.0 / (1.0 + 0.327_591_1 * x);
            let tail = t * (0.254_829_6 + t * (-0.284_496_74 + t * (1.421_413_8 + t * (-1.453_152_1 + t * 1.061_405_4))));
            *value = 0.5 * (*value + value.abs() * (1.0 - tail * exp(-x * x)));
        }
    }
}

vectorised! {
    /// Softmax over each row of `length` values.
    pub fn softmax(values: &mut [f32], length: usize) {
        for row in values.chunks_exact_mut(length) {
            let most = reduce(row, f32::MIN, |a, b| if a > b { a } else { b });
            for value in row.iter_mut() {
                *value = exp(*value - most);
            }
            let scale = 1.0 / reduce(row, 0.0, |a, b| a + b);
            for value in row {
                *value *= scale;
            }
        }
    }
}

vectorised! {
    /// Brings each row to a mean of 0 and a variance of 1, then scales and shifts it.
    pub fn normalise(values: &mut [f32], scales: &[f32], shifts: &[f32], epsilon: f32) {
        let mut squares = vec![0.0; scales.len()];
        for row in values.chunks_exact_mut(scales.len()) {
            let mean = reduce(row, 0.0, |a, b| a + b) / row.len() as f32;
            for (value, square) in row.iter_mut().zip(&mut squares) {
                *value -= mean;
                *square = *value * *value;
            }
            let factor = 1.0 / (reduce(&squares, 0.0, |a, b| a + b) / row.len() as f32 + epsilon).sqrt();
            for ((value, scale), shift) in row.iter_mut().zip(scales).zip(shifts) {
                *value = *value * factor * scale + shift;
            }
        }
    }
}

/// Folds in eight independent lanes, since the compiler may not reorder one sum of floats.
#[inline(always)]
fn reduce(values: &[f32], start: f32, join: impl Fn(f32, f32) -> f32) -> f32 {
    let ((groups, rest), mut lanes) = (values.as_chunks::<8>(), [start; 8]);
    for group in groups {
        for at in 0..8 {
            lanes[at] = join(lanes[at], group[at]);
        }
    }
    lanes.iter().chain(rest).fold(start, |all, value| join(all, *value))
}

#[cfg(test)]
mod tests {
    use candle_core::{Device, Tensor};

    use super::*;

    fn wave(count: usize) -> Vec<f32> {
        (0..count).map(|at| (at as f32 * 0.37).sin() * 4.0).collect()
    }

    fn assert_close(ours: &[f32], reference: Tensor) {
        let reference = reference.flatten_all().unwrap().to_vec1::<f32>().unwrap();
        assert_eq!(ours.len(), reference.len());
        assert!(
            ours.iter().zip(&reference).all(|(a, b)| (a - b).abs() < 1e-4 * (1.0 + b.abs())),
            "{ours:?}\n{reference:?}"
        );
    }

    #[test]
    fn products_match_candle_at_ragged_sizes() {
        for (count, depth, columns) in [(1, 1, 1), (7, 5, 17), (13, 32, 48)] {
            let (input, weights, mut output) = (wave(count * depth), wave(depth * columns), vec![0.0; count * columns]);
            let mut packed = Packed::default();
            packed.fill(depth, columns, |row, column| weights[row * columns + column]);
            packed.multiply(Rows { data: &input, count, stride: depth }, &mut output, columns);
            let tensor = |values: &[f32], shape| Tensor::from_slice(values, shape, &Device::Cpu).unwrap();
            assert_close(&output, tensor(&input, (count, depth)).matmul(&tensor(&weights, (depth, columns))).unwrap());

            let portable = tile_portable([&input[..depth]; ROWS], &packed.lanes[..depth]);
            assert_close(&portable[0].0[..1], Tensor::new(&output[..1], &Device::Cpu).unwrap());
        }
    }

    #[test]
    fn activations_match_candle() {
        let tensor = Tensor::from_vec(wave(38), (2, 19), &Device::Cpu).unwrap();
        let (mut activated, mut shares) = (wave(38), wave(38));
        gelu(&mut activated);
        softmax(&mut shares, 19);
        assert_close(&activated, tensor.gelu_erf().unwrap());
        assert_close(&shares, candle_nn::ops::softmax_last_dim(&tensor).unwrap());
    }
}
