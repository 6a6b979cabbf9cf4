//! Lines and columns of text that may or may not be data.

use crate::support::{Folder, expect_status, neighbours};
use crate::text::{assert_refused, from_origin};

#[track_caller]
fn assert_read(text: &str, flags: &str, dimensions: usize, expected: &[(usize, f64)]) {
    assert_eq!(
        from_origin(text, flags, dimensions),
        (expected.to_vec(), String::new()),
        "{text:?}"
    );
}

#[test]
fn a_first_line_that_counts_from_zero_needs_a_word() {
    for text in ["0,1\n9.0,0.0\n0.0,2.0\n", "0\t1\n9\t0\n0\t2\n", "Title\n\"0\";\"1\"\n9;0\n0;2\n"]
    {
        assert_refused(text, "", "give --header no for a point, or --header yes");
        assert_read(text, "--header yes", 2, &[(1, 2.0), (0, 9.0)]);
        assert_read(text, "--header no", 2, &[(0, 1.0), (2, 2.0), (1, 9.0)]);
    }
    for text in ["0\n0.5\n2.0\n", "name,0,1\na,5,6\n", ",0,1\n0,5,6\n"] {
        assert_refused(text, "", "line 1 may be a point, or a header");
    }
    assert_read("0,1\n5,5\n0,1\n", "--header yes", 2, &[(1, 1.0), (0, 10.0)]);
    assert_read("0.0,1.0\n9.0,0.0\n", "", 2, &[(0, 1.0), (1, 9.0)]);
    assert_read("2019,2020\n9,0\n", "--header yes", 2, &[(0, 9.0)]);
    assert_read("size,2020\n9,0\n", "--header yes", 2, &[(0, 9.0)]);
    // As names, 1 would be the last column and 2 nothing.
    assert_read(",0,1\n7,5,6\n", "--header yes --columns 1,2", 3, &[(0, 11.0)]);
}

#[test]
fn a_header_in_one_file_costs_the_other_no_row() {
    let folder = Folder::new();
    folder.write("headed.csv", "0,1\n0.0,0.0\n");
    folder.write("bare.csv", "3,4\n6,8\n");
    let distances = |files| folder.run(&format!("search {files} -k 1 --header yes --distances -"));
    assert_eq!(distances("headed.csv bare.csv"), "5.0\n10.0\n");
    assert_eq!(distances("bare.csv headed.csv"), "5.0\n");
}

#[test]
fn the_row_names_of_r_are_no_coordinate() {
    let expected = [(0, 0.5), (1, 9.0)];
    for text in [
        "\"u\" \"v\"\n\"1\" 0 0.5\n\"2\" 9 0\n",
        "\"u\"\t\"v\"\r\n\"7\"\t0\t0.5\r\n\"3\"\t9\t0\r\n",
        "\"u\" \"v\"\n\"Mazda RX4\" 0 0.5\n\"Valiant\" 9 0\n",
    ] {
        assert_read(text, "", 2, &expected);
    }
    assert_read("\"x\"\n\"1\" 0.5\n\"2\" 9\n", "", 1, &expected);
    let unquoted = "u v\n1 0 0.5\n2 9 0\n";
    assert_refused(unquoted, "", "line 1 may be a title, or a header with row names");
    assert_read(unquoted, "--header yes", 2, &expected);
    assert_read(unquoted, "--header no", 3, &[(0, 1.5), (1, 11.0)]);
}

#[test]
fn a_column_that_may_number_the_rows_is_refused() {
    let numbered: String = (1..=10).map(|row| format!("{row},5,5\n")).collect();
    for (text, column) in [
        ("id,x,y\n1,5,5\n2,5,5\n", "column 0 (id)"),
        ("x,y,Point_ID\n5,5,1\n5,5,70\n", "column 2 (Point_ID)"),
        ("x,y,userId\n5,5,1\n5,5,70\n", "column 2 (userId)"),
        ("#,x,y\n1,5,5\n2,5,5\n", "column 0 (#)"),
        ("1,5.0,5.0\n2,5.0,5.5\n3,5.0,6.0\n", "column 0"),
        (&numbered, "column 0"),
    ] {
        assert_refused(
            text,
            "",
            &format!("p.csv: {column} may be a coordinate, or may only number"),
        );
        assert_eq!(from_origin(text, "--columns 0-2", 3).0[0], (0, 11.0));
    }
    for name in ["Unnamed: 0", "Unnamed: 0.1", "...1"] {
        let text = format!("{name},x,y\n0,1,2\n1,3,4\n");
        assert_refused(&text, "", &format!("column 0 has no name but {name:?}, like the row"));
        assert_read(&text, "--columns 1,2", 3, &[(0, 3.0), (1, 7.0)]);
    }
}

