//! The one place that reads the time of day.

use std::sync::atomic::{AtomicI64, Ordering};

use jiff::{SignedDuration, Timestamp};

static OFFSET_SECONDS: AtomicI64 = AtomicI64::new(0);

/// Makes this process run so many seconds ahead of the system's clock, as the `clock_offset` setting asks.
pub fn shift(seconds: i32) {
    OFFSET_SECONDS.store(seconds.into(), Ordering::Relaxed);
}

pub fn now() -> Timestamp {
    Timestamp::now() + SignedDuration::from_secs(OFFSET_SECONDS.load(Ordering::Relaxed))
}

/// Lets a test move the clock while the daemon runs, by writing a new offset into the file that `TEST_CLOCK_FILE` names.
/// A release build does not have it.
#[cfg(debug_assertions)]
pub fn follow_a_test() {
    let Some(file) = std::env::var_os("TEST_CLOCK_FILE") else { return };
    std::thread::spawn(move || {
        loop {
            if let Some(seconds) = std::fs::read_to_string(&file).ok().and_then(|text| text.parse().ok()) {
                shift(seconds);
            }
            std::thread::sleep(std::time::Duration::from_millis(10));
        }
    });
}
