//! What an application's settings mean for Tungsten.
//!
//! Settings hold secrets, so no text of a value is kept. The exception is Tungsten's own report, which the log carries as settings.

use std::collections::BTreeMap;

use super::events::EnvironmentUpdate;
use super::report::{Fallback, Taken, shortened};
use super::sizing::Memory;

const MANAGER: &str = "dev.tungsten.spark.TungstenShuffleManager";
const PLUGIN: &str = "dev.tungsten.spark.TungstenPlugin";
const SPARKS_MANAGERS: [&str; 3] =
    ["sort", "tungsten-sort", "org.apache.spark.shuffle.sort.SortShuffleManager"];
const SPARKS_STORAGE: &str = "org.apache.spark.shuffle.sort.io.LocalDiskShuffleDataIO";
const CODECS: [&str; 6] = [
    "lz4",
    "snappy",
    "zstd",
    "org.apache.spark.io.LZ4CompressionCodec",
    "org.apache.spark.io.SnappyCompressionCodec",
    "org.apache.spark.io.ZStdCompressionCodec",
];
const REPORT: &str = "spark.tungsten.report.";

#[derive(Default)]
pub struct Settings {
    /// Why shuffles would stay with the writer that they have.
    pub shuffle_obstacle: Option<&'static str>,
    /// Whether shuffles would stay with Spark unless they are packed.
    pub has_unknown_codec: bool,
    pub has_other_manager: bool,
    pub has_tungsten: bool,
    pub memory: Memory,
    pub taken: Option<Taken>,
    pub fallbacks: Vec<Fallback>,
    names_a_manager: bool,
    has_manager: bool,
    has_plugin: bool,
    has_other_plugins: bool,
    is_packed: bool,
    is_switched_off: bool,
}

impl Settings {
    pub fn of(update: &EnvironmentUpdate) -> Self {
        let get = |key: &str| Some(update.properties.get(key)?.as_deref()?.trim());
        let is = |key, value: &str| get(key).is_some_and(|it| it.eq_ignore_ascii_case(value));
        let is_unset_or =
            |key, values: &[&str]| get(key).is_none() || values.iter().any(|value| is(key, value));
        let plugins = || get("spark.plugins").unwrap_or("").split(',').map(str::trim);

        let (has_manager, has_plugin) =
            (is("spark.shuffle.manager", MANAGER), plugins().any(|it| it == PLUGIN));
        let is_switched_off = is("spark.tungsten.enabled", "false");
        let has_other_manager = !has_manager && !is_unset_or("spark.shuffle.manager", &SPARKS_MANAGERS);
        let shuffle_obstacle = if has_other_manager {
            Some("spark.shuffle.manager names another manager")
        } else if !is_unset_or("spark.shuffle.sort.io.plugin.class", &[SPARKS_STORAGE]) {
            Some("spark.shuffle.sort.io.plugin.class decides where output goes")
        } else if is("spark.io.encryption.enabled", "true")
            && !is_unset_or("spark.io.crypto.cipher.transformation", &["AES/CTR/NoPadding"])
        {
            Some("Tungsten lacks the cipher in spark.io.crypto.cipher.transformation")
        } else {
            None
        };
        let report: BTreeMap<_, _> = (update.properties.iter())
            .filter_map(|(key, value)| Some((key.strip_prefix(REPORT)?, value.as_deref()?)))
            .collect();
        Self {
            shuffle_obstacle,
            has_unknown_codec: !is("spark.shuffle.compress", "false")
                && !is_unset_or("spark.io.compression.codec", &CODECS),
            has_tungsten: (has_manager || has_plugin) && !is_switched_off,
            taken: taken(&report),
            // A reason that Spark has redacted is left out.
            fallbacks: (1..)
                .map_while(|number| report.get(&*format!("fallback.{number}")))
                .filter_map(|text| fallback(text))
                .collect(),
            names_a_manager: get("spark.shuffle.manager").is_some(),
            has_manager,
            has_plugin,
            has_other_plugins: plugins().any(|it| !it.is_empty() && it != PLUGIN),
            is_packed: is("spark.tungsten.codec", "packed"),
            is_switched_off,
            has_other_manager,
            memory: Memory::of(get),
        }
    }

    /// What to set, or to change.
    pub fn advice(&self, is_spark_3: bool) -> Vec<String> {
        let takes_shuffles = self.shuffle_obstacle.is_none();
        let others = if self.has_other_plugins { "<those you have>," } else { "" };
        let advice = [
            (self.is_switched_off, "spark.tungsten.enabled=true".into()),
            (!self.has_plugin, format!("spark.plugins={others}{PLUGIN}")),
            (
                takes_shuffles && (is_spark_3 || self.names_a_manager) && !self.has_manager,
                format!("spark.shuffle.manager={MANAGER}"),
            ),
            (takes_shuffles && !self.is_packed, "spark.tungsten.codec=packed".into()),
        ];
        advice.into_iter().filter_map(|(applies, setting)| applies.then_some(setting)).collect()
    }
}

fn taken(report: &BTreeMap<&str, &str>) -> Option<Taken> {
    let number = |name| report.get(name).and_then(|text| text.parse().ok()).unwrap_or(0);
    Some(Taken {
        setup: shortened(report.get("setup")?),
        shuffles: number("shuffles"),
        sorts: number("sorts"),
        exchanges: number("exchanges"),
        aggregates: number("aggregates"),
        joins: number("joins"),
        join_filters: number("joinFilters"),
        windows: number("windows"),
        top_ns: number("topNs"),
        map_tasks: number("mapTasks"),
        sort_tasks: number("sortTasks"),
        aggregate_tasks: number("aggregateTasks"),
        spilled_bytes: number("spilledBytes"),
    })
}

/// `text` is such as "2 sorts: a key is not deterministic".
fn fallback(text: &str) -> Option<Fallback> {
    let (count, rest) = text.split_once(' ')?;
    let (what, reason) = rest.split_once(": ")?;
    Some(Fallback::new(count.parse().ok()?, what, reason))
}
