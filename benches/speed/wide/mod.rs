//! The other routes, tools and commands, in a usual workspace and in one ten times its size.

mod accounts;
mod commands;
pub mod documents;
mod records;
mod table;
mod tools;

pub use table::Table;

use crate::doors::{self, Door};
use crate::harness::Stack;

const CALLS: usize = 30;

pub fn run(stack: &Stack) {
    let (table, by_door) = (Table::new(), Table::new());
    for size in [1000, 10_000] {
        let person = stack.person();
        documents::sync(&table, &person, size);
        documents::routes(&table, &person, 0);
        documents::runs(&table, &person, size / 10);
        records::run(&table, &person, size);
        let stdio =
            |connection: &_| by_door.runtime.block_on(Door::stdio(doors::stdio_of(&person, connection)));
        for open in [&Door::mcp as tools::Opener, &Door::rest, &stdio] {
            tools::lists(&by_door, &person, open, size / 20);
            tools::workspace(&by_door, &person, open, size);
        }
        person.write("list.md", "- [ ] Book the van\n");
        person.sync();
        accounts::run(&table, &person);
        commands::run(&table, stack, &person);
    }
    table.print(&["usual", "ten times"]);
    by_door.print(&["usual: HTTP MCP", "REST", "stdio", "ten times: HTTP", "REST", "stdio"]);
}
