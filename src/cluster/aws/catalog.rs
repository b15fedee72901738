//! A catalog from the EC2 and Pricing APIs.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use anyhow::Context;
use aws_sdk_ec2::types::{InstanceTypeInfo, LocationType};
use aws_sdk_pricing::types::FilterType;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Aws, AwsError, failed, filter};
use crate::api::{Labels, PlacementStrategy, Quantity, Text, names};
use crate::catalog::{Catalog, FORMAT_VERSION, Gpu, InstanceType};
use crate::snapshot::later;

const VIRTUAL: &str = "Compute Instance";
const METAL: &str = "Compute Instance (bare metal)";
const TYPES_LAST: Duration = Duration::from_hours(12);
const SPOT_LASTS: Duration = Duration::from_hours(1);
const RETRY_AFTER: Duration = Duration::from_mins(10);

/// A catalog with what is known of its freshness.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Priced {
    pub catalog: Catalog,
    types_until: Timestamp,
    spot_until: Timestamp,
    /// Which prices are not current, and why.
    pub warnings: BTreeMap<String, String>,
}

impl Priced {
    pub fn parse(json: &str) -> Option<Self> {
        serde_json::from_str(json).ok().filter(|priced: &Self| priced.catalog.format_version == FORMAT_VERSION)
    }

    pub fn is_fresh(&self, now: Timestamp) -> bool {
        now < self.types_until.min(self.spot_until)
    }

    fn settle(&mut self, part: &str, outcome: Result<(), String>, lasts: Duration, now: Timestamp) -> Timestamp {
        self.warnings.remove(part);
        let wait = if outcome.is_ok() { lasts } else { RETRY_AFTER };
        self.warnings.extend(outcome.err().map(|warning| (part.into(), warning)));
        later(now, wait)
    }
}

impl Aws {
    /// Fetches what is no longer fresh in `known`. Prices that cannot be had stay as they were, with a warning.
    pub async fn catalog(&self, known: Option<Priced>, now: Timestamp) -> Result<Priced, AwsError> {
        let today: Text = now.to_string()[..10].into();
        let known = known.filter(|known| known.catalog.region == *self.region);
        let is_known = known.is_some();
        let mut priced = known.unwrap_or_else(|| Priced {
            catalog: Catalog::built_in_for(&self.region, Labels::new()).unwrap_or_else(Catalog::built_in),
            types_until: now,
            spot_until: now,
            warnings: BTreeMap::new(),
        });
        if now >= priced.types_until {
            let (shapes, prices, dedicated, bands) = tokio::join!(
                self.shapes(),
                self.on_demand_prices(&[("Shared", VIRTUAL), ("Dedicated", METAL)]),
                self.on_demand_prices(&[("Dedicated", VIRTUAL)]),
                self.interruption_bands()
            );
            let source = format!("those of {} as of {}", priced.catalog.region, priced.catalog.prices_as_of);
            let outcome = match shapes {
                Ok((zones, types)) => {
                    reshape(&mut priced.catalog, &self.region, zones, types);
                    prices
                        .map_err(|error| error.to_string())
                        .and_then(|prices| price(&mut priced.catalog, &prices, &today))
                }
                Err(error) if is_known => Err(error.to_string()),
                Err(error) => return Err(error),
            };
            if let Ok(prices) = dedicated {
                priced
                    .catalog
                    .instance_types
                    .iter_mut()
                    .for_each(|kind| kind.dedicated = prices.get(&kind.name).copied());
            }
            match bands {
                Ok(bands) => {
                    let types = priced.catalog.instance_types.iter_mut();
                    types.for_each(|kind| kind.spot_interruption_band = bands.get(&kind.name).copied());
                }
                Err(why) => {
                    tracing::info!("the Spot Advisor's feed cannot be read, which plans can do without: {why:#}")
                }
            }
            let outcome = outcome.map_err(|why| format!("on-demand prices are the last known, {source}: {why}"));
            (priced.types_until, priced.spot_until) = (priced.settle("onDemand", outcome, TYPES_LAST, now), now);
        }
        if now >= priced.spot_until {
            let outcome = self.spot_prices().await.map(|mut prices| {
                priced
                    .catalog
                    .instance_types
                    .iter_mut()
                    .for_each(|kind| kind.spot = prices.remove(&kind.name).unwrap_or_default());
                priced.catalog.spot_prices_as_of = Some(today);
            });
            let outcome = outcome
                .map_err(|why| format!("spot prices are the last known, and spot is not used where none is: {why}"));
            priced.spot_until = priced.settle("spot", outcome, SPOT_LASTS, now);
        }
        Ok(priced)
    }

