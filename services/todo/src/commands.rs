//! Turns the flat commands of the wire into the planner's, refusing arguments that do not belong.

use leasehold_errors::{Error, Result};
use leasehold_markdown::{is_ref, kanban, todo};
use leasehold_proto::todo::{CardCommand, ItemCommand};

const MAX_COMMANDS: usize = 100;

pub fn for_items(commands: &[ItemCommand], expected_revision: Option<i64>) -> Result<Vec<todo::Command>> {
    each(
        commands,
        |ItemCommand { op, mut item, mut title, mut body, mut section, mut done, mut position }| {
            let mut target = || target(required("item", &mut item)?, expected_revision);
            let command = match op.as_str() {
                "create" => todo::Command::Create {
                    title: required("title", &mut title)?,
                    body: body.take(),
                    section: section.take(),
                },
                "update" => todo::Command::Update { item: target()?, title: title.take(), body: body.take() },
                "set_done" => todo::Command::SetDone { item: target()?, done: required("done", &mut done)? },
                "reorder" => todo::Command::Reorder {
                    item: target()?,
                    position: index(required("position", &mut position)?)?,
                },
                "initialize_ids" => todo::Command::InitializeIds,
                _ => {
                    return Err(Error::invalid(
                        "op must be create, update, set_done, reorder or initialize_ids.",
                    ));
                }
            };
            let left = [item.and(Some("item")), title.and(Some("title")), body.and(Some("body"))];
            refuse_unused(
                &op,
                left.into_iter().chain([
                    section.and(Some("section")),
                    done.and(Some("done")),
                    position.and(Some("position")),
                ]),
            )?;
            Ok(command)
        },
    )
}

pub fn for_cards(commands: &[CardCommand], expected_revision: Option<i64>) -> Result<Vec<kanban::Command>> {
    each(commands, |CardCommand { op, mut card, mut lane, mut title, mut body, mut position }| {
        let mut target = || target(required("card", &mut card)?, expected_revision);
        let mut named_lane = || required("lane", &mut lane);
        let command = match op.as_str() {
            "create" => kanban::Command::Create {
                lane: named_lane()?,
                title: required("title", &mut title)?,
                body: body.take(),
            },
            "update" => kanban::Command::Update { card: target()?, title: title.take(), body: body.take() },
            "move" => kanban::Command::Move {
                card: target()?,
                lane: named_lane()?,
                position: position.take().map(index).transpose()?,
            },
            "archive" => kanban::Command::Archive { card: target()? },
            _ => return Err(Error::invalid("op must be create, update, move or archive.")),
        };
        let left = [card.and(Some("card")), lane.and(Some("lane")), title.and(Some("title"))];
        refuse_unused(&op, left.into_iter().chain([body.and(Some("body")), position.and(Some("position"))]))?;
        Ok(command)
    })
}

/// Says which of several commands an error is about.
pub fn in_batch(mut error: Error, position: usize, commands: usize) -> Error {
    if commands == 1 {
        return error;
    }
    error.message = format!("commands[{position}] was refused, so none was applied. {}", error.message);
    error.detail("command", position)
}

fn each<W: Clone, C>(commands: &[W], convert: impl Fn(W) -> Result<C>) -> Result<Vec<C>> {
    if !(1..=MAX_COMMANDS).contains(&commands.len()) {
        return Err(Error::invalid(format!("commands must hold from 1 to {MAX_COMMANDS} commands.")));
    }
    let convert =
        |(position, command)| convert(command).map_err(|error| in_batch(error, position, commands.len()));
    commands.iter().cloned().enumerate().map(convert).collect()
}

fn required<T>(name: &str, argument: &mut Option<T>) -> Result<T> {
    argument.take().ok_or_else(|| Error::invalid(format!("This op needs {name}.")))
}

fn refuse_unused<'a>(op: &str, left: impl Iterator<Item = Option<&'a str>>) -> Result<()> {
    left.flatten()
        .next()
        .map_or(Ok(()), |name| Err(Error::invalid(format!("{op} takes no {name}. Leave it out."))))
}

/// A ref is its own precondition. An id says nothing of what the caller saw, so it needs the revision.
fn target(item: String, expected_revision: Option<i64>) -> Result<String> {
    if is_ref(&item) || expected_revision.is_some() {
        return Ok(item);
    }
    Err(Error::invalid(
        "That is not a ref. Pass the ref from a read, or an id together with expectedRevision.",
    ))
}

fn index(position: i32) -> Result<usize> {
    position.try_into().map_err(|_| Error::invalid("position counts from 0, and cannot be negative."))
}
