//! Actions as the API server takes them, and as `--dry-run` prints them.

use jiff::Timestamp;
use serde_json::{Map, Value, json};

use super::action::{Action, Mark, NodeEdit, Ref, Registration};
use crate::api::{self, Condition, Taint, Text, names};
use crate::format::PlannedAction;
use crate::snapshot::Reason;
use crate::snapshot::stored::{self, Change};

pub struct MergePatch<'a> {
    pub object: &'a Ref,
    pub is_of_status: bool,
    pub body: Value,
}

/// To the second, as the API server keeps times.
pub fn stamp(time: Timestamp) -> String {
    format!("{time:.0}")
}

fn entries(changes: &[Change]) -> Value {
    Value::Object(changes.iter().map(|(key, value)| (key.to_string(), json!(value))).collect::<Map<_, _>>())
}

impl NodeEdit {
    fn patch(&self) -> Value {
        let mut body =
            json!({"metadata": {"labels": entries(&self.labels), "annotations": entries(&self.annotations)}});
        if let Some(taints) = &self.taints {
            body["spec"]["taints"] = json!(taints);
        }
        if let Some(unschedulable) = self.unschedulable {
            body["spec"]["unschedulable"] = json!(unschedulable.then_some(true));
        }
        body
    }
}

impl Registration {
    fn patch(&self) -> Value {
        let Ref { resource, name, uid, .. } = &self.claim;
        let claim = json!({
            "apiVersion": resource.api_version, "kind": resource.kind, "name": name, "uid": uid, "blockOwnerDeletion": true,
        });
        let mut body = self.edit.patch();
        body["metadata"]["finalizers"] = json!(self.finalizers);
        body["metadata"]["ownerReferences"] =
            self.other_owners.iter().map(|other| json!(other)).chain([claim]).collect();
        body
    }
}

impl Mark {
    fn changes(self) -> Vec<Change> {
        match self {
            Self::Leaving { reason, since, deadline } => {
                let begun = [stored::REMOVAL.set(&reason), stored::REMOVAL_SINCE.set(&since)];
                begun.into_iter().chain(deadline.map(|deadline| stored::DEADLINE.set(&deadline))).collect()
            }
            Self::Staying { spared_until } => {
                let spared =
                    spared_until.map_or(stored::SPARED_UNTIL.clear(), |until| stored::SPARED_UNTIL.set(&until));
                vec![stored::REMOVAL.clear(), stored::REMOVAL_SINCE.clear(), spared]
            }
        }
    }
}

impl Action {
    /// `None` for an action that is not a JSON merge patch.
    pub fn merge_patch(&self) -> Option<MergePatch<'_>> {
        let (object, mut body) = match self {
            Self::Register(node, registration) => (node, registration.patch()),
            Self::EditNode(node, edit) => (node, edit.patch()),
            Self::Label(object, changes) => (object, json!({"metadata": {"labels": entries(changes)}})),
            Self::Annotate(object, changes) => (object, json!({"metadata": {"annotations": entries(changes)}})),
            Self::Mark(claim, mark) => (claim, json!({"metadata": {"annotations": entries(&mark.changes())}})),
            Self::Surge { pod, record, .. } => {
                let annotations = entries(&[stored::SURGING.set(record)]);
                (pod, json!({"metadata": {"labels": {names::TEMPLATE_HASH: null}, "annotations": annotations}}))
            }
            Self::UndoSurge { pod, hash, owners } => {
                let (labels, annotations) = (json!({names::TEMPLATE_HASH: hash}), entries(&[stored::SURGING.clear()]));
                (pod, json!({"metadata": {"labels": labels, "annotations": annotations, "ownerReferences": owners}}))
            }
            Self::RemoveFinalizer(object, others) => (object, json!({"metadata": {"finalizers": others}})),
            Self::SetStatus(object, status) | Self::RecordLaunch(object, _, status) => {
                (object, json!({"status": status}))
            }
            _ => return None,
        };
        body["metadata"]["uid"] = json!(object.uid);
        // A list must not be replaced, nor a mark overwritten, on the strength of an old reading.
        let needs_version = match self {
            Self::Mark(_, mark) => !matches!(mark, Mark::Leaving { reason: Reason::Interrupted, .. }),
            other => matches!(other, Self::Register(..) | Self::EditNode(..) | Self::RemoveFinalizer(..)),
        };
        if needs_version {
            body["metadata"]["resourceVersion"] = json!(object.version);
        }
        Some(MergePatch { object, is_of_status: body.get("status").is_some(), body })
    }

    pub fn describe(&self) -> PlannedAction {
        let (action, object, detail) = match self {
            Self::EnsureProfile(class) => {
                ("EnsureProfile", class.status.instance_profile.to_string(), format!("with role {}", class.spec.role))
            }
            Self::CreateTemplate { spec, .. } => {
                ("CreateTemplate", spec.name().to_string(), format!("with image {}", spec.image))
            }
            Self::Validate { class, spec, .. } => {
                ("Validate", format!("{}/{class}", api::NODE_CLASS.kind), format!("by a dry run from {}", spec.name()))
            }
            Self::DeleteTemplate(name) => ("DeleteTemplate", name.to_string(), "which no NodeClaim names".into()),
            Self::DeleteProfile { name, .. } => ("DeleteProfile", name.to_string(), "which nothing uses".into()),
            Self::CreateClaim(claim) => {
                let shape = [names::CAPACITY_TYPE, names::INSTANCE_TYPE, names::ZONE];
                let shape = shape.map(|key| claim.metadata.label(key).unwrap_or_default()).join(" ");
                ("CreateClaim", Ref::claim(claim).to_string(), shape)
            }
            Self::Launch(claim, order) => ("Launch", claim.to_string(), format!("in {}", order.subnet)),
            Self::RecordLaunch(claim, _, status) => {
                ("RecordLaunch", claim.to_string(), status["providerID"].to_string())
            }
            Self::Register(node, registration) => ("Register", node.to_string(), format!("for {}", registration.claim)),
            Self::EditNode(node, edit) => ("EditNode", node.to_string(), edit.summary()),
            Self::Label(object, changes) => ("Label", object.to_string(), summary(changes).join(", ")),
            Self::Annotate(object, changes) => ("Annotate", object.to_string(), summary(changes).join(", ")),
            Self::Mark(claim, Mark::Leaving { reason, .. }) => {
                ("Mark", claim.to_string(), format!("to go as {reason}"))
            }
            Self::Mark(claim, Mark::Staying { .. }) => ("Mark", claim.to_string(), "to stay".into()),
            Self::SetStatus(object, status) => {
                let fields = status.as_object().into_iter().flat_map(Map::keys).map(String::as_str);
                ("SetStatus", object.to_string(), fields.collect::<Vec<_>>().join(", "))
            }
            Self::Tolerate { pod, hold, .. } => ("Tolerate", pod.to_string(), hold.to_string()),
            Self::Evict { pod, node, cause } => ("Evict", pod.to_string(), format!("from {node}, since {cause}")),
            Self::Surge { pod, node, cause, .. } => ("Surge", pod.to_string(), format!("from {node}, since {cause}")),
            Self::UndoSurge { pod, .. } => ("UndoSurge", pod.to_string(), String::new()),
            Self::DeletePod { pod, .. } => ("DeletePod", pod.to_string(), String::new()),
            Self::DeleteClaim(claim) => ("DeleteClaim", claim.to_string(), String::new()),
            Self::DeleteNode(node) => ("DeleteNode", node.to_string(), String::new()),
            Self::RemoveFinalizer(object, _) => ("RemoveFinalizer", object.to_string(), names::FINALIZER.into()),
            Self::Tag(id, tags) => ("Tag", id.to_string(), tags.keys().cloned().collect::<Vec<_>>().join(", ")),
            Self::Terminate(id) => ("Terminate", id.to_string(), String::new()),
            Self::Acknowledge(_) => ("Acknowledge", "the queue".into(), String::new()),
            Self::SaveState => ("SaveState", "ConfigMap/dovetail-state".into(), String::new()),
            Self::Say(event) => ("Say", event.object.to_string(), format!("{}: {}", event.reason, event.message)),
        };
        PlannedAction { action: action.into(), object, detail }
    }
}

