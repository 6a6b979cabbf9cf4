//! Queries and results that stay on the device between calls.

use clknn::{Engine, ErrorKind, Metric};

use crate::support::data::{Random, normal};
use crate::support::{Answer, Case, assert_error, sized, targets};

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
fn an_index_is_built_from_uploaded_points() {
    let (n, m) = sized((1500, 72), (141, 3));
    let (points, queries) = normal::<f32>(3, n, m, 8);
    Case::new(&points, &queries).uploaded().k(6).ordinary().check();
    Case::new(&points, &queries).uploaded().metric(Metric::Cosine).k(6).ordinary().check();
    Case::new(&points, &queries).uploaded().batch(3).k(6).within(3.0).check();

    let places = Random::new(4).places(sized(300, 30));
    Case::graph(&places).uploaded().metric(Metric::Haversine).k(3).check();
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
