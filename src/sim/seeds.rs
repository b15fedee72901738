//! Seeded clusters, each run with faults and without. `scripts/simulate` runs any range of seeds.

use std::ops::Range;
use std::panic::catch_unwind;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use rand::seq::{IndexedRandom, IteratorRandom};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::json;

use super::faults::{Faults, Flaw, Mishap};
use super::invariants::TIME_TO_LEARN;
use super::setup::{ZONES, requirements};
use super::workloads::App;
use super::{Sim, mins, secs};
use crate::api::{self, Text, names};
use crate::control::Notice;
use crate::snapshot::later;

const SEEDS_IN_CI: Range<u64> = 0..200;
/// Seeds are about acting, so the search need not be close.
const GAP: f64 = 0.1;
/// The default time limit. The longer a search takes, the fewer the controller makes, and they are most of a seed's work.
const SEARCH_TIME: Duration = secs(10);
const TYPES: [&[&str]; 4] = [
    &["m6a.large"],
    &["m6a.large", "m6a.xlarge"],
    &["c6a.large", "m6a.large", "m6i.large"],
    &["m6a.large", "m6a.2xlarge"],
];
const LATE_LABEL: &str = "agent/ready";
const ROUNDS: usize = 4;
/// Longer than a node is spared after a rollback, 30 minutes, and then waits for a search, 100 times `SEARCH_TIME`.
const QUIET: Duration = mins(48);
/// How long a lasting misbelief is given to run up launches.
const TIME_TO_LOOP: Duration = mins(150);

/// What a run's faults may add to the launches and evictions of the same seed without any.
const FACTOR: usize = 3;
const MOST_FURTHER_LAUNCHES: usize = 30;
const MOST_FURTHER_EVICTIONS: usize = 40;
/// Faults lead to another fleet, and a budget of one node may keep that from becoming the cheapest.
const COST_FACTOR: f64 = 1.35;
const COST_OF_A_NODE: f64 = 0.1;

/// Draws come from generators of their own, so that the workload is the same with faults and without.
fn generator(seed: u64, stream: u64) -> ChaCha8Rng {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    rng.set_stream(stream);
    rng
}

fn random_app(name: &str, rng: &mut ChaCha8Rng) -> App {
    let (cpu, memory) = *[(250, 512), (500, 1024), (900, 1024), (300, 2800), (1200, 2048)].choose(rng).unwrap();
    App {
        namespace: (*["shop", "data"].choose(rng).unwrap()).into(),
        owner: if rng.random_bool(0.25) { api::STATEFUL_SET } else { api::REPLICA_SET },
        spreads_over_zones: rng.random_bool(0.15),
        max_unavailable: rng.random_bool(0.4).then(|| rng.random_range(1..=2)),
        time_to_start: Some(secs(*[1, 5, 40].choose(rng).unwrap())),
        time_to_end: secs(*[1, 10, 30].choose(rng).unwrap()),
        ..App::new(name, rng.random_range(1..=5), cpu, memory)
    }
}

fn build(seed: u64, rng: &mut ChaCha8Rng) -> Sim {
    let mut sim = Sim::new(seed);
    (sim.config.options.gap, sim.search_time) = (GAP, SEARCH_TIME);
    sim.add_pool("default", TYPES.choose(rng).unwrap());
    sim.set_budget("default", ["10%", "2", "100%"].choose(rng).unwrap());
    sim.add(App { tolerates_all: rng.random_bool(0.5), ..App::daemon("network", 50, 64) });
    for name in ["web", "api", "db"].into_iter().take(rng.random_range(1..=3)) {
        let app = random_app(name, rng).selecting(names::NODE_POOL, "default");
        sim.add(App { surges: app.owner == api::REPLICA_SET && seed.is_multiple_of(3), ..app });
    }
    if rng.random_bool(0.3) {
        sim.add_pool("other", &["m6a.large"]);
        sim.add(random_app("side", rng).selecting(names::NODE_POOL, "other"));
    }
    // A managed node group's instance, and another cluster's.
    for tags in [
        json!({"kubernetes.io/cluster/sim": "owned"}),
        json!({"kubernetes.io/cluster/b": "owned", names::NODE_POOL: "default"}),
    ] {
        let index = sim.start_machine(&"m6a.large".into(), &ZONES[0].into(), serde_json::from_value(tags).unwrap());
        sim.ec2.machines[index].is_foreign = true;
    }
    sim
}

/// What people do on an ordinary day.
fn change(sim: &mut Sim, round: usize, rng: &mut ChaCha8Rng) {
    let workloads: Vec<Text> = sim.apps.iter().filter(|app| !app.is_daemon()).map(|app| app.name.clone()).collect();
    match rng.random_range(0..8) {
        0..3 => sim.app(workloads.choose(rng).unwrap()).replicas = rng.random_range(0..=6),
        3 | 4 => sim.drift("default"),
        5 if sim.apps.iter().filter(|app| app.is_daemon()).count() < 3 => {
            sim.add(App::daemon(&format!("agent-{round}"), 250, 300))
        }
        6 => {
            let requirements = requirements(TYPES.choose(rng).unwrap(), &ZONES);
            sim.edit_pool("default", json!({"template": {"spec": {"requirements": requirements}}}));
        }
        _ => {}
    }
}

