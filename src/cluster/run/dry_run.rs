//! `optimize --dry-run`: the first cycles of a real run, with no Lease, and with their actions listed and not taken.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use super::Runner;
use crate::cluster::kube::Fence;
use crate::cluster::observe::{Cache, Observer, Services, current_catalog};
use crate::control::{Chain, Controller, Outcome, Proposal, Report, Seen, Subject};
use crate::snapshot::built_in_catalog;

const LONGEST_SLEEP: Duration = Duration::from_secs(1);

pub async fn dry_run(runner: &Runner) -> anyhow::Result<Proposal> {
    let mut services: Services = runner.services.clone();
    // Reading a message would hide it from the run that is to act on it.
    services.cluster.interruption_queue = None;
    let cache = Cache::list(&services.kube).await?;
    let mut warnings = Vec::new();
    if services.catalog.is_none() {
        let (catalog, doubts) = current_catalog(&services.store, || cache.read(built_in_catalog)).await;
        (services.catalog, warnings) = (Some(catalog.into()), doubts);
    }
    // A reader may well lack the right to see dovetail's own state.
    let state = services.store.state().await.unwrap_or_default();
    let mut controller = Controller::new(runner.settings.control.clone(), state);
    let observer = Observer::start(services, cache.clone(), Fence::always_closed());
    let (mut chains, mut proposal, mut unlisted) = (Vec::<Chain>::new(), None::<Proposal>, None);
    loop {
        let (now, mut observed) = (Timestamp::now(), observer.observe());
        if let Some(why) = observed.readings.fleet.failure() {
            unlisted = Some(format!("the actions leave out whatever depends on the running instances: {why}"));
            observed.readings.fleet = Seen::At(now, Arc::default());
        }
        let world = controller.observe(observed, now)?;
        world.obstacle().map_or(Ok(()), Err)?;
        let reconciled = controller.reconcile(&world, proposal.as_ref(), true);
        observer.inquire(reconciled.inquiries);
        // A class is ready only once its instance profile exists. All else stays in flight, and so is listed once.
        for chain in reconciled.chains.iter().filter(|chain| matches!(chain.subject, Subject::Profile(_))) {
            controller.absorb(Report { chain: chain.clone(), outcomes: vec![Outcome::Done] }, now);
            cache.wake.notify_one();
        }
        chains.extend(reconciled.chains);
        if let Some(mut proposal) = proposal {
            let mut actions = Vec::new();
            let all = chains
                .iter()
                .flat_map(|chain| &chain.actions)
                .flat_map(|action| [Some(action.clone()), action.ensuing_launch()]);
            for action in all.flatten().map(|action| action.describe()) {
                // Many claims share one launch template.
                if !actions.contains(&action) {
                    actions.push(action);
                }
            }
            proposal.plan.actions = Some(actions);
            proposal.plan.warnings.extend(warnings.into_iter().chain(unlisted));
            return Ok(proposal);
        }
        match reconciled.solve {
            Some(order) => {
                let plan = tokio::task::block_in_place(|| (runner.settings.solver)(&order.basis, &order.options))?;
                proposal = Some(order.answered(plan));
            }
            None => _ = tokio::time::timeout(LONGEST_SLEEP, cache.wake.notified()).await,
        }
    }
}
