//! Cluster API Provider AWS: `AWSManagedMachinePool` and `AWSMachinePool`, with the objects that name their cluster.

use std::collections::HashMap;

use blake2::digest::consts::U27;
use blake2::{Blake2b, Digest};
use serde_json::json;

use super::declaration::{Clue, Declaration, Place, known_word};
use super::keys::{Key, is_placeholder};
use super::patch::{Editable, Growth, Setting};
use super::source::Site;
use super::value::Value;
use super::wish::{Level, Wish, most_types};
use crate::fleet::{EKS_DEFAULT_TYPE, Kind, Tool, TypeList};

const READER: &str = "Cluster API";
const MANAGED_POOL: &str = "AWSManagedMachinePool";
const POOL: &str = "AWSMachinePool";
const CONTROL_PLANE: &str = "AWSManagedControlPlane";
const CLUSTER_LABEL: &str = "cluster.x-k8s.io/cluster-name";
const TEMPLATE_TYPE: &str = "awsLaunchTemplate.instanceType";
const OVERRIDES: &str = "mixedInstancesPolicy.overrides[].instanceType";
const LONGEST_GROUP_NAME: usize = 64;
const LONGEST_CLUSTER_NAME: usize = 100;

struct Object<'a> {
    kind: String,
    namespace: String,
    name: String,
    value: &'a Value,
}

impl<'a> Object<'a> {
    fn new(value: &'a Value) -> Option<Self> {
        let kind = value.field("kind").word()?;
        let ours = value.field("apiVersion").word()?.contains("cluster.x-k8s.io/")
            && [MANAGED_POOL, POOL, CONTROL_PLANE, "MachinePool", "Cluster"].contains(&kind.as_str());
        let namespace = value.get("metadata.namespace").word().unwrap_or_else(|| "default".into());
        ours.then(|| Self { kind, namespace, name: value.get("metadata.name").word().unwrap_or_default(), value })
    }

    /// The name that EKS knows it by: the one under `key`, or else the provider's default.
    fn eks_name(&self, key: &str, longest: usize) -> Option<String> {
        let name = self.value.get(key).word();
        let spelt = name.clone().unwrap_or_else(|| format!("{}_{}", self.namespace, self.name.replace('.', "_")));
        match name {
            _ if is_placeholder(&spelt) => None,
            None if spelt.len() >= longest => Some(hashed(&spelt)),
            _ => Some(spelt),
        }
    }

    fn is_beside(&self, other: &Self) -> bool {
        self.value.at.as_ref().zip(other.value.at.as_ref()).is_some_and(|(ours, theirs)| ours.is_in(&theirs.file))
    }
}

fn hashed(name: &str) -> String {
    let digits = Blake2b::<U27>::digest(name.as_bytes());
    "capa_".chars().chain(digits.iter().filter_map(|byte| char::from_digit(u32::from(byte % 36), 36))).collect()
}

pub fn recognises(object: &Value) -> bool {
    Object::new(object).is_some()
}

/// Objects by kind, namespace and a name that leads to them.
#[derive(Default)]
struct Index<'a>(HashMap<(&'a str, &'a str, String), Vec<&'a Object<'a>>>);

impl<'a> Index<'a> {
    fn new(objects: &'a [Object<'a>]) -> Self {
        let mut index = Self::default();
        for object in objects {
            let names = match object.kind.as_str() {
                "MachinePool" => Vec::from_iter(object.value.get("spec.template.spec.infrastructureRef.name").word()),
                CONTROL_PLANE => vec![object.name.clone(), String::new()],
                _ => vec![object.name.clone()],
            };
            for name in names {
                index.0.entry((&object.kind, &object.namespace, name)).or_default().push(object);
            }
        }
        index
    }

    /// The only such object in the pool's namespace, or failing that the only one in its file.
    fn only(&self, pool: &'a Object<'a>, kind: &'a str, name: String) -> Option<&'a Object<'a>> {
        let all = self.0.get(&(kind, pool.namespace.as_str(), name))?;
        let mut near = all.iter().filter(|object| all.len() == 1 || object.is_beside(pool));
        near.next().filter(|_| near.next().is_none()).copied()
    }

    fn place(&self, pool: &'a Object<'a>) -> Place {
        let through_pool = self.only(pool, "MachinePool", pool.name.clone());
        let cluster = through_pool.and_then(|it| it.value.get("spec.clusterName").word());
        let cluster = cluster.or_else(|| pool.value.get("metadata.labels").field(CLUSTER_LABEL).word());
        let reference = cluster.clone().and_then(|name| self.only(pool, "Cluster", name));
        let plane = match reference.map(|cluster| cluster.value.get("spec.controlPlaneRef.name")) {
            Some(name) if !name.is_null() => name.word().and_then(|name| self.only(pool, CONTROL_PLANE, name)),
            _ => {
                let names = cluster.iter().flat_map(|name| [name.clone(), format!("{name}-control-plane")]);
                names.chain([String::new()]).find_map(|name| self.only(pool, CONTROL_PLANE, name))
            }
        };
        plane.map_or_else(Place::default, |plane| Place {
            account: None,
            region: known_word(&plane.value.get("spec.region")),
            cluster: plane.eks_name("spec.eksClusterName", LONGEST_CLUSTER_NAME),
        })
    }
}

