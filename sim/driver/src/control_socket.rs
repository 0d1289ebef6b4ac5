//! What `serve` and `ctl` say to each other: a greeting in JSON, and then a line of answer for each line of request.

use crate::{DriverError, RegisterBus};
use roce_spec::bus::Access;
use roce_spec::design_file::DesignText;
use roce_spec::time::{Clock, Cycle, MICROSECOND, NANOSECOND, Picos};
use roce_spec::units;
use serde::{Deserialize, Serialize};
use std::fmt;
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::time::Duration;

const FORMAT: u32 = 1;
/// No frame starts during a wait, so a longer one is asked for in parts.
const LONGEST_WAIT: Picos = 100 * MICROSECOND;
const LONGEST_ANSWER_BYTES: u64 = 64 << 20;
const TIMEOUT: Duration = Duration::from_secs(120);

#[derive(Serialize, Deserialize)]
struct Greeting {
    format: u32,
    #[serde(default)]
    name: String,
    #[serde(default)]
    files: Vec<String>,
    #[serde(default)]
    overrides: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    attached: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Request {
    Access(Access),
    Wait(Picos),
    /// Sets the chance of losing a frame, or only asks for the count of those lost.
    Loss(Option<f64>),
}

/// The first line that a client gets.
pub fn greeting(design: DesignText) -> String {
    let DesignText { name, files, overrides, attached } = design;
    serde_json::to_string(&Greeting { format: FORMAT, name, files, overrides, attached })
        .expect("text can always be written")
}

/// A socket's address on the command line.
pub fn socket_path(text: &str) -> Result<PathBuf, String> {
    match text.strip_prefix("unix:") {
        Some(path) if !path.is_empty() => Ok(path.into()),
        _ => Err("write unix:PATH; there is no other kind of socket".into()),
    }
}

/// A whole number in decimal, or after 0x or 0b.
pub fn number<T: TryFrom<u128>>(text: &str) -> Result<T, String> {
    let error = || format!("`{text}` is not a whole number of up to {} bits, such as 26 or 0x1a", 8 * size_of::<T>());
    units::whole_number(text.trim()).and_then(|value| value.try_into().ok()).ok_or_else(error)
}

/// A register's address, which the bus would otherwise cut to fit.
pub fn address(text: &str) -> Result<u32, String> {
    let address: u32 = number(text)?;
    if address >> roce_spec::registers::ADDRESS_BITS != 0 || !address.is_multiple_of(4) {
        return Err(format!("{text} is not an address: use a multiple of 4 below 0x1000000"));
    }
    Ok(address)
}

impl std::str::FromStr for Request {
    type Err = String;

    fn from_str(line: &str) -> Result<Self, String> {
        Ok(match line.split_whitespace().collect::<Vec<_>>()[..] {
            ["read", at] => Self::Access(Access::Read { address: address(at)? }),
            ["write", at, value] => Self::Access(Access::Write { address: address(at)?, value: number(value)? }),
            ["wait", nanos] => match number::<u64>(nanos)?.saturating_mul(NANOSECOND) {
                time @ ..=LONGEST_WAIT => Self::Wait(time),
                _ => return Err(format!("a wait lasts at most {} ns", LONGEST_WAIT / NANOSECOND)),
            },
            ["loss"] => Self::Loss(None),
            ["loss", chance] => Self::Loss(Some(units::probability(chance).map_err(|error| error.reason)?)),
            _ => return Err("write read ADDRESS, write ADDRESS VALUE, wait NANOSECONDS or loss [CHANCE]".into()),
        })
    }
}

impl fmt::Display for Request {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Access(Access::Read { address }) => write!(formatter, "read {address:#x}"),
            Self::Access(Access::Write { address, value }) => write!(formatter, "write {address:#x} {value:#x}"),
            Self::Wait(time) => write!(formatter, "wait {}", time.div_ceil(NANOSECOND)),
            Self::Loss(None) => write!(formatter, "loss"),
            Self::Loss(Some(chance)) => write!(formatter, "loss {chance:.12}"),
        }
    }
}

/// The switch serves one client at a time, so nobody else's accesses come between those of a client.
pub struct Client {
    path: PathBuf,
    stream: BufReader<UnixStream>,
}

impl Client {
    /// Waits for its turn, and gives the design that the switch runs.
    pub fn connect(path: &Path) -> io::Result<(Self, DesignText)> {
        let stream = UnixStream::connect(path).map_err(|error| {
            fault(path, format!("cannot connect: {error}; start `roce-switch serve` with this --control"))
        })?;
        stream.set_read_timeout(Some(TIMEOUT))?;
        let mut client = Self { path: path.into(), stream: BufReader::new(stream) };
        match serde_json::from_str(&client.line()?) {
            Ok(Greeting { format: FORMAT, name, files, overrides, attached }) => {
                Ok((client, DesignText { name, files, overrides, attached }))
            }
            Ok(Greeting { format, .. }) => Err(fault(path, format!("it speaks format {format}, and this is {FORMAT}"))),
            Err(_) => Err(fault(path, "it is not the control socket of a switch")),
        }
    }

    /// The number in the answer, or `None` if the switch's register bus refused.
    pub fn ask(&mut self, request: Request) -> io::Result<Option<u64>> {
        let sent = self.stream.get_mut().write_all(format!("{request}\n").as_bytes());
        sent.map_err(|error| fault(&self.path, format!("the switch has closed the connection: {error}")))?;
        let line = self.line()?;
        match line.strip_prefix("ok ").map(number) {
            Some(Ok(value)) => Ok(Some(value)),
            _ if line == "refused" => Ok(None),
            _ => Err(fault(&self.path, format!("`{request}` was answered with {line:?}"))),
        }
    }

    fn line(&mut self) -> io::Result<String> {
        let mut line = Vec::new();
        match self.stream.by_ref().take(LONGEST_ANSWER_BYTES).read_until(b'\n', &mut line) {
            Ok(_) if line.pop() == Some(b'\n') => Ok(String::from_utf8_lossy(&line).into_owned()),
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                let seconds = TIMEOUT.as_secs();
                Err(fault(&self.path, format!("no answer in {seconds} s; is it the socket of --control, and no port?")))
            }
            _ => Err(fault(&self.path, "the switch has closed the connection")),
        }
    }
}

impl RegisterBus for Client {
    fn access(&mut self, access: Access) -> Result<Option<u32>, DriverError> {
        Ok(self.ask(Request::Access(access))?.map(|value| value as u32))
    }

    fn wait(&mut self, cycles: Cycle, clock: Clock) -> Result<(), DriverError> {
        let time = clock.start_of(cycles);
        let mut starts = (0..time).step_by(LONGEST_WAIT as usize);
        Ok(starts.try_for_each(|done| self.ask(Request::Wait(LONGEST_WAIT.min(time - done))).map(drop))?)
    }
}

fn fault(path: &Path, reason: impl fmt::Display) -> io::Error {
    io::Error::other(format!("{}: {reason}", path.display()))
}
