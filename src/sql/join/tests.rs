//! Every strategy against nested loops, with and without a condition, in memory and beyond it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::*;
use crate::error::{Error, Result};
use crate::join::{JoinKind, JoinSide};
use crate::memory::MemoryManager;
use crate::sql::key::HEAD;
use crate::sql::{DataType, KeyColumn, Metrics, Operator, RowBatch, RowKey, Rows, Step};
use crate::testing::{Field, Rng, push_row};

use JoinKind::*;
use JoinStrategy::*;

const KINDS: [JoinKind; 7] = [Inner, Left, Right, Full, Semi, Anti, Existence];
const SCHEMA: [DataType; 4] = [DataType::Long, DataType::Bytes, DataType::Bytes, DataType::LargeDecimal];

#[derive(Clone)]
struct Row {
    id: u64,
    key: Option<Vec<u8>>,
    padding: usize,
}

fn fields(row: Option<&Row>) -> Vec<Field> {
    let Some(row) = row else { return vec![Field::Null, Field::Null, Field::Null, Field::WideDecimal(None)] };
    let key = row.key.clone().map_or(Field::Null, Field::Bytes);
    let decimal = Field::WideDecimal((row.id % 3 > 0).then(|| vec![row.id as u8; row.id as usize % 16 + 1]));
    vec![Field::Word(row.id), key, Field::Bytes(vec![row.id as u8; row.padding]), decimal]
}

fn batch(rows: &[Row]) -> Vec<u8> {
    let mut batch = vec![];
    rows.iter().for_each(|row| push_row(&mut batch, &fields(Some(row))));
    batch
}

fn split(mut batch: &[u8]) -> Vec<&[u8]> {
    let mut rows = vec![];
    while let Some(&length) = batch.first_chunk() {
        rows.push(batch.split_off(..4 + u32::from_be_bytes(length) as usize).unwrap());
    }
    rows
}

/// One key in eight is null. With `large`, some keys and some rows are.
fn table(rng: &mut Rng, rows: usize, keys: usize, large: bool) -> Vec<Row> {
    let row = |id| {
        let key = rng.below(keys);
        let start = vec![b'k'; if large && key.is_multiple_of(3) { 40_000 } else { key % 7 }];
        let key = (rng.below(8) > 0).then(|| [start, key.to_string().into_bytes()].concat());
        Row { id, key, padding: if large && rng.below(4) == 0 { 20_000 } else { rng.below(90) } }
    };
    (0..rows as u64).map(row).collect()
}

fn passes(left: u64, right: u64) -> bool {
    (left * 7 + right * 7 + left * right) % 5 < 2
}

/// Counts its tests, and fails at the one numbered `fails_at`.
struct ByIds {
    tests: Arc<AtomicUsize>,
    stops_at_first: bool,
    fails_at: usize,
}

impl Condition for ByIds {
    fn test(&mut self, rows: Rows<'_>, roles: &[Role], verdicts: &mut [u8]) -> Result<usize> {
        let (mut bytes, mut probe, mut has_passed) = (vec![], 0, false);
        rows.append_to(&mut bytes)?;
        assert_eq!(split(&bytes).len(), roles.len());
        for (number, (row, role)) in split(&bytes).into_iter().zip(roles).enumerate() {
            let id = u64::from_le_bytes(row[12..20].try_into().unwrap());
            if *role != Role::Candidate {
                (probe, has_passed) = (id, false);
            } else if !(self.stops_at_first && has_passed) {
                if self.tests.fetch_add(1, Relaxed) == self.fails_at {
                    return Ok(number);
                }
                has_passed = passes(probe, id);
                verdicts[number] = has_passed.into();
            }
        }
        Ok(roles.len())
    }
}

