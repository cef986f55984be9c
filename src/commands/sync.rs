//! `leasehold sync`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use leasehold_client::Vault;
use leasehold_client::sync::{Action, Change, Folder, Options, Progress, Report, SyncError};
use leasehold_crypto::{DocumentPath, PathError};

use super::caller;
use super::output::{Output, inert};
use super::secret::PASSPHRASE;

/// More changes than this are counted, not listed.
const MOST_LISTED: usize = 20;

const VERBS: [(Action, &str, &str); 8] = [
    (Action::Upload, "upload", "uploaded"),
    (Action::Download, "download", "downloaded"),
    (Action::Merge, "merge", "merged"),
    (Action::Move, "move", "moved"),
    (Action::Rename, "rename", "renamed"),
    (Action::Delete, "delete", "deleted"),
    (Action::Trash, "trash", "trashed"),
    (Action::Conflict, "conflict", "in conflict"),
];

#[derive(clap::Args)]
pub struct Sync {
    /// The folder. It is made if it does not exist
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// Keep running, and sync whenever either side changes
    #[arg(long)]
    watch: bool,
    /// List what would change, and change nothing
    #[arg(long, conflicts_with = "watch")]
    dry_run: bool,
    /// Also sync this dot-file or dot-folder, such as .obsidian/snippets (repeatable)
    #[arg(long, value_name = "PATH", value_parser = included_path)]
    include: Vec<DocumentPath>,
    /// Send deletions even if they empty the folder or take most of it
    #[arg(long)]
    allow_deletes: bool,
    /// The server was restored from a backup: send newer files again, and delete nothing
    #[arg(long)]
    after_restore: bool,
    #[command(flatten)]
    output: Output,
}

fn included_path(text: &str) -> Result<DocumentPath, PathError> {
    DocumentPath::parse(text.trim_start_matches("./").trim_end_matches('/'))
}

impl Sync {
    pub async fn run(self) -> Result<()> {
        let Sync { folder, watch, dry_run, include, allow_deletes, after_restore, output } = self;
        let workspace = caller::workspace().await?;
        // Said before the prompt, where a mistyped name can still be stopped.
        let new_folder = match folder.try_exists() {
            Ok(false) => Some(inert(&std::path::absolute(&folder)?.to_string_lossy())),
            _ => None,
        };
        if let Some(name) = &new_folder {
            eprintln!(
                "{name} does not exist. Syncing creates it, and downloads the whole workspace into it."
            );
        }
        let passphrase = PASSPHRASE.read()?;
        let options = Options { include, dry_run, allow_deletes, after_restore };
        let opening = tokio::task::spawn_blocking(move || Folder::open(&folder, options));
        let keyring = workspace.unlock(&passphrase).await?.keyring;
        drop(passphrase);
        let (vault, mut folder) = (Vault::new(workspace, keyring), opening.await??);

        let bar = Bar::new();
        let progress = |progress| bar.show(progress);
        if watch {
            let mut log = WatchLog { output, warned: BTreeMap::new(), problem: None, in_step: false };
            let on_sync = |report, error: Option<&SyncError>| {
                bar.hide();
                log.tell(report, error);
            };
            let stopped = leasehold_runtime::stop_signal()?;
            let ended = tokio::select! {
                Err(error) = folder.watch(&vault, &progress, on_sync) => Err(error.into()),
                () = stopped => Ok(()),
            };
            bar.hide();
            return ended;
        }
        let report = folder.sync(&vault, &progress).await;
        bar.hide();
        let report = report?;
        let created = new_folder.filter(|_| !dry_run).map(|name| format!("\nCreated the folder {name}."));
        output.print(&report, || describe(&report, dry_run) + &created.unwrap_or_default())?;
        let failed = report.failed.len();
        ensure!(failed == 0, "{failed} could not be synced. Fix what is listed, and sync again.");
        Ok(())
    }
}

