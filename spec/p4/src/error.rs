//! Why a program, its entries or its test cannot be used.

use crate::sources::Span;

pub(crate) type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Debug, PartialEq)]
pub struct Error {
    pub at: Span,
    pub message: String,
    pub help: Help,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Help {
    Text(String),
    /// The name may be a misspelling of a known one.
    Misspelt {
        name: String,
        known: Vec<String>,
    },
}

impl Span {
    pub fn error(self, message: impl Into<String>, help: impl Into<String>) -> Error {
        Error { at: self, message: message.into(), help: Help::Text(help.into()) }
    }

    pub(crate) fn fail<T>(self, message: impl Into<String>, help: impl Into<String>) -> Result<T> {
        Err(self.error(message, help))
    }

    /// `what` is a phrase such as "field of `ipv4_t`".
    pub(crate) fn unknown(self, what: &str, name: &str, known: Vec<&str>) -> Error {
        let help = Help::Misspelt { name: name.into(), known: known.into_iter().map(String::from).collect() };
        Error { at: self, message: format!("there is no {what} called `{name}`"), help }
    }
}
