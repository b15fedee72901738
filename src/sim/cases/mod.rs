//! Named cases: each is one rule of the controller, or a fault that must not come back.

mod breaker;
mod checks;
mod departures;
mod launches;
mod precedents;
mod repairs;
mod rollbacks;
mod scopes;
mod surges;
mod unknowns;
mod waves;

use super::workloads::App;
use super::{Sim, mins};
use crate::api::Text;
use crate::control::{Extent, release};

const LARGE: &[&str] = &["m6a.large"];
const XLARGE: &[&str] = &["m6a.xlarge"];

impl Sim {
    /// With a pool of these types, a small DaemonSet and these apps, and nothing launched yet.
    fn with(types: &[&str], apps: impl IntoIterator<Item = App>) -> Self {
        let mut sim = Self::new(0);
        sim.add_pool("default", types);
        sim.add(App::daemon("logs", 150, 256));
        apps.into_iter().for_each(|app| sim.add(app));
        sim
    }

    fn settled(types: &[&str], apps: impl IntoIterator<Item = App>) -> Self {
        let mut sim = Self::with(types, apps);
        sim.settle();
        sim
    }

    /// One m6a.large with three pods.
    fn one_node() -> Self {
        Self::settled(LARGE, [App::new("web", 3, 500, 1024)])
    }

    /// Twelve pods that fill three m6a.xlarge, of which two may be down.
    fn three_nodes() -> Self {
        let mut sim = Self::settled(XLARGE, [App { max_unavailable: Some(2), ..App::new("web", 12, 900, 1024) }]);
        sim.watch_availability("web");
        sim
    }

    /// One m6a.2xlarge whose three pods fit an m6a.large, and which is about to be old enough to be replaced.
    fn oversized(app: App) -> Self {
        let mut sim = Self::settled(&["m6a.large", "m6a.2xlarge"], [App { replicas: 16, ..app.clone() }]);
        sim.app(&app.name).replicas = app.replicas;
        sim.run(mins(10));
        assert_eq!(sim.types(), ["m6a.2xlarge"]);
        sim.watch_availability(&app.name);
        sim
    }

    /// Of all that were ever launched, in order.
    fn types(&self) -> Vec<&str> {
        self.launched().map(|machine| machine.instance.instance_type.as_str()).collect()
    }

    fn launches(&self) -> usize {
        self.launched().count()
    }

    fn first_node(&self) -> Text {
        self.ec2.machines[0].node_name()
    }

    fn first_claim(&self) -> Text {
        self.claim_of(&self.ec2.machines[0]).unwrap().metadata.name.clone()
    }

    fn await_launches(&mut self, count: usize) {
        self.run_until("so many are launched", |sim| sim.launches() >= count);
    }

    /// Until the first instance has ended, and all has settled after it.
    fn await_replacement(&mut self) {
        self.run_until("the first node has gone", |sim| !sim.ec2.machines[0].is_running());
        self.settle();
    }

    fn release(&mut self) {
        for action in release(&self.api.objects, Extent::Marks).iter().flat_map(|chain| &chain.actions) {
            let patch = action.merge_patch().unwrap();
            self.api.patch(patch.object.resource, &patch.object.key(), &patch.body);
        }
    }

    fn crash_at_each_stage(&mut self) {
        self.faults.crashed_stages = Some(Default::default());
    }

    fn has_crashed_after(&self, stage: &str) -> bool {
        self.faults.crashed_stages.iter().flatten().filter(|(crashed, _)| crashed == stage).count() == 2
    }
}

fn web() -> App {
    App::new("web", 3, 450, 1024)
}
