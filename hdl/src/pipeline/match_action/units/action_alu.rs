//! One arithmetic step of an action, in the same cycle. The program fixes its operator.

use roce_verilog::prelude::*;

/// The widest variable.
type Value = Bits<128>;

#[derive(Clone, Copy, Debug, PartialEq, LogicState)]
pub enum Opcode {
    Add,
    Subtract,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
    Multiply,
    Equal,
    Less,
    Parity,
}

#[derive(LogicBlock, Default)]
pub struct ActionAlu {
    pub left: Signal<In, Value>,
    /// A shift takes its low eight bits, and a product the low 16 of each operand.
    pub right: Signal<In, Value>,
    pub result: Signal<Out, Value>,
    opcode: Parameter<Opcode>,
}

impl ActionAlu {
    pub fn new(opcode: Opcode) -> Self {
        Self { opcode: Parameter::new(opcode), ..Self::default() }
    }
}

impl Logic for ActionAlu {
    describe!("One arithmetic step of an action. It wraps at the width of its result.");

    #[hdl_gen]
    fn update(&mut self) {
        match self.opcode.val() {
            Opcode::Add => self.result.next = self.left.val() + self.right.val(),
            Opcode::Subtract => self.result.next = self.left.val() - self.right.val(),
            Opcode::And => self.result.next = self.left.val() & self.right.val(),
            Opcode::Or => self.result.next = self.left.val() | self.right.val(),
            Opcode::Xor => self.result.next = self.left.val() ^ self.right.val(),
            Opcode::ShiftLeft => self.result.next = self.left.val() << self.right.val().get_bits::<8>(0),
            Opcode::ShiftRight => self.result.next = self.left.val() >> self.right.val().get_bits::<8>(0),
            Opcode::Multiply => {
                self.result.next =
                    bit_cast::<128, 32>(self.left.val().get_bits::<16>(0) * self.right.val().get_bits::<16>(0))
            }
            Opcode::Equal => self.result.next = bit_cast::<128, 1>((self.left.val() == self.right.val()).into()),
            Opcode::Less => self.result.next = bit_cast::<128, 1>((self.left.val() < self.right.val()).into()),
            Opcode::Parity => self.result.next = bit_cast::<128, 1>((self.left.val() & self.right.val()).xor().into()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_operator_is_rusts_at_128_bits() {
        let (left, right) = (u128::MAX / 0x11 * 0x10, 70);
        for (opcode, expected) in [
            (Opcode::Add, left + right),
            (Opcode::Subtract, left - right),
            (Opcode::And, left & right),
            (Opcode::Or, left | right),
            (Opcode::Xor, left ^ right),
            (Opcode::ShiftLeft, left << right),
            (Opcode::ShiftRight, left >> right),
            (Opcode::Multiply, 0xf0f0 * 70),
            (Opcode::Equal, 0),
            (Opcode::Less, 0),
            (Opcode::Parity, 1),
        ] {
            let mut x = ActionAlu::new(opcode);
            (x.left.next, x.right.next) = (left.to_bits(), right.to_bits());
            settle(&mut x);
            assert_eq!(x.result.val(), expected.to_bits(), "{opcode:?}");
        }
    }
}
