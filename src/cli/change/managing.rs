//! `scale` and `node`.

use super::args::{Ignore, Patch, Running};
use super::output::Output;
use super::{apply, show_plan};
use crate::change::{Request, SizeRequest};
use crate::cli::Exit;
use crate::fleet::GroupName;
use crate::journal::{Need, NodeAction};
use crate::service::{self, Context};

#[derive(Debug, clap::Args)]
pub struct Scale {
    #[arg(value_name = "CLUSTER/GROUP")]
    group: GroupName,
    #[command(flatten)]
    sizes: Sizes,
    #[command(flatten)]
    pub(super) source: Patch,
    #[command(flatten)]
    choices: Choices,
}

#[derive(Debug, clap::Args)]
#[group(required = true, multiple = true)]
struct Sizes {
    /// The minimum size
    #[arg(long, value_name = "N", allow_negative_numbers = true, value_parser = size)]
    min: Option<u32>,
    /// The maximum size
    #[arg(long, value_name = "N", allow_negative_numbers = true, value_parser = size)]
    max: Option<u32>,
    /// The desired size. Lowering it drains the nodes that go
    #[arg(long, value_name = "N", allow_negative_numbers = true, value_parser = size)]
    desired: Option<u32>,
}

fn size(typed: &str) -> Result<u32, &'static str> {
    // `+2` would parse as 2, and is more likely to mean two more.
    match typed.parse() {
        Ok(size) if !typed.starts_with('+') => Ok(size),
        _ => Err("a size is a whole number from 0, with no sign"),
    }
}

#[derive(Debug, clap::Subcommand)]
pub enum Node {
    /// Keep new pods off a node
    Cordon(Target),
    /// Let a node take pods again, also after a drain
    Uncordon(Target),
    /// Move a node's pods to other nodes, and leave it cordoned
    Drain(Target),
    /// Add a node to its group, drain this one and terminate it
    Replace(Target),
}

#[derive(Debug, clap::Args)]
pub struct Target {
    /// A node's name, or its instance's id
    node: String,
    #[command(flatten)]
    choices: Choices,
}

#[derive(Debug, clap::Args)]
struct Choices {
    #[command(flatten)]
    ignore: Ignore,
    /// Terminate an instance that has no node in the cluster, and so cannot be seen to be drained
    #[arg(long)]
    assume_drained: bool,
    #[command(flatten)]
    running: Running,
}

impl Choices {
    fn needs(&self) -> Vec<Need> {
        if self.assume_drained { vec![Need::AssumeDrained] } else { Vec::new() }
    }
}

pub async fn scale(context: &Context, args: Scale, output: &mut Output) -> anyhow::Result<Exit> {
    let Scale { group, sizes: Sizes { min, max, desired }, source, choices } = args;
    let request = Request { ignored: choices.ignore.codes(), ..Request::scale(SizeRequest { min, max, desired }) };
    let (aws, group) = service::locate(context, &group).await?;
    let (executor, plan) = show_plan(context, aws, group, &request, output).await;
    apply(executor, plan, &choices.running, choices.needs(), source.patch.as_deref(), output).await
}

pub async fn node(context: &Context, command: Node, output: &mut Output) -> anyhow::Result<Exit> {
    let (action, Target { node, choices }) = match command {
        Node::Cordon(target) => (NodeAction::Cordon, target),
        Node::Uncordon(target) => (NodeAction::Uncordon, target),
        Node::Drain(target) => (NodeAction::Drain, target),
        Node::Replace(target) => (NodeAction::Replace, target),
    };
    let (aws, group, instance) = service::locate_node(context, &node).await?;
    let request = Request { ignored: choices.ignore.codes(), ..Request::node(action, instance) };
    let (executor, plan) = show_plan(context, aws, group, &request, output).await;
    apply(executor, plan, &choices.running, choices.needs(), None, output).await
}
