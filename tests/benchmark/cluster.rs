//! A large cluster on screen. Its API server is real, so that k9s can be measured on it too.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use futures::{StreamExt, stream};
use nodedrift::sim::{Fleet, Sim};
use serde_json::{Value, json};

use crate::dashboard::Dashboard;
use crate::{Bench, median, quantile, row};

const GROUPS: usize = 10;
const PODS_A_NODE: usize = 30;
/// Longer than one watch lasts, so that renewing them is counted.
const QUIET: Duration = Duration::from_secs(70);

struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        _ = (self.0.kill(), self.0.wait());
    }
}

fn start_servers(tools: &Path, folder: &Path) -> ([Running; 2], u16) {
    let [store, peer, port] =
        [(); 3].map(|()| TcpListener::bind("127.0.0.1:0").unwrap()).map(|it| it.local_addr().unwrap().port());
    std::fs::write(folder.join("tokens"), "bench,bench,1,system:masters\n").unwrap();
    let run = |program: &str, arguments: String| {
        let mut command = Command::new(tools.join(program));
        command.args(arguments.split_whitespace()).current_dir(folder).env_clear();
        Running(command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap())
    };
    let url = |port| format!("http://127.0.0.1:{port}");
    let (store, peer) = (url(store), url(peer));
    let etcd = format!(
        "--unsafe-no-fsync --listen-client-urls={store} --advertise-client-urls={store} --listen-peer-urls={peer}"
    );
    let api = format!(
        "--etcd-servers={store} --secure-port={port} --cert-dir=. --token-auth-file=tokens --bind-address=127.0.0.1
         --advertise-address=127.0.0.1 --endpoint-reconciler-type=none --service-cluster-ip-range=10.0.0.0/24
         --service-account-issuer=https://127.0.0.1 --service-account-key-file=apiserver.key
         --service-account-signing-key-file=apiserver.key --disable-admission-plugins=ServiceAccount,TaintNodesByCondition"
    );
    ([run("kube-apiserver", api), run("etcd", etcd)], port)
}

/// Returns its own port, and counts the bytes that come from `upstream`.
fn relay(upstream: u16, received: Arc<AtomicUsize>) -> u16 {
    let copy = |mut from: TcpStream, mut to: TcpStream, count: Arc<AtomicUsize>| {
        std::thread::spawn(move || {
            let mut buffer = [0; 65536];
            while let Ok(length @ 1..) = from.read(&mut buffer)
                && to.write_all(&buffer[..length]).is_ok()
            {
                count.fetch_add(length, Ordering::Relaxed);
            }
            _ = to.shutdown(Shutdown::Both);
        });
    };
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let Ok(server) = TcpStream::connect(("127.0.0.1", upstream)) else { continue };
            _ = (client.set_nodelay(true), server.set_nodelay(true));
            copy(server.try_clone().unwrap(), client.try_clone().unwrap(), received.clone());
            copy(client, server, Arc::default());
        }
    });
    port
}

fn kubeconfig(port: u16) -> Value {
    let cluster = json!({ "server": format!("https://127.0.0.1:{port}"), "insecure-skip-tls-verify": true });
    json!({
        "apiVersion": "v1", "kind": "Config", "current-context": "bench",
        "clusters": [{ "name": "bench", "cluster": cluster }],
        "users": [{ "name": "bench", "user": { "token": "bench" } }],
        "contexts": [{ "name": "bench", "context": { "cluster": "bench", "user": "bench" } }],
    })
}

async fn send(client: &kube::Client, method: &str, path: &str, body: Value) -> kube::Result<String> {
    let content_type = if method == "PATCH" { "application/merge-patch+json" } else { "application/json" };
    let request = http::Request::builder().method(method).uri(path).header("content-type", content_type);
    client.request_text(request.body(body.to_string().into_bytes()).unwrap()).await
}

fn pod(node: &str, number: usize) -> Value {
    let app = format!("app-{}", number % 300);
    let env = (0..12)
        .map(|index| json!({ "name": format!("SETTING_{index}"), "value": format!("https://{app}.internal/{index}") }));
    let probe = json!({ "httpGet": { "path": "/healthz", "port": 8080 } });
    json!({
        "metadata": { "name": format!("{app}-7d9f6c5b84-{number}"), "labels": { "app": app, "pod-template-hash": "7d9f6c5b84" } },
        "spec": { "nodeName": node, "containers": [{
            "name": "app", "image": "example.invalid/app:1", "env": Value::from_iter(env), "ports": [{ "containerPort": 8080 }],
            "readinessProbe": probe, "livenessProbe": probe, "resources": { "requests": { "cpu": "50m", "memory": "128Mi" } },
        }] },
    })
}

