//! The controller's decisions: observed state in, typed actions out.
//!
//! Nothing here reads a clock or the network, so the simulator runs the very code that acts on a cluster. All that must
//! outlast a crash is in the API server and in EC2's tags, and every action is safe to repeat.

mod action;
mod admission;
mod backoff;
mod breaker;
mod buffers;
mod check;
mod classes;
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
pub use config::Config;
pub use controller::Controller;
pub use fleet::{Fleet, Instance, InstanceState, StateReason, check_identity, cluster_tag, cluster_tags, instance_id};
pub use leftovers::{Inventory, Profile};
pub use pacing::{Proposal, SolveOrder};
pub use patch::{MergePatch, stamp};
pub use release::release;
pub use reply::{Concern, LaunchReply, Launched};
pub use template::TemplateSpec;
pub use user_data::Bootstrap;
pub use world::{
    ClassVersion, Committed, Inquiries, Message, Notice, Observed, Owner, Readings, Resolved, Seen, World,
};
#[cfg(test)]
pub use {action::NodeEdit, check::check};

use decision::{Cycle, Decision, Draft};
use recent::Recent;

/// What to do now. It runs without a plan too, so that warnings, registration and termination never wait for a solve.
fn decide(world: &World, proposal: Option<&Proposal>, recent: &Recent, config: &Config) -> Decision {
    let (cycle, mut draft) = (Cycle::new(world, recent, config), Draft::new(world, recent));
    garbage::inquire(&cycle, &mut draft);
    classes::inquire(&cycle, &mut draft);
    buffers::inquire(&cycle, &mut draft);
    if world.is_foreign() {
        return draft.finish();
    }
    events::follow_up(&cycle, &mut draft);
    interruption::heed_messages(&cycle, &mut draft);
    departure::enforce(&cycle, &mut draft);
    if !world.knows_nodes_and_pods() {
        return draft.finish();
    }
    draft.state().precedents.clone_from(&world.snapshot.market.precedents);
    validation::validate(&cycle, &mut draft);
    classes::reconcile(&cycle, &mut draft);
    launch::send_requested(&cycle, &mut draft);
    lifecycle::advance(&cycle, &mut draft);
    garbage::collect(&cycle, &mut draft);
    landing::land(&cycle, &mut draft);
    successors::follow(&cycle, &mut draft);
    breaker::watch(&cycle, &mut draft);

    let admitted = proposal.and_then(|proposal| admission::admit(&cycle, proposal, &mut draft));
    if let Some(admitted) = &admitted {
        steps::advance(&cycle, admitted, &mut draft);
        provisioning::create_claims(&cycle, admitted, &mut draft);
        nomination::update(&cycle, admitted, &mut draft);
        waves::advance(&cycle, admitted, &mut draft);
        events::explain(&cycle, admitted, &mut draft);
        buffers::report(&cycle, admitted, &mut draft);
    }
    termination::advance(&cycle, admitted.as_ref(), &mut draft);
    leftovers::delete(&cycle, &mut draft);
    breaker::announce(&cycle, &mut draft);
    status::report(&cycle, &mut draft);
    draft.finish()
}