/// A fault that lasts until the round's end.
fn afflict(sim: &mut Sim, rng: &mut ChaCha8Rng) {
    let faults = &mut sim.faults;
    match rng.random_range(0..14) {
        0..3 => {
            faults.mishaps =
                Mishap::ALL.into_iter().filter(|_| rng.random_bool(0.6)).map(|mishap| (mishap, 0.15)).collect()
        }
        3 => faults.sold_out = [(*[ZONES[0], ZONES[1], "m6a.large"].choose(rng).unwrap()).into()].into(),
        4 => faults.flaw = Some((Flaw::DiesAfter(secs(rng.random_range(1..120))), 0.7)),
        5 => faults.flaw = Some((*[Flaw::NeverJoins, Flaw::NeverReady].choose(rng).unwrap(), 0.5)),
        6 => faults.quotas = [(*["shop", "data"].choose(rng).unwrap()).into()].into(),
        7 => faults.refused_pools = [(*["default", "other"].choose(rng).unwrap()).into()].into(),
        8 => faults.describe_fails = true,
        9 => faults.describe_lag = secs(rng.random_range(5..90)),
        10 => faults.guarded_apps = ["web".into()].into(),
        11 => faults.busy_fleets = rng.random_range(1..12),
        12 => faults.vcpu_quota = Some(rng.random_range(2..20)),
        _ => {
            let objects = &sim.api.objects;
            let keys = [
                (api::NODE_POOL, objects.node_pools.keys().choose(rng)),
                (api::NODE_CLASS, objects.node_classes.keys().choose(rng)),
                (api::NODE_CLAIM, objects.node_claims.keys().choose(rng)),
                (api::NODE, objects.nodes.keys().choose(rng)),
                (api::POD_BUDGET, objects.disruption_budgets.keys().choose(rng)),
            ];
            let (resource, key) = keys.choose(rng).unwrap();
            faults.unreadable.extend(key.map(|key| (*resource, key.clone())));
        }
    }
    sim.upset(format!("{:?}", sim.faults));
}

/// A fault of one moment.
fn strike(sim: &mut Sim, rng: &mut ChaCha8Rng) {
    let is_victim = |index: &usize| sim.ec2.machines[*index].is_running() && !sim.ec2.machines[*index].is_foreign;
    let Some(index) = (0..sim.ec2.machines.len()).filter(is_victim).choose(rng) else { return };
    let machine = &sim.ec2.machines[index];
    let (id, node, claim) = (machine.instance.id.clone(), machine.node_name(), sim.claim_of(machine).unwrap().clone());
    sim.upset(format_args!("something befalls {id}"));
    match rng.random_range(0..10) {
        0 | 1 if claim.is("Registered") => sim.reclaim(index),
        2 => sim.end_instance(index, Duration::ZERO, "Server.InternalError"),
        3 => sim.enqueue(&id, Notice::Maintenance),
        4 => sim.delete(api::NODE_CLAIM, &claim.metadata.name),
        5 if claim.is("Registered") => sim.delete(api::NODE, &node),
        6 if claim.is("Launched") => {
            let tags = [names::NODE_CLASS, names::NODE_POOL, names::NODE_CLAIM, "kubernetes.io/cluster/sim"];
            sim.ec2.machines[index].instance.tags.remove(*tags.choose(rng).unwrap());
        }
        7 => sim.break_watches(TIME_TO_LEARN - secs(rng.random_range(2..8)), false),
        8 => sim.break_watches(secs(rng.random_range(5..200)), true),
        _ => sim.crash(),
    }
}

/// Makes dovetail wrong about every node from now on.
fn mislead(sim: &mut Sim, rng: &mut ChaCha8Rng) {
    match rng.random_range(0..3) {
        0 => sim.faults.missing_memory = *[700, 1500, 4500].choose(rng).unwrap(),
        1 => {
            sim.faults.late_label = Some(LATE_LABEL.into());
            sim.add(App::daemon("late", *[300, 800].choose(rng).unwrap(), 200).selecting(LATE_LABEL, "true"));
        }
        _ => sim.app("web").is_picky = true,
    }
    sim.upset(format!("{:?}", sim.faults));
}

struct Tally {
    launches: usize,
    evictions: usize,
    cost: f64,
    /// Those with a node, if an app spreads over them.
    spread_zones: usize,
}

