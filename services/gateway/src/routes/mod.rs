//! The route table: every HTTP route but the console's files, one topic a module.

mod accounts;
mod assets;
mod connections;
mod documents;
mod history;
mod issuer;
mod keys;
mod members;
mod records;
mod selection;
mod status;
mod sync;
mod web_push;

use crate::route::Route;
use crate::{family, tools};

pub fn all() -> Vec<Route> {
    let mut routes = Vec::new();
    routes.extend(status::routes());
    routes.extend(accounts::routes());
    routes.extend(members::routes());
    routes.extend(connections::routes());
    routes.extend(issuer::routes());
    routes.extend(keys::routes());
    routes.extend(documents::routes());
    routes.extend(history::routes());
    routes.extend(sync::routes());
    routes.extend(web_push::routes());
    routes.extend(records::routes());
    routes.extend(selection::routes());
    routes.extend(assets::routes());
    routes.extend(tools::all().iter().flat_map(family::routes));
    routes
}
