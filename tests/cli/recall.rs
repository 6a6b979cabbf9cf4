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
