//! Why a cell or a row is refused, and whether another attempt at the job could take it.

const SHOWN_BYTES: usize = 60;

#[derive(Debug, thiserror::Error)]
#[error("{problem}")]
pub struct Refusal {
    /// The cause, and then the remedy.
    pub problem: String,
    pub retry: Option<Retry>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Retry {
    /// The row is over one thread's limit, which is higher with fewer threads.
    OnOneThread,
    /// The first rows did not show how the column is written, and all of its cells together may.
    AfterSurvey,
}

impl Refusal {
    /// `problem` goes on from the cell as its subject, as in "is not a number".
    pub fn of_cell(cell: &[u8], column: &str, problem: &str) -> Self {
        let shown = String::from_utf8_lossy(&cell[..cell.len().min(SHOWN_BYTES)]);
        format!("{shown:?} in column {column:?} {problem}").into()
    }

    pub fn retry(self, retry: Retry) -> Self {
        Self { retry: Some(retry), ..self }
    }
}

impl From<String> for Refusal {
    fn from(problem: String) -> Self {
        Self { problem, retry: None }
    }
}
