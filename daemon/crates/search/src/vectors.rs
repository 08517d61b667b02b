//! Embeddings at a byte a dimension, in a file that is appended to and scanned.
//!
//! A scan streams the file from the page cache, so the vectors of turns take none of the daemon's memory.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

/// A record is its key, its scale and then its values.
const HEAD_BYTES: usize = 12;
const RECORDS_A_READ: usize = 512;

/// A unit vector, rounded to bytes.
#[derive(Clone, Debug, PartialEq)]
pub struct Vector {
    scale: f32,
    values: Box<[u8]>,
}

impl Vector {
    pub fn new(exact: &[f32]) -> Self {
        let scale = exact.iter().fold(f32::MIN_POSITIVE, |most, value| most.max(value.abs())) / 127.0;
        Self { scale, values: exact.iter().map(|value| (value / scale).round() as i8 as u8).collect() }
    }

    pub fn cosine(&self, other: &Self) -> f32 {
        self.cosine_with(other.scale, &other.values)
    }

    fn cosine_with(&self, scale: f32, values: &[u8]) -> f32 {
        dot(&self.values, values) as f32 * self.scale * scale
    }
}

fn dot(a: &[u8], b: &[u8]) -> i32 {
    #[inline(always)]
    fn portable(a: &[u8], b: &[u8]) -> i32 {
        a.iter().zip(b).map(|(a, b)| i32::from(*a as i8) * i32::from(*b as i8)).sum()
    }
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        #[target_feature(enable = "avx2")]
        fn wide(a: &[u8], b: &[u8]) -> i32 {
            portable(a, b)
        }
        // SAFETY: the processor has the feature.
        return unsafe { wide(a, b) };
    }
    portable(a, b)
}

/// The number of dimensions, then the records. Of two with one key, the later counts.
pub struct VectorFile(pub PathBuf);

impl VectorFile {
    pub fn append(&self, vectors: &[(u64, Vector)]) -> io::Result<()> {
        let Some(dimensions) = vectors.first().map(|(_, vector)| vector.values.len()) else { return Ok(()) };
        let file = File::options().create(true).write(true).truncate(false).open(&self.0)?;
        file.write_all_at(&(dimensions as u32).to_le_bytes(), 0)?;
        let mut bytes = Vec::new();
        for (key, vector) in vectors {
            bytes.extend([&key.to_le_bytes()[..], &vector.scale.to_le_bytes(), &vector.values].concat());
        }
        // A record that a crash cut short is written over.
        let record = (HEAD_BYTES + dimensions) as u64;
        file.write_all_at(&bytes, 4 + (file.metadata()?.len() - 4) / record * record)?;
        file.sync_data()
    }

    /// Whether every vector still has length one. Damage that keeps the length is not found.
    pub fn is_sound(&self) -> bool {
        let mut is_sound = true;
        let read = self
            .read(|_, scale, values| is_sound &= (0.9..1.1).contains(&(dot(values, values) as f32 * scale * scale)));
        read.is_ok() && is_sound
    }

    /// Replaces the file with one that has only the vectors for which `rekey` gives a key.
    pub fn retain(&self, rekey: impl Fn(u64) -> Option<u64>) -> io::Result<()> {
        let (copy, mut pending, mut written) = (Self(self.0.with_extension("new")), Vec::new(), Ok(()));
        File::create(&copy.0)?;
        self.load(|key, vector| {
            pending.extend(rekey(key).map(|key| (key, vector)));
            if pending.len() >= 16 * RECORDS_A_READ && written.is_ok() {
                written = copy.append(&std::mem::take(&mut pending));
            }
        })?;
        written.and_then(|()| copy.append(&pending))?;
        std::fs::rename(copy.0, &self.0)
    }

    pub fn load(&self, mut visit: impl FnMut(u64, Vector)) -> io::Result<()> {
        self.read(|key, scale, values| visit(key, Vector { scale, values: values.into() }))
    }

    /// The query's cosine with each vector for which `place` gives somewhere to put it.
    pub fn scan(
        &self,
        query: &Vector,
        place: impl Fn(u64) -> Option<usize>,
        cosines: &mut [Option<f32>],
    ) -> io::Result<()> {
        self.read(|key, scale, values| {
            if let Some(cosine) = place(key).and_then(|at| cosines.get_mut(at)) {
                *cosine = Some(query.cosine_with(scale, values));
            }
        })
    }

    fn read(&self, mut visit: impl FnMut(u64, f32, &[u8])) -> io::Result<()> {
        let (mut header, mut bytes) = ([0; 4], Vec::new());
        let file = match File::open(&self.0).and_then(|mut file| file.read_exact(&mut header).map(|()| file)) {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::UnexpectedEof) => return Ok(()),
            opened => opened?,
        };
        let record = HEAD_BYTES + u32::from_le_bytes(header).min(8192) as usize;
        bytes.reserve(record * RECORDS_A_READ);
        while (&file).take((record * RECORDS_A_READ) as u64).read_to_end(&mut bytes)? > 0 {
            for record in bytes.chunks_exact(record) {
                if let Some((key, rest)) = record.split_first_chunk()
                    && let Some((scale, values)) = rest.split_first_chunk()
                    && f32::from_le_bytes(*scale).is_normal()
                {
                    visit(u64::from_le_bytes(*key), f32::from_le_bytes(*scale), values);
                }
            }
            bytes.clear();
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_torn_append_costs_only_its_own_record() {
        let folder = tempfile::tempdir().unwrap();
        let file = VectorFile(folder.path().join("vectors"));
        let (east, north_east) = (Vector::new(&[1.0, 0.0]), Vector::new(&[0.6, 0.8]));
        file.append(&[(0, east.clone()), (1, east.clone())]).unwrap();
        let torn = File::options().write(true).open(&file.0).unwrap();
        torn.set_len(torn.metadata().unwrap().len() - 3).unwrap();
        file.append(&[(2, north_east)]).unwrap();

        let mut cosines = [None; 3];
        file.scan(&east, |key| Some(key as usize), &mut cosines).unwrap();
        assert_eq!(
            cosines.map(|cosine| cosine.map(|cosine| (cosine * 100.0).round())),
            [Some(100.0), None, Some(60.0)]
        );
    }
}
