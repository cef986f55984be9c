//! The promises of `docs/security.md`, each tried against the real processes.

mod blindness;
mod faults;
mod format_one;
mod hops;
mod leases;
mod overload;

use crate::harness::*;

fn file_id(person: &Person, path: &str) -> Value {
    let route = person.automation(&format!("documents/versions?path={path}"));
    person.keyed(&person.session()).get(&route).ok()["fileId"].take()
}
