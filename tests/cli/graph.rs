use crate::support::{Folder, npy};

#[test]
fn a_point_leaves_out_itself_but_not_its_copies() {
    let folder = Folder::new();
    folder.write("line.csv", "0\n0\n3\n");
    for device in ["host", "cpu"] {
        let graph = |flags| folder.run(&format!("graph line.csv --device {device} {flags}"));
        assert_eq!(graph("-k 1"), "query,rank,index,distance\n0,0,1,0.0\n1,0,0,0.0\n2,0,0,3.0\n");
        graph("-k 3 --include-self --indices i.csv");
        assert_eq!(folder.text("i.csv"), "0,1,2\n0,1,2\n2,0,1\n");
    }
    folder.fails("graph line.csv -k 3", 1, "only 3 points, and each leaves itself out");
}

#[test]
fn ply_and_xyz_files_are_clouds() {
    let folder = Folder::new();
    let rows = "0 0 0 255\n3 0 4 0\n0 1 0 255\n";
    let header = "ply\nformat ascii 1.0\nelement vertex 3\nproperty float x\nproperty float y\n\
        property float z\nproperty uchar red\nend_header\n";
    folder.write("scan.ply", [header, rows].concat());
    folder.write("scan.xyz", rows);
    for name in ["scan.ply", "scan.xyz"] {
        folder.run(&format!("graph {name} -k 1 --distances d.csv"));
        assert_eq!(folder.text("d.csv"), "1.0\n5.0\n1.0\n");
    }
    folder.fails("graph scan.ply -k 1 --indices out.ply", 2, "write results as .npy");
}

#[test]
fn later_chunks_keep_their_own_points_and_clouds() {
    // 16 bytes a neighbour put the second chunk's start inside a cloud.
    let (clouds, size, k) = (1040, 128, 127);
    let folder = Folder::new();
    let values: Vec<u8> = (0..clouds * size).map(|row| (row % size) as u8).collect();
    folder.write("lines.npy", npy("|u1", &format!("({clouds}, {size}, 1)"), values));
    folder.run(&format!("graph lines.npy -k {k} --indices found.u8bin"));
    let found = folder.read("found.u8bin");
    let rows: Vec<_> = found[8..].chunks(k).collect();
    assert_eq!(rows.len(), clouds * size);
    assert_eq!(rows[5][..3], [4, 6, 3]);
    assert!(rows.chunks(size).all(|cloud| cloud == &rows[..size]));
}

#[test]
fn holes_are_skipped_and_rows_padded_on_request() {
    let folder = Folder::new();
    folder.write("p.csv", "x,y\n0,0\nnan,1\n3,4\n5,\n");
    folder.fails("graph p.csv -k 1", 1, "not a finite number; with --skip-invalid");
    folder.fails("graph p.csv -k 5 --skip-invalid", 1, "--pad");
    let stdout = folder.run("graph p.csv -k 5 --skip-invalid --pad");
    assert_eq!(stdout, "query,rank,index,distance\n0,0,2,5.0\n2,0,0,5.0\n");

    folder.write_fbin("q.fbin", 2, &[f32::INFINITY, 0.0, 3.0, 3.0]);
    folder.fails("search points.csv q.fbin -k 1", 1, "--skip-invalid");
    let stdout = folder.run("search p.csv q.fbin -k 1 --skip-invalid");
    assert_eq!(stdout, "query,rank,index,distance\n1,0,2,1.0\n");
}
