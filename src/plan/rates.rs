//! How fast a device is taken to be.

use std::time::Duration;

use crate::model::{Limits, Vendor};

/// A rough rate for a tuned f32 kernel, good only for keeping launches short.
pub(crate) fn f32_products_per_second(limits: &Limits) -> f64 {
    let per_unit = match limits.vendor {
        _ if limits.is_cpu() => 3e9 * limits.float_lanes.max(4) as f64,
        Vendor::Nvidia => 1.5e11,
        Vendor::Amd => 1e11,
        // Intel counts each execution unit of eight lanes as a compute unit.
        Vendor::Intel => 8e9,
        Vendor::Other => 3e10,
    };
    per_unit * limits.compute_units as f64
}

/// Whether a search of so many products may be over in a millisecond, on matrix units or in a tree.
pub(crate) fn may_be_short(limits: &Limits, products: f64) -> bool {
    products < 0.03 * f32_products_per_second(limits)
}

/// How long a launch should take at most. A GPU may have a display's watchdog over it.
pub(crate) fn launch_time(limits: &Limits) -> Duration {
    Duration::from_millis(if limits.is_cpu() { 400 } else { 100 })
}

/// What a device does in a second, and what its delays are. They come from the kind of device, and
/// only steer the choice of a strategy.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Rates {
    /// In a tuned kernel.
    pub f32_products: f64,
    /// Products and differences that are summed in order, as the contract has them.
    pub f64_products: f64,
    /// The same in tiles, where loads and conversions are shared.
    pub tiled_f64_products: f64,
    /// Loads of up to 16 bytes, where each work-item reads a row of its own.
    pub gathers: f64,
    /// Read from the device's memory.
    pub bytes: f64,
    /// The seconds that a launch takes however little it does, and a wait for the device.
    pub launch: f64,
    pub wait: f64,
    /// The seconds that a lone work-item takes for each column of a pair.
    pub column_alone: f64,
    /// How many work-items it takes to keep the device busy.
    pub items: f64,
}

impl Rates {
    pub fn of(limits: &Limits) -> Self {
        let (f32_products, units) = (f32_products_per_second(limits), limits.compute_units as f64);
        if limits.is_cpu() {
            return Self {
                f32_products,
                f64_products: 1e9 * units,
                tiled_f64_products: 1e9 * units,
                gathers: 1e9 * units,
                bytes: (1e10 * units).min(6e10),
                launch: 25e-6,
                wait: 30e-6,
                column_alone: 1e-9,
                items: units,
            };
        }
        let (f64_slowdown, products_per_byte) = match limits.vendor {
            _ if limits.has_fast_f64 => (6.0, 7.5),
            Vendor::Nvidia => (96.0, 18.0),
            Vendor::Amd | Vendor::Intel | Vendor::Other => (48.0, 12.0),
        };
        Self {
            f32_products,
            f64_products: f32_products / f64_slowdown,
            tiled_f64_products: f32_products / if limits.has_fast_f64 { 2.8 } else { f64_slowdown },
            gathers: f32_products / 90.0,
            bytes: f32_products / products_per_byte,
            launch: 5e-6,
            wait: 18e-6,
            column_alone: 2e-8,
            items: f32_products / 4e8,
        }
    }
}
