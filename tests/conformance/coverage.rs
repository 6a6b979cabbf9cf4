//! That the suite tests what it is meant to, and that reports say what ran.

use std::io::{Write, stderr};

use clknn::{DeviceKind, Strategy};

use crate::support::data::normal;
use crate::support::{Answer, Case, opencl_targets, sized, targets};

#[test]
fn the_required_strategies_run() {
    for target in targets() {
        // Past the harness's capture, so that a passing run also says what it covered.
        let line = format!("\ntesting {:?} on {target}\n", target.strategies);
        stderr().write_all(line.as_bytes()).unwrap();
    }
    for target in opencl_targets() {
        assert!(target.strategies.contains(&Strategy::Direct), "direct is missing on {target}");
    }
    let required = std::env::var("CLKNN_TEST_REQUIRE").unwrap_or_default();
    for name in required.split(',').map(str::trim).filter(|name| !name.is_empty()) {
        let strategy: Strategy = name.parse().unwrap();
        let runs = targets().iter().any(|target| target.strategies.contains(&strategy));
        assert!(runs, "CLKNN_TEST_REQUIRE names {name}, which runs on no device under test");
    }
}

#[test]
fn each_strategy_settles_ordinary_data_itself() {
    for (n, m, d) in sized([(20_000, 200, 64), (20_000, 200, 8)], [(600, 50, 17), (600, 9, 8)]) {
        let (points, queries) = normal::<f32>(1, n, m, d);
        Case::new(&points, &queries).k(10).searches([(1, 1)]).ordinary().check();
    }
}

#[test]
fn auto_screens_most_pairs_out_and_reports_its_work() {
    // Among fewer pairs, a GPU with fast f64 would rightly measure them all.
    let (n, m, k) = (sized(70_000, 1000), sized(300, 8), 5);
    let (points, queries) = normal::<f32>(2, n, m, sized(32, 12));
    let answer = Answer::brute_force(points.view(), queries.view(), k, Default::default());
    for target in targets() {
        let found = target.engine.index(&points).build().unwrap().search(&queries, k).unwrap();
        answer.assert_is(&found, &target.engine);
        let report = found.report();
        assert_eq!(report.device(), target.device().to_string());
        assert!(target.strategies.contains(&report.strategy()), "{report:?}");
        if target.device().kind() != DeviceKind::Host {
            assert_ne!(report.strategy(), Strategy::Exact);
            assert!((m * k..m * n / 10).contains(&(report.rescored() as usize)), "{report:?}");
            assert!(!report.kernel_times().is_empty() && report.scratch_bytes() > 0, "{report:?}");
        }
    }
}
