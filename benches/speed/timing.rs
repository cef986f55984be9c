//! Samples, and the table they are printed in.

use std::time::{Duration, Instant};

/// One thread, so that the callers take as little of the machine as they can.
pub fn runtime() -> tokio::runtime::Runtime {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap()
}

#[derive(Default)]
pub struct Samples(Vec<Duration>);

impl Samples {
    pub async fn time<T>(&mut self, job: impl Future<Output = T>) -> T {
        let started = Instant::now();
        let result = job.await;
        self.0.push(started.elapsed());
        result
    }

    pub fn milliseconds(&self, quantile: f64) -> f64 {
        let mut sorted = self.0.clone();
        sorted.sort();
        sorted[((sorted.len() - 1) as f64 * quantile).round() as usize].as_secs_f64() * 1e3
    }
}

/// One contestant's result at a job.
pub struct Row {
    pub name: &'static str,
    pub is_peer: bool,
    pub samples: Samples,
    /// How long the samples took together, where callers ran at once.
    elapsed: Option<Duration>,
}

impl Row {
    pub fn new(name: &'static str, is_peer: bool) -> Row {
        Row { name, is_peer, samples: Samples::default(), elapsed: None }
    }

    pub fn add_rate(&mut self, latencies: Vec<Duration>, elapsed: Duration) {
        self.samples.0.extend(latencies);
        *self.elapsed.get_or_insert_default() += elapsed;
    }

    fn rate(&self) -> Option<f64> {
        self.elapsed.map(|elapsed| self.samples.0.len() as f64 / elapsed.as_secs_f64())
    }

    fn speed(&self) -> f64 {
        self.rate().unwrap_or_else(|| 1.0 / self.samples.milliseconds(0.5))
    }
}

pub fn print(job: &str, rows: &[Row]) {
    let best_peer = rows.iter().filter(|row| row.is_peer).map(Row::speed).reduce(f64::max);
    println!("\n{job}");
    for row in rows {
        let (median, p99) = (row.samples.milliseconds(0.5), row.samples.milliseconds(0.99));
        let rate = row.rate().map(|rate| format!("{rate:>8.0}/s")).unwrap_or_default();
        let ratio = best_peer
            .filter(|_| !row.is_peer)
            .map(|best| format!("{:>7.2}x the best peer's speed", row.speed() / best));
        println!(
            "  {:<24}median {median:>8.3} ms   p99 {p99:>8.3} ms{rate}{}",
            row.name,
            ratio.unwrap_or_default()
        );
    }
}
