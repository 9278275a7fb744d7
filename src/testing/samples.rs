//! Shuffle data unlike TPC-H, so that the codecs are tested and measured on more than one kind.

use super::Field::{Bytes, Null, WideDecimal, Word};
use super::{Field, Rng, push_row};

/// A kind of record. The last four are not rows of Spark SQL.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sample {
    /// A time, a level, a host, a status and a message.
    LogRows,
    /// A key and a JSON document.
    JsonStrings,
    /// Two UUIDs as text, and a count.
    Uuids,
    /// A key and 99 fields, of which nineteen in twenty are null.
    MostlyNull,
    /// A key, an array of longs, and a struct with a string.
    Nested,
    /// A time, a device, two readings with two decimal places, and one with all of a double's.
    Sensors,
    /// A string key, a count, and two sums as wide decimals, one of them often null.
    AggregateBuffers,
    /// Lines of a web server's log.
    TextLines,
    /// Pairs of a word and a count, as Kryo writes them.
    KryoPairs,
    /// Pairs of a numbered word and a count, in the words' order, as Java's serialization writes them.
    JavaPairs,
    /// Batches of pairs of a word and a count, as PySpark pickles them.
    Pickles,
}

impl Sample {
    pub const ALL: [Self; 11] = [
        Self::LogRows,
        Self::JsonStrings,
        Self::Uuids,
        Self::MostlyNull,
        Self::Nested,
        Self::Sensors,
        Self::AggregateBuffers,
        Self::TextLines,
        Self::KryoPairs,
        Self::JavaPairs,
        Self::Pickles,
    ];

    /// Whole records, of at least `len` bytes in all.
    pub fn records(self, rng: &mut Rng, len: usize) -> Vec<u8> {
        let (mut records, mut micros) = (vec![], 1_790_000_000_000_000 + rng.below(1 << 30) as u64 * 1000);
        while records.len() < len {
            micros += 1000 * rng.below(2000) as u64;
            match self {
                Self::TextLines => records.extend(format!("{} {}\n", micros / 1000, message(rng)).bytes()),
                Self::KryoPairs => push_kryo_pair(&mut records, rng),
                Self::JavaPairs => push_java_pair(&mut records, rng),
                Self::Pickles => push_pickle(&mut records, rng),
                _ => push_row(&mut records, &self.fields(rng, micros)),
            }
        }
        records
    }

    fn fields(self, rng: &mut Rng, micros: u64) -> Vec<Field> {
        let key = Word(rng.below(1 << 20) as u64);
        let text = |text: String| Bytes(text.into());
        match self {
            Self::LogRows => vec![
                Word(micros),
                text(rng.pick(&["INFO", "INFO", "INFO", "DEBUG", "WARN", "ERROR"]).into()),
                text(format!("web-{:02}.example.org", rng.below(24))),
                Word(rng.pick(&[200, 200, 200, 200, 304, 404, 500])),
                text(message(rng)),
            ],
            Self::JsonStrings => {
                let (user, name, cents, tag) = (rng.below(100_000), word(rng), rng.below(50_000), word(rng));
                let document = format!(
                    r#"{{"user":{{"id":{user},"name":"{name}"}},"event":"{}","cents":{cents},"tags":["{tag}"],"at":{micros}}}"#,
                    rng.pick(&["view", "click", "purchase"])
                );
                vec![key, text(document)]
            }
            Self::Uuids => vec![text(uuid(rng)), text(uuid(rng)), Word(rng.below(100) as u64)],
            Self::MostlyNull => std::iter::once(key)
                .chain((1..100).map(|field| match (rng.below(20), field % 3) {
                    (1.., _) => Null,
                    (_, 0) => text(word(rng)),
                    (_, 1) => Word(rng.below(10_000) as u64),
                    _ => Word((rng.below(10_000) as f64 / 10.0).to_bits()),
                }))
                .collect(),
            Self::Nested => {
                let count = 1 + rng.below(12) as u64;
                let items = (0..count).map(|_| rng.below(50_000) as u64);
                let array = [count, 0].into_iter().chain(items).flat_map(u64::to_le_bytes).collect();
                let mut inner = vec![];
                push_row(&mut inner, &[Word(rng.below(100) as u64), text(word(rng))]);
                vec![key, Bytes(array), Bytes(inner.split_off(4))]
            }
            Self::Sensors => {
                let mut reading = |hundredths: usize| (rng.below(hundredths) as f64 - 500.0) / 100.0;
                let readings = [reading(4000), reading(10_000), reading(1 << 40).sin()];
                let device = Word(rng.below(500) as u64);
                [Word(micros), device]
                    .into_iter()
                    .chain(readings.map(|value| Word(value.to_bits())))
                    .collect()
            }
            Self::AggregateBuffers => {
                let mut sum = |limit| {
                    let sum = rng.below(limit) as u64;
                    sum.to_be_bytes()[(sum.leading_zeros() as usize - 1) / 8..].to_vec()
                };
                let (first, second) = (sum(1 << 28), sum(1 << 18));
                let second = (rng.below(4) > 0).then_some(second);
                vec![
                    text(word(rng)),
                    Word(1 + rng.below(9) as u64),
                    WideDecimal(Some(first)),
                    WideDecimal(second),
                ]
            }
            Self::TextLines | Self::KryoPairs | Self::JavaPairs | Self::Pickles => {
                unreachable!("these are not rows")
            }
        }
    }
}

