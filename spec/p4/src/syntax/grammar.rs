//! The grammar of P4-16.

use super::ast::{ExpressionKind as E, StatementKind as S, *};
use super::lexer::{self, Kind, Token};
use super::tokens::Tokens;

const RESERVED: [&str; 41] = [
    "_",
    "abstract",
    "action",
    "bit",
    "bool",
    "break",
    "const",
    "continue",
    "control",
    "default",
    "else",
    "enum",
    "error",
    "exit",
    "extern",
    "false",
    "for",
    "header",
    "header_union",
    "if",
    "in",
    "inout",
    "int",
    "match_kind",
    "out",
    "package",
    "parser",
    "return",
    "select",
    "string",
    "struct",
    "switch",
    "table",
    "this",
    "transition",
    "true",
    "tuple",
    "typedef",
    "value_set",
    "varbit",
    "void",
];

/// What follows an expression and binds tightest.
enum Suffix {
    Member(Name),
    Index(Expression),
    Slice(Expression, Expression),
    SliceFrom(Expression, Expression),
    Call(Vec<Type>, Vec<Argument>),
}

fn with_suffix(base: Expression, (suffix, end): (Suffix, crate::Span)) -> Expression {
    let (at, base) = (base.at.to(end), Box::new(base));
    let kind = match suffix {
        Suffix::Member(name) => E::Member(base, name),
        Suffix::Index(index) => E::Index(base, index.into()),
        Suffix::Slice(high, low) => E::Slice(base, high.into(), low.into()),
        Suffix::SliceFrom(low, bits) => E::SliceFrom(base, low.into(), bits.into()),
        Suffix::Call(types, arguments) => E::Call(base, types, arguments),
    };
    Expression { kind, at }
}

fn binary(left: Expression, operator: Binary, right: Expression) -> Expression {
    Expression { at: left.at.to(right.at), kind: E::Binary(left.into(), operator, right.into()) }
}

