//! A pool's requirements as a file gives them: their mistakes, and how they compare with the live pool's.

use std::sync::Arc;

use super::keys::known_word;
use super::source_file::{SourceFile, Syntax};
use super::value::{Data, Value};
use crate::fleet::{
    Code, Declared, Finding, Kind, Label, Location, Operator, Pool, PoolSettings, Requirement, Severity, TypeList,
    requirements_in_words,
};
use crate::text;

#[derive(Clone, Debug)]
pub struct DeclaredPool {
    pub kind: Kind,
    pub entries: Vec<Entry>,
    /// The object as a file spells it, with one item for each entry. `None` where it is computed.
    pub source: Option<Value>,
    /// The file that `source` was cut from, where it was not read whole.
    pub file: Option<Arc<SourceFile>>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Entry {
    pub requirement: Requirement,
    /// False when a value is computed, as a list of zones often is. The requirement then has none.
    pub is_known: bool,
    has_bare_number: bool,
}

impl Entry {
    fn read(item: &Value) -> Result<Self, String> {
        let (Some(key), Some(operator)) = (known_word(&item.field("key")), known_word(&item.field("operator"))) else {
            return Err("a requirement's key or operator is missing or computed".into());
        };
        let listed = item.field("values");
        let items = if listed.is_null() { Ok(&[][..]) } else { listed.items() };
        let values: Option<Vec<String>> = items.as_ref().ok().and_then(|items| items.iter().map(known_word).collect());
        let operator = operator.parse().unwrap_or(Operator::Other(operator));
        let requirement = Requirement::new(&key, operator, values.iter().flatten());
        let is_yaml = listed.at.as_ref().is_none_or(|site| site.file.syntax != Syntax::Hcl);
        Ok(Self {
            requirement: Requirement { min_values: item.field("minValues").index().ok(), ..requirement },
            is_known: values.is_some(),
            has_bare_number: is_yaml && items.unwrap_or_default().iter().any(|it| matches!(it.data, Data::Number(_))),
        })
    }

    /// Whether it says what `live` says, as far as it is known. Values are a set.
    pub fn agrees_with(&self, live: &Requirement) -> bool {
        let own = &self.requirement;
        let covers = |a: &Requirement, b: &Requirement| b.values.iter().all(|value| a.values.contains(value));
        (&own.key, &own.operator, own.min_values) == (&live.key, &live.operator, live.min_values)
            && (!self.is_known || (covers(own, live) && covers(live, own)))
    }

    /// What the API server accepts without a word, or refuses only at deploy time.
    fn defect(&self, kind: Kind) -> Option<String> {
        let Requirement { key, operator, values, .. } = &self.requirement;
        if let Operator::Other(operator) = operator {
            return Some(format!("`{operator}` is not an operator"));
        }
        if self.has_bare_number {
            return Some(format!("the values of {key} must be strings, so put the numbers in quotes"));
        }
        if !self.is_known {
            return None;
        }
        let is_shaped = |value: &str| match Label::of(key, kind) {
            Some(Label::Type) => value.split('.').count() == 2 && !value.contains([',', ' ', '*']),
            Some(Label::Family) => {
                value.contains(|c: char| c.is_ascii_digit()) && !value.contains(['.', ',', ' ', '*'])
            }
            Some(Label::Category) => value.chars().all(|c| c.is_ascii_lowercase()),
            Some(Label::CapacityType) => ["spot", "on-demand", "reserved"].contains(&value),
            Some(Label::Arch) => ["amd64", "arm64"].contains(&value),
            _ => true,
        };
        let misshapen = values.iter().find(|value| !is_shaped(value));
        self.requirement.defect().or(misshapen.map(|value| format!("`{value}` can never be a value of {key}")))
    }
}

impl DeclaredPool {
    pub const REQUIREMENTS: &str = "spec.template.spec.requirements";

