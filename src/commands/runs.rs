//! `leasehold runs`: review what was written, and put it back.

use anyhow::{Result, bail, ensure};
use chrono::DateTime;
use console::style;
use leasehold_authority::metadata::is_run_name;
use leasehold_client::Workspace;
use leasehold_crypto::DocumentPath;
use leasehold_proto::docs::{
    FileChange, ListRunsResponse, Run, ShowRunResponse, UndoClash, UndoRunRequest, UndoRunResponse,
};

use super::output::{Output, counted, inert, local_time, table};
use super::{caller, document};

#[derive(clap::Args)]
pub struct Runs {
    #[command(subcommand)]
    action: Option<Action>,
    /// How many runs to list
    #[arg(long, default_value_t = 20)]
    limit: u32,
    #[command(flatten)]
    output: Output,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Show what a run changed in each file
    Show {
        /// The run's id or name
        #[arg(value_parser = run_reference)]
        run: String,
    },
    /// Take back a run's writes, and keep everyone else's
    Undo(Undo),
}

#[derive(clap::Args)]
struct Undo {
    /// The run's id or name
    #[arg(value_parser = run_reference)]
    run: String,
    /// Undo only these files
    #[arg(value_name = "PATH", value_parser = document::path)]
    files: Vec<DocumentPath>,
    /// Show what would change, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Leave the files that clash as they are, and undo the rest
    #[arg(long)]
    skip_clashes: bool,
}

impl Runs {
    pub async fn run(self) -> Result<()> {
        let (workspace, unlocked) = caller::unlocked_workspace().await?;
        let work = async |workspace: Workspace| match self.action {
            None => list(&workspace, self.limit, self.output).await,
            Some(Action::Show { run }) => show(&workspace, &run, self.output).await,
            Some(Action::Undo(undo)) => undo.run(&workspace, self.output).await,
        };
        workspace.in_key_session(&unlocked.keys, work).await
    }
}

/// It goes into a URL's path, so it may hold nothing that a run's id or name cannot.
fn run_reference(text: &str) -> Result<String> {
    ensure!(is_run_name(text) && text.chars().any(|c| c != '.'), "`leasehold runs` lists ids and names");
    Ok(text.to_owned())
}

async fn list(workspace: &Workspace, limit: u32, output: Output) -> Result<()> {
    let route = workspace.automation_route(&format!("runs?limit={limit}"));
    let reply: ListRunsResponse = workspace.client.get(&route).await?;
    let row = |run: &Run| {
        let more = run.file_count - run.paths.len() as i64;
        let files =
            run.paths.join(", ") + &if more > 0 { format!(" and {more} more") } else { String::new() };
        let (id, name, key) = (run.id.clone(), run.name.clone().unwrap_or_default(), run.key_name.clone());
        [
            id,
            name,
            author(run),
            key,
            local_time(&run.started_at),
            duration(run),
            run.writes.to_string(),
            files,
        ]
    };
    let headings = ["RUN", "NAME", "WHO", "KEY", "STARTED", "TOOK", "WRITES", "FILES"];
    output.print(&reply, || table(headings, reply.runs.iter().map(row), "Nothing has been written yet."))
}

async fn show(workspace: &Workspace, run: &str, output: Output) -> Result<()> {
    let reply: ShowRunResponse =
        workspace.client.get(&workspace.automation_route(&format!("runs/{run}"))).await?;
    output.print(&reply, || {
        let heading = reply.run.iter().map(|run| {
            let title = style(format!("Run {}", inert(run.name.as_ref().unwrap_or(&run.id)))).bold();
            let (who, key, started) =
                (inert(&author(run)), inert(&run.key_name), local_time(&run.started_at));
            let (writes, files) = (counted(run.writes as usize, "write"), counted(reply.files.len(), "file"));
            format!(
                "{title}\n{who}, with key \"{key}\"\n{started}, for {}: {writes} to {files}",
                duration(run)
            )
        });
        heading.chain(reply.files.iter().map(render_file)).collect::<Vec<_>>().join("\n\n")
    })
}

