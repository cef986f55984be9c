//! Checks on the fields that several calls take.

use chrono::{DateTime, Datelike, Utc};
use leasehold_errors::{Code, Error, Result};
use uuid::Uuid;

const MAX_NAME_CHARACTERS: usize = 100;
const MAX_EMAIL_BYTES: usize = 254;

pub fn no_such(thing: &str) -> Error {
    Error::new(Code::NotFound, format!("No such {thing}."))
}

/// A malformed id names nothing, so it gets the answer that an unknown one gets.
pub fn id(text: &str, thing: &str) -> Result<Uuid> {
    text.parse().map_err(|_| no_such(thing))
}

pub fn email(text: &str) -> Result<String> {
    let email = text.trim().to_lowercase();
    let unsafe_in_a_shell_or_page =
        |c: char| c.is_whitespace() || c.is_control() || "<>()\\,;:\"`$|&".contains(c);
    let well_formed = email
        .split_once('@')
        .is_some_and(|(person, domain)| !person.is_empty() && !domain.is_empty() && !domain.contains('@'));
    if !well_formed || email.len() > MAX_EMAIL_BYTES || email.contains(unsafe_in_a_shell_or_page) {
        return Err(Error::invalid("email must be an address such as me@example.org."));
    }
    Ok(email)
}

pub fn name(given: Option<&str>, default: &str) -> Result<String> {
    let name = given.map(str::trim).filter(|name| !name.is_empty()).unwrap_or(default);
    if name.chars().count() > MAX_NAME_CHARACTERS || name.contains(char::is_control) {
        return Err(Error::invalid(format!(
            "name must be one line of at most {MAX_NAME_CHARACTERS} characters."
        )));
    }
    Ok(name.to_owned())
}

pub fn expiry(given: Option<&str>) -> Result<Option<DateTime<Utc>>> {
    let Some(text) = given else { return Ok(None) };
    match DateTime::parse_from_rfc3339(text).map(|time| time.to_utc()) {
        Ok(time) if time <= Utc::now() => Err(Error::invalid("expiresAt must be in the future.")),
        Ok(time) if time.year() <= 9999 => Ok(Some(time)),
        _ => Err(Error::invalid("expiresAt must be a time with its zone, such as 2030-01-31T09:00:00Z.")),
    }
}

pub fn daily_writes(given: Option<i32>) -> Result<Option<i32>> {
    match given {
        Some(..0) => Err(Error::invalid("dailyWrites cannot be negative.")),
        _ => Ok(given),
    }
}
