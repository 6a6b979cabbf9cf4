//! Which columns are the coordinates if the user does not say.

use anyhow::{Result, bail, ensure};
use parquet::file::metadata::FileMetaData;
use serde_json::Value;

use super::column::Column;
use crate::formats::columns::is_among;
use crate::formats::row_numbers::{is_like_an_id, is_no_name};

/// A list with one of these in its name is the point, whatever other numbers lie beside it.
const NAMES_OF_VECTORS: [&str; 5] = ["emb", "vec", "feature", "descriptor", "fingerprint"];

/// The one column of lists of numbers if there is one, or else all but a frame's index.
pub fn usual_columns<'a>(
    columns: &'a [Column<'a>],
    header: &FileMetaData,
    left_out: &[&str],
) -> Result<Vec<&'a Column<'a>>> {
    let index = index_columns(header);
    let is_data = |Column { name, .. }: &&Column| {
        !index.contains(name) && !is_named_as_an_index(name) && !is_among(name, left_out)
    };
    let data: Vec<_> = columns.iter().filter(is_data).collect();
    ensure!(
        !data.is_empty(),
        "it has no column but its index; choose the coordinates with --columns"
    );
    let numbers = data.iter().copied().filter(|column| column.scalar().is_ok());
    let (lists, mut singles): (Vec<_>, Vec<_>) = numbers.partition(|column| column.is_list());
    singles.retain(|column| !is_like_an_id(&column.name) && !is_no_name(&column.name));
    let names = |columns: &[&Column]| Vec::from_iter(columns.iter().map(|own| own.name.clone()));
    match &*lists {
        [] => {
            if let Some(Column { name, .. }) = data.iter().find(|column| is_no_name(&column.name)) {
                bail!(
                    "the column {name:?} is named like the row numbers that pandas and R add; \
                     choose the coordinates with --columns"
                );
            }
            Ok(data)
        }
        [list] => {
            let (name, lower) = (&list.name, list.name.to_lowercase());
            ensure!(
                singles.is_empty() || NAMES_OF_VECTORS.iter().any(|word| lower.contains(word)),
                "a point may be the list in {name:?} or the numbers in {:?}; choose {name} or {} \
                 with --columns, or as FILE:NAME",
                names(&singles),
                names(&singles).join(",")
            );
            Ok(lists)
        }
        _ => bail!(
            "the columns {:?} all hold lists of numbers; choose with --columns",
            names(&lists)
        ),
    }
}

/// Those that pandas and Dask list in the footer. An index that only counts is not stored.
fn index_columns(header: &FileMetaData) -> Vec<String> {
    let listed = || {
        let entry = header.key_value_metadata()?.iter().find(|entry| entry.key == "pandas")?;
        let frame: Value = serde_json::from_str(entry.value.as_ref()?).ok()?;
        let names = frame["index_columns"].as_array()?.iter().filter_map(Value::as_str);
        Some(names.map(str::to_owned).collect())
    };
    listed().unwrap_or_default()
}

/// Other programs keep these columns and drop the footer's entry.
fn is_named_as_an_index(name: &str) -> bool {
    name.starts_with("__index_level_") || name == "__null_dask_index__"
}
