//! Reads manifests from files, folders and standard input.

mod block;
mod decode;
mod skipped;
mod source;
mod split;
mod yaml;

use std::collections::BTreeMap;
use std::fmt;
use std::io::Read;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError, mpsc};

use crate::api::{Object, Objects};
use decode::{Decoded, Entry};
use split::Piece;

/// A fault in what the user gave, as against a failure at run time.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct BadInput(pub String);

/// What is wrong with an input, and where.
#[derive(Debug, thiserror::Error)]
pub struct InputError {
    pub file: String,
    pub line: Option<usize>,
    pub problem: String,
}

impl fmt::Display for InputError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "{}:{line}: {}", self.file, self.problem),
            None => write!(f, "{}: {}", self.file, self.problem),
        }
    }
}

/// A fault in a file whose name the finder does not know.
#[derive(Debug)]
struct Fault {
    line: Option<usize>,
    problem: String,
}

impl Fault {
    fn at(line: usize, problem: impl Into<String>) -> Self {
        Self { line: Some(line), problem: problem.into() }
    }

    fn in_file(self, file: &str) -> InputError {
        InputError { file: file.into(), line: self.line, problem: self.problem }
    }
}

impl From<std::io::Error> for Fault {
    fn from(error: std::io::Error) -> Self {
        Self { line: None, problem: format!("cannot be read: {error}") }
    }
}

/// Ten times the objects of a cluster with 5,000 nodes and 150,000 pods.
const MOST_OBJECTS: usize = 3_000_000;

#[derive(Debug, Default)]
pub struct Input {
    pub objects: Objects,
    pub warnings: Vec<String>,
    read: usize,
}

impl Input {
    /// Files read into it are laid over these objects.
    pub fn over(objects: Objects) -> Self {
        Self { objects, ..Self::default() }
    }

    /// `-` is standard input.
    pub fn read_paths(&mut self, paths: &[PathBuf]) -> Result<(), InputError> {
        for path in paths {
            if path.as_os_str() == "-" {
                self.read("standard input", std::io::stdin().lock())?;
                continue;
            }
            for file in source::files(path)? {
                let name = file.display().to_string();
                let opened = std::fs::File::open(&file).map_err(|error| Fault::from(error).in_file(&name))?;
                self.read(&name, opened)?;
            }
        }
        Ok(())
    }

    /// Splits the stream into objects on this thread while two others parse them, so no file is ever held whole.
    pub fn read(&mut self, file: &str, stream: impl Read) -> Result<(), InputError> {
        let (batches, queue) = mpsc::sync_channel::<(usize, Vec<Piece>)>(4);
        let (results, finished) = mpsc::channel();
        let queue = Mutex::new(queue);
        let mut collector = Collector { input: self, file, next: 0, early: BTreeMap::new(), untyped: Vec::new() };
        let outcome = std::thread::scope(|scope| {
            for results in [results.clone(), results] {
                let take = || queue.lock().unwrap_or_else(PoisonError::into_inner).recv().ok();
                scope.spawn(move || {
                    while let Some((index, pieces)) = take() {
                        _ = results.send((index, pieces.into_iter().map(decode::piece).collect()));
                    }
                });
            }
            let mut sent = 0;
            let split = source::text(stream).map_err(Fault::from).and_then(|text| {
                split::pieces(text, |pieces| {
                    _ = batches.send((sent, pieces));
                    sent += 1;
                    finished.try_iter().try_for_each(|(index, decoded)| collector.accept(index, decoded))
                })
            });
            drop(batches);
            finished.iter().try_for_each(|(index, decoded)| collector.accept(index, decoded)).and(split)
        });
        outcome.and_then(|()| collector.type_items("", "")).map_err(|fault| fault.in_file(file))
    }
}

