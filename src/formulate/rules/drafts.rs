//! Finds the rules between pods that bear on a batch: ports, affinity, spread and shared claims.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use fixedbitset::FixedBitSet;

use super::super::SolveRequest;
use super::super::demands::{Demand, Dimensions, active_preferences};
use super::super::places::{Filter, Places};
use crate::api::{Text, names};
use crate::snapshot::{
    FailureDomain, HostPort, Phase, PodTerm, Preference, Snapshot, Spread, Template, TemplateId, WorkloadId,
};

pub type DemandId = usize;

/// A rule, still in terms of demands and templates.
pub struct Draft {
    pub scope: Scope,
    pub test: Test,
    /// Sorted, as are `members`.
    pub holders: Vec<DemandId>,
    pub members: Vec<DemandId>,
    /// Which pods count that are on a node already.
    pub counted: Counted,
    /// Pods that keep members away if they are there already.
    pub guards: Vec<TemplateId>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    Node,
    /// Nodes with the same value of a label; if a set of places is given, only pods on those count.
    Key(Text, Option<Rc<FixedBitSet>>),
    Cluster,
}

pub enum Counted {
    Templates(Vec<TemplateId>),
    UsersOf(Text),
    ReplicasOf(WorkloadId),
}

pub enum Test {
    /// Terminating pods count.
    Apart {
        most: u32,
    },
    /// Without `compared` domains, the emptiest is taken to be empty.
    Spread {
        max_skew: u32,
        compared: BTreeSet<Text>,
        early: Vec<DemandId>,
    },
    Near {
        may_seed: bool,
    },
    Shared {
        dimension: usize,
        amount: i64,
    },
}

pub struct Drafter<'a, 'p> {
    pub snapshot: &'a Snapshot,
    pub request: &'a SolveRequest,
    pub demands: &'a [Demand],
    pub places: &'a mut Places<'p>,
    pub dimensions: &'a Dimensions,
}

struct Sheet<'a> {
    snapshot: &'a Snapshot,
    demands: &'a [Demand],
    /// By template: its demands, and how many pods it has that are not being deleted.
    by_template: Vec<(Vec<DemandId>, u32)>,
    drafts: Vec<Draft>,
}

impl Drafter<'_, '_> {
    pub fn drafts(&mut self) -> Vec<Draft> {
        let mut by_template = vec![(Vec::new(), 0); self.snapshot.templates.all().len()];
        self.demands.iter().enumerate().for_each(|(id, demand)| by_template[demand.template].0.push(id));
        self.snapshot
            .pods
            .iter()
            .filter(|pod| pod.phase != Phase::Terminating)
            .for_each(|pod| by_template[pod.template].1 += 1);
        let mut sheet = Sheet { snapshot: self.snapshot, demands: self.demands, by_template, drafts: Vec::new() };
        if !self.demands.is_empty() {
            sheet.ports();
            sheet.anti_affinity();
            sheet.preferred_anti_affinity(self.request.standing.is_some());
            sheet.affinity();
            sheet.shared_claims(self.dimensions);
            self.spread(&mut sheet);
            sheet.replica_caps(self.request);
        }
        sheet.drafts
    }