/// Registers the simulator's nodes, and puts pods on them. Returns the nodes' names.
async fn fill(client: &kube::Client, sim: &Sim) -> Vec<String> {
    let started = Instant::now();
    while let Err(error) = send(client, "GET", "/api/v1/namespaces/default", json!({})).await {
        assert!(started.elapsed() < Duration::from_secs(180), "the API server did not start: {error}");
        tokio::time::sleep(Duration::from_millis(200)).await;
    }
    let nodes = sim.with(|world| world.kube("cluster-00").unwrap().nodes.clone());
    let create = async |(index, (name, node)): (usize, (&String, &nodedrift::sim::kube::Node))| {
        let room = json!({ "cpu": "1930m", "memory": "7000Mi", "pods": "58" });
        let object = json!({
            "metadata": { "name": name, "labels": node.labels },
            "spec": { "providerID": format!("aws:///us-east-1{}/{}", node.zone, node.instance_id) },
            "status": { "capacity": room, "allocatable": room, "conditions": [{ "type": "Ready", "status": "True" }] },
        });
        send(client, "POST", "/api/v1/nodes", object).await.unwrap();
        for number in index * PODS_A_NODE..(index + 1) * PODS_A_NODE {
            send(client, "POST", "/api/v1/namespaces/default/pods", pod(name, number)).await.unwrap();
        }
    };
    stream::iter(nodes.iter().enumerate()).for_each_concurrent(8, create).await;
    nodes.into_keys().collect()
}

struct Figures {
    keys: Vec<f64>,
    bytes_a_second: f64,
    not_ready_after: f64,
    megabytes: f64,
}

pub fn on_screen(binary: &Path, tools: &Path) {
    let nodes = std::env::var("NODEDRIFT_BENCH_NODES").map_or(1000, |count| count.parse().unwrap()) / GROUPS * GROUPS;
    let sim = Sim::start(Fleet::generated(1, GROUPS, nodes / GROUPS)).unwrap();
    let bench = Bench { sim, ..Bench::new(binary, 0) };
    let home = bench.home.path();
    let (_servers, port) = start_servers(tools, home);
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let (client, names) = runtime.block_on(async {
        let direct = serde_json::from_value(kubeconfig(port)).unwrap();
        let mut config = kube::Config::from_custom_kubeconfig(direct, &Default::default()).await.unwrap();
        config.proxy_url = None;
        let client = kube::Client::try_from(config).unwrap();
        let names = fill(&client, &bench.sim).await;
        (client, names)
    });
    let received = Arc::new(AtomicUsize::new(0));
    std::fs::create_dir(home.join(".kube")).unwrap();
    std::fs::write(home.join(".kube/config"), kubeconfig(relay(port, received.clone())).to_string()).unwrap();

    let set_ready = |node: &str, status: &str| {
        let patch = json!({ "status": { "conditions": [{ "type": "Ready", "status": status }] } });
        runtime.block_on(send(&client, "PATCH", &format!("/api/v1/nodes/{node}/status"), patch)).unwrap();
    };
    let measure = |mut screen: Dashboard| {
        let down_and_up = [b"j", b"k"].into_iter().flat_map(|key| [key; 5]).cycle();
        let keys = down_and_up.take(400).map(|key| screen.time_key(key) * 1000.0).collect();
        let before = received.load(Ordering::Relaxed);
        std::thread::sleep(QUIET);
        let bytes_a_second = (received.load(Ordering::Relaxed) - before) as f64 / QUIET.as_secs_f64();
        // k9s sorts by name, so only a node that is on its screen would show there.
        let shown = screen.contents();
        let node = names.iter().find(|name| shown.contains(*name)).unwrap_or(&names[0]);
        let broken_at = Instant::now();
        set_ready(node, "False");
        screen.time_until("NotReady");
        let not_ready_after = broken_at.elapsed().as_secs_f64();
        set_ready(node, "True");
        Figures { keys, bytes_a_second, not_ready_after, megabytes: screen.megabytes("VmHWM") }
    };

    let mut dashboard = bench.dashboard(&["--kube-context", "bench"]);
    dashboard.time_until(&format!("{nodes} nodes"));
    dashboard.time_key(b"N");
    dashboard.time_until("requested: CPU");
    let ours = measure(dashboard);
    let size = format!("{nodes} nodes and {} pods", nodes * PODS_A_NODE);
    row(&format!("Peak memory with {size} on screen"), ours.megabytes, " MB", 100.0);
    let keys = format!("Key to painted frame there, 99th percentile (median {:.1} ms)", median(ours.keys.clone()));
    row(&keys, quantile(ours.keys, 0.99), " ms", 16.0);
    row("Received from its API server when quiet", ours.bytes_a_second, " B/s", 1000.0);
    row("From a node turning NotReady to the screen", ours.not_ready_after, " s", 2.0);

    let Some(k9s) = find_k9s() else { return eprintln!("k9s is not on the PATH, so it is not measured") };
    std::fs::create_dir_all(home.join(".config/k9s")).unwrap();
    // It would otherwise ask GitHub for its latest release.
    std::fs::write(home.join(".config/k9s/config.yaml"), "k9s:\n  skipLatestRevCheck: true\n").unwrap();
    let screen = Dashboard::start(&k9s, &["--readonly", "--splashless", "--command", "nodes"], &bench.environment());
    screen.time_until("ec2.internal");
    let Figures { keys, bytes_a_second, not_ready_after, megabytes } = measure(screen);
    let keys = quantile(keys, 0.99);
    println!(
        "| The same four for k9s | {megabytes:.1} MB, {keys:.1} ms, {bytes_a_second:.0} B/s, {not_ready_after:.2} s | | |"
    );
}

fn find_k9s() -> Option<PathBuf> {
    std::env::split_paths(&std::env::var_os("PATH")?).map(|folder| folder.join("k9s")).find(|path| path.is_file())
}
