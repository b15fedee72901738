//! The cluster that a simulation starts from, and the changes that people make to it.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::api_server::decode;
use super::workloads::App;
use super::{Sim, mins, secs};
use crate::api::{self, Resource, Text, names};
use crate::control::{Bootstrap, Config, Readings, Resolved, Seen};
use crate::format::Options;
use crate::snapshot::Assumptions;

pub const CLUSTER: &str = "sim";
pub const ZONES: [&str; 3] = ["us-east-1a", "us-east-1b", "us-east-1c"];

/// The default flags.
pub fn config(now: Timestamp) -> Config {
    Config {
        scope: Default::default(),
        cluster_name: CLUSTER.into(),
        options: Options::default(),
        assumptions: Assumptions::at(now),
        max_launches: 500,
        batch_idle: secs(1),
        batch_max: secs(10),
        registration_timeout: mins(15),
        hold_timeout: mins(2),
        orphan_grace: mins(2),
        collection_period: mins(2),
    }
}

pub fn first_readings(now: Timestamp) -> Readings {
    let bootstrap =
        Bootstrap { name: CLUSTER.into(), service_cidr: Some("10.100.0.0/16".into()), ..Bootstrap::default() };
    Readings {
        catalog: Seen::At(now, crate::testing::catalog()),
        bootstrap: Seen::At(now, bootstrap.into()),
        queue: Seen::At(now, ()),
        ..Readings::default()
    }
}

pub fn resolved() -> Arc<Resolved> {
    let subnets = ZONES.map(|zone| json!({"id": format!("subnet-{zone}"), "zone": zone}));
    let status = json!({"subnets": subnets, "securityGroups": [{"id": "sg-1"}], "amis": [{"id": "ami-1"}], "instanceProfile": "sim"});
    Resolved { status: serde_json::from_value(status).unwrap(), ..Resolved::default() }.into()
}

/// On demand, in these zones.
pub fn requirements(types: &[&str], zones: &[&str]) -> Value {
    let one_of = |key: &str, values: &[&str]| json!({"key": key, "operator": "In", "values": values});
    json!([
        one_of(names::INSTANCE_TYPE, types),
        one_of(names::ZONE, zones),
        one_of(names::CAPACITY_TYPE, &["on-demand"])
    ])
}

impl Sim {
    pub(super) fn create_cluster(&mut self) {
        self.create(api::NAMESPACE, json!({"metadata": {"name": "kube-system"}}));
        self.create(api::SERVICE, json!({"metadata": {"name": "kubernetes", "namespace": "default"}}));
        self.create(api::NODE_CLASS, json!({"metadata": {"name": "default"}, "spec": {"role": "node"}}));
    }

    pub(super) fn create(&mut self, resource: Resource, object: Value) {
        self.upset(format_args!("{} {} is created", resource.kind, object["metadata"]["name"]));
        assert!(self.api.create(decode(resource, &object), self.now));
    }

    pub(super) fn patch(&mut self, resource: Resource, key: &str, patch: Value) {
        self.upset(format_args!("{} {key} is patched: {patch}", resource.kind));
        assert!(self.api.patch(resource, key, &patch));
    }

    pub(super) fn delete(&mut self, resource: Resource, key: &str) {
        self.upset(format_args!("{} {key} is deleted", resource.kind));
        self.api.delete(resource, key, self.now);
    }

    pub(super) fn add_pool(&mut self, name: &str, types: &[&str]) {
        let template =
            json!({"spec": {"nodeClassRef": {"name": "default"}, "requirements": requirements(types, &ZONES)}});
        self.create(api::NODE_POOL, json!({"metadata": {"name": name}, "spec": {"template": template}}));
    }

    pub(super) fn edit_pool(&mut self, name: &str, spec: Value) {
        self.patch(api::NODE_POOL, name, json!({"spec": spec}));
    }

    pub(super) fn set_budget(&mut self, pool: &str, nodes: &str) {
        self.edit_pool(pool, json!({"disruption": {"budgets": [{"nodes": nodes}]}}));
    }

    pub(super) fn drift(&mut self, pool: &str) {
        self.edit_pool(pool, json!({"template": {"metadata": {"labels": {"edition": self.api.version.to_string()}}}}));
    }

    pub(super) fn pause(&mut self, is_paused: bool) {
        self.patch(
            api::NAMESPACE,
            "kube-system",
            json!({"metadata": {"annotations": {names::PAUSE: is_paused.then_some("true")}}}),
        );
    }

    pub(super) fn protect(&mut self, resource: Resource, key: &str, is_protected: bool) {
        self.patch(
            resource,
            key,
            json!({"metadata": {"annotations": {names::DO_NOT_DISRUPT: is_protected.then_some("true")}}}),
        );
    }

    pub(super) fn add(&mut self, app: App) {
        self.upset(format_args!("{app:?}"));
        if app.is_daemon() {
            let template = json!({"metadata": {"labels": {"app": app.name}}, "spec": app.pod_spec()});
            self.create(
                api::DAEMON_SET,
                json!({"metadata": {"name": app.name, "namespace": app.namespace}, "spec": {"template": template}}),
            );
        }
        self.apps.push(app);
    }

    /// Records from now on how few of the app's pods serve at any moment.
    pub(super) fn watch_availability(&mut self, app: &str) {
        self.ledger.fewest_serving.insert(app.into(), self.serving(app));
    }

    pub(super) fn first_pod(&self, app: &str) -> Text {
        self.pods_of(app).next().unwrap().metadata.key()
    }

    /// Until dovetail has changed nothing for this long, and nothing is half done.
    pub(super) fn come_to_rest(&mut self, quiet: Duration) {
        let start = self.now;
        self.run_until("dovetail rests", |sim| {
            sim.has_lasted(sim.ledger.last_change.max(start), quiet) && sim.unrest().is_none()
        });
    }
}
