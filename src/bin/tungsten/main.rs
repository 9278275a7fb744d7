//! The `tungsten` command: tables larger than memory, on the library's public API.

mod advise;
mod aggregate;
mod case;
mod date;
mod failure;
mod hardware;
mod inspect;
mod interrupt;
mod job;
mod join;
mod keys;
mod manifest;
mod missing;
mod notation;
mod number;
mod order;
mod output;
mod pair_buffer;
mod parts;
mod read;
mod refusal;
mod shuffle;
mod size;
mod sort;
mod split;
mod stage;
mod stats;
mod table;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use job::{Job, JobOptions};

/// Sort, aggregate, join, split and shuffle tables larger than memory, inside a memory limit that holds
#[derive(Debug, Parser)]
#[command(name = "tungsten", version, max_term_width = 110)]
#[command(
    after_help = "Examples:\n  tungsten sort orders.csv -k total:num:desc -o sorted.csv --memory 256m\n  \
    tungsten aggregate orders.csv -k customer --count --sum total\n  \
    tungsten join orders.csv customers.csv -k customer=id --left\n  \
    tungsten split orders.csv -k country --by-value -o countries"
)]
struct Arguments {
    #[command(subcommand)]
    command: Command,

    #[command(flatten)]
    job: JobOptions,
}

#[derive(Debug, clap::Subcommand)]
enum Command {
    Sort(sort::Sort),
    Aggregate(aggregate::Aggregate),
    Join(join::Join),
    Split(split::Split),
    Shuffle(shuffle::Shuffle),
    Read(read::Read),
    Inspect(inspect::Inspect),
    Advise(advise::Advise),
    /// Print what was detected of this machine, and the sizes derived from it
    Hardware,
    /// Print a script that completes this command's arguments in a shell
    #[command(after_help = "Example:\n  source <(tungsten completions bash)")]
    Completions {
        shell: clap_complete::Shell,
    },
}

fn print_completions(shell: clap_complete::Shell, job: Job) -> anyhow::Result<()> {
    let (mut script, mut output) = (vec![], output::OutputFile::create(None, false)?);
    clap_complete::generate(shell, &mut Arguments::command(), "tungsten", &mut script);
    output.write(&script)?;
    job.write_stats(&mut stats::Stats::of_output(output.commit()?))
}

fn main() -> ExitCode {
    tungsten::internal::return_large_heap_blocks();
    let arguments = match Arguments::try_parse() {
        Ok(arguments) => arguments,
        Err(help) if !help.use_stderr() => help.exit(),
        Err(error) => {
            failure::say(&error.to_string());
            return ExitCode::from(2);
        }
    };
    let outcome = Job::new(arguments.job).and_then(|job| match arguments.command {
        Command::Sort(command) => command.run(job),
        Command::Aggregate(command) => command.run(job),
        Command::Join(command) => command.run(job),
        Command::Split(command) => command.run(job),
        Command::Inspect(command) => command.run(job),
        Command::Advise(command) => command.run(job),
        Command::Hardware => hardware::run(job),
        Command::Completions { shell } => print_completions(shell, job),
        Command::Shuffle(command) => command.run(job),
        Command::Read(command) => command.run(job),
    });
    interrupt::resume();
    outcome.map_or_else(|error| failure::report(&error), |()| ExitCode::SUCCESS)
}
