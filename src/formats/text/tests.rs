use ndarray::{Array2, array};

use crate::formats::tests::{assert_refused, read_bytes, values};

#[track_caller]
fn read(text: impl AsRef<[u8]>, columns: Option<&str>) -> Array2<f64> {
    let text = text.as_ref();
    match read_bytes("csv", text, columns) {
        Ok(table) => values(&table),
        Err(error) => panic!("{:?}: {error:#}", String::from_utf8_lossy(text)),
    }
}

#[test]
fn the_ways_people_save_one_table_all_read_alike() {
    let expected = array![[1.5, -2.0], [3.0, 4.25]];
    for text in [
        "1.5,-2\n3,4.25",
        "x,y\n1.5,-2\n3,4.25\n",
        "\u{feff}1.5,-2\r\n3,4.25\r\n\u{1a}",
        "x,y\r1.5,-2\r# c\r3,4.25\r",
        "x;y\n1,5;-2\n3;4,25\n",
        "sep=;\n1.5;-2\n3;4.25\n",
        "x\ty\n1,5\t-2\n3\t4,25\n",
        "x|y\n1.5|-2\n3|4.25\n",
        "   1.5   -2\n 3 \t 4.25  \n",
        "1,5 -2\n3 4,25\n",
        "x, y\n1.5, -2\n3, 4.25\n",
        "\"x\",\"y\"\n\"1,5\",\"-2\"\n\"3\",\"4,25\"\n",
        "+15e-1,\u{2212}2\n3.,4.25\u{a0}\n",
        "Survey of 3 May 2024\n\nx,y\n1.5,-2\n3,4.25\n",
        "Survey of 3 May 2024\nx y\n1.5 -2\n3 4.25\n",
        "Survey,\n,\nx,y\n1.5,-2\n,\n\n3,4.25\n,\n",
        "Exported:,2024-05-03\nx,y\n1.5,-2\n3,4.25\n",
        "# made by \"a,\"b\n1.5,-2\n# 7,8\n3,4.25\n# end",
        ",x,y,\n,1.5,-2,\n,3,4.25,\n",
        "x,y\n1.5,-2\n\u{feff}x,y\n3,4.25\n",
    ] {
        assert_eq!(read(text, None), expected, "{text:?}");
    }
    let utf16 = "\u{feff}x\ty\n1.5\t-2\n3\t4.25".encode_utf16().flat_map(u16::to_le_bytes);
    assert_eq!(read(utf16.collect::<Vec<_>>(), None), expected);
}

#[test]
fn values_keep_all_of_float64() {
    assert_eq!(read("636001.76\n0.1\n5e-324\n", None), array![[636001.76], [0.1], [5e-324]]);
}

#[test]
fn columns_by_name_number_or_range() {
    let text = b"name,Lat,lon,note\n\"Z\xfcrich,\nCH\",47.4,8.5,\nParis 16,48.9,2.3,big\n";
    let expected = array![[47.4, 8.5], [48.9, 2.3]];
    for columns in ["Lat,lon", "lat, LON", "1,2", "1-2"] {
        assert_eq!(read(text, Some(columns)), expected);
    }
    assert_eq!(read("# x y\n1 2\n", Some("y,x")), array![[2.0, 1.0]]);
    assert_eq!(read("t,T\n1,2\n", Some("T")), array![[2.0]]);
    assert_eq!(read("x,y\nm,m\n1,2\n", Some("y")), array![[2.0]]);
}

#[test]
fn an_empty_file_or_a_lone_header_has_no_rows() {
    for text in ["", "\n\n", "x,y\n", "# nothing\n"] {
        assert_eq!(read(text, None).nrows(), 0);
    }
}

