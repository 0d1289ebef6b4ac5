//! The loop of a served switch: sleeps until a socket or the switch has something to do, and does it.

use super::captures::Captures;
use super::control::{Control, RequestContext};
use super::port::Port;
use crate::error::ServeError;
use roce_net::feram_image::Image;
use roce_net::live::{Direction, Live};
use roce_spec::time::{MILLISECOND, NANOSECOND, Picos, SECOND};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

/// How far the model may run ahead of the wall clock, so that a frame's steps need no sleep between them.
const LEAD: Picos = MILLISECOND;
/// How far it may fall behind, and still make that good.
const LONGEST_LAG: Picos = SECOND;
/// Simulated time has room for 213 days. From here on it passes only while the switch has work.
const LAST_WALL_TIME: Picos = 100 * 86_400 * SECOND;
/// How far the FeRAM's file may be behind the chip, and the manifest behind the captures, if the run is killed.
const FILES_DELAY: Duration = Duration::from_millis(250);

pub struct Server<'a> {
    pub live: Live<'a>,
    pub ports: Vec<Port>,
    pub control: Option<Control>,
    pub captures: Option<Captures>,
    pub image: Option<&'a Image>,
    /// When to write the image and the manifest, if the switch has run since they were last written.
    pub files_due: Option<Instant>,
    /// The chance that a frame is lost between a guest and the switch.
    pub loss: f64,
}

impl Server<'_> {
    /// Serves until there is something to read on `stop`.
    pub fn run(&mut self, stop: &UnixStream) -> Result<(), ServeError> {
        let (began, origin) = (Instant::now(), self.live.now());
        // `slip` is the wall time that the model has given up making good.
        let wall = |live: &Live, slip: Picos| match began.elapsed().as_nanos() * u128::from(NANOSECOND) {
            elapsed if elapsed < u128::from(LAST_WALL_TIME) => origin + elapsed as Picos - slip,
            _ => live.next_run().unwrap_or(0).max(live.now()),
        };
        let mut slip = 0;
        while self.wait(stop, wall(&self.live, slip))? {
            let now = wall(&self.live, slip);
            self.live.catch_up(now)?;
            slip += now.saturating_sub(self.live.now() + LONGEST_LAG);
            self.take_input()?;
            let ran = self.live.run(wall(&self.live, slip) + LEAD);
            // After a mismatch, the captures hold what led to it.
            self.pass_on()?;
            ran?;
            self.update_files()?;
        }
        Ok(())
    }

    fn update_files(&mut self) -> Result<(), ServeError> {
        let has_files = self.image.is_some() || self.captures.is_some();
        if has_files && *self.files_due.get_or_insert(Instant::now() + FILES_DELAY) <= Instant::now() {
            self.files_due = None;
            self.image.map_or(Ok(()), Image::write)?;
            self.captures.as_mut().map_or(Ok(()), |captures| captures.files.record())?;
        }
        Ok(())
    }

    /// Says whether to go on.
    fn wait(&self, stop: &UnixStream, wall: Picos) -> Result<bool, ServeError> {
        let mut sockets = vec![PollFd::new(stop, PollFlags::IN)];
        sockets.extend(self.ports.iter().flat_map(|port| port.socket.interests(self.live.has_room(port.number))));
        sockets.extend(self.control.iter().flat_map(|control| control.socket.interests(control.wants_input())));
        let for_switch = self.live.next_run().map(|at| Duration::from_nanos(at.saturating_sub(wall) / NANOSECOND));
        let for_control = self.control.as_ref().and_then(Control::time_left);
        let for_files = self.files_due.map(|due| due.saturating_duration_since(Instant::now()));
        let can_admit = self.ports.iter().any(|port| port.socket.has_waiting() && self.live.is_free(port.number));
        let timeout =
            [for_switch, for_control, for_files, can_admit.then_some(Duration::ZERO)].into_iter().flatten().min();
        match poll(&mut sockets, timeout.and_then(|time| Timespec::try_from(time).ok()).as_ref()) {
            Ok(_) | Err(Errno::INTR) => Ok(sockets[0].revents().is_empty()),
            Err(error) => Err(ServeError::Poll(error.into())),
        }
    }

    /// Links come up before any frame is taken, so that a guest that has connected gets all that is sent after that.
    fn take_input(&mut self) -> Result<(), ServeError> {
        self.ports.iter_mut().try_for_each(|port| port.admit(&mut self.live))?;
        self.ports.iter_mut().for_each(|port| port.receive(&mut self.live, self.loss));
        let frames_lost = self.ports.iter().map(Port::lost).sum();
        let context = RequestContext { loss: &mut self.loss, frames_lost, image: self.image };
        self.control.as_mut().map_or(Ok(()), |control| control.answer(&mut self.live, context))
    }

    /// Gives the frames that have moved to the captures and the guests.
    pub fn pass_on(&mut self) -> Result<(), ServeError> {
        let port_frames = self.live.port_frames();
        if let Some(captures) = self.captures.as_mut().filter(|_| !port_frames.is_empty()) {
            captures.write(&port_frames)?;
        }
        for port in &mut self.ports {
            let number = port.number;
            let own = port_frames.iter().filter(|each| each.port == number && each.direction == Direction::Out);
            own.for_each(|port_frame| port.send(&port_frame.frame, self.loss));
            port.flush(&mut self.live);
        }
        Ok(())
    }
}
