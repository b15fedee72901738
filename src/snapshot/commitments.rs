//! The Savings Plans and Reserved Instances that are in force, and which use each of them pays for.

use std::cmp::Ordering;

use jiff::Timestamp;

use crate::api::Text;
use crate::catalog::{Catalog, Commitments, InstanceType, PlanType, ReservedInstances, SavingsPlan};

/// A regional reservation of one of these covers no other size.
const INFLEXIBLE: [&str; 13] =
    ["g4ad", "g4dn", "g5", "g5g", "g6", "g6e", "g6f", "gr6", "gr6f", "hpc7a", "inf1", "inf2", "p5"];
/// Discounts that agree to so many parts count as equal.
const DISCOUNT_PRECISION: f64 = 1e6;

/// On-demand use that every commitment treats alike.
#[derive(Clone, Debug, PartialEq, PartialOrd)]
pub struct UsageType {
    /// Its place in the catalog.
    pub instance_type: usize,
    /// Only where a zonal reservation is for it.
    pub zone: Option<Text>,
    /// What a commitment spares each node.
    pub price: f64,
}

impl Eq for UsageType {}

#[expect(clippy::derive_ord_xor_partial_ord, reason = "a catalog's prices are never NaN")]
impl Ord for UsageType {
    fn cmp(&self, other: &Self) -> Ordering {
        self.partial_cmp(other).unwrap_or(Ordering::Equal)
    }
}

#[derive(Clone, Debug)]
pub struct Commitment {
    /// What it costs, used or not.
    pub hourly_price: f64,
    /// Dollars at a plan's rates, or the instances or normalized units of a reservation.
    pub supply: f64,
    zone: Option<Text>,
    /// By the type's place in the catalog: what one node takes of the supply.
    rates: Vec<Option<f64>>,
    step: Step,
}

/// In the order in which AWS applies them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Step {
    Zonal,
    Regional,
    Plan(PlanType),
}

impl Commitment {
    pub fn rate(&self, usage: &UsageType) -> Option<f64> {
        self.rates[usage.instance_type].filter(|_| self.zone.is_none() || self.zone == usage.zone)
    }

    /// Those that it covers, by their places in the list, with their rates and in the order in which it does.
    /// A plan begins with the deepest discount, and otherwise the smallest instance comes first.
    pub fn covered(&self, catalog: &Catalog, usages: &[&UsageType]) -> Vec<(usize, f64)> {
        let paid_share = |&(at, rate): &(usize, f64)| {
            let listed = catalog.instance_types[usages[at].instance_type].on_demand.unwrap_or(usages[at].price);
            if matches!(self.step, Step::Plan(_)) { (rate / listed * DISCOUNT_PRECISION).round() } else { 0.0 }
        };
        let mut covered: Vec<_> =
            usages.iter().enumerate().filter_map(|(at, usage)| Some((at, self.rate(usage)?))).collect();
        covered.sort_by(|a, b| paid_share(a).total_cmp(&paid_share(b)).then(a.1.total_cmp(&b.1)));
        covered
    }

    pub fn is_zonal_for(&self, instance_type: usize, zone: &Text) -> bool {
        self.zone.as_ref() == Some(zone) && self.rates[instance_type].is_some()
    }

