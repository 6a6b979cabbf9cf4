use crate::support::{Folder, float64, int64};

/// Two clouds on one line. Each query is nearest to a point of the other cloud.
fn two_clouds() -> Folder {
    let folder = Folder::new();
    folder.write("p.npy", float64("(2, 3, 1)", &[0.0, 1.0, 4.0, 9.0, 7.0, 6.0]));
    folder.write("q.npy", float64("(2, 1, 1)", &[6.0, 4.0]));
    folder
}

#[test]
fn each_cloud_is_searched_alone_and_counts_from_its_start() {
    let folder = two_clouds();
    for device in ["host", "cpu"] {
        let run = |arguments| folder.run(&format!("{arguments} --device {device}"));
        run("search p.npy q.npy -k 2 --indices i.npy --distances d.npy");
        assert_eq!(folder.read("i.npy"), int64("(2, 1, 2)", &[2, 1, 2, 1]));
        assert_eq!(folder.read("d.npy"), float64("(2, 1, 2)", &[2.0, 5.0, 2.0, 3.0]));

        run("graph p.npy -k 1 --indices i.npy --distances d.csv");
        assert_eq!(folder.read("i.npy"), int64("(2, 3, 1)", &[1, 0, 1, 1, 2, 1]));
        assert_eq!(folder.text("d.csv"), "1.0\n1.0\n3.0\n2.0\n1.0\n1.0\n");

        assert_eq!(
            run("radius p.npy q.npy -r 3"),
            "cloud,query,rank,index,distance\n0,0,0,2,2.0\n1,0,0,2,2.0\n1,0,1,1,3.0\n"
        );
    }
}

#[test]
fn one_cloud_serves_a_batch_of_queries() {
    let folder = two_clouds();
    folder.write("p.csv", "4\n6\n");
    folder.run("search p.csv q.npy -k 1 --indices i.npy");
    assert_eq!(folder.read("i.npy"), int64("(2, 1, 1)", &[1, 0]));
}

#[test]
fn filters_have_the_shape_of_the_batch() {
    let folder = two_clouds();
    folder.write("mask.npy", int64("(2, 3)", &[1, 0, 0, 0, 1, 0]));
    folder.run("search p.npy q.npy -k 2 --mask mask.npy --indices i.npy");
    assert_eq!(folder.read("i.npy"), int64("(2, 1, 2)", &[0, -1, 1, -1]));
    folder.write("mask.npy", int64("(3, 2)", &[1; 6]));
    folder.fails("graph p.npy -k 1 --mask mask.npy", 1, "shape [3, 2], but needs [2, 3]");
}

#[test]
fn empty_clouds_of_queries_give_an_empty_result() {
    let folder = two_clouds();
    folder.write("q.npy", float64("(2, 0, 1)", &[]));
    folder.run("search p.npy q.npy -k 2 --indices i.npy");
    assert_eq!(folder.read("i.npy"), int64("(2, 0, 2)", &[]));
}

#[test]
fn batches_that_do_not_fit_are_refused() {
    let folder = two_clouds();
    folder.write("three.npy", float64("(3, 1, 1)", &[0.0; 3]));
    folder.write("flat.csv", "1\n2\n");
    for (arguments, cause) in [
        ("p.npy three.npy -k 1", "p.npy is a batch of 2, but three.npy is a batch of 3"),
        ("p.npy flat.csv -k 1", "flat.csv is not a batch"),
        ("p.npy q.npy -k 4", "each cloud of p.npy holds only 3 points"),
    ] {
        folder.fails(&format!("search {arguments}"), 1, cause);
    }
}
