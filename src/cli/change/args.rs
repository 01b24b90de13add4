//! The arguments of the commands that change a group.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;

use super::managing;
use crate::change::{CheckCode, Request, Timeouts};
use crate::fleet::{GroupName, TypeEdit, parse_choices};
use crate::journal::{Need, Route};

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Show what changing the list of one group or several would do, and run its checks. Exits 2 when it is blocked
    Plan(Box<Edit>),
    /// Change the list of one group or several. Exits 0 when done, 2 when refused or failed, 3 when paused
    Apply {
        #[command(flatten)]
        edit: Box<Edit>,
        #[command(flatten)]
        retire: Retire,
        #[command(flatten)]
        running: Running,
    },
    /// Replace only the nodes whose type is not in the group's effective list
    Roll {
        #[arg(value_name = "CLUSTER/GROUP")]
        group: GroupName,
        #[command(flatten)]
        running: Running,
    },
    /// Set a group's minimum, maximum or desired size. Nodes that go are drained first
    Scale(managing::Scale),
    /// Cordon, uncordon, drain or replace one node
    #[command(subcommand)]
    Node(managing::Node),
    /// List the changes in this machine's journal, or show one
    History {
        /// A change's id, or `last`
        id: Option<String>,
    },
    /// Plan and apply the reverse of a finished change
    Undo {
        /// A change's id, or `last`
        id: String,
        /// The new group's name when a replacement is undone [default: the old name]
        #[arg(long, value_name = "NEW")]
        name: Option<String>,
        #[command(flatten)]
        ignore: Ignore,
        #[command(flatten)]
        image: Image,
        #[command(flatten)]
        source: Patch,
        #[command(flatten)]
        retire: Retire,
        #[command(flatten)]
        running: Running,
    },
    /// Go on with an unfinished change, also a colleague's
    Resume {
        /// A change's id or a queue's, or `last` for the newest unfinished one
        id: String,
        #[command(flatten)]
        source: Patch,
        #[command(flatten)]
        retire: Retire,
        #[command(flatten)]
        vouch: Vouch,
        #[command(flatten)]
        running: Running,
    },
    /// Take an unfinished change back to where it started
    Abort {
        /// A change's id, or `last` for the newest unfinished one. A queue's id drops the groups that wait
        id: String,
        #[command(flatten)]
        vouch: Vouch,
        #[command(flatten)]
        running: Running,
    },
}

