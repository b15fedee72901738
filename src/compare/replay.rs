//! Plays a seeded script through each strategy, carrying out its plans on a cluster in memory.

use std::sync::Arc;

use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde::Serialize;

use super::stage::{Run, Stage};
use super::{bill_saving, saving, week};
use crate::answer::Study;
use crate::api::{Objects, Workload};
use crate::format::Strategy;

pub const HOURS_A_DAY: usize = 24;
/// The services are a sample of the input's, so that a day takes seconds.
const SAMPLED_PODS: i64 = 400;
/// Consolidation steps an hour. Karpenter's remove fewer nodes each, so it may take more.
const OWN_STEPS: usize = 2;
const KARPENTER_STEPS: usize = 20;
/// The fleet that is to settle has grown in so many batches, and then lost this share of its pods.
const BATCHES: usize = 10;
const SHRINKAGE: f64 = 0.4;
const MOST_STEPS_TO_SETTLE: usize = 500;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Script {
    /// Pods arrive in one small batch an hour and stay. Nothing is consolidated
    #[value(name = "small-batches")]
    Arrivals,
    /// Each service swells and shrinks with the day, and both sides consolidate
    #[value(name = "arrivals-and-departures")]
    Day,
    /// Seven such days, with spot, its interruptions and a Savings Plan
    Week,
    /// A fleet that has lost two pods in five is consolidated until it rests
    Settle,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Replay {
    pub name: &'static str,
    pub saving: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bill_saving: Option<f64>,
    pub greedy: Run,
    pub optimal: Run,
}

/// A Deployment with its replicas, hour by hour through a day.
pub struct Service {
    pub workload: Arc<Workload>,
    pub replicas: Vec<usize>,
}

impl Script {
    pub fn name(self) -> &'static str {
        match self {
            Self::Arrivals => "small-batches",
            Self::Day => "arrivals-and-departures",
            Self::Week => "week",
            Self::Settle => "settle",
        }
    }

    fn replicas(self, peak: usize, rng: &mut ChaCha8Rng) -> Vec<usize> {
        const MEAN_LOAD: f64 = 0.7;
        const MOST_HOURS_OFF_NOON: f64 = 2.0;
        let arrivals: Vec<usize> = (0..peak).map(|_| rng.random_range(0..HOURS_A_DAY)).collect();
        let shift = rng.random_range(-MOST_HOURS_OFF_NOON..MOST_HOURS_OFF_NOON);
        let load = |hour: usize| {
            let angle = (hour as f64 + shift) / HOURS_A_DAY as f64 * std::f64::consts::TAU;
            MEAN_LOAD - (1.0 - MEAN_LOAD) * angle.cos()
        };
        let at = |hour: usize| match self {
            Self::Arrivals => arrivals.iter().filter(|arrival| **arrival <= hour).count(),
            Self::Day | Self::Week => (peak as f64 * load(hour)).ceil() as usize,
            Self::Settle => (peak * (hour + 1)).div_ceil(BATCHES).min(peak),
        };
        (0..HOURS_A_DAY).map(at).collect()
    }

    fn services(self, cluster: &mut Objects, rng: &mut ChaCha8Rng) -> Vec<Service> {
        let mut workloads: Vec<Arc<Workload>> = std::mem::take(&mut cluster.deployments).into_values().collect();
        cluster.stateful_sets.clear();
        workloads.shuffle(rng);
        let (mut room, mut services) = (SAMPLED_PODS, Vec::new());
        for workload in workloads {
            let peak = workload.spec.replicas.map_or(1, |count| count.0);
            if self == Self::Settle || peak <= room.min(SAMPLED_PODS / 5) {
                room -= peak;
                services.push(Service { workload, replicas: self.replicas(peak as usize, rng) });
            }
        }
        services
    }
}

impl Study<'_> {
    pub fn replay(&self, script: Script, input: &Objects) -> anyhow::Result<Replay> {
        let (mut rng, mut cluster) = (ChaCha8Rng::seed_from_u64(self.options.seed), input.clone());
        let mut services = script.services(&mut cluster, &mut rng);
        let mut stage = Stage::new(self.clone(), cluster);
        match script {
            Script::Week => week::prepare(&mut stage, &mut services)?,
            Script::Settle => grow_and_shrink(&mut stage, &services, &mut rng)?,
            Script::Arrivals | Script::Day => {}
        }
        let [greedy, optimal] =
            [Strategy::Greedy, Strategy::Optimal].map(|strategy| play(script, stage.begun_by(strategy), &services));
        let (greedy, optimal) = (greedy?, optimal?);
        let (saving, bill_saving) = (saving(greedy.dollars, optimal.dollars), bill_saving(greedy.bill, optimal.bill));
        Ok(Replay { name: script.name(), saving, bill_saving, greedy, optimal })
    }
}

fn grow_and_shrink(stage: &mut Stage<'_>, services: &[Service], rng: &mut ChaCha8Rng) -> anyhow::Result<()> {
    for batch in 0..BATCHES {
        stage.scale(services, batch);
        stage.provision()?;
    }
    stage.cluster.pods.retain(|_, _| !rng.random_bool(SHRINKAGE));
    Ok(())
}

fn play(script: Script, mut stage: Stage<'_>, services: &[Service]) -> anyhow::Result<Run> {
    let hourly = if stage.strategy() == Strategy::Greedy { KARPENTER_STEPS } else { OWN_STEPS };
    let (hours, steps) = match script {
        Script::Arrivals => (HOURS_A_DAY, 0),
        Script::Day => (HOURS_A_DAY, hourly),
        Script::Week => (week::DAYS * HOURS_A_DAY, hourly),
        Script::Settle => (1, MOST_STEPS_TO_SETTLE),
    };
    for hour in 0..hours {
        if script == Script::Week {
            week::interrupt(&mut stage, hour)?;
        }
        if script != Script::Settle {
            stage.scale(services, hour % HOURS_A_DAY);
            stage.provision()?;
        }
        stage.consolidate(steps)?;
        stage.pay_an_hour()?;
    }
    Ok(stage.run)
}
