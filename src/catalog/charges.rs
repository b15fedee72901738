//! What a node costs beside its instance, at the prices of us-east-1.

use super::InstanceType;
use crate::api::{Ebs, GI};

pub const HOURS_A_MONTH: f64 = 730.0;
/// Dollars an hour for a public IPv4 address.
pub const PUBLIC_ADDRESS: f64 = 0.005;

/// What comes with every gp3 volume.
const FREE_IOPS: i64 = 3_000;
const FREE_THROUGHPUT: i64 = 125;

/// Dollars a month.
#[derive(Default)]
struct VolumeRates {
    gib: f64,
    iops: f64,
    free_iops: i64,
    throughput: f64,
}

impl VolumeRates {
    /// A mapping that names no type gets its image's, which is gp3 for those of EKS.
    fn of(volume_type: &str) -> Self {
        match volume_type {
            "gp2" => Self { gib: 0.10, ..Self::default() },
            "io1" | "io2" => Self { gib: 0.125, iops: 0.065, ..Self::default() },
            "st1" => Self { gib: 0.045, ..Self::default() },
            "sc1" => Self { gib: 0.015, ..Self::default() },
            "standard" => Self { gib: 0.05, ..Self::default() },
            _ => Self { gib: 0.08, iops: 0.005, free_iops: FREE_IOPS, throughput: 0.04 },
        }
    }
}

/// Dollars an hour. `unstated` is its size in GiB if the mapping gives none.
pub fn disk_price(ebs: &Ebs, unstated: i64) -> f64 {
    let rates = VolumeRates::of(&ebs.volume_type);
    let gib = ebs.volume_size.map_or(unstated as f64, |size| (size.units().max(0) as f64 / GI as f64).ceil());
    let iops = ebs.iops.map_or(0, |iops| iops.0.saturating_sub(rates.free_iops)).max(0);
    let throughput = ebs.throughput.map_or(0, |throughput| throughput.0.saturating_sub(FREE_THROUGHPUT)).max(0);
    (gib * rates.gib + iops as f64 * rates.iops + throughput as f64 * rates.throughput) / HOURS_A_MONTH
}

/// The cpu that a burstable type's price includes, and what more costs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Burst {
    /// In millicores.
    pub baseline: i64,
    /// Dollars for a vCPU-hour.
    rate: f64,
}

impl Burst {
    /// Dollars an hour for the CPU credits of a node whose pods request so much.
    pub fn price(self, millicores: i64) -> f64 {
        (millicores - self.baseline).max(0) as f64 / 1000.0 * self.rate
    }
}

impl InstanceType {
    pub fn burst(&self) -> Option<Burst> {
        let is_early = self.is_burstable().then(|| self.generation() <= 2)?;
        let baseline = match (self.size(), is_early) {
            ("nano", true) => 50,
            ("micro", true) | ("nano", false) => 100,
            ("small", true) | ("micro", false) => 200,
            ("small" | "medium", _) => 400,
            ("large", _) => 600,
            ("xlarge", true) => 900,
            (_, true) => 1_360,
            (_, false) => 400 * i64::from(self.vcpus),
        };
        Some(Burst { baseline, rate: if self.arch == "arm64" { 0.04 } else { 0.05 } })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::catalog::Catalog;

    #[test]
    fn a_disk_costs_its_size_and_what_is_provisioned_beyond_the_free_part() {
        for (ebs, monthly) in [
            ("{}", 1.6),
            ("{volumeSize: 100G, volumeType: gp2}", 9.4),
            ("{volumeSize: 100Gi, volumeType: gp3, iops: 3000, throughput: 125}", 8.0),
            ("{volumeSize: 100Gi, volumeType: gp3, iops: 5000, throughput: 225}", 22.0),
            ("{volumeSize: 100Gi, volumeType: io2, iops: 1000}", 77.5),
        ] {
            let disk: Ebs = serde_json::from_str(&crate::testing::as_json(ebs)).unwrap();
            assert!((disk_price(&disk, 20) * HOURS_A_MONTH - monthly).abs() < 1e-9, "{ebs}");
        }
    }

    #[test]
    fn a_t3_large_is_as_dear_as_an_m5_large_at_the_load_that_aws_publishes() {
        let catalog = Catalog::built_in();
        let [t3, m5] = ["t3.large", "m5.large"].map(|name| &catalog.instance_types[catalog.position(name).unwrap()]);
        let (burst, margin) = (t3.burst().unwrap(), m5.on_demand.unwrap() - t3.on_demand.unwrap());
        assert!(burst.price(600) == 0.0 && burst.price(840) < margin && burst.price(870) > margin);
        assert_eq!(m5.burst(), None);
    }
}