pub fn read(values: &[Value]) -> Vec<Declaration> {
    let objects: Vec<Object<'_>> = values.iter().filter_map(Object::new).collect();
    let index = Index::new(&objects);
    let pools = objects.iter().filter(|object| object.kind == MANAGED_POOL || object.kind == POOL);
    pools.filter_map(|pool| declare(pool, index.place(pool))).collect()
}

fn declare(pool: &Object<'_>, place: Place) -> Option<Declaration> {
    let site = pool.value.entry("spec").and_then(|entry| entry.written.as_ref()).map(|written| &written.key);
    let site = site.or(pool.value.at.as_ref())?;
    let spec = pool.value.field("spec");
    let (kind, name, mut editable) = if pool.kind == MANAGED_POOL {
        (Kind::Managed, pool.eks_name("spec.eksNodegroupName", LONGEST_GROUP_NAME), managed(&spec, site))
    } else {
        (Kind::SelfManaged, known_word(&pool.name.as_str().into()), self_managed(&spec, site))
    };
    editable.wish.check_list(most_types(kind));
    if name.is_none() {
        editable.wish.remark("the name is missing or a placeholder, so no live group can be matched".into());
    }
    let shown = spec.field("eksNodegroupName").word().unwrap_or_else(|| pool.name.clone());
    let clues = name.into_iter().map(Clue::Exact).collect();
    let declaration = Declaration::new(Tool::ClusterApi, kind, place, shown, clues, &editable.wish);
    Some(Declaration { editable: Some(editable), ..declaration })
}

fn managed(spec: &Value, site: &Site) -> Editable {
    let (several, one) = (Key::from("instanceTypes[]"), Key::from("instanceType"));
    // The released key comes first, so that a misspelling is never mended into the proposed one.
    let reads = match several.find(spec) {
        Some(_) => vec![several.clone(), one.clone(), TEMPLATE_TYPE.into()],
        None => vec![one.clone(), TEMPLATE_TYPE.into()],
    };
    let mut wish = Wish::read(READER, site, &[Level::new(spec, &reads, false)], &TypeList::of([EKS_DEFAULT_TYPE]));
    let has_template = !spec.field("awsLaunchTemplate").is_null();
    let set: Vec<&Key> = [&one, &several].into_iter().filter(|key| key.find(spec).is_some()).collect();
    if set.len() == 2 {
        let what = "instanceType and instanceTypes are both set, and they exclude each other";
        wish.invalid(what.into(), "Keep only instanceType, which released versions read.");
    }
    if let Some(key) = set.first().filter(|_| has_template) {
        let what = format!("{key} and awsLaunchTemplate are both set, and they exclude each other");
        wish.invalid(what, &format!("Put the type in {TEMPLATE_TYPE}."));
    }
    if let Some(capacity) = known_word(&spec.field("capacityType")).filter(|it| it != "onDemand" && it != "spot") {
        wish.invalid(format!("capacityType is {capacity}, which {READER} refuses"), "Write onDemand or spot.");
    }
    match wish.found.as_ref().map(|found| &found.key) {
        Some(key) if *key == several => {
            let note = "Released versions of Cluster API Provider AWS do not know instanceTypes; it was only proposed.";
            (wish.explanation, wish.is_caveat) = (Some(note.into()), true);
        }
        Some(key) if *key == one => {
            let note = "Cluster API reads instanceType only when it creates the group, so a later edit does nothing.";
            wish.explanation = Some(note.into());
        }
        _ => {}
    }
    let note =
        "An AWSManagedMachinePool takes one type in released versions; use a pool for each, or an AWSMachinePool.";
    Editable {
        several: Growth { note: Some(note.into()), ..Growth::default() },
        rename: vec![Setting::new("eksNodegroupName", json!("{name}"))],
        ..Editable::new(spec, if has_template { TEMPLATE_TYPE.into() } else { one }, wish)
    }
}

fn self_managed(spec: &Value, site: &Site) -> Editable {
    let reads = [OVERRIDES.into(), TEMPLATE_TYPE.into()];
    let mut wish = Wish::read(READER, site, &[Level::new(spec, &reads, false)], &TypeList::default());
    if wish.found.is_none() {
        wish.unresolved(format!("neither {TEMPLATE_TYPE} nor an override names a type"));
    }
    Editable {
        several: Growth { key: Some(OVERRIDES.into()), ..Growth::default() },
        ..Editable::new(spec, TEMPLATE_TYPE.into(), wish)
    }
}