    /// The error completes "cannot be resolved, as".
    pub fn read(object: &Value, source: Option<&Value>, kind: Kind) -> Result<Self, String> {
        let entries_of = |object: &Value| -> Result<Vec<Entry>, String> {
            let list = object.get(Self::REQUIREMENTS);
            list.items().map_err(|_| "its requirements are computed")?.iter().map(Entry::read).collect()
        };
        let entries = entries_of(object)?;
        let is_spelt_out = |source: &&Value| {
            let spelt = entries_of(source).unwrap_or_default();
            spelt.len() == entries.len() && spelt.iter().zip(&entries).all(|(a, b)| a.agrees_with(&b.requirement))
        };
        Ok(Self { kind, source: source.filter(is_spelt_out).cloned(), entries, file: None })
    }

    fn known(&self) -> PoolSettings {
        let known = self.entries.iter().filter(|entry| entry.is_known);
        PoolSettings { requirements: known.map(|entry| entry.requirement.clone()).collect(), ..PoolSettings::default() }
    }

    pub fn type_list(&self) -> Option<TypeList> {
        self.known().type_list()
    }

    pub fn in_words(&self) -> String {
        let words = requirements_in_words(&self.known().requirements, self.kind);
        if words.is_empty() { "any type".into() } else { words }
    }

    /// The same for two declarations that ask for the same.
    pub fn essence(&self) -> Vec<Entry> {
        let mut entries = self.entries.clone();
        entries.iter_mut().for_each(|entry| entry.requirement.values.sort());
        entries.sort();
        entries
    }

    pub fn mistakes(&self, at: &Location) -> Vec<Finding> {
        let mut findings = Vec::new();
        for entry in &self.entries {
            let key = &entry.requirement.key;
            if let Some(meant) = Label::resembling(key, self.kind) {
                let message = format!("{at}: {key} is not a label that this pool knows, so it filters nothing.");
                let fix = format!("Change the key to {}.", meant.key(self.kind));
                findings.push(Finding::new(Code::IgnoredKey, Severity::Warn, message).with_fix(fix));
            }
            let invalid = |defect| Finding::new(Code::InvalidDeclaration, Severity::Warn, format!("{at}: {defect}."));
            findings.extend(entry.defect(self.kind).map(invalid));
        }
        findings
    }

    /// Adds what only the live pool shows to the declared layer.
    pub fn compare(&self, live: &Pool, declared: &mut Declared) {
        let Some(settings) = live.settings() else { return };
        let is_live_too =
            |it: &Finding| settings.requirements.iter().any(|own| it.message.contains(&format!(" {} ", own.key)));
        // The live pool's own finding says more.
        declared.findings.retain(|finding| !(finding.code == Code::IgnoredKey && is_live_too(finding)));
        let counterpart = |entry: &Entry| settings.requirements.iter().find(|own| entry.agrees_with(own));
        let missing = self.entries.iter().filter(|entry| counterpart(entry).is_none()).map(|entry| &entry.requirement);
        let extra = settings.requirements.iter().filter(|own| !self.entries.iter().any(|entry| entry.agrees_with(own)));
        let words =
            |all: Vec<&Requirement>| text::join(all.iter().map(|it| format!("`{}`", it.short(self.kind))), " and ");
        let origin = &declared.origin;
        let message = match (words(missing.collect()), words(extra.collect())) {
            (missing, extra) if missing.is_empty() && extra.is_empty() => return,
            (missing, extra) if missing.is_empty() => format!("The pool has {extra}, which {origin} lacks."),
            (missing, extra) if extra.is_empty() => format!("{origin} declares {missing}, which the pool lacks."),
            (missing, extra) => format!("{origin} declares {missing}, but the pool has {extra}."),
        };
        let restored = |entry: &Entry| counterpart(entry).or(entry.is_known.then_some(&entry.requirement)).cloned();
        let requirements: Option<Vec<Requirement>> = self.entries.iter().map(restored).collect();
        let finding = Finding::new(Code::DeclaredDiffers, Severity::Drift, message);
        declared.findings.push(Finding {
            fix_pool: requirements.map(|requirements| Box::new(PoolSettings { requirements, ..settings.clone() })),
            ..finding.with_fix(format!("Deploy {origin}, or correct it."))
        });
    }
}
