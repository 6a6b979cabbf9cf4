use crate::support::{Folder, float64, int64, neighbours, npy};

/// Points at 0, 1 and 2, and queries that have two, none and one of them within 1.
fn on_a_line() -> Folder {
    let folder = Folder::new();
    folder.write("p.csv", "0\n1\n2\n");
    folder.write("q.csv", "0\n9\n3\n");
    folder
}

const RADIUS: &str = "radius p.csv q.csv -r 1";

#[test]
fn the_edge_is_included_and_short_rows_print_fewer_lines() {
    let folder = on_a_line();
    for flags in ["", "-k 3", "--device cpu", "-k 3 --device cpu"] {
        let stdout = folder.run(&format!("{RADIUS} {flags}"));
        assert_eq!(stdout, "query,rank,index,distance\n0,0,0,0.0\n0,1,1,1.0\n2,0,2,1.0\n");
    }
    assert_eq!(neighbours(&folder.run(&format!("{RADIUS} -k 1"))), [(0, 0.0), (2, 1.0)]);
}

#[test]
fn all_matches_are_flat_lists_with_offsets() {
    let folder = on_a_line();
    folder.run(&format!("{RADIUS} --offsets o.npy --indices i.npy --distances d.npy"));
    assert_eq!(folder.read("o.npy"), int64("(4,)", &[0, 2, 2, 3]));
    assert_eq!(folder.read("i.npy"), int64("(3,)", &[0, 1, 2]));
    assert_eq!(folder.read("d.npy"), float64("(3,)", &[0.0, 1.0, 1.0]));

    folder.run(&format!("{RADIUS} --offsets o.csv --indices i.u8bin"));
    assert_eq!(folder.text("o.csv"), "0\n2\n2\n3\n");
    assert_eq!(folder.read("i.u8bin"), [3, 0, 0, 0, 1, 0, 0, 0, 0, 1, 2]);

    folder.write("q.csv", "");
    folder.run(&format!("{RADIUS} --offsets o.npy --indices i.npy"));
    assert_eq!(folder.read("o.npy"), int64("(1,)", &[0]));
    assert_eq!(folder.read("i.npy"), npy("<i8", "(0,)", Vec::new()));
}

#[test]
fn short_rows_are_filled_in_files() {
    let folder = on_a_line();
    folder.run(&format!("{RADIUS} -k 2 --indices i.npy --distances d.csv"));
    assert_eq!(folder.read("i.npy"), int64("(3, 2)", &[0, 1, -1, -1, 2, -1]));
    assert_eq!(folder.text("d.csv"), "0.0,1.0\ninf,inf\n1.0,inf\n");
    folder.run(&format!("{RADIUS} -k 2 --indices i.i8bin"));
    assert_eq!(folder.read("i.i8bin")[8..], [0, 1, -1, -1, 2, -1].map(i8::cast_unsigned));
    folder.fails(&format!("{RADIUS} -k 2 --indices i.u8bin"), 1, "-1, which ends a short row");
}

#[test]
fn a_result_larger_than_the_memory_limit_is_written_in_parts() {
    let folder = Folder::new();
    folder.write_fbin("p.fbin", 1, &[0.0; 500]);
    // The first queries find nothing, which says nothing about the others.
    folder.write_fbin("q.fbin", 1, &[[9.0; 300], [0.0; 300]].concat());
    let radius = "radius p.fbin q.fbin -r 1 --offsets o.npy --indices i.npy --memory-limit";
    folder.run(&format!("{radius} 1MiB"));
    let offsets: Vec<_> = (0..=600).map(|query| 500 * (query - 300).max(0)).collect();
    let indices: Vec<_> = (0..150_000).map(|position| position % 500).collect();
    assert!(folder.read("o.npy") == int64("(601,)", &offsets));
    assert!(folder.read("i.npy") == int64("(150000,)", &indices));

    folder.write_fbin("p.fbin", 1, &[0.0; 70_000]);
    folder.write_fbin("q.fbin", 1, &[9.0, 0.0]);
    let cause = "query 1: the result has 70000 matches and takes 1120000 bytes";
    folder.fails(&format!("{radius} 1MiB"), 1, cause);
}

