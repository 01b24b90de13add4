//! A value read from AWS, with its age and the fate of the latest attempt.

use jiff::Timestamp;

use super::AwsError;

/// Pending with neither value nor error; stale with both.
#[derive(Clone, Debug, PartialEq)]
pub struct Reading<T> {
    /// The last good value and when it was read.
    good: Option<(T, Timestamp)>,
    error: Option<Box<AwsError>>,
}

impl<T> Default for Reading<T> {
    fn default() -> Self {
        Self { good: None, error: None }
    }
}

impl<T> Reading<T> {
    pub fn of(value: T, at: Timestamp) -> Self {
        Self { good: Some((value, at)), error: None }
    }

    pub fn failed(error: AwsError) -> Self {
        Self { good: None, error: Some(Box::new(error)) }
    }

    /// Takes in an attempt. A failure keeps the last good value.
    pub fn record(&mut self, result: Result<T, AwsError>, at: Timestamp) {
        match result {
            Ok(value) => *self = Self::of(value, at),
            Err(error) => self.error = Some(Box::new(error)),
        }
    }

    /// The last good value, stale or not.
    pub fn value(&self) -> Option<&T> {
        self.good.as_ref().map(|(value, _)| value)
    }

    pub fn read_at(&self) -> Option<Timestamp> {
        self.good.as_ref().map(|(_, at)| *at)
    }

    /// Why the latest attempt failed.
    pub fn error(&self) -> Option<&AwsError> {
        self.error.as_deref()
    }

    pub fn is_pending(&self) -> bool {
        self.good.is_none() && self.error.is_none()
    }
}
