//! Plans and states. They hold secrets, so only a few keys are ever taken out of the text, and the text is not kept.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};

use super::resources::{self, TEMPLATES};
use crate::declared::declaration::{Authority, Clue, Declaration};
use crate::declared::source::{Site, SourceFile};
use crate::declared::value::Value;
use crate::declared::{FileError, yaml};
use crate::fleet::{Code, Kind};

#[rustfmt::skip]
const KEPT: [&str; 35] = [
    "version", "planned_values", "values", "root_module", "child_modules", "resources", "instances", "attributes",
    "address", "module", "mode", "type", "name", "index_key", "deposed", "deposed_key", "id", "arn",
    "cluster_name", "node_group_name", "node_group_name_prefix", "name_prefix", "instance_types", "instance_type",
    "launch_template", "launch_configuration", "latest_version", "default_version", "mixed_instances_policy", "override",
    "launch_template_specification", "launch_template_id", "launch_template_name", "tag", "key",
];

const MARKS: [&str; 7] =
    ["terraform_version", "format_version", "lineage", "serial", "planned_values", "root_module", "resources"];

pub fn is_record(file: &SourceFile) -> bool {
    let has = |key: &str| file.text.contains(key);
    file.path.extension().is_some_and(|extension| extension == "tfstate") && !file.text.trim().is_empty()
        || file.text.trim_start().starts_with('{')
            && (has("\"terraform_version\"") || has("\"format_version\"") || has("\"lineage\""))
            // One such word turns up in other JSON too.
            && MARKS.iter().filter(|mark| has(&format!("\"{mark}\""))).nth(1).is_some()
}

struct Resource {
    address: String,
    kind: String,
    body: Value,
    site: Site,
}

pub fn read_record(file: &Arc<SourceFile>) -> Result<Vec<Declaration>, FileError> {
    let mut json = serde_json::Deserializer::from_str(&file.text);
    let top = Pruned(file).deserialize(&mut json).and_then(|top| json.end().map(|()| top));
    let top = top.map_err(|error| yaml::json_error(file, &error))?;
    if let Some(version) = top.field("version").index().ok().filter(|version| *version != 4) {
        return Err(FileError::new(
            &file.path,
            format!("this state is version {version}; pass `terraform show -json` of it"),
        ));
    }
    let (authority, values) = match top.field("planned_values") {
        planned if planned.is_null() => (Authority::State, top.field("values")),
        planned => (Authority::Plan, planned),
    };
    let mut all = Vec::new();
    gather(&top, file, &mut all);
    gather(&values.field("root_module"), file, &mut all);

    let mut templates = HashMap::new();
    for template in all.iter().filter(|resource| TEMPLATES.contains(&resource.kind.as_str())) {
        templates.extend(["id", "name"].map(|key| (template.body.field(key).word(), template)));
    }
    templates.remove(&None);
    let groups = all.iter().filter_map(|resource| Some((resource, resources::kind_of(&resource.kind)?)));
    Ok(groups.map(|(resource, kind)| declare(resource, kind, authority, &templates)).collect())
}

/// A state file nests instances in resources; `terraform show` lists each as a resource, and nests modules.
fn gather(module: &Value, file: &Arc<SourceFile>, all: &mut Vec<Resource>) {
    for resource in module.field("resources").items().unwrap_or_default() {
        let word = |key: &str| resource.field(key).word();
        let Some(kind) = word("type").filter(|_| word("mode").as_deref() != Some("data")) else { continue };
        let instances = resource.field("instances");
        for instance in instances.items().unwrap_or(std::slice::from_ref(resource)) {
            if !instance.field("deposed").is_blank() || !instance.field("deposed_key").is_blank() {
                continue;
            }
            let address = word("address").unwrap_or_else(|| {
                let key = instance.field("index_key");
                let index =
                    key.word().map(|it| if key.noun() == "a number" { format!("[{it}]") } else { format!("[{it:?}]") });
                let module = word("module").map(|module| module + ".").unwrap_or_default();
                format!("{module}{kind}.{}{}", word("name").unwrap_or_default(), index.unwrap_or_default())
            });
            let body = instance.field(if instances.is_null() { "values" } else { "attributes" });
            let site = resource.field("type").at.unwrap_or_else(|| file.site(0..0));
            all.push(Resource { address, kind: kind.clone(), body, site });
        }
    }
    module.field("child_modules").items().unwrap_or_default().iter().for_each(|child| gather(child, file, all));
}