#[test]
fn only_a_dot_product_has_a_negative_radius() {
    let folder = on_a_line();
    let stdout = folder.run("radius p.csv q.csv -r -9 --metric dot");
    assert_eq!(neighbours(&stdout), [(2, -18.0), (1, -9.0)]);
    for (flags, cause) in [
        ("-r -1", "the radius is -1"),
        ("-r nan", "must be a number"),
        ("-k 1", "-r"),
        ("-r 1 -k 1 --offsets o.npy", "cannot be used with"),
    ] {
        folder.fails(&format!("radius p.csv q.csv {flags}"), 2, cause);
    }
}

#[test]
fn the_points_may_search_each_other_and_give_counts_or_pairs() {
    let folder = on_a_line();
    for flags in ["", "--device cpu"] {
        let run = |own: &str| folder.run(&format!("radius p.csv -r 1 {own} {flags}"));
        assert_eq!(neighbours(&run("")), [(1, 1.0), (0, 1.0), (2, 1.0), (1, 1.0)]);
        assert_eq!(run("--count --include-self"), "query,count\n0,2\n1,3\n2,2\n");
        assert_eq!(run("--pairs"), "first,second\n0,1\n1,2\n");
        assert_eq!(run("--pairs --box 3"), "first,second\n0,1\n0,2\n1,2\n");
    }
    folder.run("radius p.csv -r 1 --pairs --indices i.npy");
    assert_eq!(folder.read("i.npy"), int64("(2, 2)", &[0, 1, 1, 2]));
    folder.run(&format!("{RADIUS} --count --counts c.npy"));
    assert_eq!(folder.read("c.npy"), int64("(3,)", &[2, 0, 1]));

    folder.write("b.npy", float64("(2, 2, 1)", &[0.0, 5.0, 7.0, 8.0]));
    assert_eq!(folder.run("radius b.npy -r 1 --pairs"), "cloud,first,second\n1,0,1\n");
    for flags in ["q.csv --pairs", "--count --pairs", "--count -k 1", "q.csv --include-self"] {
        folder.fails(&format!("radius p.csv -r 1 {flags}"), 2, "cannot be used with");
    }
    folder.fails("radius p.csv -r 1 --box 1.5", 1, "p.csv: row 2 of the points is outside the box");
}

#[test]
fn a_file_gives_each_query_its_radius() {
    let folder = on_a_line();
    folder.write("r.csv", "Radius\n0\n8\ninf\n");
    folder.write("r.npy", float64("(3,)", &[0.0, 8.0, f64::INFINITY]));
    for file in ["r.csv", "r.npy"] {
        let stdout = folder.run(&format!("radius p.csv q.csv --radii {file} --count"));
        assert_eq!(stdout, "query,count\n0,1\n1,2\n2,3\n");
    }
    for (text, cause) in [("1\n2\n", "2 radii, but there are 3"), ("1\n-2\n3\n", "query 1 is -2")] {
        folder.write("r.csv", text);
        folder.fails("radius p.csv q.csv --radii r.csv", 1, cause);
    }
}

#[test]
fn pairs_may_have_their_distances() {
    let folder = Folder::new();
    folder.write("p.csv", "0\n0.5\n9.75\n5\n");
    let pairs = "radius p.csv -r 1 --box 10 --pairs";
    let rows = folder.run(&format!("{pairs} --distances"));
    assert_eq!(Vec::from_iter(rows.lines().skip(1)), ["0,1,0.5", "0,2,0.25", "1,2,0.75"]);
    folder.run(&format!("{pairs} --indices i.npy --distances d.npy"));
    assert_eq!(folder.read("i.npy"), int64("(3, 2)", &[0, 1, 0, 2, 1, 2]));
    assert_eq!(folder.read("d.npy"), float64("(3,)", &[0.5, 0.25, 0.75]));
}

#[test]
fn clusters_are_named_by_their_lowest_core() {
    let folder = Folder::new();
    folder.write("p.csv", "7\n0\n1\n2\n");
    assert_eq!(folder.run("clusters p.csv -r 1"), "point,cluster\n0,0\n1,1\n2,1\n3,1\n");
    folder.run("clusters p.csv -r 1 --min-points 3 --indices c.npy");
    assert_eq!(folder.read("c.npy"), int64("(4,)", &[-1, 2, 2, 2]));
    folder.fails("clusters p.csv -r 1 --min-points 0", 2, "--min-points");
}
