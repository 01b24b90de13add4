//! Mistakes in a pool's requirements. Findings, a plan's checks and declared files all word them from here.

use std::collections::BTreeSet;

use strum::VariantArray;

use crate::fleet::{Catalogue, InstanceType, Kind, Label, Operator, Pool, PoolFilter, Requirement, TypeList, TypeSpec};
use crate::text::{self, Listing};

const CAPACITY_TYPES: [&str; 3] = ["on-demand", "spot", "reserved"];

pub struct Mistake {
    pub message: String,
    /// What to do about it, and the requirements once that is done.
    pub fix: Option<(String, Vec<Requirement>)>,
}

/// A value of an `In` entry that contributes no type.
pub struct DeadValue {
    pub label: Label,
    pub value: String,

    /// A clause that follows the value.
    pub cause: String,
    pub meant: Option<String>,
    entry: usize,
}

/// A pool with the requirements that it has, or would have.
pub struct Review<'a> {
    pub pool: &'a Pool,
    pub requirements: &'a [Requirement],
    pub catalogue: &'a Catalogue,
}

/// Each entry whose key filters nothing, with the label that was meant.
pub fn ignored_keys(requirements: &[Requirement], kind: Kind) -> Vec<(usize, Label)> {
    requirements.iter().enumerate().filter_map(|(at, it)| Some((at, Label::resembling(&it.key, kind)?))).collect()
}

/// Every value that the label has in the region, in order.
pub fn known_values(label: Label, catalogue: &Catalogue) -> Vec<String> {
    match label {
        Label::CapacityType => CAPACITY_TYPES.map(String::from).into(),
        Label::Os => ["linux", "windows"].map(String::from).into(),
        Label::Zone => {
            let zones: BTreeSet<_> = catalogue.offerings.iter().flat_map(|(_, zones)| zones).collect();
            zones.into_iter().map(ToString::to_string).collect()
        }
        _ => {
            let values: BTreeSet<_> = catalogue.specs.iter().filter_map(|(it, spec)| label.value(it, spec)).collect();
            values.into_iter().map(|value| value.to_string()).collect()
        }
    }
}

