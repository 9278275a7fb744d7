//! What the table and the sorter hold for a group: short rows as they came, and states that stand for any rows.
//!
//! ```text
//! row     kind | perhaps its number | the row
//! state   kind | length | perhaps its first row's number | perhaps an overflow | fixed parts | items | elements | spare
//! ```
//!
//! The items are the packed key, from which the output's keys are written, and then one for each [`Pick`]. All before
//! the elements is the state's *head*. A head of zeros and empty items adds nothing to a group, so it can carry the
//! items and the elements that an earlier state has no room for.

use super::cell::{Layout, MAX_INLINE};
use super::collection::{Collection, Element, Elements};
use super::items::{Items, LENGTH, push_item, put_length};
use super::pick::{Candidate, Pick};
use crate::aggregate::{Addition, Combiner};
use crate::error::{Error, Result, check_range};
use crate::memory::copy_short;
use crate::sql::aggregate::fixed::Placed;
use crate::sql::aggregate::group_key::GroupKey;
use crate::sql::aggregate::{Function, Input};
use crate::sql::key::LongKeys;
use crate::sql::row::{Bytes, DataType, Row, malformed};
use crate::store::BlobReader;

// The kinds of record, each a record's first byte.
const STATE: u8 = 0;
const OVERFLOWED_STATE: u8 = 1;
pub(super) const ROW: u8 = 2;
pub(super) const NUMBERED_ROW: u8 = 3;

/// Where a state has its length without the spare room.
const LEN: usize = 1;
const NUMBER: usize = LEN + size_of::<u32>();
/// The function, the total and the addend.
type Overflow = [i64; 3];
/// A state in the table has this much room for each value that may be replaced by a longer one, so that few have to move.
const SPARE: usize = 16;

pub(super) struct Records {
    pub(super) input_fields: usize,
    pub(super) keys: GroupKey,
    /// The input's column and the layout of each key.
    pub(super) key_columns: Vec<(usize, Layout)>,
    pub(super) fixed: Vec<Placed>,
    pub(super) picks: Vec<Pick>,
    pub(super) collections: Vec<Collection>,
    /// The output's fields after the keys.
    pub(super) fields: Vec<Field>,
    /// The most bytes of a row that is held as it came. Nothing in such a row has to be stored or encoded.
    pub(super) max_row: usize,
    is_numbered: bool,
    overflow_at: usize,
    items_at: usize,
    spare: usize,
    pub(super) blobs: BlobReader,
}

pub(super) enum Field {
    /// All fields of the fixed part with this number.
    Fixed(usize),
    /// All fields of the next pick.
    Pick,
    Collection(usize),
}

