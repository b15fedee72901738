//! Seeded random fleets and commitments, held against AWS's rules as one would apply them by hand.

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::*;
use crate::api::Text;
use crate::testing::*;

const TYPES: [&str; 5] = ["m6a.large", "m6a.xlarge", "m6i.large", "m6i.xlarge", "c6a.xlarge"];
const ZONES: [&str; 2] = ["us-east-1a", "us-east-1b"];
/// 20 GiB of gp3.
const DISK: f64 = 20.0 * 0.08 / 730.0;

#[derive(Clone, Copy, Debug, PartialEq)]
struct Machine {
    kind: &'static str,
    zone: &'static str,
}

#[derive(Debug)]
enum Contract {
    Zonal { of: Machine, count: u32, price: f64 },
    Regional { kind: &'static str, count: u32, price: f64 },
    Plan { family: Option<&'static str>, commitment: f64, discount: f64 },
}

fn price(kind: &str) -> f64 {
    catalog().instance_types[catalog().position(kind).unwrap()].on_demand.unwrap()
}

fn family(kind: &str) -> &str {
    kind.split('.').next().unwrap()
}

fn units(kind: &str) -> f64 {
    if kind.ends_with(".large") { 4.0 } else { 8.0 }
}

fn random_machine(rng: &mut ChaCha8Rng) -> Machine {
    Machine { kind: TYPES.choose(rng).unwrap(), zone: ZONES.choose(rng).unwrap() }
}

/// At most one of each sort, in AWS's order.
fn random_contracts(rng: &mut ChaCha8Rng) -> Vec<Contract> {
    let (of, kind) = (random_machine(rng), *TYPES.choose(rng).unwrap());
    let mut commitment = || f64::from(rng.random_range(3..40)) / 100.0;
    let (narrow, wide) = (commitment(), commitment());
    let all = [
        Contract::Zonal { of, count: rng.random_range(1..3), price: price(of.kind) * 0.6 },
        Contract::Regional { kind, count: rng.random_range(1..3), price: price(kind) * 0.6 },
        Contract::Plan { family: Some(family(TYPES.choose(rng).unwrap())), commitment: narrow, discount: 0.4 },
        Contract::Plan { family: None, commitment: wide, discount: 0.25 },
    ];
    all.into_iter().filter(|_| rng.random_bool(0.5)).collect()
}

fn as_fields(contracts: &[Contract]) -> String {
    let (mut plans, mut reserved) = (Vec::new(), Vec::new());
    // The order in the file must not matter.
    for contract in contracts.iter().rev() {
        match contract {
            Contract::Zonal { of: Machine { kind, zone }, count, price } => {
                reserved.push(format!("{{instanceType: {kind}, count: {count}, hourlyPrice: {price}, zone: {zone}}}"));
            }
            Contract::Regional { kind, count, price } => {
                reserved.push(format!("{{instanceType: {kind}, count: {count}, hourlyPrice: {price}}}"));
            }
            Contract::Plan { family, commitment, discount } => {
                let sort = family.map_or("type: Compute".into(), |name| format!("type: EC2Instance, family: {name}"));
                plans.push(format!("{{{sort}, hourlyCommitment: {commitment}, discount: {discount}}}"));
            }
        }
    }
    format!("savingsPlans: [{}], reservedInstances: [{}]", plans.join(", "), reserved.join(", "))
}

/// One hour's invoice: each contract in turn pays for what it can of each machine's hour, and the rest is on demand.
fn invoice(machines: &[Machine], contracts: &[Contract]) -> f64 {
    let mut hours: Vec<(Machine, f64)> = machines.iter().map(|machine| (*machine, 1.0)).collect();
    hours.sort_by(|(a, _), (b, _)| price(a.kind).total_cmp(&price(b.kind)));
    let mut total = DISK * machines.len() as f64;
    for contract in contracts {
        let (mut left, fee) = match *contract {
            Contract::Zonal { count, price, .. } => (f64::from(count), f64::from(count) * price),
            Contract::Regional { kind, count, price } => (f64::from(count) * units(kind), f64::from(count) * price),
            Contract::Plan { commitment, .. } => (commitment, commitment),
        };
        total += fee;
        for (machine, unpaid) in &mut hours {
            let rate = match *contract {
                Contract::Zonal { of, .. } if of == *machine => 1.0,
                Contract::Regional { kind, .. } if family(kind) == family(machine.kind) => units(machine.kind),
                Contract::Plan { family: only, discount, .. } if only.is_none_or(|it| it == family(machine.kind)) => {
                    price(machine.kind) * (1.0 - discount)
                }
                _ => continue,
            };
            let paid = unpaid.min(left / rate);
            (*unpaid, left) = (*unpaid - paid, left - paid * rate);
        }
    }
    total + hours.iter().map(|(machine, unpaid)| unpaid * price(machine.kind)).sum::<f64>()
}

fn cluster(machines: &[Machine]) -> Vec<String> {
    let nodes = machines.iter().enumerate().map(|(index, Machine { kind, zone })| {
        let labels = format!("{{node.kubernetes.io/instance-type: {kind}, {ZONE}: {zone}}}");
        with(&node(&format!("n{index}"), "default", 2, "a"), &format!("{{metadata: {{labels: {labels}}}}}"))
    });
    nodes.chain([pool("default", &TYPES.join(", "), &one_of(ZONE, &ZONES.join(", ")), "")]).collect()
}

#[test]
fn the_bill_of_a_changing_fleet_is_what_each_hours_invoice_says() {
    for seed in 0..20 {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let (contracts, mut machines) = (random_contracts(&mut rng), Vec::new());
        for hour in 0..12 {
            machines.retain(|_| rng.random_bool(0.7));
            machines.extend((0..rng.random_range(0..4)).map(|_| random_machine(&mut rng)));
            let billed = committed(&cluster(&machines), &as_fields(&contracts)).bill(0.0).total;
            let expected = invoice(&machines, &contracts);
            assert!((billed - expected).abs() < 1e-9, "seed {seed}, hour {hour}: {billed}, not {expected}");
        }
    }
}

/// The least invoice over every way to put these pods, by their millicores, on new machines.
fn cheapest(pods: &[i64], open: &mut Vec<(Machine, i64)>, shop: &[(Machine, i64)], contracts: &[Contract]) -> f64 {
    let Some((pod, rest)) = pods.split_first() else {
        return invoice(&open.iter().map(|(machine, _)| *machine).collect::<Vec<_>>(), contracts);
    };
    let mut best = f64::INFINITY;
    for index in (0..open.len()).filter(|index| open[*index].1 >= *pod).collect::<Vec<_>>() {
        open[index].1 -= pod;
        best = best.min(cheapest(rest, open, shop, contracts));
        open[index].1 += pod;
    }
    for (machine, room) in shop.iter().filter(|(_, room)| room >= pod) {
        open.push((*machine, room - pod));
        best = best.min(cheapest(rest, open, shop, contracts));
        open.pop();
    }
    best
}

#[test]
fn the_plans_bill_equals_brute_force_and_its_bound_does_not_pass_it() {
    let options = Options { gap: 0.0, resilience_premium: 0.0, ..Options::default() };
    let named = |names: &[&'static str], name: &Text| *names.iter().find(|known| *name == **known).unwrap();
    for seed in 0..40 {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let contracts = random_contracts(&mut rng);
        let pods: Vec<i64> = (0..rng.random_range(1..=4)).map(|_| rng.random_range(4..36) * 100).collect();
        let mut documents = cluster(&[]);
        documents
            .extend(pods.iter().zip(0..).map(|(cpu, at)| deployment(&format!("a{at}"), 1, &format!("{cpu}m"), "")));
        let snapshot = committed(&documents, &as_fields(&contracts));
        let shop = snapshot.market.offerings.iter().map(|offering| {
            let kind = named(&TYPES, &snapshot.market.instance_type(offering).name);
            (Machine { kind, zone: named(&ZONES, &offering.zone) }, offering.fitting.room.get(crate::api::CPU))
        });
        let least = cheapest(&pods, &mut Vec::new(), &shop.collect::<Vec<_>>(), &contracts);
        let bill = plan_with(&snapshot, &options).bill.unwrap();
        let context = format!("seed {seed}: {pods:?} under {contracts:?} can cost {least}, and {bill:?}");
        assert!((bill.after.total - least).abs() < 1e-6 && bill.lower_bound.unwrap() <= least + 1e-6, "{context}");
    }
}
