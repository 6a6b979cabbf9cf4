//! The `clknn` program.

mod bench;
mod clusters;
mod common;
mod devices;
mod graph;
mod radius;
mod recall;
mod search;
mod searching;
mod selftest;
mod tune;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::{ArgAction, Parser, Subcommand};
use log::{Level, LevelFilter};

use common::options::WrongUsage;

/// Exact k-nearest-neighbour search on any OpenCL device.
///
/// The answer is the one that float64 brute force gives, bit for bit the same on every device.
#[derive(Parser)]
#[command(name = "clknn", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,

    /// Say what is being done; twice for more detail
    #[arg(short, long, global = true, action = ArgAction::Count, display_order = 100)]
    verbose: u8,
}

#[derive(Subcommand)]
enum Command {
    /// List the devices, each with its selector for --device
    Devices(devices::Args),
    /// Find the k nearest points to each query
    Search(search::Args),
    /// Find each point's k nearest other points
    Graph(graph::Args),
    /// Find the points within a distance of each query
    Radius(radius::Args),
    /// Group the points that lie within a distance of each other, as DBSCAN does
    Clusters(clusters::Args),
    /// Score another search's answer against the exact one
    Recall(recall::Args),
    /// Check every strategy of a device against the host
    Selftest(selftest::Args),
    /// Measure each strategy on a device, so that `auto` knows its speed
    Tune(tune::Args),
    /// Time searches on generated points, or on your own
    Bench(bench::Args),
}

fn main() -> ExitCode {
    #[cfg(unix)]
    common::signals::ending_signals();
    let cli = Cli::parse();
    start_logging(cli.verbose);
    #[cfg(unix)]
    if let Err(error) = common::exhaustion::watch() {
        log::debug!("a lack of memory will abort the program: {error}");
    }
    let outcome = match cli.command {
        Command::Devices(args) => devices::run(&args),
        Command::Search(args) => search::run(&args),
        Command::Graph(args) => graph::run(&args),
        Command::Radius(args) => radius::run(&args),
        Command::Clusters(args) => clusters::run(&args),
        Command::Recall(args) => recall::run(&args),
        Command::Selftest(args) => selftest::run(&args),
        Command::Tune(args) => tune::run(&args),
        Command::Bench(args) => bench::run(&args),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) if is_closed_stdout(&error) => ExitCode::SUCCESS,
        Err(error) => {
            // If stderr is closed too, the status is all that can be said.
            let _ = writeln!(io::stderr(), "error: {error:#}");
            if error.is::<WrongUsage>() { ExitCode::from(2) } else { ExitCode::FAILURE }
        }
    }
}

/// Errors from files carry the file's name, so a bare broken pipe is stdout's.
fn is_closed_stdout(error: &anyhow::Error) -> bool {
    let kind = error.downcast_ref().map(io::Error::kind);
    kind == Some(io::ErrorKind::BrokenPipe) && error.source().is_none()
}

fn start_logging(verbosity: u8) {
    let level = match verbosity {
        0 => LevelFilter::Warn,
        1 => LevelFilter::Info,
        2 => LevelFilter::Debug,
        _ => LevelFilter::Trace,
    };
    env_logger::Builder::new()
        .filter_level(level)
        .parse_default_env()
        .format(|out, record| match record.level() {
            Level::Warn => writeln!(out, "warning: {}", record.args()),
            level => writeln!(out, "{}: {}", level.as_str().to_lowercase(), record.args()),
        })
        .init();
}
