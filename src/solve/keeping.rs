//! Chooses which existing nodes to keep, relieve or remove: by the relaxation first, then by trying changes.

use rand::RngExt;

use super::effort::Effort;
use super::search::{Attempt, Search};
use crate::problem::{KindId, Problem, Row};

/// The kind kept at each site, with what the kept kinds take of each row.
#[derive(Clone)]
struct Choice<'a> {
    problem: &'a Problem,
    /// By kind: its rows and coefficients.
    terms: &'a [Vec<(usize, f64)>],
    kept: Vec<Option<KindId>>,
    totals: Vec<f64>,
}

impl<'a> Choice<'a> {
    fn untouched(problem: &'a Problem, terms: &'a [Vec<(usize, f64)>]) -> Self {
        let mut choice =
            Self { problem, terms, kept: vec![None; problem.sites.len()], totals: vec![0.0; problem.rows.len()] };
        problem.untouched().into_iter().enumerate().for_each(|(site, kind)| choice.put(site, Some(kind)));
        choice
    }

    fn put(&mut self, site: usize, kind: Option<KindId>) {
        for (kind, sign) in [(std::mem::replace(&mut self.kept[site], kind), -1.0), (kind, 1.0)] {
            kind.iter().flat_map(|kind| &self.terms[*kind]).for_each(|(row, each)| self.totals[*row] += sign * each);
        }
    }

    /// Makes the change only if the budgets allow it.
    fn try_put(&mut self, site: usize, kind: Option<KindId>) -> bool {
        let before = self.kept[site];
        self.put(site, kind);
        let within =
            self.totals.iter().zip(&self.problem.rows).all(|(total, row)| *total <= row.limit + Row::slack(row.limit));
        if !within {
            self.put(site, before);
        }
        within && before != kind
    }

    fn kinds(&self) -> Vec<KindId> {
        self.kept.iter().flatten().copied().collect()
    }

    fn options(&self, site: usize) -> Vec<Option<KindId>> {
        let site = &self.problem.sites[site];
        let kinds = site.kinds.iter().filter(|kind| !self.problem.kinds[**kind].bound_only).map(|kind| Some(*kind));
        kinds.chain(site.removable.then_some(None)).collect()
    }
}

