//! The layers of `src/`, as `docs/architecture.md` lists them, held against the source.

use std::collections::BTreeSet;
use std::path::Path;

const MODEL: &[&str] = &["api", "catalog", "input", "snapshot", "format"];

/// Each folder may import only from those that are named with it, which all come before it. So there is no cycle.
const LAYERS: &[(&str, &[&[&str]])] = &[
    ("api", &[]),
    ("catalog", &[&["api"]]),
    ("input", &[&["api"]]),
    ("snapshot", &[&["api", "catalog", "input"]]),
    ("format", &[&["api", "catalog", "snapshot"]]),
    ("problem", &[]),
    ("solve", &[&["problem"]]),
    ("formulate", &[MODEL, &["problem"]]),
    ("verify", &[MODEL]),
    ("render", &[MODEL]),
    ("explain", &[MODEL, &["formulate", "render"]]),
    ("plan", &[MODEL, &["problem", "solve", "formulate", "verify", "explain"]]),
    ("answer", &[MODEL, &["render", "explain", "plan"]]),
    ("compare", &[MODEL, &["render", "plan", "answer"]]),
    ("control", &[MODEL, &["render"]]),
    ("sim", &[MODEL, &["solve", "plan", "control"]]),
    ("cluster", &[MODEL, &["render", "answer", "control"]]),
    ("cli", &[MODEL, &["solve", "render", "explain", "plan", "answer", "compare", "control", "cluster"]]),
];

/// Each file's path under `src/`, and its code without comments.
fn sources(folder: &str) -> Vec<(String, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let files = walkdir::WalkDir::new(root.join(folder)).into_iter().map(|entry| entry.unwrap().into_path());
    let read = |path: std::path::PathBuf| {
        let text = std::fs::read_to_string(&path).unwrap();
        let code = text.lines().filter(|line| !line.trim_start().starts_with("//")).collect::<Vec<_>>().join("\n");
        (path.strip_prefix(&root).unwrap().display().to_string(), code)
    };
    let sources: Vec<_> =
        files.filter(|path| path.extension().is_some_and(|ending| ending == "rs")).map(read).collect();
    assert!(!sources.is_empty(), "{folder} has no source");
    sources
}

/// The names that follow `prefix`, also within braces.
fn named_after<'a>(code: &'a str, prefix: &str) -> BTreeSet<&'a str> {
    let first_word =
        |text: &'a str| text.trim_start().split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap();
    let names = code.split(prefix).skip(1).flat_map(|rest| match rest.strip_prefix('{') {
        Some(list) => list.split(';').next().unwrap().split(',').map(first_word).collect(),
        None => vec![first_word(rest)],
    });
    names.filter(|name| !name.is_empty()).collect()
}

#[test]
fn each_folder_imports_only_from_the_layers_below_it() {
    let folders = std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("src")).unwrap().map(Result::unwrap);
    let folders: BTreeSet<String> =
        folders.filter(|entry| entry.path().is_dir()).map(|entry| entry.file_name().into_string().unwrap()).collect();
    assert_eq!(folders, LAYERS.iter().map(|(folder, _)| folder.to_string()).collect());
    for (place, (folder, allowed)) in LAYERS.iter().enumerate() {
        let allowed = allowed.concat();
        assert!(allowed.iter().all(|lower| LAYERS[..place].iter().any(|(earlier, _)| earlier == lower)), "{folder}");
        for (file, code) in sources(folder) {
            for imported in named_after(&code, "crate::") {
                assert!(
                    allowed.contains(&imported) || [*folder, "testing"].contains(&imported),
                    "{file} imports {imported}"
                );
            }
        }
    }
}

#[test]
fn the_parts_of_cluster_import_only_those_below_them() {
    let parts = ["aws", "kube", "metrics", "observe", "execute", "run"];
    for (place, part) in parts.iter().enumerate().filter(|(_, part)| **part != "metrics") {
        for (file, code) in sources(&format!("cluster/{part}")) {
            let prefix = if file.ends_with("mod.rs") { "super::" } else { "crate::cluster::" };
            let upward: Vec<_> =
                named_after(&code, prefix).into_iter().filter(|name| parts[place + 1..].contains(name)).collect();
            assert!(upward.is_empty(), "{file} imports {upward:?}");
        }
    }
}

#[test]
fn control_has_no_async_clock_or_client() {
    let forbidden = [
        "async ",
        ".await",
        "tokio",
        "futures",
        "::now(",
        "Instant",
        "SystemTime",
        "thread",
        "kube::",
        "aws_",
        "http::",
        "std::fs",
        "std::net",
        "std::env",
        "tracing",
        "rand::",
    ];
    for (file, code) in sources("control") {
        let code = code.replace(".awaits_", "");
        forbidden.iter().for_each(|word| assert!(!code.contains(word), "{file} has {word}"));
    }
}

#[test]
fn the_check_of_actions_uses_the_controllers_types_and_none_of_its_rules() {
    let (_, code) = sources("control/check.rs").remove(0);
    let code = code.split("#[cfg(test)]").next().unwrap();
    assert_eq!(named_after(code, "super::"), ["action", "config", "fleet", "pacing", "world"].into());
}
