//! A key's state, which has a count, a [`StateSlot`] or both for each measure. One row's values are such a state too.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::io::Write;

use anyhow::Result;
use tungsten::{Addition, Combiner, SlotValue, StateSlot};

use super::measures::{Kind, Measure, Reading};
use crate::date::{self, Instant};
use crate::number::{Total, WideTotal};
use crate::refusal::Refusal;

const COUNT: usize = size_of::<u64>();
/// A state that takes in a longer one than this is packed, since spare room could put it over the limit of a row.
const LONG_STATE: usize = 4 << 10;

/// A measure, and where its parts are in a state.
#[derive(Clone)]
pub struct Field {
    pub measure: Measure,
    slot: Option<StateSlot>,
    count: Option<usize>,
}

#[derive(Clone)]
pub struct StateLayout {
    pub fields: Vec<Field>,
    /// The state of no rows. Every state starts with as many bytes.
    pub empty: Vec<u8>,
}

/// What a slot is to hold after a later value has been added.
enum Update<'a> {
    Keep,
    Total(Total),
    Bytes(Cow<'a, [u8]>),
}

impl StateLayout {
    pub fn new(measures: Vec<Measure>) -> Self {
        let mut empty = vec![];
        let mut place = |measure: Measure| {
            let mut add = |size| (empty.len(), empty.resize(empty.len() + size, 0)).0;
            let slot = (!measure.kind.is_count()).then(|| StateSlot::at(add(StateSlot::SIZE)));
            let count = (measure.kind.is_count() || measure.kind == Kind::Mean).then(|| add(COUNT));
            slot.inspect(|slot| slot.clear(&mut empty));
            Field { measure, slot, count }
        };
        let fields = measures.into_iter().map(&mut place).collect();
        Self { fields, empty }
    }

    /// The most bytes that the state of a row with these `cells` takes.
    #[inline]
    pub fn size_for(&self, cells: &[&[u8]]) -> usize {
        self.empty.len() + cells.iter().map(|cell| cell.len() + 2 * StateSlot::INLINE).sum::<usize>()
    }

    /// Appends the state of a row, whose `cells` are those of the measures that have a column. Its distinct
    /// counts are 0. The error says why a cell is not the number or the date that it should be.
    #[inline]
    pub fn append_row(&self, cells: &[&[u8]], out: &mut Vec<u8>) -> Result<(), Refusal> {
        let (start, mut cells) = (out.len(), cells.iter());
        out.extend_from_slice(&self.empty);
        for Field { measure, slot, count } in &self.fields {
            if measure.kind == Kind::Count {
                count.inspect(|&at| set_count(&mut out[start..], at, 1));
                continue;
            }
            let (cell, Some(slot)) = (*cells.next().expect("there is a cell per column"), slot) else {
                continue;
            };
            let mut store_bytes = |bytes: &[u8]| {
                let free = out.len() - start;
                out.resize(out.len() + slot.room_for(&out[start..], bytes.len()), 0);
                slot.store_bytes(&mut out[start..], bytes, free);
            };
            let Reading::Number(numbers) = &measure.reading else {
                match &measure.reading {
                    _ if measure.missing.includes(cell) => {}
                    Reading::Date(dates) => {
                        dates
                            .read(cell)?
                            .inspect(|instant| store_bytes(&[&instant[..], cell.trim_ascii()].concat()));
                    }
                    Reading::IsoDate => match cell.trim_ascii() {
                        [] => {}
                        text if date::is_iso(text) => store_bytes(text),
                        text => return Err(measure.refuse_among_iso_dates(text)),
                    },
                    _ => store_bytes(cell),
                }
                continue;
            };
            if let Some(total) = numbers.read_total(cell) {
                slot.store_decimal(&mut out[start..], total.units, total.scale);
            } else {
                let read =
                    numbers.read(cell, |number| Total::of(number).ok_or_else(|| WideTotal::of(number)));
                match read.map_err(|refusal| measure.add_hint(cell, refusal))? {
                    None => continue,
                    Some(Ok(total)) => slot.store_decimal(&mut out[start..], total.units, total.scale),
                    Some(Err(wide)) => store_bytes(&wide.ok_or_else(|| too_long(&measure.name))?.to_bytes()),
                }
            }
            count.inspect(|&at| set_count(&mut out[start..], at, 1));
        }
        Ok(())
    }

