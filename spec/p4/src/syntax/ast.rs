//! The syntax tree.

use crate::sources::Span;
use ethnum::I256;
use std::rc::Rc;

#[derive(Clone)]
pub struct Name {
    pub text: Rc<str>,
    pub at: Span,
}

pub struct Annotation {
    pub name: Name,
    /// Empty if its body is no list of expressions.
    pub arguments: Vec<Expression>,
}

pub struct Type {
    pub kind: TypeKind,
    pub at: Span,
}

pub enum TypeKind {
    Bool,
    Error,
    String,
    Void,
    Integer,
    /// `bit` has no width.
    Bits(Option<Box<Expression>>),
    Signed(Box<Expression>),
    Varbit(Box<Expression>),
    Tuple(Vec<Type>),
    Stack(Box<Type>, Box<Expression>),
    /// With its type arguments.
    Named(Name, Vec<Type>),
    DontCare,
}

pub struct Expression {
    pub kind: ExpressionKind,
    pub at: Span,
}

pub enum ExpressionKind {
    /// With its width and whether it is signed, if it gives them.
    Number(I256, Option<(u32, bool)>),
    Bool(bool),
    String(Rc<str>),
    Name(Name),
    /// A name after a dot, which is looked up at the top level.
    Global(Name),
    Error(Name),
    Member(Box<Expression>, Name),
    Index(Box<Expression>, Box<Expression>),
    /// The highest bit and the lowest.
    Slice(Box<Expression>, Box<Expression>, Box<Expression>),
    /// `[LOW +: WIDTH]`.
    SliceFrom(Box<Expression>, Box<Expression>, Box<Expression>),
    Unary(Unary, Box<Expression>),
    Binary(Box<Expression>, Binary, Box<Expression>),
    Conditional(Box<Expression>, Box<Expression>, Box<Expression>),
    Cast(Box<Type>, Box<Expression>),
    Call(Box<Expression>, Vec<Type>, Vec<Argument>),
    /// Values in braces, with or without names, and whether `...` ends them.
    List(Vec<Argument>, bool),
    /// `{#}`.
    Invalid,
    DontCare,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unary {
    Not,
    Complement,
    Negate,
    Plus,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Binary {
    Or,
    And,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    BitOr,
    BitXor,
    BitAnd,
    ShiftLeft,
    ShiftRight,
    Concat,
    Add,
    Subtract,
    SaturatingAdd,
    SaturatingSubtract,
    Multiply,
    Divide,
    Remainder,
}

pub struct Argument {
    pub name: Option<Name>,
    pub value: Expression,
}

/// What one value is matched against, in `select` or in a table's entry.
pub enum Keyset {
    Any,
    Value(Expression),
    Masked(Expression, Expression),
    Range(Expression, Expression),
}

pub struct Statement {
    pub kind: StatementKind,
    pub at: Span,
}

pub enum StatementKind {
    Declaration(Box<Declaration>),
    Assign(Expression, Option<Binary>, Expression),
    Call(Expression),
    Block(Vec<Statement>),
    If(Expression, Box<Statement>, Option<Box<Statement>>),
    /// A case without a label is the default, and one without a body goes on to the next.
    Switch(Expression, Vec<(Option<Expression>, Option<Statement>)>),
    For(Box<Loop>),
    Return(Option<Expression>),
    Exit,
    Break,
    Continue,
}

pub enum Loop {
    Counted {
        start: Vec<Statement>,
        condition: Expression,
        step: Vec<Statement>,
        body: Statement,
    },
    /// Over the range from `first` to `last`, or else over the elements of `first`.
    Each {
        variable: Box<Variable>,
        first: Expression,
        last: Option<Expression>,
        body: Statement,
    },
}

pub enum Declaration {
    Constant(Variable),
    Variable(Variable),
    Instance(Instance),
    Typedef(Name, Type),
    Record(Record),
    Enum(Enum),
    Errors(Vec<Name>),
    ExternType(ExternType),
    /// An action, a function, or an extern one if it has no body.
    Function(Function),
    Table(Table),
    /// A parser, a control or a package, or the type of one if it has no body.
    Block(Block),
    ValueSet(Name),
    /// Match kinds, or a lone `;`.
    Empty,
}

pub struct Variable {
    pub annotations: Vec<Annotation>,
    pub ty: Type,
    pub name: Name,
    pub value: Option<Expression>,
}

pub struct Instance {
    pub annotations: Vec<Annotation>,
    pub ty: Type,
    pub arguments: Vec<Argument>,
    pub name: Name,
}

pub struct Record {
    pub kind: RecordKind,
    pub name: Name,
    pub type_parameters: Vec<Name>,
    pub fields: Vec<Variable>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RecordKind {
    Header,
    Union,
    Struct,
    Tuple,
}

pub struct Enum {
    pub name: Name,
    pub underlying: Option<Type>,
    pub members: Vec<(Name, Option<Expression>)>,
}

pub struct ExternType {
    pub name: Name,
    pub type_parameters: Vec<Name>,
    /// With its constructors, which have its own name.
    pub methods: Vec<Function>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    None,
    In,
    Out,
    InOut,
}

pub struct Parameter {
    pub direction: Direction,
    pub variable: Variable,
}

pub struct Signature {
    pub name: Name,
    pub type_parameters: Vec<Name>,
    pub parameters: Vec<Parameter>,
}

pub struct Function {
    pub annotations: Vec<Annotation>,
    /// An action and a constructor have none.
    pub result: Option<Type>,
    pub signature: Signature,
    pub body: Option<Statement>,
}

pub struct Block {
    pub annotations: Vec<Annotation>,
    pub signature: Signature,
    pub constructor: Vec<Parameter>,
    pub locals: Vec<Declaration>,
    pub body: Body,
}

pub enum Body {
    Parser(Vec<State>),
    Control(Box<Statement>),
    Package,
    None,
}

pub struct State {
    pub name: Name,
    pub statements: Vec<Statement>,
    /// A plain transition selects by no value, and has one case.
    pub selected: Vec<Expression>,
    pub cases: Vec<(Vec<Keyset>, Name)>,
}

pub struct Table {
    pub annotations: Vec<Annotation>,
    pub name: Name,
    pub properties: Vec<Property>,
}

pub enum Property {
    Keys(Vec<Key>),
    Actions(Vec<Expression>),
    Entries { is_constant: bool, entries: Vec<Entry> },
    Other { is_constant: bool, name: Name, value: Expression },
}

pub struct Key {
    pub value: Expression,
    /// As it is written.
    pub text: String,
    pub kind: Name,
    pub annotations: Vec<Annotation>,
}

pub struct Entry {
    pub at: Span,
    pub priority: Option<Expression>,
    pub keysets: Vec<Keyset>,
    pub action: Expression,
    pub annotations: Vec<Annotation>,
}

/// The arguments of the annotation with this name.
pub fn annotation<'a>(annotations: &'a [Annotation], name: &str) -> Option<&'a [Expression]> {
    annotations.iter().find(|it| &*it.name.text == name).map(|it| &it.arguments[..])
}

/// What `@name("...")` calls a declaration.
pub fn given_name(annotations: &[Annotation]) -> Option<&str> {
    match annotation(annotations, "name")? {
        [Expression { kind: ExpressionKind::String(name), .. }] => Some(name),
        _ => None,
    }
}
