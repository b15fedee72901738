//! Whether cells can change places in any solution.

use std::collections::BTreeSet;

use super::{BinTypeId, DomainRule, DomainTest, Problem};

impl Problem {
    /// As when no node exists yet and every zone has the same offerings.
    pub fn has_alike_cells(&self) -> bool {
        let mut by_cell = vec![Vec::new(); self.cells()];
        self.bin_types.iter().enumerate().for_each(|(id, bin_type)| by_cell[bin_type.cell].push(id));
        by_cell.retain(|bin_types| !bin_types.is_empty());
        let cells: Vec<usize> = by_cell.iter().map(|bin_types| self.bin_types[bin_types[0]].cell).collect();
        let terms = self.terms();
        let traits = |id: BinTypeId| {
            let own = &self.bin_types[id];
            (own.price, own.cost, own.usage, own.tier, &own.room, &own.residents, own.bound_only, &terms[id])
        };
        let are_alike = |(&one, &other): (&BinTypeId, &BinTypeId)| {
            traits(one) == traits(other)
                && self.classes.iter().all(|class| class.allowed.contains(one) == class.allowed.contains(other))
        };
        self.bin_types.iter().all(|bin_type| bin_type.supply.is_none())
            && by_cell.windows(2).all(|two| two[0].len() == two[1].len() && two[0].iter().zip(&two[1]).all(are_alike))
            && self.domain_rules.iter().all(|rule| treats_alike(rule, &cells))
    }
}

/// Either the cells share one domain, or each has its own and those are alike.
fn treats_alike(rule: &DomainRule, cells: &[usize]) -> bool {
    let domains: BTreeSet<Option<usize>> = cells.iter().map(|cell| rule.domain_of[*cell]).collect();
    let is_compared = |domain| matches!(&rule.test, DomainTest::Spread { compared, .. } if compared.contains(&domain));
    let traits = domains.iter().map(|domain| domain.map(|domain| (rule.start[domain], is_compared(domain))));
    domains.len() == 1 || (domains.len() == cells.len() && traits.collect::<BTreeSet<_>>().len() == 1)
}
