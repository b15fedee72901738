//! Finds the templates that a selector matches without trying them all.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::template::{PodQuery, Template, TemplateId};
use crate::api::{Labels, Objects, Operator, Text};

#[derive(Clone, Debug)]
pub struct Directory {
    templates: Vec<Arc<Template>>,
    by_label: FxHashMap<(Text, Text), Vec<TemplateId>>,
    namespace_labels: BTreeMap<Text, Labels>,
}

impl Directory {
    pub fn new(templates: Vec<Arc<Template>>, objects: &Objects) -> Self {
        let mut directory =
            Self { templates: Vec::new(), by_label: FxHashMap::default(), namespace_labels: BTreeMap::new() };
        templates.into_iter().for_each(|template| _ = directory.add(template));
        for (name, labels) in &mut directory.namespace_labels {
            labels.extend(
                objects.namespaces.get(name).map(|stated| Labels::clone(&stated.metadata.labels)).unwrap_or_default(),
            );
            labels.insert("kubernetes.io/metadata.name".into(), name.clone());
        }
        directory
    }

    pub fn add(&mut self, template: Arc<Template>) -> TemplateId {
        let id = self.templates.len();
        for (key, value) in &template.labels {
            self.by_label.entry((key.clone(), value.clone())).or_default().push(id);
        }
        self.namespace_labels.entry(template.namespace.clone()).or_default();
        self.templates.push(template);
        id
    }

    pub fn all(&self) -> &[Arc<Template>] {
        &self.templates
    }

    pub fn matches(&self, query: &PodQuery, id: TemplateId) -> bool {
        let Template { namespace, labels, .. } = &self[id];
        let by_label =
            query.namespace_selector.as_ref().is_some_and(|rule| rule.selects(&self.namespace_labels[namespace]));
        (by_label || query.namespaces.contains(namespace)) && query.selector.selects(labels)
    }

    /// In ascending order.
    pub fn matching(&self, query: &PodQuery) -> Vec<TemplateId> {
        let shortlists = query.selector.0.iter().filter(|rule| rule.operator == Operator::In).map(|rule| {
            let lists = rule.values.iter().filter_map(|value| self.by_label.get(&(rule.key.clone(), value.clone())));
            lists.collect::<Vec<_>>()
        });
        let mut found: Vec<TemplateId> =
            match shortlists.min_by_key(|lists| lists.iter().map(|list| list.len()).sum::<usize>()) {
                Some(lists) => lists.into_iter().flatten().copied().collect(),
                None => (0..self.templates.len()).collect(),
            };
        found.retain(|id| self.matches(query, *id));
        found.sort_unstable();
        found.dedup();
        found
    }
}

impl std::ops::Index<TemplateId> for Directory {
    type Output = Template;

    fn index(&self, id: TemplateId) -> &Template {
        &self.templates[id]
    }
}
