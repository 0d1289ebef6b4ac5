//! Whatever settings are asked for, they are refused with a reason or give a design that generates and runs.

use crate::levels::compare_levels;
use crate::property::check;
use crate::support::designs::preset;
use proptest::collection::vec;
use proptest::option::weighted;
use proptest::prelude::*;
use proptest::sample::select;
use roce_spec::design::Design;
use roce_spec::headers::ParserSettings;
use roce_spec::settings::*;
use roce_spec::time::{MICROSECOND, MILLISECOND};

/// Either end of a range, or a value between them whose order of magnitude is random.
fn extreme(least: u64, most: u64) -> BoxedStrategy<u64> {
    let between = (least..=most, 0..=most.ilog2()).prop_map(move |(value, shift)| (value >> shift).max(least));
    prop_oneof![1 => Just(least), 2 => between, 1 => Just(most)].boxed()
}

prop_compose! {
    /// What divides the fastest rate to give the port's, and the port but for that rate.
    fn port()(
        divisor in select(vec![1, 1, 1, 2, 7]),
        cable_millimetres in prop_oneof![29 => extreme(0, 300_000), 1 => Just(100_000_000)],
        trust in select(vec![Trust::Dscp, Trust::Pcp]),
        shaper in weighted(0.25, (extreme(1_000_000, 1_600_000_000_000), extreme(0, 1 << 19))),
        lossless in select(vec![0, 1, 8, 8, 0xff]),
        pause in select(vec![PauseKind::Priority, PauseKind::Link]),
        mac_latency in prop_oneof![
            29 => select(vec![None, Some(0), Some(0), Some(1), Some(MICROSECOND)]),
            1 => Just(Some(MILLISECOND)),
        ],
        headroom_bytes in threshold(),
        mac_tx_fifo_bytes in select(vec![None, Some(0), Some(0), Some(1), Some(4096)]),
    ) -> (u64, Port) {
        let shaper = shaper.map(|(rate_bps, burst)| Shaper { rate_bps, burst_bytes: burst as u32 });
        (divisor, Port { rate_bps: 0, cable_millimetres, trust, shaper, lossless, pause, mac_latency, mac_tx_fifo_bytes, headroom_bytes, classes: Default::default() })
    }
}

prop_compose! {
    fn marking()(
        ends in [extreme(0, u64::MAX), extreme(0, u64::MAX)],
        pmax in select(vec![0.0, 1e-9, 0.3, 1.0]),
        (mark, wred) in any::<(bool, bool)>(),
    ) -> Marking {
        Marking { kmin_bytes: ends[0].min(ends[1]), kmax_bytes: ends[0].max(ends[1]), pmax, mark, wred }
    }
}

prop_compose! {
    fn class()(strict: bool, weight in extreme(1, 127), alpha_log2 in -7..=3, marking in weighted(0.5, marking())) -> Class {
        Class { strict, weight: weight as u32, alpha_log2, limit_bytes: None, marking }
    }
}

fn threshold() -> impl Strategy<Value = Option<u64>> {
    weighted(1.0 / 6.0, select(vec![0, 1, 3000, 100_000, 1 << 40, u64::MAX]))
}

prop_compose! {
    fn pfc()(
        [xoff_bytes, xon_bytes] in [threshold(), threshold()],
        (accept_loss, switchable, dynamic_xoff) in any::<(bool, bool, bool)>(),
        headroom_pool_bytes in threshold(),
        quanta in extreme(14, 0xffff),
        source_mac in select(vec![0, 0x0200_0000_ff00, 0x02ff_ffff_ffff, 0xfeff_ffff_ff00]),
    ) -> Pfc {
        Pfc { dynamic_xoff, xoff_bytes, xon_bytes, headroom_pool_bytes, accept_loss, switchable, quanta: quanta as u32, source_mac }
    }
}

/// An action, and the ticks to detect and to restore.
fn watchdog() -> impl Strategy<Value = (WatchdogAction, u64, u64)> {
    use WatchdogAction::*;
    (select(vec![Off, Drop, Forward, Alert]), extreme(1, 0xffff), extreme(1, 0xffff))
}

