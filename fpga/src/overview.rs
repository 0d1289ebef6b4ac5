//! An overview of a design in words: its sizes, its speed, how its buffer is split, and its checkpoints.

use crate::grouping::group_by;
use roce_spec::design::Design;
use roce_spec::time::SECOND;
use roce_spec::units::{show_duration, show_frequency, show_rate, show_size};
use roce_spec::wire::MAX_PRIORITIES;

pub fn of(design: &Design) -> String {
    let (settings, geometry) = (design.settings(), design.geometry());
    let rates = group_by(0..design.ports(), |port| show_rate(settings.ports[port].rate_bps));
    let rates: Vec<String> = rates.iter().map(|(rate, ports)| format!("{} x {rate}", ports.len())).collect();
    let line_rate = match design.line_rate_from_bytes() {
        Some(bytes) => format!("on all ports at once for frames of {bytes} bytes and up, counting the FCS"),
        None => "not reached on all ports at once".into(),
    };
    let latency = design.idle_latency_cycles();
    let latency_time = show_duration(design.clock().start_of(latency));
    let mut lines = vec![
        format!("{}: {}", settings.name, rates.join(" and ")),
        format!("  core        {} bits at {}", settings.data_width_bits, show_frequency(settings.clock_hz)),
        format!("  frames      up to {} bytes, in {} priorities", settings.mtu_bytes, settings.classes.len()),
        format!("  line rate   {line_rate}{}", below_line_rate(design).unwrap_or_default()),
        format!(
            "  latency     at most {latency} cycles ({latency_time}) from last beat in to first beat out, when idle"
        ),
        format!("  buffer      {}, of {} bytes each", cells(design, geometry.cells), geometry.cell_bytes),
        format!("  lossy pool  {}", cells(design, design.buffer_plan().lossy_pool_cells)),
    ];
    lines.extend(
        design.buffer_plan().headroom_pool_cells.map(|pool| format!("  headroom    {}, shared", cells(design, pool))),
    );
    lines.extend(aggregation(design));
    for (plan, ports) in group_by(0..design.ports(), |port| lossless_plan(design, port)) {
        lines.extend(plan.map(|plan| format!("\nReserved on {} {plan}", port_list(&ports))));
    }
    lines.extend(feram(design).map(|feram| format!("\n{feram}")));
    lines.join("\n")
}

/// The length, with its FCS, that gets the least share of line rate, and that share.
pub fn worst_length(design: &Design) -> (u32, f64) {
    design.line_rate_shares().min_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or((0, 1.0))
}

/// The first and last of each run of lengths that reach line rate.
pub fn lengths_at_line_rate(design: &Design) -> Vec<[u32; 2]> {
    let lengths: Vec<u32> = design.line_rate_shares().filter(|it| it.1 == 1.0).map(|(length, _)| length).collect();
    lengths.chunk_by(|a, b| a + 1 == *b).map(|run| [run[0], run[run.len() - 1]]).collect()
}

/// Further lines, if some length does not reach line rate.
fn below_line_rate(design: &Design) -> Option<String> {
    const RUNS_SHOWN: usize = 4;
    let (length, share) = Some(worst_length(design)).filter(|&(_, share)| share < 1.0)?;
    let show = |[first, last]: [u32; 2]| if first == last { first.to_string() } else { format!("{first}-{last}") };
    let mut runs: Vec<_> = lengths_at_line_rate(design).into_iter().map(show).collect();
    let rest = if runs.len() > RUNS_SHOWN + 1 { " (design.json lists all)" } else { "" };
    if !rest.is_empty() {
        runs.splice(RUNS_SHOWN..runs.len() - 1, ["...".into()]);
    }
    let full = if runs.is_empty() { "no length".into() } else { format!("{} bytes{rest}", runs.join(", ")) };
    // Rounded down, so that it never reads as 100%.
    let percent = (share * 1000.0).floor() / 10.0;
    Some(format!("\n              the worst length, {length} bytes, gets {percent}%\n              100% at {full}"))
}

