use std::fs;
use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

/// A folder to run in, holding the example's `points.csv` and `queries.csv`.
pub struct Folder(TempDir);

/// The example's three nearest neighbours.
pub const EXAMPLE_ANSWER: &str = "\
query,rank,index,distance
0,0,0,0.0
0,1,3,1.4142135623730951
0,2,4,2.0615528128088303
1,0,1,3.0
1,1,2,4.0
1,2,5,4.272001872658765
";

impl Folder {
    pub fn new() -> Self {
        let folder = Self(TempDir::new().unwrap());
        folder.write("points.csv", include_str!("../../examples/points.csv"));
        folder.write("queries.csv", include_str!("../../examples/queries.csv"));
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn write_fbin(&self, name: &str, columns: usize, values: &[f32]) {
        let header = [values.len() / columns, columns].map(|count| (count as u32).to_le_bytes());
        let words = header.into_iter().chain(values.iter().map(|value| value.to_le_bytes()));
        self.write(name, words.flatten().collect::<Vec<_>>());
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn text(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(self.0.path()).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// The program, on the host unless `arguments` name a device.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_clknn"));
        command.args(arguments.split_whitespace()).current_dir(self.0.path());
        command.env("CLKNN_DEVICE", "host").env_remove("RUST_LOG");
        command
    }

    /// Expects success, and returns stdout.
    #[track_caller]
    pub fn run(&self, arguments: &str) -> String {
        expect_status(&mut self.command(arguments), 0).0
    }

    #[track_caller]
    pub fn fails(&self, arguments: &str, status: i32, cause: &str) {
        let (stdout, stderr) = expect_status(&mut self.command(arguments), status);
        assert!(stderr.contains(cause), "{arguments}\ngot: {stderr}\nexpected: {cause}");
        assert_eq!(stdout, "", "{arguments}");
    }
}

/// Returns stdout and stderr.
#[track_caller]
pub fn expect_status(command: &mut Command, status: i32) -> (String, String) {
    let output = command.output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|b| String::from_utf8(b).unwrap());
    assert_eq!(output.status.code(), Some(status), "{command:?}\n{stdout}{stderr}");
    (stdout, stderr)
}

/// A file as `numpy.save` writes it.
pub fn npy(name: &str, shape: &str, values: Vec<u8>) -> Vec<u8> {
    let header = format!("{{'descr': '{name}', 'fortran_order': False, 'shape': {shape}, }}");
    [b"\x93NUMPY\x01\x00\x76\x00", format!("{header:117}\n").as_bytes(), &values].concat()
}

pub fn int64(shape: &str, values: &[i64]) -> Vec<u8> {
    npy("<i8", shape, values.iter().flat_map(|value| value.to_le_bytes()).collect())
}

pub fn float64(shape: &str, values: &[f64]) -> Vec<u8> {
    npy("<f8", shape, values.iter().flat_map(|value| value.to_le_bytes()).collect())
}

/// The index and distance of each line of the program's CSV.
pub fn neighbours(stdout: &str) -> Vec<(usize, f64)> {
    let parse = |line: &str| {
        let cells: Vec<_> = line.split(',').collect();
        (cells[2].parse().unwrap(), cells[3].parse().unwrap())
    };
    stdout.lines().skip(1).map(parse).collect()
}
