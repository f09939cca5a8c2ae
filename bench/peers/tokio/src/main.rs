//! The engine's workload on tokio's channels. It repeats for SECONDS, and prints the sum and the time an item.
//!
//! Usage: tokio_channels ITEMS STEPS BUFFER WORKERS SECONDS

use std::time::Instant;
use tokio::sync::mpsc::{channel, Receiver, Sender};

/// The same function as in workload.hpp.
fn churn(mut number: u64, steps: u64) -> u64 {
    for _ in 0..steps {
        number = (number ^ (number >> 29)).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    }
    number.wrapping_add(1)
}

async fn stage(mut input: Receiver<u64>, output: Sender<u64>, steps: u64) {
    while let Some(number) = input.recv().await {
        output.send(churn(number, steps)).await.unwrap();
    }
}

/// A channel has one receiver, so several workers a stage are as many lanes, which share the buffer.
async fn run(items: u64, steps: u64, buffer: usize, workers: usize) -> u64 {
    let (to_sink, mut results) = channel(buffer);
    let mut lanes = Vec::new();
    for _ in 0..workers {
        let mut entry = to_sink.clone();
        for _ in 0..3 {
            let (sender, receiver) = channel((buffer / workers).max(1));
            tokio::spawn(stage(receiver, entry, steps));
            entry = sender;
        }
        lanes.push(entry);
    }
    drop(to_sink);
    tokio::spawn(async move {
        for (number, lane) in (0..items).zip(lanes.iter().cycle()) {
            lane.send(number).await.unwrap();
        }
    });
    let mut sum = 0u64;
    while let Some(number) = results.recv().await {
        sum = sum.wrapping_add(number);
    }
    sum
}

fn argument<T: std::str::FromStr>(position: usize) -> T {
    let parsed = std::env::args().nth(position).and_then(|text| text.parse().ok());
    parsed.expect("usage: tokio_channels ITEMS STEPS BUFFER WORKERS SECONDS")
}

fn main() {
    let (items, steps, buffer, workers) = (argument(1), argument(2), argument(3), argument(4));
    let seconds: f64 = argument(5);
    let runtime = tokio::runtime::Runtime::new().unwrap();
    // The sink is a task too: on the main thread, waking it would be a system call.
    let once = || runtime.block_on(runtime.spawn(run(items, steps, buffer, workers))).unwrap();
    // The first run warms up, as Google Benchmark's trial runs do.
    let sum = once();
    let start = Instant::now();
    let mut done = 0;
    while done == 0 || start.elapsed().as_secs_f64() < seconds {
        assert_eq!(once(), sum, "the sum is wrong");
        done += items;
    }
    println!("{} {}", sum, start.elapsed().as_nanos() as f64 / done as f64);
}
