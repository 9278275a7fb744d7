//! Rows that can be read, but that their author may have meant otherwise. Every row is checked.
//!
//! The reading stays as it is, since it may be the right one. A warning names the other reading's flag.
//! Only a row that repeats what is surely the header is left out.

use super::dialect::{Dialect, Parsed, Shape, Syntax};
use super::names::fold_name;
use super::{Schema, TableOptions, hints};

const APART: &str = "give the files one by one, not joined";
const TOTAL_LABELS: [&[u8]; 5] = [b"total", b"totals", b"grand total", b"sum", b"subtotal"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Doubt {
    QuotedTsv,
    UnquotedTsv,
    BackslashEscapes,
    SpaceBeforeQuote,
    Comment,
    EmptyRow,
    RepeatedHeader,
    RepeatedFirstRow,
    OtherFile,
    TotalsRow,
}

impl Doubt {
    pub fn message(self) -> String {
        let (cause, remedy) = match self {
            Self::QuotedTsv => (
                "a cell is quoted as in CSV, but TSV has no quoting",
                "read the quotes with --format csv, or confirm with --format tsv",
            ),
            Self::UnquotedTsv => (
                "quotes join several lines that could each be a row",
                "if the input is TSV, use --format tsv, or confirm with --format csv",
            ),
            Self::BackslashEscapes => (r#"\" is read as a backslash and a quote"#, hints::ESCAPE),
            Self::SpaceBeforeQuote => ("quotes after a space are read as text", hints::TRIM),
            Self::Comment => {
                ("a line that starts with # is read as a row", "skip such lines with --comment '#'")
            }
            Self::EmptyRow => {
                ("a row of empty cells is read as data", "drop such rows with --skip-empty-rows")
            }
            Self::RepeatedHeader => ("the header is repeated, and left out", APART),
            Self::RepeatedFirstRow => (
                "the header is repeated, and read as data",
                "leave it out with --header, or if the first row is data too, use --no-header",
            ),
            Self::OtherFile => {
                ("a byte-order mark starts another file, whose first row is read as data", APART)
            }
            Self::TotalsRow => {
                ("the last row looks like a total, and is read as data", "cut it off, as with `sed '$d'`")
            }
        };
        format!("{cause}; {remedy}")
    }
}

/// One thread's checks, and the first line at which each has found something since `found` was drained.
pub struct RowChecks<'a> {
    schema: &'a Schema,
    is_format_given: bool,
    /// The current input's header as it is written, and then with quotes round all cells or round none.
    headers: [Vec<u8>; 2],
    /// The lengths of `headers`, or `usize::MAX` if rows are not compared with them.
    header_lens: [usize; 2],
    /// The last line that started with a byte-order mark, or 0.
    pub marked_line: u64,
    pub found: Vec<(Doubt, u64)>,
}

impl<'a> RowChecks<'a> {
    pub fn new(schema: &'a Schema, options: &TableOptions) -> Self {
        let (is_format_given, headers, header_lens) =
            (options.format.is_some(), [vec![], vec![]], [usize::MAX; 2]);
        Self { schema, is_format_given, headers, header_lens, marked_line: 0, found: vec![] }
    }

    /// Starts on an input. It has its `own` header if its columns are not the schema's.
    pub fn start(&mut self, own: Option<&[u8]>) {
        self.marked_line = 0;
        let Some(header) = own.or(self.schema.header.as_deref()) else { return };
        let dialect = self.schema.dialect;
        let quote: &[u8] = if header.contains(&b'"') || !dialect.has_quoting() { b"" } else { b"\"" };
        let mut requoted = vec![];
        for name in self.schema.values(header) {
            requoted.extend([quote, &name, quote, &[dialect.delimiter()]].concat());
        }
        requoted.pop();
        self.headers = [header.to_vec(), requoted];
        // In a single column, a value may well equal the name.
        let has_columns = dialect.cells(header).nth(1).is_some();
        self.header_lens = self.headers.each_ref().map(|it| if has_columns { it.len() } else { usize::MAX });
    }

    /// Checks the row that `bytes` start with, and returns whether it is data. An ordinary row costs a few comparisons.
    #[inline(always)]
    pub fn check(&mut self, bytes: &[u8], shape: Shape, line: u64) -> bool {
        if shape.literal_quotes
            | (shape.inner_breaks > 0)
            | (shape.len + 1 == shape.cells)
            | (shape.len == self.header_lens[0])
            | (shape.len == self.header_lens[1])
            | (bytes[0] == b'#')
            | (line == self.marked_line)
            && let Some(doubt) = self.examine(bytes, shape, line == self.marked_line)
        {
            self.note(doubt, line);
            return doubt != Doubt::RepeatedHeader;
        }
        true
    }

    pub fn check_last_row(&mut self, text: &[u8], line: u64) {
        let dialect = self.schema.dialect;
        let label =
            dialect.cells(text).filter_map(|cell| dialect.value(cell).next()).next().unwrap_or_default();
        let label = label.strip_suffix(b":").unwrap_or(label).trim_ascii();
        if self.schema.width > 1 && TOTAL_LABELS.iter().any(|total| label.eq_ignore_ascii_case(total)) {
            self.note(Doubt::TotalsRow, line);
        }
    }

    fn note(&mut self, doubt: Doubt, line: u64) {
        if self.found.iter().all(|(known, _)| *known != doubt) {
            self.found.push((doubt, line));
        }
    }

    #[inline(never)]
    fn examine(&self, bytes: &[u8], shape: Shape, is_marked: bool) -> Option<Doubt> {
        let (dialect, text) = (self.schema.dialect, &bytes[..shape.len]);
        if dialect.syntax == Syntax::Lines {
            None
        } else if is_marked && self.schema.header.is_some() {
            let fold = |name: Vec<u8>| fold_name(&name);
            let is_header =
                self.schema.values(text).map(fold).eq(self.schema.values(&self.headers[0]).map(fold));
            Some(if is_header { Doubt::RepeatedHeader } else { Doubt::OtherFile })
        } else if self.header_lens.contains(&shape.len) && self.headers.iter().any(|header| header == text) {
            Some(if self.schema.is_confirmed { Doubt::RepeatedHeader } else { Doubt::RepeatedFirstRow })
        } else if shape.cells > 1 && shape.len + 1 == shape.cells {
            Some(Doubt::EmptyRow)
        } else if text.starts_with(b"# ") {
            Some(Doubt::Comment)
        } else if shape.literal_quotes {
            self.examine_quotes(bytes, shape)
        } else {
            let is_row = |line: &[u8]| memchr::memchr_iter(b'\t', line).count() + 1 == shape.cells;
            let is_tsv =
                dialect.syntax == Syntax::Csv(b'\t') && !self.is_format_given && shape.inner_breaks > 0;
            (is_tsv && text.split(|&byte| byte == b'\n').all(is_row)).then_some(Doubt::UnquotedTsv)
        }
    }

    /// Finds a dialect in which the row's literal quotes would all be in order.
    fn examine_quotes(&self, bytes: &[u8], shape: Shape) -> Option<Doubt> {
        let dialect = self.schema.dialect;
        let is_tidy = |other: Dialect| matches!(other.parse(bytes, true), Parsed::Row(row) if !row.literal_quotes && row.cells >= shape.cells);
        if !dialect.has_quoting() {
            let as_csv = Dialect { syntax: Syntax::Csv(dialect.delimiter()), ..dialect };
            let opens_cell = |at: usize| at == 0 || bytes[at - 1] == dialect.delimiter();
            let has_quoted_cell = memchr::memchr_iter(b'"', &bytes[..shape.len]).any(opens_cell);
            return (!self.is_format_given && has_quoted_cell && is_tidy(as_csv)).then_some(Doubt::QuotedTsv);
        }
        if is_tidy(Dialect { trim: true, ..dialect }) {
            return Some(Doubt::SpaceBeforeQuote);
        }
        is_tidy(Dialect { escape: dialect.escape.or(Some(b'\\')), ..dialect })
            .then_some(Doubt::BackslashEscapes)
    }
}