    async fn shapes(&self) -> Result<(Labels, Vec<InstanceType>), AwsError> {
        let zones =
            self.ec2.describe_availability_zones().send().await.map_err(failed("ec2:DescribeAvailabilityZones"))?;
        let zones = zones
            .availability_zones()
            .iter()
            .filter_map(|zone| Some((zone.zone_name()?.into(), zone.zone_id()?.into())));
        let mut offered: BTreeMap<Text, Vec<Text>> = BTreeMap::new();
        let request = self.ec2.describe_instance_type_offerings().location_type(LocationType::AvailabilityZone);
        let mut offerings = request.into_paginator().page_size(1000).items().send();
        while let Some(offering) = offerings.try_next().await.map_err(failed("ec2:DescribeInstanceTypeOfferings"))? {
            if let Some((name, zone)) = offering.instance_type().zip(offering.location()) {
                offered.entry(name.as_str().into()).or_default().push(zone.into());
            }
        }
        let request = self.ec2.describe_instance_types().filters(filter("supported-virtualization-type", ["hvm"]));
        let (mut infos, mut types) = (request.into_paginator().page_size(100).items().send(), Vec::new());
        while let Some(info) = infos.try_next().await.map_err(failed("ec2:DescribeInstanceTypes"))? {
            if let Some(kind) = shape(&info)
                && let Some(mut zones) = offered.remove(&kind.name)
            {
                zones.sort();
                types.push(InstanceType { zones, ..kind });
            }
        }
        types.sort_by(|a, b| a.name.cmp(&b.name));
        Ok((zones.collect(), types))
    }

    /// For these tenancies and product families.
    async fn on_demand_prices(&self, products: &[(&str, &str)]) -> anyhow::Result<BTreeMap<Text, f64>> {
        let pricing = self.pricing.as_ref().context("the region's partition has no Pricing API; pass a --catalog")?;
        let mut prices = BTreeMap::new();
        for &(tenancy, family) in products {
            let terms = [
                ("regionCode", self.region.as_str()),
                ("serviceCode", "AmazonEC2"),
                ("preInstalledSw", "NA"),
                ("operatingSystem", "Linux"),
                ("capacitystatus", "Used"),
                ("marketoption", "OnDemand"),
                ("tenancy", tenancy),
                ("productFamily", family),
            ];
            let term = |(field, value): (&str, &str)| {
                aws_sdk_pricing::types::Filter::builder()
                    .r#type(FilterType::TermMatch)
                    .field(field)
                    .value(value)
                    .build()
                    .ok()
            };
            let request = pricing
                .get_products()
                .service_code("AmazonEC2")
                .set_filters(Some(terms.into_iter().filter_map(term).collect()));
            let mut products = request.into_paginator().page_size(100).items().send();
            while let Some(product) = products.try_next().await.map_err(failed("pricing:GetProducts"))? {
                prices.extend(hourly_price(&product));
            }
        }
        Ok(prices)
    }

    async fn spot_prices(&self) -> Result<BTreeMap<Text, BTreeMap<Text, f64>>, AwsError> {
        let request = self.ec2.describe_spot_price_history().start_time(SystemTime::now().into());
        let request = request.product_descriptions("Linux/UNIX").product_descriptions("Linux/UNIX (Amazon VPC)");
        let (mut history, mut prices) =
            (request.into_paginator().page_size(1000).items().send(), BTreeMap::<Text, BTreeMap<Text, f64>>::new());
        while let Some(entry) = history.try_next().await.map_err(failed("ec2:DescribeSpotPriceHistory"))? {
            let price =
                entry.spot_price().and_then(|price| price.parse().ok()).filter(|price| (0.0..1e6).contains(price));
            if let Some(((name, zone), price)) = entry.instance_type().zip(entry.availability_zone()).zip(price) {
                prices.entry(name.as_str().into()).or_default().entry(zone.into()).or_insert(price);
            }
        }
        Ok(prices)
    }
}

