//! The JSON at the start of a file, which says what follows it.

use std::sync::Arc;

use serde_json::{Map, Value};

use crate::collection::schema::{MAX_ID, Schema};
use crate::collection::state::State;
use crate::model::{ElementType, Error, MAX_POINTS, Result};

/// The newest format. Format 1 is the same, with only the three first entries in its metadata.
const FORMAT: u64 = 2;

const NAMES_KEY: &str = "column_names";

/// An entry whose key starts so changes what the file means, so a reader must know it.
const REQUIRED_PREFIX: &str = "required_";

/// The key of the format's number, by which a file is known for a collection.
const FORMAT_KEY: &str = "clknn_format";

pub(super) const CHECKSUM_BYTES: usize = 4;

/// The arrays start at a multiple of this, so that a mapped file can be read in place.
const ALIGNMENT: usize = 64;

#[derive(Clone)]
pub(crate) struct Header {
    pub schema: Schema,
    pub rows: usize,
    pub next_id: usize,
    pub column_names: Option<Arc<[String]>>,
}

pub(super) fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::invalid(format!("the file is damaged: {cause}"))
}

/// Whether these first bytes of a file are a collection's, even if they are not all of its header.
pub(super) fn names_the_format(bytes: &[u8]) -> bool {
    bytes.windows(FORMAT_KEY.len()).any(|window| window == FORMAT_KEY.as_bytes())
}

fn dtype(element: ElementType) -> String {
    element.name().to_uppercase()
}

/// Turns a header into one of format 1, and gives the entries that format 2 has added to it.
fn take_later_entries(header: &mut Value) -> Result<Map<String, Value>> {
    let format = header["__metadata__"][FORMAT_KEY].as_str().and_then(|text| text.parse().ok());
    match (format, header.get_mut("__metadata__").and_then(Value::as_object_mut)) {
        (Some(1), _) => Ok(Map::new()),
        (Some(FORMAT), Some(entries)) => {
            let mut later = std::mem::take(entries);
            entries.extend(["metric", "next_id"].iter().filter_map(|&key| later.remove_entry(key)));
            entries.insert(FORMAT_KEY.into(), "1".into());
            match later.keys().find(|key| key.starts_with(REQUIRED_PREFIX)) {
                None => Ok(later),
                Some(key) => Err(Error::invalid(format!(
                    "the file has the entry {key:?}, which needs a newer release; upgrade clknn"
                ))),
            }
        }
        (Some(newer @ FORMAT..), _) => Err(Error::invalid(format!(
            "the file has the newer format {newer}, and this release reads formats 1 and {FORMAT}; \
             upgrade clknn"
        ))),
        _ => Err(damaged("its header has no format's number")),
    }
}

impl Header {
    pub(in crate::collection) fn of(schema: Schema, state: &State) -> Self {
        let column_names = state.column_names.clone();
        Self { schema, rows: state.len(), next_id: state.next_id, column_names }
    }

    /// Where the ids, the labels, the rows and the checksum end, counted from the header's end.
    pub(super) fn ends(&self) -> [u64; 4] {
        let rows = self.rows as u64;
        let end_of_rows = rows * (16 + self.schema.row_bytes() as u64);
        [8 * rows, 16 * rows, end_of_rows, end_of_rows + CHECKSUM_BYTES as u64]
    }

    /// The length of the file as this release writes it.
    pub fn file_length(&self) -> u64 {
        self.to_bytes().len() as u64 + self.ends()[3]
    }

    /// It is spelt out, since the order of `serde_json`'s keys depends on that crate's features.
    fn json(&self) -> String {
        let Self { schema: Schema { columns, element, metric }, rows, next_id, .. } = *self;
        let [ids_end, labels_end, rows_end, end] = self.ends();
        let arrays = [
            ("ids", "I64".to_owned(), format!("{rows}"), 0, ids_end),
            ("labels", "I64".to_owned(), format!("{rows}"), ids_end, labels_end),
            ("rows", dtype(element), format!("{rows},{columns}"), labels_end, rows_end),
            ("checksum", "U8".to_owned(), format!("{CHECKSUM_BYTES}"), rows_end, end),
        ];
        let arrays = arrays.map(|(name, dtype, shape, start, end)| {
            format!(
                r#""{name}":{{"dtype":"{dtype}","shape":[{shape}],"data_offsets":[{start},{end}]}}"#
            )
        });
        // A file that needs no more is in format 1, which every release reads.
        let (format, more) = self.column_names.as_deref().map_or((1, String::new()), |names| {
            (FORMAT, format!(r#","{NAMES_KEY}":{}"#, Value::from(Value::from(names).to_string())))
        });
        let facts =
            format!(r#""{FORMAT_KEY}":"{format}","metric":"{metric}","next_id":"{next_id}"{more}"#);
        format!(r#"{{"__metadata__":{{{facts}}},{}}}"#, arrays.join(","))
    }

    /// With its length in front, and blanks behind.
    pub(super) fn to_bytes(&self) -> Vec<u8> {
        let json = self.json();
        let length = (8 + json.len()).next_multiple_of(ALIGNMENT) - 8;
        let mut bytes = [&(length as u64).to_le_bytes(), json.as_bytes()].concat();
        bytes.resize(8 + length, b' ');
        bytes
    }

    pub(super) fn parse(json: &[u8]) -> Result<Self> {
        let mut value: Value = serde_json::from_slice(json)
            .map_err(|error| damaged(format!("its header is not JSON ({error})")))?;
        let names = take_later_entries(&mut value)?.remove(NAMES_KEY);
        let fact = |key: &str| value["__metadata__"][key].as_str().unwrap_or_default();
        let metric = fact("metric").parse().map_err(|error| {
            Error::invalid(format!("the file is damaged, or from a newer release: {error}"))
        })?;
        let size = |axis: usize| usize::try_from(value["rows"]["shape"][axis].as_u64()?).ok();
        let read = || {
            let mut types = ElementType::ALL.into_iter();
            let element = types.find(|&each| value["rows"]["dtype"] == dtype(each))?;
            let header = Self {
                schema: Schema::new(size(1)?, element, metric).ok()?,
                rows: size(0).filter(|&rows| rows <= MAX_POINTS)?,
                next_id: fact("next_id").parse().ok().filter(|&id| id <= MAX_ID + 1)?,
                column_names: None,
            };
            // Everything else in a header follows from those facts.
            (serde_json::from_str::<Value>(&header.json()).ok()? == value).then_some(())?;
            let Some(names) = names else { return Some(header) };
            let names: Vec<String> = serde_json::from_str(names.as_str()?).ok()?;
            header.schema.check_names(&names).ok()?;
            Some(Self { column_names: Some(names.into()), ..header })
        };
        read().ok_or_else(|| damaged("its header does not describe a collection"))
    }
}