fn aggregation(design: &Design) -> Option<String> {
    let (peer, storage) = (design.settings().aggregation.as_ref()?, design.geometry().aggregation?);
    Some(format!(
        "  all-reduce  at {}: {} x {} slots of {} bytes, for up to {} workers a group, in {} of their own",
        peer.ip,
        storage.groups,
        storage.slots,
        storage.slot_bytes,
        storage.workers,
        show_size(storage.bytes(design.ports()))
    ))
}

/// The size and time of a checkpoint, and how long the chip lasts.
fn feram(design: &Design) -> Option<String> {
    let (layout, clock) = (design.checkpoint()?, design.clock());
    let time = clock.start_of(layout.save_cycles(design.schedule().launch_to_admission));
    let (size, sck) = (layout.copy_bytes(), design.settings().clock_hz / (2 * layout.half_period));
    let part = layout.part;
    let life = match layout.interval_ticks.saturating_mul(design.settings().tick) {
        0 => format!("2e{} checkpoints; no interval is set", part.endurance_log10),
        interval => {
            // Each save writes one of the two copies.
            let seconds = 2.0 * 10f64.powi(part.endurance_log10 as i32) * interval.max(time) as f64 / SECOND as f64;
            format!(
                "{:.0} years at one checkpoint every {}",
                seconds / (365.25 * 86_400.0),
                show_duration(interval.max(time))
            )
        }
    };
    Some(
        [
            "FeRAM:".into(),
            format!("  checkpoint  {size} bytes in {}, with SCK at {}", show_duration(time), show_frequency(sck)),
            format!("  chip        {} or more, such as the {}", show_size(1024 << layout.least_density()), part.name),
            format!("  its life    {life}"),
        ]
        .join("\n"),
    )
}

/// The thresholds and the headroom sum of a port that has a lossless priority.
fn lossless_plan(design: &Design, port: usize) -> Option<String> {
    let mask = design.settings().ports[port].lossless;
    let lossless: Vec<String> = (0..MAX_PRIORITIES).filter(|bit| mask >> bit & 1 != 0).map(|p| p.to_string()).collect();
    let plan = &design.buffer_plan().ports[port];
    let mut lines = vec![
        match &lossless[..] {
            [] => return None,
            [priority] => format!("for lossless priority {priority}:"),
            _ => format!("for each of the lossless priorities {}:", lossless.join(", ")),
        },
        format!("  XOFF        {}", cells(design, plan.xoff_cells)),
        format!("  XON         {}", cells(design, plan.xon_cells)),
        format!("  headroom    {}", cells(design, plan.headroom_cells)),
    ];
    if let Some(highest) = mask.checked_ilog2().filter(|_| design.settings().has_dynamic_xoff()) {
        let share = cells(design, design.pool_share_cells(highest as usize));
        lines.insert(1, format!("  first       up to {share} of the lossy pool, by how much of it is free"));
    }
    let width = plan.working.iter().map(|(term, _)| term.len()).max().unwrap_or(0);
    lines.extend(plan.working.iter().map(|(term, value)| format!("    {term:<width$}  {value}")));
    Some(lines.join("\n"))
}

fn cells(design: &Design, count: u32) -> String {
    format!("{count} cells ({})", show_size(u64::from(count) * u64::from(design.geometry().cell_bytes)))
}

/// "port 2" or "each of ports 0-3,5".
fn port_list(ports: &[usize]) -> String {
    format!("{} {}", if ports.len() == 1 { "port" } else { "each of ports" }, ranges(ports))
}

/// Rising numbers, as in `0-2,5`.
pub fn ranges(numbers: &[usize]) -> String {
    let range = |run: &[usize]| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    };
    numbers.chunk_by(|a, b| a + 1 == *b).map(range).collect::<Vec<_>>().join(",")
}
