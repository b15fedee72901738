//! Finds files, and turns their bytes into UTF-8.

use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::{Path, PathBuf};

use encoding_rs::{UTF_16BE, UTF_16LE};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;
use walkdir::WalkDir;

use super::InputError;

/// A file is read whatever its name. In a folder only manifests are, in sorted order, hidden entries aside.
pub fn files(path: &Path) -> Result<Vec<PathBuf>, InputError> {
    let refuse = |problem: String| InputError { file: path.display().to_string(), line: None, problem };
    if !path.exists() {
        return Err(refuse("no such file or folder; check the path given to -f".into()));
    }
    if !path.is_dir() {
        return Ok(vec![path.into()]);
    }
    let mut found = Vec::new();
    let entries = WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter();
    for entry in
        entries.filter_entry(|entry| entry.depth() == 0 || !entry.file_name().to_string_lossy().starts_with('.'))
    {
        let entry = entry.map_err(|error| refuse(format!("cannot be read: {error}")))?;
        let name = entry.file_name().to_string_lossy().to_lowercase();
        let name = name.strip_suffix(".gz").unwrap_or(&name);
        if entry.file_type().is_file() && [".yaml", ".yml", ".json"].iter().any(|ending| name.ends_with(ending)) {
            found.push(entry.into_path());
        }
    }
    if found.is_empty() {
        return Err(refuse(
            "holds no .yaml, .yml or .json file; name a file with -f to read it whatever its ending".into(),
        ));
    }
    Ok(found)
}

/// Unpacks gzip, decodes UTF-16 and drops a byte-order mark.
pub fn text<'a>(stream: impl Read + 'a) -> io::Result<impl BufRead + 'a> {
    let (head, stream) = peek(stream)?;
    let unpacked: Box<dyn Read> =
        if head == [0x1f, 0x8b] { Box::new(MultiGzDecoder::new(stream)) } else { Box::new(stream) };
    let (head, unpacked) = peek(unpacked)?;
    let unmarked = match head[..] {
        [1..=255, 0] => Some(UTF_16LE),
        [0, 1..=255] => Some(UTF_16BE),
        _ => None,
    };
    let decoded =
        DecodeReaderBytesBuilder::new().encoding(unmarked).utf8_passthru(true).strip_bom(true).build(unpacked);
    Ok(BufReader::with_capacity(1 << 18, decoded))
}

fn peek(mut stream: impl Read) -> io::Result<(Vec<u8>, impl Read)> {
    let mut head = Vec::new();
    stream.by_ref().take(2).read_to_end(&mut head)?;
    Ok((head.clone(), Cursor::new(head).chain(stream)))
}
