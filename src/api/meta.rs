//! What all objects have in common.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

use super::scalar::{Flag, Text};

pub type Labels = BTreeMap<Text, Text>;

/// The longest name that Kubernetes gives any object.
pub const LONGEST_NAME: usize = 253;

/// What is wrong with a name that is too long to be a real one.
pub fn overlong(name: &str) -> Option<String> {
    let length = name.len();
    (length > LONGEST_NAME).then(|| format!("it has {length} characters, and the limit is {LONGEST_NAME}"))
}

/// Declares part of an object: every field is optional, in camelCase, and left out when it is empty.
macro_rules! section {
    ($(
        $(#[$attribute:meta])*
        pub struct $name:ident { $($(#[$field_attribute:meta])* $field:ident: $type:ty,)* }
    )+) => {$(
        #[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
        $(#[$attribute])*
        #[serde(default, rename_all = "camelCase", expecting = "a mapping")]
        pub struct $name {
            $($(#[$field_attribute])* #[serde(skip_serializing_if = "crate::api::is_default")] pub $field: $type,)*
        }
    )+};
}
pub(crate) use section;

section! {
    pub struct Metadata {
        name: Text,
        generate_name: Text,
        namespace: Text,
        uid: Text,
        resource_version: Text,
        generation: i64,
        labels: Arc<Labels>,
        #[serde(deserialize_with = "relevant_annotations")]
        annotations: Labels,
        owner_references: Vec<OwnerReference>,
        finalizers: Vec<Text>,
        creation_timestamp: Option<Timestamp>,
        deletion_timestamp: Option<Timestamp>,
    }

    pub struct OwnerReference {
        api_version: Text,
        kind: Text,
        name: Text,
        uid: Text,
        controller: Flag,
    }

    #[derive(JsonSchema)]
    pub struct Condition {
        r#type: Text,
        status: Text,
        reason: Text,
        message: Text,
        #[schemars(with = "Text")]
        last_transition_time: Option<Timestamp>,
    }

    #[derive(Eq, Hash)]
    pub struct LabelSelector {
        match_labels: Labels,
        match_expressions: Vec<Expression>,
    }

    #[derive(Eq, Hash)]
    pub struct NodeSelector {
        node_selector_terms: Vec<NodeSelectorTerm>,
    }

    #[derive(Eq, Hash)]
    pub struct NodeSelectorTerm {
        match_expressions: Vec<Expression>,
        match_fields: Vec<Expression>,
    }

    #[derive(Eq, Hash, PartialOrd, Ord, JsonSchema)]
    pub struct Taint {
        key: Text,
        value: Text,
        effect: Text,
        /// Kept only so that a patch of a node's taints gives it back.
        time_added: Text,
    }

    #[derive(Eq, Hash, PartialOrd, Ord)]
    pub struct Toleration {
        key: Text,
        operator: Text,
        value: Text,
        effect: Text,
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", expecting = "a mapping with a key and an operator")]
pub struct Expression {
    pub key: Text,
    #[serde(default)]
    pub operator: Operator,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub values: Vec<Text>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub min_values: Option<super::Int>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub enum Operator {
    #[default]
    In,
    NotIn,
    Exists,
    DoesNotExist,
    Gt,
    Lt,
    Gte,
    Lte,
}

impl Expression {
    pub fn one_of(key: &str, values: impl IntoIterator<Item = Text>) -> Self {
        Self { key: key.into(), operator: Operator::In, values: values.into_iter().collect(), min_values: None }
    }
}

impl Metadata {
    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.annotations.get(key).map(Text::as_str)
    }

    pub fn label(&self, key: &str) -> Option<&str> {
        self.labels.get(key).map(Text::as_str)
    }

    pub fn is_deleting(&self) -> bool {
        self.deletion_timestamp.is_some()
    }

    /// `namespace/name`
    pub fn key(&self) -> Text {
        key(&self.namespace, &self.name)
    }

    pub fn owner(&self) -> Option<&OwnerReference> {
        self.owner_references.iter().find(|owner| owner.controller.0).or(self.owner_references.first())
    }
}

pub fn key(namespace: &str, name: &str) -> Text {
    format!("{namespace}/{name}").into()
}

pub fn condition<'a>(conditions: &'a [Condition], name: &str) -> Option<&'a Condition> {
    conditions.iter().find(|condition| condition.r#type == name)
}

/// `None` if the condition is not reported.
pub fn holds(conditions: &[Condition], name: &str) -> Option<bool> {
    condition(conditions, name).map(|condition| condition.status.eq_ignore_ascii_case("true"))
}

/// Other annotations are large and may hold secrets, as `last-applied-configuration` does.
pub(super) fn relevant_annotations<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Labels, D::Error> {
    const PREFIXES: [&str; 12] = [
        "karpenter.sh/",
        "karpenter.k8s.aws/",
        "compatibility.karpenter.sh/",
        "dovetail/",
        "kubernetes.io/config.mirror",
        "storageclass.kubernetes.io/",
        "volume.kubernetes.io/selected-node",
        "volume.beta.kubernetes.io/storage-class",
        "node.kubernetes.io/",
        super::names::DELETION_COST,
        super::names::SAFE_TO_EVICT,
        super::names::SCALE_DOWN_DISABLED,
    ];
    let all = BTreeMap::<Text, serde_json::Value>::deserialize(deserializer)?;
    let kept = all.into_iter().filter(|(key, _)| PREFIXES.iter().any(|prefix| key.starts_with(prefix)));
    kept.map(|(key, value)| Ok((key, Text::deserialize(value).map_err(serde::de::Error::custom)?))).collect()
}