peg::parser!(pub(super) grammar p4(cx: &Tokens) for Tokens {
    pub rule program() -> Vec<Declaration> = declaration()*

    rule nested<T>(inner: rule<T>) -> T
        = ({? cx.enter() }) parsed:(it:inner() {? cx.leave(Some(it)) } / ({? cx.leave(None::<()>) }) it:inner() { it }) { parsed }
    rule commas<T>(item: rule<T>) -> Vec<T> = items:item() ** "," ","? { items }
    rule joined() = &[Token { is_joined: true, .. }]

    rule word() -> Name = quiet!{ [Token { kind: Kind::Name, text, at, .. }] { Name { text: text.clone(), at: *at } } }
    rule name() -> Name = quiet!{ name:word() {? if RESERVED.contains(&&*name.text) { Err("") } else { Ok(name) } } }
        / expected!("a name")
    rule type_name() -> Name = name:name() { cx.declare_type(&name.text); name }

    rule annotations() -> Vec<Annotation> = annotation()*
    rule annotation() -> Annotation = quiet!{ "@" } name:word() arguments:annotation_body()? {
        Annotation { name, arguments: arguments.unwrap_or_default() }
    }
    rule annotation_body() -> Vec<Expression>
        = quiet!{ "(" arguments:expression() ** "," ")" { arguments } / brackets() { Vec::new() } }
    rule brackets() = nested(<("(" / "[") (brackets() / !("(" / "[" / ")" / "]") [_])* (")" / "]")>)

    // Types.

    rule ty() -> Type = nested(<base:base_type() sizes:("[" size:expression() "]" { size })* {
        sizes.into_iter().fold(base, |element, size| {
            Type { at: element.at.to(size.at), kind: TypeKind::Stack(element.into(), size.into()) }
        })
    }>)
    rule base_type() -> Type = start:position!() kind:(quiet!{ type_kind() } / expected!("a type")) end:position!() {
        Type { kind, at: cx.span(start, end) }
    }
    rule type_kind() -> TypeKind
        = "bit" width:width()? { TypeKind::Bits(width) }
        / "int" width:width()? { width.map_or(TypeKind::Integer, TypeKind::Signed) }
        / "varbit" width:width() { TypeKind::Varbit(width) }
        / "bool" { TypeKind::Bool }
        / "error" { TypeKind::Error }
        / "string" { TypeKind::String }
        / "void" { TypeKind::Void }
        / "_" { TypeKind::DontCare }
        / "tuple" types:type_arguments() { TypeKind::Tuple(types) }
        / "."? name:name() types:type_arguments()? { TypeKind::Named(name, types.unwrap_or_default()) }
    rule width() -> Box<Expression> = "<" width:primary() ">" { width.into() }
    rule type_arguments() -> Vec<Type> = "<" types:ty() ** "," ">" { types }
    rule type_parameters() -> Vec<Name> = quiet!{ "<" } names:type_name() ++ "," ">" { names } / { Vec::new() }
    // Where an expression could stand too.
    rule known_type() -> Type = !("."? name:name() {? if cx.is_type(&name.text) { Err("") } else { Ok(()) } }) ty:ty() { ty }

    // Expressions.

    rule expression() -> Expression = nested(<
        condition:operators() choices:(quiet!{ "?" } one:expression() ":" other:expression() { (one, other) })? {
            let Some((one, other)) = choices else { return condition };
            Expression { at: condition.at.to(other.at), kind: E::Conditional(condition.into(), one.into(), other.into()) }
        }
    >)
    rule operators() -> Expression = precedence! {
        a:(@) quiet!{ "||" } b:@ { binary(a, Binary::Or, b) }
        --
        a:(@) quiet!{ "&&" } b:@ { binary(a, Binary::And, b) }
        --
        a:(@) operator:quiet!{ "==" { Binary::Equal } / "!=" { Binary::NotEqual } } b:@ { binary(a, operator, b) }
        --
        a:(@) operator:quiet!{ relation() } b:@ { binary(a, operator, b) }
        --
        a:(@) quiet!{ "|" } b:@ { binary(a, Binary::BitOr, b) }
        --
        a:(@) quiet!{ "^" } b:@ { binary(a, Binary::BitXor, b) }
        --
        a:(@) quiet!{ "&" } b:@ { binary(a, Binary::BitAnd, b) }
        --
        a:(@) operator:quiet!{ shift() } b:@ { binary(a, operator, b) }
        --
        a:(@) operator:quiet!{ sum() } b:@ { binary(a, operator, b) }
        --
        a:(@) operator:quiet!{ product() } b:@ { binary(a, operator, b) }
        --
        operand:unary() { operand }
    }
    rule relation() -> Binary = "<=" { Binary::LessOrEqual } / "<" { Binary::Less }
        / ">" joined() "=" { Binary::GreaterOrEqual } / ">" !">" { Binary::Greater }
    rule shift() -> Binary = "<<" { Binary::ShiftLeft } / ">" joined() ">" !"=" { Binary::ShiftRight }
    rule sum() -> Binary = "+" !":" { Binary::Add } / "-" { Binary::Subtract } / "++" { Binary::Concat }
        / "|+|" { Binary::SaturatingAdd } / "|-|" { Binary::SaturatingSubtract }
    rule product() -> Binary = "*" { Binary::Multiply } / "/" { Binary::Divide } / "%" { Binary::Remainder }

    rule located(kind: rule<E>) -> Expression = start:position!() kind:kind() end:position!() {
        Expression { kind, at: cx.span(start, end) }
    }
    rule unary() -> Expression = located(<
        operator:quiet!{ prefix() } operand:nested(<unary()>) { E::Unary(operator, operand.into()) }
        / ty:quiet!{ "(" ty:known_type() ")" { ty } } operand:nested(<unary()>) { E::Cast(ty.into(), operand.into()) }
    >) / postfix()
    rule prefix() -> Unary = "!" { Unary::Not } / "~" { Unary::Complement } / "-" { Unary::Negate } / "+" { Unary::Plus }
    rule postfix() -> Expression
        = base:primary() suffixes:(suffix:suffix() end:position!() { (suffix, cx.span(end - 1, end)) })* {
            suffixes.into_iter().fold(base, with_suffix)
        }
    rule suffix() -> Suffix
        = quiet!{ "." } name:(word() / name()) { Suffix::Member(name) }
        / quiet!{ "[" } first:expression() rest:(from:quiet!{ "+" }? ":" it:expression() { (from, it) })? "]" {
            match rest {
                None => Suffix::Index(first),
                Some((None, low)) => Suffix::Slice(first, low),
                Some((Some(()), bits)) => Suffix::SliceFrom(first, bits),
            }
        }
        / types:quiet!{ types:("<" types:known_type() ++ "," ">" { types })? &"(" { types } } arguments:arguments() {
            Suffix::Call(types.unwrap_or_default(), arguments)
        }
    rule primary() -> Expression
        = quiet!{ "(" } inner:expression() ")" { inner }
        / located(<
            quiet!{ "{" "#" "}" } { E::Invalid }
            / quiet!{ "{" } items:commas(<argument()>) rest:quiet!{ "..." }? "}" { E::List(items, rest.is_some()) }
            / quiet!{ atom() }
        >)
        / expected!("a value")
    rule atom() -> E
        = [Token { kind: Kind::Number, text, .. }] {? lexer::number(text).map(|(it, width)| E::Number(it, width)).ok_or("") }
        / [Token { kind: Kind::String, text, .. }] { E::String(text[1..text.len() - 1].into()) }
        / name:name() { E::Name(name) }
        / "." name:name() { E::Global(name) }
        / "error" "." name:name() { E::Error(name) }
        / "true" { E::Bool(true) }
        / "false" { E::Bool(false) }
        / "_" { E::DontCare }
    rule arguments() -> Vec<Argument> = "(" arguments:argument() ** "," ")" { arguments }
    rule argument() -> Argument = name:quiet!{ name:name() "=" { name } }? value:expression() { Argument { name, value } }

    rule keysets() -> Vec<Keyset> = "(" keysets:keyset() ++ "," ")" &":" { keysets } / keyset:keyset() { vec![keyset] }
    rule keyset() -> Keyset
        = ("default" / "_") { Keyset::Any }
        / first:expression() rest:("&&&" it:expression() { (true, it) } / ".." it:expression() { (false, it) })? {
            match rest {
                None => Keyset::Value(first),
                Some((true, mask)) => Keyset::Masked(first, mask),
                Some((false, last)) => Keyset::Range(first, last),
            }
        }

    // Statements.

    rule placed(kind: rule<S>) -> Statement = start:position!() kind:kind() end:position!() {
        Statement { kind, at: cx.span(start, end) }
    }
    rule block() -> Statement = annotations() block:placed(<"{" statements:statement()* "}" { S::Block(statements) }>) { block }
    rule statement() -> Statement = nested(<block() / annotations() statement:placed(<statement_kind()>) { statement }>)
    rule statement_kind() -> S
        = "if" "(" condition:expression() ")" then:statement() other:("else" other:statement() { other.into() })? {
            S::If(condition, then.into(), other)
        }
        / "switch" "(" value:expression() ")" "{" cases:switch_case()* "}" { S::Switch(value, cases) }
        / "for" "(" looping:looping() { S::For(looping.into()) }
        / "return" value:expression()? ";" { S::Return(value) }
        / "exit" ";" { S::Exit }
        / "break" ";" { S::Break }
        / "continue" ";" { S::Continue }
        / ";" { S::Block(Vec::new()) }
        / "const" constant:variable() ";" { S::Declaration(Declaration::Constant(constant).into()) }
        / simple:simple_statement() ";" { simple }
    rule simple_statement() -> S
        = variable:variable() { S::Declaration(Declaration::Variable(variable).into()) }
        / !"{" target:postfix() assigned:(operator:assignment() value:expression() { (operator, value) })? {
            match assigned {
                Some((operator, value)) => S::Assign(target, operator, value),
                None => S::Call(target),
            }
        }
    rule assignment() -> Option<Binary> = "=" { None } / operator:quiet!{
        "+=" { Binary::Add } / "-=" { Binary::Subtract } / "|+|=" { Binary::SaturatingAdd }
        / "|-|=" { Binary::SaturatingSubtract } / "*=" { Binary::Multiply } / "/=" { Binary::Divide }
        / "%=" { Binary::Remainder } / "&=" { Binary::BitAnd } / "|=" { Binary::BitOr } / "^=" { Binary::BitXor }
        / "<<=" { Binary::ShiftLeft } / ">" ">" "=" { Binary::ShiftRight }
    } { Some(operator) }
    rule switch_case() -> (Option<Expression>, Option<Statement>)
        = label:("default" { None } / label:expression() { Some(label) }) ":" body:block()? { (label, body) }
    rule looping() -> Loop
        = variable:variable() "in" first:expression() last:(".." last:expression() { last })? ")" body:statement() {
            Loop::Each { variable: variable.into(), first, last, body }
        }
        / start:simple_statements() ";" condition:expression() ";" step:simple_statements() ")" body:statement() {
            Loop::Counted { start, condition, step, body }
        }
    rule simple_statements() -> Vec<Statement> = placed(<simple_statement()>) ** ","

    // Declarations.

    rule declaration() -> Declaration = nested(<
        it:function() { Declaration::Function(it) }
        / it:parser_or_control() { Declaration::Block(it) }
        / it:table() { Declaration::Table(it) }
        / annotations() "const" it:variable() ";" { Declaration::Constant(it) }
        / annotations() it:type_declaration() { it }
        / annotations() "value_set" type_arguments() arguments() name:name() ";" { Declaration::ValueSet(name) }
        / annotations:annotations() ty:ty() arguments:arguments() name:name() ";" {
            Declaration::Instance(Instance { annotations, ty, arguments, name })
        }
        / it:variable() ";" { Declaration::Variable(it) }
        / ";" { Declaration::Empty }
    >)
    rule variable() -> Variable = annotations:annotations() ty:ty() name:name() value:("=" it:expression() { it })? {
        Variable { annotations, ty, name, value }
    }
    rule type_declaration() -> Declaration
        = ("typedef" / "type") ty:ty() name:type_name() ";" { Declaration::Typedef(name, ty) }
        / kind:record_kind() name:type_name() type_parameters:type_parameters() "{" fields:field()* "}" {
            Declaration::Record(Record { kind, name, type_parameters, fields })
        }
        / "enum" underlying:(ty:ty() !"{" { ty })? name:type_name() "{" members:commas(<member()>) "}" {
            Declaration::Enum(Enum { name, underlying, members })
        }
        / "error" "{" names:commas(<name()>) "}" { Declaration::Errors(names) }
        / "match_kind" "{" commas(<name()>) "}" { Declaration::Empty }
        / "extern" name:type_name() type_parameters:type_parameters() "{" methods:method()* "}" {
            Declaration::ExternType(ExternType { name, type_parameters, methods })
        }
    rule record_kind() -> RecordKind
        = "header" { RecordKind::Header } / "header_union" { RecordKind::Union } / "struct" { RecordKind::Struct }
    rule field() -> Variable = annotations:annotations() ty:ty() name:name() ";" {
        Variable { annotations, ty, name, value: None }
    }
    rule member() -> (Name, Option<Expression>) = name:name() value:("=" value:expression() { value })? { (name, value) }

    rule signature() -> Signature = name:name() type_parameters:type_parameters() parameters:parameters() {
        Signature { name, type_parameters, parameters }
    }
    rule parameters() -> Vec<Parameter> = "(" parameters:parameter() ** "," ")" { parameters }
    rule parameter() -> Parameter = annotations:annotations() direction:direction() variable:variable() {
        Parameter { direction, variable: Variable { annotations, ..variable } }
    }
    rule direction() -> Direction
        = "in" { Direction::In } / "out" { Direction::Out } / "inout" { Direction::InOut } / { Direction::None }
    rule method() -> Function = annotations:annotations() "abstract"? result:(ty:ty() &name() { ty })? signature:signature() ";" {
        Function { annotations, result, signature, body: None }
    }
    rule function() -> Function
        = annotations:annotations() "extern" result:ty() signature:signature() ";" {
            Function { annotations, result: Some(result), signature, body: None }
        }
        / annotations:annotations() result:("action" { None } / ty:ty() { Some(ty) }) signature:signature() body:block() {
            Function { annotations, result, signature, body: Some(body) }
        }

    rule parser_or_control() -> Block
        = annotations:annotations() is_package:("package" { true } / ("parser" / "control") { false })
        &type_name() signature:signature() constructor:parameters()? contents:contents()? {
            let (locals, body) = contents.unwrap_or((Vec::new(), if is_package { Body::Package } else { Body::None }));
            Block { annotations, signature, constructor: constructor.unwrap_or_default(), locals, body }
        }
    rule contents() -> (Vec<Declaration>, Body)
        = "{" locals:(!(annotations() ("state" / "apply")) it:declaration() { it })*
        body:("apply" body:block() { Body::Control(body.into()) } / states:state()+ { Body::Parser(states) }) "}" { (locals, body) }
    rule state() -> State = annotations() "state" name:name() "{" statements:statement()* transition:transition()? "}" {
        let reject = || (Vec::new(), vec![(Vec::new(), Name { text: "reject".into(), at: name.at })]);
        let (selected, cases) = transition.unwrap_or_else(reject);
        State { name, statements, selected, cases }
    }
    rule transition() -> (Vec<Expression>, Vec<(Vec<Keyset>, Name)>)
        = "transition" "select" "(" selected:expression() ** "," ")" "{" cases:select_case()* "}" { (selected, cases) }
        / "transition" next:name() ";" { (Vec::new(), vec![(Vec::new(), next)]) }
    rule select_case() -> (Vec<Keyset>, Name) = keysets:keysets() ":" next:name() ";" { (keysets, next) }

    rule table() -> Table = annotations:annotations() "table" name:name() "{" properties:(annotations() it:property() { it })* "}" {
        Table { annotations, name, properties }
    }
    rule property() -> Property
        = "key" "=" "{" keys:key()* "}" { Property::Keys(keys) }
        / "actions" "=" "{" actions:(annotations() it:postfix() ";" { it })* "}" { Property::Actions(actions) }
        / constant:"const"? "entries" "=" "{" entries:entry()* "}" { Property::Entries { is_constant: constant.is_some(), entries } }
        / constant:"const"? name:name() "=" value:expression() ";" {
            Property::Other { is_constant: constant.is_some(), name, value }
        }
    rule key() -> Key = start:position!() value:expression() end:position!() ":" kind:name() annotations:annotations() ";" {
        Key { value, text: cx.text(start, end), kind, annotations }
    }
    rule entry() -> Entry
        = start:position!() "const"? priority:("priority" "=" it:primary() ":" { it })? keysets:keysets() end:position!()
        ":" action:postfix() annotations:annotations() ";" {
            Entry { at: cx.span(start, end), priority, keysets, action, annotations }
        }
});
