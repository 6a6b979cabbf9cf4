//! Text files that could be misread without a word.

use crate::support::{Folder, expect_status, neighbours};

const CITIES: &str = "Beta,48.85,2.35\nGamma,41.9,12.5\n";

/// The points of `text`, nearest to the origin first, and the program's stderr.
#[track_caller]
pub fn from_origin(text: &str, flags: &str, dimensions: usize) -> (Vec<(usize, f64)>, String) {
    let folder = Folder::new();
    folder.write("p.csv", text);
    folder.write_fbin("origin.fbin", dimensions, &vec![0.0; dimensions]);
    let arguments = format!("radius p.csv origin.fbin -r inf --metric manhattan {flags}");
    let (stdout, stderr) = expect_status(&mut folder.command(&arguments), 0);
    (neighbours(&stdout), stderr)
}

#[track_caller]
pub fn assert_refused(text: &str, flags: &str, cause: &str) {
    let folder = Folder::new();
    folder.write("p.csv", text);
    folder.fails(&format!("graph p.csv -k 1 --include-self {flags}"), 1, cause);
}

#[test]
fn a_damaged_first_point_gets_the_error_that_it_gets_further_down() {
    for (row, flags, cause) in [
        ("Alpha,,", "--columns lat,lon", ", column 1 (lat): the value is missing"),
        ("Alpha", "--columns lat,lon", ", which starts with \"Alpha\", should have 3 values"),
        ("Alpha,tbd,tbd", "--columns lat,lon", ", column 1 (lat): \"tbd\" is not a number"),
        ("Washington, DC, US,38.9,-77", "--columns 1,2", ", which starts with \"Washington\""),
    ] {
        assert_refused(&format!("name,lat,lon\n{CITIES}{row}\n"), flags, &format!("line 4{cause}"));
        assert_refused(&format!("name,lat,lon\n{row}\n{CITIES}"), flags, &format!("line 2{cause}"));
    }
    assert_refused(
        &format!("# name,lat,lon\nAlpha\n{CITIES}"),
        "--columns lat,lon",
        "line 2, which",
    );
    assert_refused(
        &format!("Alpha,,\n{CITIES}"),
        "--columns 1,2",
        "line 1, column 1: the value is",
    );
    assert_refused("name,x,land\nA,,FR\nB,1,IT\n", "--columns 1", "line 2, column 1 (x)");
    assert_refused(
        "name,land,x,y\nA,FR,1,\nB,IT,1,2\n",
        "--columns x,y",
        "line 2, column 3 (y): the value is",
    );
}

#[test]
fn a_line_that_starts_with_a_hash_and_may_be_a_point_is_refused() {
    for text in [
        "id,x,y\nA,1,2\n#2,,\nC,3,4\n",
        "id,x,y\n,1,2\n#b,3,4\n",
        "id,x,y,note\nA,1,2,far\n#2,3,4\n",
        "id,note,x,y\nA,far,1,2\n#2,\"far, cold\",3,4\n",
        "id  x  y\nA   1  2\n#2  3  4\n",
    ] {
        assert_refused(text, "--columns x,y", "line 3 may be a comment or a point");
    }
}

#[test]
fn true_and_false_are_one_and_zero() {
    for text in [
        "size,is_red,is_blue\n2,True,False\n0,False,True\n",
        "2;TRUE;FALSE\n0;FALSE;TRUE\n",
        "a,b,c\ntrue,true,true\nfalse,false,true\n",
        "True True True\nFalse False True\n",
    ] {
        assert_eq!(from_origin(text, "", 3), (vec![(1, 1.0), (0, 3.0)], String::new()), "{text:?}");
    }
    assert_refused("a,b\nTrue,maybe\nTrue,False\n", "", "line 2, column 1 (b)");
}

#[test]
fn rows_that_all_start_with_a_hash_are_points_below_a_header() {
    for text in [
        "colour,x,y\n#ff8800,1,2\n#000000,3,4\n",
        "# made in 2024\nPalette 7\ncolour;x;y\r\n#ff8800;1;2\r\n\r\n#000000;3;4\r\n",
        "rank x y\n#1 1 2\n#2 3 4",
    ] {
        let found = from_origin(text, "--columns 1,2", 3).0;
        assert_eq!(found, [(0, 3.0), (1, 7.0)], "{text:?}");
    }
    assert_refused("colour,x,y\n#ff8800,1,2\n", "", "choose the coordinates with --columns");
    assert_refused("#ff8800,1,2\n", "--columns 1,2", "start with # are skipped as comments");
}

#[test]
fn an_integer_that_float64_would_change_is_refused() {
    let cause = "float64 cannot hold the integer -9007199254740993 exactly";
    assert_refused("t\n0\n-9007199254740993\n", "", &format!("line 3, column 0 (t): {cause}"));
    let folder = Folder::new();
    let header = "ply\nformat ascii 1.0\nelement vertex 1\nproperty double x\nproperty int y\n";
    for row in ["0 -9007199254740993", "-9007199254740993 0"] {
        folder.write("p.ply", format!("{header}end_header\n{row}\n"));
        folder.fails("graph p.ply -k 1 --include-self", 1, cause);
    }

    let kept = "1152921504606846976\n1152921504606847000\n1.152921504606846977e18\n";
    assert_eq!(from_origin(kept, "", 1).0, [0, 1, 2].map(|row| (row, 2f64.powi(60))));
    let unused = from_origin("key,x\n9007199254740993,4\n", "--columns 1", 2);
    assert_eq!(unused.0, [(0, 4.0)]);
}

#[test]
fn a_point_may_have_very_many_columns() {
    let rows = ["1,".repeat(200_000), "0.5,".repeat(200_000)].join("\n");
    assert_eq!(from_origin(&rows, "", 200_000).0, [(1, 1e5), (0, 2e5)]);
}
