//! The command line.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use clap::error::{ContextKind, ContextValue};
use clap::{CommandFactory, Parser, Subcommand};

use super::{change, check, declared, iam_policy, nodes, suggest};
use crate::fleet::{GroupName, NameError, TypeList, parse_choices, types_of};
use crate::inventory::KubernetesMode;
use crate::service::Format;

/// Find, explain and fix instance-type drift in EKS node groups.
///
/// With no command it opens the dashboard, or prints what `check` prints when there is no terminal.
/// Try it without an account: nodedrift --demo
#[derive(Debug, Parser)]
#[command(name = "nodedrift", version, max_term_width = 100)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub global: Global,
}

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Read once and report. Exits 0 when clean, 1 on drift or failure, 2 when something could not be read
    Check(check::Args),
    /// List nodes with their state, pods, requests and price, and the pods that wait for one
    Nodes(nodes::Args),
    #[command(flatten)]
    Change(change::Command),
    /// Show what files ask for, without AWS. Exits 1 on an ignored key or an invalid declaration, 2 on a broken file
    Declared(declared::Args),
    /// List the types that would be safe fallbacks for a group
    Suggest(suggest::Args),
    /// Test credentials, region, read permissions and each cluster's Kubernetes API, without writing
    Doctor,
    /// Print the least IAM policy for reading, or for reading and changing
    IamPolicy(iam_policy::Args),
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
    /// Print the man page
    Man,
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Global options")]
pub struct Global {
    /// Use a simulated fleet; needs no account, credentials or network
    #[arg(long, global = true, conflicts_with_all = ["profile", "endpoint_url", "kube_context"])]
    pub demo: bool,
    /// AWS profile; repeat it for several accounts
    #[arg(long, global = true, value_name = "NAME")]
    pub profile: Vec<String>,
    /// AWS region; repeatable
    #[arg(long, global = true, value_name = "NAME", value_delimiter = ',', value_parser = region)]
    pub region: Vec<String>,
    /// Every region that the account has enabled
    #[arg(long, global = true, conflicts_with = "region")]
    pub all_regions: bool,
    /// Only this cluster; repeatable
    #[arg(long, global = true, value_name = "NAME", value_delimiter = ',')]
    pub cluster: Vec<String>,
    /// A file that declares groups, such as Terraform or eksctl, or a tree of them; repeatable
    #[arg(long, global = true, value_name = "PATH")]
    pub declared: Vec<PathBuf>,
    /// Terraform variables for the declared files; repeatable
    #[arg(long, global = true, value_name = "FILE")]
    pub var_file: Vec<PathBuf>,
    /// One Terraform variable for the declared files; repeatable
    #[arg(long, global = true, value_name = "NAME=VALUE", value_parser = variable)]
    pub var: Vec<(String, String)>,
    /// The Terraform workspace of the declared files
    #[arg(long, global = true, value_name = "NAME", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub workspace: Option<String>,
    /// The list that a group should have; repeatable
    #[arg(long, global = true, value_name = "CLUSTER/GROUP=LIST", value_parser = expectation)]
    pub expect: Vec<(GroupName, TypeList)>,
    /// Findings that are known, and count toward no verdict or exit code
    #[arg(long, global = true, value_name = "FILE")]
    pub accept: Option<PathBuf>,
    /// Refuse every write
    #[arg(long, global = true)]
    pub read_only: bool,
    /// Send AWS calls to this URL
    #[arg(long, global = true, value_name = "URL", value_parser = url)]
    pub endpoint_url: Option<String>,
    /// Whether to look at each cluster's nodes and pods. A change that drains does so in any case
    #[arg(long, global = true, value_name = "MODE", default_value = "auto", ignore_case = true)]
    pub kubernetes: KubernetesMode,
    /// Reach Kubernetes through this kubeconfig context, not through EKS's endpoint; repeatable for several clusters
    #[arg(long, global = true, value_name = "[CLUSTER=]NAME")]
    pub kube_context: Vec<String>,
    /// Time between polls [default: 15]
    #[arg(long, global = true, value_name = "SECONDS", value_parser = interval)]
    pub interval: Option<Duration>,
    /// default, dark, light, high-contrast, monochrome, or a theme of your own
    #[arg(long, global = true, value_name = "NAME")]
    pub theme: Option<String>,
    /// Use only ASCII characters
    #[arg(long, global = true)]
    pub ascii: bool,
    /// Let the mouse select and scroll in the dashboard
    #[arg(long, global = true)]
    pub mouse: bool,
    /// Output format
    #[arg(short, long, global = true, value_name = "FORMAT", ignore_case = true)]
    pub output: Option<Format>,
}

