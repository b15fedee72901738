//! Starting a pod's successor before the pod is evicted.

use super::*;
use crate::api::{self, names};
use crate::control::EventReason::*;
use crate::sim::secs;

/// Its PodDisruptionBudget allows nothing.
fn lone(name: &str, millicores: u32) -> App {
    App { surges: true, max_unavailable: Some(0), time_to_start: Some(secs(40)), ..App::new(name, 1, millicores, 1024) }
}

fn drifting(app: App) -> Sim {
    let mut sim = Sim::settled(LARGE, [app]);
    sim.watch_availability("web");
    sim.drift("default");
    sim
}

fn await_surge(sim: &mut Sim) -> Text {
    let first = sim.first_pod("web");
    sim.run_until("there are two pods", |sim| sim.pods_of("web").count() == 2);
    first
}

fn assert_stays(sim: &Sim, pod: &Text) {
    let pods: Vec<_> = sim.pods_of("web").map(|pod| &pod.metadata).collect();
    assert!(pods.len() == 1 && pods[0].key() == *pod && pods[0].owner().is_some(), "{pods:?}");
    assert!(pods[0].annotations.is_empty() && sim.ledger.fewest_serving["web"] == 1);
}

#[test]
fn one_replica_serves_throughout_a_drift_wherever_dovetail_is_killed() {
    for (surges, fewest) in [(true, 1), (false, 0)] {
        let mut sim = drifting(App { surges, max_unavailable: None, ..lone("web", 500) });
        sim.crash_at_each_stage();
        sim.await_replacement();
        assert_eq!((sim.ledger.fewest_serving["web"], sim.evicted("web"), sim.launches()), (fewest, 1, 2));
        assert_eq!(sim.has_crashed_after("Wave Surge") && sim.has_crashed_after("Surge Evict"), surges);
    }
}

#[test]
fn a_budget_that_allows_nothing_no_longer_pins_an_oversized_node() {
    let mut sim = Sim::oversized(lone("web", 450));
    sim.await_replacement();
    assert_eq!((sim.types(), sim.ledger.fewest_serving["web"]), (vec!["m6a.2xlarge", "m6a.large"], 1));
    assert!(sim.has_said(&Surging, "once its successor is Ready"));
}

#[test]
fn one_replica_serves_throughout_a_repair() {
    let mut sim = Sim::settled(LARGE, [lone("web", 850), lone("api", 850)]);
    ["web", "api"].into_iter().for_each(|app| sim.watch_availability(app));
    sim.add(App::daemon("scanner", 400, 256));
    sim.settle();
    assert!(sim.ledger.fewest_serving.values().all(|fewest| *fewest == 1));
    assert_eq!((sim.ledger.evictions.len(), sim.serving("scanner")), (1, 2));
}

#[test]
fn a_deleted_node_is_drained_by_surge_and_a_reclaimed_one_at_once() {
    for (is_reclaimed, fewest) in [(false, 1), (true, 0)] {
        let mut sim = Sim::settled(LARGE, [App { max_unavailable: None, ..lone("web", 500) }]);
        sim.watch_availability("web");
        if is_reclaimed {
            sim.reclaim(0)
        } else {
            sim.delete(api::NODE_CLAIM, &sim.first_claim())
        }
        sim.await_replacement();
        assert_eq!((sim.ledger.fewest_serving["web"], sim.said(&Surging).len()), (fewest, fewest));
    }
}

#[test]
fn a_successor_that_never_becomes_ready_undoes_the_move() {
    let mut sim = drifting(lone("web", 500));
    let first = await_surge(&mut sim);
    sim.app("web").time_to_start = None;
    sim.run(mins(20));
    assert_stays(&sim, &first);
    assert!(sim.has_said(&SurgeUndone, "successor") && sim.leaving() == 0);
    sim.app("web").time_to_start = Some(secs(1));
    sim.await_replacement();
    assert_eq!((sim.ledger.fewest_serving["web"], sim.running().count()), (1, 1));
}

#[test]
fn a_pause_or_a_protection_gives_the_pod_back() {
    for is_paused in [true, false] {
        let mut sim = drifting(lone("web", 500));
        let first = await_surge(&mut sim);
        if is_paused {
            sim.pause(true)
        } else {
            sim.protect(api::NODE, &sim.first_node(), true)
        }
        sim.run(mins(5));
        assert_stays(&sim, &first);
    }
}

#[test]
fn a_deployment_that_is_scaled_to_nothing_leaves_no_pod_behind() {
    let mut sim = drifting(lone("web", 500));
    await_surge(&mut sim);
    sim.app("web").replicas = 0;
    sim.run(mins(1));
    assert_eq!(sim.pods_of("web").count(), 0);
}

#[test]
fn release_gives_the_pod_back() {
    let mut sim = drifting(lone("web", 500));
    let first = await_surge(&mut sim);
    sim.crash();
    sim.restarts_at = jiff::Timestamp::MAX;
    sim.release();
    sim.run(mins(1));
    assert_stays(&sim, &first);
    assert!(sim.pods_of("web").all(|pod| pod.metadata.label(names::TEMPLATE_HASH).is_some()));
}

#[test]
fn a_deleted_node_waits_for_a_slow_successor_and_leaves_no_pod_without_an_owner() {
    for (time_to_start, max_unavailable) in [(Some(mins(12)), None), (None, Some(0))] {
        let mut sim = Sim::settled(LARGE, [App { max_unavailable, ..lone("web", 500) }]);
        sim.watch_availability("web");
        sim.app("web").time_to_start = time_to_start;
        sim.delete(api::NODE_CLAIM, &sim.first_claim());
        sim.run(mins(20));
        assert_eq!((sim.ledger.fewest_serving["web"], sim.evicted("web")), (1, time_to_start.into_iter().count()));
        assert_eq!(sim.said(&SurgeUndone).is_empty(), time_to_start.is_some());
    }
}
