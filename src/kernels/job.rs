//! The structs of `within/consumer.cl`, as the host writes and reads them.

use bytemuck::{Pod, Zeroable};

use super::search::add_table;
use crate::model::{Consumer, Frame, Norm, Search};

const COUNTERS: usize = 16;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Job {
    radius: [u32; 2],
    consumer: u32,
    takes_later: u32,
    is_mutual: u32,
    enough: u32,
    radii_at: u32,
    bins_at: u32,
    bin_count: u32,
    padding: u32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Takings {
    listed: [u32; 2],
    pub longest: u32,
    pub cut: u32,
    pub contradicted: u32,
    padding: u32,
    abandoned: [u32; 2],
    met: [u32; COUNTERS],
    scored: [u32; COUNTERS],
    taken: [[u32; 2]; COUNTERS],
    bins: [[u32; 2]; Consumer::MOST_BINS],
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Slot {
    pub query: u32,
    taken: u32,
    pub listed: u32,
    cursor: u32,
}

/// An encoded search with its job.
pub(crate) struct EncodedJob {
    pub words: Vec<u32>,
    pub job_at: usize,
}

fn wide(&[low, high]: &[u32; 2]) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

impl Takings {
    pub const WORDS: usize = size_of::<Self>() / 4;

    pub fn listed(&self) -> u64 {
        wide(&self.listed)
    }

    pub fn abandoned(&self) -> u64 {
        wide(&self.abandoned)
    }

    pub fn taken(&self) -> u64 {
        self.taken.iter().map(wide).sum()
    }

    pub fn met(&self) -> u64 {
        self.met.into_iter().map(u64::from).sum()
    }

    pub fn scored(&self) -> u64 {
        self.scored.into_iter().map(u64::from).sum()
    }

    pub fn bins(&self, count: usize) -> Vec<u64> {
        self.bins[..count].iter().map(wide).collect()
    }
}

impl Slot {
    pub fn is_cut(&self) -> bool {
        self.cursor == u32::MAX
    }
}

impl EncodedJob {
    /// For so many queries of a search, which is encoded as `words`. If the host finishes, `frame` is
    /// that of the rows which the device holds.
    pub fn new(
        mut words: Vec<u32>,
        (search, queries): (&Search<'_>, usize),
        consumer: Consumer<'_>,
        frame: Option<&Frame>,
    ) -> Self {
        let space = search.space;
        let encoded = |radius: f64| -> [u32; 2] {
            let lengths = match frame {
                None => return bytemuck::cast(radius),
                Some(_) if radius.is_nan() => [f32::NAN; 2],
                // Each query has a scale of its own, so only its cutoff rules pairs out.
                Some(_) if space.norm() == Norm::Product => [f32::INFINITY, f32::NEG_INFINITY],
                Some(&Frame { scale, .. }) => {
                    [space.packed_length(radius, scale), space.packed_sure_length(radius, scale)]
                }
            };
            lengths.map(f32::to_bits)
        };
        let mut job = Job {
            radius: encoded(search.radius),
            takes_later: search.takes_later.into(),
            is_mutual: search.is_mutual.into(),
            enough: u32::MAX,
            ..Job::zeroed()
        };
        let job_at = add_table(&mut words, &[job]) as usize;
        add_table(&mut words, &[Takings::zeroed()]);
        if search.radii.is_some() {
            let radii = (0..queries).map(|row| encoded(search.radius_of(row)));
            job.radii_at = add_table(&mut words, &Vec::from_iter(radii));
        }
        match consumer {
            Consumer::Counts { enough } => job.enough = enough,
            Consumer::Bins(radii) => {
                let radii = Vec::from_iter(radii.iter().copied().map(encoded));
                (job.consumer, job.bin_count) = (1, radii.len() as u32);
                job.bins_at = add_table(&mut words, &radii);
            }
            Consumer::Unions => job.consumer = 2,
            Consumer::Matches | Consumer::Pairs { .. } => job.consumer = 3,
        }
        words[job_at..][..size_of::<Job>() / 4].copy_from_slice(bytemuck::cast_slice(&[job]));
        Self { words, job_at }
    }

    pub fn takings_at(&self) -> usize {
        self.job_at + size_of::<Job>() / 4
    }
}