    fn spread(&mut self, sheet: &mut Sheet<'_>) {
        let mut domains = Domains::default();
        let mut holders: BTreeMap<_, Vec<DemandId>> = BTreeMap::new();
        for (id, demand) in self.demands.iter().enumerate() {
            let template = &self.snapshot.templates[demand.template];
            for (rule, is_soft) in spreads(template, demand.relaxed) {
                let counts_itself = self.snapshot.templates.matches(&rule.query, demand.template);
                let (scope, known) = if rule.key == names::HOSTNAME {
                    (Scope::Node, BTreeSet::new())
                } else {
                    let eligible = self.places.passing(eligibility(template, rule));
                    let known = domains.of(self.snapshot, self.request, self.places, template, rule, &eligible);
                    (Scope::Key(rule.key.clone(), Some(eligible)), known)
                };
                holders.entry((rule, is_soft, counts_itself, known, scope)).or_default().push(id);
            }
        }
        for ((rule, is_soft, counts_itself, known, scope), holders) in holders {
            let templates = self.snapshot.templates.matching(&rule.query);
            let mut members = sheet.demands_of(&templates);
            let mut max_skew = rule.max_skew;
            if scope == Scope::Node && is_soft {
                max_skew = max_skew.max(sheet.third_of(&templates));
                members.retain(|member| !sheet.gave_up(*member, &Preference::Spread(rule.clone())));
            }
            // Members under a spread of their own cannot be counted on to come last.
            let is_bound = |member: &&DemandId| {
                let demand = &self.demands[**member];
                spreads(&self.snapshot.templates[demand.template], demand.relaxed)
                    .any(|(other, _)| other.key == rule.key)
            };
            let early = members.iter().filter(|member| counts_itself && is_bound(member)).copied().collect();
            let compared = if known.len() >= rule.min_domains { known } else { BTreeSet::new() };
            let test = Test::Spread { max_skew, compared, early };
            sheet.drafts.push(Draft {
                scope,
                test,
                holders,
                members,
                counted: Counted::Templates(templates),
                guards: Vec::new(),
            });
        }
    }
}

/// Each with whether it is only a preference.
fn spreads(template: &Template, relaxed: u8) -> impl Iterator<Item = (&Spread, bool)> {
    let soft = active_preferences(template, relaxed).filter_map(|preference| match preference {
        Preference::Spread(rule) => Some((rule, true)),
        _ => None,
    });
    template.spread.iter().map(|rule| (rule, false)).chain(soft)
}

fn spread_keys(template: &Template, rule: &Spread, filter: &mut Filter) {
    let keys: BTreeSet<&Text> = template.spread.iter().map(|other| &other.key).chain([&rule.key]).collect();
    keys.into_iter().for_each(|key| filter.require_key(key));
}

/// The nodes that the constraint looks at, after its inclusion policies.
fn eligibility(template: &Template, rule: &Spread) -> Filter {
    let mut filter = Filter {
        clauses: if rule.honours_affinity { template.clauses.clone() } else { Vec::new() },
        tolerations: rule.honours_taints.then(|| template.tolerations.clone()),
        minds_soft_taints: false,
    };
    spread_keys(template, rule, &mut filter);
    filter
}

/// By key: the nodes that stay and the offerings, under each value.
#[derive(Default)]
struct Domains(BTreeMap<Text, BTreeMap<Text, Vec<usize>>>);

impl Domains {
    /// Those of eligible nodes, and those where some offering suits the pod's selectors, tolerations and size.
    fn of(
        &mut self,
        snapshot: &Snapshot,
        request: &SolveRequest,
        places: &mut Places<'_>,
        template: &Template,
        rule: &Spread,
        eligible: &FixedBitSet,
    ) -> BTreeSet<Text> {
        let mut filter = Filter {
            clauses: template.clauses.clone(),
            tolerations: Some(template.tolerations.clone()),
            minds_soft_taints: false,
        };
        spread_keys(template, rule, &mut filter);
        let suited = places.passing(filter);
        let by_value = self.0.entry(rule.key.clone()).or_insert_with(|| {
            let mut by_value: BTreeMap<Text, Vec<usize>> = BTreeMap::new();
            for place in (0..places.len()).filter(|place| !request.gone.contains_key(place)) {
                places
                    .label(place, &rule.key)
                    .into_iter()
                    .for_each(|value| by_value.entry(value.clone()).or_default().push(place));
            }
            by_value
        });
        let counts = |place: &usize| match place.checked_sub(snapshot.nodes.len()) {
            None => eligible[*place],
            Some(offering) => {
                suited[*place] && template.requests.fits_in(&snapshot.market.offerings[offering].fitting.room)
            }
        };
        by_value.iter().filter(|(_, places)| places.iter().any(counts)).map(|(value, _)| value.clone()).collect()
    }
}

fn scope_of(key: &Text) -> Scope {
    if *key == names::HOSTNAME { Scope::Node } else { Scope::Key(key.clone(), None) }
}

