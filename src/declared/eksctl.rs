//! eksctl's `ClusterConfig`.

use serde_json::json;

use super::declaration::{Clue, Declaration, Place, known_word};
use super::keys::Key;
use super::patch::{Editable, Growth, Only, Setting};
use super::source::Site;
use super::value::{Map, Value};
use super::wish::{Cause, Level, Wish};
use crate::fleet::{Kind, Tool, TypeList};

const READER: &str = "eksctl";
const DEFAULT_TYPE: &str = "m5.large";
const MOST_TYPES: usize = 20;
const ONE: &str = "instanceType";
const MANAGED_LIST: &str = "instanceTypes[]";
const DISTRIBUTION: &str = "instancesDistribution.instanceTypes[]";

pub fn recognises(object: &Value) -> bool {
    object.field("kind").word().as_deref() == Some("ClusterConfig")
        && object.field("apiVersion").word().is_some_and(|version| version.starts_with("eksctl.io/"))
}

pub fn read(config: &Value) -> Vec<Declaration> {
    if !recognises(config) {
        return Vec::new();
    }
    let (cluster, region) = (known_word(&config.get("metadata.name")), known_word(&config.get("metadata.region")));
    let place = Place { account: None, region, cluster };
    let mut all = Vec::new();
    for (key, kind) in [("managedNodeGroups", Kind::Managed), ("nodeGroups", Kind::SelfManaged)] {
        let groups = config.field(key);
        match groups.items() {
            Ok(items) => all.extend(items.iter().filter_map(|group| declare(group, kind, &place))),
            Err(_) if groups.is_null() => {}
            Err(_) => all.extend(groups.at.as_ref().map(|site| not_a_group(site, key, "a list", kind, &place))),
        }
    }
    all
}

fn not_a_group(site: &Site, what: &str, wanted: &str, kind: Kind, place: &Place) -> Declaration {
    let mut wish = Wish::blank(READER, site.location());
    wish.invalid(format!("{what} must be {wanted}"), "Start each group with `- name:`.");
    Declaration::new(Tool::Eksctl, kind, place.clone(), what.into(), Vec::new(), &wish)
}

fn declare(group: &Value, kind: Kind, place: &Place) -> Option<Declaration> {
    let site = group.at.as_ref()?;
    let Ok(map) = group.map() else { return Some(not_a_group(site, "a group", "a map", kind, place)) };
    let mut wish = wish(map, site, kind);
    let written = group.field("name").word();
    let clues = match (known_word(&group.field("name")), kind) {
        (Some(name), Kind::Managed) => vec![Clue::Exact(name)],
        (Some(name), Kind::SelfManaged) => {
            let stack = place.cluster.as_ref().map(|cluster| Clue::Stack(format!("eksctl-{cluster}-nodegroup-{name}")));
            stack.into_iter().chain([Clue::EksctlTag(name)]).collect()
        }
        (None, _) => {
            let why = if written.is_some() { "the name is a placeholder" } else { "eksctl makes up this group's name" };
            wish.remark(format!("{why}, so no live group can be matched"));
            Vec::new()
        }
    };
    let several = match kind {
        Kind::Managed => Growth { key: Some(MANAGED_LIST.into()), replaces: true, ..Growth::default() },
        Kind::SelfManaged => {
            let mixed = Setting { only: Only::IfPresent, ..Setting::new(ONE, json!("mixed")) };
            Growth { key: Some(DISTRIBUTION.into()), also: vec![mixed], ..Growth::default() }
        }
    };
    let name = written.unwrap_or_else(|| "(unnamed)".into());
    let declaration = Declaration::new(Tool::Eksctl, kind, place.clone(), name, clues, &wish);
    let rename = vec![Setting::new("name", json!("{name}"))];
    let editable = Editable { several, rename, ..Editable::new(group, ONE.into(), wish) };
    Some(Declaration { editable: Some(editable), template: template_id(group), ..declaration })
}

fn template_id(group: &Value) -> Option<String> {
    known_word(&group.get("launchTemplate.id"))
}

fn wish(map: &Map, site: &Site, kind: Kind) -> Wish {
    let mut map = map.clone();
    let is_mixed = map.entries.get(ONE).is_some_and(|entry| entry.value.word().as_deref() == Some("mixed"));
    if is_mixed {
        map.entries.remove(ONE);
    }
    let group = Value::from(map);
    let (list, misplaced) = match kind {
        Kind::Managed => (Key::from(MANAGED_LIST), Key::from(DISTRIBUTION)),
        Kind::SelfManaged => (Key::from(DISTRIBUTION), Key::from(MANAGED_LIST)),
    };
    let has_selector = group.field("instanceSelector").map().is_ok_and(|selector| !selector.entries.is_empty());
    let has_template = kind == Kind::Managed && !group.field("launchTemplate").is_null();
    let default = TypeList::of((!has_selector && !has_template && !is_mixed).then_some(DEFAULT_TYPE));
    let reads = [list.clone(), Key::from(ONE), misplaced.clone()];
    let mut wish = Wish::read(READER, site, &[Level::new(&group, &reads, true)], &default);
    wish.check_list(if has_selector { 40 } else { MOST_TYPES });

    let has_one = Key::from(ONE).find(&group).is_some();
    if misplaced.find(&group).is_some() {
        let noun = if kind == Kind::Managed { "managedNodeGroups" } else { "nodeGroups" };
        wish.invalid(
            format!("eksctl refuses {misplaced} under {noun}; it reads {list}"),
            &format!("Move the list to {list}."),
        );
        if wish.found.as_ref().is_some_and(|found| found.key == misplaced) {
            wish.unread = Some(Cause::Misspelt(list.clone()));
        }
    }
    if has_one && list.find(&group).is_some() {
        wish.invalid(format!("{ONE} and {list} are both set, which eksctl refuses"), &format!("Remove {ONE}."));
        wish.spare.extend(Key::from(ONE).find(&group));
    }
    if has_one && has_selector {
        wish.invalid(format!("{ONE} and instanceSelector are both set, which eksctl refuses"), "Keep one of them.");
    }
    if has_one && has_template {
        let fix = format!("Put the type in the launch template, or use {list} with a template that has none.");
        wish.invalid(format!("{ONE} and launchTemplate are both set, which eksctl refuses"), &fix);
    }
    match wish.found {
        None if has_selector => {
            wish.unresolved("instanceSelector gives criteria that eksctl expands at creation, not a fixed list".into());
        }
        None if has_template => wish.or_unseen_template(),
        None if is_mixed => wish.invalid(format!("{ONE} is mixed, but there is no {list}"), &format!("Add {list}.")),
        _ => {}
    }
    wish
}
