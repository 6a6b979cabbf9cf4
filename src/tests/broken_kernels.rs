//! Plants faults in the kernels. A search then answers by another route, unless it was forced.

use ndarray::s;

use super::problem::{K, Problem, device};
use crate::api::Engine;
use crate::model::{Arithmetic, ErrorKind, Layout, Limits, Metric, Norm, Space, Strategy};
use crate::opencl::faults::Faults;
use crate::strategy::{Direct, Method, Scan, ScanKernel, Scanner, Screen};

/// An engine whose programs have this text replaced. Without fp64, the host finishes.
fn planted(sound: &'static str, faulty: &'static str, fp64: bool) -> Engine {
    Faults::watch().plant(sound, faulty);
    Engine::open(vec![device().disguised(|limits| limits.fp64 &= fp64)], None).unwrap()
}

fn in_three_dimensions(problem: &Problem) -> Problem {
    let [points, queries] =
        [&problem.points, &problem.queries].map(|rows| rows.slice(s![.., ..3]).to_owned());
    Problem::with(points, queries)
}

#[track_caller]
fn assert_refused(problem: &Problem, engine: &Engine, strategy: Strategy, words: &str) {
    let index = engine.index(&problem.points).strategy(strategy).build();
    let error = index.and_then(|index| index.search(&problem.queries, K)).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unsupported, "{error}");
    let names_it = format!("the {strategy} strategy does not work");
    assert!([&names_it, words].iter().all(|each| error.to_string().contains(each)), "{error}");
}

#[test]
fn a_wrong_bound_retires_its_strategy() {
    let problem = Problem::for_a_screen();
    let sound = Engine::open(vec![device()], None).unwrap();
    let first = problem.solve(&sound).unwrap().report().strategy();
    for fp64 in [true, false] {
        // This spoils every screen that estimates by dot products.
        let engine = planted("query.x - 2.0f * score", "1.1f * query.x - 2.0f * score", fp64);
        let index = engine.index(&problem.points).build().unwrap();
        for _ in 0..2 {
            let found = index.search(&problem.queries, K);
            assert_ne!(found.as_ref().unwrap().report().strategy(), first);
            problem.judge(found, &[], "with a wrong bound");
        }
        assert!(!engine.strategies().contains(&first));
        assert_refused(&problem, &engine, first, "lower bound");
    }
}

#[test]
fn a_forced_strategy_with_a_wrong_bound_is_an_error() {
    let problem = in_three_dimensions(&Problem::new(3000, 20));
    let engine = planted("return -score;", "return -1.5f * score;", true);
    assert_refused(&problem, &engine, Strategy::Direct, "lower bound");
    for fp64 in [true, false] {
        let engine = planted("length_of(sum) * ROUND_DOWN", "length_of(sum) * 1.001f", fp64);
        assert_refused(&problem, &engine, Strategy::Pruned, "lower bound");
    }
}

#[test]
fn a_search_does_without_any_kernel_that_does_not_build() {
    let wide = Problem::new(1000, 20);
    let narrow = in_three_dimensions(&wide);
    for (kernel, problem, forced) in [
        ("void pack_points", &wide, Strategy::Direct),
        ("void select_candidates", &wide, Strategy::Direct),
        ("void finish", &wide, Strategy::Direct),
        ("void fill_leaves", &narrow, Strategy::Pruned),
        ("void walk_", &narrow, Strategy::Pruned),
    ] {
        let engine = planted(kernel, "misspelt", true);
        problem.judge(problem.solve(&engine), &[], kernel);
        let uploaded = engine.upload(&problem.queries).unwrap();
        let index = engine.index(&problem.points).build().unwrap();
        problem.judge(index.search(&uploaded, K), &[], kernel);
        if kernel != "void finish" || engine.devices()[0].has_fp64() {
            assert_refused(problem, &engine, forced, "clBuildProgram");
        }
    }
}

#[test]
fn uploaded_rows_are_checked_on_the_host_if_their_kernel_does_not_build() {
    let engine = planted("void check_rows", "misspelt", true);
    let build = |rows| engine.index(&engine.upload(&rows)?).metric(Metric::Cosine).build();
    let index = build(ndarray::array![[1.0, 0.0], [0.0, 2.0]]).unwrap();
    assert_eq!(index.graph(1).unwrap().distances(), ndarray::array![[1.0], [1.0]]);
    let error = build(ndarray::array![[1.0, 0.0], [0.0, 0.0]]).unwrap_err();
    assert!(error.to_string().contains("row 1 of the points is zero"), "{error}");
}

/// The `direct` kernel, passing for one with special instructions, whose source serves any length.
struct Special(&'static dyn Scanner);

impl Scanner for Special {
    fn strategy(&self) -> Strategy {
        Strategy::Tensor
    }

    fn arithmetic(&self, _norm: Norm) -> Option<Arithmetic> {
        Some(Arithmetic::TruncatedDots)
    }

    fn runs_on(&self, _limits: &Limits) -> bool {
        true
    }

    fn layout(&self, limits: &Limits, space: Space) -> Layout {
        self.0.layout(limits, space)
    }

    fn kernel(&self, limits: &Limits, scan: &Scan) -> ScanKernel {
        self.0.kernel(limits, scan)
    }
}

#[test]
fn a_probe_vouches_only_for_the_length_of_row_that_it_saw() {
    let engine = planted("column < units; column++", "column < min(units, 64u); column++", true);
    let method = Screen(Special(&Direct));
    let admit =
        |columns| method.admit(engine.accelerators().next().unwrap(), Space::euclidean(columns));
    admit(16).unwrap();
    assert_eq!(admit(100).unwrap_err().kind(), ErrorKind::Unsupported);
}
