//! A value of a mask or of labels.

use std::fmt;

/// A label is never a float, in which two may become one.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Label {
    Integer(i128),
    Text(String),
}

/// Takes the values one at a time, and may refuse one.
pub type TakeLabel<'a> = &'a mut dyn FnMut(Label) -> anyhow::Result<()>;

impl Label {
    /// Text is an integer only as that is printed, so that `007` and `7` stay apart.
    pub(super) fn of_text(text: &str) -> Self {
        let integer = text.parse().ok().filter(|integer: &i128| integer.to_string() == text);
        integer.map_or_else(|| Self::Text(text.to_owned()), Self::Integer)
    }
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer(integer) => write!(f, "{integer}"),
            Self::Text(text) => write!(f, "{text:?}"),
        }
    }
}