fn summary(changes: &[Change]) -> Vec<String> {
    changes.iter().map(|(key, value)| format!("{} {key}", if value.is_some() { "set" } else { "remove" })).collect()
}

impl NodeEdit {
    fn summary(&self) -> String {
        let list = |taints: &Vec<Taint>| taints.iter().map(Taint::to_string).collect::<Vec<_>>().join(" ");
        let taints = self.taints.as_ref().map(|taints| format!("taints [{}]", list(taints)));
        let cordon = self.unschedulable.map(|is_cordoned| if is_cordoned { "cordon" } else { "uncordon" }.to_owned());
        let parts = taints.into_iter().chain(cordon).chain(summary(&self.labels)).chain(summary(&self.annotations));
        parts.collect::<Vec<_>>().join(", ")
    }
}

/// What a condition is to say.
pub struct Verdict<'a> {
    pub condition: &'a str,
    pub holds: bool,
    /// Without one, it is made from the condition's type.
    pub reason: Option<&'a str>,
    pub message: &'a str,
}

/// The conditions with these set: each is a type, whether it holds, and a message. `None` if nothing would change.
pub fn with_conditions(old: &[Condition], wanted: &[(&str, bool, &str)], now: Timestamp) -> Option<Value> {
    let verdicts =
        wanted.iter().map(|&(condition, holds, message)| Verdict { condition, holds, reason: None, message });
    with_verdicts(old, &verdicts.collect::<Vec<_>>(), now)
}

pub fn with_verdicts(old: &[Condition], wanted: &[Verdict<'_>], now: Timestamp) -> Option<Value> {
    let status_of = |holds: bool| if holds { "True" } else { "False" };
    let is_current = |Verdict { condition, holds, reason, message }: &Verdict<'_>| {
        api::condition(old, condition).is_some_and(|old| {
            old.status == status_of(*holds)
                && old.message == *message
                && reason.is_none_or(|reason| old.reason == reason)
        })
    };
    if wanted.iter().all(is_current) {
        return None;
    }
    let mut conditions = old.to_vec();
    for Verdict { condition: name, holds, reason, message } in wanted {
        let unchanged = api::condition(old, name).filter(|condition| condition.status == status_of(*holds));
        let plain = if *holds { (*name).into() } else { format!("Not{name}").into() };
        let condition = Condition {
            r#type: (*name).into(),
            status: status_of(*holds).into(),
            reason: reason.map(Text::from).or(unchanged.map(|condition| condition.reason.clone())).unwrap_or(plain),
            message: (*message).into(),
            last_transition_time: unchanged.and_then(|condition| condition.last_transition_time),
        };
        match conditions.iter_mut().find(|condition| condition.r#type == *name) {
            Some(slot) => *slot = condition,
            None => conditions.push(condition),
        }
    }
    Some(written(&conditions, now))
}

/// The CRDs demand every field. A condition that has no time yet has changed now.
pub fn written(conditions: &[Condition], now: Timestamp) -> Value {
    let written = conditions.iter().map(|Condition { r#type, status, reason, message, last_transition_time }| {
        let changed = stamp(last_transition_time.unwrap_or(now));
        json!({"type": r#type, "status": status, "reason": reason, "message": message, "lastTransitionTime": changed})
    });
    written.collect()
}
