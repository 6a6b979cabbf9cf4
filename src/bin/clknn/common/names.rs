//! What the names of two files' columns say about how they go together.

use anyhow::{Result, bail};
use clknn::formats::Table;
use clknn::ndarray::Axis;

const LATITUDE: [&str; 2] = ["lat", "latitude"];
const LONGITUDE: [&str; 4] = ["lon", "lng", "long", "longitude"];

/// One spelling for all those of a name.
fn usual_form(name: &str) -> String {
    let name = name.to_lowercase();
    let spellings = [&LATITUDE[..], &LONGITUDE].into_iter().find(|all| all.contains(&&*name));
    spellings.map_or(name, |all| all[0].to_owned())
}

/// Lines up a file's columns with those of the points, if both have the same names. Other names pair
/// by position, so it is an error if one that both have has moved.
pub fn in_order_of(names: &[String], table: Table) -> Result<Table> {
    if names.len() != table.names.len() {
        return Ok(table);
    }
    let sorted = |names: &[String]| {
        let mut pairs: Vec<_> = names.iter().map(|name| usual_form(name)).zip(0..).collect();
        pairs.sort();
        pairs.into_iter().unzip::<String, usize, Vec<_>, Vec<_>>()
    };
    let ((wanted, wanted_at), (present, present_at)) = (sorted(names), sorted(&table.names));
    if wanted != present {
        for (name, &at) in present.iter().zip(&present_at) {
            if let Ok(found) = wanted.binary_search(name)
                && usual_form(&names[at]) != *name
            {
                bail!(
                    "{:?} is column {at} here but column {} of the points, and the other names \
                     differ; name each file's columns in one order, as FILE:A,B,...",
                    table.names[at],
                    wanted_at[found]
                );
            }
        }
    }
    if wanted != present || wanted_at == present_at {
        return Ok(table);
    }
    let mut order = vec![0; names.len()];
    for (to, from) in wanted_at.into_iter().zip(present_at) {
        order[to] = from;
    }
    log::info!("taking the columns in the order {names:?}");
    Ok(Table { matrix: table.matrix.select(Axis(1), &order)?, names: names.to_vec(), ..table })
}

/// Swapped degrees are often within range, so the header is all that can give them away.
pub fn check_latitude_is_first(names: &[String]) -> Result<()> {
    let is_one_of = |name: &str, spellings: &[&str]| {
        let name = name.to_lowercase();
        let mut words = name.split(|letter: char| !letter.is_alphabetic());
        name.starts_with(spellings[0]) || words.any(|word| spellings.contains(&word))
    };
    match names {
        [first, second] if is_one_of(first, &LONGITUDE) || is_one_of(second, &LATITUDE) => {
            bail!("haversine needs the latitude first; give --columns {second},{first}")
        }
        _ => Ok(()),
    }
}
