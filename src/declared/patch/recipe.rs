//! What a reader leaves behind so that a declaration can be patched later.

use std::path::PathBuf;

use serde::Deserialize;
use serde_json::Value as Json;

use crate::declared::keys::Key;
use crate::declared::source::Site;
use crate::declared::value::Value;
use crate::declared::wish::Wish;

#[derive(Clone, Debug)]
pub struct Editable {
    /// The group's own map, to which keys are added.
    pub holder: Value,
    /// Where types go when the group has no key for them yet.
    pub home: Key,
    pub wish: Wish,
    pub several: Growth,
    /// What gives the group an exact name. Empty where nothing can.
    pub rename: Vec<Setting>,
    /// Where Terraform runs.
    pub folder: Option<PathBuf>,
}

/// How a group that names one type comes to name several.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Growth {
    pub key: Option<Key>,
    /// Whether the key for one type has to go.
    pub replaces: bool,
    pub also: Vec<Setting>,
    /// What to do by hand where there is no key, and otherwise what to look out for.
    pub note: Option<String>,
}

/// A key to set on the group. In a string, `{name}` is the group's new name and `{old}` its declared one.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Setting {
    pub key: String,
    pub value: Json,
    /// A key that cannot stand beside it.
    pub replaces: Option<String>,
    #[serde(default)]
    pub only: Only,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Only {
    #[default]
    Always,
    IfPresent,
    IfAbsent,
}

impl Setting {
    pub fn new(key: &str, value: Json) -> Self {
        Self { key: key.into(), value, replaces: None, only: Only::Always }
    }
}

impl Editable {
    pub fn new(holder: &Value, home: Key, wish: Wish) -> Self {
        Self { holder: holder.clone(), home, wish, several: Growth::default(), rename: Vec::new(), folder: None }
    }

    /// Whether an edit there would change this group.
    pub fn depends_on(&self, site: &Site) -> bool {
        let within = |other: &Option<Site>| other.as_ref().is_some_and(|other| site.contains(other));
        let entries = self.holder.block().map().into_iter().flat_map(|map| map.entries.values());
        let written = entries.filter_map(|entry| entry.written.as_ref());
        let found = self.wish.found.iter();
        within(&self.holder.at)
            || written
                .chain(found.clone().filter_map(|found| found.written.as_ref()))
                .any(|it| site.contains(&it.value))
            || found.flat_map(|found| found.elements()).any(|element| within(&element.at))
    }
}
