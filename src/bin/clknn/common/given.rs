//! Tells a `--metric` that the user gave from its default, which the metric that a file names replaces.

use clap::parser::ValueSource;
use clap::{ArgMatches, Command, Error};

/// It adds no argument of its own.
pub struct IsMetricGiven(pub bool);

impl clap::FromArgMatches for IsMetricGiven {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, Error> {
        Ok(Self(matches.value_source("metric") == Some(ValueSource::CommandLine)))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), Error> {
        Self::from_arg_matches(matches).map(|new| *self = new)
    }
}

impl clap::Args for IsMetricGiven {
    fn augment_args(command: Command) -> Command {
        command
    }

    fn augment_args_for_update(command: Command) -> Command {
        command
    }
}