/// The rows in the strategy's order, and how many tests Spark would make.
fn model(kind: JoinKind, strategy: JoinStrategy, sides: [&[Row]; 2], is_tested: bool) -> (Vec<u8>, usize) {
    let has_pairs = !matches!(kind, Semi | Anti | Existence);
    let held = match strategy {
        HashInOrder(side) if has_pairs || !is_tested => side as usize,
        _ => usize::from(kind != Right),
    };
    let mut by_key = BTreeMap::<_, Vec<&Row>>::new();
    sides[held].iter().for_each(|row| by_key.entry(&row.key).or_default().push(row));
    // Each result has its key, to be sorted by in a merge.
    let (mut results, mut is_matched, mut tests) = (vec![], vec![false; sides[held].len()], 0);
    let mut yields = |rows: [Option<&Row>; 2], is_matched: bool| {
        let [left, right] = if held == 1 { rows } else { [rows[1], rows[0]] };
        let fields = match (kind, left, right, is_matched) {
            (Semi, Some(_), None, true) | (Anti, Some(_), None, false) => fields(left),
            (Existence, Some(_), None, _) => [fields(left), vec![Field::Word(is_matched.into())]].concat(),
            (Inner | Left | Right | Full, Some(_), Some(_), _)
            | (Left | Full, Some(_), None, false)
            | (Right | Full, None, Some(_), false) => [fields(left), fields(right)].concat(),
            _ => return,
        };
        results.push((left.or(right).unwrap().key.clone(), fields));
    };
    for row in sides[1 - held] {
        let mut partners = by_key.get(&row.key).filter(|_| row.key.is_some()).cloned().unwrap_or_default();
        if matches!(strategy, HashInOrder(_)) {
            partners.reverse();
        }
        let mut has_match = false;
        for partner in partners {
            tests += usize::from(has_pairs || !has_match);
            if !is_tested || passes(row.id, partner.id) {
                (has_match, is_matched[partner.id as usize]) = (true, true);
                yields([Some(row), Some(partner)], true);
            }
        }
        yields([Some(row), None], has_match);
    }
    sides[held].iter().for_each(|row| yields([None, Some(row)], is_matched[row.id as usize]));
    if strategy == Merge {
        results.sort_by(|a, b| a.0.cmp(&b.0));
    }
    let mut rows = vec![];
    results.iter().for_each(|(_, fields)| push_row(&mut rows, fields));
    (rows, tests)
}

fn settings(kind: JoinKind, strategy: JoinStrategy) -> RowJoinBuilder {
    let side = (SCHEMA, RowKey::new(4, [KeyColumn::new(1, DataType::Bytes)]).unwrap());
    RowJoin::builder(kind, side.clone(), side).strategy(strategy)
}

fn check(
    kind: JoinKind,
    strategy: JoinStrategy,
    sides: [&[Row]; 2],
    is_tested: bool,
    budget: usize,
) -> Metrics {
    check_with(settings(kind, strategy), sides, is_tested, budget)
}

fn check_with(settings: RowJoinBuilder, sides: [&[Row]; 2], is_tested: bool, budget: usize) -> Metrics {
    let (kind, strategy) = (settings.kind, settings.strategy);
    let mut sides = sides.map(<[Row]>::to_vec);
    if strategy == Merge {
        sides.iter_mut().for_each(|side| side.sort_by(|a, b| a.key.cmp(&b.key)));
    }
    let (tests, memory) =
        (Arc::<AtomicUsize>::default(), MemoryManager::builder().budget(budget).expected_tasks(1).build());
    let stops_at_first = matches!(kind, Semi | Anti | Existence);
    let condition = Box::new(ByIds { tests: tests.clone(), stops_at_first, fails_at: usize::MAX });
    let condition = is_tested.then_some(condition as Box<dyn Condition>);
    let mut join = settings.build_with(condition, &memory.task()).unwrap();
    let rows = join.collect(&[&batch(&sides[0]), &batch(&sides[1])]).unwrap();
    let (expected, expected_tests) = model(kind, strategy, [&sides[0], &sides[1]], is_tested);
    let (mut rows, mut expected) = (split(&rows), split(&expected));
    if let Hash(_) = strategy {
        rows.sort();
        expected.sort();
    }
    let case = format!("{kind:?} {strategy:?} {is_tested} of {} and {} rows", sides[0].len(), sides[1].len());
    assert!(rows == expected, "{case}: {} rows for {}", rows.len(), expected.len());
    if is_tested && !matches!(strategy, HashInOrder(_)) {
        assert_eq!(tests.load(Relaxed), expected_tests, "{case}");
    }
    assert!(memory.used() == 0 && memory.peak() <= budget, "{case}");
    join.metrics()
}

