//! `clknn selftest`

mod cases;

use std::env::consts::{ARCH, OS};
use std::io::{self, Write};

use anyhow::{Result, bail, ensure};
use clknn::{Engine, ErrorKind, Neighbours, PointSource, Strategy};

use crate::common::compare;
use crate::common::options::EngineArgs;
use crate::devices;
use cases::Case;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    engine: EngineArgs,
}

pub fn run(args: &Args) -> Result<()> {
    let mut out = io::stdout().lock();
    writeln!(out, "clknn {} on {OS} {ARCH}", env!("CARGO_PKG_VERSION"))?;
    let engine = args.engine.open_by_name()?;
    for device in engine.devices() {
        devices::describe(&mut out, device)?;
    }

    let host = Engine::new("host".parse()?)?;
    let cases = cases::all();
    let expected = cases.iter().map(|case| search(&host, case, Strategy::Exact));
    let expected = expected.collect::<clknn::Result<Vec<_>>>()?;

    let mut failures = 0;
    for strategy in engine.strategies() {
        // Shown first, so that a driver that crashes or hangs leaves the strategy's name behind.
        write!(out, "{:<12}", strategy.name())?;
        out.flush()?;
        let (mut passed, mut faults) = (0, Vec::new());
        for (case, expected) in cases.iter().zip(&expected) {
            log::info!("{strategy}: {}", case.name);
            match search(&engine, case, strategy) {
                // Not every strategy serves every metric and dimension.
                Err(error) if error.kind() == ErrorKind::Unsupported => log::info!("{error}"),
                found => match check(found, strategy, expected) {
                    Ok(()) => passed += 1,
                    Err(fault) => faults.push(format!("{}: {fault}", case.name)),
                },
            }
        }
        let verdict = if faults.is_empty() { "ok" } else { "FAILED" };
        writeln!(out, "{verdict}: {passed} of {} cases pass", passed + faults.len())?;
        for fault in &faults {
            writeln!(out, "        {fault}")?;
        }
        failures += faults.len();
    }
    ensure!(failures == 0, "{failures} checks failed; please put this output in a bug report");
    Ok(())
}

fn search(engine: &Engine, case: &Case, strategy: Strategy) -> clknn::Result<Neighbours> {
    let builder = engine.index(case.points.points()).metric(case.metric).strategy(strategy);
    builder.build()?.search(case.queries.points(), case.k)
}

fn check(
    found: clknn::Result<Neighbours>,
    strategy: Strategy,
    expected: &Neighbours,
) -> Result<()> {
    let found = found?;
    let ran = found.report().strategy();
    ensure!(ran == strategy, "the {ran} strategy ran instead");
    match compare::first_mismatch(&found, expected) {
        Some(mismatch) => bail!(mismatch),
        None => Ok(()),
    }
}
