//! A struct of named arguments for each kernel of `cl/`, and the source of each program.

mod cells;
mod cuda;
mod duplicates;
mod exchange;
mod finish;
mod fused;
mod images;
mod inbox;
mod job;
mod launcher;
mod pack;
mod pairwise;
mod prepare;
mod rows;
mod scan;
mod search;
mod select;
mod shortlist;
mod sources;
mod tensor_fused;
mod totals;
mod tree;
mod within;

pub(crate) use cells::{
    CollectHits, CountHomes, CountVisits, FindHomes, GatherVisits, LeaveHomes, MarkCells,
    MeasureGaps, PlaceRows, SetReaches, StartHomes, StartPlanes, cells_source,
};
pub(crate) use cuda::{
    AddSlopes, NoteRefused, ProbeArithmetic, ProbeGrid, ProbeHalt, SpoilResults, VetRows,
    VetValues, probe_source, slopes_source, spoil_source, vet_source,
};
pub(crate) use duplicates::{
    CountStandIns, ElectRows, ListRepeats, NoteEarlier, StartTable, duplicates_source,
};
pub use exchange::Rounding;
pub(crate) use exchange::{
    CompareWords, ExportResults, ListCandidates, NumberLabels, PackMask, RenumberResults,
    exchange_source,
};
pub(crate) use finish::{
    CompareSlices, FinishCandidates, KeepBest, MeasureAhead, MergeSlices, Offer, finish_source,
    slices_source,
};
pub(crate) use fused::{SearchClouds, fused_source};
pub(crate) use images::{
    CountImages, DeviceImages, ListImages, MeetAllAtoms, NoteEnds, all_atoms_source, images_source,
};
pub(crate) use inbox::{EmptyInboxes, ExchangeCandidates, FillInboxes, inbox_source};
pub(crate) use job::{EncodedJob, Slot, Takings};
pub(crate) use pack::{FitFrame, FrameRows, PackPoints, PackQueries, Teams, pack_source};
pub(crate) use pairwise::{MeasureTiles, PickNearest, pairwise_source};
pub(crate) use prepare::{CheckRows, GatherRows, MapRows, ToSphere, prepare_source};
pub(crate) use rows::{Chunk, DeviceRows, LISTED, Slots};
pub(crate) use scan::{DistanceScores, scan_source};
pub(crate) use search::{encode_clouds, encode_search};
pub(crate) use select::{FilterPoints, SelectCandidates, Threshold, select_source};
pub(crate) use shortlist::{Shortlist, shortlist_source};
pub(crate) use tensor_fused::{
    FinishKeys, FitFew, KeyedRows, MergeKeys, Outcome as KeyOutcome, PackFewPoints,
    PackWideQueries, ScanKeys,
};
pub(crate) use totals::Totals;
pub(crate) use tree::{
    FillBoxes, FillExtents, FillLeaves, MergeMany, MergePass, SortRuns, WalkAlone, WalkTogether,
    WalkWithin, party_source, tree_source, walk_source,
};
pub(crate) use within::{
    AddUp, CompareWithin, Consumption, Measured, MergeLists, NameClusters, OrderRuns, OrderShort,
    Ordering, PackCounts, PlaceCounts, PlantForest, SetRadii, SumBlocks, TakeHits, hits_source,
    lists_source, tallies_source,
};