fn declare(
    resource: &Resource,
    kind: Kind,
    authority: Authority,
    templates: &HashMap<Option<String>, &Resource>,
) -> Declaration {
    let Resource { body, site, .. } = resource;
    let mut wish = resources::own_wish(kind, body, site);
    if let Some(first) = wish.found.as_ref().and_then(|found| found.elements().first()?.at.clone()) {
        wish.at = first.location();
    }
    let reference = resources::template_reference(body);
    match reference.as_ref().and_then(|it| templates.get(&it.word())).filter(|it| holds_version_in_use(&it.body, body))
    {
        Some(template) if wish.found.is_none() => {
            wish = wish.or_template(resources::template_wish(&template.body, &template.site), kind);
        }
        None if reference.is_some() || !body.field("launch_template").is_blank() => wish.or_unseen_template(),
        _ => {}
    }
    // A plan leaves out what it does not know yet.
    if kind == Kind::Managed && wish.found.is_none() && wish.types.is_some() && body.entry("instance_types").is_none() {
        wish.explanation = None;
        wish.unresolved("instance_types is known only after apply".into());
    }
    let label = resource.address.rsplit('.').next().unwrap_or_default();
    let mut declaration = resources::draft(kind, body, wish, &resource.address).declare(label, None);
    let arn = body.field("arn").word().unwrap_or_default();
    let mut fields = arn.split(':').skip(3).map(|field| Some(field.to_owned()).filter(|field| !field.is_empty()));
    (declaration.place.region, declaration.place.account) = (fields.next().flatten(), fields.next().flatten());
    Declaration { authority, editable: None, ..declaration }
}

/// A template's record holds only its latest version.
fn holds_version_in_use(template: &Value, group: &Value) -> bool {
    let versions = [group.get("launch_template.version"), group.get(resources::MIXED_TEMPLATE).field("version")];
    let in_use = match versions.iter().find_map(Value::word).as_deref() {
        None | Some("$Latest") => None,
        Some("$Default") => template.field("default_version").word(),
        Some(number) => Some(number.into()),
    };
    in_use.zip(template.field("latest_version").word()).is_none_or(|(in_use, latest)| in_use == latest)
}

/// Folds each record into the one source declaration that it was made from, and adds the others.
pub fn absorb(all: &mut Vec<Declaration>, mut records: Vec<Declaration>) {
    let mut by_address: HashMap<&str, Vec<usize>> = HashMap::new();
    for (index, source) in all.iter().enumerate() {
        by_address.entry(source.address.as_deref().unwrap_or_default()).or_default().push(index);
    }
    records.sort_by_key(|record| record.authority);
    let source_of = |record: &Declaration| {
        let mut fitting = by_address.get(record.address.as_deref()?)?.clone();
        fitting.retain(|&index| could_record(&all[index], record));
        if fitting.len() > 1 {
            let folder = |index: usize| all[index].editable.as_ref()?.folder.as_deref();
            fitting.retain(|&index| folder(index) == Some(crate::declared::files::folder_of(&record.at.file)));
        }
        fitting.pop().filter(|_| fitting.is_empty())
    };
    let sources: Vec<Option<usize>> = records.iter().map(source_of).collect();
    let mut counts: HashMap<(usize, u8), usize> = HashMap::new();
    for (record, source) in records.iter().zip(&sources) {
        source.iter().for_each(|&source| *counts.entry((source, record.authority as u8)).or_default() += 1);
    }
    for (record, source) in records.into_iter().zip(sources) {
        // Several workspaces may share one source, and then none of them can speak for it.
        match source.filter(|&source| counts.get(&(source, record.authority as u8)) == Some(&1)) {
            Some(source) => fold(&mut all[source], record),
            None => all.push(record),
        }
    }
}

