//! A short cut for the items of large lists, which kubectl prints in a small part of YAML: one scalar to a line.
//! It is several times faster than the parser, and leaves to the parser whatever it is not sure of.

use super::yaml::Writer;

/// `None` if the text needs the parser, as all invalid text does.
pub fn to_json(text: &str) -> Option<String> {
    let mut block = Block { writer: Writer::default(), open: Vec::new(), awaits_value: true };
    if !text.bytes().fold(true, |is_simple, byte| is_simple & matches!(byte, b' '..=b'~' | b'\n' | b'\r')) {
        return None;
    }
    text.lines().try_for_each(|line| block.line(line))?;
    block.finish()
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Level {
    column: usize,
    is_map: bool,
}

struct Block {
    writer: Writer,
    open: Vec<Level>,
    awaits_value: bool,
}

impl Block {
    fn line(&mut self, line: &str) -> Option<()> {
        let mut rest = line.trim_start_matches(' ');
        let starts_item = rest.starts_with("- ");
        while let Some(item) = rest.strip_prefix("- ") {
            self.enter(Level { column: line.len() - rest.len(), is_map: false })?;
            rest = item;
        }
        let Some(colon) = plain_end(rest).filter(|end| *end < rest.len()) else {
            return starts_item.then(|| self.value(rest))?;
        };
        self.enter(Level { column: line.len() - rest.len(), is_map: true })?;
        self.writer.scalar(&rest[..colon], true, 0).ok()?;
        rest.get(colon + 2..).map_or(Some(()), |value| self.value(value))
    }

    /// Begins an entry of the collection at this level, opening it or closing deeper ones.
    fn enter(&mut self, level: Level) -> Option<()> {
        // A sequence may stand at the column of its own key.
        let depth = |level: Level| (level.column, !level.is_map);
        if self.awaits_value && self.open.last().is_none_or(|outer| depth(level) > depth(*outer)) {
            self.open.push(level);
            return self.writer.open_collection(level.is_map, 0).ok();
        }
        if self.awaits_value {
            self.writer.scalar("", true, 0).ok()?;
        }
        while self.open.pop_if(|inner| depth(*inner) > depth(level)).is_some() {
            self.writer.close_collection().ok()?;
        }
        self.awaits_value = true;
        (self.open.last() == Some(&level)).then_some(())
    }

    fn value(&mut self, text: &str) -> Option<()> {
        self.awaits_value = false;
        match text.as_bytes() {
            b"{}" | b"[]" => {
                self.writer.open_collection(text == "{}", 0).and_then(|()| self.writer.close_collection()).ok()
            }
            [quote @ (b'"' | b'\''), inner @ .., last] if last == quote => {
                let is_verbatim = inner.iter().all(|byte| byte != quote && !b"\\\r".contains(byte));
                is_verbatim.then(|| self.writer.scalar(&text[1..text.len() - 1], false, 0).ok())?
            }
            _ => (plain_end(text)? == text.len()).then(|| self.writer.scalar(text, true, 0).ok())?,
        }
    }

    fn finish(mut self) -> Option<String> {
        if self.awaits_value {
            return None;
        }
        self.open.iter().try_for_each(|_| self.writer.close_collection()).ok()?;
        Some(self.writer.into_json())
    }
}

/// Where the plain scalar that starts the text ends: at a key's colon, or with the text.
fn plain_end(text: &str) -> Option<usize> {
    let bytes = text.as_bytes();
    let first = text.strip_prefix("--").unwrap_or(text).bytes().next()?;
    if !first.is_ascii_alphanumeric() && first != b'/' {
        return None;
    }
    let stops = |at: &usize| match bytes[*at] {
        b':' => bytes.get(at + 1).is_none_or(|next| *next == b' '),
        byte => byte == b'#' || byte == b'\r',
    };
    let end = (0..bytes.len()).find(stops).unwrap_or(bytes.len());
    (bytes.get(end).is_none_or(|stop| *stop == b':') && bytes[end - 1] != b' ').then_some(end)
}

#[cfg(test)]
mod tests {
    use rand::seq::IndexedRandom;
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;
    use crate::input::yaml;

    fn parsed(text: &str) -> Option<String> {
        Some(yaml::to_json(text, 1).ok()?.into_iter().map(|document| document.json).collect())
    }

    #[test]
    fn what_kubectl_prints_takes_the_short_cut() {
        let text = "- kind: Pod\n  spec:\n    args:\n    - --port=80\n    - \"1\"\n    image: a/b:v1\n    mode: 0644\n    none:\n    empty: {}\r\n";
        let json =
            r#"[{"kind":"Pod","spec":{"args":["--port=80","1"],"image":"a/b:v1","mode":420,"none":null,"empty":{}}}]"#;
        assert_eq!(to_json(text).as_deref(), Some(json));
    }

    #[test]
    fn whatever_takes_the_short_cut_is_read_as_the_parser_reads_it() {
        let starts = ["", "", "- ", "- - ", "-", "-  "];
        let usual = ["a:", "b: 1", "c: x y", "d: \"q\"", "e: []", "f", "--g"];
        let odd =
            [":", ": ", " ", "#", " #", "'", "\"", "\\", "{}", "|", "&", "*", "\r", "\t", "é", "-", ",", "]", "0"];
        let (mut rng, mut taken) = (ChaCha8Rng::seed_from_u64(0), 0);
        for _ in 0..40_000 {
            let mut text = String::from("- k:\n");
            for _ in 0..rng.random_range(1..4) {
                let indent = " ".repeat(*[0, 2, 2, 2, 3, 4, 4, 6].choose(&mut rng).unwrap());
                let mut line = indent + starts.choose(&mut rng).unwrap() + usual.choose(&mut rng).unwrap();
                if rng.random_bool(0.4) {
                    line.insert_str(rng.random_range(0..=line.len()), odd.choose(&mut rng).unwrap());
                }
                text += &(line + "\n");
            }
            if let Some(json) = to_json(&text) {
                assert_eq!(Some(json), parsed(&text), "{text:?}");
                taken += 1;
            }
        }
        assert!(taken > 2_000, "only {taken} texts took the short cut");
    }
}
