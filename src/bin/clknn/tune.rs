//! `clknn tune`

use std::env::consts::{ARCH, OS};
use std::io::{self, Write};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clknn::Device;
use clknn::tune::{Rate, Tuner};

use crate::common::options::EngineArgs;
use crate::devices;

const AFTER_HELP: &str = "\
Columns:
  points, queries, d   the largest search that the time allowed
  ms                   that search, with the queries on the device and the results left there
  Gproducts/s          a screen's scan alone; for other strategies, what brute force would need
  of guess             how many times as fast as the planner took it to be

The rates are kept in the folder that CLKNN_CACHE names, or else in your folder for caches. They
change which strategy `auto` picks, and never an answer. Delete the file to forget them.";

#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub struct Args {
    #[command(flatten)]
    engine: EngineArgs,

    /// About how long to measure each device for, at most
    #[arg(long, value_name = "N", default_value = "60", value_parser = 1..=3600)]
    seconds: i64,
}

pub fn run(args: &Args) -> Result<()> {
    let mut out = io::stdout().lock();
    writeln!(out, "clknn {} on {OS} {ARCH}", env!("CARGO_PKG_VERSION"))?;
    let devices = args.engine.open_by_name()?.devices().to_vec();
    devices.iter().try_for_each(|device| tune(&mut out, device, args))
}

fn tune(out: &mut impl Write, device: &Device, args: &Args) -> Result<()> {
    let mut tuner = Tuner::new(device, args.engine.memory_limit())?;
    let path = tuner.path().context("there is no folder for caches; name one in CLKNN_CACHE")?;
    let unwritable = || format!("cannot write {}", path.display());
    // A minute of measuring is not spent on rates that have nowhere to go.
    path.parent().map_or(Ok(()), std::fs::create_dir_all).with_context(unwritable)?;
    devices::describe(out, device)?;
    writeln!(out, "strategy       points  queries    d         ms  Gproducts/s  of guess")?;
    let (strategies, mut failures) = (tuner.strategies(), 0);
    let time = Duration::from_secs(args.seconds.unsigned_abs()) / strategies.len().max(1) as u32;
    for strategy in strategies {
        // Shown first, so that a driver that crashes or hangs leaves the strategy's name behind.
        write!(out, "{:<12}", strategy.name())?;
        out.flush()?;
        match tuner.measure(strategy, time) {
            Ok(rate) => write_rate(out, rate)?,
            Err(error) => {
                writeln!(out, " FAILED: {error}")?;
                failures += 1;
            }
        }
    }
    tuner.store(&path).with_context(unwritable)?;
    writeln!(out, "kept in {}", path.display())?;
    ensure!(failures == 0, "{failures} strategies failed; please put this output in a bug report");
    Ok(())
}

fn write_rate(out: &mut impl Write, rate: Rate) -> io::Result<()> {
    let [points, queries, dimensions] = rate.shape;
    let (ms, billions) = (rate.time.as_secs_f64() * 1e3, rate.products_per_second / 1e9);
    let factor = rate.factor.map_or("-".to_owned(), |factor| format!("{factor:.2}"));
    writeln!(out, "{points:>9}{queries:>9}{dimensions:>5}{ms:>11.3}{billions:>13.1}{factor:>10}")
}
