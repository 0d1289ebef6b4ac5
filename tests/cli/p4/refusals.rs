//! What cannot be built, what is wrong and what is too large is refused with its line and a cure.

use super::{PLAIN, Program};
use crate::fuzz::{fuzz, mutate};
use crate::support::{Scratch, examples};
use rand::seq::IndexedRandom;
use roce_model::Model;
use roce_spec::design_file;

#[track_caller]
fn refuse(program: Program, cause: &str) {
    let outcome = program.write().run("generate own.toml");
    let has_all = [cause, "own.p4:", "help: "].iter().all(|part| outcome.stderr.contains(part));
    assert!(outcome.status == Some(2) && has_all, "{cause}: {outcome:?}");
}

#[test]
fn what_has_no_hardware_is_named() {
    for (ingress, cause) in [
        ("apply { resubmit_preserving_field_list(1); }", "resubmit_preserving_field_list"),
        ("apply { digest(1, h.n.a); }", "digest"),
        ("direct_counter(CounterType.packets) c; apply { c.count(); }", "direct_counter"),
        ("register<bit<32>>(4) r; apply { r.read(h.n.c, h.n.a); r.read(h.n.d, h.n.b); }", "another index"),
        ("register<bit<65>>(4) r; apply { r.write(0, 1); }", "a register of `bit<65>`"),
        ("table t { actions = { NoAction; } } apply { t.apply(); t.apply(); }", "already have been applied"),
        ("apply { hash(h.n.a, HashAlgorithm.crc32_custom, 32w0, { h.n.b }, 32w8); }", "crc32_custom"),
    ] {
        refuse(Program { ingress, ..PLAIN }, cause);
    }
    refuse(Program { egress: "apply { clone(CloneType.E2E, 1); }", ..PLAIN }, "`clone` from egress");
    let parser = "value_set<bit<16>>(4) types; state next { transition select(h.e.type) { types: accept; } }";
    refuse(Program { parser, ..PLAIN }, "value_set");
}

#[test]
fn a_mistake_is_shown_in_its_line() {
    for (ingress, cause) in [
        ("apply { h.n.a = 1 }", "cannot stand here"),
        ("apply { h.n.aa = 1; }", "aa"),
        ("apply { h.n.a = h.e.type; }", "bit<16>"),
        ("apply { s.egres_spec = 1; }", "egress_spec"),
        ("apply { h.n.a = 1 / 0; }", "0"),
        ("apply { h.n.a[32:0] = 1; }", "32"),
    ] {
        refuse(Program { ingress, ..PLAIN }, cause);
    }
    refuse(Program { declarations: "#include \"absent.p4\"", ..PLAIN }, "absent.p4");
    refuse(Program { declarations: "/* open", ..PLAIN }, "comment");
}

#[test]
fn a_program_past_a_limit_is_refused() {
    let doubling = |step: &dyn Fn(u32) -> String| (1..60).map(step).collect::<String>();
    for (declarations, cause) in [
        (format!("const bit<8> X = {}1{};", "(".repeat(5000), ")".repeat(5000)), "deep"),
        (format!("const bit<8> X = {}1;", "~".repeat(50_000)), "deep"),
        (format!("const bit<8> X = 1{};", " + 1".repeat(50_000)), "deep"),
        ("#include \"own.p4\"".into(), "deep"),
        (format!("#define M0 1\n{}M59", doubling(&|n| format!("#define M{n} M{0} M{0}\n", n - 1))), "tokens"),
        (
            format!("struct s0 {{ bit<8> x; }}{}", doubling(&|n| format!("struct s{n} {{ s{0} x; s{0} y; }}", n - 1))),
            "fields",
        ),
        ("header wide_t { bit<100000000> x; }".into(), "4096"),
    ] {
        refuse(Program { declarations: &declarations, ..PLAIN }, cause);
    }
    let calls = doubling(&|n| format!("bit<32> f{n}(in bit<32> x) {{ return f{0}(f{0}(x)); }}", n - 1));
    let declarations = &format!("bit<32> f0(in bit<32> x) {{ return x; }}{calls}");
    refuse(Program { declarations, ingress: "apply { h.n.a = f59(h.n.b); }", ..PLAIN }, "too large");
    refuse(Program { ingress: "apply { for (bit<8> i = 0; true; i = i + 1) { h.n.a = 1; } }", ..PLAIN }, "256");
    refuse(Program { parser: "state next { transition next; }", ..PLAIN }, "loop");
}

#[test]
fn no_mutation_of_a_program_or_of_its_entries_makes_the_compiler_panic() {
    let (scratch, read) =
        (Scratch::new(), |name: String| std::fs::read_to_string(examples().join("p4").join(name)).unwrap());
    let whole = |name| {
        let [program, entries] = ["p4", "txt"].map(|extension| read(format!("{name}.{extension}")));
        let code = program.lines().filter(|line| !line.trim_start().starts_with("//") && !line.starts_with("#include"));
        [Vec::from_iter(code).join("\n").replace("#define", " #define"), entries]
    };
    let samples = ["router", "key-value", "event-detection"].map(whole);
    scratch.copy_example("p4/headers.p4", "headers.p4");
    scratch.write("own.toml", "extends = '4x1g'\np4 = { program = 'own.p4', entries = 'own.txt' }");
    fuzz(1500, |random, input| {
        let (mut texts, donor) = (samples.choose(random).unwrap().clone(), samples.choose(random).unwrap());
        let which = *[0, 0, 0, 1].choose(random).unwrap();
        texts[which] = mutate(random, &texts[which], &donor[which]);
        *input = texts[which].clone();
        scratch.write("own.p4", format!("#include <v1model.p4>\n#include \"headers.p4\"\n{}", texts[0]));
        scratch.write("own.txt", &texts[1]);
        design_file::load(scratch.path("own.toml").to_str().unwrap(), &[]).map(|design| drop(Model::new(&design)))
    });
}
