//! The assignment model: how many pods of each class go on each node. `models/README.md` follows this file.
//!
//! With one slot for each possible node it is exact. With one slot for each bin type, standing for any number of nodes,
//! it is a relaxation that still keeps every rule across nodes.

use good_lp::{Constraint, Expression, ProblemVariables, SolverModel, Variable, constraint, variable};

use super::highs::Program;
use super::loads::{self, Counts};
use super::work_budget::WorkBudget;
use crate::problem::{
    Bin, BinTypeId, ClassId, DomainRule, DomainTest, Load, NodeTest, Problem, RuleId, Score, Solution, UNLIMITED,
    contains, summed,
};

/// HiGHS's tolerances are absolute, so dollars and shares of a node are scaled up until they lie well clear of them.
const SCALE: f64 = 1000.0;

/// Up to `nodes` nodes of one bin type.
#[derive(Clone, Copy, Debug)]
pub struct Slot {
    pub bin_type: BinTypeId,
    pub nodes: u32,
}

/// One of the goals, in their order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Goal {
    UnplacedDaemons,
    Left(usize),
    /// Counted down from the worst tier.
    Spending(usize),
    Cost,
    /// Evictions, then nodes.
    Calm,
    /// No goal: what bounds are about.
    Price,
}

impl Goal {
    pub fn ahead_of_cost(problem: &Problem) -> impl Iterator<Item = Self> {
        [Self::UnplacedDaemons]
            .into_iter()
            .chain((1..problem.ranks()).map(Self::Left))
            .chain((0..problem.tiers() - 1).map(Self::Spending))
    }

    pub fn of(self, score: &Score) -> f64 {
        match self {
            Self::UnplacedDaemons => score.unplaced_daemons.into(),
            Self::Left(rank) => score.left[rank].into(),
            Self::Spending(from_worst) => score.spending[score.spending.len() - 1 - from_worst],
            Self::Cost => score.cost,
            Self::Calm => f64::from(score.evictions) * EVICTION_WEIGHT + f64::from(score.nodes),
            Self::Price => score.price,
        }
    }
}

const EVICTION_WEIGHT: f64 = 1000.0;

pub struct Model<'a> {
    problem: &'a Problem,
    slots: &'a [Slot],
    variables: ProblemVariables,
    names: Vec<String>,
    constraints: Vec<Constraint>,
    /// By slot: its nodes, with their column.
    open: Vec<(Variable, usize)>,
    /// By slot: the pods of each class that can go there, with their column and the most that one node holds.
    placed: Vec<Vec<Placed>>,
    /// By slot: its full loads with their columns, if it stands for several nodes and those are few.
    loads: Vec<Option<Vec<(Counts, usize)>>>,
    left: Vec<Variable>,
    /// What a solution costs beyond its bin types: the problem's base, and the shortfall of its commitments.
    beyond_nodes: Expression,
}

#[derive(Clone, Copy)]
struct Placed {
    class: ClassId,
    pods: Variable,
    column: usize,
    most: f64,
}

/// What a search found: for a relaxation, bins that hold all of a bin type's pods and stand for `copies` nodes.
pub struct Answer {
    pub bins: Option<Vec<Bin>>,
    pub bound: f64,
}

impl<'a> Model<'a> {
    /// With `for_bound`, pods may also use what only bounds may count on.
    pub fn new(problem: &'a Problem, slots: &'a [Slot], for_bound: bool) -> Self {
        let mut model = Self {
            problem,
            slots,
            variables: ProblemVariables::new(),
            names: Vec::new(),
            constraints: Vec::new(),
            open: Vec::new(),
            placed: Vec::new(),
            loads: Vec::new(),
            left: Vec::new(),
            beyond_nodes: Expression::default(),
        };
        model.declare(for_bound);
        model.place_every_pod();
        model.count_nodes(for_bound);
        model.cover_nodes();
        (0..slots.len()).for_each(|slot| model.fit(slot));
        model.loads = (0..slots.len()).map(|slot| model.choose_loads(slot)).collect();
        (0..problem.node_rules.len()).for_each(|rule| model.keep_node_rule(rule));
        problem.domain_rules.iter().enumerate().for_each(|(id, rule)| model.keep_domain_rule(id, rule));
        model
    }

