//! Every route and tool against every kind of caller. The rows come from the served OpenAPI document, so
//! a new door cannot be left out, and a change of policy shows as a change to the committed matrix.

mod callers;
mod door;
mod rpcs;

use std::fmt::Write;

use self::callers::{Reach, World};
use self::door::Door;
use crate::harness::*;

const LEGEND: &str = "\
ok   let through: a success, or a conflict with what is stored
key  401 KEY_SESSION_EXPIRED
ws   404, as for a workspace that does not exist
Any other cell is the HTTP status. A tool refuses over MCP exactly as it does over REST.
";

#[test]
fn each_caller_gets_what_the_matrix_says() {
    let stack = Stack::private();
    let world = World::new(&stack);
    let (public, doors) = Door::all(&stack.api().get("/api/v1/openapi.json").ok(), &world.names);
    let mut rows = vec![String::new(); doors.len()];
    let mut heading = String::new();
    let mut legend = LEGEND.to_owned() + "\n";
    let mut faults = Vec::new();

    let before = world.contents();
    for caller in &world.callers {
        write!(heading, "{:5}", caller.name).unwrap();
        writeln!(legend, "{:5}{}", caller.name, caller.description).unwrap();
        for (door, row) in doors.iter().zip(&mut rows) {
            let cell = door.knock(&caller.api);
            let allowed = match caller.reach {
                Reach::Nothing => cell == "401",
                Reach::Itself => cell != "ok" || door.concerns_only_the_caller(),
                Reach::Reads | Reach::Writes => !cell.starts_with('5'),
            };
            if !allowed {
                faults.push(format!("{} got {cell} at {door}", caller.description));
            }
            write!(row, "{cell:5}").unwrap();
        }
        if caller.reach != Reach::Writes {
            assert_eq!(world.contents(), before, "{} changed something", caller.description);
        }
    }

    let mut matrix = legend;
    for (index, (door, row)) in doors.iter().zip(&rows).enumerate() {
        if index % 30 == 0 {
            writeln!(matrix, "\n{}", heading.trim_end()).unwrap();
        }
        writeln!(matrix, "{row}{door}").unwrap();
    }
    write!(matrix, "\nThese take no credential:\n{}", public.join("\n")).unwrap();
    insta::assert_snapshot!("routes", matrix);
    assert_eq!(faults, Vec::<String>::new());
}
