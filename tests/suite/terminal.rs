//! The dashboard as a process on a terminal: how it ends, stops, resizes and degrades, and what it shows of trouble.

use nodedrift::sim::{Effect, Fault};
use rustix::process::Signal;

use crate::support::{Account, BINARY};
use crate::terminal_session::Session;

const FLEET: &str = r#"
    [[group]]
    name = "prod/web"
    types = ["m5.large", "m5a.large"]
    running = { "m5.large" = 2, "m4.large" = 1 }

    [[group]]
    name = "ci/builders"
    types = ["m6i.large"]
    running = { "m6i.large" = 1 }
"#;

fn loaded(account: &Account, line: &str) -> Session {
    let mut session = Session::dashboard(account, line);
    session.sees("1 drift").sees("1 ok");
    session
}

#[test]
fn every_way_out_restores_the_terminal() {
    let account = Account::new(FLEET);
    for keys in ["q", "\x03", "/\x03"] {
        loaded(&account, "--mouse").keys(keys).exits(0).gives_the_terminal_back();
    }
    for signal in [Signal::TERM, Signal::INT, Signal::QUIT, Signal::HUP] {
        loaded(&account, "").signal(signal).exits(0).gives_the_terminal_back();
    }
}

#[test]
fn it_ends_when_the_line_drops() {
    loaded(&Account::new(FLEET), "").hang_up().exits(0);
}

#[test]
fn it_ends_on_a_hang_up_that_sends_it_no_signal() {
    let account = Account::new(FLEET);
    let shell_that_stays = format!("trap '' HUP; '{BINARY}'; exit $((7 + $?))");
    Session::start(&account, "sh", &["-c", &shell_that_stays], (80, 24)).sees("1 drift").hang_up().exits(7);
}

#[test]
fn ctrl_z_hands_the_terminal_to_the_shell_and_fg_takes_it_again() {
    let account = Account::new(FLEET);
    let script = format!("set -m; '{BINARY}'; echo at the prompt; read line; fg");
    let mut session = Session::start(&account, "sh", &["-c", &script], (80, 24));
    session.sees("1 drift").keys("\x1a").sees("at the prompt").gives_the_terminal_back();
    session.keys("\n").sees("1 drift").keys("?").sees("Help").keys("q").exits(0).gives_the_terminal_back();
}

#[test]
fn it_stops_for_the_signal_but_not_for_a_key_that_nothing_could_undo() {
    let account = Account::new(FLEET);
    let mut session = loaded(&account, "");
    session.keys("\x1a").sees("none could resume it").signal(Signal::TSTP).gives_the_terminal_back();
    // The terminal is given back just before the process stops, and a SIGCONT in between would be lost.
    session
        .until("the dashboard", |session| session.signal(Signal::CONT).text().contains("1 drift"))
        .keys("q")
        .exits(0);
}

#[test]
fn any_size_is_safe_and_a_large_one_is_used() {
    let account = Account::new(FLEET);
    let mut session = loaded(&account, "");
    session.resize(200, 50).sees("EFFECTIVE").sees("Timeline");
    for (cols, rows) in [(2, 2), (13, 3), (300, 2), (80, 24)] {
        session.resize(cols, rows).keys("jk");
    }
    session.keys("?").sees("Help").keys("q").exits(0);
}

#[test]
fn a_key_that_arrives_together_with_a_resize_is_not_held_back() {
    let account = Account::new(FLEET);
    let mut session = loaded(&account, "");
    session.keys("/");
    for round in 0..1000 {
        // The filter shows what was typed, and nothing more is sent until it does.
        let typed = format!("k{round:03}");
        session.resize(80 + (round + 1) % 2, 24).keys(&format!("\x7f\x7f\x7f\x7f{typed}")).sees(&typed);
    }
}

#[test]
fn a_resize_after_an_unknown_key_is_not_held_back() {
    let account = Account::new(FLEET);
    let mut session = loaded(&account, "");
    // The first resize may overtake the key on its way through the kernel. The second cannot.
    session.keys("\x1b[99~").resize(200, 24).sees("EFFECTIVE").resize(200, 50).sees("Timeline");
}

#[test]
fn keys_work_while_aws_does_not_answer() {
    let account = Account::new(FLEET);
    account.sim.inject(Fault::on("*", Effect::Stall));
    Session::dashboard(&account, "").sees("Reading clusters").keys("?").sees("Help").keys("q").exits(0);
}

#[test]
fn without_colour_the_selection_still_shows() {
    let mut account = Account::new(FLEET);
    account.set("NO_COLOR", "1");
    let session = loaded(&account, "--theme dark");
    let cells = || {
        (0..24)
            .flat_map(|row| (0..80).map(move |col| (row, col)))
            .filter_map(|(row, col)| session.screen().cell(row, col))
    };
    assert!(cells().all(|cell| (cell.fgcolor(), cell.bgcolor()) == (vt100::Color::Default, vt100::Color::Default)));
    assert!(cells().filter(|cell| cell.inverse()).map(vt100::Cell::contents).collect::<String>().contains("prod/web"));
}

#[test]
fn plain_terminals_get_only_ascii() {
    for (line, name, value) in [("--ascii", "TERM", "xterm"), ("", "TERM", "linux"), ("", "LC_ALL", "C")] {
        let mut account = Account::new(FLEET);
        account.set(name, value);
        let mut session = loaded(&account, line);
        session.keys("\r").sees("unrequested-type").keys("e").sees("m5a.large");
        assert!(session.output.is_ascii(), "{line} {name}={value}");
    }
}

