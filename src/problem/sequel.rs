//! The problem that is left once a solution has been carried out.

use super::{Bin, Kind, KindId, Load, Problem, Site, Solution, summed};

impl Problem {
    /// Makes the solution's nodes the sites, each with one kind. Kinds keep their numbers, and the rows are dropped.
    /// A bought node may be removed again, for a saving of `reluctance` of its price.
    /// Returns each site's kind now, with the single bin that it was.
    pub fn carry_out(&mut self, solution: &Solution, reluctance: f64) -> Vec<(KindId, Bin)> {
        let (mut sites, mut origins) = (Vec::new(), Vec::new());
        for bin in solution.bins.iter().flat_map(|bin| std::iter::repeat_n(bin, bin.copies as usize)) {
            let (mut id, kind) = (bin.kind, self.loaded(bin));
            let removable = kind.site.is_none_or(|site| self.sites[site].removable);
            if kind.is_new() {
                id = self.kinds.len();
                self.kinds.push(Kind { cost: kind.price * (1.0 - reluctance), tier: 0, supply: Some(1), ..kind });
                for class in self.classes.iter_mut() {
                    class.allowed.grow(id + 1);
                    class.allowed.set(id, class.allowed.contains(bin.kind) && !class.shunned.contains(bin.kind));
                }
            } else {
                self.kinds[id] = Kind { strands: 0, ..kind };
            }
            self.kinds[id].site = Some(sites.len());
            sites.push(Site { kinds: vec![id], removable });
            origins.push((id, Bin { copies: 1, ..bin.clone() }));
        }
        (self.sites, self.rows) = (sites, Vec::new());
        origins
    }

    /// Takes out the kinds of nodes that have gone, which a full search cannot pass over. Returns the others' old numbers.
    pub fn compact(&mut self) -> Vec<KindId> {
        let is_live = |id: &KindId| self.kinds[*id].is_new() || self.sites.iter().any(|site| site.kinds == [*id]);
        let live: Vec<KindId> = (0..self.kinds.len()).filter(is_live).collect();
        for class in &mut self.classes {
            for set in [&mut class.allowed, &mut class.shunned] {
                *set = (0..live.len()).filter(|id| set.contains(live[*id])).collect();
            }
            class.allowed.grow(live.len());
        }
        self.sites.iter_mut().for_each(|site| site.kinds[0] = live.partition_point(|id| *id < site.kinds[0]));
        self.kinds = live.iter().map(|id| self.kinds[*id].clone()).collect();
        live
    }

    /// The bin's kind, with its pods on it for good.
    fn loaded(&self, bin: &Bin) -> Kind {
        let (kind, mut load) = (&self.kinds[bin.kind], Load::new(self.node_rules.len()));
        let pieces = || bin.pods.iter().map(|(class, count)| (&self.classes[*class].piece, *count));
        load.reset(&kind.room, &kind.residents);
        pieces().for_each(|(piece, count)| load.add(piece, count));
        let members =
            pieces().flat_map(|(piece, count)| piece.roles.iter().map(move |role| (role.rule, role.members * count)));
        Kind {
            room: load.free().to_vec(),
            keeps: summed(kind.keeps.iter().chain(&bin.pods).copied()),
            residents: summed(kind.residents.iter().copied().chain(members)),
            ..kind.clone()
        }
    }
}
