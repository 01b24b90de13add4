//! The checks of a plan. Each is pure, and ends in pass, warn, block or unknown.

mod capacity;
mod group;
mod hardware;
mod launches;
mod leaving;
mod list;
mod node;
mod overlap;
mod pool;
mod pool_node;
mod scaling;
mod workloads;

use std::str::FromStr;

use serde::Serialize;
use strum::{Display, IntoStaticStr, VariantArray};

pub use scaling::size_problem;

use super::{Facts, Plan, Request};
use crate::fleet::{InstanceType, Pool};
use crate::journal::{Route, Work};
use crate::text;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Pass,
    Warn,
    Unknown,
    Block,
}

/// Whether a check that fails blocks the plan.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Force {
    Always,
    UnlessIgnored,
    Warns,
}

/// The stable name of a check.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Display, IntoStaticStr, VariantArray)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum CheckCode {
    EmptyList,
    DuplicateType,
    TooManyTypes,
    Weights,
    NameInUse,
    InvalidName,
    Busy,
    OperatedElsewhere,
    WrongRoute,
    Unreadable,
    CannotClone,
    ChangedSince,
    LaunchFailing,
    CannotDrain,
    Sizes,
    NoNode,
    UnknownType,
    Architecture,
    NotOffered,
    TypeConflict,
    VcpuQuota,
    SharedTemplate,
    WeightChange,
    SpotTemplate,
    StaleWarmPool,
    DropsAsgEdit,
    OrderUnused,
    MixedSizes,
    PodLimit,
    AmiMismatch,
    StrandedReservation,
    ReservationFull,
    WarmPool,
    SuspendedProcesses,
    ExtraVcpus,
    SubnetAddresses,
    PinnedPods,
    ZonalVolumes,
    PodChoices,
    Disruption,
    NotCarriedOver,
    LoadBalancers,
    StackOwned,
    WindowsAmi,
    AutoscalerPriority,
    Autoscaled,
    ZoneBalance,
    OtherChanges,
    Owner,
    NoTypeMatches,
    InvalidEntry,
    DeadEntry,
    IgnoredKey,
    DriftBlocked,
    BelowUse,
}

impl CheckCode {
    pub fn as_str(self) -> &'static str {
        self.into()
    }

    fn force(self) -> Force {
        use CheckCode::*;
        match self {
            EmptyList | DuplicateType | TooManyTypes | Weights | NameInUse | InvalidName | Busy | OperatedElsewhere
            | WrongRoute | Unreadable | CannotClone | ChangedSince | LaunchFailing | CannotDrain => Force::Always,
            UnknownType | Architecture | NotOffered | SharedTemplate | WeightChange | SpotTemplate => {
                Force::UnlessIgnored
            }
            Sizes | NoNode => Force::Always,
            Autoscaled | ZoneBalance => Force::Warns,
            TypeConflict | VcpuQuota => Force::UnlessIgnored,
            StrandedReservation | ReservationFull | WarmPool | SuspendedProcesses => Force::Warns,
            DropsAsgEdit => Force::Warns,
            StaleWarmPool => Force::UnlessIgnored,
            NoTypeMatches | InvalidEntry => Force::Always,
            DeadEntry | IgnoredKey | DriftBlocked | BelowUse => Force::Warns,
            WindowsAmi | AutoscalerPriority => Force::Warns,
            OrderUnused | MixedSizes | PodLimit | AmiMismatch | ExtraVcpus | SubnetAddresses | PinnedPods
            | ZonalVolumes | PodChoices | Disruption | NotCarriedOver | LoadBalancers | StackOwned | OtherChanges
            | Owner => Force::Warns,
        }
    }

    /// Whether `--ignore-check` lifts its block.
    pub fn can_be_ignored(self) -> bool {
        self.force() == Force::UnlessIgnored
    }
}

impl FromStr for CheckCode {
    type Err = String;

