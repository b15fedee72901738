//! EC2: client tokens, launch templates, instances that take time to end, reads that lag, and the interruption queue.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use rand::RngExt;
use rand::seq::SliceRandom;

use super::faults::Flaw;
use super::setup::CLUSTER;
use super::{Sim, secs};
use crate::api::{Labels, Text, names};
use crate::catalog::CapacityType;
use crate::control::{
    Concern, Fleet, Instance, InstanceState, LaunchReply, Launched, Message, Notice, StateReason, TemplateSpec,
};
use crate::snapshot::later;
use crate::snapshot::stored::LaunchOrder;

const TIME_TO_SHUT_DOWN: Duration = secs(20);
const SPOT_NOTICE: Duration = secs(120);
const BOOT_SECONDS: std::ops::Range<u64> = 20..50;
pub const KMS_FAULT: &str = "Client.InvalidKMSKey.InvalidState";

pub struct Machine {
    pub instance: Instance,
    pub zone: Text,
    pub capacity_type: CapacityType,
    /// The UID of the claim that it was launched for.
    pub claim: Option<Text>,
    pub user_data: String,
    pub flaw: Option<Flaw>,
    pub missing_memory: i64,
    pub has_stray_taint: bool,
    pub gets_late_label: bool,
    pub launched: Timestamp,
    pub joins_at: Timestamp,
    pub has_joined: bool,
    /// When it begins to shut down, and why.
    pub doom: Option<(Timestamp, &'static str)>,
    /// Others may not terminate it.
    pub is_foreign: bool,
}

impl Machine {
    pub fn is_running(&self) -> bool {
        self.instance.state == InstanceState::Running
    }

    pub fn node_name(&self) -> Text {
        format!("node-{}", self.instance.id).into()
    }

    pub fn provider_id(&self) -> Text {
        format!("aws:///{}/{}", self.zone, self.instance.id).into()
    }
}

#[derive(Default)]
pub struct Ec2 {
    /// In the order of their launch.
    pub machines: Vec<Machine>,
    pub templates: BTreeMap<Text, Arc<TemplateSpec>>,
    /// By client token.
    fleets: BTreeMap<Text, (LaunchOrder, LaunchReply)>,
    /// Each with when it can next be received.
    pub queue: Vec<(Timestamp, Message)>,
    pub requests: usize,
}

impl Sim {
    pub(super) fn run_ec2(&mut self) {
        for index in 0..self.ec2.machines.len() {
            let machine = &self.ec2.machines[index];
            let Some((doom, code)) = machine.doom.filter(|_| machine.instance.state != InstanceState::Terminated)
            else {
                continue;
            };
            let state = match () {
                () if self.has_lasted(doom, TIME_TO_SHUT_DOWN) => InstanceState::Terminated,
                () if self.has_come(doom) => InstanceState::ShuttingDown,
                () => continue,
            };
            if machine.is_running() {
                let id = machine.instance.id.clone();
                self.note(format_args!("{id} shuts down: {code}"));
                if !self.faults.has_no_queue {
                    self.enqueue(&id, Notice::Stopped);
                }
            }
            let instance = &mut self.ec2.machines[index].instance;
            (instance.state, instance.state_reason) = (state, StateReason { code: code.into(), message: code.into() });
        }
    }

    pub(super) fn enqueue(&mut self, id: &Text, notice: Notice) {
        let receipt = format!("{id} {notice:?} {}", self.now).into();
        self.ec2.queue.push((self.now, Message { receipt, notices: vec![(id.clone(), notice)], sent: Some(self.now) }));
    }

    pub(super) fn end_instance(&mut self, index: usize, after: Duration, code: &'static str) {
        let (doom, time) = (&mut self.ec2.machines[index].doom, later(self.now, after));
        if doom.is_none_or(|(earlier, _)| time < earlier) {
            *doom = Some((time, code));
        }
        self.has_come(later(time, Duration::from_millis(1)));
    }

    pub(super) fn reclaim(&mut self, index: usize) {
        let id = self.ec2.machines[index].instance.id.clone();
        self.note(format_args!("EC2 warns of {id}"));
        self.enqueue(&id, Notice::Reclaimed);
        self.end_instance(index, SPOT_NOTICE, "Server.SpotInstanceTermination");
        self.ledger.warnings.push((index, self.now));
    }

