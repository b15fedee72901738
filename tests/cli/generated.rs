//! Files in the repository that the binary writes. `UPDATE_GENERATED=1 cargo test` writes them again.

use std::ffi::CString;
use std::path::Path;

use super::{json, run};

fn assert_current(path: &str, fresh: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(path);
    if std::env::var_os("UPDATE_GENERATED").is_some() {
        std::fs::write(&path, fresh).unwrap();
    }
    assert!(std::fs::read_to_string(&path).unwrap() == fresh, "{} is out of date", path.display());
}

#[test]
fn the_crds_are_those_of_the_rust_types() {
    let all = run(&["crds"], "").stdout;
    assert_eq!(all.split("---\n").count(), 5);
    for definition in all.split("---\n") {
        let name = definition.lines().find_map(|line| line.strip_prefix("  name: ")).unwrap();
        assert_current(&format!("cronjob/crds/{name}.yaml"), definition);
    }
}

/// Solves a file with nothing but HiGHS.
#[allow(unsafe_code)]
fn optimum_of(path: &Path) -> f64 {
    let mut model = highs::ColProblem::new().optimise(highs::Sense::Minimise);
    let path = CString::new(path.to_str().unwrap()).unwrap();
    // SAFETY: the model is live, and the path ends in a NUL.
    assert_eq!(unsafe { highs_sys::Highs_readModel(model.as_mut_ptr(), path.as_ptr()) }, highs_sys::STATUS_OK);
    model.solve().objective_value()
}

#[test]
fn highs_alone_solves_an_exported_model_to_the_plans_cost() {
    let folder = tempfile::tempdir().unwrap();
    for (input, name) in [
        ("models/example.yaml", "example.lp"),
        ("tests/cases/zone-without-subnet-is-no-domain/cluster.yaml", "spread.mps"),
    ] {
        let path = folder.path().join(name);
        let plan = |flag: &str| json(&["plan", "-f", input, "--export-model", path.to_str().unwrap(), flag]);
        let billed = plan("--resilience-premium=0")["bill"]["after"]["total"].as_f64().unwrap();
        assert!((optimum_of(&path) - billed).abs() < 1e-6, "{input}");
        let listed = plan("--list-price")["hourlyCost"].as_f64().unwrap();
        assert!((optimum_of(&path) - listed).abs() < 1e-6, "{input}");
    }
    assert_current("models/example.lp", &std::fs::read_to_string(folder.path().join("example.lp")).unwrap());
}
