//! Criterion benchmarks, named `job/variant/input/partitions` so that a filter picks any slice.

mod support;

use std::cell::LazyCell;
use std::time::Duration;

use criterion::{Bencher, Criterion, SamplingMode};
use support::input::{Input, Shape};
use support::jobs::{self, AMPLE, Write};
use support::keys::{self, KeyShape};
use tungsten::{Codec, Strategy};

fn repeat(bencher: &mut Bencher<'_>, job: impl Fn() -> Duration) {
    bencher.iter_custom(|runs| (0..runs).map(|_| job()).sum());
}

fn write(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("write");
    group.sampling_mode(SamplingMode::Flat);
    for shape in Shape::ALL {
        let (name, frames, ample) = (shape.name(), LazyCell::new(|| shape.frames()), jobs::pool(AMPLE));
        let tenth = LazyCell::new(|| jobs::pool(frames.len() / 10));
        group.bench_function(format!("floor/{name}"), |bencher| {
            repeat(bencher, || jobs::floor(&frames, &ample))
        });
        for partitions in [200, 2000, 20_000] {
            let input = LazyCell::new(|| Input::new(&frames, partitions));
            let plain =
                |strategy| Write { strategy: Some(strategy), ..Write::new(&input, &ample, Codec::None) };
            let variants: [(&str, &dyn Fn() -> Duration); 5] = [
                ("packed", &|| Write::new(&input, &ample, Codec::Packed).run().0),
                ("lz4", &|| Write::new(&input, &ample, Codec::Lz4).run().0),
                ("lz4-spilling", &|| Write::new(&input, &tenth, Codec::Lz4).run().0),
                ("pointers", &|| plain(Strategy::Pointers).run().0),
                ("chunks", &|| plain(Strategy::Chunks).run().0),
            ];
            for (variant, job) in variants {
                group
                    .bench_function(format!("{variant}/{name}/{partitions}"), |bencher| repeat(bencher, job));
            }
        }
    }
}

fn sort(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("sort");
    group.sampling_mode(SamplingMode::Flat);
    for partitions in [200, 2000, 20_000] {
        let (pointers, memory) = (LazyCell::new(|| jobs::pointers(6_000_000, partitions)), jobs::pool(AMPLE));
        let variants: [(&str, &dyn Fn() -> Duration); 3] = [
            ("tungsten", &|| jobs::sort_ours(&pointers, &memory)),
            ("radsort", &|| jobs::sort_radsort(&pointers)),
            ("sort_unstable", &|| jobs::sort_unstable(&pointers)),
        ];
        for (variant, job) in variants {
            group.bench_function(format!("{variant}/{partitions}"), |bencher| repeat(bencher, job));
        }
    }
}

fn keyed(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("keyed");
    group.sampling_mode(SamplingMode::Flat);
    for kind in KeyShape::ALL {
        let (many, few) =
            (LazyCell::new(|| kind.pairs(keys::RECORDS)), LazyCell::new(|| kind.pairs(1_000_000)));
        let [ample, tight, tighter] = [4 << 30, 64 << 20, 6 << 20].map(jobs::pool);
        let variants: [(&str, &dyn Fn() -> Duration); 6] = [
            ("sort", &|| keys::sort(&many, &ample)),
            ("sort-spilling", &|| keys::sort(&many, &tight)),
            ("sort_unstable", &|| keys::sort_unstable(&many)),
            ("aggregate", &|| keys::aggregate(&few, &ample)),
            ("aggregate-spilling", &|| keys::aggregate(&few, &tighter)),
            ("hashbrown", &|| keys::hashbrown(&few).0),
        ];
        for (variant, job) in variants {
            group.bench_function(format!("{variant}/{kind:?}"), |bencher| repeat(bencher, job));
        }
    }
}

fn join(criterion: &mut Criterion) {
    const ROWS: usize = 1_000_000;
    let mut group = criterion.benchmark_group("join");
    group.sampling_mode(SamplingMode::Flat);
    let [ample, tight] = [1 << 30, 6 << 20].map(jobs::pool);
    for per_key in [1, 20] {
        let pairs = LazyCell::new(|| KeyShape::Uniform.pairs(ROWS / per_key));
        for (variant, sorted, memory) in
            [("hash", false, &ample), ("merge", true, &ample), ("merge-spilling", true, &tight)]
        {
            group.bench_function(format!("{variant}/{per_key}-per-key"), |bencher| {
                repeat(bencher, || keys::join(&pairs, ROWS, sorted, memory))
            });
        }
    }
}

fn main() {
    let criterion = Criterion::default().sample_size(10).warm_up_time(Duration::from_secs(1));
    let mut criterion = criterion.configure_from_args();
    write(&mut criterion);
    sort(&mut criterion);
    keyed(&mut criterion);
    join(&mut criterion);
    criterion.final_summary();
}
