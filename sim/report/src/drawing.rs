//! Draws a fabric in tiers, hosts at the bottom, with each direction of each link coloured by a share of the run.

use super::format::{thousands, wire_name};
use super::plot::fixed;
use maud::{Markup, html};
use roce_net::scenario::{End, Link, Scenario, WireId};
use roce_scenario::TopologyStats;
use std::collections::BTreeMap;

/// The style sheet has this many colours in a ramp, after the one for nothing at all.
const STEPS: usize = 5;
/// Beyond this, the directions with the lowest shares are left out.
const MAX_STROKES: usize = 30_000;
/// Up to this, each direction says its name and share under the pointer.
const MAX_TITLED_STROKES: usize = 600;
/// A row of more nodes than this takes the whole width of the page.
const NARROW_ROW: usize = 12;
const MARGIN: f64 = 16.0;
const LETTER_WIDTH: f64 = 6.2;
const SWITCH_HEIGHT: f64 = 18.0;

type Point = (f64, f64);

pub(super) struct Layout<'a> {
    scenario: &'a Scenario,
    width: f64,
    height: f64,
    /// The switches and then the hosts: each one's centre, and the width that it has to itself.
    places: Vec<(Point, f64)>,
    wide: bool,
}

/// The wires from one node to another, which are drawn as one.
struct Stroke {
    wire: WireId,
    wires: usize,
    share: f64,
    fails: bool,
}

impl<'a> Layout<'a> {
    pub fn new(scenario: &'a Scenario, stats: &TopologyStats) -> Self {
        let switches = scenario.switches.len();
        let mut rows = vec![Vec::new(); 1 + stats.switches_by_tier.len()];
        rows[0].extend(switches..switches + scenario.hosts.len());
        rows[0].sort_by_key(|node| scenario.receiver(scenario.hosts[node - switches].wire).switch());
        stats.tiers.iter().enumerate().for_each(|(switch, tier)| rows[1 + tier].push(switch));
        let wide = rows.iter().any(|row| row.len() > NARROW_ROW);
        let (width, row_height) = if wide { (1100.0, 130.0) } else { (540.0, 76.0) };
        let row_height = f64::min(row_height, 600.0 / rows.len() as f64);
        let level = |link: &Link| link.ends.map(|end| end.switch().map(|switch| stats.tiers[switch]));
        let arcs_on_top = scenario.links.iter().any(|link| level(link) == [rows.len().checked_sub(2); 2]);
        let top = if arcs_on_top { 56.0 } else { MARGIN };
        let bottom = top + row_height * (rows.len() - 1) as f64 - if rows.len() > 2 { 0.4 * row_height } else { 0.0 };
        let mut places = vec![((0.0, 0.0), 0.0); switches + scenario.hosts.len()];
        for (tier, row) in rows.iter().enumerate() {
            let y = if tier == 0 { bottom } else { top + row_height * (rows.len() - 1 - tier) as f64 };
            let room = (width - 2.0 * MARGIN) / row.len() as f64;
            (0..)
                .zip(row)
                .for_each(|(place, &node)| places[node] = ((MARGIN + room * (f64::from(place) + 0.5), y), room));
        }
        Self { scenario, width, height: bottom + 24.0, places, wide }
    }

    pub fn is_wide(&self) -> bool {
        self.wide
    }

    /// The drawing and its legend. `ramp` is the class that picks the colours, which reach up to the highest share,
    /// and `show` puts a share in words.
    pub fn draw(
        &self,
        description: &str,
        ramp: &str,
        share: &dyn Fn(WireId) -> f64,
        show: &dyn Fn(f64) -> String,
    ) -> Markup {
        let mut strokes = self.strokes(share);
        let top = strokes.last().map_or(0.0, |stroke| stroke.share).max(f64::MIN_POSITIVE);
        let step = |share: f64| ((share / top * STEPS as f64).ceil() as usize).min(STEPS);
        let mut node_shares = vec![0.0; self.places.len()];
        strokes.iter().for_each(|stroke| node_shares[self.node(self.scenario.sender(stroke.wire))] = stroke.share);
        let left_out = strokes.drain(..strokes.len().saturating_sub(MAX_STROKES)).count();

        let thickness = (30.0 / (strokes.len() as f64).sqrt()).clamp(0.25, 2.6);
        let titled = strokes.len() <= MAX_TITLED_STROKES;
        let look = |stroke: &Stroke| (step(stroke.share), stroke.fails);
        let view_box = format!("0 0 {} {:.0}", self.width, self.height);
        html! {
            div class=(ramp) {
                svg viewBox=(view_box) role="img" aria-label=(description) stroke-width=(fixed(thickness, 2)) {
                    @for alike in strokes.chunk_by(|one, next| !titled && look(one) == look(next)) {
                        @let (step, fails) = look(&alike[0]);
                        path class={ "wire s" (step) @if fails { " fails" } }
                            d={ @for stroke in alike { (self.half(stroke.wire)) } } {
                            @if titled { (self.title(&alike[0], show)) }
                        }
                    }
                    @for (node, &share) in node_shares.iter().enumerate() { (self.draw_node(node, step(share))) }
                }
                ul.legend {
                    li.s0 { "none" }
                    @for step in 1..=STEPS {
                        li class={ "s" (step) } { "up to " (show(top * step as f64 / STEPS as f64)) }
                    }
                    @if strokes.iter().any(|stroke| stroke.fails) { li.aside { "dashed links fail" } }
                    @if left_out > 0 { li.aside { "the " (thousands(left_out as u64)) " lowest are not drawn" } }
                }
            }
        }
    }

