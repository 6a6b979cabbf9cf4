//! Seeded random shapes and distributions. A failure's label gives its seed.

use clknn::Metric;
use clknn::ndarray::{Array2, s};

use crate::support::data::Random;
use crate::support::{Answer, Case, seeds, sized};

#[derive(Clone, Copy, Debug)]
enum Distribution {
    Normal,
    Lattice,
    Clusters,
    HeavyTails,
    Sparse,
    NearCopies,
}

impl Distribution {
    const ALL: [Self; 6] = [
        Self::Normal,
        Self::Lattice,
        Self::Clusters,
        Self::HeavyTails,
        Self::Sparse,
        Self::NearCopies,
    ];

    fn rows(self, random: &mut Random, centres: &Array2<f64>, rows: usize) -> Array2<f64> {
        Array2::from_shape_fn((rows, centres.ncols()), |(row, column)| {
            let (noise, centre) = (random.normal(), centres[[row % centres.nrows(), column]]);
            match self {
                Self::Normal => noise,
                Self::Lattice => noise.round(),
                Self::Clusters => centre * 300.0 + noise,
                Self::HeavyTails => noise / (random.uniform() + 1e-6).powi(2),
                Self::Sparse => noise * f64::from(random.below(8) == 0),
                Self::NearCopies => centre + noise * 1e-7,
            }
        })
    }
}

fn check_seed(seed: u64) {
    let mut random = Random::new(seed);
    let (n, m) = (1 + random.below(sized(4000, 200)), random.size(sized(256, 12)));
    let d = random.pick(sized(&[1, 2, 3, 5, 8, 13, 16, 24, 32, 64][..], &[1, 3, 10]));
    let k = random.size(n.min(sized(500, 20)));
    let metric = random.pick(&[Metric::Euclidean, Metric::SqEuclidean]);
    let distribution = Distribution::ALL[seed as usize % Distribution::ALL.len()];
    let scale = random.pick(&[1.0, 1.0, 0.1, 255.0, 1e-12, 1e12]);
    let shift = random.pick(&[0.0, 0.0, 3.0, -1e4]);

    let clusters = random.size(40);
    let centres = random.rows(clusters, d);
    let [points, queries] =
        [n, m].map(|rows| (distribution.rows(&mut random, &centres, rows) + shift) * scale);
    let label = format!("seed {seed}: ({distribution:?} + {shift}) * {scale:e}");
    if seed % 5 == 4 {
        let own = points.slice(s![..n.min(sized(600, 60)), ..]);
        let nearest = Answer::brute_force(own, own.slice(s![..1, ..]), k, metric).row(0);
        Case::graph(own).within(nearest[nearest.len() - 1].1).metric(metric).label(label).check();
    } else if random.below(3) == 0 {
        Case::new(&points, &queries).k(k).metric(metric).label(label).check();
    } else {
        let [points, queries] = [points, queries].map(|rows| rows.mapv(|value| value as f32));
        Case::new(&points, &queries).k(k).metric(metric).label(label).check();
    }
}

#[test]
fn random_searches_match_the_oracle() {
    seeds(120, 6).for_each(check_seed);
}
