//! One layer of a group.

use std::fmt;

use super::{AwsError, InstanceType, Reading, TypeList};

/// The `requested` or the `effective` layer.
#[derive(Clone, Debug, PartialEq)]
pub enum Layer {
    Types(TypeList),
    /// Attribute-based selection, in words.
    Attributes(String),
    /// There is nothing to read: no ASG, or a template without a type.
    Absent,
    Pending,
    Unreadable(AwsError),
}

impl Layer {
    pub fn types(&self) -> Option<&TypeList> {
        match self {
            Self::Types(types) => Some(types),
            _ => None,
        }
    }

    pub(super) fn one(kind: InstanceType) -> Self {
        Self::Types(TypeList(vec![kind]))
    }

    pub(super) fn from_reading<T>(reading: Option<&Reading<T>>, layer: impl FnOnce(&T) -> Self) -> Self {
        match reading.map(|reading| (reading.value(), reading.error())) {
            Some((Some(value), _)) => layer(value),
            Some((None, Some(error))) => Self::Unreadable(error.clone()),
            _ => Self::Pending,
        }
    }
}

impl fmt::Display for Layer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Types(types) => types.fmt(f),
            Self::Attributes(attributes) => write!(f, "any with {attributes}"),
            Self::Absent => f.write_str("none"),
            Self::Pending => f.write_str("not read yet"),
            Self::Unreadable(_) => f.write_str("unreadable"),
        }
    }
}