    fn node(&self, end: End) -> usize {
        match end {
            End::Port { switch, .. } => switch,
            End::Host(host) => self.scenario.switches.len() + host,
        }
    }

    fn ends(&self, wire: WireId) -> [usize; 2] {
        [self.scenario.sender(wire), self.scenario.receiver(wire)].map(|end| self.node(end))
    }

    /// The lowest share first, so that the highest are drawn on top.
    fn strokes(&self, share: &dyn Fn(WireId) -> f64) -> Vec<Stroke> {
        let mut strokes = BTreeMap::new();
        for wire in self.scenario.wires() {
            let stroke = strokes.entry(self.ends(wire)).or_insert(Stroke { wire, wires: 0, share: 0.0, fails: false });
            stroke.wires += 1;
            stroke.share = stroke.share.max(share(wire).min(1.0));
            stroke.fails |= !self.scenario.links[wire.link()].outages.is_empty();
        }
        let mut strokes: Vec<Stroke> = strokes.into_values().collect();
        strokes.sort_by(|one, other| one.share.total_cmp(&other.share));
        strokes
    }

    /// From the sender to the middle of the link, which within a tier is an arc.
    fn half(&self, wire: WireId) -> String {
        let [(x, y), (far_x, far_y)] = self.ends(wire).map(|node| self.places[node].0);
        let middle = (x + far_x) / 2.0;
        if y != far_y {
            return format!("M{x:.1} {y:.0}L{middle:.1} {:.0}", (y + far_y) / 2.0);
        }
        let peak = y - 14.0 - 40.0 * (x - far_x).abs() / self.width;
        format!("M{x:.1} {y:.0}Q{:.1} {peak:.0} {middle:.1} {peak:.0}", (x + middle) / 2.0)
    }

    fn title(&self, stroke: &Stroke, show: &dyn Fn(f64) -> String) -> Markup {
        let several = if stroke.wires > 1 { format!(", the highest of {} links", stroke.wires) } else { String::new() };
        html! { title { (wire_name(self.scenario, stroke.wire)) ": " (show(stroke.share)) (several) } }
    }

    /// Hosts that stand too close are shown by their links alone.
    fn draw_node(&self, node: usize, step: usize) -> Markup {
        let ((x, y), room) = self.places[node];
        let (switch, host) = (self.scenario.switches.get(node), node.checked_sub(self.scenario.switches.len()));
        let name = switch.map(|switch| &switch.name).or(host.map(|host| &self.scenario.hosts[host].name));
        let name = name.map_or("", String::as_str);
        let name_width = LETTER_WIDTH * name.chars().count() as f64 + 10.0;
        let label = |baseline: f64| {
            let fits = name_width <= 0.94 * room;
            html! { @if fits { text x=(fixed(x, 1)) y=(fixed(baseline, 0)) text-anchor="middle" { (name) } } }
        };
        html! {
            @if switch.is_some() {
                @let width = name_width.min(if room < 8.0 { 0.8 } else { 0.94 } * room);
                g class={ "node s" (step) } {
                    title { (name) }
                    rect x=(fixed(x - width / 2.0, 1)) y=(fixed(y - SWITCH_HEIGHT / 2.0, 0)) width=(fixed(width, 1))
                        height=(fixed(SWITCH_HEIGHT, 0)) rx=(fixed((width / 8.0).min(4.0), 1)) {}
                    (label(y + 4.0))
                }
            } @else if room >= 4.0 {
                g class={ "node s" (step) } {
                    title { (name) }
                    circle cx=(fixed(x, 1)) cy=(fixed(y, 0)) r=(fixed((0.36 * room).min(5.0), 1)) {}
                }
                (label(y + 19.0))
            }
        }
    }
}
