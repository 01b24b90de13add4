//! Terraform's JSON syntax, in which a string is a template and labels are levels of keys.

use std::ops::Range;
use std::sync::Arc;

use super::native;
use super::syntax::{Block, Expr, Kind};
use crate::declared::source::SourceFile;
use crate::declared::value::{Data, Entry, Value};
use crate::declared::{FileError, yaml};

const LABELS: [(&str, usize); 7] =
    [("resource", 2), ("data", 2), ("module", 1), ("variable", 1), ("output", 1), ("provider", 1), ("locals", 0)];

fn document(file: &Arc<SourceFile>) -> Result<Value, FileError> {
    Ok(yaml::documents(file)?.pop().unwrap_or_else(Value::null))
}

pub fn blocks(file: &Arc<SourceFile>) -> Result<Vec<Block>, FileError> {
    let mut blocks = Vec::new();
    for top in each(&document(file)?) {
        for (kind, count) in LABELS {
            collect(kind, count, Vec::new(), &top.field(kind), &mut blocks);
        }
    }
    Ok(blocks)
}

pub fn variables(file: &Arc<SourceFile>) -> Result<Block, FileError> {
    let document = document(file)?;
    document.map().map_err(|_| file.error(0, "a file of variables must hold one JSON object"))?;
    Ok(Block::new("", Vec::new(), file.site(0..0), pairs(&document, false)))
}

/// An array of objects may stand wherever one object may.
fn each(value: &Value) -> &[Value] {
    value.items().unwrap_or(std::slice::from_ref(value))
}

fn entries(value: &Value) -> impl Iterator<Item = (&Arc<str>, &Entry)> {
    value.map().into_iter().flat_map(|map| &map.entries).filter(|(key, _)| &***key != "//")
}

fn collect(kind: &str, count: usize, labels: Vec<String>, value: &Value, blocks: &mut Vec<Block>) {
    for object in each(value).iter().filter(|object| object.map().is_ok()) {
        if labels.len() < count {
            for (label, entry) in entries(object) {
                collect(kind, count, [labels.clone(), vec![label.to_string()]].concat(), &entry.value, blocks);
            }
        } else if let Some(site) = &object.at {
            let mut pairs = pairs(object, kind != "variable");
            for (key, value) in pairs.iter_mut().filter(|_| kind == "variable") {
                if let (Some("type"), Kind::Text(text)) = (key.word().map(|word| &**word), &value.kind) {
                    *value = native::expression(text, value.span.clone());
                }
            }
            blocks.push(Block::new(kind, labels.clone(), site.clone(), pairs));
        }
    }
}

fn span_of(value: &Value) -> Range<usize> {
    value.at.as_ref().map(|site| site.span.clone()).unwrap_or_default()
}

fn pairs(object: &Value, templates: bool) -> Vec<(Expr, Expr)> {
    let mut pairs = Vec::new();
    for (name, entry) in entries(object) {
        let key = |name: &str| {
            let span = entry.written.as_ref().map(|written| written.key.span.clone()).unwrap_or_default();
            text(name, span, templates)
        };
        if templates && &**name == "dynamic" {
            for (name, entry) in each(&entry.value).iter().flat_map(entries) {
                let parts = each(&entry.value).iter().map(|block| dynamic(name, block)).collect();
                pairs.push((key(name), Expr { kind: Kind::Blocks(parts), span: span_of(&entry.value) }));
            }
        } else {
            pairs.push((key(name), expr(&entry.value, templates)));
        }
    }
    pairs
}

fn dynamic(name: &Arc<str>, block: &Value) -> Expr {
    let iterator = block.field("iterator").text().unwrap_or_else(|_| name.clone());
    let (collection, content) = (expr(&block.field("for_each"), true), expr(block.field("content").block(), true));
    Expr::dynamic_block(iterator, collection, content, span_of(block))
}

fn text(text: &str, span: Range<usize>, templates: bool) -> Expr {
    if templates && (text.contains("${") || text.contains("%{")) {
        native::template(text, span)
    } else {
        Expr { kind: Kind::Text(text.into()), span }
    }
}

fn expr(value: &Value, templates: bool) -> Expr {
    let kind = match &value.data {
        Data::Bool(truth) => Kind::Bool(*truth),
        Data::Number(number) => Kind::Number(*number),
        Data::Text(it) => return text(it, span_of(value), templates),
        Data::List(list) => Kind::List(list.items.iter().map(|item| expr(item, templates)).collect()),
        Data::Map(_) => Kind::Object(pairs(value, templates)),
        Data::Null | Data::Instance(_) | Data::Unknown(_) => Kind::Null,
    };
    Expr { kind, span: span_of(value) }
}