impl Undo {
    async fn run(self, workspace: &Workspace, output: Output) -> Result<()> {
        let reply = match self.send(workspace, self.dry_run).await {
            // The error names the files; a preview shows the clashes themselves.
            Err(error) if error.code() == Some(leasehold_errors::Code::UndoConflict) => {
                let mut preview = self.send(workspace, true).await?;
                preview.files.retain(|file| !file.clashes.is_empty());
                output.print(&preview, || {
                    preview.files.iter().map(render_file).collect::<Vec<_>>().join("\n\n")
                })?;
                bail!(
                    "Nothing was undone, because of these clashes. Add --skip-clashes to undo the other files."
                );
            }
            reply => reply?,
        };
        output.print(&reply, || {
            let files = reply.files.iter().filter(|file| file.action != "unchanged").map(render_file);
            files.chain([self.conclusion(&reply)]).collect::<Vec<_>>().join("\n\n")
        })
    }

    async fn send(&self, workspace: &Workspace, dry_run: bool) -> leasehold_client::Result<UndoRunResponse> {
        let request = UndoRunRequest {
            run: self.run.clone(),
            dry_run: Some(dry_run),
            files: self.files.iter().map(DocumentPath::to_string).collect(),
            skip_clashes: Some(self.skip_clashes),
        };
        let route = workspace.automation_route(&format!("runs/{}/undo", self.run));
        let client = &workspace.client;
        client.json(client.write(leasehold_client::Method::POST, &route).json(&request)).await
    }

    fn conclusion(&self, reply: &UndoRunResponse) -> String {
        let count = |action: &str| reply.files.iter().filter(|file| file.action == action).count();
        let clashes = count("clash");
        let changed = counted(reply.files.len() - clashes - count("unchanged"), "file");
        let outcome = match &reply.undo_run {
            Some(name) => format!("Put back {changed}. To reverse this: leasehold runs undo {}", inert(name)),
            None if self.dry_run => format!("Would put back {changed}. Nothing was written."),
            None => "There was nothing to put back.".to_owned(),
        };
        match (clashes, self.skip_clashes) {
            (0, _) => outcome,
            (_, true) => format!("Skipped {} with clashes. {outcome}", counted(clashes, "file")),
            (_, false) => format!("Add --skip-clashes to leave out {}. {outcome}", counted(clashes, "file")),
        }
    }
}

fn render_file(file: &FileChange) -> String {
    let from = file.from_path.as_ref().map(|from| format!("{} -> ", inert(from))).unwrap_or_default();
    let mut lines =
        vec![style(format!("{} {from}{}", inert(&file.action), inert(&file.path))).bold().to_string()];
    lines.extend(file.summary.iter().map(|sentence| format!("  {}", inert(sentence))));
    lines.extend(file.clashes.iter().flat_map(render_clash));
    lines.extend(file.diff.lines().map(|line| {
        let styled = style(printable(line));
        match line.as_bytes().first() {
            Some(b'+') => styled.green(),
            Some(b'-') => styled.red(),
            Some(b'@') => styled.cyan(),
            _ => styled,
        }
        .to_string()
    }));
    lines.extend(
        file.truncated.then(|| style("(there is more, which is too long to show)").dim().to_string()),
    );
    lines.join("\n")
}

fn render_clash(clash: &UndoClash) -> Vec<String> {
    let place = clash.line.map(|line| format!("line {line}: ")).unwrap_or_default();
    let mut lines = vec![style(format!("  {place}{}", inert(&clash.reason))).yellow().to_string()];
    for (label, text) in [("before", &clash.before_run), ("the run", &clash.after_run), ("now", &clash.now)] {
        let Some(text) = text else { continue };
        let text = if text.is_empty() { "(nothing)" } else { text };
        lines.extend(text.lines().map(|line| format!("    {label:>7} | {}", printable(line))));
    }
    lines
}

/// A line of a document, in which only tabs may move the cursor.
fn printable(line: &str) -> String {
    line.split('\t').map(inert).collect::<Vec<_>>().join("\t")
}

fn author(run: &Run) -> String {
    run.email.clone().unwrap_or_else(|| "a former member".to_owned())
}

fn duration(run: &Run) -> String {
    let seconds = |time| DateTime::parse_from_rfc3339(time).map_or(0, |time| time.timestamp());
    let elapsed = seconds(&run.last_write_at).abs_diff(seconds(&run.started_at));
    humantime::format_duration(std::time::Duration::from_secs(elapsed)).to_string()
}
