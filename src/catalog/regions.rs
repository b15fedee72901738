//! Built-in prices for the regions and Local Zones other than us-east-1. `bench-data/README.md` credits their source.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::{Catalog, InstanceType};
use crate::api::{Labels, Text};

/// Few regions have more, and the built-in prices cannot tell which.
const USUAL_ZONES: [char; 3] = ['a', 'b', 'c'];

#[derive(Deserialize)]
struct Prices<'a> {
    date: Text,
    /// Only one is ever needed, so the rest stay text.
    #[serde(borrow)]
    regions: BTreeMap<&'a str, &'a RawValue>,
}

fn prices() -> Prices<'static> {
    serde_json::from_str(include_str!("../../bench-data/regions.json")).expect("a test reads the regions' prices")
}

pub fn built_in_regions() -> Vec<&'static str> {
    prices().regions.into_keys().collect()
}

impl Catalog {
    /// The built-in types that the region sells, in each of its zones. `zones` are those that are known to exist, with
    /// their IDs. `None` if there are no prices for it.
    pub fn built_in_for(region: &str, mut zones: Labels) -> Option<Self> {
        let home = Self::built_in();
        if home.region == region {
            return Some(home);
        }
        let Prices { date, regions } = prices();
        let by_type: BTreeMap<Text, [Option<f64>; 2]> = serde_json::from_str(regions.get(region)?.get()).ok()?;
        zones.retain(|zone, _| zone.strip_prefix(region).is_some_and(|letter| letter.len() == 1));
        for zone in USUAL_ZONES.map(|letter| Text::from(format!("{region}{letter}"))) {
            if zones.len() < USUAL_ZONES.len() {
                zones.entry(zone.clone()).or_insert(zone);
            }
        }
        let sold = home.instance_types.into_iter().filter_map(|kind| {
            let [on_demand, spot] = *by_type.get(&kind.name)?;
            let spot =
                zones.keys().filter_map(|zone| Some((zone.clone(), spot.filter(|price| *price > 0.0)?))).collect();
            Some(InstanceType {
                zones: zones.keys().cloned().collect(),
                on_demand: on_demand.filter(|price| *price > 0.0),
                spot,
                ..kind
            })
        });
        let (instance_types, spot_prices_as_of) = (sold.collect(), Some(date.clone()));
        Some(Self { region: region.into(), prices_as_of: date, spot_prices_as_of, zones, instance_types, ..home })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_region_has_its_own_prices_in_the_zones_that_are_known_and_then_the_usual_ones() {
        let known = [("ap-northeast-1d".into(), "apne1-az2".into()), ("us-east-1a".into(), "other".into())].into();
        let tokyo = Catalog::built_in_for("ap-northeast-1", known).unwrap();
        assert_eq!(tokyo.zones.keys().map(|zone| &zone[14..]).collect::<String>(), "abd");
        let ireland = Catalog::built_in_for("eu-west-1", Labels::new()).unwrap();
        assert_eq!(ireland.instance_types[ireland.position("m6a.xlarge").unwrap()].on_demand, Some(0.1926));
        assert!(Catalog::built_in_for("eu-west-9", Labels::new()).is_none());
    }
}
