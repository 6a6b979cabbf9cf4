//! `clknn devices`

use std::io::{self, Write};

use anyhow::Result;
use clknn::Device;
use indicatif::HumanBytes;
use serde_json::{Value, json};

#[derive(clap::Args)]
pub struct Args {
    /// Print a JSON array, with an object for each device
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args) -> Result<()> {
    let devices = clknn::devices();
    let mut out = io::stdout().lock();
    if args.json {
        writeln!(out, "{:#}", devices.iter().map(to_json).collect::<Value>())?;
    } else {
        for device in &devices {
            describe(&mut out, device)?;
        }
    }
    for hint in clknn::device_hints() {
        writeln!(io::stderr(), "hint: {hint}")?;
    }
    Ok(())
}

pub fn describe(out: &mut impl Write, device: &Device) -> io::Result<()> {
    let mut traits = vec![device.kind().to_string()];
    if device.memory() > 0 {
        traits.push(HumanBytes(device.memory()).to_string());
    }
    traits.push(format!("{} compute units", device.compute_units()));
    traits.push(if device.has_fp64() { "fp64" } else { "no fp64" }.into());

    writeln!(out, "{:<5} {}", device.selector().to_string(), device.name())?;
    let traits = traits.join(", ");
    let details = [
        ("kind", Some(&*traits)),
        ("platform", Some(device.platform())),
        ("driver", Some(device.driver())),
        ("version", Some(device.version())),
        ("uuid", device.uuid()),
        ("pci", device.pci_address()),
        ("unusable", device.unusable_reason()),
    ];
    for (label, value) in details {
        if let Some(value) = value.filter(|value| !value.is_empty()) {
            writeln!(out, "      {label:<9} {value}")?;
        }
    }
    Ok(())
}

fn to_json(device: &Device) -> Value {
    json!({
        "selector": device.selector().to_string(),
        "name": device.name(),
        "platform": device.platform(),
        "kind": device.kind().to_string(),
        "memory_bytes": device.memory(),
        "compute_units": device.compute_units(),
        "driver": device.driver(),
        "version": device.version(),
        "fp64": device.has_fp64(),
        "uuid": device.uuid(),
        "pci_address": device.pci_address(),
        "unusable_reason": device.unusable_reason(),
    })
}
