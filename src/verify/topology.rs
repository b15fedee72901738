//! Rules between pods. Anti-affinity is held against the end state; affinity and spread become gates for `order`.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::Audit;
use super::hosts::{EndState, Host};
use super::order::{Gate, Schedule};
use crate::api::{Text, names};
use crate::snapshot::{Labelled, Offering, PodId, PodTerm, Snapshot, Spread, Template, TemplateId, admit, repelling};

/// Pods of one template on one host.
#[derive(Clone, Copy)]
struct Group {
    host: usize,
    count: u32,
    /// One of them, if the plan puts them there.
    added: Option<PodId>,
    terminating: bool,
}

pub struct Census<'a> {
    snapshot: &'a Snapshot,
    hosts: &'a [Host<'a>],
    groups: Vec<Vec<Group>>,
    /// By key and domain.
    old_hosts: FxHashMap<&'a Text, BTreeMap<&'a Text, Vec<&'a Host<'a>>>>,
    offerings: FxHashMap<&'a Text, BTreeMap<&'a Text, Vec<&'a Offering>>>,
}

impl<'a> Census<'a> {
    pub fn new(snapshot: &'a Snapshot, hosts: &'a [Host<'a>]) -> Self {
        let mut groups: Vec<Vec<Group>> = vec![Vec::new(); snapshot.templates.all().len()];
        for (index, host) in hosts.iter().enumerate() {
            let staying =
                host.staying.iter().map(|pod| (snapshot.pods[*pod].template, None, snapshot.pods[*pod].is_deleted()));
            let daemons = host.machine.daemons.iter().map(|template| (*template, None, false));
            let added = host.added.iter().map(|pod| (snapshot.pods[*pod].template, Some(*pod), false));
            for (template, added, terminating) in staying.chain(daemons).chain(added) {
                match groups[template].last_mut() {
                    Some(last)
                        if (last.host, last.added.is_some(), last.terminating)
                            == (index, added.is_some(), terminating) =>
                    {
                        last.count += 1
                    }
                    _ => groups[template].push(Group { host: index, count: 1, added, terminating }),
                }
            }
        }
        Self { snapshot, hosts, groups, old_hosts: FxHashMap::default(), offerings: FxHashMap::default() }
    }

    fn of<'t>(&'t self, templates: &'t [TemplateId]) -> impl Iterator<Item = (TemplateId, Group)> + 't {
        templates.iter().flat_map(|template| self.groups[*template].iter().map(|group| (*template, *group)))
    }

    fn added(&self, template: TemplateId) -> impl Iterator<Item = (PodId, Group)> {
        self.groups[template].iter().filter_map(|group| Some((group.added?, *group)))
    }

    fn by_domain(&self, key: &str, groups: impl Iterator<Item = (TemplateId, Group)>) -> BTreeMap<&'a Text, u32> {
        let mut counts = BTreeMap::new();
        for (_, group) in groups {
            self.hosts[group.host]
                .label(key)
                .into_iter()
                .for_each(|domain| *counts.entry(domain).or_default() += group.count);
        }
        counts
    }