    pub(super) fn create_fleet(&mut self, order: &LaunchOrder, claim: &Text) -> LaunchReply {
        let token = &order.client_token(claim);
        self.ec2.requests += 1;
        if let Some((first, reply)) = self.ec2.fleets.get(token) {
            assert_eq!(first, order, "a client token was used with other parameters");
            return reply.clone();
        }
        let mut reply = LaunchReply::default();
        if self.faults.refused_pools.contains(&order.tags[names::NODE_POOL]) {
            reply.file(
                order,
                "UnauthorizedOperation",
                self.faults.denial.unwrap_or("a policy denies it"),
                Concern::default(),
            );
            return reply;
        }
        reply.is_conclusive = true;
        let is_busy = self.faults.busy_fleets > 0;
        self.faults.busy_fleets -= usize::from(is_busy);
        let mut choices: Vec<_> = order.choices.iter().collect();
        // For spot, EC2 goes by its own spare capacity and not by the order of the request.
        if order.capacity_type == CapacityType::Spot {
            choices.shuffle(&mut self.rng);
        }
        for choice in choices {
            let zone = order.zone_of(choice);
            let vcpus: u32 = self
                .running()
                .map(|machine| &machine.instance.instance_type)
                .chain([&choice.instance_type])
                .map(vcpus_of)
                .sum();
            let error = [
                (is_busy, "RequestLimitExceeded"),
                (self.faults.vcpu_quota.is_some_and(|quota| vcpus > quota), "VcpuLimitExceeded"),
                (self.faults.forbids_every_type, "UnauthorizedOperation"),
            ];
            if let Some((_, code)) = error.into_iter().find(|(applies, _)| *applies) {
                reply.file(order, code, "as the account is set up", Concern::of(order, choice));
                continue;
            }
            let user_data = self.ec2.templates.get(&choice.template).expect("the template exists").user_data.clone();
            if self.faults.sold_out.contains(&choice.instance_type) || self.faults.sold_out.contains(zone) {
                reply.file(order, "InsufficientInstanceCapacity", "", Concern::of(order, choice));
                continue;
            }
            let index = self.start_machine(&choice.instance_type, zone, order.tags.clone());
            let machine = &mut self.ec2.machines[index];
            (machine.claim, machine.user_data, machine.capacity_type) =
                (Some(claim.clone()), user_data, order.capacity_type);
            let (id, instance_type) = (machine.instance.id.clone(), choice.instance_type.clone());
            reply.instance = Some(Launched { id, instance_type, zone: zone.clone() });
            break;
        }
        self.ec2.fleets.insert(token.clone(), (order.clone(), reply.clone()));
        reply
    }

    /// With no user data, so that it does not join.
    pub(super) fn start_machine(&mut self, instance_type: &Text, zone: &Text, tags: Labels) -> usize {
        let (index, now) = (self.ec2.machines.len(), self.now);
        let flaw = self.faults.flaw.filter(|(_, chance)| self.rng.random_bool(*chance)).map(|(flaw, _)| flaw);
        let (id, instance_type) = (Text::from(format!("i-{index}")), instance_type.clone());
        self.note(format_args!("{id} starts: {instance_type} in {zone}, flaw {flaw:?}"));
        let (launched, state, state_reason) = (Some(now), InstanceState::Running, StateReason::default());
        let joins_at = later(now, secs(self.rng.random_range(BOOT_SECONDS)));
        self.ec2.machines.push(Machine {
            instance: Instance {
                id,
                instance_type,
                zone: zone.clone(),
                launched,
                state,
                state_reason,
                tags,
                profile: Text::default(),
            },
            zone: zone.clone(),
            capacity_type: CapacityType::OnDemand,
            claim: None,
            user_data: String::new(),
            missing_memory: self.faults.missing_memory,
            has_stray_taint: self.faults.has_stray_taint,
            gets_late_label: index >= self.faults.unlabelled,
            launched: now,
            has_joined: false,
            doom: None,
            is_foreign: false,
            joins_at,
            flaw,
        });
        if let Some(Flaw::DiesAfter(life)) = flaw {
            self.end_instance(index, life, KMS_FAULT);
        }
        self.has_come(joins_at);
        index
    }

    /// An instance that EC2's reads know of.
    pub(super) fn visible(&self, id: &str) -> Option<usize> {
        let is_visible = |machine: &Machine| later(machine.launched, self.faults.describe_lag) <= self.now;
        self.ec2.machines.iter().position(|machine| machine.instance.id == id && is_visible(machine))
    }

    pub(super) fn describe_instances(&self, mut claimed: BTreeSet<Text>) -> Fleet {
        let is_listed = |instance: &Instance| {
            let has_tags = [&*format!("kubernetes.io/cluster/{CLUSTER}"), names::NODE_POOL]
                .iter()
                .all(|tag| instance.tags.contains_key(*tag));
            has_tags && instance.state != InstanceState::Terminated
        };
        let known = self
            .ec2
            .machines
            .iter()
            .map(|machine| &machine.instance)
            .filter(|instance| self.visible(&instance.id).is_some());
        let shown = known.filter(|instance| claimed.remove(&instance.id) || is_listed(instance));
        Fleet { instances: shown.map(|instance| (instance.id.clone(), instance.clone())).collect(), absent: claimed }
    }

    pub(super) fn launched(&self) -> impl Iterator<Item = &Machine> {
        self.ec2.machines.iter().filter(|machine| machine.claim.is_some())
    }

    pub(super) fn running(&self) -> impl Iterator<Item = &Machine> {
        self.launched().filter(|machine| machine.is_running())
    }

    pub(super) fn hourly_cost(&self) -> f64 {
        let catalog = crate::testing::catalog();
        let price = |machine: &Machine| {
            catalog.instance_types[catalog.position(&machine.instance.instance_type)?]
                .price(&machine.zone, machine.capacity_type)
        };
        self.running().filter_map(price).sum()
    }
}

fn vcpus_of(instance_type: &Text) -> u32 {
    let catalog = crate::testing::catalog();
    catalog.instance_types[catalog.position(instance_type).unwrap()].vcpus
}
