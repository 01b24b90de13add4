//! `aws_eks_node_group` and `aws_autoscaling_group`, as source, a plan and a state all give them.

use serde_json::json;

use super::eval::Evaluator;
use super::operators::{pet_stem, pieces, spell};
use crate::declared::declaration::{CLUSTER_MARK, Clue, Declaration, Place};
use crate::declared::keys::Key;
use crate::declared::patch::{Editable, Growth, Setting};
use crate::declared::source::Site;
use crate::declared::value::{Data, Value};
use crate::declared::wish::{Level, Wish, most_types};
use crate::fleet::{Asg, EKS_DEFAULT_TYPE, Kind, Tool, TypeList};

pub const TEMPLATES: [&str; 2] = ["aws_launch_template", "aws_launch_configuration"];
const READER: &str = "Terraform's AWS provider";
const OVERRIDES: &str = "mixed_instances_policy.launch_template.override[].instance_type";
pub const MIXED_TEMPLATE: &str = "mixed_instances_policy.launch_template.launch_template_specification";

pub fn kind_of(resource: &str) -> Option<Kind> {
    match resource {
        "aws_eks_node_group" => Some(Kind::Managed),
        "aws_autoscaling_group" => Some(Kind::SelfManaged),
        _ => None,
    }
}

/// A group, before its place and origin are added.
pub struct Draft {
    pub kind: Kind,
    pub cluster: Value,
    pub name: Value,
    pub naming: Naming,
    pub address: Option<String>,
    pub may_be_absent: bool,
    pub editable: Editable,
}

#[derive(Default)]
pub struct Naming {
    pub clues: Vec<Clue>,
    unknown: Option<Value>,
}

impl Naming {
    pub fn add(&mut self, name: &Value, cluster: &Value, clue: impl FnOnce(String) -> Clue) {
        match spell(name, cluster) {
            _ if name.is_blank() => {}
            Ok(name) => self.clues.push(clue(name)),
            Err(unknown) => match pet_stem(name, cluster).map(|(stem, words)| (clue(stem), words)) {
                Some((Clue::Exact(stem), words)) if stem.ends_with(['-', '_', '.']) => {
                    self.clues.push(Clue::Pets(stem, words));
                }
                _ => self.unknown = self.unknown.take().or(Some(unknown)),
            },
        }
    }
}

impl Draft {
    /// `label` names the group where its own name cannot be computed.
    pub fn declare(mut self, label: &str, region: Option<String>) -> Declaration {
        let wish = &mut self.editable.wish;
        if let Some(unknown) = self.naming.unknown.filter(|_| self.naming.clues.is_empty() && wish.types.is_some()) {
            wish.remark(format!("the group's name cannot be computed: {}", unknown.why()));
        }
        let name = spell(&self.name, &self.cluster).ok().filter(|name| !name.is_empty());
        let name = name.map_or_else(|| label.into(), |name| name.replace(CLUSTER_MARK, "<cluster>"));
        let place = Place { account: None, region, cluster: self.cluster.word() };
        let declaration = Declaration::new(Tool::Terraform, self.kind, place, name, self.naming.clues, wish);
        Declaration {
            address: self.address,
            cluster_ends: known_ends(&self.cluster),
            may_be_absent: self.may_be_absent,
            editable: Some(self.editable),
            ..declaration
        }
    }
}

/// The text before a string's first unknown piece, and after its last.
fn known_ends(text: &Value) -> (String, String) {
    let pieces: Vec<_> = pieces(text).iter().map(|piece| piece.text().ok()).collect();
    let mut runs = pieces.split(Option::is_none).map(|run| run.iter().flatten().map(|it| &**it).collect::<String>());
    (runs.next().unwrap_or_default(), runs.next_back().unwrap_or_default())
}

/// The id or name by which a group refers to its launch template or configuration.
pub fn template_reference(body: &Value) -> Option<Value> {
    let mixed = ["launch_template_id", "launch_template_name"].map(|key| body.get(MIXED_TEMPLATE).field(key));
    let plain = ["launch_template.id", "launch_template.name", "launch_configuration"].map(|path| body.get(path));
    mixed.into_iter().chain(plain).find(|reference| !reference.is_blank())
}

pub fn template_wish(body: &Value, site: &Site) -> Wish {
    let reads = [Key::from("instance_type")];
    let mut wish = Wish::read(READER, site, &[Level::new(body, &reads, true)], &TypeList::default());
    if wish.found.is_none() && !body.field("instance_requirements").is_blank() {
        wish.unresolved("the launch template selects by attributes, so there is no fixed list".into());
    }
    wish
}

/// What the resource itself says of types.
pub fn own_wish(kind: Kind, body: &Value, site: &Site) -> Wish {
    let default = TypeList::of((kind == Kind::Managed).then_some(EKS_DEFAULT_TYPE));
    let mut wish = Wish::read(READER, site, &[Level::new(body, &[home(kind)], true)], &default);
    wish.check_list(most_types(kind));
    wish
}

fn home(kind: Kind) -> Key {
    if kind == Kind::Managed { "instance_types[]" } else { OVERRIDES }.into()
}

