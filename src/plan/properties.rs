//! Seeded random clusters, held against a search of every possible plan with the verifier as its only judge.

use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::*;
use crate::api::Text;
use crate::snapshot::{Offering, Phase};
use crate::testing::*;

const CLUSTERS: u64 = 60;

fn random_cluster(rng: &mut ChaCha8Rng) -> Vec<String> {
    let types = ["m6a.large, m6a.xlarge", "c6a.large, m6a.2xlarge", "c6a.xlarge, m6a.large"].choose(rng).unwrap();
    let limit = ["", "", "limits: {cpu: 6}", "limits: {nodes: 2}"].choose(rng).unwrap();
    let mut documents = vec![pool("default", types, &one_of(ZONE, "us-east-1a, us-east-1b"), limit)];
    if rng.random_bool(0.5) {
        documents.push(workload("DaemonSet", "agent", 0, "200m", &format!("nodeSelector: {{{ZONE}: us-east-1b}}")));
    }
    if rng.random_bool(0.5) {
        documents.push(node("old", "", 2, ["a", "b"].choose(rng).unwrap()));
        documents.push(pod("running", ["a", "b"].choose(rng).unwrap(), "old", "500m", ""));
    }
    for (app, other) in [("a", "b"), ("b", "a")] {
        let key = *[ZONE, HOST].choose(rng).unwrap();
        let rule = match rng.random_range(0..8) {
            0 | 1 => spread(key, app, 1, "DoNotSchedule"),
            2 => required("podAntiAffinity", key, app),
            3 => required("podAntiAffinity", key, other),
            4 => required("podAffinity", key, app),
            5 if app == "b" => required("podAffinity", key, other),
            6 => format!("nodeSelector: {{{ZONE}: us-east-1a}}"),
            _ => String::new(),
        };
        let replicas = rng.random_range(1..=if app == "a" { 3 } else { 2 });
        documents.push(deployment(app, replicas, ["400m", "900m", "1400m", "2500m"].choose(rng).unwrap(), &rule));
    }
    documents
}

/// Tries every way to give the pending pods to old nodes, to new ones of every offering, or to none.
struct BruteForce<'a> {
    snapshot: &'a Snapshot,
    options: Options,
    pods: Vec<PodId>,
    /// The fewest left out, then the lowest cost, of the plans that the verifier accepts.
    best: (usize, f64),
}

impl BruteForce<'_> {
    fn extend(&mut self, plan: &mut Plan, next: usize) {
        let standing = (plan.unschedulable.len(), plan.hourly_cost + 1e-9);
        if standing >= self.best {
            return;
        }
        let Some(&pod) = self.pods.get(next) else {
            if verify::check(self.snapshot, &self.options, plan).is_empty() {
                self.best = (standing.0, plan.hourly_cost);
            }
            return;
        };
        let (snapshot, key) = (self.snapshot, self.snapshot.pods[pod].key.clone());
        for index in 0..plan.existing_nodes.len() {
            plan.existing_nodes[index].pods.push(key.clone());
            self.extend(plan, next + 1);
            plan.existing_nodes[index].pods.pop();
        }
        for index in 0..plan.node_claims.len() {
            plan.node_claims[index].pods.push(key.clone());
            let launch = &plan.node_claims[index];
            let load = snapshot.requests_of(launch.pods.iter().map(|key| snapshot.pod_id(key).unwrap()));
            if load.fits_in(&snapshot.offering_of(launch).unwrap().fitting.room) {
                self.extend(plan, next + 1);
            }
            plan.node_claims[index].pods.pop();
        }
        for offering in snapshot
            .market
            .offerings
            .iter()
            .filter(|offering| snapshot.template_of(pod).requests.fits_in(&offering.fitting.room))
        {
            plan.node_claims.push(launch(snapshot, offering, &key));
            plan.hourly_cost += offering.price;
            self.extend(plan, next + 1);
            plan.hourly_cost -= offering.price;
            plan.node_claims.pop();
        }
        plan.unschedulable.push(Unschedulable { pod: key, reason: "None".into(), message: "left out".into() });
        self.extend(plan, next + 1);
        plan.unschedulable.pop();
    }
}

