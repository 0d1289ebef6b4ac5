//! The directives of the C preprocessor that P4 has: `#include`, `#define` and conditionals.

use super::condition;
use super::lexer::{self, Kind, Token};
use super::macros::Macros;
use crate::error::Result;
use crate::sources::{Sources, Span};

const MAX_INCLUDE_DEPTH: usize = 32;
const OTHER_ARCHITECTURES: [&str; 7] =
    ["psa.p4", "pna.p4", "tna.p4", "t2na.p4", "ebpf_model.p4", "ubpf_model.p4", "xdp_model.p4"];
const DIRECTIVES: [&str; 11] =
    ["include", "define", "undef", "if", "ifdef", "ifndef", "elif", "else", "endif", "error", "pragma"];

pub(super) fn run(sources: &mut Sources, file: usize) -> Result<Vec<Token>> {
    let mut preprocessor = Preprocessor { sources, macros: Macros::default(), output: Vec::new() };
    preprocessor.file(file, 0)?;
    Ok(preprocessor.output)
}

struct Preprocessor<'a, 'b> {
    sources: &'a mut Sources<'b>,
    macros: Macros,
    output: Vec<Token>,
}

/// An `#if` that has not ended.
struct Conditional {
    at: Span,
    /// The present branch is compiled.
    is_active: bool,
    /// No later branch is.
    is_decided: bool,
}

impl Preprocessor<'_, '_> {
    fn file(&mut self, file: usize, depth: usize) -> Result<()> {
        let source = self.sources.text(file);
        let tokens = lexer::tokens(&source, file)?;
        // Comments count too, or a file of them could be included for ever.
        self.macros.count(tokens.len().max(source.len() / 64), Span::start_of(file))?;
        let (mut open, mut text) = (Vec::<Conditional>::new(), Vec::new());
        for line in tokens.chunk_by(|_, next| !next.starts_line) {
            let is_active = open.last().is_none_or(|it| it.is_active);
            match line {
                [hash, directive, rest @ ..] if &*hash.text == "#" => {
                    self.output.extend(self.macros.expand(std::mem::take(&mut text), 0)?);
                    if !self.conditional(directive, rest, &mut open)? && is_active {
                        self.directive(directive, rest, depth)?;
                    }
                }
                _ if is_active => text.extend_from_slice(line),
                _ => {}
            }
        }
        self.output.extend(self.macros.expand(text, 0)?);
        open.last().map_or(Ok(()), |it| it.at.fail("this conditional never ends", "add `#endif`"))
    }

    /// Says whether the directive is one of the conditionals.
    fn conditional(&mut self, directive: &Token, rest: &[Token], open: &mut Vec<Conditional>) -> Result<bool> {
        let Token { text, at, .. } = directive;
        if matches!(&**text, "if" | "ifdef" | "ifndef") {
            open.push(Conditional {
                at: *at,
                is_active: false,
                is_decided: open.last().is_some_and(|it| !it.is_active),
            });
        } else if !matches!(&**text, "elif" | "else" | "endif") {
            return Ok(false);
        }
        let mut last = open.pop().ok_or_else(|| at.error(format!("`#{text}` follows no `#if`"), "remove it"))?;
        last.is_active = match &**text {
            "endif" => return Ok(true),
            _ if last.is_decided => false,
            "else" => true,
            "if" | "elif" => condition::holds(*at, rest, &mut self.macros)?,
            _ => self.macros.is_defined(&name(directive, rest)?.text) == (&**text == "ifdef"),
        };
        last.is_decided |= last.is_active;
        open.push(last);
        Ok(true)
    }

    fn directive(&mut self, directive: &Token, rest: &[Token], depth: usize) -> Result<()> {
        match &*directive.text {
            "include" => return self.include(directive.at, rest, depth),
            "define" => self.macros.define(name(directive, rest)?, &rest[1..])?,
            "undef" => self.macros.undefine(&name(directive, rest)?.text),
            "error" => return directive.at.fail("the program stops with `#error`", "see the conditions around it"),
            "pragma" | "warning" | "line" => {}
            _ if directive.kind == Kind::Number => {}
            other => return Err(directive.at.unknown("directive", other, DIRECTIVES.into())),
        }
        Ok(())
    }

    fn include(&mut self, at: Span, rest: &[Token], depth: usize) -> Result<()> {
        let at = rest.first().zip(rest.last()).map_or(at, |(first, last)| first.at.to(last.at));
        let text: String = rest.iter().map(|token| &*token.text).collect();
        let inner = |(open, close)| text.strip_prefix(open)?.strip_suffix(close);
        let Some(name) = [('"', '"'), ('<', '>')].into_iter().find_map(inner) else {
            return at.fail("`#include` needs a file", "write it as in `#include \"headers.p4\"`");
        };
        if OTHER_ARCHITECTURES.iter().any(|other| name.rsplit('/').next() == Some(other)) {
            return at
                .fail(format!("the architecture of `{name}` is not supported"), "write the program for `v1model.p4`");
        }
        if depth == MAX_INCLUDE_DEPTH {
            let help = "guard a file that includes itself with `#ifndef`";
            return at.fail(format!("files include each other more than {MAX_INCLUDE_DEPTH} deep"), help);
        }
        let file = self.sources.include(name, at.file);
        let file = file.map_err(|reason| at.error(reason, "give its path from the file that includes it"))?;
        self.file(file, depth + 1)
    }
}

fn name<'a>(directive: &Token, rest: &'a [Token]) -> Result<&'a Token> {
    let name = rest.first().filter(|token| token.kind == Kind::Name);
    name.ok_or_else(|| directive.at.error(format!("`#{}` needs the name of a macro", directive.text), "add one"))
}
