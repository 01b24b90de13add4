//! Simulated time.

use std::time::{Duration, Instant};

use jiff::Timestamp;

pub struct Clock {
    /// The simulated time that had passed at `since`.
    base: Duration,
    since: Instant,
    speed: f64,
}

impl Clock {
    pub(super) fn start() -> Self {
        Self { base: Duration::ZERO, since: Instant::now(), speed: 1.0 }
    }

    pub(super) fn elapsed(&self) -> Duration {
        self.base + self.since.elapsed().mul_f64(self.speed)
    }

    /// When, by the real clock, a past moment of simulated time was.
    pub(super) fn real_time_of(&self, moment: Duration) -> Timestamp {
        Timestamp::now() - self.elapsed().saturating_sub(moment).div_f64(self.speed.max(1.0))
    }

    pub(in crate::sim) fn set_speed(&mut self, speed: f64) {
        *self = Self { base: self.elapsed(), since: Instant::now(), speed: speed.max(0.0) };
    }

    pub(in crate::sim) fn skip(&mut self, time: Duration) {
        self.base += time;
    }
}