#[derive(Clone, Copy)]
pub(super) enum Record<'a> {
    /// A row, and its number or 0.
    Row(Row<&'a [u8]>, u64),
    /// A state, without its spare room.
    State(&'a [u8]),
}

impl Records {
    pub(super) fn new(
        schema: &[DataType],
        key_columns: &[usize],
        functions: &[(Function, Input)],
        is_numbered: bool,
        blobs: BlobReader,
    ) -> Result<Self> {
        let keys = GroupKey::new(key_columns, schema)?;
        let overflow_at = NUMBER + if is_numbered { size_of::<u64>() } else { 0 };
        let mut parts =
            functions.iter().flat_map(|&(function, input)| function.fixed_parts(input, schema)).flatten();
        let mut items_at =
            overflow_at + if parts.any(|part| part.may_fail()) { size_of::<Overflow>() } else { 0 };
        let (mut fixed, mut picks, mut collections, mut fields) = (vec![], vec![], vec![], vec![]);
        for (number, &(function, input)) in functions.iter().enumerate() {
            let refusal = match function.fixed_parts(input, schema) {
                Ok(parts) => {
                    fields.extend((fixed.len()..).take(parts.len()).map(Field::Fixed));
                    fixed.extend(parts.into_iter().map(|part| Placed::new(part, number, &mut items_at)));
                    continue;
                }
                Err(refusal) => refusal,
            };
            if let Some(pick) = Pick::new(function, input, schema) {
                fields.push(Field::Pick);
                picks.push(pick);
            } else {
                fields.push(Field::Collection(collections.len()));
                collections.push(Collection::new(collections.len(), function, input, schema).ok_or(refusal)?);
            }
        }
        check_range("the number of lists and sets", collections.len(), 0..=u16::MAX.into())?;
        let takes_rows = picks.iter().all(Pick::takes_rows) && keys.longest() <= u16::MAX.into();
        Ok(Self {
            input_fields: schema.len(),
            max_row: if takes_rows { MAX_INLINE.min(keys.safe_row_len()) } else { 0 },
            spare: SPARE * picks.iter().filter(|pick| pick.changes()).count(),
            keys,
            key_columns: key_columns.iter().map(|&column| (column, Layout::of(&schema[column]))).collect(),
            fixed,
            picks,
            collections,
            fields,
            is_numbered,
            overflow_at,
            items_at,
            blobs,
        })
    }

    #[inline(always)]
    pub(super) fn read<'a>(&self, record: &'a [u8]) -> Result<Record<'a>> {
        Ok(match record[0] {
            ROW => Record::Row(Row::new(&record[1..], self.input_fields)?, 0),
            NUMBERED_ROW => {
                Record::Row(Row::new(&record[9..], self.input_fields)?, u64::from_le_bytes(get(record, 1)))
            }
            _ => Record::State(&record[..len_of(record)]),
        })
    }

    /// The number of a group's first row, or 0 if it has none.
    pub(super) fn number(&self, state: &[u8]) -> u64 {
        if self.is_numbered { u64::from_le_bytes(get(state, NUMBER)) } else { 0 }
    }

    /// The error of a group, if one of its totals has overflowed. As in Spark's sort aggregate, that is an error only
    /// once the group is read.
    #[inline(always)]
    pub(super) fn failure(&self, state: &[u8]) -> Option<Error> {
        (state[0] == OVERFLOWED_STATE).then(|| {
            let [function, total, addend]: Overflow =
                bytemuck::pod_read_unaligned(&state[self.overflow_at..][..size_of::<Overflow>()]);
            Error::Overflow { function: function as usize, total, addend }
        })
    }

    /// A state's packed key, and then the cells of each pick.
    #[inline(always)]
    pub(super) fn items<'a>(&self, state: &'a [u8]) -> (&'a [u8], Items<'a>) {
        let mut items = Items(&state[self.items_at..]);
        (items.next().expect("a state holds its key"), items)
    }

    /// Divides a state that has no spare room into its head and its elements.
    #[inline(always)]
    pub(super) fn split<'a>(&self, state: &'a [u8]) -> (&'a [u8], Elements<'a>) {
        let mut items = self.items(state).1;
        self.picks.iter().for_each(|_| _ = items.next());
        (&state[..state.len() - items.0.len()], Elements(items.0))
    }

    /// Passes the elements of `record` to `take`.
    #[inline(always)]
    pub(super) fn for_each_element<'a>(
        &self,
        record: Record<'a>,
        mut take: impl FnMut(Element<'a>) -> Result<()>,
    ) -> Result<()> {
        match record {
            Record::State(state) => self.split(state).1.try_for_each(take),
            Record::Row(row, _) => {
                for collection in &self.collections {
                    collection.for_each_element(row, &mut take)?;
                }
                Ok(())
            }
        }
    }

    /// Replaces `out` by a head that adds nothing to a group.
    pub(super) fn write_empty_head(&self, out: &mut Vec<u8>) {
        out.clear();
        out.resize(self.items_at + LENGTH * (1 + self.picks.len()), 0);
    }

    /// Divides the items of `head` among several heads. The last stays in `head`, and `take` gets the others as states.
    #[cold]
    pub(super) fn cut_head(
        &self,
        head: &mut Vec<u8>,
        mut take: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        let whole = head.clone();
        let (items, mut cells_len) = (self.items(&whole).1, 0);
        head.truncate(whole.len() - items.0.len());
        for (number, cells) in items.enumerate() {
            if cells_len > MAX_INLINE {
                let later_items = LENGTH * (self.picks.len() - number);
                let len = head.len() + later_items;
                head.resize(len, 0);
                set_len(head, len);
                take(head)?;
                self.write_empty_head(head);
                head.truncate(head.len() - later_items);
                cells_len = 0;
            }
            push_item(head, |out| {
                out.extend_from_slice(cells);
                Ok(())
            })?;
            cells_len += cells.len();
        }
        Ok(())
    }

    /// Replaces `out` by the head of a row of any size, and returns its packed key if that is a long one.
    pub(super) fn write_head<'a>(
        &self,
        (row, number): (Row<impl Bytes>, u64),
        store: &mut LongKeys,
        out: &'a mut Vec<u8>,
    ) -> Result<Option<&'a [u8]>> {
        out.clear();
        out.resize(self.items_at, 0);
        self.start_fixed(out, row, number)?;
        let ((key_len, is_long), key_at) = (self.keys.packed_len(row)?, self.items_at + LENGTH);
        push_item(out, |out| {
            out.resize(key_at + key_len, 0);
            self.keys.pack(row, &mut out[key_at..], is_long)
        })?;
        if is_long {
            self.keys.pack_long_values(row, &mut out[key_at..], store)?;
        }
        for pick in &self.picks {
            push_item(out, |out| pick.push_cells(row, store, out))?;
        }
        Ok(is_long.then(|| &out[key_at..key_at + key_len]))
    }

    /// At least the length of the head that [`start`](Self::start) makes, and quicker to tell.
    #[inline(always)]
    pub(super) fn room_for_head(&self, record: Record<'_>) -> usize {
        match record {
            Record::State(state) => state.len(),
            Record::Row(row, _) => {
                let of_pick = LENGTH + 2 * (Candidate::CELL_OVERHEAD + row.bytes().len());
                self.items_at + LENGTH + self.keys.longest() + of_pick * self.picks.len()
            }
        }
    }

    /// Makes the start of `state` the head of `record`.
    #[inline(always)]
    pub(super) fn start(&self, state: &mut [u8], record: Record<'_>) -> Result<()> {
        let (row, number) = match record {
            Record::Row(row, number) => (row, number),
            Record::State(other) => {
                let head = self.split(other).0;
                copy_short(&mut state[..head.len()], head);
                set_len(state, head.len());
                return Ok(());
            }
        };
        self.start_fixed(state, row, number)?;
        let key_len = self.keys.packed_len(row)?.0;
        let mut end = self.items_at + LENGTH + key_len;
        self.keys.pack(row, &mut put_length(&mut state[self.items_at..], key_len)[..key_len], false)?;
        for pick in &self.picks {
            let candidate = pick.candidate(row)?;
            let len = candidate.as_ref().map_or(0, Candidate::len);
            let cells = put_length(&mut state[end..], len);
            if let Some(candidate) = candidate {
                candidate.write(cells);
            }
            end += LENGTH + len;
        }
        set_len(state, end);
        Ok(())
    }

    /// Writes all of a row's head that comes before the items.
    #[inline(always)]
    pub(super) fn start_fixed(&self, state: &mut [u8], row: Row<impl Bytes>, number: u64) -> Result<()> {
        state[0] = STATE;
        if self.is_numbered {
            state[NUMBER..][..8].copy_from_slice(&number.to_le_bytes());
        }
        for part in &self.fixed {
            part.start(state, row)?;
        }
        Ok(())
    }

    /// Adds `later`, but for its elements, to a state that has room for it.
    #[inline(always)]
    pub(super) fn add(&self, state: &mut [u8], later: Record<'_>) -> Result<()> {
        for part in &self.fixed {
            let outcome = match later {
                Record::Row(row, _) => part.add(state, row),
                Record::State(later) => part.merge(state, later),
            };
            outcome.or_else(|error| self.keep_overflow(state, error))?;
        }
        let mut at = self.items_at + LENGTH + self.items(state).0.len();
        self.for_each_candidate(
            later,
            #[inline(always)]
            |pick, candidate| {
                let cells = Items(&state[at..]).next().expect("each pick has an item");
                let mut len = cells.len();
                if let Some(candidate) = candidate
                    && pick.prefers(cells, &candidate, &self.blobs)?
                {
                    // An item never shrinks, so what follows it seldom moves.
                    if candidate.len() > len {
                        let (end, growth) = (at + LENGTH + len, candidate.len() - len);
                        let state_len = len_of(state);
                        if state_len + growth > state.len() {
                            return Err(malformed());
                        }
                        state.copy_within(end..state_len, end + growth);
                        set_len(state, state_len + growth);
                        len += growth;
                    }
                    candidate.write(put_length(&mut state[at..], len));
                }
                at += LENGTH + len;
                Ok(())
            },
        )
    }

    /// Records a group's first overflow in its state. A later state never brings one: where a total can overflow, each
    /// later state is a single row.
    #[cold]
    fn keep_overflow(&self, state: &mut [u8], error: Error) -> Result<()> {
        let Error::Overflow { function, total, addend } = error else { return Err(error) };
        if std::mem::replace(&mut state[0], OVERFLOWED_STATE) == STATE {
            let overflow: Overflow = [function as i64, total, addend];
            state[self.overflow_at..][..size_of::<Overflow>()].copy_from_slice(bytemuck::bytes_of(&overflow));
        }
        Ok(())
    }

    #[inline(always)]
    fn for_each_candidate<'a>(
        &self,
        record: Record<'a>,
        mut take: impl FnMut(&Pick, Option<Candidate<'a>>) -> Result<()>,
    ) -> Result<()> {
        let mut items = if let Record::State(state) = record { self.items(state).1 } else { Items(&[]) };
        for pick in &self.picks {
            let candidate = match record {
                Record::Row(row, _) => pick.candidate(row)?,
                Record::State(_) => items.next().filter(|cells| !cells.is_empty()).map(Candidate::Cells),
            };
            take(pick, candidate)?;
        }
        Ok(())
    }

    /// How much the items of `state` grow if `later` wins wherever `wins` says so.
    #[inline(always)]
    fn growth_of_items(
        &self,
        state: &[u8],
        later: Record<'_>,
        wins: impl Fn(&Pick, &[u8], &Candidate<'_>) -> Result<bool>,
    ) -> Result<usize> {
        let (mut items, mut growth) = (self.items(state).1, 0);
        self.for_each_candidate(
            later,
            #[inline(always)]
            |pick, candidate| {
                let cells = items.next().expect("each pick has an item");
                if let Some(candidate) = candidate
                    && wins(pick, cells, &candidate)?
                {
                    growth += candidate.len().saturating_sub(cells.len());
                }
                Ok(())
            },
        )?;
        Ok(growth)
    }

    #[inline(always)]
    fn len_of_elements(&self, record: Record<'_>) -> Result<usize> {
        let mut len = 0;
        self.for_each_element(record, |element| {
            len += element.len();
            Ok(())
        })?;
        Ok(len)
    }

    #[inline(always)]
    fn append_elements(&self, state: &mut [u8], record: Record<'_>) -> Result<()> {
        let mut len = len_of(state);
        self.for_each_element(record, |element| {
            element.write(state.get_mut(len..len + element.len()).ok_or_else(malformed)?);
            len += element.len();
            Ok(())
        })?;
        set_len(state, len);
        Ok(())
    }

    fn size_of_state(&self, record: Record<'_>) -> Result<usize> {
        let Record::Row(row, _) = record else { return Ok(self.room_for_head(record)) };
        let mut size =
            self.items_at + LENGTH + self.keys.packed_len(row)?.0 + self.len_of_elements(record)?;
        for pick in &self.picks {
            size += LENGTH + pick.candidate(row)?.as_ref().map_or(0, Candidate::len);
        }
        Ok(size)
    }

    #[inline(always)]
    fn growth_for(&self, state: &[u8], later: Record<'_>) -> Result<usize> {
        let (spare, elements) = (state.len() - len_of(state), self.len_of_elements(later)?);
        // Comparing the values is needed only if the spare room might not do.
        let at_most = self.growth_of_items(state, later, |_, _, _| Ok(true))?;
        if at_most == 0 || at_most + elements <= spare {
            return Ok(elements.saturating_sub(spare));
        }
        let exactly =
            self.growth_of_items(state, later, |pick, cells, later| pick.prefers(cells, later, &self.blobs));
        Ok((exactly.unwrap_or(at_most) + elements).saturating_sub(spare))
    }
}