/// Drawn on a terminal only, and only while files are moving.
struct Bar(ProgressBar);

impl Bar {
    fn new() -> Bar {
        let style = ProgressStyle::with_template("{bar:40} {human_pos}/{human_len} files")
            .expect("the template is valid");
        Bar(ProgressBar::with_draw_target(None, ProgressDrawTarget::stderr()).with_style(style))
    }

    fn show(&self, progress: Progress) {
        if self.0.is_finished() {
            self.0.reset();
        }
        self.0.set_length(progress.total);
        self.0.set_position(progress.done);
    }

    fn hide(&self) {
        self.0.finish_and_clear();
    }
}

/// Says each thing once, however many syncs it lasts for.
struct WatchLog {
    output: Output,
    warned: BTreeMap<String, String>,
    problem: Option<String>,
    in_step: bool,
}

impl WatchLog {
    fn tell(&mut self, mut report: Report, error: Option<&SyncError>) {
        let last_problem = std::mem::replace(&mut self.problem, error.map(|error| inert(&error.to_string())));
        let warnings =
            report.skipped.iter().chain(&report.failed).map(|(path, why)| (path.clone(), why.clone()));
        let warned = std::mem::replace(&mut self.warned, warnings.collect());
        for warnings in [&mut report.skipped, &mut report.failed] {
            warnings.retain(|path, why| warned.get(path) != Some(why));
        }
        let caught_up = !std::mem::replace(&mut self.in_step, error.is_none()) && self.in_step;
        if caught_up || !report.changes.is_empty() || !report.skipped.is_empty() || !report.failed.is_empty()
        {
            let time = chrono::Local::now().format("%H:%M:%S");
            // A closed terminal is no reason to stop syncing.
            let _ = self.output.print(&report, || format!("{} ({time})", describe(&report, false)));
        }
        if let Some(problem) = self.problem.as_ref().filter(|problem| last_problem.as_ref() != Some(problem))
        {
            eprintln!("{problem}\nStill watching.");
        }
    }
}

fn describe(report: &Report, dry_run: bool) -> String {
    let mut lines = Vec::new();
    if report.restored {
        lines.push(
            "The server was restored from a backup. Newer files from this folder go back to it.".to_owned(),
        );
    }
    let list_all = dry_run || report.changes.len() <= MOST_LISTED;
    let listed = report.changes.iter().filter(|change| list_all || change.action == Action::Conflict);
    lines.extend(listed.map(describe_change));
    lines.extend(report.skipped.iter().map(|(path, why)| format!("skipped   {path}: {why}")));
    lines.extend(report.failed.iter().map(|(path, why)| format!("failed    {path}: {why}")));

    let counts = VERBS.iter().map(|(action, _, done)| (report.count(*action), *done));
    let counts = counts.chain([(report.skipped.len(), "skipped"), (report.failed.len(), "failed")]);
    let counts: Vec<_> =
        counts.filter(|(count, _)| *count > 0).map(|(count, done)| format!("{count} {done}")).collect();
    lines.push(match (counts.is_empty(), dry_run) {
        (true, _) => "Up to date.".to_owned(),
        (false, true) => format!("Dry run, so nothing was changed. Would be: {}.", counts.join(", ")),
        (false, false) => format!("Synced: {}.", counts.join(", ")),
    });
    lines.iter().map(|line| inert(line)).collect::<Vec<_>>().join("\n")
}

fn describe_change(Change { action, path, to }: &Change) -> String {
    let verb = VERBS.iter().find(|(known, ..)| known == action).map_or("", |(_, verb, _)| verb);
    match (action, to) {
        (Action::Conflict, Some(copy)) => {
            format!("{verb:<9} {path}: both versions were kept. Yours is now {copy}")
        }
        (_, Some(to)) => format!("{verb:<9} {path} -> {to}"),
        (_, None) => format!("{verb:<9} {path}"),
    }
}