/// New shapes under the prices known so far.
fn reshape(catalog: &mut Catalog, region: &str, zones: Labels, mut types: Vec<InstanceType>) {
    for kind in &mut types {
        if let Some(old) = catalog.position(&kind.name).map(|position| &catalog.instance_types[position]) {
            (kind.on_demand, kind.spot_interruption_band) = (old.on_demand, old.spot_interruption_band);
            kind.dedicated = old.dedicated;
            kind.spot = old
                .spot
                .iter()
                .filter(|(zone, _)| zones.contains_key(*zone))
                .map(|(zone, price)| (zone.clone(), *price))
                .collect();
        }
    }
    (catalog.region, catalog.zones, catalog.instance_types) = (region.into(), zones, types);
}

fn price(catalog: &mut Catalog, prices: &BTreeMap<Text, f64>, today: &Text) -> Result<(), String> {
    if prices.is_empty() {
        return Err(format!("the Pricing API has no price for {}", catalog.region));
    }
    catalog.instance_types.iter_mut().for_each(|kind| kind.on_demand = prices.get(&kind.name).copied());
    catalog.prices_as_of = today.clone();
    Ok(())
}

fn hourly_price(product: &str) -> Option<(Text, f64)> {
    let product: Value = serde_json::from_str(product).ok()?;
    let terms = product["terms"]["OnDemand"].as_object()?.values();
    let units = terms
        .filter_map(|term| term["priceDimensions"].as_object())
        .flat_map(|dimensions| dimensions.values())
        .map(|each| &each["pricePerUnit"]);
    let price = units
        .filter_map(|unit| unit["USD"].as_str().or(unit["CNY"].as_str())?.parse().ok())
        .find(|price| *price > 0.0)?;
    Some((product["product"]["attributes"]["instanceType"].as_str()?.into(), price))
}

fn kebab(name: &str) -> Text {
    name.to_lowercase().replace(' ', "-").into()
}

fn count<T: TryFrom<i64> + Default>(value: Option<impl Into<i64>>) -> T {
    value.and_then(|value| value.into().try_into().ok()).unwrap_or_default()
}

