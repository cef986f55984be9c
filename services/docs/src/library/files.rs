//! What records and boards share as files: their names, their versions and the times of a write.

use leasehold_authority::Permit;
use leasehold_crypto::DocumentPath;
use leasehold_errors::{Error, Result};
use leasehold_proto::rfc3339;
use leasehold_store::{File, Written};
use uuid::Uuid;

use super::words;
use crate::documents::expect_version;
use crate::{Docs, arguments};

const MAX_SLUG_BYTES: usize = 60;

/// Dot-folders hold trash and settings, which Obsidian does not show either.
pub fn is_shown(path: &DocumentPath, extension: &str) -> bool {
    let path = path.as_str();
    path.rsplit_once('.').is_some_and(|(_, found)| found.eq_ignore_ascii_case(extension))
        && !path.split('/').any(|segment| segment.starts_with('.'))
}

/// The file's name without its extension, which is its title unless it states one.
pub fn stem(path: &DocumentPath) -> &str {
    let name = path.as_str().rsplit('/').next().unwrap_or_default();
    name.rsplit_once('.').map_or(name, |(stem, _)| stem)
}

/// A name that is valid on every system. Its tail keeps it clear of other files, even deleted or hidden ones.
pub fn new_path(folder: &str, title: &str, id: Uuid, extension: &str) -> Result<DocumentPath> {
    let folded = words::fold(title);
    let words: Vec<_> =
        folded.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let slug = words.join("-");
    let name = format!(
        "{}-{:08x}",
        slug[..slug.floor_char_boundary(MAX_SLUG_BYTES)].trim_end_matches('-'),
        id.as_fields().0
    );
    arguments::path(&format!("{folder}{}.{extension}", name.trim_start_matches('-')))
}

pub fn check_version(file: &std::sync::Arc<File>, expected: Option<i64>) -> Result<()> {
    expect_version(&file.path, Some(file), expected.or(Some(file.version))).map_err(|conflict| Error {
        message: format!(
            "It is now at version {}. Read it again, then send that as expected_version.",
            file.version
        ),
        ..conflict
    })
}

/// A plan cannot know when it will land, so it leaves that time blank, in a replayed reply too.
pub async fn fill_in_times<R>(
    docs: &Docs,
    permit: &Permit,
    written: &Written<R>,
    times: [&mut String; 2],
) -> Result<()> {
    if times.iter().all(|time| !time.is_empty()) {
        return Ok(());
    }
    let landed_at = match written.files.first() {
        Some(file) => file.updated_at,
        None => {
            let landing = sqlx::query_scalar!(
                r#"SELECT coalesce(min(changed_at), now()) AS "at!" FROM docs.changes WHERE workspace_id = $1 AND cursor = $2"#,
                permit.workspace(),
                written.cursor
            );
            landing.fetch_one(docs.store.database()).await?
        }
    };
    times.into_iter().filter(|time| time.is_empty()).for_each(|time| *time = rfc3339(landed_at));
    Ok(())
}
