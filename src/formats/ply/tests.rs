use ndarray::array;

use crate::formats::Matrix;
use crate::formats::tests::{assert_refused, read_bytes, values};

pub const ENCODINGS: [&str; 3] = ["ascii", "binary_little_endian", "binary_big_endian"];

/// Two vertices, with other elements around them and other properties among their coordinates.
pub fn mesh(encoding: &str, float: &str) -> Vec<u8> {
    let header = format!(
        "ply\nformat {encoding} 1.0\ncomment by hand\nelement camera 1\nproperty short focus\n\
         element vertex 2\nproperty uchar red\nproperty {float} z\nproperty list uchar int seen\n\
         property {float} x\nproperty {float} y\nproperty float scalar_Roughness_(0.1)\n\
         element face 1\nproperty list int int vertex_indices\nend_header\n"
    );
    let vertex = ["uchar", float, "uchar", "int", float, float, "float"];
    let rows: [(&[&str], &[f64]); 4] = [
        (&["short"], &[-35.0]),
        (&vertex, &[255.0, 3.0, 1.0, 7.0, 0.1, -2.0, f64::NAN]),
        (&vertex, &[10.0, 6.0, 1.0, 9.0, 4.0, 5.0, 0.5]),
        (&["int"; 3], &[2.0, 0.0, 1.0]),
    ];
    let mut file = header.into_bytes();
    for (types, row) in rows {
        for (&name, &value) in types.iter().zip(row) {
            let mut bytes = match name {
                _ if encoding == "ascii" => format!("{value} ").into_bytes(),
                "uchar" => vec![value as u8],
                "short" => (value as i16).to_le_bytes().into(),
                "int" => (value as i32).to_le_bytes().into(),
                "float" => (value as f32).to_le_bytes().into(),
                _ => value.to_le_bytes().into(),
            };
            if encoding == "binary_big_endian" {
                bytes.reverse();
            }
            file.extend(bytes);
        }
        file.extend((encoding == "ascii").then_some(b'\n'));
    }
    file
}

fn replaced(file: &[u8], from: &str, to: &[u8]) -> Vec<u8> {
    let start = file.windows(from.len()).position(|bytes| bytes == from.as_bytes()).unwrap();
    [&file[..start], to, &file[start + from.len()..]].concat()
}

#[test]
fn every_encoding_gives_the_same_points_in_their_declared_type() {
    for encoding in ENCODINGS {
        for (float, tenth) in [("float", f64::from(0.1f32)), ("double", 0.1)] {
            let file = mesh(encoding, float);
            let table = read_bytes("ply", &file, None).unwrap();
            assert_eq!(values(&table), array![[tenth, -2.0, 3.0], [4.0, 5.0, 6.0]], "{encoding}");
            assert_eq!(matches!(table.matrix, Matrix::F32(_)), float == "float");
            let chosen = read_bytes("ply", &file, Some("y,red")).unwrap();
            assert_eq!(values(&chosen), array![[-2.0, 255.0], [5.0, 10.0]]);
        }
    }
}

#[test]
fn the_ways_programs_save_one_mesh_all_read_alike() {
    let (text, binary) = (mesh("ascii", "double"), mesh("binary_big_endian", "double"));
    let dos = String::from_utf8(text.clone()).unwrap().replace('\n', "\r\n\r\n");
    for file in [
        ["\u{feff}", &dos].concat().into_bytes(),
        text.trim_ascii_end().to_vec(),
        replaced(&text, "2 0 1", b"2 0 1 255 128 0"),
        replaced(&binary, "hand", b"J\xfcrg, before end_header"),
        replaced(&binary, "end_header", b"element nothing 18446744073709551615\nend_header\r"),
        [&binary[..], b"\n"].concat(),
    ] {
        let table = read_bytes("PLY", &file, None).unwrap();
        assert_eq!(values(&table), array![[0.1, -2.0, 3.0], [4.0, 5.0, 6.0]]);
    }
}

#[test]
fn cut_and_lying_files_are_refused_with_the_place() {
    let (text, binary) = (mesh("ascii", "float"), mesh("binary_little_endian", "float"));
    for (file, from, to, cause) in [
        (&binary, "vertex 2", "vertex 4000000000", "promises 4000000000 vertex rows"),
        (&text, "vertex 2", "vertex 18446744073709551615", "the file is cut short"),
        (&binary, "face 1", "face 2", "face 1 of 2: the file is cut short at byte"),
        (&binary, "face 1", "face 0", "too long"),
        (&text, "face 1", "face 0", "too long"),
        (&text, "vertex 2", "vertex 3", "line 19, vertex 2 of 3: the line has fewer values"),
        (&text, "0.5", "0.5 8", "line 18, vertex 1 of 2: the line has more values"),
        (&text, "3 1 7", "3 -1 7", "a list gives its length as -1"),
        (&text, "4 5", "4,5 5", "line 18, vertex 1 of 2, property x: \"4,5\" is not a number"),
        (&text, "4 5", "4 nan", "property y: NaN is not a finite number"),
        (&text, "float x", "float u", "--columns: no column is named \"x\""),
        (&text, "float x", "list int int x", "the property x is a list"),
        (&text, "element vertex", "element point", "no element named vertex"),
        (&text, "float y", "quad y", "header is not valid"),
        (&text, "end_header", "", "no end_header"),
    ] {
        assert_refused(read_bytes("ply", &replaced(file, from, to.as_bytes()), None), cause);
    }
}
