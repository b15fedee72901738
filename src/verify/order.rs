//! Looks for an order in which kube-scheduler would accept the placements, by playing them through.

use std::collections::BTreeMap;

use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rustc_hash::FxHashMap;

use crate::api::Text;
use crate::snapshot::PodId;

/// A first order can run into a dead end where another would not.
const ORDERS_TRIED: usize = 60;

/// A tally and a domain.
type Place = (usize, usize);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gate {
    /// The domain may be at most `lead` ahead of the emptiest compared one when the pod arrives.
    Spread { tally: usize, domain: usize, compared: Vec<usize>, lead: u32 },
    /// Each place needs a partner, unless the pod may be the first of its kind.
    Affinity { places: Vec<Place>, may_start: bool },
}

/// Placements that pass the same gates and raise the same counts.
#[derive(Clone, Default)]
struct Batch {
    gates: Vec<Gate>,
    raises: Vec<Place>,
    count: u32,
    example: (PodId, usize),
}

#[derive(Default)]
pub struct Schedule {
    domains: FxHashMap<Text, usize>,
    /// By tally: the count in each domain that has any.
    starts: Vec<BTreeMap<usize, u32>>,
    batches: BTreeMap<(PodId, usize), Batch>,
}

type Counts = BTreeMap<usize, BTreeMap<usize, u32>>;

impl Schedule {
    pub fn domain(&mut self, name: &Text) -> usize {
        let next = self.domains.len();
        *self.domains.entry(name.clone()).or_insert(next)
    }

    pub fn new_tally(&mut self) -> usize {
        self.starts.push(BTreeMap::new());
        self.starts.len() - 1
    }

    pub fn start(&mut self, tally: usize, domain: usize, count: u32) {
        *self.starts[tally].entry(domain).or_default() += count;
    }

    fn batch(&mut self, pod: PodId, host: usize, count: u32) -> &mut Batch {
        self.batches.entry((pod, host)).or_insert(Batch { count, example: (pod, host), ..Batch::default() })
    }

    pub fn gate(&mut self, pod: PodId, host: usize, count: u32, gate: Gate) {
        self.batch(pod, host, count).gates.push(gate);
    }

    pub fn raises(&mut self, pod: PodId, host: usize, count: u32, place: Place) {
        self.batch(pod, host, count).raises.push(place);
    }

    /// One pod and its host from each set of placements that depend on each other and for which no order was found.
    pub fn stuck(mut self) -> Vec<(PodId, usize)> {
        let mut merged: BTreeMap<_, Batch> = BTreeMap::new();
        for batch in std::mem::take(&mut self.batches).into_values() {
            merged
                .entry((batch.gates.clone(), batch.raises.clone()))
                .and_modify(|same| same.count += batch.count)
                .or_insert(batch);
        }
        let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(0);
        let mut stuck = Vec::new();
        for mut set in self.independent_sets(merged.into_values().collect()) {
            let start: Counts =
                set.iter().flat_map(Batch::tallies).map(|tally| (tally, self.starts[tally].clone())).collect();
            let mut outcome = play(&set, start.clone(), None);
            for _ in 0..ORDERS_TRIED {
                if outcome.is_some() {
                    set.shuffle(&mut rng);
                    outcome = play(&set, start.clone(), Some(&mut rng));
                }
            }
            stuck.extend(outcome);
        }
        stuck
    }

    fn independent_sets(&self, batches: Vec<Batch>) -> Vec<Vec<Batch>> {
        let mut parent: Vec<usize> = (0..self.starts.len()).collect();
        let root = |parent: &mut [usize], mut tally: usize| {
            while parent[tally] != tally {
                parent[tally] = parent[parent[tally]];
                tally = parent[tally];
            }
            tally
        };
        for batch in &batches {
            for (a, b) in batch.tallies().zip(batch.tallies().skip(1)) {
                let (a, b) = (root(&mut parent, a), root(&mut parent, b));
                parent[a] = b;
            }
        }
        let mut sets: BTreeMap<Option<usize>, Vec<Batch>> = BTreeMap::new();
        for batch in batches {
            let set = batch.tallies().next().map(|tally| root(&mut parent, tally));
            sets.entry(set).or_default().push(batch);
        }
        sets.into_values().collect()
    }
}

impl Batch {
    fn tallies(&self) -> impl Iterator<Item = usize> {
        let gated = self.gates.iter().flat_map(|gate| match gate {
            Gate::Spread { tally, .. } => vec![*tally],
            Gate::Affinity { places, .. } => places.iter().map(|(tally, _)| *tally).collect(),
        });
        gated.chain(self.raises.iter().map(|(tally, _)| *tally))
    }

    fn is_open(&self, counts: &Counts) -> bool {
        self.gates.iter().all(|gate| match gate {
            Gate::Spread { tally, domain, compared, lead } => {
                count(counts, (*tally, *domain))
                    <= compared.iter().map(|other| count(counts, (*tally, *other))).min().unwrap_or(0) + lead
            }
            Gate::Affinity { places, may_start } => {
                places.iter().all(|place| count(counts, *place) > 0)
                    || (*may_start && places.iter().all(|(tally, _)| counts[tally].is_empty()))
            }
        })
    }

    /// How full the domains are that it would add to.
    fn crowding(&self, counts: &Counts) -> u32 {
        self.raises.iter().map(|place| count(counts, *place)).sum()
    }

    fn place_one(&mut self, counts: &mut Counts) {
        self.count -= 1;
        self.raises
            .iter()
            .for_each(|(tally, domain)| *counts.entry(*tally).or_default().entry(*domain).or_default() += 1);
    }
}

fn count(counts: &Counts, (tally, domain): Place) -> u32 {
    counts[&tally].get(&domain).copied().unwrap_or(0)
}

/// Gated pods go whenever they can. When none can, a free pod goes, where its kind is scarcest.
fn play(
    batches: &[Batch],
    mut counts: Counts,
    mut shuffler: Option<&mut rand_chacha::ChaCha8Rng>,
) -> Option<(PodId, usize)> {
    let (mut gated, mut free): (Vec<Batch>, Vec<Batch>) =
        batches.iter().cloned().partition(|batch| !batch.gates.is_empty());
    // Some pods must let all of another kind go first, so half of the retries keep to one ranking throughout.
    let is_strict = shuffler.as_mut().is_some_and(|rng| rng.random_bool(0.5));
    while let Some(waiting) = gated.first().map(|batch| batch.example) {
        let mut moved = false;
        for batch in &mut gated {
            if batch.is_open(&counts) {
                batch.place_one(&mut counts);
                moved = true;
                if is_strict {
                    break;
                }
            }
        }
        if !moved {
            let Some(batch) = free.iter_mut().min_by_key(|batch| batch.crowding(&counts)) else { return Some(waiting) };
            batch.place_one(&mut counts);
            free.retain(|batch| batch.count > 0);
        }
        gated.retain(|batch| batch.count > 0);
        shuffler.iter_mut().filter(|_| !is_strict).for_each(|rng| gated.shuffle(rng));
    }
    None
}
