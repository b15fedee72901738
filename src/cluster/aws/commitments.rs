//! The account's Savings Plans and Reserved Instances, as far as they can cover this region's Linux nodes.

use std::collections::BTreeMap;

use anyhow::Context;
use aws_sdk_ec2::types::{RecurringChargeFrequency, Scope, Tenancy};
use aws_sdk_savingsplans::types::{
    SavingsPlanRate, SavingsPlanRateFilter, SavingsPlanRateFilterName, SavingsPlanRatePropertyKey, SavingsPlanState,
    SavingsPlanType,
};

use super::{Aws, AwsError, failed, filter, time};
use crate::api::Text;
use crate::catalog::{Commitments, PlanType, ReservedInstances, SavingsPlan};
use crate::format::dollars;

const LINUX: &str = "Linux/UNIX";
const PAGE_SIZE: i32 = 1000;
const SECONDS_AN_HOUR: f64 = 3600.0;

impl Aws {
    /// With a warning for each that is left out.
    pub async fn commitments(&self) -> anyhow::Result<(Commitments, Vec<String>)> {
        let (mut plans, mut reserved, mut warnings) = (Vec::new(), Vec::new(), Vec::new());
        for listed in self.active_plans().await? {
            let id = listed.savings_plan_id().unwrap_or_default();
            match self.savings_plan(&listed).await.with_context(|| format!("Savings Plan {id}"))? {
                Ok(plan) => plans.push(plan),
                Err(why) => warnings.push(format!("Savings Plan {id} is left out: {why}")),
            }
        }
        let request = self.ec2.describe_reserved_instances().filters(filter("state", ["active"]));
        for listed in request.send().await.map_err(failed("ec2:DescribeReservedInstances"))?.reserved_instances() {
            let id = listed.reserved_instances_id().unwrap_or_default();
            match reserved_instances(listed) {
                Ok(entry) => reserved.push(entry),
                Err(why) => warnings.push(format!("Reserved Instances {id} are left out: {why}")),
            }
        }
        if plans.is_empty() && reserved.is_empty() {
            let hint = "another account of the organization may own some that cover it";
            warnings.push(format!("this account owns no commitment for Linux instances in {}; {hint}", self.region));
        }
        Ok((Commitments::new(self.region.as_str().into(), plans, reserved), warnings))
    }

    async fn active_plans(&self) -> Result<Vec<aws_sdk_savingsplans::types::SavingsPlan>, AwsError> {
        let (mut plans, mut token) = (Vec::new(), None);
        loop {
            let request = self.savings_plans.describe_savings_plans().states(SavingsPlanState::Active);
            let request = request.max_results(PAGE_SIZE).set_next_token(token);
            let page = request.send().await.map_err(failed("savingsplans:DescribeSavingsPlans"))?;
            plans.extend(page.savings_plans.unwrap_or_default());
            token = page.next_token.filter(|token| !token.is_empty());
            if token.is_none() {
                return Ok(plans);
            }
        }
    }

    /// The inner error says why the plan cannot cover a node.
    async fn savings_plan(
        &self,
        listed: &aws_sdk_savingsplans::types::SavingsPlan,
    ) -> anyhow::Result<Result<SavingsPlan, String>> {
        let (r#type, family) = match (listed.savings_plan_type(), listed.region()) {
            (Some(SavingsPlanType::Compute), _) => (PlanType::Compute, None),
            (Some(SavingsPlanType::Ec2Instance), Some(region)) if region != self.region => {
                return Ok(Err(format!("it is for {region}")));
            }
            (Some(SavingsPlanType::Ec2Instance), _) => (PlanType::Instance, listed.ec2_instance_family()),
            _ => return Ok(Err("it does not cover EC2".into())),
        };
        let id = listed.savings_plan_id().context("it has no ID")?;
        let rates = self.rates(id).await?;
        if rates.is_empty() {
            return Ok(Err(format!("it has no rate for Linux instances in {}", self.region)));
        }
        Ok(Ok(SavingsPlan {
            id: Some(id.into()),
            r#type,
            family: family.map(Text::from),
            hourly_commitment: listed.commitment().unwrap_or_default().parse().context("its commitment")?,
            discount: None,
            end: listed.end().map(str::parse).transpose().context("its end")?,
            rates,
        }))
    }

    async fn rates(&self, plan: &str) -> Result<BTreeMap<Text, f64>, AwsError> {
        let terms = [
            (SavingsPlanRateFilterName::Region, self.region.as_str()),
            (SavingsPlanRateFilterName::ProductType, "EC2"),
            (SavingsPlanRateFilterName::ProductDescription, LINUX),
            (SavingsPlanRateFilterName::Tenancy, "shared"),
        ];
        let filters = terms.map(|(name, value)| SavingsPlanRateFilter::builder().name(name).values(value).build());
        let (mut rates, mut token) = (BTreeMap::new(), None);
        loop {
            let request = self.savings_plans.describe_savings_plan_rates().savings_plan_id(plan);
            let request = request.set_filters(Some(filters.to_vec())).max_results(PAGE_SIZE).set_next_token(token);
            let page = request.send().await.map_err(failed("savingsplans:DescribeSavingsPlanRates"))?;
            rates.extend(page.search_results().iter().filter_map(instance_rate));
            token = page.next_token.filter(|token| !token.is_empty());
            if token.is_none() {
                return Ok(rates);
            }
        }
    }
}

/// Other rates are for licences, and for capacity reservations that stand unused.
fn instance_rate(rate: &SavingsPlanRate) -> Option<(Text, f64)> {
    let (usage, instance_type) = rate.usage_type()?.split_once(':').unwrap_or((rate.usage_type()?, ""));
    let is_plain = usage.rsplit('-').next() == Some("BoxUsage") && rate.operation() == Some("RunInstances");
    let stated = rate.properties().iter().find(|one| one.name() == Some(&SavingsPlanRatePropertyKey::InstanceType));
    let name = stated.and_then(|property| property.value()).unwrap_or(instance_type);
    let price: f64 = rate.rate()?.parse().ok()?;
    (is_plain && !name.is_empty() && price > 0.0).then(|| (name.into(), price))
}

fn reserved_instances(listed: &aws_sdk_ec2::types::ReservedInstances) -> Result<ReservedInstances, String> {
    let platform = listed.product_description().map_or("", |product| product.as_str());
    if !platform.starts_with(LINUX) {
        return Err(format!("they are for {platform}"));
    } else if let Some(tenancy) = listed.instance_tenancy().filter(|tenancy| **tenancy != Tenancy::Default) {
        return Err(format!("their tenancy is {tenancy}"));
    }
    let hours = listed.duration().filter(|seconds| *seconds > 0).ok_or("they have no term")? as f64 / SECONDS_AN_HOUR;
    let hourly =
        listed.recurring_charges().iter().filter(|one| one.frequency() == Some(&RecurringChargeFrequency::Hourly));
    let recurring: f64 = hourly.filter_map(|charge| charge.amount()).sum();
    let [upfront, by_use] = [listed.fixed_price(), listed.usage_price()].map(|price| f64::from(price.unwrap_or(0.0)));
    Ok(ReservedInstances {
        id: listed.reserved_instances_id().map(Text::from),
        instance_type: listed.instance_type().ok_or("they have no type")?.as_str().into(),
        count: listed.instance_count().and_then(|count| count.try_into().ok()).ok_or("they have no count")?,
        hourly_price: dollars(upfront / hours + recurring + by_use),
        zone: listed.availability_zone().filter(|_| listed.scope() != Some(&Scope::Regional)).map(Text::from),
        end: listed.end().and_then(time),
    })
}
