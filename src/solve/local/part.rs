//! Some of the pods that have no place yet, as a small problem of their own.

use std::collections::{BTreeMap, BTreeSet};

use fixedbitset::FixedBitSet;

use super::nodes::{Node, Nodes, Slot};
use crate::problem::{
    Bin, BinType, BinTypeId, Class, ClassId, DomainRule, DomainTest, ExistingNode, NodeRule, NodeTest, Piece, Problem,
    Row, RuleId, Solution, contains,
};

pub struct Part {
    pub problem: Problem,
    /// The whole problem's number for each class, and for each bin type.
    classes: Vec<ClassId>,
    bin_types: Vec<BinTypeId>,
}

impl Part {
    /// `demand` is sorted. Any of its pods may be left out, so the part always has a solution. Of the existing nodes it
    /// can have those that are kept and have received no pod.
    pub fn new(nodes: &mut Nodes<'_>, demand: &[(ClassId, u32)], is_offered: impl Fn(&BinType) -> bool) -> Self {
        let whole = nodes.problem;
        let classes: Vec<ClassId> = demand.iter().map(|(class, _)| *class).collect();
        let mut allowed = FixedBitSet::new();
        classes.iter().for_each(|class| allowed.union_with(&whole.classes[*class].allowed));
        let is_at_hand = |id: BinTypeId| match whole.bin_types[id].existing_node {
            Some(node) => nodes[Slot(node)] == Node::empty(Some(id)),
            None => !whole.bin_types[id].bound_only && nodes.may_buy(id, None),
        };
        let bin_types = allowed.ones().filter(|id| is_offered(&whole.bin_types[*id]) && is_at_hand(*id)).collect();
        let problem = Problem { dimensions: whole.dimensions, ..Problem::default() };
        let mut part = Self { problem, classes, bin_types };
        part.state_classes(nodes, demand);
        let node_rules = part.state_node_rules(nodes);
        part.state_domain_rules(nodes);
        part.state_bin_types(nodes, &node_rules);
        part.problem.index_rules();
        part
    }

    /// The part's solution in the terms of the whole.
    pub fn bins<'a>(&'a self, solution: &'a Solution) -> impl Iterator<Item = Bin> + 'a {
        solution.bins.iter().map(|bin| Bin {
            bin_type: self.bin_types[bin.bin_type],
            pods: bin.pods.iter().map(|(class, count)| (self.classes[*class], *count)).collect(),
            copies: bin.copies,
        })
    }

    fn own(&self, classes: &[ClassId]) -> Vec<ClassId> {
        classes.iter().filter_map(|class| self.classes.binary_search(class).ok()).collect()
    }

    fn state_classes(&mut self, nodes: &mut Nodes<'_>, demand: &[(ClassId, u32)]) {
        let whole = nodes.problem;
        let ranks: BTreeSet<usize> = self.classes.iter().map(|class| whole.classes[*class].rank).collect();
        let cells = self.bin_types.iter().map(|id| whole.bin_types[*id].cell + 1).max().unwrap_or(0);
        for &(id, count) in demand {
            let is_open: Vec<bool> = (0..cells).map(|cell| nodes.ledger.tolerates(id, cell)).collect();
            let takes = |bin_type: BinTypeId| whole.permits(id, bin_type) && is_open[whole.bin_types[bin_type].cell];
            let mut allowed = FixedBitSet::with_capacity(self.bin_types.len());
            allowed.extend((0..self.bin_types.len()).filter(|own| takes(self.bin_types[*own])));
            let piece = Piece { size: whole.classes[id].piece.size.clone(), roles: Vec::new() };
            let rank = ranks.range(..=whole.classes[id].rank).count();
            self.problem.classes.push(Class { count, piece, allowed, rank, ..Class::default() });
        }
    }

    /// Returns the whole problem's number for each.
    fn state_node_rules(&mut self, nodes: &Nodes<'_>) -> Vec<RuleId> {
        let whole = nodes.problem;
        let roles = self.classes.iter().flat_map(|class| &whole.classes[*class].piece.roles);
        let ids: BTreeSet<RuleId> = roles.map(|role| role.rule).collect();
        for &id in &ids {
            let NodeRule { test, holders, members } = &whole.node_rules[id];
            let is_unseeded = || {
                let has_member = |slot| nodes[slot].pods.iter().any(|(class, _)| contains(members, *class));
                whole.may_seed(id, &nodes.kept()) && !nodes.slots().any(has_member)
            };
            let test = match *test {
                NodeTest::Near { may_seed } => NodeTest::Near { may_seed: may_seed && is_unseeded() },
                test => test,
            };
            self.problem.node_rules.push(NodeRule { test, holders: self.own(holders), members: self.own(members) });
        }
        ids.into_iter().collect()
    }

    fn state_domain_rules(&mut self, nodes: &Nodes<'_>) {
        let whole = nodes.problem;
        let ids: BTreeSet<&RuleId> =
            self.classes.iter().flat_map(|class| &whole.classes[*class].domain_rules).collect();
        for &id in ids {
            let rule = &whole.domain_rules[id];
            let mut test = rule.test.clone();
            if let DomainTest::Spread { early, .. } = &mut test {
                *early = self.own(early);
            }
            self.problem.domain_rules.push(DomainRule {
                test,
                holders: self.own(&rule.holders),
                members: self.own(&rule.members),
                domain_of: rule.domain_of.clone(),
                start: nodes.ledger.members(id),
            });
        }
    }

    fn state_bin_types(&mut self, nodes: &Nodes<'_>, node_rules: &[RuleId]) {
        let whole = nodes.problem;
        let tiers: BTreeSet<usize> = self.bin_types.iter().map(|id| whole.bin_types[*id].tier).collect();
        let mut rows = BTreeMap::new();
        for (own, &id) in self.bin_types.iter().enumerate() {
            let (bin_type, existing_nodes) = (&whole.bin_types[id], &mut self.problem.existing_nodes);
            let renumbered = |&(rule, count): &(RuleId, u32)| Some((node_rules.binary_search(&rule).ok()?, count));
            let residents = bin_type.residents.iter().filter_map(renumbered).collect();
            if !bin_type.is_new() {
                let (room, cell, existing_node) = (bin_type.room.clone(), bin_type.cell, Some(existing_nodes.len()));
                self.problem.bin_types.push(BinType {
                    room,
                    cell,
                    residents,
                    existing_node,
                    supply: Some(1),
                    ..BinType::default()
                });
                existing_nodes.push(ExistingNode { bin_types: vec![own], removable: false });
                continue;
            }
            let tier = tiers.range(..bin_type.tier).count();
            self.problem.bin_types.push(BinType {
                tier,
                supply: nodes.supply(id),
                residents,
                usage: None,
                ..bin_type.clone()
            });
            for &(row, each) in &nodes.terms[id] {
                rows.entry(row).or_insert_with(|| Row::new(Vec::new(), nodes.headroom(row))).terms.push((own, each));
            }
        }
        self.problem.rows = rows.into_values().collect();
    }
}
