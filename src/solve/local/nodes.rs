//! A solution node by node, whose score is kept up as pods and nodes change, and whose changes can be undone.

use crate::problem::{
    Bin, BinTypeId, ClassId, Ledger, Load, NodeTest, Problem, RuleId, Score, Solution, contains, summed, unsupported,
};

/// A place for one node. Each existing node has the slot of its own number, and bought nodes follow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slot(pub usize);

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Node {
    /// `None` for a removed node or a vacant slot.
    pub bin_type: Option<BinTypeId>,
    /// Those that the solution puts there, sorted.
    pub pods: Vec<(ClassId, u32)>,
}

pub struct Nodes<'a> {
    pub problem: &'a Problem,
    pub ledger: Ledger<'a>,
    /// By bin type.
    pub terms: Vec<Vec<(usize, f64)>>,
    nodes: Vec<Node>,
    /// By slot and dimension.
    free: Vec<i64>,
    /// Some of these may have been filled again.
    vacant: Vec<Slot>,
    load: Load,
    /// By class. Negative while a node that came back has pods that are also placed elsewhere.
    left: Vec<i64>,
    /// By row.
    totals: Vec<f64>,
    /// By bin type.
    used: Vec<u32>,
    /// By usage of commitments.
    pub usages: Vec<f64>,
    score: Score,
    change: Change,
}

/// What has happened since the last commit.
#[derive(Default)]
struct Change {
    score: Score,
    nodes: Vec<(Slot, Node)>,
    /// By slot: whether it is among `nodes`.
    is_noted: Vec<bool>,
    /// Those that lost or gained a place, with repeats.
    classes: Vec<ClassId>,
}

impl Node {
    pub fn empty(bin_type: Option<BinTypeId>) -> Self {
        Self { bin_type, pods: Vec::new() }
    }

    pub fn with(&self, class: ClassId) -> Self {
        let mut node = self.clone();
        node.count(class, 1);
        node
    }

    fn count(&mut self, class: ClassId, change: i32) {
        match self.pods.binary_search_by_key(&class, |(own, _)| *own) {
            Ok(at) if self.pods[at].1 as i32 + change == 0 => _ = self.pods.remove(at),
            Ok(at) => self.pods[at].1 = self.pods[at].1.wrapping_add_signed(change),
            Err(at) => self.pods.insert(at, (class, change as u32)),
        }
    }

    fn unsupported(&self, problem: &Problem) -> Vec<RuleId> {
        self.bin_type.map_or_else(Vec::new, |bin_type| unsupported(problem, bin_type, &self.pods))
    }
}

impl<'a> Nodes<'a> {
    pub fn new(problem: &'a Problem, solution: &Solution) -> Self {
        let existing = problem.existing_nodes.len();
        let mut nodes = Self {
            problem,
            ledger: Ledger::new(problem, &[]),
            terms: problem.terms(),
            nodes: vec![Node::default(); existing],
            free: vec![-1; existing * problem.dimensions],
            vacant: Vec::new(),
            load: Load::new(problem.node_rules.len()),
            left: problem.classes.iter().map(|class| class.count.into()).collect(),
            totals: vec![0.0; problem.rows.len()],
            used: vec![0; problem.bin_types.len()],
            usages: problem.commitments.start(),
            score: Score::opening(problem),
            change: Change { is_noted: vec![false; existing], ..Change::default() },
        };
        solution.bins.iter().for_each(|bin| nodes.add(bin));
        nodes.commit();
        nodes
    }

    pub fn solution(&self) -> Solution {
        let mut singles: Vec<_> = self.nodes.iter().filter_map(|node| Some((node.bin_type?, &node.pods))).collect();
        singles.sort_unstable();
        let bin = |equal: &[(BinTypeId, &Vec<_>)]| Bin {
            bin_type: equal[0].0,
            pods: equal[0].1.clone(),
            copies: equal.len() as u32,
        };
        Solution { bins: singles.chunk_by(|a, b| a == b).map(bin).collect() }
    }

