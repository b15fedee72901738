//! The dovetail process in virtual time: its cache, pollers and solver around the real controller.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use rand::RngExt;

use super::api_server::get;
use super::executor::Running;
use super::{Sim, secs, setup};
use crate::api::{self, Objects, Resource, Text, Unreadable};
use crate::control::{Controller, Inquiries, Message, Observed, Proposal, Readings, Seen, World, instance_id};
use crate::snapshot::{age, later};
use crate::solve::Unhurried;

/// Between two cycles, and how long a plain solve takes.
const REST: Duration = Duration::from_millis(250);
const SOLVE_TIME: Duration = Duration::from_millis(500);
const RETRY_AFTER: Duration = secs(3);
const OWNER_INTERVAL: Duration = secs(15);
/// A dead holder's Lease must lapse first.
const RESTART_SECONDS: std::ops::Range<u64> = 1..20;

/// Watches that deliver nothing for a while.
pub struct Outage {
    pub objects: Objects,
    pub until: Timestamp,
    /// Otherwise dovetail cannot tell.
    pub is_noticed: bool,
}

pub struct Process {
    pub controller: Controller,
    pub chains: Vec<Running>,
    pub outage: Option<Outage>,
    /// A report or a reading has come.
    pub is_woken: bool,
    /// Of the cache.
    pub revision: u64,
    /// The API server's version, and the objects that were unreadable, when the cache was last filled.
    cached: (u64, usize),
    readings: Readings,
    inquiries: Inquiries,
    fleet_asked: Option<Timestamp>,
    solving: Option<(Timestamp, Proposal)>,
    cycled: Option<Timestamp>,
    wake_at: Timestamp,
}

impl Process {
    /// Whether it is in the middle of a search for savings that will begin a step.
    pub fn is_about_to_disrupt(&self) -> bool {
        self.solving.as_ref().is_some_and(|(_, proposal)| !proposal.plan.removals.is_empty())
    }
}

impl Sim {
    pub(super) fn crash(&mut self) {
        self.upset("dovetail crashes");
        self.process = None;
        self.restarts_at = later(self.now, secs(self.rng.random_range(RESTART_SECONDS)));
        self.has_come(self.restarts_at);
        self.ledger.excuse_warnings(later(self.restarts_at, Message::VISIBILITY));
    }

    pub(super) fn break_watches(&mut self, length: Duration, is_noticed: bool) {
        self.upset(format_args!("the watches stop for {length:?}; noticed: {is_noticed}"));
        let outage = Outage { objects: self.api.objects.shallow_copy(), until: later(self.now, length), is_noticed };
        if let Some(process) = self.process.as_mut().filter(|process| process.outage.is_none()) {
            (process.outage, process.is_woken) = (Some(outage), true);
        }
    }

    /// The reply to a write enters the cache, also while the watches deliver nothing.
    pub(super) fn show_to_cache(&mut self, resource: Resource, key: &str) {
        let Some(Process { outage: Some(outage), revision, .. }) = &mut self.process else { return };
        *revision += 1;
        match get(&self.api.objects, resource, key) {
            Some(object) => _ = outage.objects.insert(object),
            None => outage.objects.remove(resource.kind, key),
        }
    }

    pub(super) fn run_dovetail(&mut self) {
        if self.process.is_none() && self.has_come(self.restarts_at) {
            self.process = Some(Process {
                controller: Controller::new(self.config.clone(), self.stored_state.clone()),
                chains: Vec::new(),
                outage: None,
                is_woken: true,
                revision: 0,
                cached: (0, 0),
                readings: setup::first_readings(self.now),
                inquiries: Inquiries::default(),
                fleet_asked: None,
                solving: None,
                cycled: None,
                wake_at: self.now,
            });
        }
        self.run_chains();
        let Some(mut process) = self.process.take() else { return };
        self.watch(&mut process);
        self.poll(&mut process);
        let is_solved = process.solving.as_ref().is_some_and(|(end, _)| self.has_come(*end));
        let is_due = process.is_woken || is_solved || self.has_come(process.wake_at);
        if is_due && process.cycled.is_none_or(|cycled| self.has_lasted(cycled, REST)) {
            self.cycle(&mut process, is_solved);
            self.has_lasted(self.now, REST);
        }
        self.process = Some(process);
    }

    fn watch(&self, process: &mut Process) {
        let has_ended = process.outage.take_if(|outage| self.has_come(outage.until)).is_some();
        let current = (self.api.version, self.faults.unreadable.len());
        if process.outage.is_none() && (process.cached != current || has_ended) {
            (process.cached, process.revision, process.is_woken) = (current, process.revision + 1, true);
        }
    }

    fn cache<'a>(&'a self, process: &'a Process) -> &'a Objects {
        process.outage.as_ref().map_or(&self.api.objects, |outage| &outage.objects)
    }

