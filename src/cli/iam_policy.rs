//! `nodedrift iam-policy`: the least policy for reading, or for reading and some routes.

use std::collections::BTreeSet;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde_json::{Value, json};

use super::out;
use crate::aws::READS;
use crate::change::{Route, iam_actions};

const PASS_ROLE: &str = "iam:PassRole";

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Also allow changes by this route; repeatable
    #[arg(long, value_name = "ROUTE", value_delimiter = ',', value_parser = route())]
    via: Vec<Route>,
}

fn route() -> impl TypedValueParser<Value = Route> {
    let named = |name: String| Route::ALL.into_iter().find(|route| route.as_str() == name).ok_or("no such route");
    PossibleValuesParser::new(Route::ALL.map(Route::as_str)).try_map(named)
}

pub fn run(args: &Args) {
    let allow = |sid: &str, actions: &BTreeSet<&str>| json!({ "Sid": sid, "Effect": "Allow", "Action": actions, "Resource": "*" });
    let reads: BTreeSet<&str> = READS.iter().map(|read| read.action).collect();
    let mut writes: BTreeSet<&str> =
        args.via.iter().flat_map(|route| iam_actions(*route)).copied().filter(|it| !reads.contains(it)).collect();
    let passes_roles = writes.remove(PASS_ROLE);
    let mut statements: Vec<Value> = vec![allow("Read", &reads)];
    statements.extend((!writes.is_empty()).then(|| allow("Change", &writes)));
    statements.extend(passes_roles.then(|| {
        let mut statement = allow("PassNodeRoles", &[PASS_ROLE].into());
        statement["Condition"] =
            json!({ "StringEquals": { "iam:PassedToService": ["ec2.amazonaws.com", "eks.amazonaws.com"] } });
        statement
    }));
    out::json(&json!({ "Version": "2012-10-17", "Statement": statements }));
}