    pub fn score(&self) -> Score {
        self.score.clone().closed(self.problem, &self.usages)
    }

    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    pub fn slots(&self) -> impl Iterator<Item = Slot> + use<> {
        (0..self.nodes.len()).map(Slot)
    }

    pub fn is_new(&self, slot: Slot) -> bool {
        slot.0 >= self.problem.existing_nodes.len()
    }

    pub fn cell(&self, slot: Slot) -> Option<usize> {
        self[slot].bin_type.map(|bin_type| self.problem.bin_types[bin_type].cell)
    }

    pub fn free(&self, slot: Slot) -> &[i64] {
        &self.free[slot.0 * self.problem.dimensions..][..self.problem.dimensions]
    }

    pub fn left(&self, class: ClassId) -> i64 {
        self.left[class]
    }

    /// The classes that have pods without a place.
    pub fn wanting(&self) -> Vec<ClassId> {
        (0..self.left.len()).filter(|class| self.left[*class] > 0).collect()
    }

    pub fn kept(&self) -> Vec<BinTypeId> {
        self.nodes[..self.problem.existing_nodes.len()].iter().filter_map(|node| node.bin_type).collect()
    }

    /// What is left of a row's limit.
    pub fn headroom(&self, row: usize) -> f64 {
        self.problem.rows[row].limit - self.totals[row]
    }

    /// How many more nodes of the bin type there are to be had, if that is limited.
    pub fn supply(&self, bin_type: BinTypeId) -> Option<u32> {
        self.problem.bin_types[bin_type].supply.map(|supply| supply.saturating_sub(self.used[bin_type]))
    }

    /// Whether supplies and rows allow one more of the bin type, in the place of `replaced`.
    pub fn may_buy(&self, bin_type: BinTypeId, replaced: Option<BinTypeId>) -> bool {
        let freed = |row: usize| {
            let terms = replaced.iter().flat_map(|replaced| &self.terms[*replaced]);
            terms.filter(|(own, _)| *own == row).map(|(_, each)| each).sum::<f64>()
        };
        let mut terms = self.terms[bin_type].iter();
        (replaced == Some(bin_type) || self.supply(bin_type) != Some(0))
            && terms.all(|&(row, each)| self.problem.rows[row].allows(self.totals[row] + each - freed(row)))
    }

    /// Whether the node would take one more of the class, rules across nodes aside.
    pub fn takes(&mut self, slot: Slot, class: ClassId) -> bool {
        let (problem, piece) = (self.problem, &self.problem.classes[class].piece);
        if self.free(slot).iter().zip(&piece.size).any(|(free, size)| size > free) {
            return false;
        }
        let node = &self.nodes[slot.0];
        let Some(bin_type) = node.bin_type.filter(|bin_type| problem.permits(class, *bin_type)) else { return false };
        piece.roles.is_empty()
            || (has_partners(problem, node, class) && {
                reload(&mut self.load, problem, bin_type, &node.pods);
                self.load.fits(piece)
            })
    }

    /// Whether one node of the bin type could hold these pods, affinities aside.
    pub fn could_hold(&mut self, bin_type: BinTypeId, pods: &[(ClassId, u32)]) -> bool {
        let problem = self.problem;
        pods.iter().all(|(class, _)| problem.permits(*class, bin_type)) && {
            self.load.reset(&problem.bin_types[bin_type].room, &problem.bin_types[bin_type].residents);
            self.load.try_add(pods.iter().map(|(class, count)| (&problem.classes[*class].piece, *count)))
        }
    }

    /// Puts the bin's nodes in their slots, or in vacant ones.
    pub fn add(&mut self, bin: &Bin) {
        for _ in 0..bin.copies {
            let slot = self.problem.bin_types[bin.bin_type].existing_node.map_or_else(|| self.vacant_slot(), Slot);
            self.set(slot, Node { bin_type: Some(bin.bin_type), pods: summed(bin.pods.iter().copied()) });
        }
    }

