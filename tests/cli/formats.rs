//! Formats that a few lines can write. `.ci/formats` tests the others with their usual writers.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;

use crate::support::{EXAMPLE_ANSWER, Folder, expect_status, float64};

const POINTS: [[f32; 2]; 6] = [[0., 0.], [3., 4.], [6., 8.], [1., 1.], [-2., 0.5], [10., 2.5]];

fn gzipped(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn example_as_npy() -> Vec<u8> {
    float64("(6, 2)", &Vec::from_iter(POINTS.as_flattened().iter().map(|&value| value.into())))
}

fn word_vectors(words: [&str; 6]) -> String {
    words.iter().zip(POINTS).map(|(word, [x, y])| format!("{word} {x} {y} \n")).collect()
}

#[track_caller]
fn expect_the_example(folder: &Folder, arguments: &str) {
    assert_eq!(folder.run(&format!("search {arguments} -k 3")), EXAMPLE_ANSWER, "{arguments}");
}

#[test]
fn a_gzipped_file_has_the_format_of_its_inner_extension() {
    let folder = Folder::new();
    let packed = gzipped(&folder.read("points.csv"));
    folder.write("points.CSV.GZ", &packed);
    folder.write("points.npy.gz", gzipped(&example_as_npy()));
    folder.write("mask.txt.gz", gzipped(b"1\n1\n1\n1\n1\n1\n"));
    folder.write("blob", &packed);
    expect_the_example(&folder, "points.CSV.GZ queries.csv");
    expect_the_example(&folder, "points.npy.gz queries.csv --mask mask.txt.gz");
    expect_the_example(&folder, "blob queries.csv --format csv.gz");
    folder.write("cut.csv.gz", &packed[..packed.len() - 5]);
    folder.fails("graph cut.csv.gz -k 1", 1, "cut.csv.gz: not a gzip file, or a damaged one");
}

#[test]
fn a_small_file_that_unpacks_to_a_huge_one_is_refused() {
    let folder = Folder::new();
    folder.write("huge.csv.gz", gzipped(&b"0\n".repeat(1 << 19)).repeat(300));
    folder.fails("graph huge.csv.gz -k 1", 1, "unpack to more than 256 MiB");
}

#[test]
fn format_names_that_of_stdin_and_of_files_whose_names_do_not() {
    let folder = Folder::new();
    folder.write("points.dat", example_as_npy());
    folder.write("misnamed.tsv", example_as_npy());
    expect_the_example(&folder, "points.dat queries.csv --format NPY");
    expect_the_example(&folder, "misnamed.tsv queries.csv --format npy");
    let mut piped = folder.command("search - queries.csv -k 3 --format npy");
    piped.stdin(std::fs::File::open(folder.path("points.dat")).unwrap());
    assert_eq!(expect_status(&mut piped, 0).0, EXAMPLE_ANSWER);
    folder.fails("graph points.dat -k 1", 1, "or --format must name it");
    folder.fails("graph points.dat -k 1 --format xlsx", 2, "the formats are npy");
    folder.fails("graph points.csv:train -k 1", 1, "this format has no named arrays");
}

#[test]
fn a_kitti_scan_needs_its_name() {
    let folder = Folder::new();
    let values = POINTS.iter().zip(0..).flat_map(|(&[x, y], row)| [x, y, 0.0, row as f32]);
    let scan: Vec<_> = values.flat_map(f32::to_le_bytes).collect();
    folder.write("scan.bin", &scan);
    folder.write("cut.bin", &scan[..90]);
    expect_the_example(&folder, "scan.bin queries.csv --format kitti --columns x,y");
    assert_eq!(
        folder.run("graph scan.bin -k 2 --format kitti"),
        folder.run("graph points.csv -k 2")
    );
    folder.fails("graph scan.bin -k 1", 1, "--format kitti");
    folder.fails("graph cut.bin -k 1 --format kitti", 1, "cut.bin: the file is cut short");
}

#[test]
fn any_word_may_label_a_vector() {
    let folder = Folder::new();
    let glove = word_vectors(["the", ",", ".", "\"", "#", ". . ."]);
    folder.write("glove.txt", &glove);
    folder.write("word2vec.txt", format!("6 2\n{glove}"));
    folder.write("odd.txt", word_vectors(["1990", "#", "nan", "\"", "\u{a0}", "-"]));
    folder.write("fasttext.vec", format!("6 2\r\n{}", folder.text("odd.txt")));
    for file in ["glove.txt", "word2vec.txt", "odd.txt --format glove", "fasttext.vec"] {
        expect_the_example(&folder, &format!("{file} queries.csv"));
    }
    for (text, cause) in [
        (format!("7 2\n{glove}"), "promises 7 words, but there are 6"),
        (format!("{glove}of 1\n"), "line 7: \"of\" should have 2 values but has 1"),
        (format!("{glove}of 1 2 3\n"), "line 7: \"of\" should have 2 values but has 3"),
        (format!("{glove}of 1 x\n"), "line 7: \"x\" is not a number"),
    ] {
        folder.write("bad.vec", text);
        folder.fails("graph bad.vec -k 1", 1, cause);
    }
}

#[test]
fn several_files_of_points_count_as_one() {
    let folder = Folder::new();
    folder.write("a.csv", "x,y\n0,0\n3,4\n");
    folder.write("swapped.csv", "y,x\n8,6\n1,1\n");
    folder.write("empty.csv", "");
    folder.write_fbin("c.fbin", 2, POINTS[4..].as_flattened());
    let files = "a.csv swapped.csv empty.csv c.fbin";
    expect_the_example(&folder, &format!("{files} queries.csv"));
    expect_the_example(&folder, &format!("{files} --metric euclidean queries.csv"));
    for command in ["graph {} -k 2", "graph {} -k 2 --rows 3", "radius {} queries.csv -r 4"] {
        let run = |files| folder.run(&command.replace("{}", files));
        assert_eq!(run(files), run("points.csv"), "{command}");
    }
    folder.write("wide.csv", "1,2,3\n");
    folder.fails("graph a.csv wide.csv -k 1", 1, "a.csv has 2 columns, but wide.csv has 3");
    folder.fails("graph a.csv c.fbin -k 1 --indices c.fbin", 2, "cannot also be an output");
}

#[test]
fn joining_changes_no_value() {
    let folder = Folder::new();
    folder.write("bytes.u8bin", [1, 0, 0, 0, 1, 0, 0, 0, 200]);
    folder.write("signed.i8bin", [1, 0, 0, 0, 1, 0, 0, 0, 200]);
    folder.write("fine.csv", "0.1\n");
    folder.write("zero.csv", "0\n");
    let nearest = |files| folder.run(&format!("search {files} zero.csv -k 2 --distances -"));
    assert_eq!(nearest("bytes.u8bin signed.i8bin"), "56.0,200.0\n");
    assert_eq!(nearest("signed.i8bin signed.i8bin"), "56.0,56.0\n");
    assert_eq!(nearest("bytes.u8bin fine.csv"), "0.1,200.0\n");
}

#[test]
fn rows_takes_the_first_points_even_of_a_cropped_file() {
    let folder = Folder::new();
    folder.write_fbin(
        "whole.fbin",
        2,
        &[POINTS.as_flattened(), &[0.0, 0.0, f32::NAN, 0.0]].concat(),
    );
    let mut cropped = folder.read("whole.fbin")[..8 + 6 * 8 + 3].to_vec();
    cropped[..4].copy_from_slice(&1_000_000_000u32.to_le_bytes());
    folder.write("cropped.fbin", cropped);
    let rows =
        POINTS.iter().flat_map(|[x, y]| [2i32.to_le_bytes(), x.to_le_bytes(), y.to_le_bytes()]);
    folder.write("cropped.fvecs", Vec::from_iter(rows.flatten().chain([2, 0])));
    folder.write("longer.csv", folder.text("points.csv") + "0,0\nnan,1\n");
    for file in ["whole.fbin", "cropped.fbin", "cropped.fvecs", "longer.csv"] {
        expect_the_example(&folder, &format!("{file} queries.csv --rows 6"));
    }
    let every_query = folder.run("search points.csv points.csv -k 1 --rows 2 --indices -");
    assert_eq!(every_query, "0\n1\n1\n0\n0\n1\n");
    folder.fails("graph cropped.fbin -k 1", 1, "--rows can take its 6 rows");
    folder.fails("graph cropped.fbin -k 1 --rows 7", 1, "--rows can take its 6 rows");
    folder.fails("graph points.csv -k 1 --rows 7", 1, "--rows is 7, but points.csv holds only 6");
    folder.fails("graph longer.csv -k 1 --rows 8", 1, "line 9");
}

#[test]
fn float16_is_read_but_holds_no_results() {
    let folder = Folder::new();
    let values = POINTS.as_flattened().iter().flat_map(|&x| clknn::f16::from_f32(x).to_le_bytes());
    folder
        .write("points.f16bin", Vec::from_iter([6, 0, 0, 0, 2, 0, 0, 0].into_iter().chain(values)));
    expect_the_example(&folder, "points.f16bin queries.csv");
    folder.fails("graph points.csv -k 1 --indices out.f16bin", 2, "float16 is too coarse");
}
