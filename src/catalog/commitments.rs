//! The file of Savings Plans and Reserved Instances. `docs/bill.md` describes each field.

use std::collections::BTreeMap;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use serde::{Deserialize, Deserializer, Serialize};

use crate::api::{Text, is_default, parsed};

const FORMAT_VERSION: u32 = 1;
const MOST_ENTRIES: usize = 1_000;
/// Dollars an hour.
const DEAREST: f64 = 1e6;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, expecting = "a mapping with a formatVersion")]
pub struct Commitments {
    format_version: u32,
    #[serde(default, skip_serializing_if = "is_default")]
    pub region: Option<Text>,
    #[serde(default, deserialize_with = "or_empty")]
    pub savings_plans: Vec<SavingsPlan>,
    #[serde(default, deserialize_with = "or_empty")]
    pub reserved_instances: Vec<ReservedInstances>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, expecting = "a Savings Plan")]
pub struct SavingsPlan {
    #[serde(default, skip_serializing_if = "is_default")]
    pub id: Option<Text>,
    pub r#type: PlanType,
    #[serde(default, skip_serializing_if = "is_default")]
    pub family: Option<Text>,
    /// At the plan's own rates.
    #[serde(deserialize_with = "decimal")]
    pub hourly_commitment: f64,
    /// Off the on-demand price of the types that `rates` lacks.
    #[serde(default, deserialize_with = "optional_decimal", skip_serializing_if = "is_default")]
    pub discount: Option<f64>,
    #[serde(default, deserialize_with = "moment", skip_serializing_if = "is_default")]
    pub end: Option<Timestamp>,
    /// By instance type.
    #[serde(default, deserialize_with = "rates", skip_serializing_if = "is_default")]
    pub rates: BTreeMap<Text, f64>,
}

/// In the order in which AWS applies them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum PlanType {
    #[serde(rename = "EC2Instance")]
    Instance,
    Compute,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, expecting = "Reserved Instances")]
pub struct ReservedInstances {
    #[serde(default, skip_serializing_if = "is_default")]
    pub id: Option<Text>,
    pub instance_type: Text,
    pub count: u32,
    /// Of each one.
    #[serde(deserialize_with = "decimal")]
    pub hourly_price: f64,
    /// Without one they are regional.
    #[serde(default, skip_serializing_if = "is_default")]
    pub zone: Option<Text>,
    #[serde(default, deserialize_with = "moment", skip_serializing_if = "is_default")]
    pub end: Option<Timestamp>,
}

/// The YAML reader hands decimals on as text.
#[derive(Deserialize)]
struct Decimal(#[serde(deserialize_with = "decimal")] f64);

fn decimal<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
    parsed(deserializer, "a number", |text| {
        let number = text.parse::<f64>().ok().filter(|number| number.is_finite());
        number.ok_or_else(|| format!("{text:?} is not a plain number like 0.27"))
    })
}

fn optional_decimal<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<f64>, D::Error> {
    Ok(Option::deserialize(deserializer)?.map(|Decimal(number)| number))
}

fn rates<'de, D: Deserializer<'de>>(deserializer: D) -> Result<BTreeMap<Text, f64>, D::Error> {
    let by_type: BTreeMap<Text, Decimal> = or_empty(deserializer)?;
    Ok(by_type.into_iter().map(|(name, Decimal(rate))| (name, rate)).collect())
}

/// A heading with nothing under it is null in YAML.
fn or_empty<'de, D: Deserializer<'de>, T: Default + Deserialize<'de>>(deserializer: D) -> Result<T, D::Error> {
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}

/// A date, or a time with no offset, is in UTC.
fn moment<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Timestamp>, D::Error> {
    let Some(text) = Option::<Text>::deserialize(deserializer)? else { return Ok(None) };
    let in_utc = || TimeZone::UTC.to_timestamp(text.parse::<DateTime>().ok()?).ok();
    let refuse = || serde::de::Error::custom(format!("{text} is not a date like 2027-03-31, nor such a time"));
    text.parse().ok().or_else(in_utc).map(Some).ok_or_else(refuse)
}

impl Commitments {
    pub fn new(region: Text, savings_plans: Vec<SavingsPlan>, reserved_instances: Vec<ReservedInstances>) -> Self {
        Self { format_version: FORMAT_VERSION, region: Some(region), savings_plans, reserved_instances }
    }

    /// An error begins with the field at fault.
    pub fn parse(json: &str) -> Result<Self, String> {
        let explain = |error: serde_path_to_error::Error<serde_json::Error>| {
            // The text was YAML, so a place in this JSON would mislead.
            let whole = error.inner().to_string();
            let problem = whole.rsplit_once(" at line ").map_or(&*whole, |(problem, _)| problem);
            if error.path().iter().next().is_none() {
                problem.to_owned()
            } else {
                format!("{}: {problem}", error.path())
            }
        };
        let parsed: Self =
            serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(json)).map_err(explain)?;
        parsed.validate().map(|()| parsed)
    }

    fn validate(&self) -> Result<(), String> {
        if self.format_version != FORMAT_VERSION {
            return Err(format!(
                "formatVersion: it is {}, and this release reads {FORMAT_VERSION}",
                self.format_version
            ));
        }
        let entries = self.savings_plans.len() + self.reserved_instances.len();
        if entries > MOST_ENTRIES {
            return Err(format!(
                "savingsPlans and reservedInstances: they have {entries} entries, and the limit is {MOST_ENTRIES}"
            ));
        }
        for (index, plan) in self.savings_plans.iter().enumerate() {
            plan.validate().map_err(|problem| format!("savingsPlans[{index}].{problem}"))?;
        }
        for (index, reserved) in self.reserved_instances.iter().enumerate() {
            reserved.validate().map_err(|problem| format!("reservedInstances[{index}].{problem}"))?;
        }
        Ok(())
    }
}

