//! How a command reports: sentences for a person, or one JSON value for a script.

use std::io::{ErrorKind, Write};
use std::time::Duration;

use anyhow::{Context, Result};
use chrono::{DateTime, Local, TimeDelta, Utc};
use serde::Serialize;

#[derive(clap::Args, Clone, Copy)]
pub struct Output {
    /// Print the result as JSON
    #[arg(long, global = true)]
    pub json: bool,
}

impl Output {
    pub fn print(self, value: &impl Serialize, text: impl FnOnce() -> String) -> Result<()> {
        let report = if self.json { serde_json::to_string_pretty(value)? } else { text() };
        match writeln!(std::io::stdout(), "{report}") {
            // The reader, such as `head`, has seen enough.
            Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
            written => Ok(written?),
        }
    }
}

/// Rows under their headings, in columns, or `when_empty` if there are none.
pub fn table<const N: usize>(
    headings: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
    when_empty: &str,
) -> String {
    let mut lines = vec![headings.map(str::to_owned)];
    lines.extend(rows.into_iter().map(|row| row.map(|cell| inert(&cell))));
    if lines.len() == 1 {
        return when_empty.to_owned();
    }
    let width = |column: usize| lines.iter().map(|line| console::measure_text_width(&line[column])).max();
    let widths: [usize; N] = std::array::from_fn(|column| width(column).unwrap_or(0));
    let render = |line: &[String; N]| {
        let pad = |(cell, width): (&String, usize)| {
            console::pad_str(cell, width, console::Alignment::Left, None).into_owned()
        };
        line.iter().zip(widths).map(pad).collect::<Vec<_>>().join("  ").trim_end().to_owned()
    };
    lines.iter().map(render).collect::<Vec<_>>().join("\n")
}

/// Other people's text, with nothing left in it that a terminal would obey.
pub fn inert(text: &str) -> String {
    text.replace(char::is_control, "\u{fffd}")
}

/// An RFC 3339 time in this machine's zone, to the minute.
pub fn local_time(time: &str) -> String {
    match DateTime::parse_from_rfc3339(time) {
        Ok(time) => time.with_timezone(&Local).format("%Y-%m-%d %H:%M").to_string(),
        Err(_) => inert(time),
    }
}

pub fn local_time_or_never(time: &Option<String>) -> String {
    time.as_deref().map_or_else(|| "never".to_owned(), local_time)
}

/// The RFC 3339 time that is `duration` from now.
pub fn time_after(duration: Duration) -> Result<String> {
    let time = TimeDelta::from_std(duration).ok().and_then(|delta| Utc::now().checked_add_signed(delta));
    Ok(time.context("That duration is too long.")?.to_rfc3339())
}

/// Such as "1 file" or "2 files".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
