//! Options that several subcommands share.

use std::ffi::OsStr;
use std::fmt;

use clap::builder::{PossibleValue, PossibleValuesParser, RangedU64ValueParser, TypedValueParser};
use clap::{Arg, Command};
use clknn::{Engine, Metric, Selector, Strategy};

#[derive(clap::Args)]
pub struct EngineArgs {
    /// auto, gpu, cpu, host, N, PLATFORM:DEVICE, uuid:PREFIX, pci:ADDRESS or name:TEXT; a list
    /// such as 0,1 shares the work
    #[arg(long, env = "CLKNN_DEVICE", value_name = "SELECTOR", default_value = "auto")]
    #[arg(value_parser = parse_selector)]
    device: Selector,

    /// The most device memory to use, such as 512MiB; points that do not fit stream through it
    #[arg(long, value_name = "SIZE", value_parser = |size: &str| parse_size::parse_size(size))]
    memory_limit: Option<u64>,

    /// The most threads that search on the host; by default, one for each processor
    #[arg(long, env = "CLKNN_THREADS", value_name = "N", value_parser = parse_threads)]
    threads: Option<usize>,
}

impl EngineArgs {
    pub fn memory_limit(&self) -> Option<u64> {
        self.memory_limit
    }

    pub fn open(&self) -> clknn::Result<Engine> {
        self.open_on(self.device.clone())
    }

    /// The same devices by their own names, so that the host never answers in the place of one.
    pub fn open_by_name(&self) -> clknn::Result<Engine> {
        if self.device != Selector::default() {
            return self.open();
        }
        self.open_on(Engine::new(Selector::default())?.devices()[0].selector())
    }

    fn open_on(&self, device: Selector) -> clknn::Result<Engine> {
        clknn::set_threads(self.threads.unwrap_or(0))?;
        let builder = Engine::builder(device);
        match self.memory_limit {
            Some(bytes) => builder.memory_limit(bytes).build(),
            None => builder.build(),
        }
    }
}

/// A variable that is set but empty counts as unset.
fn parse_selector(text: &str) -> clknn::Result<Selector> {
    if text.is_empty() { Ok(Selector::default()) } else { text.parse() }
}

fn parse_threads(text: &str) -> Result<usize, std::num::ParseIntError> {
    if text.is_empty() { Ok(0) } else { text.trim().parse() }
}

pub fn metric() -> impl TypedValueParser<Value = Metric> {
    MetricParser
}

/// It takes the library's aliases too, which a list of possible values would refuse.
#[derive(Clone)]
struct MetricParser;

impl TypedValueParser for MetricParser {
    type Value = Metric;

    fn parse_ref(
        &self,
        of: &Command,
        arg: Option<&Arg>,
        name: &OsStr,
    ) -> Result<Metric, clap::Error> {
        str::parse::<Metric>.parse_ref(of, arg, name)
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        Some(Box::new(Metric::ALL.iter().map(|metric| PossibleValue::new(metric.name()))))
    }
}

pub fn strategy() -> impl TypedValueParser<Value = Strategy> {
    PossibleValuesParser::new(Strategy::ALL.iter().map(|strategy| strategy.name()))
        .try_map(|name| name.to_lowercase().parse::<Strategy>())
}

pub fn positive() -> impl TypedValueParser<Value = usize> {
    RangedU64ValueParser::<usize>::new()
        .try_map(|count| if count > 0 { Ok(count) } else { Err("it must be at least 1") })
}

/// A fault in the command line that clap cannot see. The exit status is 2, as for clap's own.
#[derive(Debug)]
pub struct WrongUsage(pub String);

impl fmt::Display for WrongUsage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for WrongUsage {}