impl Review<'_> {
    fn kind(&self) -> Kind {
        self.pool.id.kind
    }

    pub fn types(&self) -> Option<TypeList> {
        self.pool.filter(self.requirements).types(self.catalogue)
    }

    fn allows_any(&self, requirements: &[Requirement]) -> bool {
        self.pool.filter(requirements).types(self.catalogue).is_some_and(|types| !types.is_empty())
    }

    fn with_entry(&self, at: usize, change: impl FnOnce(&mut Requirement)) -> Vec<Requirement> {
        let mut requirements = self.requirements.to_vec();
        change(&mut requirements[at]);
        requirements
    }

    /// The fix is left out where it would leave no type, as a plan would block that.
    fn mistake(&self, message: String, fix: Option<(String, Vec<Requirement>)>) -> Mistake {
        Mistake { message, fix: fix.filter(|(_, requirements)| self.allows_any(requirements)) }
    }

    /// The entry at `at` filters nothing, and was meant to be on `label`.
    pub fn ignored_key(&self, at: usize, label: Label) -> Mistake {
        let (key, meant) = (&self.requirements[at].key, label.key(self.kind()));
        let message =
            format!("{key} is not a label that this pool knows, so it filters nothing. The label is {meant}.");
        let fixed = self.with_entry(at, |entry| entry.key.clone_from(&meant));
        self.mistake(message, Some((format!("Change the key to {meant}"), fixed)))
    }

    /// Why nothing can launch, if the catalogue shows that nothing can.
    pub fn no_type_matches(&self) -> Option<Mistake> {
        let types = self.types()?;
        if !types.is_empty() {
            return self.too_few_values(&types);
        }
        let Some(at) = (0..self.requirements.len()).find(|at| !self.allows_any(&self.requirements[..=*at])) else {
            return Some(
                self.mistake("No type is offered where its node class has a subnet and an image.".into(), None),
            );
        };
        let entry = &self.requirements[at];
        let lead = format!("No type satisfies `{}`", entry.short(self.kind()));
        if !self.allows_any(&[]) {
            return Some(self.mistake("Its template's labels or its node class leave no type.".into(), None));
        }
        if let Some(other) = self.label_with(entry).filter(|other| Label::of(&entry.key, self.kind()) != Some(*other)) {
            let key = other.key(self.kind());
            let message = format!("{lead}: those are values of {}.", other.short());
            let fixed = self.with_entry(at, |entry| entry.key.clone_from(&key));
            return Some(self.mistake(message, Some((format!("Change the key to {key}"), fixed))));
        }
        let dead = self.dead_in(at, &self.requirements[..=at], &[]);
        if !dead.is_empty() {
            return Some(self.mistake(format!("{lead}: {}", causes(&dead)), self.fixed(&dead)));
        }
        let clashes = |other: &&Requirement| !self.allows_any(&[(*other).clone(), entry.clone()]);
        let with = match self.requirements[..at].iter().find(clashes) {
            _ if !self.allows_any(std::slice::from_ref(entry)) => String::new(),
            Some(other) => format!(" together with `{}`", other.short(self.kind())),
            None => " together with the entries before it".into(),
        };
        Some(self.mistake(format!("{lead}{with}."), None))
    }

    /// A label that has all of the entry's values, where its own has none of them.
    fn label_with(&self, entry: &Requirement) -> Option<Label> {
        let own = known_values(Label::of(&entry.key, self.kind())?, self.catalogue);
        let is_foreign = |value: &String| !own.contains(value) && value.parse::<u64>().is_err();
        if entry.operator != Operator::In || !entry.values.iter().all(is_foreign) {
            return None;
        }
        Label::VARIANTS.iter().copied().find(|label| {
            let known = known_values(*label, self.catalogue);
            entry.values.iter().all(|value| known.contains(value))
        })
    }

    fn too_few_values(&self, types: &TypeList) -> Option<Mistake> {
        self.requirements.iter().find_map(|entry| {
            let (least, label) = (entry.min_values?, Label::of(&entry.key, self.kind())?);
            let values = match label {
                Label::Zone => self.pool.filter(self.requirements).zones()?.len(),
                _ if label.is_of_type() => {
                    self.specs(types).filter_map(|(it, spec)| label.value(it, spec)).collect::<BTreeSet<_>>().len()
                }
                _ => return None,
            };
            let (entry, left) = (entry.short(self.kind()), text::count(values, "value"));
            let message = format!("`{entry}` is not met: the allowed types have only {left} of {}.", label.short());
            if values < least { Some(Mistake { message, fix: None }) } else { None }
        })
    }

    fn specs<'a>(&'a self, types: &'a [InstanceType]) -> impl Iterator<Item = (&'a InstanceType, &'a TypeSpec)> {
        types.iter().filter_map(|instance_type| Some((instance_type, self.catalogue.specs.get(instance_type)?)))
    }

    /// `types` are those that the requirements allow.
    pub fn dead_values(&self, types: &[InstanceType]) -> Vec<DeadValue> {
        (0..self.requirements.len()).flat_map(|at| self.dead_in(at, self.requirements, types)).collect()
    }

    pub fn dead_entry(&self, dead: &[DeadValue]) -> Mistake {
        self.mistake(causes(dead), self.fixed(dead))
    }

    fn dead_in(&self, at: usize, requirements: &[Requirement], types: &[InstanceType]) -> Vec<DeadValue> {
        let entry = &requirements[at];
        if entry.operator == Operator::NotIn && Label::of(&entry.key, self.kind()) == Some(Label::Type) {
            return self.misspelt_exclusions(at, entry);
        }
        let Some(label) = Label::of(&entry.key, self.kind()).filter(|_| entry.operator == Operator::In) else {
            return Vec::new();
        };
        let filter = self.pool.filter(requirements);
        let live: BTreeSet<String> = match (label, filter.zones()) {
            (Label::Zone, Some(zones)) => zones.iter().map(ToString::to_string).collect(),
            (Label::Zone | Label::CapacityType, _) => known_values(label, self.catalogue).into_iter().collect(),
            _ if label.is_of_type() => {
                let values: BTreeSet<_> = self.specs(types).filter_map(|(it, spec)| label.value(it, spec)).collect();
                values.iter().map(ToString::to_string).collect()
            }
            _ => return Vec::new(),
        };
        let dead = |value: &String| {
            let known = known_values(label, self.catalogue);
            let is_unknown = !known.contains(value);
            let meant = if is_unknown { probably_meant(value, &known) } else { None };
            let cause = match &meant {
                Some(meant) => format!("does not exist here (did you mean {meant}?)"),
                None if is_unknown => "does not exist here".into(),
                None => self.shut_out(label, value, requirements, &filter),
            };
            DeadValue { label, value: value.clone(), cause, meant, entry: at }
        };
        entry.values.iter().filter(|value| !live.contains(*value)).map(dead).collect()
    }

    /// Only a size that no type has counts: a pool may well exclude a real type that this region lacks.
    fn misspelt_exclusions(&self, at: usize, entry: &Requirement) -> Vec<DeadValue> {
        let [types, sizes] = [Label::Type, Label::Size].map(|label| known_values(label, self.catalogue));
        let misspelt = |value: &String| {
            let size = value.split_once('.').map_or("", |(_, size)| size);
            if sizes.iter().any(|known| known == size) || size.starts_with(|c: char| c.is_ascii_digit()) {
                return None;
            }
            let meant = probably_meant(value, &types)?;
            let cause = format!("does not exist, and so excludes nothing (did you mean {meant}?)");
            Some(DeadValue { label: Label::Type, value: value.clone(), cause, meant: Some(meant), entry: at })
        };
        entry.values.iter().filter_map(misspelt).collect()
    }

    /// Why no type with this value of the label is allowed, as a clause that follows the value.
    fn shut_out(&self, label: Label, value: &str, requirements: &[Requirement], filter: &PoolFilter) -> String {
        if label == Label::Zone {
            return "has no subnet in the node class".into();
        }
        let own = Requirement::new(&label.key(self.kind()), Operator::In, [value]);
        let has_value = |(it, spec): &(&InstanceType, &TypeSpec)| {
            own.holds(label.value(it, spec).map(|value| value.to_string()).as_deref())
        };
        let having: Vec<_> = self.catalogue.specs.iter().filter(has_value).collect();
        let obstacles: Option<Vec<_>> = having.iter().map(|(it, spec)| filter.obstacle(it, spec)).collect();
        if let Some([obstacle, ..]) = obstacles.as_deref() {
            return format!("cannot launch: {obstacle}");
        }
        if !self.allows_any(std::slice::from_ref(&own)) {
            return "is not offered in the pool's zones".into();
        }
        match requirements.iter().find(|other| !self.allows_any(&[own.clone(), (*other).clone()])) {
            Some(other) => format!("is shut out by `{}`", other.short(self.kind())),
            None => "is shut out by the other entries together".into(),
        }
    }

    /// Misspelt values are corrected, and the others removed.
    fn fixed(&self, dead: &[DeadValue]) -> Option<(String, Vec<Requirement>)> {
        let (mut requirements, mut steps) = (self.requirements.to_vec(), Vec::new());
        for it in dead {
            let values = &mut requirements[it.entry].values;
            match it.meant.as_ref().filter(|meant| !values.contains(meant)) {
                Some(meant) => {
                    values.iter_mut().filter(|value| **value == it.value).for_each(|value| value.clone_from(meant));
                    steps.push(format!("write {meant}"));
                }
                None => {
                    values.retain(|value| *value != it.value);
                    steps.push(format!("remove {}", it.value));
                }
            }
        }
        if requirements.iter().any(|requirement| requirement.defect().is_some()) {
            return None;
        }
        Some((format!("In its requirements, {}", text::some_of(steps, Listing::InSentence)), requirements))
    }
}

/// A value that differs by case or by a slip of the hand. Numbers that are near each other are not slips.
fn probably_meant(value: &str, known: &[String]) -> Option<String> {
    let nearest = text::nearest(value, known.iter().map(String::as_str))?;
    let slips = strsim::damerau_levenshtein(&value.trim().to_lowercase().replace('_', "-"), nearest);
    if value.parse::<u64>().is_err() && slips <= value.len() / 4 { Some(nearest.into()) } else { None }
}

/// `m4 and m5 are shut out by …`, a sentence for each cause.
fn causes(dead: &[DeadValue]) -> String {
    let sentence = |same: &[DeadValue]| {
        let values = text::some_of(same.iter().map(|it| &it.value), Listing::InSentence);
        let each = if same.len() > 1 { "each of " } else { "" };
        format!("{each}{} {values} {}", same[0].label.short(), same[0].cause)
    };
    let sentences = dead.chunk_by(|a, b| (a.label, &a.cause) == (b.label, &b.cause)).map(sentence);
    format!("{}.", text::join(sentences, "; "))
}
