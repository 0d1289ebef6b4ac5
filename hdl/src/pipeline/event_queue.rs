//! The events that a table program has raised, until software reads them.

use crate::kit::fifo;
use crate::record::Record;
use crate::signals::Raised;
use crate::unit::{Built, Site};
use roce_spec::program::{EVENT_QUEUE_DEPTH, TIME_BITS};
use roce_spec::registers::Register;

pub(crate) fn event_queue(site: Site) -> Built {
    let m = site.unit(
        "event_queue",
        "Queues each raised event with the time, in its frame's cycle of admission, or says that it is lost. The \
         registers show the oldest one until next removes it.",
    );
    let event = m.take::<Raised>().flop("event");
    let word = m.concat([m.input("now", TIME_BITS), event.pack(&m)]);
    let queue = m.instance("events", fifo(word.width(), EVENT_QUEUE_DEPTH));
    let has_room = queue.get("level").lt(u64::from(EVENT_QUEUE_DEPTH));
    queue
        .set("push", event.valid & has_room)
        .set("push_data", word)
        .set("pop", m.input("next", 1) & queue.get("valid"));
    m.output("raised", event.valid);
    m.output("lost", event.valid & !has_room);

    let front = m.wire("front", queue.get("data").gate(queue.get("valid")));
    let oldest = Raised::unpack(site.geometry(), "oldest", front >> TIME_BITS);
    m.status(Register::EventCount, queue.get("level"));
    m.status(Register::EventNumber, oldest.number);
    m.status(Register::EventPort, oldest.port);
    m.status(Register::EventValue, oldest.value);
    m.status(Register::EventTimeLow, front.slice(0, 32));
    m.status(Register::EventTimeHigh, front.slice(32, TIME_BITS - 32));
    m.finish()
}