fn every_case(mut visit: impl FnMut(JoinKind, JoinStrategy, bool)) {
    let sides = [JoinSide::Left, JoinSide::Right];
    for kind in KINDS {
        for strategy in [Merge].into_iter().chain(sides.map(Hash)).chain(sides.map(HashInOrder)) {
            [false, true].into_iter().for_each(|is_tested| visit(kind, strategy, is_tested));
        }
    }
}

#[test]
fn sides_that_fit_give_the_models_rows() {
    let mut rng = Rng::new(1);
    for (sizes, keys) in [([0, 9], 4), ([9, 0], 4), ([700, 500], 400), ([60, 400], 2)] {
        let [left, right] = sizes.map(|rows| table(&mut rng, rows, keys, false));
        every_case(|kind, strategy, is_tested| {
            assert_eq!(check(kind, strategy, [&left, &right], is_tested, 16 << 20).spill.spills, 0);
        });
    }
}

#[test]
fn sides_that_do_not_fit_give_the_same_rows() {
    let mut rng = Rng::new(2);
    let [left, right] = [5000, 6000].map(|rows| table(&mut rng, rows, 5000, false));
    every_case(|kind, strategy, is_tested| {
        let spills = check(kind, strategy, [&left, &right], is_tested, 1 << 20).spill.spills;
        assert!(
            strategy == Merge || matches!(kind, Semi | Anti | Existence) || spills > 0,
            "{kind:?} {strategy:?}"
        );
    });
}

#[test]
fn a_side_of_many_runs_keeps_its_rows_and_their_order_when_those_are_joined() {
    let mut rng = Rng::new(7);
    let [left, right] = [5000, 6000].map(|rows| table(&mut rng, rows, 2000, false));
    for strategy in [Hash(JoinSide::Left), HashInOrder(JoinSide::Right)] {
        let settings = settings(Full, strategy).spill_after_records(30);
        let metrics = check_with(settings, [&left, &right], false, 1 << 20).spill;
        assert!(metrics.extra_merges > 2, "{strategy:?}: {metrics:?}");
    }
}

#[test]
fn one_key_may_have_more_rows_than_fit() {
    let hot = |rows: u64| {
        (0..rows).map(|id| Row { id, key: Some(b"hot".into()), padding: 700 }).collect::<Vec<_>>()
    };
    let (few, many) = (hot(3), hot(1800));
    every_case(|kind, strategy, is_tested| {
        let spills = check(kind, strategy, [&few, &many], is_tested, 1 << 20).spill.spills;
        assert!(!(kind == Full && strategy == Hash(JoinSide::Right)) || spills > 0);
    });
}

#[test]
fn a_side_of_which_only_keys_count_holds_a_run_of_one_key_once() {
    let in_runs = |id: u64| Row {
        id,
        key: (!id.is_multiple_of(500)).then(|| (id / 500 * 2).to_string().into()),
        padding: 0,
    };
    let (left, right) =
        (table(&mut Rng::new(5), 300, 100, false), (0..50_000).map(in_runs).collect::<Vec<_>>());
    for kind in [Semi, Anti, Existence] {
        assert_eq!(check(kind, Hash(JoinSide::Right), [&left, &right], false, 1 << 20).spill.spills, 0);
    }
}

