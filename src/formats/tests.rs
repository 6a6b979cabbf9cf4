//! The binary readers, and the helpers that every reader's tests use.

use ndarray::{Array2, array};

use super::*;
use crate::f16;

/// Reads `bytes` from a mapping, which is aligned as a real file's is.
pub fn read_bytes(extension: &str, bytes: &[u8], columns: Option<&str>) -> Result<Table> {
    let mut mapping = memmap2::MmapMut::map_anon(bytes.len())?;
    mapping.copy_from_slice(bytes);
    let format = format_of(Path::new(&format!("file.{extension}")))?;
    let columns = columns.map(str::parse).transpose()?;
    let table =
        format.read(Box::new(mapping), Part { columns: columns.as_ref(), ..Part::default() })?;
    table.first_hole.clone().map_or(Ok(table), |hole| Err(anyhow::Error::msg(hole)))
}

pub fn values(table: &Table) -> Array2<f64> {
    match &table.matrix {
        Matrix::F16(store) => store.view().mapv(f64::from),
        Matrix::F32(store) => store.view().mapv(f64::from),
        Matrix::F64(store) => store.view().to_owned(),
        Matrix::U8(store) => store.view().mapv(f64::from),
        Matrix::I8(store) => store.view().mapv(f64::from),
    }
}

#[track_caller]
pub fn assert_refused(outcome: Result<Table>, cause: &str) {
    let error = outcome.err().unwrap_or_else(|| panic!("read, but expected: {cause}"));
    assert!(format!("{error:#}").contains(cause), "got: {error:#}\nexpected: {cause}");
}

pub fn npy_file(name: &str, order: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header = format!("{{'descr': {name}, 'fortran_order': {order}, 'shape': {shape}, }}");
    [b"\x93NUMPY\x01\x00\x76\x00", format!("{header:117}\n").as_bytes(), data].concat()
}

/// The values 1 to 6.
pub fn encoded<const N: usize>(encode: impl Fn(u8) -> [u8; N]) -> Vec<u8> {
    (1..=6).flat_map(encode).collect()
}

pub fn vecs_file(data: &[u8]) -> Vec<u8> {
    data.chunks(data.len() / 2).flat_map(|row| [&3i32.to_le_bytes(), row].concat()).collect()
}

pub fn bin_file(rows: u32, columns: u32, data: &[u8]) -> Vec<u8> {
    [&rows.to_le_bytes(), &columns.to_le_bytes(), data].concat()
}

