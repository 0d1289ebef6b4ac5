//! `sweep --slurm`, on a real Slurm of one node, whose daemons the test starts on loopback.

use crate::served::eventually;
use crate::support::{Outcome, Scratch};
use std::io::{BufRead, BufReader, Read};
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Command, Stdio};

const SWEEP: &str = "sweep scenario.toml --vary flow.mix.load=10%,20%,30% --seeds 4 --set flow.mix.duration=300us";

struct Cluster<'a> {
    scratch: &'a Scratch,
    daemons: Vec<Child>,
}

impl<'a> Cluster<'a> {
    fn start(scratch: &'a Scratch) -> Self {
        let [folder, host, user] =
            [scratch.path("").display().to_string(), Self::ask("hostname", "-s"), Self::ask("id", "-un")];
        let ports =
            [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap()).map(|it| it.local_addr().unwrap().port());
        let mut random = [0; 32];
        std::fs::File::open("/dev/urandom").unwrap().read_exact(&mut random).unwrap();
        scratch.write("munge.key", random);
        std::fs::set_permissions(scratch.path("munge.key"), PermissionsExt::from_mode(0o600)).unwrap();
        let lines = format!(
            "ClusterName=test SlurmctldHost={host}(127.0.0.1) SlurmctldPort={} SlurmdPort={} SlurmUser={user} SlurmdUser={user} \
             CommunicationParameters=NoCtldInAddrAny,NoInAddrAny AuthInfo=socket={folder}munge.socket \
             StateSaveLocation={folder}state SlurmdSpoolDir={folder}spool SlurmctldPidFile={folder}ctld.pid SlurmdPidFile={folder}d.pid \
             ProctrackType=proctrack/linuxproc TaskPlugin=task/none SelectType=select/cons_tres SelectTypeParameters=CR_CPU \
             SlurmdParameters=config_overrides SchedulerParameters=batch_sched_delay=0,sched_min_interval=0 MpiDefault=none MailProg=/bin/true",
            ports[0], ports[1]
        );
        let node = format!("NodeName={host} NodeAddr=127.0.0.1 CPUs=2\nPartitionName=all Nodes=ALL Default=YES\n");
        scratch.write("slurm.conf", lines.replace(' ', "\n") + "\n" + &node);
        let mut cluster = Self { scratch, daemons: Vec::new() };
        let files = ["socket", "key-file", "pid-file", "seed-file"].into_iter().zip(["socket", "key", "pid", "seed"]);
        let files = Vec::from_iter(files.map(|(option, name)| format!("--{option}={folder}munge.{name}")));
        cluster.daemon(&format!("munged --foreground --force {}", files.join(" ")));
        eventually(|| scratch.path("munge.socket").exists());
        cluster.daemon("slurmctld -D");
        cluster.daemon("slurmd -D");
        eventually(|| cluster.run("sinfo --noheader --format=%T").stdout.trim() == "idle");
        cluster
    }

    fn ask(program: &str, option: &str) -> String {
        Outcome::of(Command::new(program).arg(option)).stdout.trim().into()
    }

    fn within(&self, mut command: Command) -> Command {
        let path = std::env::var("PATH").unwrap() + ":/usr/sbin";
        command.env("SLURM_CONF", self.scratch.path("slurm.conf")).env("PATH", path).current_dir(self.scratch.path(""));
        command
    }

    fn command(&self, line: &str) -> Command {
        let mut words = line.split(' ');
        let mut command = self.within(Command::new(words.next().unwrap()));
        command.args(words);
        command
    }

    fn daemon(&mut self, line: &str) {
        self.daemons.push(self.command(line).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
    }

    fn run(&self, line: &str) -> Outcome {
        Outcome::of(&mut self.command(line))
    }

    fn sweep(&self, options: &str) -> Command {
        self.within(self.scratch.command(&format!("{SWEEP} --slurm {options}")))
    }
}

impl Drop for Cluster<'_> {
    fn drop(&mut self) {
        self.run("scancel --me --signal=KILL --full");
        for daemon in &mut self.daemons {
            let _ = daemon.kill();
            let _ = daemon.wait();
        }
    }
}

#[test]
fn a_sweep_whose_task_is_killed_halfway_resumes_and_equals_the_local_one() {
    let scratch = Scratch::new();
    scratch.copy_example("leaf-spine.toml", "scenario.toml");
    scratch.copy_example("flow-sizes.txt", "flow-sizes.txt");
    let cluster = Cluster::start(&scratch);

    let mut first = cluster.sweep("--tasks 2 --out shared").stdout(Stdio::piped()).spawn().unwrap();
    let submitted = BufReader::new(first.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    assert!(submitted.starts_with("Submitted job 1: 12 runs in 2 tasks."), "{submitted}");
    let second = Outcome::of(&mut cluster.sweep("--out shared"));
    assert!(second.stderr.contains("another sweep is watching"), "{second:?}");
    first.kill().unwrap();
    first.wait().unwrap();
    let journal = scratch.path("shared/.roce-switch-slurm/task-1.jsonl");
    eventually(|| std::fs::read_to_string(&journal).is_ok_and(|text| text.contains('\n')));
    assert_eq!(cluster.run("scancel --signal=KILL --full 1_1").status, Some(0));

    let resumed = Outcome::of(&mut cluster.sweep("--tasks 2 --out shared"));
    let lines = Vec::from_iter(resumed.stdout.lines());
    assert_eq!((resumed.status, lines[0]), (Some(0), "Taking up job 1."), "{resumed:?}");
    let lost: usize = lines[1].split(' ').nth(3).unwrap().parse().unwrap();
    assert!((1..6).contains(&lost), "{lines:?}");
    scratch.succeed(&format!("{SWEEP} --out local"));
    for name in ["sweep.csv", "report.html"] {
        assert!(scratch.read(&format!("shared/{name}")) == scratch.read(&format!("local/{name}")), "{name}");
    }
    assert!(!scratch.path("shared/.roce-switch-slurm").exists());

    let refused = Outcome::of(&mut cluster.sweep("--out other --sbatch=--partition=none"));
    assert!(refused.status == Some(2) && refused.stderr.contains("invalid partition"), "{refused:?}");
}
