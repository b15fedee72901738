//! What the planner falls back on when the verifier objects, rung by rung.

use super::tests::{M6A, left_out, removed, types};
use super::*;
use crate::solve::Unhurried;
use crate::testing::*;

/// Plans with a verifier that also objects, on this subject, to the plans for which `objects` holds.
fn plan_objecting(
    documents: &[String],
    subject: impl Fn(&Snapshot) -> Subject,
    objects: impl Fn(&Plan) -> bool,
) -> Result<Plan, Unverified> {
    let verifier = |snapshot: &Snapshot, options: &Options, plan: &Plan| {
        let injected = objects(plan).then(|| Finding { subject: subject(snapshot), message: "injected".into() });
        verify::check(snapshot, options, plan).into_iter().chain(injected).collect()
    };
    plan_verified_by(&verifier, &snapshot(documents), &Options::default(), &Unhurried).map(|planned| planned.plan)
}

fn has_warning(plan: &Plan, start: &str) -> bool {
    plan.warnings.iter().any(|warning| warning.starts_with(start))
}

#[test]
fn a_bound_above_the_cost_is_replaced_by_a_weaker_one_and_the_plan_says_so() {
    let (snapshot, options) =
        (snapshot(&[pool("default", M6A, "", ""), deployment("web", 3, "1", "")]), at_list_price());
    let planner = Planner::new(&snapshot, &options);
    let with_excess = |excess: f64| {
        let round = planner.provision_or_stop(&Unhurried);
        let bound = Some(round.outcome.cost + excess);
        let evidence = Evidence { review: Review::new(&snapshot, &options), bound, list_bound: None, greedy: None };
        planner.finish(round, &evidence, None).ok().unwrap().plan
    };
    let (rounded, wrong) = (with_excess(1e-8), with_excess(0.001));
    assert_eq!(
        (rounded.status, rounded.lower_bound, rounded.warnings.len()),
        (Status::Optimal, Some(rounded.hourly_cost), 0)
    );
    assert_eq!(
        (wrong.status, wrong.lower_bound, wrong.hourly_cost),
        (Status::Feasible, Some(0.0), rounded.hourly_cost)
    );
    assert!(has_warning(&wrong, "a weaker bound is given"), "{:?}", wrong.warnings);
}

#[test]
fn a_faulted_consolidation_is_dropped_and_the_pending_pods_are_still_placed() {
    let documents = [
        pool("default", M6A, "", ""),
        node("big", "default", 8, "a"),
        pod("old", "old", "big", "1", ""),
        pod("new", "new", "", "500m", ""),
    ];
    assert_eq!(removed(&plan_of(&documents)).len(), 1);
    let plan = plan_objecting(&documents, |_| Subject::Plan, |plan| !plan.removals.is_empty()).unwrap();
    assert_eq!((removed(&plan), left_out(&plan), plan.placements().count()), (vec![], vec![], 1));
    assert!(has_warning(&plan, "a cheaper plan is not used"), "{:?}", plan.warnings);
}

#[test]
fn greedys_plan_takes_the_place_of_a_faulted_one() {
    let documents = [pool("default", M6A, "", ""), deployment("web", 5, "900m", "")];
    let best = plan_of(&documents);
    assert!(best.greedy_hourly_cost > Some(best.hourly_cost));
    let plan = plan_objecting(&documents, |_| Subject::Plan, |plan| plan.hourly_cost == best.hourly_cost).unwrap();
    assert_eq!(
        (Some(plan.hourly_cost), left_out(&plan), plan.status),
        (best.greedy_hourly_cost, vec![], Status::Feasible)
    );
    assert!(has_warning(&plan, "greedy's plan is used"), "{:?}", plan.warnings);
}

#[test]
fn a_faulted_nomination_is_given_up_before_any_pod_is() {
    let labels =
        format!("{{karpenter.sh/nodepool: default, node.kubernetes.io/instance-type: m6a.large, {ZONE}: us-east-1a}}");
    let claim = format!(
        "{{kind: NodeClaim, metadata: {{name: c, labels: {labels}, annotations: {{dovetail/pods: default/web}}}}}}"
    );
    let documents = [pool("default", M6A, "", ""), claim, node("a", "", 2, "a"), pod("web", "web", "", "1", "")];
    let is_nominated = |plan: &Plan| plan.placements().any(|(_, node)| *node == "c");
    assert!(is_nominated(&plan_of(&documents)));
    let plan = plan_objecting(&documents, |_| Subject::Pod(0), is_nominated).unwrap();
    assert_eq!(plan.placements().map(|(_, node)| node.as_str()).collect::<Vec<_>>(), ["a"]);
}

#[test]
fn pods_whose_every_place_is_faulted_are_left_out_and_the_others_go_ahead() {
    let documents = [pool("default", M6A, "", ""), deployment("bad", 2, "3", ""), deployment("web", 1, "1", "")];
    let subject = |snapshot: &Snapshot| Subject::Pod(snapshot.pod_id("default/bad-0").unwrap());
    let plan =
        plan_objecting(&documents, subject, |plan| plan.placements().any(|(pod, _)| pod.contains("bad"))).unwrap();
    let reasons: Vec<_> = plan.unschedulable.iter().map(|entry| (entry.pod.as_str(), entry.reason.as_str())).collect();
    assert_eq!(reasons, [("default/bad-0", "NotVerified"), ("default/bad-1", "NotVerified")]);
    assert_eq!(types(&plan), ["m6a.large"]);
}

#[test]
fn no_plan_is_given_when_every_one_is_faulted() {
    let documents = [pool("default", M6A, "", ""), deployment("web", 1, "1", "")];
    let error = plan_objecting(&documents, |_| Subject::Plan, |_| true).unwrap_err();
    assert!(error.to_string().ends_with("First: injected"), "{error}");
}

#[test]
fn a_plan_that_only_places_too_few_is_used_and_says_so() {
    let documents = [pool("default", M6A, "", ""), deployment("web", 5, "900m", "")];
    let plan = plan_objecting(&documents, |_| Subject::LeftOut, |_| true).unwrap();
    assert_eq!(plan.hourly_cost, plan_of(&documents).hourly_cost);
    assert!(has_warning(&plan, "the plan is used although it failed verification"), "{:?}", plan.warnings);
}
