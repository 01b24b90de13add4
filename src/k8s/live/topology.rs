//! Where a pod's rules about other pods let it go: its hard spreads, its affinity and its anti-affinity.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use k8s_openapi::api::core::v1 as core;

use super::NodeTemplate;
use crate::fleet::Tags;
use crate::k8s::convert::label_selector;
use crate::k8s::selector::{Requirement, Selector};
use crate::k8s::view::{HOSTNAME_LABEL, Pod};

/// A pod on a node, in the namespace of one that waits.
#[derive(Debug, PartialEq)]
pub struct Neighbour {
    labels: Tags,
    node: String,
}

impl Neighbour {
    pub fn read(pod: core::Pod) -> Option<Self> {
        let is_staying = pod.metadata.deletion_timestamp.is_none();
        let node = pod.spec?.node_name.filter(|_| is_staying)?;
        Some(Self { labels: pod.metadata.labels.unwrap_or_default(), node })
    }
}

#[derive(Debug, PartialEq)]
pub struct TopologyRule {
    /// The label whose values are the domains, such as the zone's.
    key: String,
    selector: Selector,
    demand: Demand,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Demand {
    Spread { max_skew: usize, min_domains: usize, honours_affinity: bool, honours_taints: bool },
    Together,
    Apart,
}

/// A rule, with how many of the pods that it selects each domain has.
pub struct Occupancy<'a> {
    rule: &'a TopologyRule,
    counts: BTreeMap<&'a str, usize>,
    selects_itself: bool,
}

impl TopologyRule {
    /// Those that an empty node may not meet. `None` if one of them looks into another namespace.
    pub fn all_of(spec: &core::PodSpec, namespace: &str, labels: &Tags) -> Option<Vec<Self>> {
        let mut rules = Vec::new();
        for spread in spec.topology_spread_constraints.iter().flatten() {
            let Some(selector) = &spread.label_selector else { continue };
            if spread.when_unsatisfiable == "DoNotSchedule" && spread.topology_key != HOSTNAME_LABEL {
                let mut selector = label_selector(selector);
                let keys = spread.match_label_keys.iter().flatten();
                selector.0.extend(keys.filter_map(|key| Some(Requirement::one_of(key, [labels.get(key)?]))));
                let [max_skew, min_domains] =
                    [spread.max_skew, spread.min_domains.unwrap_or(1)].map(|it| it.unsigned_abs() as usize);
                let honours_affinity = spread.node_affinity_policy.as_deref() != Some("Ignore");
                let honours_taints = spread.node_taints_policy.as_deref() == Some("Honor");
                let demand = Demand::Spread { max_skew, min_domains, honours_affinity, honours_taints };
                rules.push(Self { key: spread.topology_key.clone(), selector, demand });
            }
        }
        let Some(affinity) = &spec.affinity else { return Some(rules) };
        let together =
            affinity.pod_affinity.iter().flat_map(|it| &it.required_during_scheduling_ignored_during_execution);
        let apart =
            affinity.pod_anti_affinity.iter().flat_map(|it| &it.required_during_scheduling_ignored_during_execution);
        let apart = apart.flatten().filter(|term| term.topology_key != HOSTNAME_LABEL);
        for (term, demand) in
            together.flatten().map(|it| (it, Demand::Together)).chain(apart.map(|it| (it, Demand::Apart)))
        {
            if term.namespace_selector.is_some() || term.namespaces.iter().flatten().any(|it| it != namespace) {
                return None;
            }
            let Some(selector) = &term.label_selector else { continue };
            rules.push(Self { key: term.topology_key.clone(), selector: label_selector(selector), demand });
        }
        Some(rules)
    }

    /// `nodes` are the cluster's, by name.
    pub(super) fn occupancy<'a>(
        &'a self,
        pod: &Pod,
        neighbours: &[Arc<Neighbour>],
        nodes: &HashMap<&'a str, &'a NodeTemplate>,
    ) -> Occupancy<'a> {
        let domain_of = |name: &'a str, node: &'a NodeTemplate| match self.demand {
            // A spread may leave out the nodes that the pod could never use.
            Demand::Spread { honours_affinity: true, .. } if !pod.node_rule.admits(name, &node.labels) => None,
            Demand::Spread { honours_taints: true, .. } if node.taints.iter().any(|it| it.repels(&pod.tolerations)) => {
                None
            }
            _ if self.key == HOSTNAME_LABEL => Some(name),
            _ => node.labels.get(&self.key).map(String::as_str),
        };
        let domains: HashMap<&str, &str> =
            nodes.iter().filter_map(|(name, node)| Some((*name, domain_of(name, node)?))).collect();
        let mut counts: BTreeMap<&str, usize> = domains.values().map(|domain| (*domain, 0)).collect();
        for neighbour in neighbours.iter().filter(|it| self.selector.matches(&it.labels)) {
            if let Some(domain) = domains.get(neighbour.node.as_str()) {
                *counts.entry(domain).or_default() += 1;
            }
        }
        Occupancy { rule: self, counts, selects_itself: self.selector.matches(&pod.labels) }
    }
}