    /// The state that adds one to the distinct count of the measure with this index.
    pub fn one_distinct(&self, index: usize) -> Vec<u8> {
        let mut state = self.empty.clone();
        self.fields[index].count.inspect(|&at| set_count(&mut state, at, 1));
        state
    }

    /// The result of the measure with this index. It is part of the `state`, or is printed into `buffer`.
    #[inline]
    pub fn result<'a>(&self, index: usize, state: &'a [u8], buffer: &'a mut Vec<u8>) -> &'a [u8] {
        let field = &self.fields[index];
        let (count, point) = (field.count.map(|at| count(state, at)), field.measure.point());
        buffer.clear();
        match (field.slot.map(|slot| slot.load(state)), count) {
            (None, Some(count)) => write!(buffer, "{count}").expect("a vector takes any bytes"),
            (None | Some(SlotValue::Empty), _) => {}
            (Some(SlotValue::Bytes(dated)), _) if matches!(field.measure.reading, Reading::Date(_)) => {
                return &dated[size_of::<Instant>()..];
            }
            (Some(SlotValue::Bytes(text)), _) if field.measure.is_text => return text,
            (Some(SlotValue::Bytes(wide)), _) => WideTotal::from_bytes(wide).print(count, point, buffer),
            (Some(SlotValue::Decimal(units, scale)), None) => Total { units, scale }.print(point, buffer),
            (Some(SlotValue::Decimal(units, scale)), Some(count)) => {
                Total { units, scale }.print_mean(count, point, buffer)
            }
        }
        buffer
    }

    /// Where the unused end of `state` starts.
    fn used(&self, state: &[u8]) -> usize {
        StateSlot::tail_end(self.slots(), state).unwrap_or(self.empty.len())
    }

    fn slots(&self) -> impl Iterator<Item = StateSlot> {
        self.fields.iter().filter_map(|field| field.slot)
    }

    /// Each slot, and what it is to hold once `later` has been added to `state`.
    fn updates<'a>(&self, state: &[u8], later: &'a [u8]) -> Vec<(StateSlot, Update<'a>)> {
        let update = |field: &Field| field.slot.map(|it| (it, field.update(it.load(state), it.load(later))));
        self.fields.iter().filter_map(update).collect()
    }

    /// The most that `state` fills after [`merge_packed`](Self::merge_packed).
    #[cold]
    fn packed_size(&self, state: &[u8], later: &[u8]) -> usize {
        let room = |(slot, update): (StateSlot, Update<'_>)| match (update, slot.load(state)) {
            (Update::Keep, SlotValue::Bytes(kept)) => kept.len(),
            (Update::Bytes(bytes), _) => slot.room_for(&self.empty, bytes.len()),
            _ => 0,
        };
        self.empty.len() + self.updates(state, later).into_iter().map(room).sum::<usize>()
    }

    /// Adds the slots of `later` to `state`. The values that stay move together, and the new ones follow them.
    #[cold]
    fn merge_packed(&self, state: &mut [u8], later: &[u8]) {
        let mut updates = self.updates(state, later);
        updates.retain(|(_, update)| !matches!(update, Update::Keep));
        updates.iter().for_each(|(slot, _)| slot.clear(state));
        StateSlot::pack(self.slots(), state, self.empty.len());
        updates.into_iter().for_each(|(slot, update)| self.apply(slot, update, state));
    }

    #[inline(always)]
    fn apply(&self, slot: StateSlot, update: Update<'_>, state: &mut [u8]) {
        match update {
            Update::Keep => {}
            Update::Total(total) => slot.store_decimal(state, total.units, total.scale),
            Update::Bytes(bytes) => slot.store_bytes(state, &bytes, self.used(state)),
        }
    }
}

