//! That a vendor's instruction which is wrong or absent is found out, and does no harm.

use super::problem::{K, Problem, device};
use crate::api::Engine;
use crate::device::architectures::{modelled, of_amd};
use crate::model::{
    DeviceKind, ErrorKind, Limits, MatrixUnit, Metric, Result, Space, Strategy, Vendor,
};
use crate::opencl::faults::Faults;
use crate::strategy::serving;

type Fault = (&'static str, &'static str);

/// Builds and probes a strategy on a model of this matrix unit, with some text replaced.
fn probe(unit: MatrixUnit, strategy: Strategy, fault: Option<Fault>) -> Result<()> {
    let faults = Faults::watch();
    fault.into_iter().for_each(|(sound, faulty)| faults.plant(sound, faulty));
    let device = device().disguised(|limits| limits.instructions = modelled(unit));
    let (engine, space) = (Engine::open(vec![device], None).unwrap(), Space::euclidean(64));
    let accelerator = engine.accelerators().next().unwrap();
    let mut choices = serving(accelerator.limits(), space);
    choices.find(|choice| choice.method.strategy() == strategy).unwrap().admit(accelerator, space)
}

#[track_caller]
fn assert_caught(unit: MatrixUnit, strategy: Strategy, fault: Fault) {
    let Err(error) = probe(unit, strategy, Some(fault)) else {
        panic!("{strategy} on {unit:?} passed its probe with {fault:?}")
    };
    assert_eq!(error.kind(), ErrorKind::Unsupported);
    // A fault that kept the kernel from building would show nothing.
    assert!(!error.to_string().contains("clBuildProgram"), "{error}");
}

/// `.ci/matrix-units` shows that each passes without the fault.
#[test]
#[ignore = "needs sub-groups, as Intel's CPU runtime has"]
fn one_wrong_lane_in_any_layout_fails_the_probe() {
    use crate::model::MatrixUnit::{Ampere, Cdna2, Cdna3, Rdna3, Rdna4, Turing, Xmx8, Xmx16};
    use crate::model::Strategy::{Tensor, TensorInt8};
    for (unit, strategy, fault) in [
        (
            Turing,
            TensorInt8,
            ("lane / 16 * 8 + lane % 8)", "lane / 16 * 8 + lane % 8 - (lane == 29))"),
        ),
        (Ampere, Tensor, ("rows + lane % 16)", "rows + lane % 16 - (lane == 21))")),
        (Rdna3, TensorInt8, ("strip[rows + lane % 16]", "strip[rows + lane % 16 - (lane == 19)]")),
        (Rdna4, Tensor, ("strip[lane / 16 * rows", "strip[(lane / 16 ^ lane == 7) * rows")),
        (Cdna2, TensorInt8, ("[lane / 16 % 2]", "[lane / 16 % 2 ^ lane == 45]")),
        (Cdna3, Tensor, ("((lane) / 16 * 4)", "(((lane) / 16 ^ (lane) == 62) * 4)")),
        (Xmx8, TensorInt8, ("band[rows + lane]", "band[rows + lane - (lane == 5)]")),
        (Xmx16, Tensor, ("+ lane % SLICES_IN_UNIT;", "+ lane % SLICES_IN_UNIT - (lane == 11);")),
    ] {
        assert_caught(unit, strategy, fault);
    }
}

#[test]
fn an_integer_sum_that_is_off_by_one_fails_the_probe() {
    probe(MatrixUnit::Plain, Strategy::TensorInt8, None).unwrap();
    let fault = (
        "write_hit(pockets, pocket, atomic_inc(tally), score,",
        "write_hit(pockets, pocket, atomic_inc(tally), score + 1,",
    );
    assert_caught(MatrixUnit::Plain, Strategy::TensorInt8, fault);
}

#[test]
fn the_probe_has_mixed_signs_and_several_work_groups() {
    let unsigned = (
        "const char4 x = as_char4(a), y = as_char4(b);",
        "const uchar4 x = as_uchar4(a); const char4 y = as_char4(b);",
    );
    assert_caught(MatrixUnit::Plain, Strategy::TiledInt8, unsigned);
    for fault in [
        ("queries + (ulong)get_group_id(0) * spans", "queries + 0 * spans"),
        ("{points + tile * spans", "{points + 0 * spans"),
    ] {
        assert_caught(MatrixUnit::Plain, Strategy::TensorInt8, fault);
    }
}

#[test]
fn a_card_that_lacks_its_instructions_gets_the_portable_kernel() {
    Faults::watch();
    let as_radeon = |limits: &mut Limits| {
        (limits.kind, limits.vendor) = (DeviceKind::DiscreteGpu, Vendor::Amd);
        limits.instructions = of_amd("gfx1100", Some(32));
    };
    let engine = Engine::open(vec![device().disguised(as_radeon)], None).unwrap();
    let problem = Problem::new(40_000, 200);
    let found = problem.solve(&engine);
    assert_eq!(found.as_ref().unwrap().report().strategy(), Strategy::Tiled);
    problem.judge(found, &[], "with no WMMA");

    let forced = engine.index(&problem.points).strategy(Strategy::Tensor).build();
    let error = forced.and_then(|index| index.search(&problem.queries, K)).unwrap_err();
    assert!(error.to_string().contains("this needs gfx11"), "{error}");
}

#[test]
fn a_matrix_instruction_in_f64_measures_only_if_it_adds_in_order() {
    let Problem { points, queries, .. } = Problem::new(100, 40);
    let search = |engine: Engine, strategy| {
        let index = engine.index(&points).metric(Metric::Dot).strategy(strategy).build().unwrap();
        index.search(&queries, K).unwrap()
    };
    let expected = search(Engine::new("host".parse().unwrap()).unwrap(), Strategy::Exact);
    let backwards =
        ("(uint column = 0; column < 4; column++)", "(uint column = 3; column < 4; column--)");
    for (fault, stepped_down) in [(None, 0), (Some(backwards), 40)] {
        let faults = Faults::watch();
        fault.into_iter().for_each(|(sound, faulty)| faults.plant(sound, faulty));
        let device = device().disguised(|limits| limits.instructions = modelled(MatrixUnit::Plain));
        let found = search(Engine::open(vec![device], None).unwrap(), Strategy::Pairwise);
        assert_eq!(found.distances(), expected.distances());
        assert_eq!(found.report().stepped_down(), stepped_down);
    }
}
