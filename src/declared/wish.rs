//! From a group's keys to the list that its author asked for, and the mistakes on the way.

use serde::Deserialize;

use super::keys::{Flaw, Found, Key};
use super::patch::Setting;
use super::source::Site;
use super::value::Value;
use crate::fleet::{Code, Finding, Kind, Location, Severity, TypeList};

/// A map in which a tool looks for types: the group itself, then each set of defaults.
pub struct Level<'a> {
    pub value: Value,
    pub reads: &'a [Key],
    pub ignores: &'a [Ignored],
    /// Whether the tool refuses a key that it does not know, instead of ignoring it.
    pub strict: bool,
}

/// A key that looks as though it worked here.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Ignored {
    pub key: Key,
    /// Follows "which MODULE ignores".
    pub because: String,
    pub fix: String,
    /// Whether it is usual to set this beside a key that is read.
    #[serde(default)]
    pub harmless_beside: bool,
    /// What makes the tool read it.
    #[serde(default)]
    pub mend: Vec<Setting>,
}

/// A key that the tool does not read.
#[derive(Clone, Debug)]
pub struct Stray {
    pub found: Found,
    pub cause: Cause,
    strict: bool,
}

#[derive(Clone, Debug)]
pub enum Cause {
    /// It stands for this key.
    Misspelt(Key),
    Ignored(Ignored),
}

#[derive(Clone, Debug)]
pub struct Wish {
    /// The tool or module, as messages name it.
    pub reader: String,
    pub types: Option<TypeList>,
    pub at: Location,
    pub findings: Vec<Finding>,
    pub explanation: Option<String>,
    /// Whether the explanation is worth saying when nothing has drifted.
    pub is_caveat: bool,
    /// The key that the types are from, whether or not the tool reads it.
    pub found: Option<Found>,
    /// Why the tool does not read `found`.
    pub unread: Option<Cause>,
    /// Misspelt keys beside `found`.
    pub spare: Vec<Found>,
    /// Whether `found` is a launch template's key, and not the group's.
    pub is_in_template: bool,
    /// The most types that a patch can give it, and why.
    pub patch_limit: Option<(usize, String)>,
}

pub fn most_types(kind: Kind) -> usize {
    match kind {
        Kind::Managed => 20,
        Kind::SelfManaged => 40,
    }
}

impl<'a> Level<'a> {
    pub fn new(value: &Value, reads: &'a [Key], strict: bool) -> Self {
        Self { value: value.clone(), reads, ignores: &[], strict }
    }

    fn strays(&self, read: Option<&Found>, any_read: bool) -> Vec<Stray> {
        let listed = |key: &Key| {
            let mut keys = self.reads.iter().chain(self.ignores.iter().map(|ignored| &ignored.key));
            keys.any(|other| other.parent == key.parent && other.name == key.name)
        };
        // Wrappers often pass a whole map on, with the right key computed from their own.
        let feeds_read = |found: &Found| {
            let sites = |found: &Found| found.elements().into_iter().filter_map(|it| it.at).collect::<Vec<_>>();
            read.is_some_and(|read| sites(found).first().is_some_and(|site| sites(read).contains(site)))
        };
        let mut strays: Vec<Stray> = Vec::new();
        for key in self.reads {
            for found in key.near_misses(&self.value) {
                if !listed(&found.key) && !feeds_read(&found) && strays.iter().all(|it| it.found.key != found.key) {
                    strays.push(Stray { found, cause: Cause::Misspelt(key.clone()), strict: self.strict });
                }
            }
        }
        for ignored in self.ignores.iter().filter(|ignored| !(ignored.harmless_beside && any_read)) {
            let found = ignored.key.find(&self.value).filter(|found| found.written.is_some());
            strays.extend(found.map(|found| Stray { found, cause: Cause::Ignored(ignored.clone()), strict: false }));
        }
        strays
    }
}

impl Wish {
    pub fn blank(reader: &str, at: Location) -> Self {
        let reader = reader.into();
        Self {
            reader,
            types: None,
            at,
            findings: vec![],
            explanation: None,
            is_caveat: false,
            found: None,
            unread: None,
            spare: vec![],
            is_in_template: false,
            patch_limit: None,
        }
    }