fn one_to_six() -> Array2<f64> {
    array![[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]
}

#[test]
fn npy_of_every_type_in_both_byte_orders_and_both_layouts() {
    for (name, little) in [
        ("f2", encoded(|x| f16::from(x).to_le_bytes())),
        ("f4", encoded(|x| f32::from(x).to_le_bytes())),
        ("f8", encoded(|x| f64::from(x).to_le_bytes())),
        ("u1", encoded(|x| [x])),
        ("u2", encoded(|x| u16::from(x).to_le_bytes())),
        ("u4", encoded(|x| u32::from(x).to_le_bytes())),
        ("u8", encoded(|x| u64::from(x).to_le_bytes())),
        ("i1", encoded(|x| [x.wrapping_neg()])),
        ("i2", encoded(|x| (-i16::from(x)).to_le_bytes())),
        ("i4", encoded(|x| (-i32::from(x)).to_le_bytes())),
        ("i8", encoded(|x| (-i64::from(x)).to_le_bytes())),
    ] {
        let expected = if name.starts_with('i') { -one_to_six() } else { one_to_six() };
        let big = little.chunks(little.len() / 6).flat_map(|v| v.iter().rev().copied()).collect();
        for (name, data) in [(format!("'<{name}'"), little), (format!("'>{name}'"), big)] {
            let read = |order, shape| {
                values(&read_bytes("npy", &npy_file(&name, order, shape, &data), None).unwrap())
            };
            assert_eq!(read("False", "(2, 3)"), expected, "{name}");
            assert_eq!(read("True", "(3L, 2L)"), expected.t(), "{name}");
        }
    }
}

#[test]
fn npy_version_2_with_unaligned_values() {
    let header = br#"{"shape":(2,3),"fortran_order":False,"descr":"<f4"}"#;
    let data = encoded(|x| f32::from(x).to_le_bytes());
    let length = (header.len() as u32).to_le_bytes();
    let file = [&b"\x93NUMPY\x02\x00"[..], &length, header, &data].concat();
    assert_ne!(file.len() % 4, 0);
    assert_eq!(values(&read_bytes("npy", &file, None).unwrap()), one_to_six());
}

#[test]
fn a_batch_is_read_cloud_by_cloud_in_either_layout() {
    let read = |order| {
        let data: Vec<u8> = (0..12).collect();
        read_bytes("npy", &npy_file("'|u1'", order, "(2, 3, 2)", &data), Some("1")).unwrap()
    };
    let (by_rows, by_columns) = (read("False"), read("True"));
    assert_eq!((by_rows.clouds, by_columns.clouds), (Some(2), Some(2)));
    assert_eq!(values(&by_rows).t(), array![[1.0, 3.0, 5.0, 7.0, 9.0, 11.0]]);
    assert_eq!(values(&by_columns).t(), array![[6.0, 8.0, 10.0, 7.0, 9.0, 11.0]]);
}

#[test]
fn vecs_and_bin_of_every_type() {
    let floats = encoded(|x| f32::from(x).to_le_bytes());
    let integers = encoded(|x| i32::from(x).to_le_bytes());
    let bytes = encoded(|x| [x]);
    for (extension, file) in [
        ("fvecs", vecs_file(&floats)),
        ("ivecs", vecs_file(&integers)),
        ("BVECS", vecs_file(&bytes)),
        ("fbin", bin_file(2, 3, &floats)),
        ("ibin", bin_file(2, 3, &integers)),
        ("u8bin", bin_file(2, 3, &bytes)),
        ("I8Bin", bin_file(2, 3, &bytes)),
    ] {
        assert_eq!(values(&read_bytes(extension, &file, None).unwrap()), one_to_six());
        let chosen = read_bytes(extension, &file, Some("2,0-1")).unwrap();
        assert_eq!(values(&chosen), array![[3.0, 1.0, 2.0], [6.0, 4.0, 5.0]]);
    }
}

#[test]
fn native_values_are_not_copied() {
    let floats = encoded(|x| f32::from(x).to_le_bytes());
    for (extension, file) in [
        ("npy", npy_file("'<f4'", "False", "(2, 3)", &floats)),
        ("npy", npy_file("'<f4'", "True", "(2, 3)", &floats)),
        ("fvecs", vecs_file(&floats)),
        ("fbin", bin_file(2, 3, &floats)),
    ] {
        let matrix = read_bytes(extension, &file, None).unwrap().matrix;
        assert!(matches!(matrix, Matrix::F32(Store::InPlace(..))), "{extension}");
    }
}

#[test]
fn wide_integers_must_be_exact() {
    let read = |value: u64| {
        let data = [[0; 8], value.to_le_bytes()].concat();
        read_bytes("npy", &npy_file("'<u8'", "False", "(2, 1)", &data), None)
    };
    assert_eq!(values(&read(1 << 60).unwrap())[[1, 0]], 2f64.powi(60));
    assert_refused(read((1 << 53) + 1), "row 1, column 0: float64 cannot hold");
    assert_refused(read(u64::MAX), "cannot hold the integer 18446744073709551615");
}

#[test]
fn cut_ragged_and_lying_files_are_refused_with_the_place() {
    let floats = encoded(|x| f32::from(x).to_le_bytes());
    let npy = |name, shape| npy_file(name, "False", shape, &floats);
    let mut ragged = vecs_file(&floats);
    ragged[16] = 2;
    for (extension, file, cause) in [
        ("npy", b"x,y\n1,2\n".to_vec(), "not a .npy file"),
        ("npy", b"\x93NUMPY\x02\x00\xff\xff\xff\xff".to_vec(), "header of 4294967295 bytes"),
        ("npy", npy("'<f4'", "(3, 3)"), "36 bytes, but 24 follow byte 128"),
        ("npy", npy("'<f4'", "(1, 3)"), "too long"),
        ("npy", npy("'<f4'", "(18446744073709551615, 18446744073709551615)"), "cut short"),
        ("npy", npy("'<f4'", "(-2, 3)"), "no valid 'shape'"),
        ("npy", npy("'<f4'", "(6,)"), "1-D, of length 6"),
        ("npy", npy("'<f4'", "(1, 1, 2, 3)"), "4-D"),
        ("npy", npy("'<f4'", "(4294967296, 4294967296, 3)"), "no valid 'shape'"),
        ("npy", npy("'<c8'", "(1, 3)"), "type is '<c8'"),
        ("npy", npy("'|O'", "(1, 3)"), "type is '|O'"),
        ("npy", npy("[('a', '<f4')]", "(6,)"), "--columns: no column is named \"x\""),
        ("npy", npy("[('x', '<f4'), ('y', '<f4')]", "(6,)"), "cut short"),
        ("npy", npy("[('x', '<f4'), ('y', '|S4')]", "(3,)"), "\"y\" does not hold numbers"),
        ("npy", npy("[('x', [('a', '<f4')])]", "(6,)"), "fields are nested"),
        ("npy", npy_file("'<f4'", "False", "(4294967295, 0)", &[]), "more than the limit"),
        ("npy", npy_file("'<f4'", "False", "(0, 16777217)", &[]), "more than the limit"),
        ("fvecs", vecs_file(&floats)[..30].to_vec(), "cut short at byte 30, within row 1"),
        ("fvecs", ragged, "row 1, at byte 16, gives its length as 2"),
        ("fvecs", i32::MAX.to_le_bytes().to_vec(), "within row 0"),
        ("fvecs", vec![0xff; 8], "gives its length as -1"),
        ("fbin", vec![1; 7], "within its header"),
        ("fbin", bin_file(u32::MAX, u32::MAX, &floats), "cut short"),
        ("fbin", bin_file(5, 0, &[]), "5 rows of 0 columns"),
        ("u8bin", bin_file(2, 3, &floats), "or of another type"),
        ("xlsx", Vec::new(), "must end in one of .npy"),
    ] {
        assert_refused(read_bytes(extension, &file, None), cause);
    }
}