    fn integer(&mut self, name: String, most: f64) -> Variable {
        self.names.push(name);
        self.variables.add(variable().integer().min(0).max(most))
    }

    fn declare(&mut self, for_bound: bool) {
        let problem = self.problem;
        let mut load = Load::new(problem.node_rules.len());
        for (index, slot) in self.slots.iter().enumerate() {
            let open = self.integer(format!("open_{index}_kind_{}", slot.bin_type), slot.nodes.into());
            self.open.push((open, self.names.len() - 1));
            load.reset(&problem.bin_types[slot.bin_type].room, &problem.bin_types[slot.bin_type].residents);
            let mut placed = Vec::new();
            for (id, class) in problem.classes.iter().enumerate() {
                let allowed = if for_bound { class.allowed[slot.bin_type] } else { problem.permits(id, slot.bin_type) };
                let most = if allowed { f64::from(load.space_for(&class.piece).min(class.count)) } else { 0.0 };
                if most > 0.0 {
                    let pods = self.integer(
                        format!("put_{id}_on_{index}"),
                        (most * f64::from(slot.nodes)).min(class.count.into()),
                    );
                    placed.push(Placed { class: id, pods, column: self.names.len() - 1, most });
                }
            }
            self.placed.push(placed);
        }
        for (id, class) in problem.classes.iter().enumerate() {
            let left = self.integer(format!("left_{id}"), if class.rank == 0 { 0.0 } else { class.count.into() });
            self.left.push(left);
        }
    }

    /// The sum of a coefficient for each bin type times its nodes.
    fn over_nodes(&self, each: impl Fn(BinTypeId) -> f64) -> Expression {
        let terms = self.slots.iter().zip(&self.open).map(|(slot, (open, _))| (each(slot.bin_type), *open));
        terms.filter(|(each, _)| *each != 0.0).map(|(each, open)| each * open).sum()
    }

    /// The pods of these classes on the slot, and the most there could be.
    fn pods_on(&self, slot: usize, wanted: impl Fn(ClassId) -> bool) -> (Expression, f64) {
        let placed = || self.placed[slot].iter().filter(|placed| wanted(placed.class));
        let most = placed().map(|placed| {
            (placed.most * f64::from(self.slots[slot].nodes)).min(self.problem.classes[placed.class].count.into())
        });
        (placed().map(|placed| placed.pods).sum(), most.sum())
    }

    fn place_every_pod(&mut self) {
        let mut covered: Vec<Expression> = self.left.iter().map(|left| Expression::from(*left)).collect();
        for (index, slot) in self.slots.iter().enumerate() {
            self.placed[index].iter().for_each(|placed| covered[placed.class] += placed.pods);
            self.problem.bin_types[slot.bin_type]
                .keeps
                .iter()
                .for_each(|(class, count)| covered[*class] += f64::from(*count) * self.open[index].0);
        }
        let demands = covered.into_iter().zip(&self.problem.classes);
        self.constraints.extend(demands.map(|(covered, class)| constraint!(covered == class.count)));
    }

