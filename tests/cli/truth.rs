use crate::support::{Folder, float64};

#[test]
fn a_bin_file_holds_the_indices_and_then_the_distances() {
    let folder = Folder::new();
    let printed =
        folder.run("search points.csv queries.csv -k 2 --metric sqeuclidean --truth t.bin");
    assert_eq!(printed, "");
    let integers = [2, 2, 0, 3, 1, 2].map(u32::to_le_bytes);
    let distances = [0.0, 2.0, 9.0, 16.0].map(f32::to_le_bytes);
    assert_eq!(folder.read("t.bin"), [integers.as_flattened(), distances.as_flattened()].concat());
    assert!(folder.run("recall points.csv queries.csv t.bin").starts_with("1.0\n"));
}

#[cfg(feature = "hdf5")]
#[test]
fn an_hdf5_file_holds_a_whole_data_set() {
    let folder = Folder::new();
    folder.run("search points.csv queries.csv -k 3 --truth t.hdf5");
    assert_eq!(folder.run("search t.hdf5:train t.hdf5:test -k 3"), crate::support::EXAMPLE_ANSWER);
    assert!(folder.run("recall t.hdf5:train t.hdf5:test t.hdf5:neighbors").starts_with("1.0\n"));
    folder.fails("graph t.hdf5 -k 1", 1, "FILE:NAME; the file has distances [2, 3], neighbors");
    folder.fails("search t.hdf5:train t.hdf5:test -k 1 --truth t.hdf5", 2, "also be an output");
    folder.fails("search points.csv queries.csv -k 1 --truth d.h5 --metric dot", 2, "use .bin");
}

#[cfg(feature = "hdf5")]
#[test]
fn recall_goes_by_the_metric_that_the_truth_names() {
    let folder = Folder::new();
    folder.write("p.csv", "x,y\n10,0\n1,1\n");
    folder.write("q.csv", "x,y\n1,0\n");
    folder.run("search p.csv q.csv -k 1 --metric cosine --truth g.hdf5 --indices i.npy");
    for (files, share) in [
        ("g.hdf5:train g.hdf5:test g.hdf5:neighbors", "1.0"),
        ("p.csv q.csv g.hdf5:neighbors", "1.0"),
        ("g.hdf5:train g.hdf5:test i.npy", "1.0"),
        ("g.hdf5:train g.hdf5:test i.npy --metric euclidean", "0.0"),
    ] {
        assert_eq!(folder.run(&format!("recall {files}")).lines().next(), Some(share), "{files}");
    }
}

#[test]
fn what_cannot_be_written_leaves_no_file() {
    let folder = Folder::new();
    folder.write("far.csv", "1e100,0\n");
    folder.write("batch.npy", float64("(2, 1, 2)", &[0.0; 4]));
    let before = folder.names();
    folder.fails("search points.csv far.csv -k 1 --truth t.bin", 1, "too large for float32");
    folder.fails("search points.csv batch.npy -k 1 --truth t.bin", 1, "not batches");
    folder.fails("search points.csv queries.csv -k 1 --truth t.npy", 2, "must end in .bin");
    assert_eq!(folder.names(), before);
}
