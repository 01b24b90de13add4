//! Decides which edits make a declaration say a new list, and refuses those that would touch another group.

use serde_json::{Value as Json, json};

use super::list;
use super::recipe::{Editable, Only, Setting};
use super::text::{self, Edit};
use crate::declared::declaration::Declaration;
use crate::declared::keys::{Found, Key, Shape};
use crate::declared::matching::some_of;
use crate::declared::source::{Site, Syntax};
use crate::declared::value::{Value, Written};
use crate::declared::wish::Cause;
use crate::fleet::{Kind, TypeList};

/// `Err` says, in a sentence, where to make the change by hand and why.
type Outcome<T = ()> = Result<T, String>;

pub struct Editor<'a> {
    declaration: &'a Declaration,
    editable: &'a Editable,
    everyone: &'a [Declaration],
    edits: Vec<Edit>,
    /// Keys to add, kept together by map because the way to add one depends on the others.
    additions: Vec<(Value, Vec<(String, Json)>)>,
    notes: Vec<String>,
}

impl<'a> Editor<'a> {
    pub fn new(declaration: &'a Declaration, editable: &'a Editable, everyone: &'a [Declaration]) -> Self {
        Self { declaration, editable, everyone, edits: Vec::new(), additions: Vec::new(), notes: Vec::new() }
    }

    pub fn finish(mut self) -> Outcome<(Vec<Edit>, Vec<String>)> {
        for (holder, pairs) in &self.additions {
            self.edits.push(text::insert(holder, pairs).ok_or_else(|| self.computed(None))?);
        }
        Ok((self.edits, self.notes))
    }

    pub fn set_types(&mut self, new: &TypeList) -> Outcome {
        let wish = &self.editable.wish;
        if let Some((_, why)) = wish.patch_limit.as_ref().filter(|(most, _)| new.len() > *most) {
            return Err(why.clone());
        }
        if wish.types.is_none() && wish.found.is_none() {
            return Err(format!("The group at {} has no list of its own to edit.", wish.at));
        }
        // These change nothing that the tool reads, so one that is shared may as well stay.
        wish.spare.iter().for_each(|spare| drop(self.remove(spare)));
        match (&wish.found, &wish.unread) {
            (Some(found), Some(Cause::Misspelt(right))) => {
                let key = self.key_for(right, new)?;
                return self.rekey(found, key, new);
            }
            (Some(found), Some(Cause::Ignored(ignored))) if ignored.mend.is_empty() => {
                if !ignored.harmless_beside {
                    self.remove(found)?;
                }
                return self.key_for(&self.editable.home, new).and_then(|key| self.add(key, new));
            }
            (_, Some(Cause::Ignored(ignored))) => {
                ignored.mend.iter().try_for_each(|setting| self.set(setting, ""))?;
                self.notes.push(format!("The list counts only with this: {}", ignored.fix));
            }
            _ => {}
        }
        match &wish.found {
            Some(found) if found.key.can_hold(new) => self.edit_value(found, new),
            Some(found) if wish.is_in_template && self.declaration.kind == Kind::Managed => Err(format!(
                "A launch template holds one type: remove {}, and list the types on the group.",
                wish.describe(found)
            )),
            Some(_) if wish.is_in_template => self.grow().and_then(|key| self.add(key, new)),
            Some(found) if self.editable.several.replaces => self.grow().and_then(|key| self.rekey(found, key, new)),
            None if wish.types.as_ref() == Some(new) => Ok(()),
            _ => self.key_for(&self.editable.home, new).and_then(|key| self.add(key, new)),
        }
    }

    /// Makes all of the settings or none.
    pub fn rename(&mut self, name: &str) -> Outcome {
        if self.editable.rename.is_empty() {
            return Err("This module cannot be given a group's exact name.".into());
        }
        let (edits, additions) = (self.edits.len(), self.additions.clone());
        self.editable.rename.iter().try_for_each(|setting| self.set(setting, name)).inspect_err(|_| {
            self.edits.truncate(edits);
            self.additions = additions;
        })
    }

    fn key_for(&mut self, usual: &'a Key, new: &TypeList) -> Outcome<&'a Key> {
        if usual.can_hold(new) { Ok(usual) } else { self.grow() }
    }

    fn grow(&mut self) -> Outcome<&'a Key> {
        let several = &self.editable.several;
        let Some(key) = &several.key else {
            let note = several.note.as_deref().unwrap_or_default();
            return Err(format!("The group at {} takes one type. {note}", self.editable.wish.at).trim_end().into());
        };
        several.also.iter().try_for_each(|setting| self.set(setting, ""))?;
        self.notes.extend(several.note.clone());
        Ok(key)
    }

    fn edit_value(&mut self, found: &Found, new: &TypeList) -> Outcome {
        if let Some(written) = found.written.as_ref().filter(|_| found.misshapen().is_some()) {
            return self.replace(written, &shaped(&found.key, new));
        }
        if found.types().is_ok_and(|types| types == *new) {
            return Ok(());
        }
        let edit = match (&found.key.shape, new.first()) {
            (Shape::One, Some(kind)) => text::literal(&found.value)
                .map(|site| Edit { site: site.clone(), text: text::requoted(site.text(), kind.as_str()) }),
            _ => found.value.list().ok().and_then(|it| list::rewrite(it.layout.as_ref()?, &found.elements(), new)),
        };
        let edit = edit.ok_or_else(|| self.computed(Some(found)))?;
        self.check_own(&edit.site)?;
        let is_at_key = |key: &Site| {
            key.is_in(&edit.site.file) && key.span.start < edit.site.span.end && edit.site.span.start < key.span.end
        };
        if !found.written.as_ref().is_some_and(|written| is_at_key(&written.value)) {
            self.notes
                .push(format!("The value is set at {}. No other group uses it, but other resources may.", edit.site));
        }
        let adds = found.types().is_ok_and(|old| !new.without(&old).is_empty());
        if adds && edit.text.contains("weighted_capacity") {
            self.notes.push("Each new override is a copy of an old one: check its weighted_capacity.".into());
        }
        self.edits.push(edit);
        Ok(())
    }

