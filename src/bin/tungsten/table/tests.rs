use std::fs;

use tungsten::testing::Rng;

use super::dialect::{ENDS_AT_ONCE, Parsed};
use super::masks::{Baseline, Masks};
use super::*;

/// Each row's text, and its first two values.
struct Collect(Vec<[Vec<u8>; 3]>);

impl RowSink for Collect {
    type Output = Self;

    fn take(&mut self, rows: &[Row<'_>]) -> Result<()> {
        for row in rows {
            if row.values[0] == b"reject" {
                return Err(row.reject("rejected".to_owned()));
            }
            self.0.push([row.text, row.values[0], row.values[1]].map(<[u8]>::to_vec));
        }
        Ok(())
    }

    fn finish(self) -> Result<Self> {
        Ok(self)
    }
}

/// The rows of each span, or the error without its folder.
fn scan(files: &[&[u8]], threads: usize) -> Result<Vec<Vec<[Vec<u8>; 3]>>, String> {
    let folder = tempfile::tempdir().unwrap();
    let inputs = files.iter().enumerate().map(|(index, bytes)| {
        let path = folder.path().join(format!("{index}.csv"));
        fs::write(&path, bytes).unwrap();
        Input::find(&path).unwrap()
    });
    let (inputs, options) = (
        inputs.collect::<Vec<_>>(),
        TableOptions { delimiter: Some(options::Delimiter::Byte(b',')), ..Default::default() },
    );
    let memory = MemoryManager::new(64 << 20);
    let resources = Resources {
        memory,
        threads,
        has_spare_thread: false,
        max_row: 1 << 20,
        cancel: CancelToken::new(),
        progress: ProgressBar::hidden(),
    };
    let spans = Table::open(&inputs, &options, &Mentions::new(["a"]), &resources, &resources.task())
        .and_then(|table| {
            let columns = [table.schema.column("1", Role::Value)?, table.schema.column("2", Role::Value)?];
            table.scan(&columns, |_, _| Ok(Collect(vec![])))
        });
    assert_eq!(resources.memory.used(), 0);
    let spans = spans.map_err(|error| error.to_string().replace(folder.path().to_str().unwrap(), ""))?;
    Ok(spans.into_iter().map(|span| span.0).collect())
}

fn noise(rng: &mut Rng, pieces: &[&str], count: usize) -> Vec<u8> {
    (0..count).flat_map(|_| rng.pick(pieces).bytes()).collect()
}

#[test]
fn all_kernels_find_the_same_bytes() {
    let mut rng = Rng::new(1);
    for _ in 0..2000 {
        let block = std::array::from_fn(|_| rng.pick(b",;\"\r\n\0a\xFF\xAC\x2D"));
        let bits = |set: &[u8]| (0..64).map(|at| u64::from(set.contains(&block[at])) << at).sum();
        let plain = Masks { delimiters: bits(b","), quotes: bits(b"\""), breaks: bits(b"\r\n") };
        assert_eq!((&Masks::of(&block, b','), &Masks::portable(&block, b',')), (&plain, &plain));
        #[cfg(target_arch = "x86_64")]
        if let Some(avx2) = masks::Avx2::detect() {
            assert_eq!(masks::Kernel::masks(avx2, &block, b','), plain);
        }
    }
}

#[test]
fn the_quick_parser_agrees_with_the_plain_one_or_declines() {
    let (mut rng, mut taken) = (Rng::new(2), 0);
    let pieces =
        ["abc,", "0123456789,", "\"a,b\",", "\"a\"\"b\",", ",", "\"\",", "some longer text,"].repeat(4);
    let pieces = [&pieces[..], &["\n", "\r\n", "\r", "\"", "\"x\"", "y"]].concat();
    for _ in 0..20_000 {
        let (bytes, dialect) =
            (noise(&mut rng, &pieces, 40), Dialect::from(rng.pick(&[Syntax::Csv(b','), Syntax::Tsv(b',')])));
        let wanted = bytes.len() % 12;
        let mut ends = [wanted + ENDS_AT_ONCE - 1, wanted].map(|len| vec![0; len]);
        if let Some(shape) = dialect.parse_quickly(Baseline, &bytes, &mut ends[0]) {
            assert_eq!(dialect.parse_plainly(&bytes, false, &mut ends[1]), Parsed::Row(shape));
            assert_eq!(ends[0][..wanted.min(shape.cells)], ends[1][..wanted.min(shape.cells)]);
            taken += usize::from(shape.len > 64);
        }
    }
    assert!(taken > 2000, "only {taken} rows of several blocks took the quick path");
}

#[test]
fn values_are_those_that_the_csv_crate_wrote() {
    let (mut rng, mut most_spans) = (Rng::new(3), 0);
    for _ in 0..60 {
        let ending =
            rng.pick(&[csv::Terminator::CRLF, csv::Terminator::Any(b'\n'), csv::Terminator::Any(b'\r')]);
        let mut writer = csv::WriterBuilder::new().terminator(ending).from_writer(vec![]);
        writer.write_record(["a", "b"]).unwrap();
        let cell = |rng: &mut Rng| {
            let count = rng.pick(&[0, 1, 3, 10, 10, 10, 5000]);
            noise(rng, &["x", "yz", ",", "\"", "\n", "\r\n", "k,v\n"], count)
        };
        let mut cells: Vec<_> = (0..rng.below(100)).map(|_| [cell(&mut rng), cell(&mut rng)]).collect();
        // A row of empty cells would print a warning.
        cells.retain(|row| !row.concat().is_empty());
        cells.iter().for_each(|row| writer.write_record(row).unwrap());
        let spans = scan(&[&writer.into_inner().unwrap()], 1 + rng.below(6)).unwrap();
        assert!(spans.iter().flatten().map(|row| &row[1..]).eq(cells.iter().map(|row| &row[..])));
        most_spans = most_spans.max(spans.len());
    }
    assert!(most_spans > 3);
}

#[test]
fn any_thread_count_gives_the_rows_or_the_error_of_one() {
    let (mut rng, mut outcomes) = (Rng::new(4), [0, 0]);
    let sound = ["1,2\n", "3,\"a\nb,c\nd,e\"\r\n", "\n", "5 \"in\",x\r", "\"\n7,8\n\",9\n"].repeat(12);
    let pieces = [&sound[..], &["\"", "1,2,3\n", "reject,0\n"]].concat();
    for _ in 0..150 {
        let file = |rng: &mut Rng| match rng.below(5) {
            0 => vec![],
            _ => [b"a,b\n".to_vec(), noise(rng, &pieces, 12)].concat(),
        };
        let files: Vec<_> = (0..1 + rng.below(3)).map(|_| file(&mut rng)).collect();
        let files: Vec<_> = files.iter().map(Vec::as_slice).collect();
        let sequential = scan(&files, 1).map(|spans| spans.concat());
        for threads in [2, 3, 7, 16] {
            assert_eq!(scan(&files, threads).map(|spans| spans.concat()), sequential);
        }
        outcomes[usize::from(sequential.is_ok())] += 1;
    }
    assert!(outcomes.iter().all(|&count| count > 20), "{outcomes:?}");
}

#[test]
fn a_guess_inside_quotes_is_dropped() {
    let file = format!("a,b\n1,\"{}\"\n2,3\n", "x,y\n".repeat(100));
    let spans = scan(&[file.as_bytes()], 4).unwrap();
    assert_eq!(spans.iter().map(Vec::len).collect::<Vec<_>>(), [2]);
}

#[test]
fn an_error_in_a_late_span_has_its_true_line() {
    let file = format!("a,b\n\n{}1,2,3\n", "1,\"x\r\ny\"\n".repeat(500));
    assert!(
        scan(&[file.as_bytes()], 5).unwrap_err().starts_with("\"/0.csv\", line 1003: the row has 3 cells")
    );
}
