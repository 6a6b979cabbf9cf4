//! A saved collection as the file of points.

use clknn::ndarray::array;
use clknn::{Collection, Engine, Metric, NewRows};

use crate::support::{Folder, int64, neighbours};

/// The ids 2, 5 and 2^40 lie at (0, 0.5), (3, 4) and (-1, 2), and the metric is `manhattan`.
const SAVED: &[u8] = include_bytes!("../collection/format-1.clknn");

fn folder() -> Folder {
    let folder = Folder::new();
    folder.write("saved.clknn", SAVED);
    folder.write("origin.csv", "0,0\n");
    folder
}

#[test]
fn a_search_gives_ids_by_the_saved_metric_or_the_one_that_is_named() {
    let folder = folder();
    let found = |arguments| neighbours(&folder.run(arguments));
    assert_eq!(found("search saved.clknn origin.csv -k 3"), [(2, 0.5), (1 << 40, 3.0), (5, 7.0)]);
    assert_eq!(found("search saved.clknn origin.csv -k 3 --metric euclidean")[2], (5, 5.0));
    assert_eq!(found("radius saved.clknn origin.csv -r 3"), [(2, 0.5), (1 << 40, 3.0)]);
    folder.run("radius saved.clknn origin.csv -r 3 -k 3 --indices ids.npy");
    let values = |file: Vec<u8>| file[file.len() - 24..].to_vec();
    assert_eq!(values(folder.read("ids.npy")), values(int64("(1, 3)", &[2, 1 << 40, -1])));
}

#[test]
fn a_search_sees_the_changes_in_the_log_of_a_collection_that_is_open() {
    let (folder, engine) = (folder(), Engine::new("host".parse().unwrap()).unwrap());
    let open = Collection::open(&engine, folder.path("saved.clknn")).build().unwrap();
    open.remove(&[2]).unwrap();
    open.upsert(NewRows::new(&array![[1_f32, 0.0], [0.0, 9.0]]).ids(&[5, 8])).unwrap();
    let found = neighbours(&folder.run("search saved.clknn origin.csv -k 3"));
    assert_eq!(found, [(5, 1.0), (1 << 40, 3.0), (8, 9.0)]);
}

#[test]
fn a_negative_radius_goes_by_the_saved_metric() {
    let (folder, engine) = (folder(), Engine::new("host".parse().unwrap()).unwrap());
    let products = Collection::new::<i8>(&engine, 1, Metric::Dot).unwrap();
    products.add(&array![[1_i8], [5], [-3]]).unwrap();
    products.save(folder.path("dot.clknn")).unwrap();
    folder.write("two.csv", "2\n");
    assert_eq!(neighbours(&folder.run("radius dot.clknn two.csv -r -3")), [(1, -10.0)]);
    folder.fails("radius saved.clknn origin.csv -r -3", 1, "it must be 0 or more");
}

#[test]
fn what_cannot_be_done_with_it_is_refused() {
    let folder = folder();
    folder.fails("graph saved.clknn -k 1", 1, "a collection has ids");
    folder.fails(
        "search saved.clknn origin.csv -k 1 --indices i.ivecs",
        1,
        "ids up to 1099511627776",
    );
    folder.fails("search saved.clknn origin.csv -k 1 --indices i.clknn", 2, "write results as");
    folder.write("cut.clknn", &SAVED[..SAVED.len() - 1]);
    folder.fails("search cut.clknn origin.csv -k 1", 1, "cut.clknn: the file is cut short");
    let mut damaged = SAVED.to_vec();
    damaged[SAVED.len() - 8] ^= 1;
    folder.write("damaged.clknn", damaged);
    folder.fails("search damaged.clknn origin.csv -k 1", 1, "checksum does not match");
}

#[test]
fn the_names_of_its_columns_count_as_those_of_any_file() {
    let folder = Folder::new();
    let engine = Engine::new("host".parse().unwrap()).unwrap();
    let collection = Collection::new::<f64>(&engine, 2, Metric::Euclidean).unwrap();
    let rows = array![[1.0, 20.0], [20.0, 1.0]];
    collection.add(NewRows::new(rows.view()).column_names(["u", "v"])).unwrap();
    collection.save(folder.path("named.clknn")).unwrap();
    folder.write("q.csv", "v,u\n20,1\n");
    for flags in ["", "--columns v"] {
        assert_eq!(
            folder.run(&format!("search named.clknn q.csv -k 1 --indices - {flags}")),
            "0\n"
        );
    }
}
