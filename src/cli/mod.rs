//! Arguments, and one small function per command.

mod args;
mod change;
mod check;
mod clusters;
mod declared;
mod doctor;
mod iam_policy;
mod layout;
mod nodes;
mod out;
mod setup;
mod suggest;

use std::io::IsTerminal;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::bail;
use clap::CommandFactory;

use crate::service::{Context, Format};
use args::{Cli, Command};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Exit {
    Clean = 0,
    /// Drift, a failure, or a mistake in a file.
    Found = 1,
    /// Unreadable, refused, failed, or wrongly used.
    Trouble = 2,
    Paused = 3,
}

/// Runs the program on the process's arguments.
pub fn main() -> ExitCode {
    let cli = args::parse(std::env::args_os().collect()).unwrap_or_else(|error| error.exit());
    let mut exit = run(cli).unwrap_or_else(|error| {
        out::error(format_args!("{error:#}"));
        Exit::Trouble
    });
    if let Some(error) = out::write_error() {
        out::error(format_args!("the output could not be written: {error}"));
        exit = exit.max(Exit::Trouble);
    }
    ExitCode::from(exit as u8)
}

fn run(Cli { command, global }: Cli) -> anyhow::Result<Exit> {
    let is_check = is_check(command.as_ref());
    let only_shows =
        matches!(command, Some(Command::Change(change::Command::Plan(_) | change::Command::History { .. })));
    match global.output {
        Some(Format::Markdown) if !(is_check || only_shows) => {
            bail!("only `check`, `plan` and `history` have -o markdown; use -o table or -o json")
        }
        Some(Format::Prometheus) if !is_check => bail!("only `check` has -o prometheus; use -o table or -o json"),
        _ => {}
    }
    let mut document = Vec::new();
    match command {
        Some(Command::Completions { shell }) => {
            clap_complete::generate(shell, &mut Cli::command(), "nodedrift", &mut document)
        }
        Some(Command::Man) => clap_mangen::Man::new(Cli::command()).render(&mut document)?,
        Some(Command::IamPolicy(args)) => iam_policy::run(&args),
        command => return run_in_context(command, global),
    }
    out::raw(&document);
    Ok(Exit::Clean)
}

fn is_check(command: Option<&Command>) -> bool {
    matches!(command, None | Some(Command::Check(_)))
}

fn run_in_context(command: Option<Command>, flags: args::Global) -> anyhow::Result<Exit> {
    let interactive = flags.output.is_none() && std::io::stdin().is_terminal() && std::io::stdout().is_terminal();
    let demo = if flags.demo { Some(setup::Demo::start()?) } else { None };
    let context = Arc::new(setup::context(flags, demo.as_ref())?);
    out::use_ascii(context.ascii);
    crate::tui::check_theme(&context)?;
    if context.access.demo && !(command.is_none() && interactive) {
        out::error("in the demo, everything is simulated and each command starts afresh");
    }
    crate::settings::log::start(&context.dirs.state);
    // The work is waiting, not computing, and each thread costs memory.
    let mut runtime = tokio::runtime::Builder::new_multi_thread();
    // The dashboard runs changes on these threads, and unoptimised SDK calls need as much stack as the main one has.
    let runtime = runtime.worker_threads(2).thread_stack_size(8 << 20).enable_all().build()?;
    // Saved output lacks what stderr said. `check` has it in its summary, and JSON in a field.
    let is_saved_text = context.output != Format::Json && !std::io::stdout().is_terminal();
    let must_mark = context.access.demo && is_saved_text && !is_check(command.as_ref());
    let exit = runtime.block_on(dispatch(command, context, interactive));
    if must_mark && exit.is_ok() {
        out::raw(b"\n(simulated)\n");
    }
    // A thread may be waiting for a line of input that will never come.
    runtime.shutdown_background();
    exit
}

async fn dispatch(command: Option<Command>, context: Arc<Context>, interactive: bool) -> anyhow::Result<Exit> {
    match command {
        None if interactive => crate::tui::run(context).await.map(|()| Exit::Clean),
        None => check::run(&context, check::Args::default()).await,
        Some(Command::Check(args)) => check::run(&context, args).await,
        Some(Command::Nodes(args)) => nodes::run(&context, args).await,
        Some(Command::Change(command)) => change::run(&context, command).await,
        Some(Command::Declared(args)) => declared::run(&context, args),
        Some(Command::Suggest(args)) => suggest::run(&context, args).await,
        Some(Command::Doctor) => Ok(doctor::run(&context).await),
        Some(Command::IamPolicy(_) | Command::Completions { .. } | Command::Man) => Ok(Exit::Clean),
    }
}
