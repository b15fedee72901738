//! Dedicated tenancy: instances on hardware that no other account shares.

use super::{Clause, Directory, Labelled, Pool};
use crate::api::{Labels, Text, names};
use crate::catalog::{Catalog, InstanceType};

pub const DEFAULT: &str = "default";
const DEDICATED: &str = "dedicated";
/// Over the usual price, where the catalog has no dedicated ones.
const ESTIMATED_MARKUP: f64 = 1.1;

pub fn is_dedicated(labels: &(impl Labelled + ?Sized)) -> bool {
    labels.label(names::TENANCY).is_some_and(|tenancy| *tenancy == DEDICATED)
}

/// Whether some pod will have nothing else.
pub fn is_asked_for(templates: &Directory) -> bool {
    let mut rules = templates.all().iter().flat_map(|template| &template.clauses).flat_map(Clause::requirements);
    rules.any(|rule| rule.key == names::TENANCY && !rule.allows(Some(&DEFAULT.into())))
}

/// As in Karpenter, a pool that allows both launches a dedicated node only for a pod that needs one.
pub fn by_tenancy(pool: &Pool, is_asked_for: bool, mut choices: Vec<Labels>) -> Vec<Labels> {
    let allows = |tenancy: &str| pool.allows(names::TENANCY, Some(&tenancy.into()));
    if allows(DEDICATED) && (is_asked_for || !allows(DEFAULT)) {
        let label = (Text::from(names::TENANCY), Text::from(DEDICATED));
        choices.extend(choices.clone().into_iter().map(|labels| labels.into_iter().chain([label.clone()]).collect()));
    }
    choices
}

pub fn has_prices(catalog: &Catalog) -> bool {
    catalog.instance_types.iter().any(|kind| kind.dedicated.is_some())
}

/// On demand. `None` for a type that is not sold so.
pub fn price(kind: &InstanceType, has_prices: bool) -> Option<f64> {
    match kind.dedicated {
        _ if kind.name.contains(".metal") => kind.on_demand,
        None if !has_prices && !kind.is_burstable() => kind.on_demand.map(|price| price * ESTIMATED_MARKUP),
        stated => stated,
    }
}

pub fn warning(has_prices: bool) -> String {
    let estimate = ", and since the catalog has no dedicated prices, each is taken to cost 10% more than usual";
    format!(
        "dedicated instances cost a further $2 an hour for the region, which is not counted{}",
        if has_prices { "" } else { estimate }
    )
}
