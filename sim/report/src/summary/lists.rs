//! The lists that grow with a fabric, as CSV. Names are plain words, so no cell needs quotes or can pass for a formula.

use super::Details;
use super::collectives::WORKER_COLUMNS;
use roce_driver::statistics::Counts;
use roce_driver::telemetry::EventDetail;
use roce_net::fabric::HopStats;
use std::io::{self, Write};

#[derive(Clone, Copy)]
pub enum List {
    Links,
    Counters,
    Events,
    Workers,
    Hops,
}

impl List {
    pub const ALL: [Self; 5] = [Self::Links, Self::Counters, Self::Events, Self::Workers, Self::Hops];

    pub fn file_name(self) -> &'static str {
        match self {
            Self::Links => "links.csv",
            Self::Counters => "counters.csv",
            Self::Events => "events.csv",
            Self::Workers => "workers.csv",
            Self::Hops => "hops.csv",
        }
    }
}

pub(super) fn optional(value: Option<impl ToString>) -> String {
    value.map_or(String::new(), |value| value.to_string())
}

impl Details {
    pub fn write(&self, list: List, out: &mut dyn Write) -> io::Result<()> {
        match list {
            List::Links => self.write_links(out),
            List::Counters => self.write_counters(out),
            List::Events => self.write_events(out),
            List::Hops => self.write_hops(out),
            List::Workers => {
                writeln!(out, "{WORKER_COLUMNS}")?;
                let mut rows = self.collectives.iter().enumerate().flat_map(|(index, each)| each.worker_rows(index));
                rows.try_for_each(|row| writeln!(out, "{}", row.join(",")))
            }
        }?;
        out.flush()
    }

    fn write_links(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "from,from_port,to,frames,wire_bytes,lost_frames,corrupted_frames,paused_ns,flows")?;
        for link in &self.links {
            let super::Direction { from, to, frames, wire_bytes, lost_frames, corrupted_frames, paused_ns, .. } = link;
            let (port, flows) = (optional(link.from_port), optional(link.flows));
            writeln!(
                out,
                "{from},{port},{to},{frames},{wire_bytes},{lost_frames},{corrupted_frames},{paused_ns},{flows}"
            )?;
        }
        Ok(())
    }

    fn write_hops(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "switch,port,to,frames,mean_latency_ns,max_latency_ns,mean_queue_bytes,max_queue_bytes")?;
        for (&wire, &HopStats { frames, sums, peaks: [latency, queue] }) in &self.hops {
            let (super::Direction { from, from_port, to, .. }, [mean_latency, mean_queue]) =
                (&self.links[wire], sums.map(|sum| sum / frames));
            writeln!(
                out,
                "{from},{},{to},{frames},{mean_latency},{latency},{mean_queue},{queue}",
                optional(*from_port)
            )?;
        }
        Ok(())
    }

    fn write_counters(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "switch,port,queue,counter,value")?;
        for switch in &self.switches {
            for (number, port) in switch.statistics.ports.iter().enumerate() {
                let mut write = |queue: Option<usize>, counts: &Counts| {
                    counts.non_zero().iter().try_for_each(|(counter, value)| {
                        writeln!(out, "{},{number},{},{},{value}", switch.name, optional(queue), counter.name())
                    })
                };
                write(None, &port.counts)?;
                port.queues.iter().enumerate().try_for_each(|(queue, counts)| write(Some(queue), counts))?;
            }
        }
        Ok(())
    }

    fn write_events(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "switch,boot,time_us,port,kind,queue,start_us,length_us,peak_bytes,name,value")?;
        for switch in &self.switches {
            for event in &switch.telemetry.log.events {
                write!(out, "{},{},{},{},", switch.name, event.boot, event.time_us, event.port)?;
                match &event.what {
                    EventDetail::Microburst { queue, start_us, length_us, peak_bytes } => {
                        writeln!(out, "microburst,{queue},{start_us},{length_us},{peak_bytes},,")
                    }
                    EventDetail::Storm { queue } => writeln!(out, "storm,{queue},,,,,"),
                    EventDetail::LosslessDrop { queue } => writeln!(out, "lossless_drop,{},,,,,", optional(*queue)),
                    EventDetail::Table { name, value } => writeln!(out, "table,,,,,{name},{value}"),
                }?;
            }
        }
        Ok(())
    }
}