    fn from_str(typed: &str) -> Result<Self, String> {
        Self::VARIANTS.iter().copied().find(|code| code.as_str().eq_ignore_ascii_case(typed.trim())).ok_or_else(|| {
            let nearest = text::did_you_mean(typed, Self::VARIANTS.iter().map(|code| code.as_str()));
            format!("there is no check `{}`.{nearest}", text::clean(typed))
        })
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Check {
    pub code: CheckCode,
    pub status: Status,
    /// Empty for a pass.
    pub message: String,
    /// The listed type that it is about, if it is about one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub instance_type: Option<InstanceType>,
    /// It would block, but the request overrides it.
    pub ignored: bool,
}

impl Check {
    pub fn blocks(&self) -> bool {
        self.status >= Status::Unknown && self.code.force() != Force::Warns && !self.ignored
    }
}

/// The checks of one plan, as they are made.
#[derive(Default)]
struct Checks(Vec<Check>);

impl Checks {
    fn add(&mut self, code: CheckCode, status: Status, message: impl AsRef<str>) -> &mut Check {
        let message = text::clean(message.as_ref()).into_owned();
        self.0.push_mut(Check { code, status, message, instance_type: None, ignored: false })
    }

    fn add_for(&mut self, instance_type: &InstanceType, code: CheckCode, status: Status, message: impl AsRef<str>) {
        self.add(code, status, message).instance_type = Some(instance_type.clone());
    }

    /// A pass without a problem; with one, a block or a warning as the code has it.
    fn judge(&mut self, code: CheckCode, problem: Option<String>) {
        match problem {
            None => self.pass_unless_raised(code),
            Some(problem) if code.force() == Force::Warns => _ = self.add(code, Status::Warn, problem),
            Some(problem) => _ = self.add(code, Status::Block, problem),
        }
    }

    /// Raises the check with the sentence if `fails`, and otherwise passes it.
    fn fail_if(&mut self, code: CheckCode, fails: bool, sentence: impl FnOnce() -> String) {
        self.judge(code, if fails { Some(sentence()) } else { None });
    }

    fn pass_unless_raised(&mut self, code: CheckCode) {
        if !self.0.iter().any(|check| check.code == code) {
            self.add(code, Status::Pass, "");
        }
    }
}

/// Those that block first, then warnings, then passes.
pub(super) fn run(plan: &Plan, facts: &Facts) -> Vec<Check> {
    let mut checks = Checks::default();
    match &plan.work {
        Work::Scale(work) => scaling::check(&mut checks, plan, facts, work),
        Work::Node(work) => node::check(&mut checks, plan, facts, work),
        work if work.excluded().is_some() => {
            group::check(&mut checks, plan, facts);
            hardware::check_exclusions(&mut checks, plan, facts);
        }
        _ => check_types(&mut checks, plan, facts),
    }
    if let Some(asg) = plan.group.asg() {
        leaving::drain_from_elsewhere(&mut checks, facts, &asg.instances);
    }
    in_order(checks, &plan.request)
}

pub(super) fn run_for_pool(plan: &Plan<Pool>) -> Vec<Check> {
    let mut checks = Checks::default();
    pool::check(&mut checks, plan);
    leaving::drain_from_elsewhere(&mut checks, &plan.facts, &plan.group.instances());
    in_order(checks, &plan.request)
}

fn in_order(checks: Checks, request: &Request) -> Vec<Check> {
    let mut checks = checks.0;
    for check in &mut checks {
        check.ignored = check.blocks() && check.code.can_be_ignored() && request.ignored.contains(&check.code);
    }
    checks.sort_by_key(|check| (!check.blocks(), !check.ignored, check.status == Status::Pass));
    checks
}

/// For the routes that change the list, and for a roll.
fn check_types(checks: &mut Checks, plan: &Plan, facts: &Facts) {
    group::check(checks, plan, facts);
    launches::check(checks, plan, facts);
    if plan.route != Route::Roll {
        list::check(checks, plan);
        hardware::check(checks, plan, facts);
    }
    capacity::check(checks, plan, facts);
    if checks.0.iter().any(|it| it.code == CheckCode::WrongRoute && it.blocks()) {
        // A route that cannot work leaves no list to edit, which is no second fault.
        checks.0.retain(|it| it.code != CheckCode::EmptyList);
    } else if plan.route == Route::Roll || (plan.route != Route::Asg && !plan.after.is_empty()) {
        overlap::check(checks, plan, facts);
    }
}

/// Why a fact is missing, to end a sentence.
fn unread(error: Option<&crate::fleet::AwsError>) -> String {
    error.map_or_else(|| "it has not been read yet".into(), ToString::to_string)
}
