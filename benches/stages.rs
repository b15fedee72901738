//! Reading, formulating, solving and greedy packing, each by itself: `cargo bench`.

use criterion::{BenchmarkId, Criterion, criterion_group, criterion_main};
use dovetail::stages;

fn each_stage(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("stages");
    group.sample_size(10);
    for name in ["web-100", "web-2k", "batch-10k", "batch-100k"] {
        let path = format!("{}/bench-data/inputs/{name}.yaml", env!("CARGO_MANIFEST_DIR"));
        let manifests = std::fs::read_to_string(path).expect("the bundled inputs are in the checkout");
        let read = stages::read(&manifests).expect("the bundled inputs are valid");
        let formulated = read.formulate();
        group.bench_function(BenchmarkId::new("read", name), |bencher| bencher.iter(|| stages::read(&manifests)));
        group.bench_function(BenchmarkId::new("formulate", name), |bencher| bencher.iter(|| read.formulate()));
        group.bench_function(BenchmarkId::new("solve", name), |bencher| bencher.iter(|| formulated.solve()));
        group.bench_function(BenchmarkId::new("greedy", name), |bencher| bencher.iter(|| formulated.greedy()));
    }
    group.finish();
}

criterion_group!(benches, each_stage);
criterion_main!(benches);
