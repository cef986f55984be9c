//! The next occurrence of a recurring task, by the rules of Obsidian Tasks.

use chrono::{Datelike, Days, Month, Months, NaiveDate, Weekday};

use crate::refusal::{Reason, Refusal, Result};
use crate::task_line::{Key, TaskLine};

/// In the order in which Tasks chooses the date to count from.
const MOVING_DATES: [Key; 3] = [Key::Due, Key::Scheduled, Key::Start];
/// Fields that describe one occurrence only.
const DROPPED: [Key; 5] = [Key::TaskId, Key::DependsOn, Key::Created, Key::Completed, Key::Cancelled];
/// Far enough for any calendar pattern to come round again.
const SEARCHED_DAYS: usize = 30 * 366;
const LAST_YEAR: i32 = 9999;

/// The title and fields of the occurrence after this one, or `None` if the task does not recur.
pub(crate) fn next_occurrence(line: &TaskLine, today: NaiveDate) -> Result<Option<String>> {
    // A rule that other text hides from Tasks is still one that its writer meant, and ticking would end it.
    let hidden = line.title.split_once('🔁').map(|(_, rest)| rest.trim_start_matches(['\u{fe0f}', ' ']));
    let hidden = hidden.filter(|rest| rest.starts_with("every"));
    let Some(written) = line.get(Key::Recurrence).or(hidden) else { return Ok(None) };
    let refusal = |fault: &str| {
        let message =
            format!("The recurrence rule \"{written}\" {fault}. Ask the file's owner to complete this task.");
        Refusal::new(Reason::InvalidDocument, message)
    };
    let rule = line
        .get(Key::Recurrence)
        .and_then(Rule::parse)
        .ok_or_else(|| refusal("is not one that can be computed here"))?;
    let date =
        |text: &str| text.parse::<NaiveDate>().map_err(|_| refusal(&format!("cannot count from {text}")));
    let reference = MOVING_DATES.into_iter().find_map(|key| line.get(key)).map_or(Ok(today), date)?;
    let next = rule.after(if rule.when_done { today } else { reference });

    let mut words = line.text.to_owned();
    for field in &line.fields {
        if DROPPED.contains(&field.key) {
            words.replace_range(field.span.clone(), "");
        } else if MOVING_DATES.contains(&field.key) {
            let offset = date(&line.text[field.value.clone()])? - reference;
            let moved = next.and_then(|next| next.checked_add_signed(offset));
            let moved = moved.filter(|date| (0..=LAST_YEAR).contains(&date.year()));
            let moved = moved.ok_or_else(|| refusal("has no next date"))?;
            words.replace_range(field.value.clone(), &moved.to_string());
        }
    }
    Ok(Some(words.trim_start_matches([' ', '\t']).to_owned()))
}

#[derive(Clone, Copy, PartialEq)]
enum Unit {
    Day,
    Week,
    Month,
    Year,
}

/// A day that a rule picks. A negative place counts from the end of the month.
#[derive(Clone, Copy)]
enum Pick {
    Weekday(Weekday),
    DayOfMonth(i32),
    WeekdayOfMonth(i32, Weekday),
}

struct Rule {
    interval: u32,
    unit: Unit,
    months: Vec<Month>,
    picks: Vec<Pick>,
    when_done: bool,
}

