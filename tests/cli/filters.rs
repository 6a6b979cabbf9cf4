use crate::support::{Folder, float64, int64, npy};

fn on_a_line() -> Folder {
    let folder = Folder::new();
    folder.write("p.csv", "0\n1\n3\n7\n");
    folder.write("q.csv", "0\n7\n");
    folder
}

fn indices(folder: &Folder, arguments: &str) -> String {
    folder.run(&format!("{arguments} --indices i.csv"));
    folder.text("i.csv")
}

#[test]
fn the_ways_people_save_one_mask_all_read_alike() {
    let folder = on_a_line();
    for (name, contents) in [
        ("m.npy", npy("|b1", "(4,)", vec![0, 1, 1, 0])),
        ("m.npy", npy(">i2", "(4, 1)", vec![0, 0, 0, 1, 0, 1, 0, 0])),
        ("m.txt", "0\n1\n1\n0".into()),
        ("m.txt", "# keep\n0.000e+00\n1.000e+00\n1.000e+00\n0.000e+00\n".into()),
        ("m.csv", "\u{feff}\"keep\"\r\nFalse\r\nTrue\r\nTRUE\r\nfalse\r\n\r\n".into()),
    ] {
        folder.write(name, contents);
        let found = indices(&folder, &format!("search p.csv q.csv -k 3 --mask {name}"));
        assert_eq!(found, "1,2,-1\n2,1,-1\n");
    }
}

#[test]
fn labels_of_any_sign_and_size_apply_to_every_command() {
    let folder = on_a_line();
    // The two are equal in their low 32 bits.
    folder.write("p.npy", int64("(4,)", &[-1, 4294967295, -1, 4294967295]));
    folder.write("q.txt", "4294967295\n5\n");
    folder.write("m.txt", "1\n0\n1\n1\n");
    for (arguments, expected) in [
        ("search p.csv q.csv --query-labels q.txt -k 2", "1,3\n-1,-1\n"),
        ("search p.csv q.csv --query-labels q.txt -k 2 --match other", "0,2\n3,2\n"),
        ("radius p.csv q.csv --query-labels q.txt -r 9 --mask m.txt", "3\n"),
        ("graph p.csv -k 1", "2\n3\n0\n1\n"),
        ("graph p.csv -k 1 --match other", "1\n0\n1\n2\n"),
    ] {
        for device in ["host", "cpu"] {
            let arguments = format!("{arguments} --point-labels p.npy --device {device}");
            assert_eq!(indices(&folder, &arguments), expected, "{arguments}");
        }
    }
}

#[test]
fn a_column_of_the_points_may_be_their_labels_and_is_then_no_coordinate() {
    let folder = on_a_line();
    folder.write(
        "d.csv",
        "x,tenant,name,keep\n0,50,007,True\n1,9,7,True\n3,50,007,False\n7,9,7,True\n",
    );
    folder.write("e.csv", "x;tenant\n0;50\n1;9.0\n3;50\n4;9\n");
    folder.write("names.csv", "name\nacme\n7\n");
    for (arguments, expected) in [
        ("graph d.csv --point-labels d.csv:tenant --columns x", "2\n3\n0\n1\n"),
        ("graph d.csv:x --point-labels d.csv:name --mask d.csv:keep", "-1\n3\n0\n1\n"),
        (
            "search e.csv q.csv --point-labels e.csv:tenant --query-labels names.csv:name",
            "-1\n-1\n",
        ),
        ("search p.csv q.csv --point-labels d.csv:name --query-labels names.csv:name", "-1\n3\n"),
        ("graph e.csv --point-labels ./e.csv:tenant", "2\n3\n0\n1\n"),
    ] {
        assert_eq!(indices(&folder, &format!("{arguments} -k 1")), expected, "{arguments}");
    }
    folder.write("gap.csv", "x,tenant\n0,a\n1,\n");
    folder.fails(
        "graph gap.csv -k 1 --point-labels gap.csv:tenant",
        1,
        "line 3: the value is missing",
    );
}

#[test]
fn bad_filters_name_their_file() {
    let folder = on_a_line();
    for (name, contents, cause) in [
        ("m.txt", "1\n1\n1\n".into(), "the file holds 3 values, but needs one for each of 4"),
        ("m.txt", "0\n1\n2\n3\n".into(), "line 3: a mask holds 0 or 1 for each point, not 2"),
        ("m.csv", "keep\n1\n0.5\n".into(), "line 3: \"0.5\" is not one integer"),
        ("m.csv", "0,1\n1,1\n".into(), "line 1: \"0,1\" is not one integer"),
        ("m.npy", float64("(4,)", &[1.0; 4]), "the array holds floats"),
        ("m.npy", int64("(2, 2)", &[1; 4]), "the array has the shape [2, 2], but needs [4]"),
        ("m.ply", Vec::new(), "masks and labels must be in .npy"),
    ] {
        folder.write(name, contents);
        folder.fails(&format!("graph p.csv -k 1 --mask {name}"), 1, &format!("{name}: {cause}"));
    }
    for (arguments, cause) in [
        ("search p.csv q.csv --point-labels m.txt", "--query-labels"),
        ("search p.csv q.csv --query-labels m.txt", "--point-labels"),
        ("graph p.csv --match other", "--point-labels"),
        ("graph p.csv --mask m.txt --indices m.txt", "an input cannot also be an output"),
    ] {
        folder.fails(&format!("{arguments} -k 1"), 2, cause);
    }
}
