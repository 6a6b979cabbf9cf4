use crate::support::{Folder, neighbours, npy};

#[test]
fn each_metric_gives_its_own_distance() {
    let folder = Folder::new();
    folder.write("p.npy", npy("|u1", "(1, 2)", vec![3, 4]));
    folder.write("q.npy", npy("|u1", "(1, 2)", vec![0, 12]));
    for (metric, expected) in [
        ("euclidean", 73f64.sqrt()),
        ("SqEuclidean", 73.0),
        ("cosine", 0.2),
        ("dot", -48.0),
        ("manhattan", 11.0),
        ("chebyshev", 8.0),
        ("hamming", 3.0),
        ("jaccard", 0.75),
    ] {
        let found = neighbours(&folder.run(&format!("search p.npy q.npy -k 1 --metric {metric}")));
        assert!((found[0].1 - expected).abs() < 1e-15, "{metric}: {found:?}");
    }
    folder.write("none.csv", "");
    assert_eq!(neighbours(&folder.run("search p.npy none.csv -k 1 --metric hamming")), []);
}

#[test]
fn haversine_is_in_metres_across_the_date_line() {
    let folder = Folder::new();
    folder.write("places.csv", "name,lon,lat\na,179.5,0\nb,170,0\nc,-179.5,0\n");
    let found =
        neighbours(&folder.run("graph places.csv -k 1 --metric haversine --columns lat,lon"));
    assert_eq!(found[0].0, 2);
    assert!((found[0].1 - 6_371_008.8 * 1f64.to_radians()).abs() < 1e-6, "{found:?}");
}

#[test]
fn rows_that_a_metric_refuses_name_their_file() {
    let folder = Folder::new();
    folder.write("good.csv", "1,2\n");
    folder.write("zero.csv", "1,2\n0,0\n");
    folder.write("far.csv", "120,30\n");
    folder.write("swapped.csv", "Longitude,Latitude\n8,47\n");
    folder.write("bits.npy", npy("|u1", "(1, 2)", vec![3, 4]));
    for (files, metric, cause) in [
        ("zero.csv good.csv", "cosine", "zero.csv: row 1 of the points is zero"),
        ("good.csv zero.csv", "cosine", "zero.csv: row 1 of the queries is zero"),
        ("good.csv bits.npy", "hamming", "good.csv: the hamming metric needs bits packed in u8"),
        ("bits.npy good.csv", "jaccard", "good.csv: the jaccard metric needs bits packed in u8"),
        ("good.csv far.csv", "haversine", "far.csv: row 0 of the queries has a latitude of 120"),
        ("swapped.csv good.csv", "haversine", "give --columns Latitude,Longitude"),
        ("good.csv swapped.csv", "haversine", "swapped.csv: haversine needs the latitude first"),
    ] {
        folder.fails(&format!("search {files} -k 1 --metric {metric}"), 1, cause);
    }
}

#[test]
fn a_metric_has_its_usual_other_names() {
    let folder = Folder::new();
    folder.write("p.csv", "x,y\n10,0\n1,1\n0,2\n");
    for (alias, name) in [("angular", "cosine"), ("IP", "dot")] {
        let graph = |metric| folder.run(&format!("graph p.csv -k 2 --metric {metric}"));
        assert_eq!(graph(alias), graph(name));
    }
}

#[test]
fn one_length_of_a_box_holds_for_all_columns() {
    let folder = Folder::new();
    folder.write("p.csv", "x,y\n1,2\n8,8\n");
    assert_eq!(folder.run("graph p.csv -k 1 --box 10 --distances -"), "5.0\n5.0\n");
}