impl Command {
    /// Whether `--patch` was given.
    pub(super) fn saves_patch(&self) -> bool {
        match self {
            Self::Plan(edit) | Self::Apply { edit, .. } => edit.source.patch.is_some(),
            Self::Scale(managing::Scale { source, .. }) | Self::Undo { source, .. } | Self::Resume { source, .. } => {
                source.patch.is_some()
            }
            Self::Roll { .. } | Self::Node(_) | Self::History { .. } | Self::Abort { .. } => false,
        }
    }
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Via {
    /// Rewrite the Auto Scaling group's overrides; unsupported on a managed group
    Asg,
    /// A new launch template version, then EKS's rolling update
    Template,
    /// Clone the managed group, drain the old one, delete it
    Replace,
    /// Patch a Karpenter or Auto Mode pool's requirements
    Pool,
}

#[derive(Debug, clap::Args)]
#[command(group = clap::ArgGroup::new("list").required(true).multiple(true))]
pub struct Edit {
    /// One group or several; `*` stands for any text in the cluster or the name, as in 'prod/*'
    #[arg(value_name = "CLUSTER/GROUP", required = true)]
    pub groups: Vec<GroupName>,
    /// Leave out these of the groups; repeatable, and takes `*`
    #[arg(long, value_name = "CLUSTER/GROUP")]
    pub except: Vec<GroupName>,
    /// The new list in priority order, such as m5.large,m5a.large; TYPE:WEIGHT in a weighted list
    #[arg(long, value_name = "LIST", group = "list", conflicts_with_all = ["add", "remove", "swap"])]
    types: Option<String>,
    /// Add these types at the end of the list
    #[arg(long, value_name = "LIST", group = "list")]
    add: Vec<String>,
    /// Take these types or families, such as m4.large or m4, off the list
    #[arg(long, value_name = "LIST", group = "list")]
    remove: Vec<String>,
    /// Put one type or family in the place of another, such as m5=m6i, keeping sizes and weights
    #[arg(long, value_name = "OLD=NEW", group = "list")]
    swap: Vec<String>,
    /// The route [default: the one that suits the group]
    #[arg(long, value_name = "ROUTE", ignore_case = true)]
    via: Option<Via>,
    /// For a pool: add a budget that keeps Karpenter from replacing the nodes that drift
    #[arg(long)]
    hold: bool,
    /// The new group's name, for `replace` [default: GROUP-v2]
    #[arg(long, value_name = "NEW")]
    name: Option<String>,
    #[command(flatten)]
    ignore: Ignore,
    #[command(flatten)]
    image: Image,
    #[command(flatten)]
    pub source: Patch,
}

#[derive(Debug, clap::Args)]
pub struct Ignore {
    /// Override one check, such as not-offered; repeatable, and recorded in the journal
    #[arg(long, value_name = "CODE", value_delimiter = ',')]
    ignore_check: Vec<CheckCode>,
}

#[derive(Debug, clap::Args)]
pub struct Image {
    /// Give the new nodes EKS's newest AMI for the group's Kubernetes version [default: the group's own release]
    #[arg(long)]
    pub newest_ami: bool,
}

#[derive(Debug, clap::Args)]
pub struct Patch {
    /// Write the change to the --declared source as a unified diff
    #[arg(long, value_name = "FILE")]
    pub patch: Option<PathBuf>,
}

#[derive(Debug, clap::Args)]
pub struct Retire {
    /// The second confirmation: delete the old group once it is drained
    #[arg(long)]
    delete_old: bool,
}

/// The choices that only `resume` and `abort` take.
#[derive(Debug, clap::Args)]
pub struct Vouch {
    /// Treat nodes as drained where they cannot be checked. It never overrides pods that can be seen
    #[arg(long)]
    assume_drained: bool,
    /// Go on though a colleague is running the change on another host, and stop their run
    #[arg(long)]
    take_over: bool,
}

#[derive(Debug, clap::Args)]
pub struct Running {
    /// Confirm without typing the group's name; needed when there is no terminal
    #[arg(short, long)]
    pub yes: bool,
    /// Why, such as a ticket's number; it goes into the journal and the history
    #[arg(long, value_name = "TEXT", value_parser = reason)]
    pub reason: Option<String>,
    /// Evict pods that no controller will recreate
    #[arg(long)]
    evict_bare_pods: bool,
    /// Evict pods with emptyDir, hostPath or ephemeral volumes, losing that data
    #[arg(long)]
    evict_local_data: bool,
    /// Evict pods marked not to be, Jobs that outlast the timeout, and instances protected from scale-in
    #[arg(long)]
    evict_protected: bool,
    /// Let pods that tolerate every taint and come back after their eviction stop with their node
    #[arg(long)]
    stop_with_node: bool,
    /// Pause when no node has become Ready, or no pod has moved, for this long [default: 900]
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<u32>,
    /// How long drained nodes stay up [default: 300, or 0 where it is known that there is no load balancer]
    #[arg(long, value_name = "SECONDS")]
    deregistration_delay: Option<u32>,
}

fn reason(typed: &str) -> Result<String, &'static str> {
    match typed.trim() {
        "" => Err("the reason is empty"),
        reason => Ok(reason.to_owned()),
    }
}

impl Edit {
    pub fn request(&self) -> anyhow::Result<Request> {
        let via = self.via.map(|via| match via {
            Via::Asg => Route::Asg,
            Via::Template => Route::Template,
            Via::Replace => Route::Replace,
            Via::Pool => Route::Pool,
        });
        let list = match &self.types {
            Some(types) => Request::new(parse_choices(types)?),
            None => {
                Request::of_edit(TypeEdit::parse(&self.swap.join(","), &self.remove.join(","), &self.add.join(","))?)
            }
        };
        Ok(Request {
            via,
            name: self.name.clone(),
            newest_ami: self.image.newest_ami,
            hold: self.hold,
            ignored: self.ignore.codes(),
            ..list
        })
    }
}

impl Ignore {
    pub fn codes(&self) -> BTreeSet<CheckCode> {
        self.ignore_check.iter().copied().collect()
    }
}

impl Retire {
    pub fn needs(&self) -> Vec<Need> {
        if self.delete_old { vec![Need::DeleteOld] } else { Vec::new() }
    }
}

impl Vouch {
    pub fn needs(&self) -> Vec<Need> {
        let flags = [(self.assume_drained, Need::AssumeDrained), (self.take_over, Need::TakeOver)];
        flags.into_iter().filter(|(given, _)| *given).map(|(_, need)| need).collect()
    }
}

impl Running {
    pub fn needs(&self) -> impl Iterator<Item = Need> {
        let flags = [
            (self.evict_bare_pods, Need::EvictBarePods),
            (self.evict_local_data, Need::EvictLocalData),
            (self.evict_protected, Need::EvictProtected),
            (self.stop_with_node, Need::StopWithNode),
        ];
        flags.into_iter().filter(|(given, _)| *given).map(|(_, need)| need)
    }

    pub fn adjust(&self, timeouts: &mut Timeouts) {
        let seconds = |seconds: u32| Duration::from_secs(seconds.into());
        if let Some(timeout) = self.timeout.map(seconds) {
            (timeouts.ready, timeouts.drain) = (timeout, timeout);
        }
        if let Some(delay) = self.deregistration_delay.map(seconds) {
            (timeouts.deregistration, timeouts.deregistration_given) = (delay, true);
        }
    }
}
