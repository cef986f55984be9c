//! Seeded notes and lists.

use std::path::Path;

pub use crate::harness::Random;

const WORDS: [&str; 24] = [
    "renew",
    "lease",
    "kitchen",
    "boxes",
    "call",
    "landlord",
    "deposit",
    "meter",
    "reading",
    "keys",
    "order",
    "curtains",
    "measure",
    "hallway",
    "cancel",
    "broadband",
    "forward",
    "post",
    "paint",
    "shelves",
    "return",
    "library",
    "caf\u{e9}",
    "tickets",
];
/// In one note of every 500.
pub const RARE_WORD: &str = "zeppelin";

impl Random {
    pub fn words(&mut self, bytes: usize) -> String {
        let mut text = String::new();
        while text.len() < bytes {
            text = text + " " + WORDS[self.below(WORDS.len())];
        }
        text.split_off(1)
    }
}

/// Distinct titles, which make lines of about 80 bytes.
pub fn titles(count: usize) -> Vec<String> {
    let mut random = Random(count as u64);
    (0..count).map(|number| format!("Task {number:05} {}", random.words(60))).collect()
}

pub fn list(titles: &[String]) -> String {
    titles.iter().fold("# Tasks\n\n".to_owned(), |text, title| text + "- [ ] " + title + "\n")
}

pub fn note_path(number: usize) -> String {
    format!("notes/{:03}/note {number:06}.md", number / 100)
}

/// Notes of 2 KB, a hundred to a folder.
pub fn write_notes(folder: &Path, count: usize) {
    let mut random = Random(7);
    for number in 0..count {
        let rare = if number % 500 == 250 { RARE_WORD } else { "" };
        let text =
            (0..20).fold(format!("# Note {number}\n\n"), |text, _| text + &random.words(96) + "\n") + rare;
        write(folder, &note_path(number), &text);
    }
}

pub fn write(folder: &Path, path: &str, text: &str) {
    let file = folder.join(path);
    std::fs::create_dir_all(file.parent().unwrap()).unwrap();
    std::fs::write(file, text).unwrap();
}