    /// `default` is what the tool deploys when no level gives a type; it may be empty.
    pub fn read(reader: &str, group: &Site, levels: &[Level<'_>], default: &TypeList) -> Self {
        let mut wish = Self::blank(reader, group.location());
        let read_at = |level: &Level<'_>| level.reads.iter().find_map(|key| key.find(&level.value));
        let read = levels.iter().enumerate().find_map(|(depth, level)| Some((depth, read_at(level)?)));
        let (depth, read) = read.map_or((levels.len(), None), |(depth, found)| (depth, Some(found)));
        let strays = levels.iter().enumerate().take(depth + 1).flat_map(|(at, level)| {
            level.strays(read.as_ref(), read.is_some()).into_iter().map(move |stray| (at, stray))
        });
        let strays: Vec<(usize, Stray)> = strays.collect();

        let instead = match read.as_ref().map(|read| (read, read.types())) {
            Some((read, Ok(types))) => format!(" It deploys {types} from {} instead.", wish.describe(read)),
            None if !default.is_empty() => format!(" It deploys its default, {default}, instead."),
            _ => String::new(),
        };
        for (_, stray) in &strays {
            wish.report(stray, &instead);
        }
        // A stray key is the wish unless a key that is read stands beside it, or nearer to the group.
        let chosen = strays.first().filter(|(at, _)| *at < depth).map(|(_, stray)| stray);
        let beside = strays.iter().filter(|(at, stray)| *at == depth && matches!(stray.cause, Cause::Misspelt(_)));
        match (chosen, read) {
            (Some(stray), _) => {
                wish.explanation = Some(wish.sentence(stray));
                wish.unread = Some(stray.cause.clone());
                wish.take(stray.found.clone());
            }
            (None, Some(read)) => {
                wish.spare = beside.map(|(_, stray)| stray.found.clone()).collect();
                wish.take(read);
            }
            (None, None) => wish.take_default(default),
        }
        wish
    }

    pub fn take_default(&mut self, default: &TypeList) {
        if !default.is_empty() {
            self.types = Some(default.clone());
            self.explanation = Some(format!("The file names no type, so the default of {} applies.", self.reader));
        }
    }

    fn take(&mut self, found: Found) {
        self.at = found.site().map_or_else(|| self.at.clone(), Site::location);
        let key = &found.key;
        match found.types() {
            Ok(types) => {
                if let Some(how) = found.misshapen().filter(|_| self.unread.is_none()) {
                    self.invalid(format!("{key} {how}"), "Give it the shape that it takes.");
                }
                let elsewhere = |site: &&Site| found.written.as_ref().is_some_and(|it| !it.value.contains(site));
                if let Some(site) = found.value.at.as_ref().filter(elsewhere) {
                    self.explanation.get_or_insert_with(|| format!("The value of {key} is set at {site}."));
                }
                self.types = Some(types);
            }
            Err(Flaw::Unknown(why)) => self.unresolved(format!("{key} cannot be computed: {why}")),
            Err(Flaw::Criteria) => self.unresolved(format!("{key} selects by attributes, so there is no fixed list")),
            Err(Flaw::Invalid(how)) => self.invalid(format!("{key} {how}"), "Write types such as m5.large."),
        }
        self.found = Some(found);
    }

    /// `instance_types at main.tf:3`.
    pub fn describe(&self, found: &Found) -> String {
        format!("{} at {}", found.key, self.location_of(found))
    }

    fn location_of(&self, found: &Found) -> Location {
        found.site().map_or_else(|| self.at.clone(), Site::location)
    }

    fn sentence(&self, stray: &Stray) -> String {
        let (at, key, reader) = (self.location_of(&stray.found), &stray.found.key, &self.reader);
        let verb = if stray.strict { "refuses" } else { "ignores" };
        match &stray.cause {
            Cause::Misspelt(right) => format!("{at} sets {key}, which {reader} {verb}; it reads {right}."),
            Cause::Ignored(ignored) => format!("{at} sets {key}, which {reader} ignores {}.", ignored.because),
        }
    }

    fn report(&mut self, stray: &Stray, instead: &str) {
        let sentence = self.sentence(stray);
        let finding = match stray.strict {
            true => Finding::new(Code::InvalidDeclaration, Severity::Warn, sentence),
            false => Finding::new(Code::IgnoredKey, Severity::Warn, sentence + instead),
        };
        self.findings.push(match &stray.cause {
            Cause::Misspelt(right) => finding.with_fix(format!(
                "Use {right}, which takes {}, in place of {}.",
                right.takes(),
                stray.found.key
            )),
            Cause::Ignored(ignored) => finding.with_fix(&ignored.fix),
        });
    }

    pub fn invalid(&mut self, what: String, fix: &str) {
        let message = format!("{}: {what}.", self.at);
        self.findings.push(Finding::new(Code::InvalidDeclaration, Severity::Warn, message).with_fix(fix));
    }

    pub fn unresolved(&mut self, what: String) {
        self.types = None;
        self.remark(what);
    }

    /// Says that something other than the list cannot be computed.
    pub fn remark(&mut self, what: String) {
        self.findings.push(Finding::new(Code::DeclaredUnresolved, Severity::Note, format!("{}: {what}.", self.at)));
    }

    /// The mistakes that AWS would find in the list itself.
    pub fn check_list(&mut self, most: usize) {
        let Some(types) = self.types.clone() else { return };
        let key = self.found.as_ref().map_or_else(|| "the list".into(), |found| found.key.to_string());
        let twice = types.duplicates();
        if !twice.is_empty() {
            self.invalid(format!("{key} has {twice} twice, and AWS refuses a duplicate"), "List each type once.");
        }
        if types.len() > most {
            let what = format!("{key} has {} types, and the most is {most}", types.len());
            self.invalid(what, &format!("Keep {most} or fewer."));
        }
    }

    /// Takes in the group's launch template. Its type stands where the group gives none.
    pub fn or_template(mut self, template: Self, kind: Kind) -> Self {
        match (&self.found, &template.found) {
            (None, Some(_)) => {
                let findings = [self.findings, template.findings.clone()].concat();
                return Self { findings, is_in_template: true, ..template };
            }
            (Some(own), Some(other)) if kind == Kind::Managed && self.types.is_some() && template.types.is_some() => {
                let what = format!(
                    "{} is set, and so is the launch template's {}; EKS refuses a type in both",
                    own.key,
                    template.describe(other)
                );
                self.invalid(what, "Remove the type from the launch template.");
            }
            _ => {}
        }
        self
    }

    /// For a group whose launch template is not in the files.
    pub fn or_unseen_template(&mut self) {
        if self.found.is_none() && self.findings.iter().all(|finding| finding.code != Code::DeclaredUnresolved) {
            self.explanation = None;
            self.unresolved("the type is left to a launch template that is not in these files".into());
        }
    }
}