    fn of_plan(plan: &SavingsPlan, catalog: &Catalog) -> Self {
        let rate = |kind: &InstanceType| {
            let discounted = || Some(kind.on_demand? * (1.0 - plan.discount?));
            let is_covered = plan.family.as_ref().is_none_or(|family| *family == kind.family());
            plan.rates.get(&kind.name).copied().or_else(discounted).filter(|rate| is_covered && *rate > 0.0)
        };
        let (supply, rates) = (plan.hourly_commitment, catalog.instance_types.iter().map(rate).collect());
        Self { hourly_price: supply, supply, zone: None, rates, step: Step::Plan(plan.r#type) }
    }

    fn of_reserved(reserved: &ReservedInstances, catalog: &Catalog) -> Self {
        let unlisted = InstanceType { name: reserved.instance_type.clone(), ..InstanceType::default() };
        let own = catalog.position(&unlisted.name).map_or(&unlisted, |position| &catalog.instance_types[position]);
        let units = normalized_units(own).filter(|_| reserved.zone.is_none() && !INFLEXIBLE.contains(&own.family()));
        let is_sold = |kind: &InstanceType| reserved.zone.as_ref().is_none_or(|zone| kind.is_offered_in(zone));
        let rate = |kind: &InstanceType| match units {
            Some(_) if kind.family() == own.family() => normalized_units(kind),
            _ => (kind.name == own.name && is_sold(kind)).then_some(1.0),
        };
        let count = f64::from(reserved.count);
        Self {
            hourly_price: count * reserved.hourly_price,
            supply: count * units.unwrap_or(1.0),
            zone: reserved.zone.clone(),
            rates: catalog.instance_types.iter().map(rate).collect(),
            step: if reserved.zone.is_some() { Step::Zonal } else { Step::Regional },
        }
    }

    /// Of what it covers, the least share of the on-demand price that it charges.
    fn best_rate(&self, catalog: &Catalog) -> f64 {
        let shares =
            self.rates.iter().zip(&catalog.instance_types).filter_map(|(rate, kind)| Some((*rate)? / kind.on_demand?));
        shares.fold(f64::INFINITY, f64::min)
    }
}

/// AWS's normalization factor. A metal type counts as the virtual size of equal shape.
fn normalized_units(kind: &InstanceType) -> Option<f64> {
    const XLARGE: f64 = 8.0;
    const VCPUS_OF_XLARGE: f64 = 4.0;
    let named =
        ["nano", "micro", "small", "medium", "large", "xlarge"].iter().rev().position(|size| *size == kind.size());
    let multiple = || kind.size().strip_suffix("xlarge")?.parse::<u16>().ok().map(f64::from);
    let of_metal = || kind.size().starts_with("metal").then(|| f64::from(kind.vcpus) / VCPUS_OF_XLARGE);
    let xlarges = named.map(|halvings| 0.5_f64.powi(halvings as i32)).or_else(multiple).or_else(of_metal);
    xlarges.map(|xlarges| xlarges * XLARGE).filter(|units| *units > 0.0)
}

/// Those that count at this time, in the order in which they are applied.
pub fn in_force(file: &Commitments, catalog: &Catalog, now: Timestamp, warnings: &mut Vec<String>) -> Vec<Commitment> {
    if let Some(region) = file.region.as_ref().filter(|region| **region != catalog.region) {
        warnings.push(format!(
            "the commitments are not used, since they are for {region} and the catalog is for {}",
            catalog.region
        ));
        return Vec::new();
    }
    let plans = file.savings_plans.iter().enumerate();
    let plans = plans.map(|(at, plan)| (format!("savingsPlans[{at}]"), plan.end, Commitment::of_plan(plan, catalog)));
    let reserved = file.reserved_instances.iter().enumerate();
    let reserved = reserved
        .map(|(at, some)| (format!("reservedInstances[{at}]"), some.end, Commitment::of_reserved(some, catalog)));
    let mut found = Vec::new();
    for (field, end, commitment) in plans.chain(reserved).filter(|(.., commitment)| commitment.supply > 0.0) {
        if let Some(end) = end.filter(|end| *end <= now) {
            warnings.push(format!("commitment {field} ended at {end}, and no longer counts"));
            continue;
        }
        if commitment.rates.iter().all(Option::is_none) {
            warnings
                .push(format!("commitment {field} covers nothing that the catalog offers, so it is paid for and idle"));
        }
        found.push((commitment.best_rate(catalog), commitment));
    }
    found
        .sort_by(|(one_rate, one), (other_rate, other)| one.step.cmp(&other.step).then(one_rate.total_cmp(other_rate)));
    found.into_iter().map(|(_, commitment)| commitment).collect()
}