impl<'a> Sheet<'a> {
    fn template(&self, demand: DemandId) -> &'a Template {
        &self.snapshot.templates[self.demands[demand].template]
    }

    fn demands_of(&self, templates: &[TemplateId]) -> Vec<DemandId> {
        let mut demands: Vec<_> =
            templates.iter().flat_map(|template| self.by_template[*template].0.iter().copied()).collect();
        demands.sort_unstable();
        demands
    }

    fn third_of(&self, templates: &[TemplateId]) -> u32 {
        templates.iter().map(|template| self.by_template[*template].1).sum::<u32>().div_ceil(3).max(1)
    }

    fn gave_up(&self, demand: DemandId, preference: &Preference) -> bool {
        self.template(demand)
            .preferences
            .iter()
            .take(self.demands[demand].relaxed.into())
            .any(|dropped| dropped == preference)
    }

    fn ports(&mut self) {
        let mut users: BTreeMap<(i64, &Text), Vec<(TemplateId, &HostPort)>> = BTreeMap::new();
        for (id, template) in self.snapshot.templates.all().iter().enumerate() {
            template
                .ports
                .iter()
                .for_each(|port| users.entry((port.port, &port.protocol)).or_default().push((id, port)));
        }
        let wanted: BTreeSet<&HostPort> =
            (0..self.demands.len()).flat_map(|demand| &self.template(demand).ports).collect();
        for port in wanted {
            let those = |wanted: &dyn Fn(&HostPort) -> bool| {
                let found = users[&(port.port, &port.protocol)].iter().filter(|(_, other)| wanted(other));
                found.map(|(template, _)| *template).collect::<BTreeSet<_>>().into_iter().collect::<Vec<_>>()
            };
            let clashing = those(&|other| other.clashes(port));
            self.drafts.push(Draft {
                scope: Scope::Node,
                test: Test::Apart { most: 1 },
                holders: self.demands_of(&those(&|other| other == port)),
                members: self.demands_of(&clashing),
                counted: Counted::Templates(clashing),
                guards: Vec::new(),
            });
        }
    }

    fn anti_affinity(&mut self) {
        let mut required: BTreeMap<&PodTerm, Vec<TemplateId>> = BTreeMap::new();
        for (id, template) in self.snapshot.templates.all().iter().enumerate() {
            template
                .anti_affinity
                .iter()
                .collect::<BTreeSet<_>>()
                .into_iter()
                .for_each(|term| required.entry(term).or_default().push(id));
        }
        for (term, holding) in required {
            let shunned = self.snapshot.templates.matching(&term.query);
            let members = self.demands_of(&shunned);
            let (selves, others): (Vec<_>, Vec<_>) =
                holding.into_iter().partition(|template| shunned.binary_search(template).is_ok());
            for (guards, most) in [(selves, 1), (others, 0)] {
                let holders = self.demands_of(&guards);
                if !guards.is_empty() && holders.len() + members.len() > 0 {
                    let (members, counted) = (members.clone(), Counted::Templates(shunned.clone()));
                    self.drafts.push(Draft {
                        scope: scope_of(&term.key),
                        test: Test::Apart { most },
                        holders,
                        members,
                        counted,
                        guards,
                    });
                }
            }
        }
    }

    /// When `is_consolidating`, running pods' wishes count too: a move must not undo what a node was bought for.
    fn preferred_anti_affinity(&mut self, is_consolidating: bool) {
        let mut preferred: BTreeMap<(&PodTerm, bool), Vec<DemandId>> = BTreeMap::new();
        let mut wishing: BTreeMap<(&PodTerm, bool), Vec<TemplateId>> = BTreeMap::new();
        for (id, template) in self.snapshot.templates.all().iter().enumerate().filter(|_| is_consolidating) {
            for preference in &template.preferences {
                if let Preference::Apart(term) = preference
                    && !self.snapshot.templates.matches(&term.query, id)
                {
                    wishing.entry((term, false)).or_default().push(id);
                    preferred.entry((term, false)).or_default();
                }
            }
        }
        for (id, demand) in self.demands.iter().enumerate() {
            for preference in active_preferences(self.template(id), demand.relaxed).collect::<BTreeSet<_>>() {
                if let Preference::Apart(term) = preference {
                    preferred
                        .entry((term, self.snapshot.templates.matches(&term.query, demand.template)))
                        .or_default()
                        .push(id);
                }
            }
        }
        for ((term, counts_itself), holders) in preferred {
            let (shunned, scope) = (self.snapshot.templates.matching(&term.query), scope_of(&term.key));
            let most =
                if counts_itself && scope == Scope::Node { self.third_of(&shunned) } else { counts_itself.into() };
            let mut members = self.demands_of(&shunned);
            members
                .retain(|member| holders.contains(member) || !self.gave_up(*member, &Preference::Apart(term.clone())));
            let guards = wishing.remove(&(term, counts_itself)).unwrap_or_default();
            self.drafts.push(Draft {
                scope,
                test: Test::Apart { most },
                holders,
                members,
                counted: Counted::Templates(shunned),
                guards,
            });
        }
    }

    /// As in kube-scheduler, only a pod that matches all of the required terms is a partner for any of them.
    fn affinity(&mut self) {
        let mut holders: BTreeMap<(Vec<&PodTerm>, bool, bool), Vec<DemandId>> = BTreeMap::new();
        for (id, demand) in self.demands.iter().enumerate() {
            let preferred =
                active_preferences(self.template(id), demand.relaxed).filter_map(|preference| match preference {
                    Preference::Near(term) => Some((vec![term], true)),
                    _ => None,
                });
            let all: BTreeSet<_> = preferred.chain([(self.template(id).affinity.iter().collect(), false)]).collect();
            for (terms, is_soft) in all.into_iter().filter(|(terms, _)| !terms.is_empty()) {
                let counts_itself =
                    terms.iter().all(|term| self.snapshot.templates.matches(&term.query, demand.template));
                holders.entry((terms, is_soft, counts_itself)).or_default().push(id);
            }
        }
        let needs: Vec<Need<'_>> = (holders.into_iter())
            .map(|((terms, is_soft, counts_itself), holders)| {
                let mut partners = self.snapshot.templates.matching(&terms[0].query);
                partners.retain(|template| {
                    terms.iter().all(|term| self.snapshot.templates.matches(&term.query, *template))
                });
                Need { members: self.demands_of(&partners), terms, is_soft, counts_itself, holders, partners }
            })
            .collect();
        let arrival = self.arrivals(&needs);
        for need in needs {
            let own_turn = need.holders.iter().map(|holder| arrival[*holder]).min().unwrap_or(0);
            // A partner that itself waits for this pod is no help.
            let members: Vec<DemandId> = need
                .members
                .iter()
                .copied()
                .filter(|member| {
                    need.holders.contains(member)
                        || arrival[*member] < own_turn
                        || (need.is_soft && arrival[*member] == 0)
                })
                .collect();
            for key in need.terms.iter().map(|term| &term.key).collect::<BTreeSet<_>>() {
                self.drafts.push(Draft {
                    scope: scope_of(key),
                    test: Test::Near { may_seed: need.counts_itself },
                    holders: need.holders.clone(),
                    members: members.clone(),
                    counted: Counted::Templates(need.partners.clone()),
                    guards: Vec::new(),
                });
            }
        }
    }

    /// By demand: a turn at which it could be scheduled, after the partners that it may count on. Those in a circle of
    /// affinity with no way in come last, together.
    fn arrivals(&self, needs: &[Need<'_>]) -> Vec<usize> {
        const NEVER: usize = usize::MAX;
        let mut arrival = vec![0; self.demands.len()];
        needs.iter().flat_map(|need| &need.holders).for_each(|holder| arrival[*holder] = NEVER);
        let present: BTreeSet<TemplateId> =
            (self.snapshot.pods.iter().filter(|pod| pod.phase == Phase::Bound).map(|pod| pod.template))
                .chain(self.snapshot.daemon_sets.iter().map(|set| set.template))
                .collect();
        for turn in 1.. {
            let others_waiting = |need: &Need<'_>| {
                need.members.iter().any(|member| arrival[*member] == NEVER && !need.holders.contains(member))
            };
            let can_start = |need: &Need<'_>| {
                need.counts_itself
                    || need.members.iter().any(|member| arrival[*member] < turn)
                    || need.partners.iter().any(|partner| present.contains(partner))
            };
            let ready = |is_met: &dyn Fn(&Need<'_>) -> bool| {
                let blocked: BTreeSet<DemandId> =
                    needs.iter().filter(|need| !is_met(need)).flat_map(|need| need.holders.iter().copied()).collect();
                (0..arrival.len())
                    .filter(|demand| arrival[*demand] == NEVER && !blocked.contains(demand))
                    .collect::<Vec<_>>()
            };
            let mut next = ready(&|need| !others_waiting(need));
            if next.is_empty() {
                // A circle is broken at one of its members that has another way in.
                let first = ready(&can_start);
                let peers = needs.iter().find(|need| first.first().is_some_and(|demand| need.holders.contains(demand)));
                next = first
                    .into_iter()
                    .filter(|demand| peers.is_some_and(|need| need.holders.contains(demand)))
                    .collect();
            }
            if next.is_empty() {
                break;
            }
            next.into_iter().for_each(|demand| arrival[demand] = turn);
        }
        arrival
    }

    /// A cap is a spread whose emptiest domain is taken to be empty. Replicas that have no choice count, but are not bound.
    fn replica_caps(&mut self, request: &SolveRequest) {
        let mut by_workload: BTreeMap<WorkloadId, Vec<DemandId>> = BTreeMap::new();
        for (id, demand) in self.demands.iter().enumerate() {
            demand.capped.into_iter().for_each(|workload| by_workload.entry(workload).or_default().push(id));
        }
        for (workload, members) in by_workload {
            let caps = request.replica_caps[&workload];
            for (domain, most) in [(FailureDomain::Node, Some(caps.on_a_node)), (FailureDomain::Zone, caps.in_a_zone)] {
                let Some(max_skew) = most else { continue };
                let has_choice = |member: &DemandId| !self.snapshot.is_tied(self.demands[*member].pods[0], domain);
                let holders: Vec<DemandId> = members.iter().copied().filter(has_choice).collect();
                self.drafts.extend((!holders.is_empty()).then(|| Draft {
                    scope: scope_of(&domain.key().into()),
                    test: Test::Spread { max_skew, compared: BTreeSet::new(), early: members.clone() },
                    holders,
                    members: members.clone(),
                    counted: Counted::ReplicasOf(workload),
                    guards: Vec::new(),
                }));
            }
        }
    }

    fn shared_claims(&mut self, dimensions: &Dimensions) {
        let mut users: BTreeMap<&Text, (_, Vec<DemandId>)> = BTreeMap::new();
        for (id, demand) in self.demands.iter().enumerate() {
            for (needs, claim) in &demand.volumes {
                claim.iter().for_each(|claim| users.entry(claim).or_insert((needs, Vec::new())).1.push(id));
            }
        }
        for (claim, (needs, users)) in users {
            let charges = dimensions
                .of_volume(needs)
                .map(|(dimension, amount)| (Scope::Node, Test::Shared { dimension, amount }));
            let is_pinned = needs.bound && !needs.clauses.is_empty();
            let sharing = if needs.exclusive {
                Some((Scope::Cluster, Test::Apart { most: 1 }))
            } else if needs.local_bytes > 0 && !is_pinned {
                Some((Scope::Node, Test::Near { may_seed: true }))
            } else {
                (needs.ebs && !is_pinned).then(|| (Scope::Key(names::ZONE.into(), None), Test::Near { may_seed: true }))
            };
            for (scope, test) in charges.chain(sharing) {
                let (holders, members) = (users.clone(), users.clone());
                self.drafts.push(Draft {
                    scope,
                    test,
                    holders,
                    members,
                    counted: Counted::UsersOf(claim.clone()),
                    guards: Vec::new(),
                });
            }
        }
    }
}

/// Pods with the same affinity.
struct Need<'a> {
    terms: Vec<&'a PodTerm>,
    is_soft: bool,
    counts_itself: bool,
    holders: Vec<DemandId>,
    partners: Vec<TemplateId>,
    members: Vec<DemandId>,
}