    pub fn vacant_slot(&mut self) -> Slot {
        while let Some(&slot) = self.vacant.last() {
            if self[slot].bin_type.is_none() {
                return slot;
            }
            self.vacant.pop();
        }
        self.vacant.push(Slot(self.nodes.len()));
        self.nodes.push(Node::default());
        self.free.resize(self.nodes.len() * self.problem.dimensions, -1);
        self.change.is_noted.push(false);
        Slot(self.nodes.len() - 1)
    }

    pub fn set(&mut self, slot: Slot, node: Node) {
        self.note(slot);
        let old = std::mem::take(&mut self.nodes[slot.0]);
        if old.bin_type != node.bin_type {
            self.count_node(old.bin_type, -1);
            self.count_node(node.bin_type, 1);
        }
        for (node, sign) in [(&old, -1), (&node, 1)] {
            let Some(bin_type) = node.bin_type else { continue };
            node.pods.iter().for_each(|(class, count)| self.count_pods(bin_type, *class, sign * *count as i32));
        }
        if node.bin_type.is_none() && self.is_new(slot) && self.vacant.last() != Some(&slot) {
            self.vacant.push(slot);
        }
        self.nodes[slot.0] = node;
        self.measure_room(slot);
    }

    /// Adds pods of the class to the node, or takes them off.
    pub fn place(&mut self, slot: Slot, class: ClassId, change: i32) {
        let Some(bin_type) = self[slot].bin_type else { return };
        self.note(slot);
        self.nodes[slot.0].count(class, change);
        self.count_pods(bin_type, class, change);
        self.measure_room(slot);
    }

    /// The slots that have changed since the last commit.
    pub fn changed_slots(&self) -> impl DoubleEndedIterator<Item = Slot> {
        self.change.nodes.iter().map(|(slot, _)| *slot)
    }

    /// The classes that have lost or gained a place since then.
    pub fn changed_classes(&mut self) -> Vec<ClassId> {
        self.change.classes.sort_unstable();
        self.change.classes.dedup();
        self.change.classes.clone()
    }

    /// By how much the cost has fallen since then.
    pub fn freed_cost(&self) -> f64 {
        self.change.score.cost - self.score.cost
    }

    pub fn keeps_rows(&self) -> bool {
        let bin_types = self.change.nodes.iter().flat_map(|(slot, old)| [old.bin_type, self[*slot].bin_type]).flatten();
        let mut terms = bin_types.flat_map(|bin_type| &self.terms[bin_type]);
        terms.all(|(row, _)| self.problem.rows[*row].allows(self.totals[*row]))
    }

    /// Takes off pods that lost what they counted on when others went. Returns whether the solution is then feasible,
    /// given that it was at the last commit.
    pub fn mend(&mut self) -> bool {
        let problem = self.problem;
        while self.score.left[0] == 0 {
            let classes = self.changed_classes();
            let mut rules = classes.iter().flat_map(|class| &problem.classes[*class].domain_rules);
            let Some((id, domain)) = rules.find_map(|id| Some((*id, self.ledger.breach(*id)?))) else {
                let keeps_partners = |(slot, old): &(Slot, Node)| {
                    let lonely = self[*slot].unsupported(problem);
                    lonely.iter().all(|rule| old.unsupported(problem).contains(rule))
                };
                return self.keeps_rows() && self.change.nodes.iter().all(keeps_partners);
            };
            let rule = &problem.domain_rules[id];
            let within =
                self.slots().filter(|slot| self.cell(*slot).is_some_and(|cell| rule.domain_of[cell] == Some(domain)));
            let pods = within.flat_map(|slot| self[slot].pods.iter().map(move |(class, _)| (slot, *class)));
            let holders = pods.filter(|(_, class)| contains(&rule.holders, *class));
            let Some((slot, class)) = holders.max_by_key(|(_, class)| problem.classes[*class].rank) else { break };
            self.place(slot, class, -1);
        }
        false
    }