#[test]
fn the_other_side_is_not_read_before_the_first_key_that_can_match() {
    let mut rng = Rng::new(6);
    let (mut streamed, other) = (table(&mut rng, 3000, 3000, false), table(&mut rng, 6000, 3000, false));
    streamed[..1500].iter_mut().for_each(|row| row.key = None);
    every_case(|kind, strategy, is_tested| {
        let run = |streamed: &[Row], budget| {
            let sides = if kind == Right { [&other[..], streamed] } else { [streamed, &other[..]] };
            check(kind, strategy, sides, is_tested, budget).rows_in
        };
        if kind != Full && strategy != Merge {
            assert_eq!(run(&streamed[..1500], 16 << 20), 1500, "{kind:?} {strategy:?}");
            assert_eq!([16 << 20, 1 << 20].map(|budget| run(&streamed, budget)), [9000; 2]);
        }
    });
}

#[test]
fn rows_and_keys_may_be_large() {
    let mut rng = Rng::new(3);
    let [left, right] = [40, 50].map(|rows| table(&mut rng, rows, 30, true));
    every_case(|kind, strategy, is_tested| {
        let spills = check(kind, strategy, [&left, &right], is_tested, 1500 << 10).spill.spills;
        assert!(kind != Full || strategy == Merge || spills > 0);
    });
}

#[test]
fn keys_may_end_on_either_side_of_the_end_of_their_head() {
    let row = |id: u64| Row { id, key: Some(vec![b'k'; HEAD - 8 + id as usize % 12]), padding: 0 };
    let [left, right] = [11, 15].map(|rows| (0..rows).map(row).collect::<Vec<_>>());
    for strategy in [Merge, Hash(JoinSide::Right)] {
        assert_eq!(check(Full, strategy, [&left, &right], false, 16 << 20).rows_out, 15);
    }
}

#[test]
fn any_fields_may_be_chosen_in_any_order() {
    use JoinColumn as Of;
    let mut rows = table(&mut Rng::new(4), 300, 100, false);
    // Such a row is small, but joined to itself it outgrows a batch.
    rows.iter_mut().step_by(7).for_each(|row| row.padding = 15_001);
    let columns = [
        Of::Right(2),
        Of::IsMatched,
        Of::Left(3),
        Of::Left(1),
        Of::Left(2),
        Of::Left(2),
        Of::Right(0),
        Of::Right(3),
    ];
    let (task, mut expected) = (MemoryManager::new(8 << 20).task(), vec![]);
    let mut join = settings(Left, HashInOrder(JoinSide::Right)).columns(columns).build(&task).unwrap();
    for left in &rows {
        let partners = rows[..50].iter().rev().filter(|right| left.key.is_some() && right.key == left.key);
        let partners: Vec<_> = partners.map(Some).collect();
        for &right in if partners.is_empty() { &[None] } else { &partners[..] } {
            let field = |column| match column {
                Of::Left(field) => fields(Some(left)).remove(field),
                Of::Right(field) => fields(right).remove(field),
                Of::IsMatched => Field::Word(right.is_some().into()),
            };
            push_row(&mut expected, &columns.map(field));
        }
    }
    assert!(join.collect(&[&batch(&rows), &batch(&rows[..50])]).unwrap() == expected);
}

#[test]
fn a_value_that_claims_gigabytes_is_refused_before_the_batch_grows() {
    let mut rows = batch(&[Row { id: 1, key: Some(vec![]), padding: 8 }]);
    // This is the high byte of the length in the third field's slot.
    rows[4 + 24 + 3] = 0xC0;
    let join =
        settings(Inner, Merge).columns([JoinColumn::Left(2)]).build(&MemoryManager::new(8 << 20).task());
    let (mut join, mut out, mut inputs) = (join.unwrap(), RowBatch::default(), [Rows::new(&rows); 2]);
    let error = loop {
        match join.poll(&mut out) {
            Ok(Step::NeedsInput(port)) if inputs[port].is_empty() => join.end(port).unwrap(),
            Ok(Step::NeedsInput(port)) => join.push(port, &mut inputs[port]).unwrap(),
            other => break other.unwrap_err(),
        }
    };
    assert!(matches!(error, Error::InvalidArgument(_)) && out.is_empty());
}

