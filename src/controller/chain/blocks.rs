//! A sparse matrix in blocks of eight rows by one column, so that a product is all vector work.

use pulp::Simd;
use rustc_hash::FxHashMap;

use crate::numeric::simd::{LANES, Pack, flat_mut};
use crate::numeric::sparse::Rows;

/// A larger palette leaves the cache, and is worth that only if its blocks are well filled.
const SMALL_PALETTE: usize = 1024;

/// Models repeat a few patterns many times, so each distinct block is stored once. A matrix with
/// no such pattern would take a cache line for each entry, and is kept in plain rows instead.
#[derive(Debug, Default)]
pub(super) struct Blocks {
    /// For each pack of rows that has blocks: its index, and its number of blocks.
    strips: Vec<(u32, u32)>,
    /// The column of each block, and its place in the palette.
    blocks: Vec<(u32, u32)>,
    palette: Vec<Pack>,
    /// The index of each plain row.
    plain_rows: Vec<u32>,
    plain: Rows,
}

impl Blocks {
    /// From distinct (row, column, value) entries.
    pub fn new(mut entries: Vec<(u32, u32, f64)>) -> Self {
        let pack_of = |row: u32| row / LANES as u32;
        entries.sort_unstable_by_key(|&(row, column, _)| {
            (u64::from(pack_of(row)) << 32) | u64::from(column)
        });
        let same_block =
            |a: &(u32, u32, f64), b: &(u32, u32, f64)| (pack_of(a.0), a.1) == (pack_of(b.0), b.1);
        let is_thin = 2 * entries.chunk_by(same_block).count() > entries.len();
        let mut matrix = Self::default();
        let mut known = FxHashMap::default();
        for strip in entries.chunk_by(|a, b| pack_of(a.0) == pack_of(b.0)) {
            if is_thin && matrix.palette.len() > SMALL_PALETTE {
                return Self::plain(entries);
            }
            let first = matrix.blocks.len();
            for block in strip.chunk_by(|a, b| a.1 == b.1) {
                let mut pack = Pack::ZERO;
                for &(row, _, value) in block {
                    pack.0[row as usize % LANES] = value;
                }
                let colour = *known.entry(pack.0.map(f64::to_bits)).or_insert_with(|| {
                    matrix.palette.push(pack);
                    matrix.palette.len() as u32 - 1
                });
                matrix.blocks.push((block[0].1, colour));
            }
            matrix
                .strips
                .push((pack_of(strip[0].0), (matrix.blocks.len() - first) as u32));
        }
        matrix
    }

    fn plain(mut entries: Vec<(u32, u32, f64)>) -> Self {
        entries.sort_by_key(|entry| entry.0);
        let rows = entries.chunk_by(|a, b| a.0 == b.0);
        Self {
            plain_rows: rows.clone().map(|row| row[0].0).collect(),
            plain: rows
                .map(|row| row.iter().map(|&(_, column, value)| (column, value)))
                .collect(),
            ..Self::default()
        }
    }

    /// The operations of a product.
    pub fn len(&self) -> usize {
        self.blocks.len() + self.plain.entries().len()
    }

    /// y ← y + Mx
    #[inline(always)]
    pub fn add_product(&self, simd: impl Simd, x: &[f64], y: &mut [Pack]) {
        for (index, &row) in self.plain_rows.iter().enumerate() {
            flat_mut(y)[row as usize] += self.plain.product(index, x);
        }
        let mut rest = self.blocks.as_slice();
        for &(pack, count) in &self.strips {
            let strip;
            (strip, rest) = rest.split_at(count as usize);
            let (pairs, odd) = strip.as_chunks::<2>();
            let (mut even_sum, mut odd_sum) = (y[pack as usize], Pack::ZERO);
            for [a, b] in pairs {
                even_sum = even_sum.plus_scaled(simd, x[a.0 as usize], &self.palette[a.1 as usize]);
                odd_sum = odd_sum.plus_scaled(simd, x[b.0 as usize], &self.palette[b.1 as usize]);
            }
            if let [a] = odd {
                even_sum = even_sum.plus_scaled(simd, x[a.0 as usize], &self.palette[a.1 as usize]);
            }
            y[pack as usize] = even_sum.plus(simd, &odd_sum);
        }
    }
}