#[test]
fn final_rows_of_totals_are_refused() {
    let text = "name,x\nA,1\nB,2\nTotal,3\nMean:,1.5\n";
    assert_refused(
        text,
        "--columns 1",
        "line 4 may be a point, or may sum up the others; give --rows 2",
    );
    assert_read(text, "--columns 1 --rows 2", 2, &[(0, 1.0), (1, 2.0)]);
    assert_eq!(from_origin(text, "--columns 1 --rows 4", 2).0.len(), 4);
    assert_refused("x,y\n1,2\nTotal,2\n", "", "if the line sums up the others, give --rows 1");
}

#[test]
fn one_column_with_decimal_commas_is_not_taken_for_two() {
    for (text, second) in [("1,5\n2,25\n", 2.25), ("x\n1,5\n2,0\n", 2.0), ("1,50\n2,05\n", 2.05)] {
        assert_refused(text, "", "may be two columns, or one with a decimal comma");
        assert_read(text, "--separator ;", 1, &[(0, 1.5), (1, second)]);
    }
    assert_refused("1,5\n2\n3,5\n4,5\n", "", "give --separator ';'");
    // Queries that surely have two columns settle it, and so does the flag.
    assert_read("1,5\n2,25\n", "", 2, &[(0, 6.0), (1, 27.0)]);
    let folder = Folder::new();
    folder.write("pairs.csv", "1,5\n4,9\n");
    assert_eq!(folder.run("graph pairs.csv -k 1 --separator , --distances -"), "5.0\n5.0\n");
    folder.fails("graph pairs.csv -k 1 --separator 5", 2, "no part of a number");
}

#[test]
fn units_and_titles_are_skipped_but_other_words_are_refused() {
    let expected = [(0, 3.0), (1, 7.0)];
    for top in ["x,y\nm,m", "x,y\nm,km", "u,v\n[m],m/s", "Site,Oslo\nx,y", "Made:,today\nu,v"] {
        assert_read(&format!("{top}\n1,2\n3,4\n"), "", 2, &expected);
    }
    for top in ["x,y\nlost,torn", "u,v\nlost,lost", "u,v\nlost,torn"] {
        let text = format!("{top}\n1,2\n3,4\n");
        assert_refused(&text, "", "line 2, which starts with \"lost\", may be");
        assert_read(&text, "--header yes", 2, &expected);
    }
    assert_read("Survey,\n,\nx,y\n1,2\n\n \n3,4\n,\n", "", 2, &expected);
}

#[test]
fn a_row_with_no_values_is_a_hole_if_holes_are_expected() {
    for (text, dimensions) in [
        ("x,y\n,\n1,0\n,\n\n3,0\n", 2),
        ("Title,\n,\nx,y\r\nNA,NA\r\n1,0\r\n7,NA\r\n3,0\r\n", 2),
        ("x\n\n1\n\n3\n\n", 1),
        ("x\r\n\r\n1\r\n# note\r\n\r\n3\r\n", 1),
        ("x\r\r\n\"\"\r\r\n1\r\r\n\"\"\r\r\n3\r\r\n", 1),
    ] {
        assert_read(text, "--skip-invalid", dimensions, &[(1, 1.0), (3, 3.0)]);
    }
    let (found, stderr) = from_origin("x,y\n1,2\n,\n3,4\n", "", 2);
    assert!(found == [(0, 3.0), (1, 7.0)] && stderr.contains("line 3 has only empty"), "{stderr}");
    let folder = Folder::new();
    folder.write("last.csv", "x,y\n1,1\n,\n");
    assert_eq!(folder.run("search points.csv last.csv -k 1 --skip-invalid --indices -"), "3\n-1\n");
}

#[test]
fn columns_are_paired_by_name_or_refused_where_one_has_moved() {
    let folder = Folder::new();
    folder.write("p.csv", "lat,lon\n1,20\n20,1\n");
    let nearest = |text: &str, file: &str| {
        folder.write("q.csv", text);
        let mut command = folder.command(&format!("search p.csv {file} -k 1"));
        neighbours(&expect_status(&mut command, 0).0)
    };
    for text in
        ["lng,lat\n20,1\n", "Longitude,Latitude\ndeg,°\n20,1\n", "a,b\n1,20\n", "lat,e\n1,20\n"]
    {
        assert_eq!(nearest(text, "q.csv"), [(0, 0.0)], "{text:?}");
    }
    assert_eq!(nearest("east,lat\n20,1\n", "q.csv:lat,east"), [(0, 0.0)]);
    for command in ["search p.csv q.csv", "graph p.csv q.csv"] {
        folder.fails(&format!("{command} -k 1"), 1, "q.csv: \"lat\" is column 1 here but column 0");
    }
}
