//! P4 programs, from the compiler's messages to the Verilog's pins.

mod control;
mod examples;
mod language;
mod random_programs;
mod refusals;

use crate::support::Scratch;

/// The parts of a program that differ from test to test. The headers `H` start with an Ethernet header, `h.e`.
#[derive(Clone, Copy)]
struct Program<'a> {
    declarations: &'a str,
    headers: &'a str,
    /// The states from `next` on.
    parser: &'a str,
    verify: &'a str,
    /// The bodies of the two controls, with their `apply`.
    ingress: &'a str,
    egress: &'a str,
    update: &'a str,
}

/// It parses four numbers of 32 bits, and sends every frame to port 0.
const PLAIN: Program = Program {
    declarations: "",
    headers: "numbers_t n;",
    parser: "state next { p.extract(h.n); transition accept; }",
    verify: "",
    ingress: "apply {}",
    egress: "apply {}",
    update: "",
};

impl Program<'_> {
    fn text(self) -> String {
        let Self { declarations, headers, parser, verify, ingress, egress, update } = self;
        format!(
            "#include <core.p4>
#include <v1model.p4>
header ethernet_t {{ bit<96> addresses; bit<16> type; }}
header numbers_t {{ bit<32> a; bit<32> b; bit<32> c; bit<32> d; }}
{declarations}
struct H {{ ethernet_t e; {headers} }}
struct M {{ @field_list(1) bit<32> kept; bit<32> other; }}
parser P(packet_in p, out H h, inout M m, inout standard_metadata_t s) {{
    state start {{ p.extract(h.e); transition next; }}
    {parser}
}}
control V(inout H h, inout M m) {{ apply {{ {verify} }} }}
control I(inout H h, inout M m, inout standard_metadata_t s) {{ {ingress} }}
control E(inout H h, inout M m, inout standard_metadata_t s) {{ {egress} }}
control U(inout H h, inout M m) {{ apply {{ {update} }} }}
control D(packet_out p, in H h) {{ apply {{ p.emit(h); }} }}
V1Switch(P(), V(), I(), E(), U(), D()) main;
"
        )
    }

    /// In `own.p4`, with `own.toml` as its design.
    fn write(self) -> Scratch {
        let scratch = Scratch::new();
        scratch.write("own.p4", self.text());
        scratch.write("own.toml", "extends = '4x1g'\n[p4]\nprogram = 'own.p4'");
        scratch
    }

    #[track_caller]
    fn pass(self, test: &PacketTest, options: &str) {
        let scratch = self.write();
        scratch.write("own.stf", &test.0);
        scratch.succeed(&format!("stf own.p4 own.stf {options}"));
    }
}

/// The text of a packet test.
struct PacketTest(String);

impl PacketTest {
    fn new(commands: &str) -> Self {
        Self(format!("{commands}\n"))
    }

    fn send(&mut self, port: usize, headers: &[u8]) -> &mut Self {
        self.0 += &format!("packet {port} {}\n", hex(&frame(headers)));
        self
    }

    fn expect(&mut self, port: usize, headers: &[u8]) -> &mut Self {
        self.0 += &format!("expect {port} {}$\n", hex(&frame(headers)));
        self
    }
}

/// With an Ethernet header before them, and a payload that makes any frame long enough.
fn frame(headers: &[u8]) -> Vec<u8> {
    [&[2, 0, 0, 0, 0, 2, 2, 0, 0, 0, 0, 1, 0x88, 0xb5], headers, &Vec::from_iter(0xa0..0xd0)].concat()
}

fn numbers(values: [u32; 4]) -> Vec<u8> {
    values.into_iter().flat_map(u32::to_be_bytes).collect()
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
