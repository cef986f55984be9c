//! How much memory processes hold, as Linux tells it.

use std::collections::HashSet;
use std::os::unix::fs::FileExt;

const PAGE_BYTES: u64 = 4096;
/// The parts of an entry in /proc/PID/pagemap.
const PRESENT: u64 = 1 << 63;
const FRAME: u64 = (1 << 55) - 1;

/// A figure from one of a process's files under /proc.
pub fn megabytes(process: u32, file: &str, field: &str) -> Option<f64> {
    let figures = std::fs::read_to_string(format!("/proc/{process}/{file}")).ok()?;
    let kilobytes = figures.lines().find_map(|line| line.strip_prefix(field)?.trim().strip_suffix(" kB"))?;
    Some(kilobytes.parse::<f64>().ok()? * 1024.0 / 1e6)
}

/// The physical pages that the processes map between them. Unlike PSS, it takes no discount for pages that
/// are also mapped by another contestant or by a client. Only root is shown which page is which.
pub fn distinct_megabytes(processes: &[u32]) -> Option<f64> {
    let mut frames = HashSet::new();
    for process in processes {
        let pages = std::fs::File::open(format!("/proc/{process}/pagemap")).ok()?;
        let regions = std::fs::read_to_string(format!("/proc/{process}/maps")).ok()?;
        for region in regions.lines().filter(|region| region.contains(" r")) {
            let (start, end) = region.split_once(' ')?.0.split_once('-')?;
            let [start, end] =
                [start, end].map(|address| u64::from_str_radix(address, 16).unwrap() / PAGE_BYTES);
            let mut entries = vec![0; 8 * (end - start) as usize];
            pages.read_exact_at(&mut entries, 8 * start).ok()?;
            let entries = entries.as_chunks().0.iter().map(|entry| u64::from_ne_bytes(*entry));
            frames.extend(entries.filter(|entry| entry & PRESENT != 0).map(|entry| entry & FRAME));
        }
    }
    (frames.len() > 1).then(|| (frames.len() as u64 * PAGE_BYTES) as f64 / 1e6)
}