impl Field {
    /// Of equal numbers the earlier stays, so that the places printed do not depend on how the work was divided.
    #[inline(always)]
    fn update<'a>(&self, earlier: SlotValue<'_>, later: SlotValue<'a>) -> Update<'a> {
        let kind = self.measure.kind;
        let is_sum = matches!(kind, Kind::Sum | Kind::Mean);
        let wanted = if kind == Kind::Min { Ordering::Less } else { Ordering::Greater };
        match (earlier, later) {
            (SlotValue::Decimal(our_units, our_scale), SlotValue::Decimal(units, scale)) => {
                let (ours, theirs) = (Total { units: our_units, scale: our_scale }, Total { units, scale });
                if is_sum && let Some(sum) = ours.checked_add(theirs) {
                    return Update::Total(sum);
                }
                if !is_sum && let Some(order) = theirs.checked_cmp(ours) {
                    return if order == wanted { Update::Total(theirs) } else { Update::Keep };
                }
            }
            (_, SlotValue::Empty) => return Update::Keep,
            (SlotValue::Empty, SlotValue::Decimal(units, scale)) => {
                return Update::Total(Total { units, scale });
            }
            (SlotValue::Empty, SlotValue::Bytes(bytes)) => return Update::Bytes(bytes.into()),
            (SlotValue::Bytes(ours), SlotValue::Bytes(theirs)) if self.measure.is_text => {
                let order = || match self.measure.reading {
                    Reading::IsoDate => date::iso_parts(theirs).cmp(&date::iso_parts(ours)),
                    _ => theirs.cmp(ours),
                };
                let wins = kind == Kind::Last || (kind != Kind::First && order() == wanted);
                return if wins { Update::Bytes(theirs.into()) } else { Update::Keep };
            }
            _ => {}
        }
        update_wide(earlier, later, (!is_sum).then_some(wanted))
    }
}

/// Adds two numbers, or takes the later one if it compares as `wanted`.
#[cold]
fn update_wide(earlier: SlotValue<'_>, later: SlotValue<'_>, wanted: Option<Ordering>) -> Update<'static> {
    let [ours, theirs] = [earlier, later].map(|stored| match stored {
        SlotValue::Decimal(units, scale) => Total { units, scale }.into(),
        SlotValue::Bytes(bytes) => WideTotal::from_bytes(bytes),
        SlotValue::Empty => unreachable!("an empty slot needs no arithmetic"),
    });
    match wanted {
        None => Update::Bytes(ours.plus(&theirs).to_bytes().into()),
        Some(wanted) if theirs.compare(&ours) == wanted => Update::Bytes(theirs.to_bytes().into()),
        Some(_) => Update::Keep,
    }
}

/// Each value is the state of one row. An empty one, as the keys of distinct values have, stays empty.
impl Combiner for StateLayout {
    fn initial_size(&self, value: &[u8]) -> usize {
        value.len()
    }

    fn create(&self, state: &mut [u8], value: &[u8]) -> tungsten::Result<()> {
        state.copy_from_slice(value);
        Ok(())
    }

    fn update(&self, state: &mut [u8], value: &[u8]) -> tungsten::Result<()> {
        self.merge(state, value)
    }

    fn growth(&self, state: &[u8], addition: Addition<'_>) -> usize {
        let (Addition::Value(later) | Addition::State(later)) = addition;
        let room =
            |field: &Field| match field.slot.map(|it| (it, field.update(it.load(state), it.load(later)))) {
                Some((slot, Update::Bytes(bytes))) => slot.room_for(state, bytes.len()),
                _ => 0,
            };
        match later.len() {
            0 => 0,
            1..=LONG_STATE => self.fields.iter().map(room).sum(),
            _ => self.packed_size(state, later).saturating_sub(state.len()),
        }
    }

    fn merge(&self, state: &mut [u8], later: &[u8]) -> tungsten::Result<()> {
        for field in if later.is_empty() { &[][..] } else { &self.fields } {
            if let Some(at) = field.count {
                set_count(state, at, count(state, at) + count(later, at));
            }
            if let Some(slot) = field.slot.filter(|_| later.len() <= LONG_STATE) {
                self.apply(slot, field.update(slot.load(state), slot.load(later)), state);
            }
        }
        if later.len() > LONG_STATE {
            self.merge_packed(state, later);
        }
        Ok(())
    }
}

fn too_long(column: &str) -> Refusal {
    format!("a number in column {column:?} overflows 1,000 digits or an exponent of 1,000; round it").into()
}

#[inline(always)]
fn count(state: &[u8], at: usize) -> u64 {
    u64::from_ne_bytes(*state[at..].first_chunk().expect("the state has this count"))
}

#[inline(always)]
fn set_count(state: &mut [u8], at: usize, count: u64) {
    state[at..at + COUNT].copy_from_slice(&count.to_ne_bytes());
}
