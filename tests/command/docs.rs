//! Every `console` block of the manual runs, and prints what it shows.

use crate::support::*;

#[test]
fn the_manuals_sessions_run() {
    for page in [include_str!("../../README.md"), include_str!("../../docs/command.md")] {
        let desk = Desk::with("examples/metals.csv", include_bytes!("../../examples/metals.csv"));
        let blocks = page.split("```console").skip(1).map(|rest| rest.split_once("```").unwrap().0);
        let steps: Vec<_> = blocks.flat_map(|block| block.split("\n$ ").skip(1)).collect();
        assert!(!steps.is_empty());
        for step in steps {
            let (command, shown) = step.split_once('\n').unwrap_or((step, ""));
            let printed = desk.run(command);
            assert_eq!(printed.trim_end(), shown.trim_end(), "{command}");
        }
    }
}
