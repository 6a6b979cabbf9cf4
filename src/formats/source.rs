//! From the name of an input to its bytes.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use memmap2::Mmap;

use super::matrix::Bytes;
use super::window::Window;

/// Takes `FILE:ARRAY` apart. Either may hold colons, so it is the file's existence that decides.
pub fn file_and_array(name: &Path) -> (&Path, Option<&str>) {
    let Some(text) = name.to_str().filter(|_| !name.exists()) else { return (name, None) };
    let mut splits =
        text.match_indices(':').map(|(at, _)| (Path::new(&text[..at]), &text[at + 1..]));
    let found = splits.find(|(file, _)| *file == Path::new("-") || file.is_file());
    found.map_or((name, None), |(file, array)| (file, Some(array)))
}

/// A pipe can be read only once, so its bytes are kept for whoever names it again.
pub fn load(path: &Path) -> io::Result<Bytes> {
    static PIPES: Mutex<Vec<(PathBuf, Window)>> = Mutex::new(Vec::new());
    let mut pipes = PIPES.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some((_, bytes)) = pipes.iter().find(|(own, _)| own == path) {
        return Ok(Box::new(bytes.clone()));
    }
    let mut stream: Box<dyn Read> = if path == Path::new("-") {
        Box::new(io::stdin())
    } else {
        let file = File::open(path)?;
        if file.metadata()?.is_file() {
            // SAFETY: the mapping is read-only, and this program never writes to an input. That no
            // other program does so during a run is a documented condition of use.
            return Ok(Box::new(unsafe { Mmap::map(&file)? }));
        }
        Box::new(file)
    };
    let mut bytes = Vec::new();
    stream.read_to_end(&mut bytes)?;
    let bytes = Window::whole(Box::new(bytes));
    pipes.push((path.to_owned(), bytes.clone()));
    Ok(Box::new(bytes))
}