fn could_record(source: &Declaration, record: &Declaration) -> bool {
    let agree = |ours: &Option<String>, theirs: &Option<String>| ours.is_none() || theirs.is_none() || ours == theirs;
    agree(&source.place.cluster, &record.place.cluster) && agree(&source.place.region, &record.place.region)
}

fn fold(source: &mut Declaration, record: Declaration) {
    let place = &mut source.place;
    place.account = place.account.take().or(record.place.account);
    place.region = place.region.take().or(record.place.region);
    place.cluster = place.cluster.take().or(record.place.cluster);
    if record.clues.iter().any(|clue| matches!(clue, Clue::Exact(_))) {
        source.clues.retain(|clue| !clue.is_anonymous());
    }
    source.clues.extend(record.clues.into_iter().filter(|clue| !clue.is_anonymous()));
    match (&source.types, record.types) {
        (None, Some(planned)) if record.authority == Authority::Plan => {
            source.explanation = Some(format!("The value is computed; this is what {} plans.", record.at));
            source.types = Some(planned);
        }
        // A state says what was deployed, which is no evidence of what is asked for now.
        (None, Some(recorded)) => {
            let notes = source.findings.iter_mut().filter(|finding| finding.code == Code::DeclaredUnresolved);
            notes.take(1).for_each(|note| note.message += &format!(" The state last recorded {recorded}."));
        }
        (Some(wished), Some(recorded)) if *wished != recorded && source.findings.is_empty() => {
            source.explanation = Some(format!("{} has {recorded}, so this list has not been applied.", record.at));
        }
        _ => {}
    }
    if source.types.is_some() && !source.clues.is_empty() {
        source.findings.retain(|finding| finding.code != Code::DeclaredUnresolved);
    }
}

/// Builds a value from the keys in [`KEPT`], and skips the rest unseen.
#[derive(Clone, Copy)]
struct Pruned<'a>(&'a Arc<SourceFile>);

impl<'de> DeserializeSeed<'de> for Pruned<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Pruned<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::null())
    }

    fn visit_bool<E>(self, truth: bool) -> Result<Value, E> {
        Ok(truth.into())
    }

    fn visit_i64<E>(self, number: i64) -> Result<Value, E> {
        Ok((number as f64).into())
    }

    fn visit_u64<E>(self, number: u64) -> Result<Value, E> {
        Ok((number as f64).into())
    }

    fn visit_f64<E>(self, number: f64) -> Result<Value, E> {
        Ok(number.into())
    }

    fn visit_str<E>(self, text: &str) -> Result<Value, E> {
        Ok(text.into())
    }

    /// A string that is borrowed from the file shows by its address where in the file it is.
    fn visit_borrowed_str<E>(self, text: &'de str) -> Result<Value, E> {
        let start = text.as_ptr().addr().checked_sub(self.0.text.as_ptr().addr());
        Ok(Value::from(text).placed(start.map(|start| self.0.site(start..start + text.len()))))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        std::iter::from_fn(|| items.next_element_seed(self).transpose()).collect()
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        let mut kept = Vec::new();
        while let Some(key) = entries.next_key::<Cow<'de, str>>()? {
            match KEPT.iter().find(|wanted| **wanted == key) {
                Some(key) => kept.push((*key, entries.next_value_seed(self)?)),
                None => drop(entries.next_value::<IgnoredAny>()?),
            }
        }
        Ok(Value::object(kept))
    }
}
