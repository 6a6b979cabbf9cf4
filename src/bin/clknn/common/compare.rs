//! Compares a result with a reference that covers its first queries.

use clknn::Neighbours;

/// Describes the first entry whose index or distance differs, down to the bit.
pub fn first_mismatch(found: &Neighbours, expected: &Neighbours) -> Option<String> {
    let (indices, distances) = (found.indices(), found.distances());
    let mut entries = expected.indices().into_iter().zip(expected.distances()).enumerate();
    let k = expected.indices().ncols();
    entries.find_map(|(position, (&expected_index, &expected_distance))| {
        let (query, rank) = (position / k, position % k);
        let (index, distance) = (indices[[query, rank]], distances[[query, rank]]);
        (index != expected_index || distance.to_bits() != expected_distance.to_bits()).then(|| {
            format!(
                "query {query}, rank {rank}: point {index} at {distance:e}, expected point \
                 {expected_index} at {expected_distance:e}"
            )
        })
    })
}

/// The number of queries whose neighbours differ, order aside.
pub fn wrong_sets(found: &Neighbours, expected: &Neighbours) -> usize {
    let sorted = |neighbours: &Neighbours, query| {
        let mut set = neighbours.indices().row(query).to_vec();
        set.sort_unstable();
        set
    };
    let queries = 0..expected.indices().nrows();
    queries.filter(|&query| sorted(found, query) != sorted(expected, query)).count()
}

#[cfg(test)]
mod tests {
    use clknn::Engine;
    use clknn::ndarray::{Array2, array};

    use super::*;

    fn two_nearest(queries: Array2<f64>) -> Neighbours {
        let engine = Engine::new("host".parse().unwrap()).unwrap();
        let index = engine.index(array![[0.0], [1.0], [9.0]].view()).build().unwrap();
        index.search(queries.view(), 2).unwrap()
    }

    #[test]
    fn order_and_distance_are_mismatches_but_not_wrong_sets() {
        let expected = two_nearest(array![[0.0], [0.0]]);
        for (second_query, place, wrong) in [
            (0.0, None, 0),
            (1e-100, Some("query 1, rank 0: point 0 at 1e-100, expected point 0 at 0e0"), 0),
            (1.0, Some("query 1, rank 0: point 1 at 0e0, expected point 0 at 0e0"), 0),
            (9.0, Some("query 1, rank 0: point 2 at 0e0, expected point 0 at 0e0"), 1),
        ] {
            let found = two_nearest(array![[0.0], [second_query], [5.0]]);
            assert_eq!(first_mismatch(&found, &expected).as_deref(), place);
            assert_eq!(wrong_sets(&found, &expected), wrong);
        }
    }
}
