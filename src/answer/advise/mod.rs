//! Ranks changes by what a verified plan saves once each is made.

mod fleet;
mod workloads;

use std::time::Duration;

use super::Study;
use super::rest::Rested;
use crate::api::{Objects, Text};
use crate::catalog::Commitments;
use crate::format::{Advice, Advised, FORMAT_VERSION, HOURS_A_MONTH, Options, Strategy, dollars};
use crate::render::counted;

/// The first plans, and all of those for changes, together.
const TIME_TO_REST: Duration = Duration::from_secs(6);
const TIME_FOR_CHANGES: Duration = Duration::from_secs(18);
const PLANS_TO_REST: usize = 3;
const LEAST_TIME_FOR_ONE: Duration = Duration::from_millis(600);
const MOST_TIME_FOR_ONE: Duration = Duration::from_secs(2);
const ROUGH_GAP: f64 = 0.01;
/// Dollars an hour, and a share of the bill. Less could be the search's luck.
const LEAST_SAVING: f64 = 0.001;
const LEAST_SHARE: f64 = 0.003;

/// What a change is made to.
struct Scenario {
    objects: Objects,
    commitments: Option<Commitments>,
}

struct Candidate<'a> {
    object: Text,
    message: String,
    risk: &'static str,
    /// A guess at its saving, which decides what is tried while there is time.
    promise: f64,
    /// It is not worth a word unless it saves more.
    threshold: f64,
    change: Box<dyn Fn(&mut Scenario) + 'a>,
}

impl<'a> Candidate<'a> {
    fn new(
        object: String,
        message: String,
        risk: &'static str,
        promise: f64,
        change: impl Fn(&mut Scenario) + 'a,
    ) -> Self {
        Self { object: object.into(), message, risk, promise, threshold: 0.0, change: Box::new(change) }
    }
}

/// `trying` hears of each change: its number, how many there are, and its object.
pub fn advise(study: &Study<'_>, cluster: &Objects, trying: impl Fn(usize, usize, &str)) -> anyhow::Result<Advised> {
    let (mut study, cluster) = study.detach(cluster);
    let (limit, gap) = (study.time_limit, study.options.gap.max(ROUGH_GAP));
    study.options = Options { gap, consolidate: true, strategy: Strategy::Optimal, ..study.options };
    study.time_limit = limit.min(TIME_TO_REST / PLANS_TO_REST as u32);
    let rested = study.rest(cluster, Some(PLANS_TO_REST))?;
    let mut candidates: Vec<_> =
        workloads::candidates(&rested).into_iter().chain(fleet::candidates(&study, &rested)).collect();
    candidates.sort_by(|a, b| b.promise.total_cmp(&a.promise));

    let (mut advice, mut left, mut warnings) = (Vec::new(), TIME_FOR_CHANGES, rested.warnings.clone());
    for (index, candidate) in candidates.iter().enumerate() {
        let untried = candidates.len() - index;
        if left < LEAST_TIME_FOR_ONE {
            warnings.push(format!("there was no time to try {}, the least promising", counted(untried, "change")));
            break;
        }
        trying(index + 1, candidates.len(), &candidate.object);
        let time = (left / untried as u32).clamp(LEAST_TIME_FOR_ONE, MOST_TIME_FOR_ONE).min(limit);
        let (saving, took) = try_out(&study, &rested, candidate, time)?;
        left = left.saturating_sub(took);
        if saving >= LEAST_SAVING.max(LEAST_SHARE * rested.figures.hourly_bill).max(candidate.threshold) {
            let (object, message, risk) = (candidate.object.clone(), candidate.message.clone(), candidate.risk.into());
            advice.push(Advice {
                object,
                hourly_saving: saving,
                monthly_saving: dollars(saving * HOURS_A_MONTH),
                message,
                risk,
            });
        }
    }
    advice.sort_by(|a, b| b.hourly_saving.total_cmp(&a.hourly_saving));
    warnings.sort();
    warnings.dedup();
    let (region, prices_as_of) = (study.catalog.region.clone(), study.catalog.prices_as_of.clone());
    Ok(Advised {
        format_version: FORMAT_VERSION,
        hourly_bill: rested.figures.hourly_bill,
        region,
        prices_as_of,
        advice,
        warnings,
    })
}

/// Returns the saving, and how long the plan took. A change that strands a pod saves nothing.
fn try_out(
    study: &Study<'_>,
    rested: &Rested,
    candidate: &Candidate<'_>,
    time: Duration,
) -> anyhow::Result<(f64, Duration)> {
    let mut scenario = Scenario { objects: rested.objects.shallow_copy(), commitments: study.commitments.clone() };
    (candidate.change)(&mut scenario);
    let study = Study { commitments: scenario.commitments, time_limit: time, ..study.clone() };
    let plan = study.plan(&study.observe(&scenario.objects)?, &study.options)?;
    let is_whole = plan.unschedulable.len() <= rested.figures.unschedulable;
    let saving = if is_whole { dollars(rested.figures.hourly_bill - plan.total()) } else { 0.0 };
    Ok((saving, Duration::from_secs_f64(plan.solve_seconds)))
}
