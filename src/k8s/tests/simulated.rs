//! Drains through EKS's endpoint and token, with a scheduler and with faults.

use std::time::Duration;

use crate::fleet::Instance;
use crate::inventory::testing::Scene;
use crate::journal::Permit;
use crate::k8s::{Drain, EvictionConsent, Kube};
use crate::sim::{Effect, Fault};

const FLEET: &str = r#"
    delays = { pod_ready = 10, pod_stop = 5 }
    group = [
        { name = "prod/old", types = ["m4.large"], running = { "m4.large" = 2 } },
        { name = "prod/new", types = ["m5.large"], running = { "m5.large" = 2 } },
    ]
    workload = [
        { name = "web", on = "prod/old", replicas = 3, packed = true },
        { name = "db", on = "prod/old", replicas = 2, kind = "StatefulSet", max_unavailable = 1 },
        { name = "agent", on = "prod/old", kind = "DaemonSet" },
    ]
"#;

/// With the clock stopped: the client, and the old and new instances.
async fn start() -> (Scene, Kube, Vec<Instance>, Vec<Instance>) {
    let scene = Scene::new(FLEET);
    scene.sim.set_speed(0.0);
    let aws = scene.aws().await;
    let instances = async |group| {
        let name = scene.sim.with(|world| world.asg(group).unwrap().name.clone());
        aws.asg(&name).await.unwrap().unwrap().instances
    };
    let (old, new) = (instances("prod/old").await, instances("prod/new").await);
    (scene, crate::inventory::connect_to_cluster(&aws, "prod").await.unwrap(), old, new)
}

/// Drains both nodes in one batch, checking after each pass that no workload is more than one pod short.
/// Returns whether the fault was met.
async fn drain_despite(fault: Fault) -> bool {
    let (scene, kube, old, new) = start().await;
    scene.sim.inject(fault);
    let drain = Drain { from: &old, onto: &new, batch: 2, choices: EvictionConsent::default() };
    let mut interrupted = false;
    for _ in 0..50 {
        let result = kube.drain(&Permit::for_test(), &drain).await;
        let [web, db] = scene.sim.with(|world| {
            let pods = &world.kube("prod").unwrap().pods;
            ["web", "db"].map(|name| pods.iter().filter(|pod| pod.ready && pod.name.starts_with(name)).count())
        });
        assert!(web >= 2 && db >= 1, "{web} web and {db} db pods are ready");
        match result {
            Ok(status) if status.is_done() => {
                assert_eq!((web, db), (3, 2));
                assert!(kube.view().await.unwrap().remains(&old).allow_deletion(false));
                return interrupted;
            }
            Ok(_) => scene.sim.skip(Duration::from_secs(8)),
            Err(error) => {
                assert!(error.is_transient(), "{error}");
                interrupted = true;
            }
        }
    }
    panic!("the drain does not end");
}

#[tokio::test]
async fn the_reply_to_any_write_may_be_lost() {
    let mut earlier = 0;
    while drain_despite(Fault::on("k8s:*", Effect::LoseReply).writes_only().after(earlier).times(1)).await {
        earlier += 1;
    }
    assert!(earlier >= 13, "four patches for each of two nodes and five evictions, but only {earlier} writes");
}

