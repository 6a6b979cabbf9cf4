use crate::support::{Folder, int64};

/// Points 1, 2 and 3 tie for the second place of the first query.
fn with_ties() -> Folder {
    let folder = Folder::new();
    folder.write("points.csv", "0,0\n1,0\n0,1\n-1,0\n5,0\n");
    folder.write("queries.csv", "0,0\n6,0\n");
    folder
}

#[test]
fn a_tie_with_the_last_neighbour_counts_and_a_repeat_does_not() {
    let folder = with_ties();
    for (found, flags, share) in [
        ([0, 1, 4, 1], "", "1.0"),
        ([3, 0, 1, 4], "", "1.0"),
        ([0, 4, 4, 1], "", "0.75"),
        ([0, 0, 4, 4], "", "0.5"),
        ([-1, -1, 4, -1], "", "0.25"),
        ([1, 0, 4, 1], "-k 1", "0.5"),
        ([0, 1, 1, 2], "", "0.75"),
        ([0, 1, 1, 2], "--metric chebyshev --rows 4", "1.0"),
    ] {
        folder.write("found.npy", int64("(2, 2)", &found));
        let printed = folder.run(&format!("recall points.csv queries.csv found.npy {flags}"));
        assert_eq!(printed.lines().next(), Some(share), "{found:?} {flags}");
    }
}

#[test]
fn every_output_of_a_search_scores_in_full() {
    let folder = with_ties();
    let search = "search points.csv queries.csv -k 3";
    folder.write("printed.csv", folder.run(search));
    folder.write("edited.csv", folder.text("printed.csv").to_uppercase().replace('\n', ",note\n"));
    let files = ["i.npy", "i.ivecs", "i.ibin", "i.csv", "i.txt"];
    files.iter().for_each(|file| drop(folder.run(&format!("{search} --indices {file}"))));
    for file in files.into_iter().chain(["printed.csv", "edited.csv"]) {
        let printed = folder.run(&format!("recall points.csv queries.csv {file}"));
        assert_eq!(printed, "1.0\n6 of 6 neighbours, for 2 queries and k = 3\n", "{file}");
    }
    folder.run("search points.csv queries.csv -k 7 --pad --indices padded.npy");
    assert!(folder.run("recall points.csv queries.csv padded.npy").starts_with("1.0\n10 of 10"));
}

#[test]
fn an_answer_to_another_question_is_refused() {
    let folder = with_ties();
    for (found, flags, cause) in [
        ("", "", "the file holds no indices"),
        ("0\n", "", "found.txt: the file has 1 rows, but there are 2 queries"),
        ("0\n5\n", "", "row 1, column 0 is 5, which is neither -1 nor the index"),
        ("0\n0.5\n", "", "is 0.5"),
        ("0\n-2\n", "", "is -2"),
        ("0\n1\n", "-k 2", "k is 2, but the file has only 1"),
    ] {
        folder.write("found.txt", found);
        folder.fails(&format!("recall points.csv queries.csv found.txt {flags}"), 1, cause);
    }
    folder.fails("recall points.csv queries.csv", 2, "give three files");
}

#[test]
fn filters_narrow_the_truth() {
    let folder = with_ties();
    folder.write("mask.txt", "0\n1\n1\n1\n1\n");
    folder.write("of_points.txt", "1\n1\n1\n1\n2\n");
    folder.write("of_queries.txt", "1\n2\n");
    folder.write("found.npy", int64("(2, 2)", &[0, 3, 4, 1]));
    let recall = |flags| folder.run(&format!("recall points.csv queries.csv found.npy {flags}"));
    assert!(recall("--mask mask.txt").starts_with("0.75\n3 of 4"));
    assert!(
        recall("--point-labels of_points.txt --query-labels of_queries.txt")
            .starts_with("1.0\n3 of 3")
    );
    folder.fails(
        "recall points.csv queries.csv found.npy --point-labels mask.txt",
        2,
        "--query-labels",
    );
}

#[test]
fn stored_truth_counts_the_ties_that_it_shows() {
    let folder = with_ties();
    let search = "search points.csv queries.csv -k 4";
    folder.write("truth.csv", folder.run(search));
    for output in ["--truth truth.bin", "--truth truth.hdf5", "--indices truth.ivecs"] {
        folder.run(&format!("{search} {output}"));
    }
    folder.write("found.npy", int64("(2, 2)", &[3, 0, 4, 4]));
    for (truth, hits) in [("bin", 3), ("hdf5", 3), ("ivecs", 2), ("csv", 2)] {
        let printed = folder.run(&format!("recall found.npy --truth truth.{truth}"));
        assert!(
            printed.ends_with(&format!("\n{hits} of 4 neighbours, for 2 queries and k = 2\n")),
            "{truth}"
        );
    }
    assert!(folder.run("recall found.npy --truth truth.bin -k 1").starts_with("0.5\n"));
    folder.fails("recall truth.ivecs --truth found.npy", 1, "has 2 neighbours for each query");
    folder.write("short.npy", int64("(1, 2)", &[0, 1]));
    folder.fails("recall short.npy --truth truth.bin", 1, "1 rows, but there are 2 queries");
    folder.fails("recall points.csv found.npy --truth truth.bin", 2, "only the file");
    folder.fails("recall found.npy --truth truth.bin --rows 3", 2, "--rows");
}