pub fn draft(kind: Kind, body: &Value, mut wish: Wish, address: &str) -> Draft {
    if wish.types.is_none() && wish.findings.is_empty() {
        wish.unresolved("neither the group nor its launch template names a type".into());
    }
    let (cluster, key) = match kind {
        Kind::Managed => (body.field("cluster_name"), "node_group_name"),
        Kind::SelfManaged => (tagged_cluster(body), "name"),
    };
    let prefix_key = format!("{key}_prefix");
    let (exact, prefix) = (body.field(key), body.field(&prefix_key));
    let mut naming = Naming::default();
    naming.add(&exact, &cluster, Clue::Exact);
    if exact.word().is_none() {
        naming.add(&prefix, &cluster, Clue::Suffixed);
    }
    if exact.is_blank() && prefix.is_blank() {
        naming.clues.extend(["terraform-", "tf-asg-"].map(|prefix| Clue::Suffixed(prefix.into())));
    }
    let note = "Several types need a mixed_instances_policy block, with the launch template and an override for each.";
    let editable = Editable {
        several: Growth { note: (kind == Kind::SelfManaged).then(|| note.into()), ..Growth::default() },
        rename: vec![Setting { replaces: Some(prefix_key), ..Setting::new(key, json!("{name}")) }],
        ..Editable::new(body, home(kind), wish)
    };
    let name = if exact.is_blank() { prefix } else { exact };
    // An ASG without a cluster's tag may be anything, and then it is rightly not among the live groups.
    let may_be_absent = kind == Kind::SelfManaged && cluster.is_null();
    Draft { kind, cluster, name, naming, address: Some(address.into()), may_be_absent, editable }
}

fn tagged_cluster(body: &Value) -> Value {
    let lists = [body.field("tag"), body.field("tags")];
    let tags = lists.iter().flat_map(|list| list.items().unwrap_or(std::slice::from_ref(list)));
    let unknown = tags.clone().find_map(|tag| match &tag.field("key").data {
        Data::Unknown(key) => match &key.parts[..] {
            [start, cluster] if start.word().as_deref() == Some("kubernetes.io/cluster/") => Some(cluster.clone()),
            _ => None,
        },
        _ => None,
    });
    let tags = tags.filter_map(|tag| Some((tag.field("key").word()?, tag.field("value").word().unwrap_or_default())));
    let asg = Asg { tags: tags.collect(), ..Asg::default() };
    asg.clusters().find(|name| !name.is_empty()).map(Value::from).or(unknown).unwrap_or_else(Value::null)
}

impl Evaluator<'_> {
    pub fn resource(&mut self, id: usize, kind: Kind) -> Draft {
        let (instance, body) = (self.instances[id].clone(), self.arguments(id));
        let mut wish = own_wish(kind, &body, &instance.block.site);
        if let Some(reference) = template_reference(&body) {
            wish = self.with_template(wish, &reference, kind, instance.env.scope);
        }
        let frozen = body.field("lifecycle").entry("ignore_changes").and_then(|entry| entry.written.clone());
        let covers = |word: &str| ["all", "instance_types", "mixed_instances_policy"].contains(&word);
        if let Some(frozen) =
            frozen.filter(|it| it.value.text().split(['[', ']', ',', '"', ' ', '\r', '\n']).any(covers))
        {
            wish.explanation =
                Some(format!("ignore_changes at {} keeps Terraform from applying a new list.", frozen.key));
        }
        draft(kind, &body, wish, &instance.address)
    }

    pub fn with_template(&mut self, mut wish: Wish, reference: &Value, kind: Kind, scope: usize) -> Wish {
        let Some(template) = self.template(reference.block(), scope) else {
            wish.or_unseen_template();
            return wish;
        };
        let site = self.instances[template].block.site.clone();
        wish.or_template(template_wish(&self.arguments(template), &site), kind)
    }

    fn template(&mut self, reference: &Value, scope: usize) -> Option<usize> {
        let is_template = |kind: &str, labels: &[String]| {
            kind == "resource" && labels.first().is_some_and(|label| TEMPLATES.contains(&label.as_str()))
        };
        // People often read their own template back through a data source.
        let is_lookup = |&owner: &usize| {
            let block = &self.instances[owner].block;
            block.kind == "data" && is_template("resource", &block.labels)
        };
        let looked_up = reference.owner.filter(is_lookup);
        let looked_up = looked_up.and_then(|data| self.argument(data, "name").or_else(|| self.argument(data, "id")));
        let reference = looked_up.as_ref().unwrap_or(reference);
        if let Some(owner) = reference.owner {
            let block = &self.instances[owner].block;
            return is_template(&block.kind, &block.labels).then_some(owner);
        }
        let (name, module) = (reference.word()?, self.module(scope));
        let blocks = module.blocks.iter().filter(|(_, block)| is_template(&block.kind, &block.labels));
        let all: Vec<usize> = blocks.flat_map(|(address, _)| self.instances_of(scope, address)).collect();
        self.charge(all.len(), None).ok()?;
        all.into_iter().find(|&id| self.argument(id, "name").and_then(|it| it.word()).as_ref() == Some(&name))
    }
}
