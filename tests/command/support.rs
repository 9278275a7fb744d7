use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tempfile::TempDir;
use tungsten::testing::Rng;

/// A folder to run in.
pub struct Desk(TempDir);

impl Desk {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn with(name: &str, content: impl AsRef<[u8]>) -> Self {
        let desk = Self::new();
        desk.put(name, content);
        desk
    }

    /// `a.csv` and `b.csv`, of unequal size.
    pub fn with_halves(rows: &[[String; 3]]) -> Self {
        let (first, second) = rows.split_at(rows.len() / 3);
        let desk = Self::with("a.csv", to_csv(HEADER, first));
        desk.put("b.csv", to_csv(HEADER, second));
        desk
    }

    /// Runs a subcommand on some megabytes of rows, in memory and spilling, on one thread and on several.
    #[track_caller]
    pub fn under_every_budget(&self, command: &str, check: impl Fn(Vec<u8>)) {
        // With 2m, the second thread spills in the background.
        for (flags, threads, spills) in [
            ("1m --threads 1", 1, true),
            ("2m --threads 2", 1, true),
            ("8m --threads 2", 2, true),
            ("1g --threads 3", 3, false),
        ] {
            check(self.bytes(&format!("tungsten {command} --stats stats.json --memory {flags}")));
            assert_eq!((self.stat("threads"), self.stat("spills") > 0), (threads, spills), "{flags}");
        }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn put(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub fn get(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn list(&self, folder: &str) -> Vec<String> {
        let names = fs::read_dir(self.path(folder))
            .unwrap()
            .map(|entry| entry.unwrap().file_name().into_string().unwrap());
        let mut names: Vec<_> = names.collect();
        names.sort();
        names
    }

    /// What `--stats stats.json` wrote under `key`.
    pub fn stat(&self, key: &str) -> u64 {
        serde_json::from_str::<serde_json::Value>(&self.get("stats.json")).unwrap()[key].as_u64().unwrap()
    }

    /// A shell that runs `script` here, with our `tungsten` on its path.
    pub fn shell(&self, script: &str) -> Command {
        let ours = Path::new(env!("CARGO_BIN_EXE_tungsten")).parent().unwrap();
        let mut shell = Command::new("bash");
        shell.args(["-e", "-o", "pipefail", "-c", script]).current_dir(&self.0).stdin(Stdio::null());
        shell.env("PATH", format!("{}:{}", ours.display(), std::env::var("PATH").unwrap()));
        shell
    }

    #[track_caller]
    pub fn bytes(&self, script: &str) -> Vec<u8> {
        let output = self.shell(script).output().unwrap();
        assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
        output.stdout
    }

    #[track_caller]
    pub fn run(&self, script: &str) -> String {
        String::from_utf8(self.bytes(script)).unwrap()
    }

    /// Asserts the exit status, and that the message has each of the `phrases`.
    #[track_caller]
    pub fn fails(&self, script: &str, status: i32, phrases: &[&str]) {
        let output = self.shell(script).output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.code(), Some(status), "{script}: {message}");
        assert!(
            phrases.iter().all(|phrase| message.contains(phrase)) && !message.contains('\x1b'),
            "{message}"
        );
    }
}

/// Rows of an id, a key and a note, which needs quotes now and then.
pub fn orders(count: usize) -> Vec<[String; 3]> {
    let mut rng = Rng::new(count as u64);
    let notes = ["plain and rather long, to fill some pages", "two\nlines", "a 5\" nail", "", "é,ü"];
    let mut row = |id: usize| {
        let key = format!("{}{}", rng.pick(&["k", "k", "k,", "\"k"]), rng.below(count / 4 + 1));
        [id.to_string(), key, rng.pick(&notes).repeat(3)]
    };
    (0..count).map(&mut row).collect()
}

pub fn to_csv<'a>(header: &[&str], rows: impl IntoIterator<Item = &'a [String; 3]>) -> Vec<u8> {
    let mut writer = csv::Writer::from_writer(vec![]);
    writer.write_record(header).unwrap();
    rows.into_iter().for_each(|row| writer.write_record(row).unwrap());
    writer.into_inner().unwrap()
}

pub const HEADER: &[&str] = &["id", "key", "note"];

/// A manifest of these keys, which lack their closing brace, with a true checksum.
pub fn sealed(open: &str) -> String {
    format!("{open},\n  \"crc32\": {}\n}}\n", crc32fast::hash(open.as_bytes()))
}