fn check_price(field: &str, price: f64) -> Result<(), String> {
    (0.0..DEAREST)
        .contains(&price)
        .then_some(())
        .ok_or_else(|| format!("{field}: {price} is not a price in dollars an hour"))
}

impl SavingsPlan {
    fn validate(&self) -> Result<(), String> {
        check_price("hourlyCommitment", self.hourly_commitment)?;
        if let Some((name, rate)) = self.rates.iter().find(|(_, rate)| **rate <= 0.0 || **rate >= DEAREST) {
            return Err(format!("rates.{name}: {rate} is not a price in dollars an hour"));
        }
        match (self.r#type, &self.family, self.discount) {
            (PlanType::Instance, None, _) => Err("family: an EC2Instance plan needs one, such as m6i".into()),
            (PlanType::Compute, Some(_), _) => Err("family: a Compute plan covers every family".into()),
            (_, Some(family), _) if family.contains('.') => {
                Err(format!("family: {family} is a type; leave out its size"))
            }
            (.., None) if self.rates.is_empty() => Err("discount: a plan needs one, or rates".into()),
            (.., Some(discount)) if !(0.0..1.0).contains(&discount) => {
                Err(format!("discount: {discount} is not a fraction below 1, like 0.27 for 27%"))
            }
            _ => Ok(()),
        }
    }
}

impl ReservedInstances {
    fn validate(&self) -> Result<(), String> {
        if !self.instance_type.contains('.') {
            return Err(format!(
                "instanceType: {:?} is not a type with its size, like m6i.large",
                self.instance_type.as_str()
            ));
        }
        check_price("hourlyPrice", self.hourly_price)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(yaml: &str) -> Result<Commitments, String> {
        Commitments::parse(&crate::testing::as_json(yaml))
    }

    #[test]
    fn a_fault_is_named_by_its_field() {
        let plan = |fields: &str| format!("{{formatVersion: 1, savingsPlans: [{{{fields}}}]}}");
        let reserved =
            |fields: &str| format!("{{formatVersion: 1, reservedInstances: [{{hourlyPrice: 1, {fields}}}]}}");
        for (yaml, beginning) in [
            ("{savingsPlans: []}".into(), "missing field `formatVersion`"),
            ("{formatVersion: 2}".into(), "formatVersion: it is 2"),
            ("{formatVersion: 1, savingPlans: []}".into(), "savingPlans: unknown field"),
            (plan("type: SageMaker"), "savingsPlans[0].type: unknown variant"),
            (plan("type: Compute, hourlyCommitment: 1"), "savingsPlans[0].discount: a plan needs one"),
            (plan("type: Compute, hourlyCommitment: 1, discount: 27"), "savingsPlans[0].discount: 27 is not"),
            (plan("type: Compute, hourlyCommitment: 1, discount: 27%"), "savingsPlans[0].discount: \"27%\" is not"),
            (plan("type: Compute, hourlyCommitment: -1, discount: 0.2"), "savingsPlans[0].hourlyCommitment: -1"),
            (plan("type: Compute, hourlyCommitment: 1, rates: {a.b: 0}"), "savingsPlans[0].rates.a.b: 0"),
            (plan("type: EC2Instance, hourlyCommitment: 1, discount: 0.2"), "savingsPlans[0].family: an"),
            (reserved("instanceType: m6i, count: 1"), "reservedInstances[0].instanceType"),
            (reserved("instanceType: m6i.large, count: 1.5"), "reservedInstances[0].count"),
            (reserved("instanceType: m6i.large, count: 1, end: soon"), "reservedInstances[0].end: soon"),
        ] {
            let problem = parse(&yaml).unwrap_err();
            assert!(problem.starts_with(beginning) && !problem.contains("line"), "{yaml}: {problem}");
        }
    }

    #[test]
    fn an_end_is_a_date_or_a_time_and_a_list_may_be_blank() {
        for end in ["2027-03-31", "2027-03-31T00:00:00Z", "2027-03-31T02:00:00+02:00", "2027-03-31 00:00"] {
            let entry = format!("{{instanceType: m6i.large, count: 1, hourlyPrice: 1, end: '{end}'}}");
            let parsed = parse(&format!("formatVersion: 1\nsavingsPlans:\nreservedInstances: [{entry}]")).unwrap();
            assert_eq!(parsed.reserved_instances[0].end, "2027-03-31T00:00:00Z".parse().ok(), "{end}");
            assert_eq!(Commitments::parse(&serde_json::to_string(&parsed).unwrap()), Ok(parsed));
        }
    }
}
