//! A model cluster and EC2 under a virtual clock, with the real planner and controller acting on them.
//!
//! One thread and a seed decide everything. Invariants are judged on the model's truth, never on what dovetail believes,
//! and a broken one panics with the trace that led to it.

mod api_server;
mod cases;
mod ec2;
mod executor;
mod faults;
mod invariants;
mod karpenter;
mod kubelet;
mod process;
mod scheduler;
mod seeds;
mod setup;
mod workloads;

use std::cell::Cell;
use std::time::Duration;

use jiff::Timestamp;
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use crate::control::{Config, Event, EventReason, Scope, State};
use crate::snapshot::{age, later};
use api_server::ApiServer;
use ec2::Ec2;
use faults::Faults;
use invariants::Ledger;
use process::Process;
use workloads::App;

const START: &str = "2026-06-01T00:00:00Z";
const TRACE_LINES_SHOWN: usize = 250;
/// Longer than every back-off and open circuit together.
const LONGEST_WAIT: Duration = Duration::from_hours(8);

const fn secs(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}

const fn mins(minutes: u64) -> Duration {
    Duration::from_mins(minutes)
}

pub struct Sim {
    now: Timestamp,
    rng: ChaCha8Rng,
    api: ApiServer,
    ec2: Ec2,
    apps: Vec<App>,
    faults: Faults,
    config: Config,
    /// How long a search for savings takes.
    search_time: Duration,
    /// `None` between a crash and the restart.
    process: Option<Process>,
    restarts_at: Timestamp,
    stored_state: State,
    events: Vec<Event>,
    ledger: Ledger,
    trace: Vec<String>,
    /// The earliest time that some part of the model has asked to be woken at.
    next_event: Cell<Timestamp>,
}

impl Sim {
    fn new(seed: u64) -> Self {
        let now = START.parse().unwrap();
        let mut sim = Self {
            now,
            rng: ChaCha8Rng::seed_from_u64(seed),
            api: ApiServer::default(),
            ec2: Ec2::default(),
            apps: Vec::new(),
            faults: Faults::default(),
            config: setup::config(now),
            search_time: secs(3),
            process: None,
            restarts_at: now,
            stored_state: State::default(),
            events: Vec::new(),
            ledger: Ledger::default(),
            trace: vec![format!("seed {seed}")],
            next_event: Cell::new(now),
        };
        sim.create_cluster();
        sim
    }

    fn elapsed(&self) -> Duration {
        age(START.parse().unwrap(), self.now)
    }

    fn note(&mut self, line: impl std::fmt::Display) {
        let elapsed = self.elapsed();
        self.trace.push(format!("{:4}:{:06.3} {line}", elapsed.as_secs() / 60, elapsed.as_secs_f64() % 60.0));
    }

    fn fail(&self, problem: impl std::fmt::Display) -> ! {
        panic!("{}, after {:?}: {problem}", self.trace[0], self.elapsed())
    }

    /// Whether the time has come. If not, the clock stops there.
    fn has_come(&self, time: Timestamp) -> bool {
        if time > self.now {
            self.next_event.set(self.next_event.get().min(time));
        }
        time <= self.now
    }

    fn has_lasted(&self, since: Timestamp, length: Duration) -> bool {
        self.has_come(later(since, length))
    }

    /// Lets every part act on what the others have done, and then moves the clock to the next event.
    fn turn(&mut self, latest: Timestamp) {
        self.next_event.set(latest);
        loop {
            let version = self.api.version;
            self.run_ec2();
            self.run_kubelets();
            self.run_controllers();
            if self.config.scope != Scope::Full {
                self.run_karpenter();
            }
            self.run_scheduler();
            if self.api.version == version {
                self.run_dovetail();
            }
            if self.api.version == version {
                break;
            }
        }
        self.judge_moment();
        self.now = self.next_event.get();
    }

    fn run(&mut self, length: Duration) {
        let end = later(self.now, length);
        while self.now < end {
            self.turn(end);
        }
    }

    /// Returns how long it took.
    fn run_until(&mut self, what: &str, holds: impl Fn(&Self) -> bool) -> Duration {
        let (start, end) = (self.now, later(self.now, LONGEST_WAIT));
        loop {
            let before = self.now;
            self.turn(end);
            if holds(self) {
                self.now = before;
                return age(start, before);
            } else if self.now >= end {
                self.fail(format_args!("gave up waiting until {what}; {}", self.unrest().unwrap_or_default()));
            }
        }
    }

    /// Until every pod runs and nothing is half done.
    fn settle(&mut self) -> Duration {
        self.run_until("all has settled", |sim| sim.unrest().is_none() && sim.waiting_pods().next().is_none())
    }

    /// The messages of the Events with this reason.
    fn said(&self, reason: &EventReason) -> Vec<&str> {
        self.events.iter().filter(|event| event.reason == *reason).map(|event| event.message.as_str()).collect()
    }

    fn has_said(&self, reason: &EventReason, part: &str) -> bool {
        self.said(reason).iter().any(|message| message.contains(part))
    }
}

impl Drop for Sim {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let shown = if std::env::var_os("DOVETAIL_WHOLE_TRACE").is_some() { usize::MAX } else { TRACE_LINES_SHOWN };
            eprintln!("{}", self.trace[self.trace.len().saturating_sub(shown)..].join("\n"));
        }
    }
}