    /// Those of eligible old nodes, and those where some offering suits the pod.
    fn domains(&mut self, template: &Template, rule: &'a Spread) -> BTreeSet<&'a Text> {
        let snapshot = self.snapshot;
        let old = self.old_hosts.entry(&rule.key).or_insert_with(|| {
            let mut old: BTreeMap<_, Vec<_>> = BTreeMap::new();
            for host in self.hosts.iter().filter(|host| !host.is_new()) {
                host.label(&rule.key).into_iter().for_each(|domain| old.entry(domain).or_default().push(host));
            }
            old
        });
        let eligible = old.iter().filter(|(_, hosts)| hosts.iter().any(|host| is_eligible(template, rule, host)));
        let mut domains: BTreeSet<&Text> = eligible.map(|(domain, _)| *domain).collect();
        let offered = self.offerings.entry(&rule.key).or_insert_with(|| {
            let mut offered: BTreeMap<_, Vec<_>> = BTreeMap::new();
            for offering in &snapshot.market.offerings {
                offering
                    .labels
                    .label(&rule.key)
                    .into_iter()
                    .for_each(|domain| offered.entry(domain).or_default().push(offering));
            }
            offered
        });
        let suits = |offering: &&Offering| {
            template.requests.fits_in(&offering.fitting.room)
                && template.accepts(&offering.labels, snapshot.pools[offering.pool].taints())
                && template.spread.iter().all(|other| offering.labels.label(&other.key).is_some())
        };
        for (domain, offerings) in offered {
            if !domains.contains(domain) && offerings.iter().any(suits) {
                domains.insert(domain);
            }
        }
        domains
    }

    /// Whether the template's own spreads and anti-affinities would let one more of its pods on to the host, last of all.
    pub fn admits(&mut self, id: TemplateId, host: &Host<'_>) -> bool {
        let templates = &self.snapshot.templates;
        let (template, is_near) = (&templates[id], |key: &Text, other: &Host<'_>| other.label(key) == host.label(key));
        let shuns = |term: &PodTerm| {
            self.of(&templates.matching(&term.query)).any(|(_, group)| is_near(&term.key, &self.hosts[group.host]))
        };
        !template.anti_affinity.iter().any(shuns)
            && template.spread.iter().all(|rule| {
                let peers = templates.matching(&rule.query);
                let known = if rule.key == names::HOSTNAME { BTreeSet::new() } else { self.domains(template, rule) };
                let counted = self.of(&peers).filter(|(_, group)| is_eligible(template, rule, &self.hosts[group.host]));
                let counts = self.by_domain(&rule.key, counted.filter(|(_, group)| !group.terminating));
                let count = |domain: &Text| counts.get(domain).copied().unwrap_or(0);
                let least = known.iter().map(|domain| count(domain)).min().filter(|_| known.len() >= rule.min_domains);
                host.label(&rule.key).is_some_and(|domain| count(domain) < least.unwrap_or(0) + rule.max_skew)
            })
    }
}

fn is_eligible(template: &Template, rule: &Spread, host: &Host<'_>) -> bool {
    template.spread.iter().all(|other| host.label(&other.key).is_some())
        && (!rule.honours_affinity || admit(&template.clauses, &host.machine.labels))
        && (!rule.honours_taints || repelling(host.machine.taints, &template.tolerations).is_none())
}

impl<'a> Audit<'a> {
    pub fn topology(&mut self, state: &EndState<'a>, census: &mut Census<'_>) {
        let snapshot = census.snapshot;
        self.anti_affinity(census);
        let mut schedule = Schedule::default();
        for (id, template) in snapshot.templates.all().iter().enumerate() {
            if census.added(id).next().is_some() {
                self.affinity(census, id, &mut schedule);
                template.spread.iter().for_each(|rule| self.spread(census, id, rule, &mut schedule));
            }
        }
        for (pod, host) in schedule.stuck() {
            self.misplaced(pod, &state.hosts[host], "no order was found in which its affinity and spread rules hold");
        }
    }

    fn anti_affinity(&mut self, census: &Census<'_>) {
        let mut holders: BTreeMap<&PodTerm, Vec<TemplateId>> = BTreeMap::new();
        for (id, template) in self.snapshot.templates.all().iter().enumerate() {
            template.anti_affinity.iter().for_each(|term| holders.entry(term).or_default().push(id));
        }
        for (term, holders) in holders {
            let shunned = self.snapshot.templates.matching(&term.query);
            for (arriving, others) in [(&holders, &shunned), (&shunned, &holders)] {
                if census.of(arriving).all(|(_, group)| group.added.is_none()) {
                    continue;
                }
                let present = census.by_domain(&term.key, census.of(others));
                for (template, group) in census.of(arriving) {
                    let (host, itself) =
                        (&census.hosts[group.host], others.iter().filter(|other| **other == template).count() as u32);
                    if let Some(pod) = group.added.filter(|_| {
                        host.label(&term.key).and_then(|domain| present.get(domain)).is_some_and(|n| *n > itself)
                    }) {
                        self.misplaced(
                            pod,
                            host,
                            format!("an anti-affinity keeps it from a pod with the same {}", term.key),
                        );
                    }
                }
            }
        }
    }

    fn affinity(&mut self, census: &Census<'_>, id: TemplateId, schedule: &mut Schedule) {
        let (templates, terms) = (&self.snapshot.templates, &self.snapshot.templates[id].affinity);
        let Some(first) = terms.first() else { return };
        let mut partners = templates.matching(&first.query);
        partners.retain(|partner| terms.iter().all(|term| templates.matches(&term.query, *partner)));
        let tallies: Vec<usize> =
            terms.iter().map(|term| tally(census, &term.key, census.of(&partners), schedule)).collect();
        for (pod, group) in census.added(id) {
            let host = &census.hosts[group.host];
            let places =
                terms.iter().zip(&tallies).map(|(term, tally)| Some((*tally, schedule.domain(host.label(&term.key)?))));
            match places.collect() {
                Some(places) => schedule.gate(
                    pod,
                    group.host,
                    group.count,
                    Gate::Affinity { places, may_start: partners.contains(&id) },
                ),
                None => self.misplaced(pod, host, "the node lacks the label of its affinity"),
            }
        }
    }

    fn spread<'c>(&mut self, census: &mut Census<'c>, id: TemplateId, rule: &'c Spread, schedule: &mut Schedule) {
        let template = &self.snapshot.templates[id];
        let peers = self.snapshot.templates.matching(&rule.query);
        let known = if rule.key == names::HOSTNAME { BTreeSet::new() } else { census.domains(template, rule) };
        let counted = || {
            census
                .of(&peers)
                .filter(|(_, group)| !group.terminating && is_eligible(template, rule, &census.hosts[group.host]))
        };
        if rule.key == names::HOSTNAME {
            let counts = census.by_domain(&rule.key, counted());
            for (pod, group) in census.added(id) {
                let host = &census.hosts[group.host];
                if host.label(&rule.key).and_then(|name| counts.get(name)).is_some_and(|count| *count > rule.max_skew) {
                    self.misplaced(
                        pod,
                        host,
                        format!("more than {} pods of its spread are on the node", rule.max_skew),
                    );
                }
            }
            return;
        }
        let tally = tally(census, &rule.key, counted(), schedule);
        let compared: Vec<usize> =
            known.iter().filter(|_| known.len() >= rule.min_domains).map(|domain| schedule.domain(domain)).collect();
        let lead = rule.max_skew - u32::from(peers.contains(&id));
        for (pod, group) in census.added(id) {
            match census.hosts[group.host].label(&rule.key).map(|domain| schedule.domain(domain)) {
                Some(domain) => schedule.gate(
                    pod,
                    group.host,
                    group.count,
                    Gate::Spread { tally, domain, compared: compared.clone(), lead },
                ),
                None => self.misplaced(pod, &census.hosts[group.host], format!("the node has no label {}", rule.key)),
            }
        }
    }
}

/// A running count of these pods in each domain: it starts with those that are there, and the others raise it.
fn tally(
    census: &Census<'_>,
    key: &str,
    groups: impl Iterator<Item = (TemplateId, Group)>,
    schedule: &mut Schedule,
) -> usize {
    let tally = schedule.new_tally();
    for (_, group) in groups {
        let Some(domain) = census.hosts[group.host].label(key).map(|domain| schedule.domain(domain)) else { continue };
        match group.added {
            Some(pod) => schedule.raises(pod, group.host, group.count, (tally, domain)),
            None => schedule.start(tally, domain, group.count),
        }
    }
    tally
}