pub fn parse(words: Vec<OsString>) -> Result<Cli, clap::Error> {
    Cli::try_parse_from(command_first(words)).map_err(|mut error| {
        // clap takes `history` to be like `list`.
        if let (Some(ContextValue::String(typed)), Some(ContextValue::Strings(similar))) =
            (error.get(ContextKind::InvalidSubcommand), error.get(ContextKind::SuggestedSubcommand))
            && !similar.iter().any(|name| crate::text::is_close(typed, name))
        {
            error.remove(ContextKind::SuggestedSubcommand);
        }
        error
    })
}

pub fn region(name: &str) -> Result<String, String> {
    let name = name.trim().to_lowercase();
    let parts: Vec<&str> = name.split('-').collect();
    match parts.split_last() {
        Some((number, words @ [_, _, ..]))
            if number.parse::<u8>().is_ok()
                && words.iter().all(|word| !word.is_empty() && word.chars().all(|c| c.is_ascii_lowercase())) =>
        {
            Ok(name)
        }
        _ => Err("a region looks like us-east-1".into()),
    }
}

fn variable(typed: &str) -> Result<(String, String), &'static str> {
    match typed.split_once('=') {
        Some((name, value)) if !name.is_empty() => Ok((name.into(), value.into())),
        _ => Err("write NAME=VALUE, such as size=m5.large"),
    }
}

fn expectation(typed: &str) -> Result<(GroupName, TypeList), String> {
    let (name, list) = typed.split_once('=').ok_or("write CLUSTER/GROUP=LIST, such as prod/web=m5.large,m5a.large")?;
    let types = types_of(&parse_choices(list).map_err(|error| error.to_string())?);
    match types.duplicates().first() {
        _ if types.is_empty() => Err("the list is empty".into()),
        Some(twice) => Err(format!("{twice} is listed twice")),
        None => Ok((name.parse().map_err(|error: NameError| error.to_string())?, types)),
    }
}

fn url(typed: &str) -> Result<String, String> {
    let web = |uri: http::Uri| matches!(uri.scheme_str(), Some("http" | "https")) && uri.host().is_some();
    if typed.parse().is_ok_and(web) { Ok(typed.to_owned()) } else { Err("a URL looks like https://host:port".into()) }
}

fn interval(typed: &str) -> Result<Duration, &'static str> {
    crate::settings::seconds(typed.parse().unwrap_or(f64::NAN))
}

/// Moves the command ahead of the flags before it. Otherwise clap lets a repeatable flag after the command
/// replace the same flag before it, and `--cluster a check --cluster b` would quietly lose `a`.
fn command_first(mut words: Vec<OsString>) -> Vec<OsString> {
    let cli = Cli::command();
    let takes_value = |word: &str| {
        let named = |arg: &&clap::Arg| {
            word.strip_prefix("--").is_some_and(|long| arg.get_long() == Some(long))
                || arg.get_short().is_some_and(|short| word == format!("-{short}"))
        };
        cli.get_arguments().find(named).is_some_and(|arg| arg.get_action().takes_values())
    };
    let mut at = 1;
    while let Some(flag) = words.get(at).and_then(|word| word.to_str()).filter(|word| word.starts_with('-')) {
        at += 1 + usize::from(takes_value(flag));
    }
    if words.get(at).is_some_and(|word| cli.find_subcommand(word).is_some()) {
        words[1..=at].rotate_right(1);
    }
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Result<Cli, clap::Error> {
        super::parse(line.split(' ').map(OsString::from).collect())
    }

    #[test]
    fn repeatable_flags_add_up_on_both_sides_of_the_command() {
        let cli = parse("nodedrift --cluster check -o json --ascii check --cluster b").unwrap();
        assert!(matches!(cli.command, Some(Command::Check(_))));
        assert_eq!(cli.global.cluster, ["check", "b"]);
    }

    #[test]
    fn only_a_close_command_is_suggested() {
        assert!(parse("nodedrift chek").unwrap_err().to_string().contains("'check'"));
        assert!(!parse("nodedrift list").unwrap_err().to_string().contains("history"));
    }

    #[test]
    fn bad_values_name_the_cause() {
        for (line, said) in [
            ("nodedrift --expect prod/web", "CLUSTER/GROUP=LIST"),
            ("nodedrift --expect web=m5.large", "is not CLUSTER/GROUP"),
            ("nodedrift --expect prod/web=", "empty"),
            ("nodedrift --region us-east-1a", "us-east-1"),
            ("nodedrift --interval 0", "0.1"),
            ("nodedrift --endpoint-url localhost:1", "https://"),
            ("nodedrift chekc", "check"),
            ("nodedrift --read-onyl", "--read-only"),
        ] {
            let error = parse(line).unwrap_err().to_string();
            assert!(error.contains(said), "{line}: {error}");
        }
    }
}
