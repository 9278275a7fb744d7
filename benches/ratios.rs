//! The tables of `docs/performance.md`. Peers take turns within one run, so that noise meets them alike.
//!
//! Arguments pick tables by name: `sort`, `lz4`, `packed`, `floor`, `strategy`, `spill`, `scale`, `key-sort`,
//! `aggregate`, `combine`, `join`, `layouts`, `window`. With none, all run.

mod support;

use std::time::Duration;

use support::input::{Input, Shape};
use support::jobs::{self, AMPLE, Write};
use support::keys::{self, KeyShape};
use support::window::one_partition;
use tungsten::{Codec, Layout, Strategy};

const PARTITIONS: [u32; 3] = [200, 2000, 20_000];

/// Each job's median milliseconds over `rounds`, after one round to warm up.
fn race<const N: usize>(rounds: usize, jobs: [&dyn Fn() -> Duration; N]) -> [f64; N] {
    let times: Vec<_> = (0..=rounds).map(|_| jobs.map(|job| job())).collect();
    std::array::from_fn(|job| {
        let mut times: Vec<_> = times[1..].iter().map(|round| round[job]).collect();
        times.sort();
        times[rounds / 2].as_secs_f64() * 1e3
    })
}

/// Prints a row for each input and partition count.
fn table(columns: &str, partitions: &[u32], row: impl Fn(&Input<'_>) -> String) {
    println!("\n| Input | Partitions | {columns} |\n|---|{}", "---:|".repeat(columns.split('|').count() + 1));
    for shape in Shape::ALL {
        let frames = shape.frames();
        for &partitions in partitions {
            println!("| {} | {partitions} | {} |", shape.name(), row(&Input::new(&frames, partitions)));
        }
    }
}

fn sort() {
    let (pointers, memory) = (jobs::pointers(6_000_000, 2000), jobs::pool(AMPLE));
    let [ours, radsort, unstable] = race(
        7,
        [&|| jobs::sort_ours(&pointers, &memory), &|| jobs::sort_radsort(&pointers), &|| {
            jobs::sort_unstable(&pointers)
        }],
    );
    println!("\n| Sort | ms | Against ours |\n|---|---:|---:|");
    for (name, time) in [("Tungsten", ours), ("radsort", radsort), ("sort_unstable", unstable)] {
        println!("| {name} | {time:.0} | {:.1}x |", time / ours);
    }
}

fn lz4() {
    table("ms | With fresh pages, ms | Bytes | Strategy", &PARTITIONS, |input| {
        let memory = jobs::pool(AMPLE);
        let write = Write::new(input, &memory, Codec::Lz4);
        let [warm, cold] =
            race(5, [&|| write.run().0, &|| Write { memory: &jobs::pool(AMPLE), ..write }.run().0]);
        let metrics = write.run().1;
        format!("{warm:.0} | {cold:.0} | {} | {}", metrics.written_bytes, metrics.strategy.name())
    });
}

fn packed() {
    table("LZ4, ms | Packed, ms | Bytes against LZ4", &PARTITIONS, |input| {
        let memory = jobs::pool(AMPLE);
        let [lz4, packed] = [Codec::Lz4, Codec::Packed].map(|codec| Write::new(input, &memory, codec));
        let [slow, fast] = race(3, [&|| lz4.run().0, &|| packed.run().0]);
        let bytes = [lz4, packed].map(|write| write.run().1.written_bytes as f64);
        format!("{slow:.0} | {fast:.0} | {:.2}", bytes[1] / bytes[0])
    });
}

fn floor() {
    table("Floor, ms | No codec, ms | Ratio", &[2000], |input| {
        let memory = jobs::pool(AMPLE);
        let write = Write::new(input, &memory, Codec::None);
        let [floor, ours] = race(7, [&|| jobs::floor(input.frames, &memory), &|| write.run().0]);
        format!("{floor:.0} | {ours:.0} | {:.2}x", ours / floor)
    });
}

fn strategy() {
    table("Pointers, ms | Chunks, ms | Chosen", &PARTITIONS, |input| {
        let memory = jobs::pool(AMPLE);
        let write = Write::new(input, &memory, Codec::None);
        let forced = |strategy| Write { strategy: Some(strategy), ..write }.run().0;
        let [pointers, chunks] = race(5, [&|| forced(Strategy::Pointers), &|| forced(Strategy::Chunks)]);
        format!("{pointers:.0} | {chunks:.0} | {}", write.run().1.strategy.name())
    });
}

fn spill() {
    table(
        "Ample, ms | A tenth, ms | Ratio | Spills | Bytes against ample | Spilled against written",
        &PARTITIONS,
        |input| {
            let pools = [AMPLE, input.frames.len() / 10].map(jobs::pool);
            let [ample, tenth] = pools.each_ref().map(|memory| Write::new(input, memory, Codec::Lz4));
            let [fast, slow] = race(5, [&|| ample.run().0, &|| tenth.run().0]);
            let (whole, spilled) = (ample.run().1, tenth.run().1);
            let bytes = spilled.written_bytes as f64 / whole.written_bytes as f64;
            let on_disk = spilled.spilled_bytes as f64 / spilled.written_bytes as f64;
            format!(
                "{fast:.0} | {slow:.0} | {:.2}x | {} | {bytes:.2} | {on_disk:.2}",
                slow / fast,
                spilled.spills
            )
        },
    );
}

fn scale() {
    table("Once, ms | Ten times the rows, ms | Ratio", &PARTITIONS, |input| {
        let memory = jobs::pool(input.frames.len() / 10);
        let write = Write::new(input, &memory, Codec::Lz4);
        let [once, ten] = race(3, [&|| write.run().0, &|| Write { copies: 10, ..write }.run().0]);
        format!("{once:.0} | {ten:.0} | {:.1}x", ten / once)
    });
}

fn key_sort() {
    println!(
        "\n| Keys | `sort_unstable`, ms | Ours, ms | Speed-up | In a tenth of the memory |\n|---|---:|---:|---:|---:|"
    );
    for kind in KeyShape::ALL {
        let (pairs, ample) = (
            kind.pairs(if matches!(kind, KeyShape::Zipf) { keys::RECORDS } else { usize::MAX }),
            jobs::pool(4 << 30),
        );
        keys::sort(&pairs, &ample);
        let tenth = jobs::pool(ample.peak() / 10);
        let [peer, ours, spilling] = race(
            3,
            [&|| keys::sort_unstable(&pairs), &|| keys::sort(&pairs, &ample), &|| keys::sort(&pairs, &tenth)],
        );
        println!(
            "| {kind:?} | {peer:.0} | {ours:.0} | {:.2}x | {:.2}x the time |",
            peer / ours,
            spilling / ours
        );
    }
}

fn aggregate() {
    println!(
        "\n| Keys | `hashbrown`, ms | Ours, ms | Speed-up | Its MB | Our MB | In a tenth of the memory |\n|---|{}",
        "---:|".repeat(6)
    );
    for kind in KeyShape::ALL {
        let (pairs, ample) = (kind.pairs(1_000_000), jobs::pool(256 << 20));
        keys::aggregate(&pairs, &ample);
        let (tenth, sizes) = (
            jobs::pool(ample.peak() / 10),
            [keys::hashbrown(&pairs).1, ample.peak()].map(|bytes| bytes / 1_000_000),
        );
        let [peer, ours, spilling] = race(
            5,
            [&|| keys::hashbrown(&pairs).0, &|| keys::aggregate(&pairs, &ample), &|| {
                keys::aggregate(&pairs, &tenth)
            }],
        );
        println!(
            "| {kind:?} | {peer:.0} | {ours:.0} | {:.2}x | {} | {} | {:.2}x the time |",
            peer / ours,
            sizes[0],
            sizes[1],
            spilling / ours
        );
    }
}

fn combine() {
    let (pairs, memory) = (KeyShape::Uniform.pairs(usize::MAX), jobs::pool(AMPLE));
    let [plain, combining] =
        race(5, [&|| keys::map_side(&pairs, &memory, false), &|| keys::map_side(&pairs, &memory, true)]);
    println!(
        "\nDistinct keys: {plain:.0} ms without a combiner, {combining:.0} ms with one, {:.2}x",
        combining / plain
    );
}

/// The build side's frames take 96 MB, which is ten times the smaller budget.
fn join() {
    const ROWS: usize = 3_000_000;
    let pairs = KeyShape::Uniform.pairs(ROWS);
    let [ample, tight] = [1 << 30, ROWS * 32 / 10].map(jobs::pool);
    let [fits, spills, merges] = race(
        5,
        [&|| keys::join(&pairs, ROWS, false, &ample), &|| keys::join(&pairs, ROWS, false, &tight), &|| {
            keys::join(&pairs, ROWS, true, &tight)
        }],
    );
    println!("\n| Join | ms | Against the first |\n|---|---:|---:|");
    for (name, time) in [("Fits", fits), ("Ten times the memory", spills), ("The same, sorted", merges)] {
        println!("| {name} | {time:.0} | {:.2}x |", time / fits);
    }
}

fn layouts() {
    println!("\n| Layout | Files | Write, ms | Read, ms | Peak MB |\n|---|---:|---:|---:|---:|");
    let pairs = KeyShape::Uniform.pairs(usize::MAX);
    for &layout in Layout::ALL {
        let ([write, read], files, peak) = keys::layout(&pairs, layout);
        println!(
            "| {layout:?} | {files} | {} | {} | {} |",
            write.as_millis(),
            read.as_millis(),
            peak / 1_000_000
        );
    }
}

fn window() {
    const ROWS: usize = 1_000_000;
    let memory = jobs::pool(8 << 20);
    let spilled = one_partition(ROWS, &memory).1 / 1_000_000;
    let [once, ten] = race(3, [&|| one_partition(ROWS, &memory).0, &|| one_partition(10 * ROWS, &memory).0]);
    println!(
        "\nOne window partition in 8 MiB: {once:.0} ms for 1M rows, which spill {spilled} MB, and {ten:.0} ms for 10M, {:.1}x",
        ten / once
    );
}

fn main() {
    let wanted: Vec<_> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let tables: [(&str, fn()); 13] = [
        ("sort", sort),
        ("lz4", lz4),
        ("packed", packed),
        ("floor", floor),
        ("strategy", strategy),
        ("spill", spill),
        ("scale", scale),
        ("key-sort", key_sort),
        ("aggregate", aggregate),
        ("combine", combine),
        ("join", join),
        ("layouts", layouts),
        ("window", window),
    ];
    for (name, print) in tables {
        if wanted.is_empty() || wanted.iter().any(|word| word == name) {
            print();
        }
    }
}