    fn count_nodes(&mut self, for_bound: bool) {
        for row in self.problem.rows.iter().filter(|row| !(for_bound && row.is_conservative)) {
            let scale = row.terms.iter().map(|(_, each)| each.abs()).fold(1e-9, f64::max) / SCALE;
            let total = self.over_nodes(|bin_type| {
                row.terms.iter().find(|(id, _)| *id == bin_type).map_or(0.0, |(_, each)| each / scale)
            });
            self.constraints.push(constraint!(total <= row.limit / scale));
        }
        for node in &self.problem.existing_nodes {
            let kept = self.over_nodes(|bin_type| node.bin_types.contains(&bin_type).into());
            self.constraints.push(if node.removable { constraint!(kept <= 1) } else { constraint!(kept == 1) });
        }
        // Slots of one bin type are used in order, or the search would try every permutation.
        for (index, _) in self.slots.windows(2).enumerate().filter(|(_, pair)| pair[0].bin_type == pair[1].bin_type) {
            self.constraints.push(constraint!(self.open[index].0 >= self.open[index + 1].0));
        }
    }

    fn cover_nodes(&mut self) {
        let (problem, commitments) = (self.problem, &self.problem.commitments);
        let constant = problem.base() + commitments.most_credit(&commitments.start());
        if constant > 0.0 {
            // An objective cannot have a constant of its own.
            let one = self.integer("one".into(), 1.0);
            self.constraints.push(constraint!(one == 1));
            self.beyond_nodes += constant * one;
        }
        let mut covered = vec![Expression::default(); commitments.usages.len()];
        for (index, supply) in commitments.supplies.iter().enumerate() {
            let mut taken = Expression::default();
            for &(usage, rate) in &supply.rates {
                self.names.push(format!("cover_{usage}_by_{index}"));
                let nodes = self.variables.add(variable().min(0));
                covered[usage] += nodes;
                taken += SCALE * rate * nodes;
                self.beyond_nodes -= commitments.usages[usage].price * nodes;
            }
            self.constraints.push(constraint!(taken <= SCALE * supply.amount));
        }
        for (id, (usage, covered)) in commitments.usages.iter().zip(covered).enumerate() {
            let nodes = self.over_nodes(|bin_type| (problem.bin_types[bin_type].usage == Some(id)).into());
            self.beyond_nodes += usage.discount * nodes.clone();
            self.constraints.push(constraint!(SCALE * (covered - nodes) <= SCALE * usage.start));
        }
    }

    fn fit(&mut self, slot: usize) {
        let (problem, open) = (self.problem, self.open[slot].0);
        let bin_type = &problem.bin_types[self.slots[slot].bin_type];
        self.constraints.extend(self.placed[slot].iter().map(|placed| constraint!(placed.pods <= placed.most * open)));
        let mut shared = Vec::new();
        for (id, rule) in problem.node_rules.iter().enumerate() {
            let NodeTest::Shared { dimension, amount } = rule.test else { continue };
            let (users, most) = self.pods_on(slot, |class| contains(&rule.members, class));
            if most > 0.0 && bin_type.resident(id) == 0 {
                let mounted = self.integer(format!("mount_{id}_on_{slot}"), 1.0);
                self.constraints.push(constraint!(users <= most * mounted));
                shared.push((dimension, amount as f64, mounted));
            }
        }
        for (dimension, &room) in
            bin_type.room.iter().enumerate().filter(|(_, room)| (1..UNLIMITED / 2).contains(*room))
        {
            let own = self.placed[slot]
                .iter()
                .map(|placed| (problem.classes[placed.class].piece.size[dimension] as f64, placed.pods, placed.most));
            let mounts =
                shared.iter().filter(|(of, ..)| *of == dimension).map(|(_, amount, mounted)| (*amount, *mounted, 1.0));
            let terms: Vec<_> = own.chain(mounts).filter(|(size, ..)| *size > 0.0).collect();
            if terms.iter().map(|(size, _, most)| size * most).sum::<f64>() > room as f64 {
                let used: Expression = terms.iter().map(|(size, pods, _)| size / room as f64 * SCALE * *pods).sum();
                self.constraints.push(constraint!(used <= SCALE * open));
            }
        }
    }

