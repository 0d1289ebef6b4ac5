//! From a program's files to its syntax tree.

pub(crate) mod ast;
mod condition;
mod grammar;
mod lexer;
mod macros;
mod preprocessor;
mod tokens;

use crate::error::Result;
use crate::sources::Sources;

pub(crate) fn parse(sources: &mut Sources, file: usize) -> Result<Vec<ast::Declaration>> {
    tokens::Tokens::new(preprocessor::run(sources, file)?).parse(grammar::p4::program)
}
