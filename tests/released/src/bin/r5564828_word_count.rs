//! Counts the words of a file of any size: `word_count FILE [BUDGET_IN_MIB]`.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Write};

use tungsten::{Aggregator, Count, MemoryManager};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = std::env::args_os().skip(1);
    let path = arguments.next().ok_or("usage: word_count FILE [BUDGET_IN_MIB]")?;
    let mebibytes: u32 = arguments.next().map_or(Ok(64), |text| text.to_string_lossy().parse())?;
    let task = MemoryManager::new((mebibytes as usize) << 20).task();

    let mut counts = Aggregator::new(&task, Count)?;
    let (mut file, mut text) = (BufReader::with_capacity(1 << 16, File::open(path)?), vec![]);
    loop {
        // The last word waits for the next read, which may continue it. So lines can be of any length.
        let (read, waiting) = (file.fill_buf()?.len(), text.len());
        text.extend(file.buffer());
        file.consume(read);
        let last_space = text[waiting..].iter().rposition(u8::is_ascii_whitespace);
        let whole = if read == 0 { text.len() } else { last_space.map_or(0, |at| waiting + at) };
        let words = text[..whole].split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
        counts.write_batch(words.map(|word| (word, "")))?;
        text.drain(..whole);
        if read == 0 {
            break;
        }
    }

    let (mut counts, mut out) = (counts.finish()?, BufWriter::new(io::stdout().lock()));
    while let Some((word, count)) = counts.next_pair()? {
        out.write_all(word)?;
        writeln!(out, "\t{}", Count::decode(count)?)?;
    }
    Ok(out.flush()?)
}