    /// Pooled room can be shared out in ways that no nodes could. Each node taking part of a full load rules those out.
    fn choose_loads(&mut self, slot: usize) -> Option<Vec<(Counts, usize)>> {
        let Slot { bin_type, nodes } = Some(self.slots[slot]).filter(|slot| slot.nodes > 1)?;
        let classes: Vec<ClassId> = self.placed[slot].iter().map(|placed| placed.class).collect();
        let (mut loads, mut held, mut used) =
            (Vec::new(), vec![Expression::default(); classes.len()], Expression::default());
        for (index, counts) in loads::maximal(self.problem, bin_type, &classes)?.into_iter().enumerate() {
            let copies = self.integer(format!("load_{index}_on_{slot}"), nodes.into());
            held.iter_mut().zip(&counts).for_each(|(held, count)| *held += f64::from(*count) * copies);
            used += copies;
            loads.push((counts, self.names.len() - 1));
        }
        self.constraints.push(constraint!(used == self.open[slot].0));
        self.constraints
            .extend(self.placed[slot].iter().zip(held).map(|(placed, held)| constraint!(placed.pods <= held)));
        Some(loads)
    }

    fn keep_node_rule(&mut self, id: RuleId) {
        let (problem, rule) = (self.problem, &self.problem.node_rules[id]);
        let (is_holder, is_member) = (|class| contains(&rule.holders, class), |class| contains(&rule.members, class));
        let mut seeds = Expression::default();
        for (index, slot) in self.slots.iter().enumerate() {
            let (holders, most_holders) = self.pods_on(index, is_holder);
            let residents = problem.bin_types[slot.bin_type].resident(id);
            match rule.test {
                _ if most_holders == 0.0 => {}
                NodeTest::AtMost(cap) => {
                    let free = f64::from(cap.saturating_sub(residents));
                    let (both, most_both) = self.pods_on(index, |class| is_holder(class) && is_member(class));
                    let (members, most) = self.pods_on(index, is_member);
                    self.constraints.push(constraint!(both <= free * self.open[index].0));
                    if slot.nodes == 1 && most > most_both && most > free {
                        let held = self.integer(format!("hold_{id}_on_{index}"), 1.0);
                        self.constraints.push(constraint!(holders <= most_holders * held));
                        self.constraints.push(constraint!(members + (most - free) * held <= most));
                    }
                }
                NodeTest::Near { may_seed } if residents == 0 => {
                    let (partners, _) = self.pods_on(index, |class| is_member(class) && !is_holder(class));
                    let seed = self.integer(format!("seed_{id}_on_{index}"), may_seed.into());
                    let each: f64 = self.placed[index]
                        .iter()
                        .filter(|placed| is_holder(placed.class))
                        .map(|placed| placed.most)
                        .sum();
                    self.constraints.push(constraint!(holders <= each * (partners + seed)));
                    seeds += seed;
                }
                _ => {}
            }
        }
        if rule.test == (NodeTest::Near { may_seed: true }) {
            self.allow_one_seed(&seeds, |bin_type| {
                !problem.bin_types[bin_type].is_new() && problem.bin_types[bin_type].resident(id) > 0
            });
        }
    }

    /// At most one seed, and none if a bin type with a partner on it is kept.
    fn allow_one_seed(&mut self, seeds: &Expression, has_partner: impl Fn(BinTypeId) -> bool) {
        self.constraints.push(constraint!(seeds.clone() <= 1));
        let inhabited = self.slots.iter().zip(&self.open).filter(|(slot, _)| has_partner(slot.bin_type));
        self.constraints.extend(inhabited.map(|(_, (open, _))| constraint!(seeds.clone() + *open <= 1)));
    }

