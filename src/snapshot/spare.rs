//! Spare pods: they exist only while a plan is made, and so keep room free.

use std::sync::Arc;

use super::{Pod, PodQuery, Preference, Snapshot, Template};
use crate::api::{self, Text};

/// No namespace has it. It sorts after all that one can have, so the real pods keep their numbers.
const MARK: char = char::MAX;

/// Equal spare pods.
pub struct Spare {
    pub template: Template,
    pub count: u32,
}

/// Of a spare pod's key: its place in the list that it was made from.
pub fn spare_of(key: &str) -> Option<usize> {
    key.strip_prefix(MARK)?.split_once('/')?.0.parse().ok()
}

impl Snapshot {
    /// The same cluster with these pods pending, and the least important of all.
    pub fn with_spare(&self, spares: &[Spare]) -> Self {
        let mut padded = self.clone();
        for (index, spare) in spares.iter().enumerate() {
            let (template, group) = (padded.templates.add(unseen(spare.template.clone())), format!("{MARK}{index}"));
            let pod = |unit: u32| Pod::implied(api::key(&group, &unit.to_string()), template);
            padded.pods.extend((0..spare.count).map(pod));
        }
        padded.pods[self.pods.len()..].sort_by(|a, b| a.key.cmp(&b.key));
        padded
    }
}

/// In a namespace beside its own, which its rules look at too and a real pod's do not. Else a real pod's place might
/// hold only thanks to one that does not exist.
fn unseen(mut template: Template) -> Arc<Template> {
    let beside = |namespace: &Text| Text::from(format!("{MARK}{namespace}"));
    let wished = template.preferences.iter_mut().filter_map(|wish| match wish {
        Preference::Near(term) | Preference::Apart(term) => Some(&mut term.query),
        Preference::Spread(rule) => Some(&mut rule.query),
        Preference::Node(_) | Preference::Untainted => None,
    });
    let terms = template.affinity.iter_mut().chain(&mut template.anti_affinity).map(|term| &mut term.query);
    for PodQuery { namespaces, .. } in terms.chain(template.spread.iter_mut().map(|rule| &mut rule.query)).chain(wished)
    {
        namespaces.extend(namespaces.iter().map(beside).collect::<Vec<_>>());
    }
    Template { namespace: beside(&template.namespace), priority: i64::MIN, ..template }.into()
}
