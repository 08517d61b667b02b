//! Fused candle operations over the tokens of several texts, laid end to end without padding.

use candle_core::{CpuStorage, CustomOp1, CustomOp2, Layout, Result, Shape, Tensor, bail};
use candle_nn::VarBuilder;

use crate::kernels::{Packed, Rows, gelu, normalise, softmax};

fn rows<'a>(storage: &'a CpuStorage, layout: &Layout) -> Result<Rows<'a>> {
    let (count, stride) = layout.shape().dims2()?;
    let Some((start, end)) = layout.contiguous_offsets() else { bail!("the input is not contiguous") };
    Ok(Rows { data: &storage.as_slice::<f32>()?[start..end], count, stride })
}

/// A linear layer with its bias and, if wanted, GELU.
pub struct Dense {
    weights: Packed,
    bias: Vec<f32>,
    has_gelu: bool,
}

impl Dense {
    /// Several layers that read the same input become one, with their outputs side by side.
    pub fn load(weights: &VarBuilder, names: &[&str], inputs: usize, outputs: usize) -> Result<Self> {
        let (mut matrix, mut bias) = (Vec::new(), Vec::new());
        for name in names {
            matrix.extend(weights.pp(name).get((outputs, inputs), "weight")?.flatten_all()?.to_vec1::<f32>()?);
            bias.extend(weights.pp(name).get(outputs, "bias")?.to_vec1::<f32>()?);
        }
        let mut packed = Packed::default();
        packed.fill(inputs, bias.len(), |row, column| matrix[column * inputs + row]);
        Ok(Self { weights: packed, bias, has_gelu: false })
    }

    pub fn with_gelu(self) -> Self {
        Self { has_gelu: true, ..self }
    }

    pub fn forward(&self, input: &Tensor) -> Result<Tensor> {
        input.apply_op1_no_bwd(self)
    }
}

impl CustomOp1 for Dense {
    fn name(&self) -> &'static str {
        "dense"
    }

    fn cpu_fwd(&self, storage: &CpuStorage, layout: &Layout) -> Result<(CpuStorage, Shape)> {
        let input = rows(storage, layout)?;
        if input.stride != self.weights.depth {
            bail!("expected {} inputs, not {}", self.weights.depth, input.stride);
        }
        let mut output = self.bias.repeat(input.count);
        self.weights.multiply(input, &mut output, self.weights.columns);
        if self.has_gelu {
            gelu(&mut output);
        }
        Ok((CpuStorage::F32(output), (input.count, self.weights.columns).into()))
    }
}

/// Layer normalisation. candle's own runs on a shared pool of threads, where a prompt would queue behind a dream.
pub struct Norm {
    scales: Vec<f32>,
    shifts: Vec<f32>,
    epsilon: f32,
}

impl Norm {
    pub fn load(weights: &VarBuilder, size: usize, epsilon: f64) -> Result<Self> {
        let values = |name| weights.pp("LayerNorm").get(size, name)?.to_vec1();
        Ok(Self { scales: values("weight")?, shifts: values("bias")?, epsilon: epsilon as f32 })
    }

    /// Normalises the sum of the two.
    pub fn forward(&self, input: &Tensor, residual: &Tensor) -> Result<Tensor> {
        input.apply_op2_no_bwd(residual, self)
    }
}

impl CustomOp2 for Norm {
    fn name(&self) -> &'static str {
        "norm"
    }

    fn cpu_fwd(
        &self,
        a: &CpuStorage,
        a_layout: &Layout,
        b: &CpuStorage,
        b_layout: &Layout,
    ) -> Result<(CpuStorage, Shape)> {
        let mut sums: Vec<f32> =
            rows(a, a_layout)?.data.iter().zip(rows(b, b_layout)?.data).map(|(a, b)| a + b).collect();
        normalise(&mut sums, &self.scales, &self.shifts, self.epsilon);
        Ok((CpuStorage::F32(sums), a_layout.shape().clone()))
    }
}

/// Self-attention within each text. Its input has queries, keys and values side by side.
pub struct Attention<'a> {
    pub heads: usize,
    /// The tokens of each text.
    pub lengths: &'a [usize],
}

impl CustomOp1 for Attention<'_> {
    fn name(&self) -> &'static str {
        "attention"
    }

    fn cpu_fwd(&self, storage: &CpuStorage, layout: &Layout) -> Result<(CpuStorage, Shape)> {
        let Rows { data, count, stride } = rows(storage, layout)?;
        let (hidden, size) = (stride / 3, stride / 3 / self.heads);
        let scale = 1.0 / (size as f32).sqrt();
        let (mut output, mut scores, mut packed, mut first) =
            (vec![0.0; count * hidden], Vec::new(), Packed::default(), 0);
        for length in self.lengths.iter().copied().filter(|length| *length > 0) {
            for head in 0..self.heads {
                let queries = &data[first * stride + head * size..];
                let (keys, values) = (&queries[hidden..], &queries[2 * hidden..]);
                scores.clear();
                scores.resize(length * length, 0.0);
                packed.fill(size, length, |at, token| keys[token * stride + at] * scale);
                packed.multiply(Rows { data: queries, count: length, stride }, &mut scores, length);
                softmax(&mut scores, length);
                packed.fill(length, size, |token, at| values[token * stride + at]);
                packed.multiply(
                    Rows { data: &scores, count: length, stride: length },
                    &mut output[first * hidden + head * size..],
                    hidden,
                );
            }
            first += length;
        }
        Ok((CpuStorage::F32(output), (count, hidden).into()))
    }
}