/// Puts parsed batches back in the order of the file, since the later of two equal names wins.
struct Collector<'a> {
    input: &'a mut Input,
    file: &'a str,
    next: usize,
    early: BTreeMap<usize, Vec<Decoded>>,
    /// Items with no kind, of a list whose own kind comes after them.
    untyped: Vec<(usize, String)>,
}

impl Collector<'_> {
    fn accept(&mut self, index: usize, batch: Vec<Decoded>) -> Result<(), Fault> {
        self.early.insert(index, batch);
        while let Some(batch) = self.early.remove(&self.next) {
            for entries in batch {
                entries?.into_iter().try_for_each(|entry| self.add(entry))?;
            }
            self.next += 1;
        }
        Ok(())
    }

    fn add(&mut self, entry: Entry) -> Result<(), Fault> {
        match entry {
            Entry::Untyped { line, json } => self.untyped.push((line, json)),
            Entry::ListEnd { api_version, item_kind } => self.type_items(&api_version, &item_kind)?,
            Entry::Warning { line, message } => self.warn(line, &message),
            Entry::Object { line, mut object } => {
                self.input.read += 1;
                if self.input.read > MOST_OBJECTS {
                    return Err(Fault::at(line, format!("the input has more than {MOST_OBJECTS} objects, the limit")));
                }
                let metadata = object.metadata_mut();
                if metadata.name.is_empty() {
                    metadata.name = format!("{}{}", metadata.generate_name, self.input.read).into();
                }
                let (kind, key) = (object.kind(), object.identify());
                if matches!(
                    object,
                    Object::Deployment(_)
                        | Object::StatefulSet(_)
                        | Object::ReplicaSet(_)
                        | Object::Job(_)
                        | Object::NodePool(_)
                        | Object::NodeOverlay(_)
                ) {
                    self.input.objects.sources.insert((kind, key.clone()), format!("{}:{line}", self.file));
                }
                if self.input.objects.insert(object) {
                    self.warn(line, &format!("{kind} {key} differs from an earlier one of that name, and replaces it"));
                }
            }
        }
        Ok(())
    }

    fn type_items(&mut self, api_version: &str, kind: &str) -> Result<(), Fault> {
        for (line, json) in std::mem::take(&mut self.untyped) {
            if kind.is_empty() {
                self.warn(line, "skipped an object that has no kind");
            } else {
                decode::typed(api_version, kind, &json, line)?.into_iter().try_for_each(|entry| self.add(entry))?;
            }
        }
        Ok(())
    }

    fn warn(&mut self, line: usize, message: &str) {
        self.input.warnings.push(format!("{}:{line}: {message}", self.file));
    }
}

/// The text of a file such as a catalog, whatever its encoding or compression.
pub fn read_text(path: &std::path::Path) -> Result<String, InputError> {
    const MOST_BYTES: u64 = 256 << 20;
    let read = || {
        let mut text = String::new();
        source::text(std::fs::File::open(path)?)?.take(MOST_BYTES).read_to_string(&mut text)?;
        Ok(text)
    };
    read().map_err(|error: std::io::Error| Fault::from(error).in_file(&path.display().to_string()))
}

/// A file of one YAML document, as JSON.
pub fn read_document(path: &std::path::Path) -> Result<String, InputError> {
    let in_file = |fault: Fault| fault.in_file(&path.display().to_string());
    let mut documents = yaml::to_json(&read_text(path)?, 1).map_err(in_file)?;
    documents.retain(|document| document.json != "null");
    match documents.get(1) {
        Some(second) => Err(in_file(Fault::at(second.line, "a second document begins here, and only one is read"))),
        None => documents
            .pop()
            .map(|only| only.json)
            .ok_or_else(|| in_file(Fault { line: None, problem: "it is empty".into() })),
    }
}

/// The first document of a YAML text.
pub fn yaml_value(text: &str) -> Option<serde_json::Value> {
    serde_json::from_str(&yaml::to_json(text, 1).ok()?.first()?.json).ok()
}

#[cfg(test)]
mod tests;
