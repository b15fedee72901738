//! Windows nodes: their labels and licence, and the pods that belong on them.

use super::selector::{Clause, Labelled, Requirement};
use super::sizing::Family;
use crate::api::{Expression, NodeClassSpec, Objects, Operator, PodSpec, Text, names};
use crate::catalog::InstanceType;

pub const WINDOWS: &str = "windows";
pub const MOST_PODS: i64 = 110;
/// Dollars for a vCPU-hour, on demand or spot.
const LICENCE: f64 = 0.046;
const BUILDS: [(&str, &str); 3] = [("2019", "10.0.17763"), ("2022", "10.0.20348"), ("2025", "10.0.26100")];

/// What the node costs an hour beyond the same with Linux.
pub fn licence(kind: &InstanceType, labels: &impl Labelled) -> f64 {
    if labels.label(names::OS).is_some_and(|os| *os == WINDOWS) { LICENCE * f64::from(kind.vcpus) } else { 0.0 }
}

pub fn build(class: &NodeClassSpec) -> Option<&'static str> {
    let aliases = class.ami_selector_terms.iter().map(|term| &term.alias);
    let mut names = aliases.chain([&class.ami_family]).map(|name| name.to_lowercase());
    names
        .find_map(|name| BUILDS.iter().find(|(year, _)| name.starts_with(&format!("{WINDOWS}{year}"))))
        .map(|(_, build)| *build)
}

/// They come from its first interface.
pub fn addresses(kind: &InstanceType) -> i64 {
    i64::from(kind.ipv4_per_eni.saturating_sub(1))
}

pub fn has_class(objects: &Objects) -> bool {
    objects.node_classes.values().any(|class| Family::of(&class.spec) == Family::Windows)
}

fn selected_keys(spec: &PodSpec) -> impl Iterator<Item = (&Text, &[Text])> {
    let terms = spec.affinity.node_affinity.required.iter().flat_map(|required| &required.node_selector_terms);
    let rules = terms.flat_map(|term| &term.match_expressions).filter(|rule| rule.operator == Operator::In);
    let labels = spec.node_selector.iter().map(|(key, value)| (key, std::slice::from_ref(value)));
    labels.chain(rules.map(|rule| (&rule.key, &rule.values[..])))
}

pub fn is_for_windows(spec: &PodSpec) -> bool {
    spec.os.name == WINDOWS
        || selected_keys(spec).any(|(key, values)| names::canonical(key) == names::OS && values == [WINDOWS])
}

/// kube-scheduler would put a pod that says nothing on a Windows node, where a Linux image cannot start. A plan must not.
pub fn keeping_off(spec: &PodSpec) -> Option<Clause> {
    let could_mean_it = |key: &Text| {
        names::is_custom(key) || [names::OS, names::NODE_POOL, names::WINDOWS_BUILD].contains(&names::canonical(key))
    };
    let is_silent = !is_for_windows(spec) && !selected_keys(spec).any(|(key, _)| could_mean_it(key));
    let rule = Expression { operator: Operator::NotIn, ..Expression::one_of(names::OS, [WINDOWS.into()]) };
    is_silent.then(|| Requirement::from(&rule).into())
}
