//! The ECP5's own primitives: the PLL, and the delays and double-rate registers at the pins.

use roce_spec::board::{DELAY_TAP, Phys, Pll};
use roce_spec::time::Picos;
use roce_verilog::{External, Module, Sig};

pub(super) fn pll(dividers: Pll) -> Module {
    let m = Module::new("pll", "Makes the 125 MHz transmit clock and the core's clock from the board's oscillator.");
    let tied_low =
        ["RST", "STDBY", "PHASESEL0", "PHASESEL1", "PHASEDIR", "PHASESTEP", "PHASELOADREG", "PLLWAKESYNC", "ENCLKOP"];
    // The loop filter's settings are those that Project Trellis's ecppll gives every PLL.
    let primitive =
        External::primitive("EHXPLLL", &[&["CLKI", "CLKFB"], &tied_low[..]].concat(), &["CLKOP", "CLKOS", "LOCK"])
            .attribute("ICP_CURRENT", "12")
            .attribute("LPF_RESISTOR", "8")
            .attribute("MFG_ENABLE_FILTEROPAMP", "1")
            .attribute("MFG_GMCREF_SEL", "2")
            .text("FEEDBK_PATH", "CLKOP")
            .text("CLKOP_ENABLE", "ENABLED")
            .text("CLKOS_ENABLE", "ENABLED")
            .number("CLKI_DIV", dividers.input)
            .number("CLKFB_DIV", dividers.feedback)
            .number("CLKOP_DIV", dividers.rgmii)
            .number("CLKOP_CPHASE", dividers.rgmii - 1)
            .number("CLKOS_DIV", dividers.core)
            .number("CLKOS_CPHASE", dividers.core - 1);
    let pll = m.external("loop", primitive).set("CLKI", m.input("oscillator", 1));
    tied_low.into_iter().fold(pll, |pll, port| pll.set(port, 0));
    pll.set("CLKFB", m.output("tx_clk", pll.get("CLKOP")));
    m.output("core_clk", pll.get("CLKOS"));
    m.output("locked", pll.get("LOCK"));
    m
}

pub(super) fn rgmii_pins(phys: &Phys) -> Module {
    let m = Module::new(
        "rgmii_pins",
        "Turns RGMII's nibbles on both clock edges into GMII's bytes, and back. The low nibble and the enable go with \
         the rising edge. The falling edge has the high nibble, and the enable XOR the error.",
    );
    let (rxc, rx_ctl, rxd) = (m.input("rxc", 1), m.input("rx_ctl", 1), m.input("rxd", 4));
    let receive = |name: &str, pin| {
        let register = m.external(name, External::primitive("IDDRX1F", &["D", "SCLK", "RST"], &["Q0", "Q1"]));
        register.set("D", delayed(name, pin, phys.rx_delay)).set("SCLK", rxc).set("RST", 0);
        (register.get("Q0"), register.get("Q1"))
    };
    let (low, high): (Vec<_>, Vec<_>) = (0..4).map(|bit| receive(&format!("rxd{bit}_in"), rxd.bit(bit))).unzip();
    m.output("rx_data", m.concat(low.into_iter().chain(high)));
    let (rising, falling) = receive("rx_ctl_in", rx_ctl);
    m.output("rx_valid", rising);
    m.output("rx_error", rising ^ falling);

    let (tx_clk, data) = (m.input("tx_clk", 1), m.input("tx_data", 8));
    let (enable, error) = (m.input("tx_enable", 1), m.input("tx_error", 1));
    let send = |name: &str, rising, falling, delay| {
        let register = m.external(name, External::primitive("ODDRX1F", &["D0", "D1", "SCLK", "RST"], &["Q"]));
        delayed(name, register.set("D0", rising).set("D1", falling).set("SCLK", tx_clk).set("RST", 0).get("Q"), delay)
    };
    m.output("txc", send("txc_out", m.ones(1), m.zero(1), phys.tx_delay));
    m.output("tx_ctl", send("tx_ctl_out", enable, enable ^ error, 0));
    m.output("txd", m.concat((0..4).map(|bit| send(&format!("txd{bit}_out"), data.bit(bit), data.bit(4 + bit), 0))));
    m
}

/// Every pin goes through a delay cell, even with no delay, so that the cell's own is the same for all.
fn delayed<'m>(name: &str, value: Sig<'m>, delay: Picos) -> Sig<'m> {
    let taps = ((delay + DELAY_TAP / 2) / DELAY_TAP) as u32;
    let cell = External::primitive("DELAYG", &["A"], &["Z"]).text("DEL_MODE", "SCLK_ALIGNED").number("DEL_VALUE", taps);
    value.module().external(&format!("{name}_delay"), cell).set("A", value).get("Z")
}