impl Occupancy<'_> {
    /// Whether a new node with these labels meets the rule.
    pub fn admits(&self, labels: &Tags) -> bool {
        let Some(domain) = labels.get(&self.rule.key) else { return self.rule.demand == Demand::Apart };
        let there = self.counts.get(domain.as_str()).copied().unwrap_or(0);
        match self.rule.demand {
            Demand::Apart => there == 0,
            // The first of a set of pods that keep together may go anywhere.
            Demand::Together => there > 0 || (self.selects_itself && self.counts.values().all(|count| *count == 0)),
            Demand::Spread { max_skew, min_domains, .. } => {
                let fewest = self.counts.values().copied().min().filter(|_| self.counts.len() >= min_domains);
                there + usize::from(self.selects_itself) <= fewest.unwrap_or(0) + max_skew
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::k8s::selector::Taint;
    use crate::k8s::view::{Node, ZONE_LABEL};

    /// The zones in which a new node would do, given a node in a, a tainted one in b, and one pod of the workload in a.
    fn zones(mut spec: Value) -> Option<String> {
        spec["containers"] = json!([]);
        let labels = Tags::from([("app".into(), "web".into())]);
        let rules = TopologyRule::all_of(&serde_json::from_value(spec).unwrap(), "shop", &labels)?;
        let in_zone =
            |zone: &str| Tags::from([(ZONE_LABEL.into(), zone.into()), (HOSTNAME_LABEL.into(), "new".into())]);
        let node = |zone, taints| NodeTemplate::like(Node { labels: in_zone(zone), taints, ..Node::default() });
        let taint = Taint { key: "batch".into(), effect: "NoSchedule".into(), ..Taint::default() };
        let (a, b) = (node("a", Vec::new()), node("b", vec![taint]));
        let nodes = HashMap::from([("first", &a), ("second", &b)]);
        let neighbours = [(labels.clone(), "first"), (Tags::new(), "second")]
            .map(|(labels, node)| Arc::new(Neighbour { labels, node: node.into() }));
        let pod = Pod { labels, ..Pod::default() };
        let admits =
            |zone: &&str| rules.iter().all(|it| it.occupancy(&pod, &neighbours, &nodes).admits(&in_zone(zone)));
        Some(["a", "b", "c"].into_iter().filter(admits).collect())
    }

    #[test]
    fn only_a_new_node_in_the_right_domain_helps() {
        let term = |key: &str| json!({ "topologyKey": key, "labelSelector": { "matchLabels": { "app": "web" } } });
        let affinity = |kind: &str, term: Value| {
            zones(json!({ "affinity": { kind: { "requiredDuringSchedulingIgnoredDuringExecution": [term] } } }))
        };
        assert_eq!(affinity("podAntiAffinity", term(ZONE_LABEL)).unwrap(), "bc");
        assert_eq!(affinity("podAntiAffinity", term(HOSTNAME_LABEL)).unwrap(), "abc");
        assert_eq!(affinity("podAffinity", term(ZONE_LABEL)).unwrap(), "a");
        assert_eq!(affinity("podAffinity", term(HOSTNAME_LABEL)).unwrap(), "");
        assert_eq!(affinity("podAffinity", json!({ "topologyKey": ZONE_LABEL, "namespaces": ["other"] })), None);
        for (skew, when, expected) in
            [(1, "DoNotSchedule", "bc"), (2, "DoNotSchedule", "abc"), (1, "ScheduleAnyway", "abc")]
        {
            let mut spread = term(ZONE_LABEL);
            (spread["maxSkew"], spread["whenUnsatisfiable"]) = (json!(skew), json!(when));
            assert_eq!(zones(json!({ "topologySpreadConstraints": [spread] })).unwrap(), expected);
        }
        let mut spread = term(ZONE_LABEL);
        (spread["maxSkew"], spread["whenUnsatisfiable"]) = (json!(1), json!("DoNotSchedule"));
        spread["nodeTaintsPolicy"] = json!("Honor");
        assert_eq!(zones(json!({ "topologySpreadConstraints": [spread] })).unwrap(), "abc");
    }
}