/// The methods that give sizes cannot fail. So they give a malformed row no room, and `create` or `update` then refuses it.
impl Combiner for Records {
    fn initial_size(&self, record: &[u8]) -> usize {
        self.read(record).and_then(|record| self.size_of_state(record)).map_or(0, |size| size + self.spare)
    }

    fn create(&self, state: &mut [u8], record: &[u8]) -> Result<()> {
        let record = self.read(record)?;
        if state.is_empty() {
            return Err(malformed());
        }
        self.start(state, record)?;
        self.append_elements(state, record)
    }

    fn growth(&self, state: &[u8], (Addition::Value(later) | Addition::State(later)): Addition<'_>) -> usize {
        self.read(later).and_then(|later| self.growth_for(state, later)).unwrap_or(0)
    }

    fn update(&self, state: &mut [u8], later: &[u8]) -> Result<()> {
        let later = self.read(later)?;
        self.add(state, later)?;
        if self.collections.is_empty() { Ok(()) } else { self.append_elements(state, later) }
    }

    fn merge(&self, state: &mut [u8], later: &[u8]) -> Result<()> {
        self.update(state, later)
    }
}

/// A state's length without its spare room.
#[inline(always)]
pub(super) fn len_of(state: &[u8]) -> usize {
    u32::from_le_bytes(get(state, LEN)) as usize
}

#[inline(always)]
pub(super) fn set_len(state: &mut [u8], len: usize) {
    state[LEN..NUMBER].copy_from_slice(&(len as u32).to_le_bytes());
}

#[inline(always)]
fn get<const N: usize>(record: &[u8], at: usize) -> [u8; N] {
    record[at..at + N].try_into().expect("the range has N bytes")
}