    pub fn commit(&mut self) {
        self.change.nodes.drain(..).for_each(|(slot, _)| self.change.is_noted[slot.0] = false);
        self.change.classes.clear();
        self.change.score.clone_from(&self.score);
    }

    pub fn undo(&mut self) {
        for at in 0..self.change.nodes.len() {
            let (slot, node) = &mut self.change.nodes[at];
            let (slot, node) = (*slot, std::mem::take(node));
            self.set(slot, node);
        }
        // Sums of prices would drift.
        self.score.clone_from(&self.change.score);
        self.commit();
    }

    fn note(&mut self, slot: Slot) {
        if !std::mem::replace(&mut self.change.is_noted[slot.0], true) {
            self.change.nodes.push((slot, self.nodes[slot.0].clone()));
        }
    }

    fn count_node(&mut self, id: Option<BinTypeId>, sign: i32) {
        let Some(id) = id else { return };
        let (bin_type, times) = (&self.problem.bin_types[id], f64::from(sign));
        self.ledger.keep(id, sign);
        bin_type.keeps.iter().for_each(|(class, count)| self.count_places(*class, sign * *count as i32));
        self.terms[id].iter().for_each(|(row, each)| self.totals[*row] += times * each);
        self.used[id] = self.used[id].wrapping_add_signed(sign);
        bin_type.usage.into_iter().for_each(|usage| self.usages[usage] += times);
        let score = &mut self.score;
        score.unplaced_daemons = score.unplaced_daemons.wrapping_add_signed(sign * bin_type.unplaced_daemons as i32);
        score.spending[bin_type.tier] += times * self.problem.spending(bin_type);
        score.cost += times * bin_type.cost;
        score.price += times * bin_type.price;
        score.nodes = score.nodes.wrapping_add_signed(sign);
    }

    fn count_pods(&mut self, bin_type: BinTypeId, class: ClassId, count: i32) {
        self.ledger.add(class, self.problem.bin_types[bin_type].cell, count);
        self.count_places(class, count);
        if self.problem.classes[class].rank == 0 {
            self.score.evictions = self.score.evictions.wrapping_add_signed(count);
        }
    }

    fn count_places(&mut self, class: ClassId, count: i32) {
        let left = &mut self.score.left[self.problem.classes[class].rank];
        *left = left.wrapping_add_signed(-count);
        self.left[class] -= i64::from(count);
        self.change.classes.push(class);
    }

    fn measure_room(&mut self, slot: Slot) {
        let (problem, node) = (self.problem, &self.nodes[slot.0]);
        let free = &mut self.free[slot.0 * problem.dimensions..][..problem.dimensions];
        let Some(bin_type) = node.bin_type else { return free.fill(-1) };
        reload(&mut self.load, problem, bin_type, &node.pods);
        free.copy_from_slice(self.load.free());
    }
}

impl std::ops::Index<Slot> for Nodes<'_> {
    type Output = Node;

    fn index(&self, slot: Slot) -> &Node {
        &self.nodes[slot.0]
    }
}

fn reload(load: &mut Load, problem: &Problem, bin_type: BinTypeId, pods: &[(ClassId, u32)]) {
    load.reset(&problem.bin_types[bin_type].room, &problem.bin_types[bin_type].residents);
    pods.iter().for_each(|(class, count)| load.add(&problem.classes[*class].piece, *count));
}

/// Whether a pod of the class would find on the node what its affinities ask for. It never starts a group.
pub fn has_partners(problem: &Problem, node: &Node, class: ClassId) -> bool {
    let roles = problem.classes[class].piece.roles.iter();
    roles.filter(|role| role.holds && matches!(role.test, NodeTest::Near { .. })).all(|role| {
        let members = &problem.node_rules[role.rule].members;
        node.bin_type.is_some_and(|bin_type| problem.bin_types[bin_type].resident(role.rule) > 0)
            || node.pods.iter().any(|(other, _)| contains(members, *other))
    })
}