    /// Puts the right key in place of the one that was found.
    fn rekey(&mut self, found: &Found, key: &Key, new: &TypeList) -> Outcome {
        let written = found.written.as_ref().filter(|written| written.key.span.end <= written.value.span.start);
        let written = written.ok_or_else(|| self.computed(Some(found)))?;
        if key.parent != found.key.parent {
            return self.remove(found).and_then(|()| self.add(key, new));
        }
        self.check_own(&written.value)?;
        self.edits.push(text::replace_key(&written.key, &key.name));
        let is_same = found.types().is_ok_and(|types| types == *new) && found.misshapen().is_none();
        match (&found.key.shape, &key.shape) {
            (old, wanted) if old == wanted && self.edit_value(found, new).is_ok() => Ok(()),
            (Shape::One, Shape::List) if is_same => {
                self.edits.push(text::replace_value(written, format!("[{}]", written.value.text())));
                Ok(())
            }
            _ => self.replace(written, &shaped(key, new)),
        }
    }

    /// Adds a key to the group, with as much of its path as is missing.
    fn add(&mut self, key: &Key, new: &TypeList) -> Outcome {
        let mut holder = self.editable.holder.block();
        let mut path = key.parent.split('.').filter(|name| !name.is_empty()).chain([key.name.as_str()]).peekable();
        while let Some(inner) =
            path.peek().and_then(|name| holder.entry(name)).filter(|it| it.value.block().map().is_ok())
        {
            holder = inner.value.block();
            path.next();
        }
        let name = path.next().ok_or_else(|| self.computed(None))?;
        let value = path.rev().fold(shaped(key, new), |value, name| json!({ name: value }));
        self.put(holder, name, value)
    }

    fn set(&mut self, setting: &Setting, name: &str) -> Outcome {
        let holder = self.editable.holder.block();
        let value = match &setting.value {
            Json::String(text) => text.replace("{name}", name).replace("{old}", &self.declaration.name).into(),
            other => other.clone(),
        };
        let present = holder.field(&setting.key);
        let is_same = present.word().is_some_and(|word| word == value.to_string().trim_matches('"'));
        if is_same || setting.only == if present.is_null() { Only::IfPresent } else { Only::IfAbsent } {
            return Ok(());
        }
        let rival = setting.replaces.as_ref().and_then(|key| holder.entry(key)?.written.as_ref());
        match rival.filter(|_| holder.entry(&setting.key).is_none()) {
            Some(rival) => {
                self.replace(rival, &value).map(|()| self.edits.push(text::replace_key(&rival.key, &setting.key)))
            }
            None => self.put(holder, &setting.key, value),
        }
    }

    fn put(&mut self, holder: &Value, key: &str, value: Json) -> Outcome {
        let site = holder.at.as_ref().ok_or_else(|| self.computed(None))?;
        // An inherited key is overridden here instead, unless it is from an override file, which would win.
        let is_here = |written: &&Written| {
            site.contains(&written.key) || !site.text().starts_with('{') && site.file.syntax == Syntax::Hcl
        };
        if let Some(written) = holder.entry(key).and_then(|entry| entry.written.as_ref()).filter(is_here) {
            return self.replace(written, &value);
        }
        self.check_own(site)?;
        match self.additions.iter_mut().find(|(other, _)| other.at == holder.at) {
            Some((_, pairs)) => pairs.push((key.into(), value)),
            None => self.additions.push((holder.clone(), vec![(key.into(), value)])),
        }
        Ok(())
    }

    fn replace(&mut self, written: &Written, value: &Json) -> Outcome {
        self.check_own(&written.value)?;
        self.edits.push(text::replace_value(written, text::render(value, written.key.file.syntax)));
        Ok(())
    }

    fn remove(&mut self, found: &Found) -> Outcome {
        let written = found.written.as_ref().ok_or_else(|| self.computed(Some(found)))?;
        self.check_own(&written.value)?;
        self.edits.push(text::remove(written).ok_or_else(|| self.computed(Some(found)))?);
        Ok(())
    }

    fn check_own(&self, site: &Site) -> Outcome {
        let others = self.everyone.iter().filter(|other| !std::ptr::eq(*other, self.declaration));
        let sharers = others.filter(|other| other.editable.as_ref().is_some_and(|it| it.depends_on(site)));
        let sharers: Vec<String> = sharers.map(Declaration::title).collect();
        if sharers.is_empty() {
            return Ok(());
        }
        Err(format!("The value set at {site} is shared with {}.", some_of(sharers)))
    }

    fn computed(&self, found: Option<&Found>) -> String {
        let wish = &self.editable.wish;
        let Some(found) = found else { return format!("The group at {} is computed.", wish.at) };
        let mut sites: Vec<String> =
            found.elements().iter().filter_map(|it| Some(it.at.as_ref()?.to_string())).collect();
        sites.retain(|site| *site != wish.at.to_string());
        sites.dedup();
        let from = if sites.is_empty() { String::new() } else { format!(", from values set at {}", some_of(sites)) };
        format!("{} is computed{from}.", wish.describe(found))
    }
}

fn shaped(key: &Key, types: &TypeList) -> Json {
    match &key.shape {
        Shape::One => json!(types.first()),
        Shape::List => json!(types),
        Shape::Overrides(field) => types.iter().map(|kind| json!({ field: kind })).collect(),
    }
}
