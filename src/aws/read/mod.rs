//! Reads, a file per service, each giving plain `fleet` types.

mod autoscaling;
mod catalogue;
mod convert;
mod ec2;
mod eks;
mod group;

pub(super) use catalogue::CatalogueCache;
pub(super) use group::{Depth, SharedReads};

use jiff::Timestamp;

use crate::fleet::{AwsError, Cause};

/// Follows a listing to its end. A short page is not the end; only a missing token is.
pub(super) async fn every_page<T, F>(page: impl Fn(Option<String>) -> F) -> Result<Vec<T>, AwsError>
where
    F: Future<Output = Result<(Vec<T>, Option<String>), AwsError>>,
{
    let (mut all, mut token) = (Vec::new(), None);
    loop {
        let (items, next) = page(token).await?;
        all.extend(items);
        token = next.filter(|next| !next.is_empty());
        if token.is_none() {
            return Ok(all);
        }
    }
}

/// Turns "not found" into `None`.
fn if_found<T>(result: Result<T, AwsError>) -> Result<Option<T>, AwsError> {
    match result {
        Err(error) if error.cause == Cause::NotFound => Ok(None),
        other => other.map(Some),
    }
}

pub(super) fn timestamp(time: Option<&aws_smithy_types::DateTime>) -> Option<Timestamp> {
    Timestamp::from_millisecond(time?.to_millis().ok()?).ok()
}

fn unsigned(number: Option<i32>) -> u32 {
    number.and_then(|number| u32::try_from(number).ok()).unwrap_or(0)
}

/// Attribute-based selection in words, from its bounds on vCPUs and MiB.
fn requirements_in_words(
    vcpus: (Option<i32>, Option<i32>),
    memory: (Option<i32>, Option<i32>),
    allowed: &[String],
) -> String {
    let range = |(min, max): (Option<i32>, Option<i32>), divisor: f64| {
        let scaled = |bound: i32| (f64::from(bound) / divisor * 10.0).round() / 10.0;
        match (scaled(min.unwrap_or(0)), max.map(scaled)) {
            (min, Some(max)) if min == max => format!("{min}"),
            (min, Some(max)) => format!("{min}-{max}"),
            (min, None) => format!("{min}+"),
        }
    };
    let among = if allowed.is_empty() { String::new() } else { format!(", among {}", allowed.join(" ")) };
    format!("{} vCPU, {} GiB{among}", range(vcpus, 1.0), range(memory, 1024.0))
}