impl Rule {
    fn parse(written: &str) -> Option<Self> {
        let written = written.to_lowercase().replace([',', '!'], " ");
        let words: Vec<&str> =
            written.split_whitespace().filter(|word| !matches!(*word, "the" | "on")).collect();
        let words = words.strip_prefix(&["every"])?;
        let (words, when_done) =
            words.strip_suffix(&["when", "done"]).map_or((words, false), |rest| (rest, true));
        let (interval, words) = match words {
            ["other", rest @ ..] => (2, rest),
            [number, rest @ ..] if number.starts_with(|c: char| c.is_ascii_digit()) => {
                (number.parse().ok()?, rest)
            }
            _ => (1, words),
        };
        let (unit, mut words) = match words {
            ["day" | "days", rest @ ..] => (Some(Unit::Day), rest),
            ["week" | "weeks", rest @ ..] => (Some(Unit::Week), rest),
            ["month" | "months", rest @ ..] => (Some(Unit::Month), rest),
            ["year" | "years", rest @ ..] => (Some(Unit::Year), rest),
            _ => (None, words),
        };

        let (mut months, mut picks) = (Vec::new(), Vec::new());
        while let [word, rest @ ..] = words {
            words = rest;
            if let Ok(month) = word.parse::<Month>() {
                months.push(month);
            } else if let Some(weekday) = weekday(word) {
                picks.push(Pick::Weekday(weekday));
            } else if matches!(*word, "weekday" | "weekdays") {
                picks.extend(
                    [Weekday::Mon, Weekday::Tue, Weekday::Wed, Weekday::Thu, Weekday::Fri].map(Pick::Weekday),
                );
            } else if !matches!(*word, "and" | "in" | "day") {
                let mut place = ordinal(word)?;
                if let ["last", rest @ ..] = words {
                    (place, words) = (-place, rest);
                }
                let weekday = words.first().and_then(|word| weekday(word));
                words = &words[usize::from(weekday.is_some())..];
                picks.push(
                    weekday.map_or(Pick::DayOfMonth(place), |weekday| Pick::WeekdayOfMonth(place, weekday)),
                );
            }
        }

        let only_weekdays = picks.iter().all(|pick| matches!(pick, Pick::Weekday(_)));
        let unit = match unit {
            Some(Unit::Year) if months.is_empty() && !picks.is_empty() => return None,
            Some(unit) => unit,
            None if !months.is_empty() => Unit::Year,
            None if !picks.is_empty() && only_weekdays => Unit::Week,
            None => return None,
        };
        (interval > 0 && months.len() + picks.len() <= 64).then_some(Self {
            interval,
            unit,
            months,
            picks,
            when_done,
        })
    }

    fn after(&self, from: NaiveDate) -> Option<NaiveDate> {
        if !self.months.is_empty() || !self.picks.is_empty() {
            return from.iter_days().skip(1).take(SEARCHED_DAYS).find(|&date| self.falls_on(date, from));
        }
        // Adding months stops at the last day of a shorter month, as Tasks does.
        match self.unit {
            Unit::Day => from.checked_add_days(Days::new(self.interval.into())),
            Unit::Week => from.checked_add_days(Days::new(7 * u64::from(self.interval))),
            Unit::Month => from.checked_add_months(Months::new(self.interval)),
            Unit::Year => from.checked_add_months(Months::new(self.interval.checked_mul(12)?)),
        }
    }

    fn falls_on(&self, date: NaiveDate, from: NaiveDate) -> bool {
        let period = |date: NaiveDate| match self.unit {
            Unit::Day => date.num_days_from_ce(),
            // Day 1 of the common era was a Monday.
            Unit::Week => (date.num_days_from_ce() - 1).div_euclid(7),
            Unit::Month => date.year() * 12 + date.month() as i32,
            Unit::Year => date.year(),
        };
        let day = date.day() as i32;
        let day_from_end = i32::from(date.num_days_in_month()) - day + 1;
        let is_picked = |pick: &Pick| match *pick {
            Pick::Weekday(weekday) => date.weekday() == weekday,
            Pick::DayOfMonth(place) => place == day || place == -day_from_end,
            Pick::WeekdayOfMonth(place, weekday) => {
                date.weekday() == weekday && (place == (day + 6) / 7 || place == -(day_from_end + 6) / 7)
            }
        };
        period(date).abs_diff(period(from)).is_multiple_of(self.interval)
            && (self.months.is_empty()
                || self.months.iter().any(|month| month.number_from_month() == date.month()))
            && if self.picks.is_empty() { date.day() == from.day() } else { self.picks.iter().any(is_picked) }
    }
}

fn weekday(word: &str) -> Option<Weekday> {
    word.strip_suffix('s').unwrap_or(word).parse().ok()
}

/// `3rd` and `third` are 3; `last` is -1.
fn ordinal(word: &str) -> Option<i32> {
    let named = [("last", -1), ("first", 1), ("second", 2), ("third", 3), ("fourth", 4), ("fifth", 5)];
    let digits = ["st", "nd", "rd", "th"].iter().find_map(|suffix| word.strip_suffix(suffix)).unwrap_or(word);
    let numbered = digits.parse().ok().filter(|day| (1..=31).contains(day));
    named.iter().find(|(name, _)| *name == word).map(|&(_, place)| place).or(numbered)
}