    fn keep_domain_rule(&mut self, id: RuleId, rule: &DomainRule) {
        let problem = self.problem;
        let count =
            |classes: &[ClassId]| classes.iter().map(|class| f64::from(problem.classes[*class].count)).sum::<f64>();
        let keeps = |bin_type: BinTypeId, classes: &[ClassId]| {
            problem.bin_types[bin_type]
                .keeps
                .iter()
                .filter(|(class, _)| contains(classes, *class))
                .map(|(_, count)| f64::from(*count))
                .sum::<f64>()
        };
        let (all_holders, all_members) = (count(&rule.holders), count(&rule.members));
        let floor_ceiling = match &rule.test {
            DomainTest::Spread { compared, .. } => {
                compared.iter().map(|domain| f64::from(rule.start[*domain]) + all_members).reduce(f64::min)
            }
            _ => None,
        };
        let floor = self.integer(format!("floor_{id}"), floor_ceiling.unwrap_or(0.0));
        let mut seeds = Expression::default();
        for (domain, &start) in rule.start.iter().enumerate() {
            let within = |bin_type: BinTypeId| rule.domain_of[problem.bin_types[bin_type].cell] == Some(domain);
            let kept = |model: &Self, classes: &[ClassId]| {
                model.over_nodes(|bin_type| if within(bin_type) { keeps(bin_type, classes) } else { 0.0 })
            };
            let placed = |model: &Self, wanted: &dyn Fn(ClassId) -> bool| {
                (0..model.slots.len())
                    .filter(|slot| within(model.slots[*slot].bin_type))
                    .map(|slot| model.pods_on(slot, wanted).0)
                    .sum::<Expression>()
            };
            let settled = kept(self, &rule.members) + start;
            let holders = placed(self, &|class| contains(&rule.holders, class));
            let members = placed(self, &|class| contains(&rule.members, class));
            let held = self.integer(format!("hold_{id}_in_{domain}"), 1.0);
            self.constraints.push(constraint!(holders <= all_holders * held));
            let most = f64::from(start) + all_members;
            match &rule.test {
                DomainTest::Spread { max_skew, compared, early } => {
                    if compared.contains(&domain) {
                        self.constraints.push(constraint!(settled.clone() + members >= floor));
                    }
                    // The rule is waived where no holder goes, but only what was there, or others, can then be in excess.
                    let others = count(
                        &early.iter().copied().filter(|class| !contains(&rule.holders, *class)).collect::<Vec<_>>(),
                    );
                    let there: f64 = self
                        .slots
                        .iter()
                        .filter(|slot| within(slot.bin_type))
                        .map(|slot| keeps(slot.bin_type, &rule.members))
                        .sum();
                    let excess = (f64::from(start) + there + others - f64::from(*max_skew)).max(0.0);
                    let lead = settled + placed(self, &|class| contains(early, class)) - floor;
                    self.constraints.push(constraint!(lead + excess * held <= excess + f64::from(*max_skew)));
                }
                DomainTest::Apart { most: cap, binds_residents } => {
                    self.constraints.push(constraint!(
                        settled + members.clone() + (most - f64::from(*cap)).max(0.0) * held <= most
                    ));
                    let guarded = self.slots.iter().zip(&self.open).filter(|(slot, _)| {
                        *binds_residents && within(slot.bin_type) && keeps(slot.bin_type, &rule.holders) > 0.0
                    });
                    self.constraints.extend(
                        guarded.map(|(_, (open, _))| constraint!(members.clone() + all_members * *open <= all_members)),
                    );
                }
                DomainTest::Near { may_seed } => {
                    let seed = self.integer(
                        format!("seed_{id}_in_{domain}"),
                        (*may_seed && rule.start.iter().all(|n| *n == 0)).into(),
                    );
                    let partners =
                        placed(self, &|class| contains(&rule.members, class) && !contains(&rule.holders, class));
                    self.constraints.push(constraint!(held <= settled + partners + seed));
                    seeds += seed;
                }
            }
        }
        if matches!(rule.test, DomainTest::Near { may_seed: true }) {
            self.allow_one_seed(&seeds, |bin_type| {
                rule.domain_of[problem.bin_types[bin_type].cell].is_some() && keeps(bin_type, &rule.members) > 0.0
            });
        }
    }

