//! The controller's decisions: observed state in, typed actions out.
//!
//! Nothing here reads a clock or the network, so the simulator runs the very code that acts on a cluster. All that must
//! outlast a crash is in the API server and in EC2's tags, and every action is safe to repeat.

mod action;
mod admission;
mod backoff;
mod beside;
mod breaker;
mod buffers;
mod check;
mod classes;
mod conditions;
mod config;
mod controller;
mod decision;
mod departure;
mod drain;
mod events;
mod fleet;
mod garbage;
mod interruption;
mod kubelet_settings;
mod landing;
mod launch;
mod leftovers;
mod lifecycle;
mod mime;
mod nomination;
mod order;
mod pacing;
mod patch;
mod provisioning;
mod recent;
mod registration;
mod release;
mod reply;
mod stage;
mod status;
mod steering;
mod steps;
mod successors;
mod surge;
mod template;
mod termination;
mod trial;
mod user_data;
mod validation;
mod waves;
mod world;

pub use action::{Action, Chain, Event, EventReason, EvictionCause, Mark, Outcome, Ref, Report, Subject, Tone};
pub use backoff::State;
pub use buffers::source_of;
pub use config::{Config, Scope};
pub use controller::Controller;
pub use fleet::{Fleet, Instance, InstanceState, StateReason, check_identity, cluster_tag, cluster_tags, instance_id};
pub use leftovers::{Inventory, Profile};
pub use pacing::{Proposal, SolveOrder};
pub use patch::{MergePatch, stamp};
pub use release::{Extent, ask_for_hashes, release};
pub use reply::{Concern, LaunchReply, Launched};
pub use template::TemplateSpec;
pub use user_data::Bootstrap;
pub use world::{
    ClassVersion, Committed, Inquiries, Message, Notice, Observed, Owner, Readings, Resolved, Seen, World,
};
#[cfg(test)]
pub use {action::NodeEdit, check::check};

use admission::Admitted;
use decision::{Cycle, Decision, Draft};
use recent::Recent;

/// What to do now. It runs without a plan too, so that warnings, registration and termination never wait for a solve.
fn decide(world: &World, proposal: Option<&Proposal>, recent: &Recent, config: &Config) -> Decision {
    let (cycle, mut draft) = (Cycle::new(world, recent, config), Draft::new(world, recent));
    buffers::inquire(&cycle, &mut draft);
    match config.scope {
        Scope::Observe => {}
        Scope::Consolidate => consolidate(&cycle, proposal, &mut draft),
        Scope::Full => provision(&cycle, proposal, &mut draft),
    }
    draft.finish()
}

fn consolidate(cycle: &Cycle<'_>, proposal: Option<&Proposal>, draft: &mut Draft<'_>) {
    events::follow_up(cycle, draft);
    if !cycle.world.knows_nodes_and_pods() {
        return;
    }
    draft.state().precedents.clone_from(&cycle.snapshot.market.precedents);
    beside::warn_pools(cycle, draft);
    beside::follow_launches(cycle, draft);
    beside::tidy(cycle, draft);
    landing::land(cycle, draft);
    successors::follow(cycle, draft);
    surge::follow(cycle, draft);
    breaker::watch(cycle, draft);
    if let Some(mut admitted) = proposal.and_then(|proposal| admission::admit(cycle, proposal, draft)) {
        beside::leave_provisioning(cycle.snapshot, &mut admitted);
        carry_out(cycle, &admitted, draft);
    }
    breaker::announce(cycle, draft);
}

fn carry_out(cycle: &Cycle<'_>, admitted: &Admitted<'_>, draft: &mut Draft<'_>) {
    steps::advance(cycle, admitted, draft);
    provisioning::create_claims(cycle, admitted, draft);
    nomination::update(cycle, admitted, draft);
    waves::advance(cycle, admitted, draft);
    events::explain_kept(cycle, admitted, draft);
}

fn provision(cycle: &Cycle<'_>, proposal: Option<&Proposal>, draft: &mut Draft<'_>) {
    let world = cycle.world;
    draft.decision.inquiries.aws = true;
    garbage::inquire(cycle, draft);
    classes::inquire(cycle, draft);
    if world.is_foreign() || world.rival_claim.is_some() {
        return;
    }
    events::follow_up(cycle, draft);
    interruption::heed_messages(cycle, draft);
    departure::enforce(cycle, draft);
    if !world.knows_nodes_and_pods() {
        return;
    }
    draft.state().precedents.clone_from(&world.snapshot.market.precedents);
    validation::validate(cycle, draft);
    classes::reconcile(cycle, draft);
    launch::send_requested(cycle, draft);
    lifecycle::advance(cycle, draft);
    garbage::collect(cycle, draft);
    beside::tidy(cycle, draft);
    landing::land(cycle, draft);
    events::announce_nominations(cycle, draft);
    successors::follow(cycle, draft);
    surge::follow(cycle, draft);
    breaker::watch(cycle, draft);

    let admitted = proposal.and_then(|proposal| admission::admit(cycle, proposal, draft));
    if let Some(admitted) = &admitted {
        carry_out(cycle, admitted, draft);
        events::explain_left_out(cycle, admitted, draft);
        buffers::report(cycle, admitted, draft);
    }
    termination::advance(cycle, admitted.as_ref(), draft);
    leftovers::delete(cycle, draft);
    breaker::announce(cycle, draft);
    conditions::report(cycle, draft);
    status::report(cycle, draft);
}