impl Search<'_> {
    pub fn choose_what_to_keep(&mut self, effort: &mut Effort<'_>) -> Attempt {
        let problem = self.problem;
        let mut terms = vec![Vec::new(); problem.kinds.len()];
        for (index, row) in problem.rows.iter().enumerate() {
            row.terms.iter().for_each(|(kind, each)| terms[*kind].push((index, *each)));
        }
        let mut repaired = Choice::untouched(problem, &terms);
        for site in (0..problem.sites.len()).filter(|site| problem.kinds[problem.sites[*site].kinds[0]].strands > 0) {
            let mut options = repaired.options(site);
            options.sort_by_key(|kind| (kind.map_or(0, |kind| problem.kinds[kind].strands), kind.is_none()));
            _ = options.into_iter().any(|kind| kind == repaired.kept[site] || repaired.try_put(site, kind));
        }

        let (order, favoured) = self.removal_order();
        let (mut choice, mut best) = self.try_choice(repaired.clone(), effort);
        let mut counts = vec![favoured, order.len(), favoured * 3 / 4, favoured / 2, favoured / 4, favoured / 8];
        let mut tried = vec![repaired.kept.clone()];
        counts.retain(|count| *count > 0);
        for (round, count) in counts.into_iter().enumerate() {
            if effort.is_late() || (round > 1 && effort.is_spent() && best.kept.len() < problem.sites.len()) {
                break;
            }
            let mut candidate = repaired.clone();
            order[..count].iter().for_each(|site| _ = candidate.try_put(*site, None));
            if !tried.contains(&candidate.kept) {
                tried.push(candidate.kept.clone());
                let (candidate, attempt) = self.try_choice(candidate, effort);
                if attempt.beats(&best) {
                    (choice, best) = (candidate, attempt);
                }
            }
        }

        let sites: Vec<usize> = (0..problem.sites.len()).filter(|site| problem.sites[*site].is_choice()).collect();
        let mut failures = 0;
        while !effort.is_spent() && failures < 12 * sites.len() + 12 && !(self.is_done() && sites.len() > 20) {
            failures += 1;
            let candidate = self.neighbour(&choice, &sites, &order);
            effort.spend(2_000 + 20 * problem.sites.len());
            if tried.contains(&candidate.kept) {
                continue;
            }
            tried.push(candidate.kept.clone());
            let (candidate, attempt) = self.try_choice(candidate, effort);
            if attempt.beats(&best) {
                (choice, best, failures) = (candidate, attempt, 0);
            }
        }
        best
    }

    /// Removable sites, those that the relaxation most wants gone first, and how many it wants gone.
    fn removal_order(&self) -> (Vec<usize>, usize) {
        let problem = self.problem;
        let verdict = |site: usize| {
            let verdicts = problem.sites[site].kinds.iter().filter_map(|kind| self.guide.keeping.get(kind));
            verdicts.fold((0.0, f64::MAX), |(share, excess), verdict| (share + verdict.0, verdict.1.min(excess)))
        };
        let mut ranked: Vec<_> = (0..problem.sites.len())
            .filter(|site| problem.sites[*site].removable)
            .map(|site| (verdict(site), site))
            .collect();
        ranked.sort_by(|(a, _), (b, _)| {
            (a.0 * 8.0_f64).round().total_cmp(&(b.0 * 8.0).round()).then(b.1.total_cmp(&a.1))
        });
        let favoured = ranked.iter().filter(|((share, _), _)| *share < 0.5).count();
        (ranked.into_iter().map(|(_, site)| site).collect(), favoured)
    }

    /// Changes one to three sites, mostly near the line between those that go and those that stay.
    fn neighbour<'c>(&mut self, choice: &Choice<'c>, sites: &[usize], order: &[usize]) -> Choice<'c> {
        let mut next = choice.clone();
        let (gone, staying): (Vec<usize>, Vec<usize>) = order.iter().partition(|site| choice.kept[**site].is_none());
        for change in 0..self.rng.random_range(1..=3) {
            let mut near_start = |length: usize| (self.rng.random::<f64>().powi(3) * length as f64) as usize;
            let site = match near_start(6) + change {
                0 if !gone.is_empty() => gone[gone.len() - 1 - near_start(gone.len())],
                0..=3 if !staying.is_empty() => staying[near_start(staying.len())],
                _ => sites[self.rng.random_range(0..sites.len())],
            };
            let mut options = next.options(site);
            options.retain(|kind| *kind != next.kept[site]);
            if !options.is_empty() {
                next.try_put(site, options[self.rng.random_range(0..options.len())]);
            }
        }
        next
    }

    /// Where evicted pods find no place, their nodes are put back as they were, and the rest is tried again.
    fn try_choice<'c>(&mut self, mut choice: Choice<'c>, effort: &mut Effort<'_>) -> (Choice<'c>, Attempt) {
        let problem = self.problem;
        let mut retries = 5;
        loop {
            let attempt = self.attempt(choice.kinds(), None, 2, effort);
            let mut solution = attempt.packing.solution(&attempt.layout, &attempt.kept);
            super::allot::trim(problem, &mut solution);
            let mut homeless = solution.left(problem).unwrap_or_default();
            if attempt.score.is_some() || retries == 0 || effort.is_late() || homeless.is_empty() {
                return (choice, attempt);
            }
            for (site, as_it_is) in problem.untouched().into_iter().enumerate() {
                let keeps = &problem.kinds[as_it_is].keeps;
                if choice.kept[site] != Some(as_it_is) && keeps.iter().any(|(class, _)| homeless[*class] > 0) {
                    keeps.iter().for_each(|(class, count)| homeless[*class] = homeless[*class].saturating_sub(*count));
                    choice.put(site, Some(as_it_is));
                }
            }
            retries -= 1;
        }
    }
}