    fn poll(&mut self, process: &mut Process) {
        let now = self.now;
        let interval = if process.readings.fleet.failure().is_some() {
            RETRY_AFTER
        } else {
            process.inquiries.fleet_interval.max(secs(1))
        };
        if process.fleet_asked.is_none_or(|asked| self.has_lasted(asked, interval)) {
            let claims = self.cache(process).node_claims.values();
            let claimed = claims.filter_map(|claim| instance_id(&claim.status.provider_id)).map(Text::from).collect();
            let fleet = if self.faults.describe_fails {
                Seen::Failed("503".into())
            } else {
                Seen::At(now, Arc::new(self.describe_instances(claimed)))
            };
            // The real poller wakes the controller each time. Waking it less only asks more of its timers.
            process.is_woken |= fleet.value() != process.readings.fleet.value();
            (process.readings.fleet, process.fleet_asked) = (fleet, Some(now));
            self.has_lasted(now, interval);
        }
        let (readings, inquiries) = (&mut process.readings, &process.inquiries);
        readings.classes.retain(|class, _| inquiries.classes.contains(class));
        for class in inquiries
            .classes
            .iter()
            .filter(|class| !readings.classes.contains_key(class))
            .cloned()
            .collect::<BTreeSet<_>>()
        {
            process.is_woken |= readings.classes.insert(class, Seen::At(now, setup::resolved())).is_none();
        }
        readings.owners.retain(|owner, seen| {
            inquiries.owners.contains(owner)
                && seen.get().is_some_and(|(asked, _)| !self.has_lasted(asked, OWNER_INTERVAL))
        });
        for owner in &inquiries.owners {
            let app = self.apps.iter().find(|app| api::key(&app.namespace, &app.owner_name()) == owner.key);
            let wanted = app.map_or(0, |app| app.replicas as u32);
            process.is_woken |= !readings.owners.contains_key(owner);
            readings.owners.entry(owner.clone()).or_insert(Seen::At(now, wanted));
        }
        if inquiries.attachments && readings.attachments.get().is_none_or(|(asked, _)| self.has_lasted(asked, secs(2)))
        {
            (readings.attachments, process.is_woken) = (Seen::At(now, Arc::default()), true);
        }
        for index in (0..self.ec2.queue.len()).filter(|_| inquiries.messages) {
            if self.has_come(self.ec2.queue[index].0) {
                self.ec2.queue[index].0 = later(now, Message::VISIBILITY);
                process.controller.receive([self.ec2.queue[index].1.clone()], now);
                process.is_woken = true;
            }
        }
    }

    /// The cluster as the controller would see it now.
    pub(super) fn world(&mut self) -> World {
        let observed = self.observed(self.process.as_ref().unwrap());
        self.process.as_mut().unwrap().controller.observe(observed, self.now).unwrap()
    }

    fn observed(&self, process: &Process) -> Observed {
        let (mut objects, mut unreadable) = (self.cache(process).shallow_copy(), Vec::new());
        for (resource, key) in &self.faults.unreadable {
            let Some(metadata) = objects.metadata(resource.kind, key) else { continue };
            let mut hidden = Unreadable::new(resource.kind, metadata, "a field has the wrong type");
            match *resource {
                api::POD => hidden.node_name = objects.pods[key].spec.node_name.clone(),
                api::NODE => hidden.provider_id = objects.nodes[key].spec.provider_id.clone(),
                api::NODE_CLAIM => {
                    let status = &objects.node_claims[key].status;
                    (hidden.node_name, hidden.provider_id) = (status.node_name.clone(), status.provider_id.clone());
                }
                _ => {}
            }
            unreadable.push(hidden);
            objects.remove(resource.kind, key);
        }
        let is_broken = process.outage.as_ref().is_some_and(|outage| outage.is_noticed);
        let broken_watches: BTreeMap<_, _> =
            is_broken.then(|| (api::NODE.kind, "the connection was reset".into())).into_iter().collect();
        Observed { objects, unreadable, broken_watches, revision: process.revision, readings: process.readings.clone() }
    }

    fn cycle(&mut self, process: &mut Process, is_solved: bool) {
        let now = self.now;
        let proposal = process.solving.take_if(|_| is_solved).map(|(_, proposal)| proposal);
        if proposal.is_some() {
            process.controller.end_solve(now);
        }
        let world = process.controller.observe(self.observed(process), now).unwrap();
        let reconciled = process.controller.reconcile(&world, proposal.as_ref(), true);
        self.ledger.cycles += 1;
        if let Some(finding) = reconciled.findings.first() {
            self.fail(format_args!("an action failed its check: {finding}"));
        }
        for chain in reconciled.chains {
            self.judge_chain(&chain);
            process.chains.push(self.begin(chain));
        }
        if let Some(order) = reconciled.solve {
            let plan = crate::plan::plan(&order.basis, &order.options, &Unhurried)
                .unwrap_or_else(|error| self.fail(error))
                .plan;
            self.judge_plan(&plan);
            let took =
                if order.options.seek_savings && plan.node_claims.is_empty() { self.search_time } else { SOLVE_TIME };
            process.solving = Some((later(now, took), order.answered(plan)));
        }
        assert!(age(reconciled.wake_at, now) < secs(60), "a timer lies far in the past");
        (process.inquiries, process.wake_at, process.cycled, process.is_woken) =
            (reconciled.inquiries, reconciled.wake_at, Some(now), false);
    }
}