#[test]
fn a_mistyped_theme_is_refused_before_the_terminal_is_taken() {
    let account = Account::new(FLEET);
    Session::dashboard(&account, "--theme drak").exits(2).sees("Did you mean dark?").gives_the_terminal_back();
    account.run("check --theme ligth").exits(2).says("Did you mean light?");
}

#[test]
fn control_characters_from_aws_never_reach_the_terminal() {
    let account = Account::new(FLEET);
    account.sim.inject(Fault::on("eks:ListClusters", Effect::Refuse("Odd", "a\x1b]0;title\x07b\u{9b}2Jc")));
    let mut session = Session::dashboard(&account, "");
    session.keys("!").sees("a?]0;title?b?2Jc");
    assert!(!session.output.contains(&7) && !String::from_utf8_lossy(&session.output).contains("\x1b]0;"));
}

#[test]
fn expired_credentials_leave_stale_rows_and_it_recovers() {
    let account = Account::new(FLEET);
    let mut session = loaded(&account, "");
    session.sees("read ").loses("reading");
    account.sim.inject(Fault::on("*", Effect::Expired));
    session.keys("r").sees("STALE").sees("credentials have expired").sees("prod/web");
    account.sim.clear_faults();
    session.until("recovery", |session| !session.keys("r").text().contains("STALE")).sees("1 ok");
}

#[test]
fn copy_goes_through_osc_52() {
    let account = Account::new(FLEET);
    let copied = loaded(&account, "").keys("c").clipboard();
    assert!(copied.contains("prod/web") && copied.contains("unrequested-type"), "{copied}");
}

#[test]
fn the_mouse_is_reported_only_when_asked_for() {
    let account = Account::new(FLEET);
    assert_eq!(loaded(&account, "").screen().mouse_protocol_mode(), vt100::MouseProtocolMode::None);
    loaded(&account, "--mouse").keys("\x1b[<0;15;5M\x1b[<0;15;5m").sees("─ ci/builders");
}

#[test]
fn declared_files_are_reread_and_pins_come_and_go() {
    let account = Account::new(FLEET);
    let file = |name: &str, kind: &str| {
        let head = "apiVersion: eksctl.io/v1alpha5\nkind: ClusterConfig\nmetadata: {name: ci}\n";
        account.write("ci.yaml", format!("{head}managedNodeGroups:\n- name: {name}\n  instanceTypes: [{kind}]\n"));
    };
    file("builders", "m6i.large");
    let mut session = loaded(&account, "--declared ci.yaml");
    file("builders", "m5.xlarge");
    session.sees("m6i.large ≠ declared");
    account.write("ci.yaml", "apiVersion: eksctl.io/v1alpha5\nkind: ClusterConfig\nmanagedNodeGroups: [\n");
    session.sees("? ci.yaml:");
    file("elsewhere", "m5.large");
    session.sees("1 declaration with no live group").keys("!").sees("ci/elsewhere").keys("\x1b").sees("STATE");
    session.keys("Gp").sees("Pinned ci/builders").sees("your pin").keys("p").sees("Unpinned").loses("your pin");
}

#[test]
fn switching_profile_brings_its_lock_and_its_theme() {
    let mut account = Account::new(FLEET);
    account.unset(&["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"]);
    let keys = "aws_access_key_id = test\naws_secret_access_key = test\n";
    account.write(".aws/config", format!("[profile dev]\n{keys}[profile live]\n{keys}"));
    account.configure("version = 1\n[profile.live]\nread_only = true\ntheme = 'light'\n");
    let mut session = loaded(&account, "--profile dev");
    session.keys("P").sees("live read-only").keys("j\r").sees("READ-ONLY  live").sees("1 drift");
    session.until("the theme", |session| session.screen().cell(15, 40).unwrap().bgcolor() != vt100::Color::Default);
}

#[test]
fn an_mfa_code_is_asked_for_once_on_screen() {
    let mut account = Account::new(FLEET);
    account.unset(&["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"]);
    let config = "[profile keys]\naws_access_key_id = test\naws_secret_access_key = test\n\
                  [profile ops]\nsource_profile = keys\nrole_arn = arn:aws:iam::123456789012:role/ops\n\
                  mfa_serial = arn:aws:iam::123456789012:mfa/oncall\n";
    account.write(".aws/config", config);
    let mut session = Session::dashboard(&account, "--profile ops --region us-east-1 --region us-west-2");
    session.sees("mfa/oncall").keys("123456\r").sees("1 drift").loses("reading");
    assert_eq!(account.sim.count("sts:AssumeRole"), 1);
}

#[test]
fn a_mistyped_cluster_or_expect_is_named_beside_the_rows() {
    let account = Account::new(FLEET);
    Session::dashboard(&account, "--cluster prod --cluster cj")
        .sees("prod/web")
        .sees("no cluster cj. Did you mean ci?");
    Session::dashboard(&account, "--expect prod/wbe=m5.large")
        .sees("prod/wbe")
        .keys("!")
        .sees("Did you mean prod/web?");
}

#[test]
fn a_long_check_shows_how_far_it_has_come() {
    let account = Account::of(nodedrift::sim::Fleet::generated(1, 40, 1));
    account.sim.inject(nodedrift::sim::Fault::rate_limit("eks:*", 2.0, 5.0));
    Session::start(&account, BINARY, &["check"], (80, 24)).sees("of 40 groups read; AWS is throttling");
}