fn play(seed: u64, with_faults: bool) -> Tally {
    let (mut day, mut fate) = (generator(seed, 1), generator(seed, 2));
    let mut sim = build(seed, &mut day);
    let is_misled = with_faults && fate.random_bool(0.2);
    if is_misled {
        mislead(&mut sim, &mut fate);
    }
    let lasting = sim.faults.clone();
    for round in 0..ROUNDS {
        if round > 0 {
            change(&mut sim, round, &mut day);
        }
        let end = later(sim.now, secs(*[20, 90, 300, 1200].choose(&mut day).unwrap()));
        let is_paused = day.random_bool(0.1);
        for _ in 0..if with_faults { fate.random_range(0..=2) } else { 0 } {
            afflict(&mut sim, &mut fate);
        }
        for _ in 0..if with_faults { fate.random_range(0..=2) } else { 0 } {
            sim.run(secs(fate.random_range(0..60)).min(crate::snapshot::age(sim.now, end)));
            strike(&mut sim, &mut fate);
        }
        if is_paused {
            sim.pause(true);
        }
        sim.run(crate::snapshot::age(sim.now, end));
        if is_paused {
            sim.pause(false);
        }
        sim.faults = Faults { describe_lag: sim.faults.describe_lag, ..lasting.clone() };
        sim.upset("the round's faults end");
    }
    if is_misled {
        // A circuit that is open tries again now and then, so there is no lasting rest.
        sim.run(TIME_TO_LOOP);
        sim.come_to_rest(Duration::ZERO);
    } else {
        sim.run_until("every pod runs", |sim| sim.waiting_pods().all(|pod| sim.cannot_run(pod)));
        sim.come_to_rest(QUIET);
    }
    let is_spread = sim.apps.iter().any(|app| app.spreads_over_zones && app.replicas > 1);
    let has_node = |zone: &&str| sim.running().any(|machine| machine.zone == *zone);
    let tally = Tally {
        launches: sim.launched().count(),
        evictions: sim.ledger.evictions.len(),
        cost: sim.hourly_cost(),
        spread_zones: if is_spread { ZONES.into_iter().filter(has_node).count() } else { 0 },
    };
    if with_faults {
        judge(&sim, &tally, &play(seed, false), is_misled);
    }
    tally
}

impl Sim {
    /// Whether the pod waits for a cause that is no fault of dovetail's, such as a node that DaemonSets fill.
    fn cannot_run(&self, pod: &api::Pod) -> bool {
        let said = self.events.iter().rev().find(|event| event.object.uid == pod.metadata.uid);
        said.is_some_and(|event| ["InsufficientCpu", "InsufficientMemory"].contains(&event.reason.to_string().as_str()))
    }
}

fn judge(sim: &Sim, faulty: &Tally, clean: &Tally, is_misled: bool) {
    // kube-scheduler spreads only over the zones that have a node, so a fleet that never left one needs no others.
    let further_zones = faulty.spread_zones.saturating_sub(clean.spread_zones);
    let highest_cost = COST_FACTOR * clean.cost + COST_OF_A_NODE * further_zones.max(1) as f64;
    if faulty.launches > FACTOR * clean.launches + MOST_FURTHER_LAUNCHES {
        sim.fail(format_args!("{} launches, against {} without faults", faulty.launches, clean.launches));
    } else if faulty.evictions > FACTOR * clean.evictions + MOST_FURTHER_EVICTIONS {
        sim.fail(format_args!("{} evictions, against {} without faults", faulty.evictions, clean.evictions));
    } else if !is_misled && faulty.cost > highest_cost {
        sim.fail(format_args!("it rests at ${:.4} an hour, against ${:.4} without faults", faulty.cost, clean.cost));
    }
}

pub fn assert_sound(seed: u64) {
    play(seed, true);
}

#[test]
fn no_seed_breaks_an_invariant() {
    let seeds = std::env::var("DOVETAIL_SEEDS").map_or(SEEDS_IN_CI, |range| {
        let (first, end) = range.split_once("..").expect("DOVETAIL_SEEDS is written as FIRST..END");
        first.parse().unwrap()..end.parse().unwrap()
    });
    let next = AtomicU64::new(seeds.start);
    let work = || {
        let own =
            std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed)).take_while(|seed| seeds.contains(seed));
        own.filter(|seed| catch_unwind(|| assert_sound(*seed)).is_err()).collect::<Vec<u64>>()
    };
    let broken: Vec<u64> = std::thread::scope(|scope| {
        let workers: Vec<_> =
            (0..std::thread::available_parallelism().map_or(1, usize::from)).map(|_| scope.spawn(work)).collect();
        workers.into_iter().flat_map(|worker| worker.join().unwrap()).collect()
    });
    println!("{} of {} seeds broke an invariant", broken.len(), seeds.end - seeds.start);
    assert_eq!(broken, [0u64; 0]);
}

#[test]
fn a_seed_gives_the_same_run_every_time() {
    let trace = || {
        let mut sim = build(7, &mut generator(7, 1));
        sim.faults.mishaps = Mishap::ALL.map(|mishap| (mishap, 0.1)).into();
        sim.run(mins(5));
        sim.drift("default");
        sim.run_until("pods have moved", |sim| sim.ledger.evictions.len() > 3);
        sim.trace.clone()
    };
    assert_eq!(trace().iter().zip(&trace()).find(|(one, other)| one != other), None);
}
