//! Label selectors, node selectors, taints and tolerations.

use std::fmt;

use crate::api::{
    Expression, LabelSelector, Labels, NodeSelector, NodeSelectorTerm, Operator, Taint, Text, Toleration, names,
};

pub trait Labelled {
    fn label(&self, key: &str) -> Option<&Text>;
}

impl Labelled for Labels {
    fn label(&self, key: &str) -> Option<&Text> {
        self.get(key)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Requirement {
    pub key: Text,
    pub operator: Operator,
    pub values: Vec<Text>,
}

impl Requirement {
    pub fn equals(key: &str, value: &Text) -> Self {
        Self { key: key.into(), operator: Operator::In, values: vec![value.clone()] }
    }

    pub fn allows(&self, value: Option<&Text>) -> bool {
        let compare = |holds: fn(&i64, &i64) -> bool| {
            let numbers = value.and_then(|value| value.parse().ok()).zip(self.bound());
            numbers.is_some_and(|(value, bound)| holds(&value, &bound))
        };
        match self.operator {
            Operator::In => value.is_some_and(|value| self.values.contains(value)),
            Operator::NotIn => value.is_none_or(|value| !self.values.contains(value)),
            Operator::Exists => value.is_some(),
            Operator::DoesNotExist => value.is_none(),
            Operator::Gt => compare(i64::gt),
            Operator::Lt => compare(i64::lt),
            Operator::Gte => compare(i64::ge),
            Operator::Lte => compare(i64::le),
        }
    }

    pub fn bound(&self) -> Option<i64> {
        self.values.first()?.parse().ok()
    }

    pub fn holds(&self, labels: &(impl Labelled + ?Sized)) -> bool {
        self.allows(labels.label(&self.key))
    }
}

impl From<&Expression> for Requirement {
    fn from(expression: &Expression) -> Self {
        Self { key: expression.key.clone(), operator: expression.operator, values: expression.values.clone() }
    }
}

impl fmt::Display for Requirement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let key = if self.key == names::NODE_NAME { "node name" } else { &self.key };
        match (self.operator, &self.values[..]) {
            (Operator::In, [value]) => write!(f, "{key}={value}"),
            (Operator::Exists | Operator::DoesNotExist, _) => write!(f, "{key} {:?}", self.operator),
            (operator, values) => write!(f, "{key} {operator:?} [{}]", values.join(", ")),
        }
    }
}

/// Holds if all of its requirements do.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Selector(pub Vec<Requirement>);

impl Selector {
    pub fn of_labels(labels: &Labels) -> Self {
        Self(labels.iter().map(|(key, value)| Requirement::equals(key, value)).collect())
    }

    pub fn of_expressions(expressions: &[Expression]) -> Self {
        Self(expressions.iter().map(Requirement::from).collect())
    }

    /// An absent selector selects nothing, and an empty one everything.
    pub fn of(selector: Option<&LabelSelector>) -> Self {
        match selector {
            Some(selector) => {
                Self::of_labels(&selector.match_labels).and(Self::of_expressions(&selector.match_expressions))
            }
            None => Self(vec![Requirement { key: Text::default(), operator: Operator::In, values: Vec::new() }]),
        }
    }

    pub fn of_term(term: &NodeSelectorTerm) -> Self {
        let fields = term.match_fields.iter().map(|field| Requirement { key: names::NODE_NAME.into(), ..field.into() });
        Self::of_expressions(&term.match_expressions).and(Self(fields.collect()))
    }

    pub fn and(mut self, other: Self) -> Self {
        self.0.extend(other.0);
        self
    }

    pub fn selects(&self, labels: &(impl Labelled + ?Sized)) -> bool {
        self.0.iter().all(|requirement| requirement.holds(labels))
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.iter().map(Requirement::to_string).collect::<Vec<_>>().join(" and "))
    }
}

/// Holds if any of its selectors does.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Clause(pub Vec<Selector>);

impl Clause {
    /// An empty term selects no node.
    pub fn of(selector: &NodeSelector) -> Self {
        Self(selector.node_selector_terms.iter().map(Selector::of_term).filter(|term| !term.0.is_empty()).collect())
    }

    pub fn admits(&self, labels: &(impl Labelled + ?Sized)) -> bool {
        self.0.iter().any(|selector| selector.selects(labels))
    }

    pub fn requirements(&self) -> impl Iterator<Item = &Requirement> {
        self.0.iter().flat_map(|selector| &selector.0)
    }
}

impl From<Requirement> for Clause {
    fn from(requirement: Requirement) -> Self {
        Self(vec![Selector(vec![requirement])])
    }
}

impl fmt::Display for Clause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.is_empty() {
            return f.write_str("an empty list of terms, which no node matches");
        }
        f.write_str(&self.0.iter().map(Selector::to_string).collect::<Vec<_>>().join(", or "))
    }
}

pub fn admit(clauses: &[Clause], labels: &(impl Labelled + ?Sized)) -> bool {
    clauses.iter().all(|clause| clause.admits(labels))
}

impl Taint {
    pub fn new(key: &str, effect: &str) -> Self {
        Self { key: key.into(), effect: effect.into(), ..Self::default() }
    }

    pub fn is_soft(&self) -> bool {
        self.effect == "PreferNoSchedule"
    }

    pub fn is_tolerated(&self, tolerations: &[Toleration]) -> bool {
        tolerations.iter().any(|toleration| {
            (toleration.effect.is_empty() || toleration.effect == self.effect)
                && (toleration.key.is_empty() || toleration.key == self.key)
                && (toleration.operator == "Exists" || toleration.value == self.value)
        })
    }
}

impl fmt::Display for Taint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let equals = if self.value.is_empty() { "" } else { "=" };
        write!(f, "{}{equals}{}:{}", self.key, self.value, self.effect)
    }
}

/// The first taint that keeps such a pod off.
pub fn repelling<'a>(taints: &'a [Taint], tolerations: &[Toleration]) -> Option<&'a Taint> {
    taints.iter().find(|taint| !taint.is_soft() && !taint.is_tolerated(tolerations))
}