    fn measure(&self, goal: Goal) -> Expression {
        let (bin_types, classes) = (&self.problem.bin_types, &self.problem.classes);
        match goal {
            Goal::UnplacedDaemons => self.over_nodes(|bin_type| bin_types[bin_type].unplaced_daemons.into()),
            Goal::Left(rank) => {
                self.left.iter().zip(classes).filter(|(_, class)| class.rank == rank).map(|(left, _)| *left).sum()
            }
            Goal::Spending(from_worst) => {
                let tier = self.problem.tiers() - 1 - from_worst;
                self.over_nodes(
                    |id| if bin_types[id].tier == tier { self.problem.spending(&bin_types[id]) } else { 0.0 },
                )
            }
            Goal::Cost => self.over_nodes(|bin_type| bin_types[bin_type].cost) + self.beyond_nodes.clone(),
            Goal::Price => self.over_nodes(|bin_type| bin_types[bin_type].price) + self.beyond_nodes.clone(),
            Goal::Calm => {
                let moved: Expression =
                    (0..self.slots.len()).map(|slot| self.pods_on(slot, |class| classes[class].rank == 0).0).sum();
                EVICTION_WEIGHT * moved + self.over_nodes(|_| 1.0)
            }
        }
    }

    /// Keeps the goal at or below `most`.
    pub fn hold(&mut self, goal: Goal, most: f64) {
        self.constraints.push(constraint!(SCALE * self.measure(goal) <= SCALE * most + 1e-5));
    }

    /// Minimises `scale` times the goal.
    pub fn into_program(self, goal: Goal, scale: f64) -> Option<Program> {
        let objective = scale * self.measure(goal);
        let model = self.variables.minimise(objective).using(good_lp::highs).with_all(self.constraints);
        let mut program = Program::from(model.try_into_inner().ok()?);
        self.names.iter().enumerate().for_each(|(column, name)| program.name_column(column, name));
        Some(program)
    }

    /// An infinite bound means that there is no solution.
    pub fn minimise(self, goal: Goal, gap: f64, work: &mut WorkBudget<'_>) -> Answer {
        let (slots, open, placed, loads) = (self.slots, self.open.clone(), self.placed.clone(), self.loads.clone());
        let Some(mut program) = self.into_program(goal, SCALE) else { return Answer { bins: None, bound: 0.0 } };
        let outcome = program.solve_integer(gap, work);
        let bins = outcome.columns.map(|columns| {
            let (whole, mut bins) = (|column: usize| columns[column].round() as u32, Vec::new());
            for (index, &Slot { bin_type, .. }) in slots.iter().enumerate() {
                let mut pods: Vec<_> =
                    placed[index].iter().map(|placed| (placed.class, whole(placed.column))).collect();
                let Some(loads) = &loads[index] else {
                    bins.push(Bin { bin_type, pods: summed(pods), copies: whole(open[index].1) });
                    continue;
                };
                for counts in
                    loads.iter().flat_map(|(counts, column)| std::iter::repeat_n(counts, whole(*column) as usize))
                {
                    let taken = pods.iter_mut().zip(counts).map(|((class, left), count)| {
                        let taken = *count.min(left);
                        *left -= taken;
                        (*class, taken)
                    });
                    bins.push(Bin { bin_type, pods: summed(taken), copies: 1 });
                }
            }
            bins.retain(|bin| bin.copies > 0);
            bins
        });
        Answer { bins, bound: outcome.bound / SCALE }
    }
}

impl Answer {
    /// As a plan, for a model whose slots are single nodes.
    pub fn solution(&self, problem: &Problem) -> Option<Solution> {
        let useful =
            self.bins.as_ref()?.iter().filter(|bin| !bin.pods.is_empty() || !problem.bin_types[bin.bin_type].is_new());
        Some(Solution { bins: useful.cloned().collect() })
    }
}