/// Returns a client whose copy is in use.
async fn watching(kube: Kube) -> Kube {
    let kube = kube.with_watches();
    let started = async {
        while !kube.recent_view().await.unwrap().is_copy {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(60), started).await.unwrap();
    kube
}

#[tokio::test]
async fn a_drain_that_waits_does_not_list_the_cluster() {
    let (scene, kube, old, new) = start().await;
    let kube = watching(kube).await;
    let drain = Drain { from: &old, onto: &new, batch: 2, choices: EvictionConsent::default() };
    assert_eq!(kube.drain(&Permit::for_test(), &drain).await.unwrap().evicted.len(), 2);
    let mut passes_without_a_list = 0;
    let waiting = async {
        while passes_without_a_list < 5 {
            let lists = scene.sim.count("k8s:ListPods");
            assert!(kube.drain(&Permit::for_test(), &drain).await.unwrap().evicted.is_empty());
            passes_without_a_list += usize::from(scene.sim.count("k8s:ListPods") == lists);
        }
    };
    tokio::time::timeout(Duration::from_secs(60), waiting).await.unwrap();
}

#[tokio::test]
async fn a_batch_is_listed_between_its_cordon_and_its_first_eviction() {
    let (scene, kube, old, new) = start().await;
    let kube = watching(kube).await;
    kube.taint(&Permit::for_test(), &old).await.unwrap();
    let drain = Drain { from: &old, onto: &new, batch: 1, choices: EvictionConsent::default() };
    let finished = async {
        while !kube.drain(&Permit::for_test(), &drain).await.unwrap().is_done() {
            scene.sim.skip(Duration::from_secs(8));
            // A pass that only waits awaits nothing, and the watches share this thread.
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(60), finished).await.unwrap();
    let (mut cordons, mut is_listed) = (0, true);
    for call in scene.sim.calls() {
        if call.request.to_string().contains(r#""unschedulable":true"#) {
            (cordons, is_listed) = (cordons + usize::from(call.applied), false);
        }
        is_listed |= call.action == "k8s:ListPods";
        assert!(is_listed || call.action != "k8s:EvictPod", "evicted on the watched copy alone");
    }
    assert_eq!(cordons, 2);
}

#[tokio::test]
async fn a_watch_that_has_not_shown_an_eviction_is_not_believed() {
    let (scene, kube, old, new) = start().await;
    scene.sim.inject(Fault::on("k8s:WatchPods", Effect::Delay(Duration::from_secs(3600))));
    let kube = watching(kube).await;
    let drain = Drain { from: &old, onto: &new, batch: 2, choices: EvictionConsent::default() };
    assert_eq!(kube.drain(&Permit::for_test(), &drain).await.unwrap().evicted.len(), 2);
    assert!(!kube.recent_view().await.unwrap().is_copy);
    assert!(kube.drain(&Permit::for_test(), &drain).await.unwrap().evicted.is_empty());
}

#[tokio::test]
async fn a_watch_that_shows_a_pod_serving_which_a_list_did_not_is_not_believed() {
    let (scene, kube, ..) = start().await;
    scene.sim.inject(Fault::on("k8s:WatchPods", Effect::Delay(Duration::from_secs(3600))));
    let kube = watching(kube).await;
    scene.sim.with(|world| world.kube("prod").unwrap().pods.retain(|pod| !pod.name.starts_with("web")));
    kube.view().await.unwrap();
    assert!(!kube.recent_view().await.unwrap().is_copy);
}

#[tokio::test]
async fn a_watch_that_lacks_a_listed_pod_is_not_believed() {
    let (scene, kube, ..) = start().await;
    scene.sim.inject(Fault::on("k8s:WatchPods", Effect::Delay(Duration::from_secs(3600))));
    let kube = watching(kube).await;
    scene.sim.with(|world| {
        let pods = &mut world.kube("prod").unwrap().pods;
        let mut new = pods[0].clone();
        (new.name, new.uid) = ("newcomer".into(), "newcomer".into());
        pods.push(new);
    });
    kube.view().await.unwrap();
    assert!(!kube.recent_view().await.unwrap().is_copy);
}

#[tokio::test]
async fn a_taint_that_someone_adds_meanwhile_is_kept() {
    let (scene, kube, old, _) = start().await;
    let meddle = Effect::run(|world| {
        for node in world.kube("prod").unwrap().nodes.values_mut() {
            node.taints.push("theirs:NoSchedule".parse().unwrap());
            // Its return to Ready gives it a new resource version.
            node.ready = false;
        }
    });
    scene.sim.inject(Fault::on("k8s:PatchNode", meddle).times(1));
    kube.taint(&Permit::for_test(), &old[..1]).await.unwrap();
    let view = kube.view().await.unwrap();
    let keys: Vec<&str> = view.nodes_of(&old[..1])[0].taints.iter().map(|taint| taint.key.as_str()).collect();
    assert_eq!(keys, ["theirs", "nodedrift/retiring"]);
}

/// Drains one node, which `meddle` changes between its cordon and the record of its pods. Returns the lists of pods.
async fn pod_lists_when(meddle: fn(&mut crate::sim::kube::Node)) -> usize {
    let (scene, kube, old, new) = start().await;
    let meddle = Effect::run(move |world| {
        for node in world.kube("prod").unwrap().nodes.values_mut().filter(|node| node.cordoned) {
            meddle(node);
        }
    });
    scene.sim.inject(Fault::on("k8s:PatchNode", meddle).after(2).times(1));
    let drain = Drain { from: &old[..1], onto: &new, batch: 1, choices: EvictionConsent::default() };
    assert!(!kube.drain(&Permit::for_test(), &drain).await.unwrap().evicted.is_empty());
    scene.sim.count("k8s:ListPods")
}

#[tokio::test]
async fn the_taint_that_follows_a_cordon_costs_no_list_and_any_other_change_does() {
    let undisturbed = pod_lists_when(|_| {}).await;
    let cordon_taint = pod_lists_when(|node| {
        node.taints.push("node.kubernetes.io/unschedulable:NoSchedule".parse().unwrap());
        node.version += 1;
    });
    assert_eq!(cordon_taint.await, undisturbed);
    let uncordon = pod_lists_when(|node| (node.cordoned, node.version) = (false, node.version + 1));
    assert!(uncordon.await > undisturbed);
}

#[tokio::test]
async fn services_that_cannot_be_read_may_have_load_balancers() {
    let (scene, kube, ..) = start().await;
    assert!(!kube.has_load_balancers().await);
    scene.sim.inject(Fault::on("k8s:ListServices", Effect::Deny));
    assert!(kube.has_load_balancers().await);
}