fn shape(info: &InstanceTypeInfo) -> Option<InstanceType> {
    let (processor, network) = (info.processor_info()?, info.network_info()?);
    let arch = processor.supported_architectures().iter().find_map(|arch| match arch.as_str() {
        "x86_64" => Some("amd64"),
        "arm64" => Some("arm64"),
        _ => None,
    });
    let default_card =
        network.network_cards().iter().find(|card| card.network_card_index() == network.default_network_card_index());
    let storage = info
        .instance_storage_info()
        .filter(|storage| storage.nvme_support().is_some_and(|nvme| nvme.as_str() != "unsupported"));
    let gpu = match info.gpu_info().map(|info| info.gpus()) {
        Some([gpu]) => Some(Gpu {
            manufacturer: kebab(gpu.manufacturer().unwrap_or_default()),
            name: kebab(gpu.name().unwrap_or_default()),
            count: count(gpu.count()),
            memory_mib: count(gpu.memory_info().and_then(|memory| memory.size_in_mib())),
        }),
        _ => None,
    };
    let ebs = info.ebs_info();
    let strategies = info.placement_group_info().into_iter().flat_map(|groups| groups.supported_strategies());
    let mut kind = InstanceType {
        name: info.instance_type()?.as_str().into(),
        arch: arch?.into(),
        vcpus: count(info.v_cpu_info()?.default_v_cpus()),
        memory_mib: count(info.memory_info()?.size_in_mib()),
        enis: count(
            default_card.and_then(|card| card.maximum_network_interfaces()).or(network.maximum_network_interfaces()),
        ),
        ipv4_per_eni: count(network.ipv4_addresses_per_interface()),
        // Where EC2 does not say, the limit of most Nitro types is assumed.
        ebs_attachments: count(ebs.and_then(|ebs| ebs.maximum_ebs_attachments()).or(Some(27))),
        ebs_attachments_shared: ebs
            .and_then(|ebs| ebs.attachment_limit_type())
            .is_none_or(|limit| limit.as_str() == "shared"),
        local_nvme_gb: count(storage.and_then(|storage| storage.total_size_in_gb())),
        hypervisor: info.hypervisor().map(|hypervisor| hypervisor.as_str().into()),
        cpu_manufacturer: processor.manufacturer().map(kebab),
        gpu,
        placement_strategies: strategies.filter_map(|strategy| PlacementStrategy::parse(strategy.as_str())).collect(),
        ..InstanceType::default()
    };
    let neuron = info.neuron_info().and_then(|neuron| neuron.neuron_devices().first());
    let devices: i64 = count(neuron.and_then(|device| device.count()));
    let cores: i64 = count(neuron.and_then(|device| device.core_info()?.count()));
    let efa = count(network.efa_info().and_then(|efa| efa.maximum_efa_interfaces()));
    let resources = [(names::NEURON, devices), ("aws.amazon.com/neuroncore", devices * cores), (names::EFA, efa)];
    kind.resources = resources
        .into_iter()
        .filter(|(_, amount)| *amount > 0)
        .map(|(name, amount)| (name.into(), Quantity::of(name, amount)))
        .collect();

    let optimized = ebs.filter(|ebs| ebs.ebs_optimized_support().is_some_and(|support| support.as_str() == "default"));
    let bandwidth: f64 = network.network_cards().iter().filter_map(|card| card.baseline_bandwidth_in_gbps()).sum();
    let facts = [
        ("encryption-in-transit-supported", network.encryption_in_transit_supported().map(|flag| flag.to_string())),
        (
            "cpu-sustained-clock-speed-mhz",
            processor.sustained_clock_speed_in_ghz().map(|ghz| (ghz * 1000.0).round().to_string()),
        ),
        (
            "ebs-bandwidth",
            optimized
                .and_then(|ebs| ebs.ebs_optimized_info()?.maximum_bandwidth_in_mbps())
                .map(|mbps| mbps.to_string()),
        ),
        ("network-bandwidth", (bandwidth > 0.0).then(|| (bandwidth * 1000.0).round().to_string())),
        ("accelerator-name", neuron.and_then(|device| device.name()).map(|name| kebab(name).to_string())),
    ];
    kind.labels = facts
        .into_iter()
        .filter_map(|(fact, value)| Some((format!("karpenter.k8s.aws/instance-{fact}").into(), value?.into())))
        .collect();
    let has_enclaves = info.nitro_enclaves_support().is_some_and(|support| support.as_str() == "supported");
    kind.labels.insert(names::NITRO_SANDBOX.into(), has_enclaves.to_string().into());
    kind.count_fractional_gpu();
    (kind.vcpus > 0 && kind.memory_mib > 0).then_some(kind)
}

#[cfg(test)]
mod tests {
    use aws_sdk_ec2::types::*;

    use super::*;

    #[test]
    fn a_type_gets_karpenters_labels_and_its_slice_of_a_gpu() {
        let card = NetworkCardInfo::builder().baseline_bandwidth_in_gbps(1.5).build();
        let throughput = EbsOptimizedInfo::builder().maximum_bandwidth_in_mbps(3750).build();
        let gpu = GpuDeviceInfo::builder().manufacturer("NVIDIA").name("L4").count(0).build();
        let info = InstanceTypeInfo::builder()
            .instance_type("g6f.large".into())
            .v_cpu_info(VCpuInfo::builder().default_v_cpus(2).build())
            .memory_info(MemoryInfo::builder().size_in_mib(8192).build())
            .processor_info(
                ProcessorInfo::builder()
                    .supported_architectures("x86_64".into())
                    .sustained_clock_speed_in_ghz(3.4)
                    .build(),
            )
            .network_info(NetworkInfo::builder().encryption_in_transit_supported(true).network_cards(card).build())
            .ebs_info(EbsInfo::builder().ebs_optimized_support("default".into()).ebs_optimized_info(throughput).build())
            .nitro_enclaves_support("supported".into())
            .gpu_info(GpuInfo::builder().gpus(gpu).build());
        let labels = shape(&info.build()).unwrap().node_labels();
        for (key, value) in [
            ("nitro-sandbox", "true"),
            ("instance-encryption-in-transit-supported", "true"),
            ("instance-cpu-sustained-clock-speed-mhz", "3400"),
            ("instance-network-bandwidth", "1500"),
            ("instance-ebs-bandwidth", "3750"),
            ("instance-gpu-count", "1"),
        ] {
            assert_eq!(labels[format!("karpenter.k8s.aws/{key}").as_str()], value, "{key}");
        }
    }
}