fn launch(snapshot: &Snapshot, offering: &Offering, pod: &Text) -> Launch {
    Launch {
        name: pod.clone(),
        node_pool: snapshot.pools[offering.pool].name.clone(),
        instance_type: snapshot.market.instance_type(offering).name.clone(),
        zone: offering.zone.clone(),
        capacity_type: offering.capacity_type,
        hourly_price: offering.price,
        labels: offering.labels.known().into(),
        allocatable: Default::default(),
        requests: Default::default(),
        daemon_sets: offering.fitting.daemon_sets.iter().map(|set| snapshot.daemon_sets[*set].key.clone()).collect(),
        fallback_types: Vec::new(),
        fallback_zones: Default::default(),
        flexible_types: Vec::new(),
        pods: vec![pod.clone()],
    }
}

#[test]
fn the_optimum_equals_brute_force_and_neither_the_bound_nor_greedy_passes_it() {
    let options = Options { gap: 0.0, ..at_list_price() };
    for seed in 0..CLUSTERS {
        let documents = random_cluster(&mut ChaCha8Rng::seed_from_u64(seed));
        let (snapshot, context) = (snapshot(&documents), format!("seed {seed}:\n{}", documents.join("\n---\n")));
        let optimal = plan_with(&snapshot, &options);
        let greedy = plan_with(&snapshot, &Options { strategy: Strategy::Greedy, ..options });

        let pods = (0..snapshot.pods.len()).filter(|pod| snapshot.pods[*pod].phase == Phase::Pending).collect();
        // Starting just above the plan's own cost saves time, and the search must still find a plan of its own.
        let mut search = BruteForce {
            snapshot: &snapshot,
            options,
            pods,
            best: (optimal.unschedulable.len(), optimal.hourly_cost + 1e-3),
        };
        let existing_nodes =
            snapshot.nodes.iter().map(|node| Placement { name: node.name.clone(), pods: Vec::new() }).collect();
        search.extend(&mut Plan { existing_nodes, ..Plan::default() }, 0);

        let (left, cost) = search.best;
        assert_eq!((optimal.unschedulable.len(), optimal.hourly_cost), (left, dollars(cost)), "{context}");
        assert!(optimal.lower_bound.unwrap() <= cost + 1e-9, "{context}");
        assert!((greedy.unschedulable.len(), greedy.hourly_cost + 1e-9) >= (left, cost), "{context}");
    }
}

#[test]
fn the_order_of_the_input_changes_nothing() {
    for seed in 0..CLUSTERS / 2 {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let mut documents = random_cluster(&mut rng);
        let first = plan_of(&documents);
        documents.shuffle(&mut rng);
        assert_eq!(plan_of(&documents), first, "seed {seed}");
    }
}

#[test]
fn once_a_consolidation_is_carried_out_there_is_no_further_step() {
    let options = Options { ignore_budgets: true, ..Options::default() };
    let mut steps = 0;
    for seed in 0..12 {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let mut documents = vec![pool("default", "c6a.large, c6a.xlarge, m6a.large, m6a.xlarge, m6a.2xlarge", "", "")];
        for index in 0..4 {
            documents.push(node(
                &format!("n{index}"),
                "default",
                *[2, 4, 8].choose(&mut rng).unwrap(),
                ["a", "b", "c"].choose(&mut rng).unwrap(),
            ));
            for (app, cpu) in [("web", "600m"), ("api", "900m")].into_iter().filter(|_| rng.random_bool(0.7)) {
                let rule = if app == "web" { spread(ZONE, app, 1, "DoNotSchedule") } else { String::new() };
                documents.push(pod(&format!("{app}-{index}"), app, &format!("n{index}"), cpu, &rule));
            }
        }
        let mut cluster = objects(&documents);
        let before = observe(&cluster);
        let plan = plan_with(&before, &options);
        assert!(plan.net_cost() <= -options.min_saving * plan.hourly_savings + 1e-9, "seed {seed}");
        steps += usize::from(!plan.removals.is_empty());
        carry_out(&mut cluster, &before, &plan);
        assert_eq!(plan_with(&observe(&cluster), &options).removals, [], "seed {seed}");
    }
    assert!(steps > 6);
}
