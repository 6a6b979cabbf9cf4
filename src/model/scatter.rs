//! An order of the points in which every run of positions is spread evenly over the rows.

/// Position `p` holds row `p * stride mod rows`, as in `scattered_row` in `common.cl`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Scatter {
    pub stride: usize,
    rows: usize,
}

impl Scatter {
    pub fn new(rows: usize) -> Self {
        // Multiples of the golden ratio leave the most even gaps. A stride with no factor in common
        // with the rows visits each once.
        let mut stride = ((rows as f64 * 0.618_033_988_749_895) as usize).max(1);
        while greatest_common_divisor(stride, rows) != 1 {
            stride += 1;
        }
        Self { stride, rows }
    }

    /// Much the same spread with nothing to prepare, for a sample that may repeat a row.
    pub fn roughly(position: usize, rows: usize) -> usize {
        let fraction = (position as u32).wrapping_mul(0x9e37_79b9);
        ((u64::from(fraction) * rows as u64) >> 32) as usize
    }

    pub fn row(&self, position: usize) -> usize {
        (position as u64 * self.stride as u64 % self.rows as u64) as usize
    }
}

fn greatest_common_divisor(a: usize, b: usize) -> usize {
    if b == 0 { a } else { greatest_common_divisor(b, a % b) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_row_has_one_position() {
        for rows in (1..200).chain([1024, 30_030]) {
            let scatter = Scatter::new(rows);
            let mut visited: Vec<usize> = (0..rows).map(|position| scatter.row(position)).collect();
            visited.sort_unstable();
            assert!(visited.into_iter().eq(0..rows), "{rows} rows");
        }
    }

    #[test]
    fn a_prefix_is_spread_over_the_rows() {
        let scatter = Scatter::new(1_000_000);
        let mut per_tenth = [0; 10];
        (0..1000).for_each(|position| per_tenth[scatter.row(position) / 100_000] += 1);
        assert!(per_tenth.iter().all(|count| (95..=105).contains(count)), "{per_tenth:?}");
    }
}