prop_compose! {
    fn settings(ports: BoxedStrategy<usize>, widths: Vec<u32>)(
        (ports, classes) in (ports.prop_flat_map(|count| vec(port(), count)), vec(class(), 1..=8)),
        (clock_hz, data_width_bits) in (extreme(1_000_000, 10_000_000_000), select(widths)),
        (speedup, tick_cycles) in (select(vec![1, 2, 2, 3, 20]), extreme(17, 1 << 22)),
        buffer_bytes in prop_oneof![7 => extreme(256, 8 << 20), 1 => Just(256 << 20)],
        (cell_log, mtu_bytes, ipv6_extension_depth) in (weighted(0.4, 4..13_u32), extreme(128, 16_000), 0..=8_u32),
        (dscp, pcp) in any::<([u8; 64], [u8; 8])>(),
        (entries_log, learning, has_static) in (extreme(3, 18), any::<bool>(), any::<bool>()),
        ageing_ticks in weighted(0.7, extreme(1, u32::MAX.into())),
        (ecn, pfc, watchdog) in (any::<bool>(), weighted(0.8, pfc()), weighted(0.7, watchdog())),
    ) -> Settings {
        let fastest_bps = (clock_hz * u64::from(data_width_bits) / speedup).min(1_600_000_000_000);
        let tick = (tick_cycles as f64 * 1e9 / clock_hz as f64).ceil() as u64 * 1000;
        let priorities = classes.len() as u8;
        let fit = |(divisor, port): (u64, Port)| {
            let rate_bps = (fastest_bps / divisor).max(10_000_000);
            let shaper = port.shaper.map(|shaper| Shaper { rate_bps: shaper.rate_bps.min(rate_bps), ..shaper });
            Port { rate_bps, shaper, lossless: port.lossless & u8::MAX >> (8 - priorities), ..port }
        };
        let everywhere = StaticAddress { mac: 0x0100_5e00_0001, ports: (0..ports.len()).collect() };
        Settings {
            clock_hz,
            data_width_bits,
            buffer_bytes,
            cell_bytes: cell_log.map(|log| 1_u32 << log),
            mtu_bytes: mtu_bytes as u32,
            tick,
            parser: ParserSettings { ipv6_extension_depth, user_headers: Vec::new() },
            ports: ports.into_iter().map(fit).collect(),
            classes,
            classing: Classing { dscp: dscp.map(|it| it % priorities), pcp: pcp.map(|it| it % priorities) },
            bridge: Bridge {
                entries: 1 << entries_log,
                learning,
                ageing_nanos: ageing_ticks.map(|ticks| (tick / 1000).saturating_mul(ticks)),
                statics: has_static.then_some(everywhere).into_iter().collect(),
            },
            ecn,
            pfc,
            watchdog: watchdog.map(|(action, detect, restore)| Watchdog {
                action,
                detect: tick * detect,
                restore: tick * restore,
            }),
            ..preset("2x1g").settings().clone()
        }
    }
}

const WIDTHS: [u32; 6] = [16, 32, 64, 128, 256, 512];

fn port_counts() -> BoxedStrategy<usize> {
    prop_oneof![2 => 2..=4_usize, 2 => 2..=9_usize, 1 => 10..=33_usize, 1 => 127..=128_usize].boxed()
}

/// Those that make a design. The others must say why not.
fn accepted(settings: impl Strategy<Value = Settings>) -> impl Strategy<Value = Settings> {
    settings.prop_filter("refused", |settings| {
        let design = Design::new(settings.clone());
        design.inspect_err(|error| assert!(!(error.reason.is_empty() || error.help.is_empty()), "{error:?}")).is_ok()
    })
}

#[test]
fn any_design_runs_alike_at_both_levels_of_the_model() {
    let mut compared = 0;
    check(1, 100, accepted(settings(port_counts(), WIDTHS.into())), |settings| {
        compared += compare_levels(&Design::new(settings).unwrap(), 1, 8_000);
    });
    assert!(compared > 10_000, "{compared}");
}

#[test]
fn any_design_generates() {
    let generates = |settings| drop(roce_hdl::generate(&Design::new(settings).unwrap()).unwrap());
    for width in WIDTHS {
        check(width.into(), 4, accepted(settings(port_counts(), vec![width])), generates);
    }
    for ports in [2, 128] {
        check(1, 1, accepted(settings(Just(ports).boxed(), WIDTHS.into())), generates);
    }
}