/// One of 4,096 made-up words, of which a few are far more common than the rest.
fn word(rng: &mut Rng) -> String {
    const SYLLABLES: [&str; 16] = [
        "an", "ber", "co", "dis", "el", "for", "gra", "hy", "in", "ter", "lo", "ment", "ne", "op", "su",
        "tion",
    ];
    let bits = 1 + rng.below(12);
    let mut letters = Rng::new(rng.below(1 << bits) as u64);
    (0..1 + letters.below(4)).map(|_| letters.pick(&SYLLABLES)).collect()
}

fn message(rng: &mut Rng) -> String {
    let (method, folder, page) = (rng.pick(&["GET", "GET", "POST"]), word(rng), rng.below(100_000));
    let (host, millis) = (rng.below(1 << 16), rng.below(900));
    format!(
        "{method} /api/v2/{folder}/{page} from 10.0.{}.{} completed in {millis} ms",
        host >> 8,
        host & 255
    )
}

fn uuid(rng: &mut Rng) -> String {
    let hex = format!("{:016x}{:016x}", rng.word(), rng.word());
    format!("{}-{}-4{}-a{}-{}", &hex[..8], &hex[8..12], &hex[13..16], &hex[17..20], &hex[20..])
}

/// Each value follows its class's number. An ASCII string's last byte is marked, and an int is a zigzag varint.
fn push_kryo_pair(records: &mut Vec<u8>, rng: &mut Rng) {
    records.extend([3, 1].into_iter().chain(word(rng).bytes()));
    *records.last_mut().expect("a word is not empty") |= 0x80;
    records.extend([2, 2 * rng.below(64) as u8]);
}

/// A string, and a reference to an `Integer` that the stream has seen.
fn push_java_pair(records: &mut Vec<u8>, rng: &mut Rng) {
    let word = format!("w{}", records.len() / 4 + rng.below(3));
    records.extend([0x74, 0, word.len() as u8].into_iter().chain(word.bytes()).chain([0x71, 0, 0x7E, 0, 3]));
}

/// A length, and a list of tuples in pickle's protocol 5.
fn push_pickle(records: &mut Vec<u8>, rng: &mut Rng) {
    let mut list = b"]\x94(".to_vec();
    for _ in 0..1 + rng.below(40) {
        let word = word(rng);
        list.extend([0x8C, word.len() as u8].into_iter().chain(word.bytes()));
        list.extend([0x94, b'K', rng.below(200) as u8, 0x86, 0x94]);
    }
    list.extend(b"e.");
    records.extend((11 + list.len() as u32).to_be_bytes());
    records.extend([0x80, 5, 0x95].into_iter().chain((list.len() as u64).to_le_bytes()).chain(list));
}
