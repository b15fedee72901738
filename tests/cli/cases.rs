//! Small clusters whose cheapest plan is known. Each folder of `tests/cases` has an input and what to expect of it.

use std::path::Path;
use std::sync::LazyLock;

use serde_json::{Value, json};

/// A key of `expect.json`, with the section of the plan and the field that it is about.
const LISTS: [(&str, &str, &str); 8] = [
    ("unschedulable", "unschedulable", "pod"),
    ("removals", "removals", "node"),
    ("evictions", "evictions", "pod"),
    ("newNodes", "nodeClaims", "name"),
    ("instanceTypes", "nodeClaims", "instanceType"),
    ("zones", "nodeClaims", "zone"),
    ("nodePools", "nodeClaims", "nodePool"),
    ("capacityTypes", "nodeClaims", "capacityType"),
];

fn strings<'a>(values: impl IntoIterator<Item = &'a Value>) -> Vec<&'a str> {
    values.into_iter().map(|value| value.as_str().unwrap()).collect()
}

/// The cases' figures are for on-demand prices.
pub fn on_demand_catalog() -> &'static str {
    static PATH: LazyLock<String> = LazyLock::new(|| {
        let mut catalog: Value = serde_json::from_str(include_str!("../../bench-data/catalog.json")).unwrap();
        catalog["instanceTypes"].as_array_mut().unwrap().iter_mut().for_each(|kind| kind["spot"] = json!({}));
        let path = concat!(env!("CARGO_TARGET_TMPDIR"), "/on-demand.json");
        std::fs::write(path, catalog.to_string()).unwrap();
        path.into()
    });
    &PATH
}

fn check(folder: &Path) {
    let expected: Value = serde_json::from_slice(&std::fs::read(folder.join("expect.json")).unwrap()).unwrap();
    let (cluster, catalog) = (folder.join("cluster.yaml"), folder.join("catalog.json"));
    let mut args = vec!["plan", "-f", cluster.to_str().unwrap(), "--gap", "0", "--list-price"];
    args.extend(["--catalog", catalog.to_str().unwrap()].into_iter().filter(|_| catalog.exists()));
    args.extend(strings(expected["args"].as_array().unwrap()));
    let (plan, case) = (super::json(&args), folder.display());
    let column =
        |section: &str, field: &str| strings(plan[section].as_array().unwrap().iter().map(|entry| &entry[field]));

    let net = plan["hourlyCost"].as_f64().unwrap() - plan["hourlySavings"].as_f64().unwrap();
    assert!((net - expected["netHourlyCost"].as_f64().unwrap()).abs() < 1e-6, "{case}: the net cost is {net}");
    for (key, section, field) in LISTS {
        let mut found = column(section, field);
        found.sort_unstable();
        match &expected[key] {
            Value::Array(wanted) => {
                let mut wanted = strings(wanted);
                wanted.sort_unstable();
                assert_eq!(found, wanted, "{case}: {key}");
            }
            Value::Null => assert!(key != "unschedulable" || found.is_empty(), "{case}: {found:?} are left out"),
            count => assert_eq!(&json!(found.len()), count, "{case}: {key}"),
        }
    }
    assert!(
        expected["maxEvictions"].as_u64().is_none_or(|most| column("evictions", "pod").len() as u64 <= most),
        "{case}"
    );
    for phrase in strings(expected["messageMentions"].as_array().into_iter().flatten()) {
        assert!(
            column("unschedulable", "message").iter().any(|message| message.contains(phrase)),
            "{case}: no message has {phrase}"
        );
    }
}

#[test]
fn every_case_gets_its_known_optimum() {
    let folders: Vec<_> = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cases"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect();
    assert!(!folders.is_empty());
    folders.iter().for_each(|folder| check(folder));
}