#[test]
fn a_row_that_lacks_a_slot_or_ends_inside_a_word_is_refused_after_any_key_row() {
    let side = (SCHEMA, RowKey::new(1, [KeyColumn::new(0, DataType::Bytes)]).unwrap().in_key_rows());
    for key_len in [3, 20_000] {
        for row_len in [32_u32, 40, 44] {
            let mut rows = vec![];
            push_row(&mut rows, &[Field::Bytes(vec![7; key_len])]);
            rows.extend(row_len.to_be_bytes().into_iter().chain(vec![0; row_len as usize]));
            let task = MemoryManager::new(8 << 20).task();
            let mut join = RowJoin::builder(Anti, side.clone(), side.clone()).build(&task).unwrap();
            let is_refused = matches!(join.collect(&[&rows, &rows]), Err(Error::InvalidArgument(_)));
            assert_eq!(is_refused, row_len != 40, "{row_len} bytes after a key of {key_len}");
        }
    }
}

#[test]
fn probe_rows_that_cannot_match_are_not_stored() {
    let rows = |ids: std::ops::Range<u64>, first: u64| -> Vec<Row> {
        ids.map(|id| Row { id, key: Some((first + id).to_string().into()), padding: 60 }).collect()
    };
    let (probe, build) = (rows(0..40_000, 11_000), rows(0..12_000, 0));
    let stored = check(Inner, Hash(JoinSide::Right), [&probe, &build], false, 1500 << 10).spill.records;
    assert!((12_000..14_000).contains(&stored), "{stored}");
}

#[test]
fn a_failed_condition_is_reported_after_the_rows_before_it() {
    let rows: Vec<_> = (0..6).map(|id| Row { id, key: Some(vec![]), padding: 0 }).collect();
    let condition = Box::new(ByIds { tests: <_>::default(), stops_at_first: false, fails_at: 12 });
    let mut join =
        settings(Inner, Merge).build_with(Some(condition), &MemoryManager::new(8 << 20).task()).unwrap();
    let (input, mut out, mut has_pushed) = (batch(&rows), RowBatch::default(), [false; 2]);
    while let Step::NeedsInput(port) = join.poll(&mut out).unwrap() {
        match std::mem::replace(&mut has_pushed[port], true) {
            false => join.push(port, &mut Rows::new(&input)).unwrap(),
            true => join.end(port).unwrap(),
        }
    }
    assert_eq!(out.count() as usize, (0..12).filter(|pair| passes(pair / 6, pair % 6)).count());
    out.clear();
    assert!(matches!(join.poll(&mut out), Err(Error::Caller(_))));
}

#[test]
fn keys_that_cannot_be_compared_are_refused() {
    let column = |field: usize| KeyColumn::new(field, SCHEMA[field].clone());
    let columns = |fields: &[usize]| fields.iter().copied().map(column).collect::<Vec<_>>();
    for (a, b) in [
        (columns(&[0]), columns(&[1])),
        (columns(&[1, 1]), columns(&[1, 2])),
        (columns(&[1]), columns(&[1, 2])),
        (vec![], vec![]),
        (columns(&[1]), vec![column(1).descending(true).nulls_last(false)]),
        (columns(&[1]), vec![column(1).nulls_last(true)]),
    ] {
        for sides in [[&a, &b], [&b, &a]] {
            let [left, right] = sides.map(|columns| (SCHEMA, RowKey::new(4, columns.clone()).unwrap()));
            let join = RowJoin::builder(Inner, left, right).build(&MemoryManager::new(8 << 20).task());
            assert!(matches!(join, Err(Error::InvalidArgument(_))), "{sides:?}");
        }
    }
}
