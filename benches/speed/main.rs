//! Times a real stack with default settings. `docs/performance.md` gives the method and the results.
//!
//!     cargo bench --bench speed                beside the peers (needs Node and ripgrep)
//!     cargo bench --bench speed -- Tick gRPC   only the jobs and contestants with these words
//!     cargo bench --bench speed -- wide        the other routes, tools and commands, at two sizes
//!     cargo bench --bench speed -- scale       100,000 documents, a million versions, 1,000 workspaces
//!     cargo bench --bench speed -- neighbours  one workspace beside a flooded one
//!     cargo bench --bench speed -- soak        1,000 connections for ten minutes

mod doors;
#[allow(dead_code, unused_imports, reason = "the benchmarks use only part of it")]
#[path = "../../tests/e2e/harness/mod.rs"]
mod harness;
mod inputs;
mod lists;
mod load;
mod memory;
mod scale;
mod side_by_side;
mod timing;
mod wide;

use harness::Stack;

fn main() {
    let asked: Vec<String> =
        std::env::args().skip(1).filter(|argument| !argument.starts_with("--")).collect();
    // The harness logs at debug level for its leak tests. This is the default.
    let stack = Stack::private_with(&[("LEASEHOLD_LOG_LEVEL", "warn")]);
    match asked.first().map(String::as_str) {
        Some("wide") => wide::run(&stack),
        Some("neighbours") => load::neighbours(&stack),
        Some("soak") => load::soak(&stack),
        Some("scale") => scale::run(&stack),
        job => side_by_side::run(&stack, job.unwrap_or_default(), asked.get(1).map_or("", String::as_str)),
    }
}
