//! Lines of Verilog: wrapping expressions and comments, and aligning declarations.

use num_bigint::BigUint;

const LINE_WIDTH: usize = 116;
pub(super) const INDENT: usize = 4;

/// Text that knows where it may be broken.
pub(super) enum Text {
    Word(String),
    List { items: Vec<Text>, style: Style, length: usize },
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Style {
    /// Items follow each other with no space and no break.
    Tight,
    /// Items are separated by a space, or by a break where the line is full.
    Fill,
    /// Like `Fill`, but if the list does not fit then each item gets a line.
    Stack,
}

impl<T: Into<String>> From<T> for Text {
    fn from(word: T) -> Self {
        Text::Word(word.into())
    }
}

impl Text {
    pub fn list(style: Style, items: Vec<Text>) -> Self {
        let spaces = if style == Style::Tight { 0 } else { items.len().saturating_sub(1) };
        Text::List { length: items.iter().map(Text::length).sum::<usize>() + spaces, items, style }
    }

    /// Items with `separator` after all but the last.
    pub fn separated(items: Vec<Text>, separator: &str) -> Self {
        let last = items.len() - 1;
        let finish = |(index, item): (usize, Text)| item.between("", if index < last { separator } else { "" });
        Text::list(Style::Fill, items.into_iter().enumerate().map(finish).collect())
    }

    pub fn between(self, open: &str, close: &str) -> Self {
        match self {
            Text::Word(word) => Text::Word([open, &word, close].concat()),
            list => Text::list(Style::Tight, vec![open.into(), list, close.into()]),
        }
    }

    fn length(&self) -> usize {
        match self {
            Text::Word(word) => word.len(),
            Text::List { length, .. } => *length,
        }
    }

    /// Appends the text as whole lines.
    pub fn write_line(&self, out: &mut String, indent: usize) {
        pad(out, indent);
        self.write(out, &mut { indent }, indent + INDENT);
        out.push('\n');
    }

    fn write(&self, out: &mut String, column: &mut usize, indent: usize) {
        let (items, style) = match self {
            Text::Word(word) => {
                *column += word.len();
                return out.push_str(word);
            }
            Text::List { items, style, .. } => (items, *style),
        };
        let overflows = *column + self.length() > LINE_WIDTH;
        let mut previous_wrapped = false;
        for (index, item) in items.iter().enumerate() {
            if index > 0 && style != Style::Tight {
                let is_full = *column + 1 + item.length() > LINE_WIDTH && *column > indent;
                if overflows && (style == Style::Stack || is_full || previous_wrapped) {
                    out.push('\n');
                    pad(out, indent);
                    *column = indent;
                } else {
                    out.push(' ');
                    *column += 1;
                }
            }
            previous_wrapped = *column + item.length() > LINE_WIDTH;
            item.write(out, column, if style == Style::Tight { indent } else { indent + INDENT });
        }
    }
}

fn pad(out: &mut String, spaces: usize) {
    out.extend(std::iter::repeat_n(' ', spaces));
}

pub(super) fn write_comment(out: &mut String, indent: usize, comment: &str) {
    for paragraph in comment.lines() {
        let mut line = String::new();
        for word in paragraph.split_whitespace() {
            if !line.is_empty() && indent + "// ".len() + line.len() + word.len() > LINE_WIDTH {
                Text::from(format!("//{}", std::mem::take(&mut line))).write_line(out, indent);
            }
            line.extend([" ", word]);
        }
        Text::from(format!("//{line}")).write_line(out, indent);
    }
}

/// A declaration, in the three columns that are aligned.
pub(super) struct Declaration {
    pub keyword: &'static str,
    pub width: u32,
    pub rest: String,
}

/// Each declaration as a line, without its indent or its end.
pub(super) fn align(declarations: &[Declaration]) -> Vec<String> {
    let range = |width: u32| if width > 1 { format!("[{}:0] ", width - 1) } else { String::new() };
    let keywords = declarations.iter().map(|declaration| declaration.keyword.len()).max().unwrap_or(0);
    let ranges = range(declarations.iter().map(|declaration| declaration.width).max().unwrap_or(1)).len();
    let line =
        |Declaration { keyword, width, rest }: &_| format!("{keyword:keywords$} {:ranges$}{rest}", range(*width));
    declarations.iter().map(line).collect()
}

/// A sized literal: decimal if it is small, as counts are, and else hexadecimal.
pub(super) fn number(width: u32, value: &BigUint) -> String {
    match value.bits() {
        _ if width == 1 => format!("1'b{value}"),
        0..=11 => format!("{width}'d{value}"),
        _ if width > 64 && value.count_ones() == u64::from(width) => format!("{{{width}{{1'b1}}}}"),
        _ => format!("{width}'h{value:x}"),
    }
}
