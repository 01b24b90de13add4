//! One small syntax tree for Terraform's native and JSON forms.

use std::ops::Range;
use std::sync::Arc;

pub use hcl_edit::expr::BinaryOperator as Operator;

use crate::declared::source::Site;

#[derive(Debug)]
pub struct Expr {
    pub kind: Kind,
    pub span: Range<usize>,
}

#[derive(Debug)]
pub enum Kind {
    Null,
    Bool(bool),
    Number(f64),
    Text(Arc<str>),
    Template(Vec<Expr>),
    List(Vec<Expr>),
    Object(Vec<(Expr, Expr)>),
    /// The nested blocks of one type: each an `Object`, or the `For` of a dynamic block.
    Blocks(Vec<Expr>),
    Name(Arc<str>),
    Walk(Box<Expr>, Vec<Step>),
    Call {
        name: String,
        arguments: Vec<Expr>,
        spread: bool,
    },
    Not(Box<Expr>),
    Negate(Box<Expr>),
    Binary(Operator, Box<[Expr; 2]>),
    If(Box<[Expr; 3]>),
    For(Box<For>),
    Invalid(String),
}

#[derive(Debug)]
pub enum Step {
    Attribute(Arc<str>),
    Index(Expr),
    /// `[*]`
    Splat,
    /// `.*`, which reaches only over the attributes after it.
    AttributeSplat,
}

#[derive(Debug)]
pub struct For {
    pub binds: Binds,
    pub collection: Expr,
    pub key: Option<Expr>,
    pub value: Expr,
    pub condition: Option<Expr>,
    pub groups: bool,
}

#[derive(Debug)]
pub enum Binds {
    Pair(Option<Arc<str>>, Arc<str>),
    /// A dynamic block's iterator, with `key` and `value` as attributes.
    Iterator(Arc<str>),
}

/// A block at the top of a file, or the whole of a file of variables.
#[derive(Clone, Debug)]
pub struct Block {
    pub kind: String,
    pub labels: Vec<String>,
    pub site: Site,
    pub attributes: Vec<Attribute>,
}

/// An argument, or all the nested blocks of one type.
#[derive(Clone, Debug)]
pub struct Attribute {
    pub name: Arc<str>,
    pub key: Site,
    pub value: Arc<Expr>,
}

impl Expr {
    pub fn dynamic_block(iterator: Arc<str>, collection: Self, content: Self, span: Range<usize>) -> Self {
        let binds = Binds::Iterator(iterator);
        let each = For { binds, collection, key: None, value: content, condition: None, groups: false };
        Self { kind: Kind::For(Box::new(each)), span }
    }

    /// The text of a string or a bare word.
    pub fn word(&self) -> Option<&Arc<str>> {
        match &self.kind {
            Kind::Text(word) | Kind::Name(word) => Some(word),
            _ => None,
        }
    }
}

impl Block {
    pub fn new(kind: &str, labels: Vec<String>, site: Site, pairs: Vec<(Expr, Expr)>) -> Self {
        let attribute = |(key, value): (Expr, Expr)| {
            Some(Attribute { name: key.word()?.clone(), key: site.file.site(key.span), value: Arc::new(value) })
        };
        let attributes = pairs.into_iter().filter_map(attribute).collect();
        Self { kind: kind.into(), labels, site, attributes }
    }

    pub fn attribute(&self, name: &str) -> Option<&Attribute> {
        self.attributes.iter().find(|attribute| &*attribute.name == name)
    }
}