#[test]
fn an_xyz_file_gives_its_three_coordinates() {
    for text in [
        "1.5 2 3\n4 5 6\n",
        "1.5 2 3 255 0 0\n4 5 6 0 9 0\n",
        "id,Z,X,Y\n7,3,1.5,2\n8,6,4,5\n",
        "2\r\n1.5 2 3\r\n4 5 6\r\n",
        "//X Y Z Intensity\n2\n1.5 2 3 80\n4 5 6 90\n",
        "  2\ncarbon monoxide\nC 1.5 2 3\nO 4 5 6\n",
        "2\nframe 1\nC 1.5 2 3\nO 4 5 6\n",
        "2\n-76.4 0 0.5\nC 1.5 2 3\nO 4 5 6\n\n",
        "2\n\nC 1.5 2 3\nO 4 5 6\n",
        "2\nx y z\n1.5 2 3\n4 5 6\n",
        "2\nLattice=\"9 0 0 0 9 0 0 0 9\" Properties=species:S:1:Z:I:1:pos:R:3 pbc=\"T T T\"\n\
         C 6 1.5 2 3\nO 8 4 5 6\n",
    ] {
        let table = read_bytes("xyz", text.as_bytes(), None).unwrap();
        assert_eq!(values(&table), array![[1.5, 2.0, 3.0], [4.0, 5.0, 6.0]], "{text:?}");
    }
    assert_eq!(values(&read_bytes("xyz", b"1 2 3 4\n", Some("2-3")).unwrap()), array![[3.0, 4.0]]);
    let scan = read_bytes("pts", b"2\r\n1.5 2 3 -1613 52 70 64\r\n4 5 6 602 1 2 3\r\n", None);
    assert_eq!(values(&scan.unwrap()), array![[1.5, 2.0, 3.0], [4.0, 5.0, 6.0]]);
    for (text, cause) in [
        ("1\nfirst\nC 1 2 3\n1\nsecond\nC 1 2 4\n", "several frames or scans; --rows 1"),
        ("2\n1 2 3\n4 5 6\n7 8 9\n", "line 1 promises 2 points, but there are 3"),
        ("2\nwater\n8 0.0 0.1 0.2\n1 0.9 0.1 0.2\n", "column 0 may be x, or may number"),
    ] {
        assert_refused(read_bytes("xyz", text.as_bytes(), None), cause);
    }
    assert_refused(read_bytes("xyz", b"3\n1 2 3\n", None), "line 1 promises 3 points");
    assert_refused(read_bytes("xyz", b"2\n1 2 3\n4 5 x\n", None), "line 3, column 2");
}

#[test]
fn faults_name_their_line() {
    for (text, columns, cause) in [
        ("1,2\n\n# c\n3\n5,6\n", None, "line 4, which starts with \"3\", should have 2 values"),
        ("1,2\r\n3,4,5\r\n6,7\r\n", None, "line 2, which starts with \"3\", should have 2"),
        ("1\n3,4\n5,6\n", None, "line 1, which starts with \"1\", should have 2"),
        ("1,oops\n3,4\n5,6\n", None, "line 1, column 1: \"oops\" is not a number"),
        ("x,y\nNA,NA\n3,4\n", None, "line 2, column 0 (x)"),
        ("x,y\n1,NA\n3,4\n", None, "line 2, column 1 (y)"),
        ("x,y\n1,2\n,4\n", None, "line 3, column 0 (x): the value is missing"),
        ("x,y\n1,2\n3,nan\n", None, "line 3, column 1 (y): \"nan\" is not a finite number"),
        ("1,2\n3,1e999\n", None, "not a finite number"),
        ("x,y\n1,2\nTotal,2\n", None, "line 3, column 0"),
        ("name,x\nRome,1\n", None, "choose the coordinates with --columns"),
        (",x,y\n0,1,2\n1,3,4\n", None, "column 0 has no name"),
        ("x;y\n1.234;2,5\n", None, "one decimal mark"),
        ("x\ty\n1,234\t7\n", None, "line 2: the comma in \"1,234\" may mark"),
        ("x,y\n7,8\n\"1,234.5\",7\n", None, "no thousands separators"),
        ("Dear all,\nhello\n", None, "found no rows of numbers"),
        ("1\0,\x002\0", None, "binary"),
        ("id,x\nA,1\n#2,5\n", Some("x"), "line 3 may be a comment or a point"),
        ("x,y\n1,2\n", Some("z"), "no column is named \"z\"; the header has [\"x\", \"y\"]"),
        ("x,y\n#DIV/0!,2\n3,4\n", None, "line 2 may be a comment or a point"),
        ("x,id\n1,a\n2,\"b\n3,c\n", Some("x"), "is not closed by line 4"),
        ("x,x\n1,2\n", Some("x"), "are all named"),
        ("1,2\n", Some("x"), "there is no header"),
        ("1,2\n", Some("1-2"), "no column 2: the 2 columns count from 0"),
        ("1,2\n", Some("1-0"), "backwards"),
    ] {
        assert_refused(read_bytes("csv", text.as_bytes(), columns), cause);
    }
}
