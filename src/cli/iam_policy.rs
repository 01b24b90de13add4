//! `nodedrift iam-policy`: the least policy for reading, or for reading and some routes.

use serde_json::json;

use super::out;
use crate::aws::READS;

#[derive(Debug, clap::Args)]
pub struct Args {}

pub fn run(_args: &Args) {
    let reads: Vec<&str> = READS.iter().map(|read| read.action).collect();
    out::json(
        &json!({ "Version": "2012-10-17", "Statement": [{ "Sid": "Read", "Effect": "Allow", "Action": reads, "Resource": "*" }] }),
    );
}
