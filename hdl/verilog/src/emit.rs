//! Walks a hierarchy and gathers one Verilog file for each distinct module.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::builder::{Module, Part};
use crate::error::EmitError;
use crate::lower::lower;
use crate::names::{Namespace, flatten};
use crate::print::{self, Interface};
use crate::ram::Ram;
use crate::scope::{Scope, Terminal};

/// A whole design in Verilog.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Rtl {
    /// The top module's name.
    pub top: String,
    /// One module each. A module comes after those that it uses, so the top is last.
    pub files: Vec<VerilogFile>,
    /// The top module's ports.
    pub ports: Vec<Port>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct VerilogFile {
    /// The module's name and `.v`.
    pub name: String,
    pub text: String,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Port {
    pub name: String,
    pub width: u32,
    pub direction: Direction,
    /// The comment above it, or nothing.
    pub heading: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Input,
    Output,
}

/// Translates `top` and everything in it. The other modules' names start with the top's.
pub fn emit(top: &Module) -> Result<Rtl, EmitError> {
    emit_as(top, top.name())
}

/// The same, with another name for the top. It must be an identifier.
pub fn emit_as(top: &Module, name: &str) -> Result<Rtl, EmitError> {
    let mut emitter = Emitter::default();
    emitter.top = emitter.module_names.claim(name);
    let printed = emitter.print_module(top)?;
    emitter.files.push(print::file(&emitter.top, top.doc(), &printed.text));
    Ok(Rtl { top: emitter.top, files: emitter.files, ports: printed.ports })
}

#[derive(Default)]
struct Emitter {
    top: String,
    files: Vec<VerilogFile>,
    module_names: Namespace,
    /// The Verilog name of each distinct module, by its own name, its description and its text.
    distinct: FxHashMap<(String, String, String), String>,
    shared: FxHashMap<*const Module, Rc<Interface>>,
}

impl Emitter {
    fn print_module(&mut self, module: &Module) -> Result<print::Printed, EmitError> {
        let children = module.children().iter().map(|child| self.part(&child.part)).collect::<Result<Vec<_>, _>>()?;
        self.print_scope(module.name(), &module.outline(), &children, &module.port_comments())
    }

    fn print_scope(
        &self,
        name: &str,
        scope: &Scope,
        children: &[Rc<Interface>],
        port_comments: &[(String, String)],
    ) -> Result<print::Printed, EmitError> {
        let netlist = lower(scope).map_err(|fault| EmitError { module: name.to_owned(), fault })?;
        Ok(print::module(&netlist, children, port_comments))
    }

    fn part(&mut self, part: &Part) -> Result<Rc<Interface>, EmitError> {
        match part {
            Part::Module(module) => self.module(module),
            Part::Block { module_name, doc, block } => self.block(module_name, doc, &Scope::of(block.as_ref())),
            Part::Ram(ram) => Ok(self.ram(*ram)),
            Part::External(external) => Ok(interface_of_text(external.heading(), external.ports())),
        }
    }

    fn module(&mut self, module: &Rc<Module>) -> Result<Rc<Interface>, EmitError> {
        if let Some(interface) = self.shared.get(&Rc::as_ptr(module)) {
            return Ok(Rc::clone(interface));
        }
        let printed = self.print_module(module)?;
        let interface = self.keep(module.name(), module.doc(), printed);
        self.shared.insert(Rc::as_ptr(module), Rc::clone(&interface));
        Ok(interface)
    }

    /// A `#[hdl_gen]` block. rust-hdl does not tell its children's types, so they are named after their fields.
    fn block(&mut self, name: &str, doc: &str, scope: &Scope) -> Result<Rc<Interface>, EmitError> {
        let mut children = Vec::new();
        for child in scope.instances() {
            let words: Vec<_> = child.path.split('$').filter(|word| word.parse::<usize>().is_err()).collect();
            let field = flatten(&words.join("_"));
            children.push(self.block(&format!("{name}_{field}"), &format!("The {field} of {name}."), child)?);
        }
        let printed = self.print_scope(name, scope, &children, &[])?;
        Ok(self.keep(name, doc, printed))
    }

    fn ram(&mut self, ram: Ram) -> Rc<Interface> {
        let (name, doc, text) = ram.text();
        let module = self.file_for(name, doc, text.to_owned());
        interface_of_text(format!("{module} {}", ram.parameters()), ram.ports())
    }

    fn keep(&mut self, name: &str, doc: &str, printed: print::Printed) -> Rc<Interface> {
        let ports = printed.ports.into_iter().map(|port| port.name).collect();
        Rc::new(Interface { module: self.file_for(name, doc, printed.text), ports, identifiers: printed.identifiers })
    }

    /// The Verilog name of a module, whose file is added unless an equal one is there.
    fn file_for(&mut self, name: &str, doc: &str, text: String) -> String {
        let entry = self.distinct.entry((name.to_owned(), doc.to_owned(), text));
        let add_file = |(_, _, text): &(String, String, String)| {
            let module = self.module_names.claim(&format!("{}_{name}", self.top));
            self.files.push(print::file(&module, doc, text));
            module
        };
        entry.or_insert_with_key(add_file).clone()
    }
}

/// The interface of a module that is not printed from a netlist.
fn interface_of_text(module: String, ports: Vec<Terminal>) -> Rc<Interface> {
    let ports: Vec<String> = ports.into_iter().map(|port| port.path).collect();
    let mut identifiers = Namespace::default();
    ports.iter().for_each(|port| drop(identifiers.claim(port)));
    Rc::new(Interface { module, ports, identifiers })
}
