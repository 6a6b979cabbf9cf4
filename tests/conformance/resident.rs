//! Queries and results that stay on the device between calls.

use clknn::{Engine, ErrorKind, Metric};

use crate::support::data::normal;
use crate::support::{Answer, assert_error, sized, targets};

#[test]
fn uploaded_queries_and_kept_results_match_the_oracle() {
    let (n, m, k) = (sized(2000, 140), sized(70, 3), 6);
    let (points, queries) = normal::<f32>(1, n, m, 8);
    let answer = Answer::brute_force(points.view(), queries.view(), k, Metric::Euclidean);
    for target in targets() {
        let uploaded = target.engine.upload(&queries).unwrap();
        assert_eq!((uploaded.rows(), uploaded.columns()), (m, 8));
        for &strategy in &target.strategies {
            let context = (strategy, &target.engine);
            let index = target.engine.index(&points).strategy(strategy).build().unwrap();
            let first = index.query(&uploaded).nearest_on_device(k).unwrap();
            let second = index.query(&queries).nearest_on_device(2).unwrap();
            answer.assert_is(&index.search(&uploaded, k).unwrap(), context);
            assert_eq!(first.report().strategy(), strategy);

            // Later searches must not reuse kept results' memory, and those outlive the index.
            drop(index);
            answer.prefix(m, 2).assert_is(&second.download().unwrap(), context);
            answer.assert_is(&first.download().unwrap(), context);
            answer.assert_is(&first.download().unwrap(), context);
        }
    }
}

#[test]
fn another_engines_queries_are_refused_even_on_the_same_device() {
    let (points, queries) = normal::<f32>(2, 20, 2, 3);
    for target in targets() {
        let index = target.engine.index(&points).build().unwrap();
        let other = Engine::new(target.device().selector()).unwrap();
        let foreign = other.upload(&queries).unwrap();
        assert_error(index.search(&foreign, 1), ErrorKind::WrongEngine, &["another engine"]);
        assert_error(index.query(&foreign).nearest_on_device(1), ErrorKind::WrongEngine, &[]);
        index.search(&target.engine.clone().upload(&queries).unwrap(), 1).unwrap();
    }
}
