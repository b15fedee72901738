//! Every number that steers the search. None bears on whether a plan is feasible or a bound is true.

use std::ops::{Range, RangeInclusive};

mod fleet;

/// Steps of work that take about a millisecond on a laptop's core.
pub const MILLI: i64 = 500_000;

pub struct Tuning {
    pub effort: Effort,
    pub relaxation: Relaxation,
    pub keeping: Keeping,
    pub parts: Parts,
    pub local: Local,
    pub fleets: fleet::Tuning,
    pub patterns: Patterns,
    pub polishing: Polishing,
    pub packing: Packing,
    pub repacking: Repacking,
    pub exact: Exact,
    pub knapsack: Knapsack,
    pub rollout: Rollout,
    pub work: Work,
}

pub const TUNING: Tuning = Tuning {
    effort: Effort {
        per_pod: MILLI,
        least: 100 * MILLI,
        most: 1_600 * MILLI,
        refining: 200 * MILLI,
        refining_unhurried: 1_000 * MILLI,
        refining_for_proof: 2_000 * MILLI,
        share_for_closing: 0.04,
        few_pods: 200,
        small_gap_factor: 2.0,
        share_for_polishing: 0.2,
        least_polishing: 100 * MILLI,
        share_for_fleets: 0.8,
        share_for_small_fleets: 0.3,
        small_proof: 170 * MILLI,
        most_pods_for_redraws: 400,
        redraws: 12,
        share_for_redraws: 0.25,
        first_passes: 2,
        redraw_passes: 3,
    },
    relaxation: Relaxation {
        ceiling: 10.0,
        most_domains: 12,
        most_blends: 240,
        most_existing_pools: 48,
        blend_fineness: [1e6, 64.0, 32.0, 16.0, 8.0, 4.0, 2.0, 1.0, 0.0],
        pool_fineness: [2.0, 1.0, 0.5, 0.25, 0.0],
        pools_added: 3,
        narrow_rounds: 10,
        most_rounds: 25,
        tolerance: 1e-5,
    },
    keeping: Keeping {
        removal_shares: [0.75, 0.5, 0.25, 0.125],
        share_steps: 8.0,
        patience: 12,
        few_nodes: 20,
        most_changes: 3,
        retries: 5,
        odds: 6,
        room_credit: 1.3,
    },
    parts: Parts {
        most_pairs: 500_000,
        most_new_types: 3_000,
        most_families: 8,
        least_gap: 0.002,
        share_for_pools: 0.8,
        share_for_trial: 0.1,
        per_pool: 10 * MILLI,
        scarcity_markup: 20.0,
        rations: [1.0, 0.97, 0.94, 0.9, 0.8],
    },
    local: Local {
        rooms_compared: 16,
        tightness: 0.01,
        enlargements_compared: 4,
        enlarging_shares: [1.0, 0.3, 0.0],
        patience: 60,
        waiting_tried: 4,
        bias: 3,
        leeway: 0.15,
        size_noise: 1.6,
        most_ruined: 3,
        most_strays: 4,
        switching: 0.7,
        draws: 6,
        smallest_spare: 0.3,
        retyping_rounds: 6,
    },
    fleets: fleet::TUNING,
    patterns: Patterns {
        most_items: 320,
        most_types: 500,
        loads_a_round: 24,
        most_loads_of_a_type: 12,
        most_variants: 30,
        pricing_steps: 2_000,
        dive_noise: 0.7,
        margin: 10.0,
        least_tolerance: 1e-6,
        most_tolerance: 5e-4,
        proof_steps: 600_000,
        least_proof_steps: 10_000,
        most_proof_steps: 300_000,
        proof_tolerances: 3.0,
        loose_tolerances: 7.0,
        proof_retries: 2,
        promising: Linear { fixed: 100, each: 6 },
    },
    polishing: Polishing {
        first_round: 8 * MILLI,
        longest_round: 250 * MILLI,
        quick_round: 32 * MILLI,
        quick_margin: 20.0,
        patience: 4,
        idle_round: 250 * MILLI / 4,
        notable: 1e-4,
        share_for_passes: 0.6,
        most_passes: 200,
        completing_passes: 6,
        repacking_per_bin: MILLI / 10,
        least_repacking: 2 * MILLI,
        finishing: 20 * MILLI,
    },
    packing: Packing {
        size_premium: 0.02,
        few_in_a_bin: 6,
        few_items: 40,
        perfecting_steps: 400,
        last_bins: 2,
        most_markup: 4.0,
        pace: 0.1..0.5,
        jitter: 0.998..1.002,
        scarcity_charge: 1e6,
        most_items_for_count: 100,
        most_items_to_repeat: 1_000,
        penalty: 20.0,
        weight_range: 1e5,
        most_weight_step: 200.0,
        least_tier_step: 4.0,
    },
    repacking: Repacking {
        emptied: 2..=7,
        bins_to_an_entrant: 3,
        most_entrants: 200,
        entrants: [1, 1, 2, 8],
        noises: [0.002, 0.01, 0.04],
        passes: 3,
        joins_tried: 40,
    },
    exact: Exact {
        variables_per_milli: 3,
        most_variables: 12_000,
        few_pods: 100,
        slot_caps: [12, 6, 3, 2],
        calming: 1_000 * MILLI,
        passes: 4,
        share_for_polishing: 0.25,
        most_polishing: 100 * MILLI,
        few_iterations: 20_000,
        most_loads: 40,
        most_listing_steps: 5_000,
        iterations_to_a_node: 4,
    },
    knapsack: Knapsack {
        helpings: 3,
        learning_rate: 2.0,
        least_weight: 1e-3,
        swap_rounds: 3,
        margins: [2e-2, 6e-3, 3e-3, 1.5e-3, 5e-4, 1e-4, 0.0],
        few_steps: 1_000,
        tilts: [0.15, 0.5, 2.0, 1e6],
        shallow_tilts: [1e6],
        surrogate_rounds: 16,
        stride_decay: 0.72,
        least_surrogate_weight: 1e-5,
    },
    rollout: Rollout {
        most_nodes: 30,
        effort: 250 * MILLI,
        most_play_outs: 150,
        beam: 2,
        other_node: 0.3,
        noise: 0.8..1.25,
        passes: 3,
        most_shakes: 4,
        gathering: 0.8,
    },
    work: Work {
        insertion: 150,
        node_seen: 2,
        node_tried: 40,
        ruin: 1_500,
        quota: 300,
        packing: 50_000,
        packing_pair: 60,
        choice: 2_000,
        choice_node: 20,
        item_summed: 6,
        repacking: Linear { fixed: 3_000, each: 4 },
        joining: Linear { fixed: 500, each: 20 },
        lp: 100_000,
        setup_iterations: 10,
        mip: 2_000_000,
        iteration: Linear { fixed: 1_500, each: 40 },
        column: 8,
        nonzero: 2,
        mip_iteration: Linear { fixed: 40_000, each: 4 },
        preparing: Linear { fixed: 100, each: 8 },
        scan: 60,
        scores_to_a_step: 3,
        fits_to_a_step: 4,
        ranking: Linear { fixed: 60, each: 5 },
        branch: Linear { fixed: 15, each: 1 },
        surrogate_item: 20,
        surrogate_round: 50,
        small_packing: 5_000,
        rearranging: Linear { fixed: 800, each: 200 },
    },
};

/// How much work a search gets, in steps.
pub struct Effort {
    /// For the first attempts and their polishing. Pods are waiting, so it is in proportion to what can be saved.
    pub per_pod: i64,
    pub least: i64,
    pub most: i64,
    /// For each later phase.
    pub refining: i64,
    /// The same when nodes are removed and no pod is waiting.
    pub refining_unhurried: i64,
    /// The same under `--gap 0`, where it then doubles with each round.
    pub refining_for_proof: i64,
    /// Of the time, kept for the last seating and bound.
    pub share_for_closing: f64,
    /// A batch of up to this many is small. Its fleets are searched first, and if that ends within this many times the
    /// gap, nothing else is.
    pub few_pods: u64,
    pub small_gap_factor: f64,
    /// Of the work, where rules across nodes are settled before packing.
    pub share_for_polishing: f64,
    pub least_polishing: i64,
    pub share_for_fleets: f64,
    pub share_for_small_fleets: f64,
    /// A small batch's first search of fleets may take this much for its proof, which also finds the best fleet.
    pub small_proof: i64,
    /// Up to this many, which pods share a zone matters, so the quotas are drawn again.
    pub most_pods_for_redraws: u64,
    pub redraws: usize,
    pub share_for_redraws: f64,
    /// Of sequential packing.
    pub first_passes: usize,
    pub redraw_passes: usize,
}

pub struct Relaxation {
    /// No pod is worth more than this many of the dearest node, which keeps an LP feasible.
    pub ceiling: f64,
    /// A rule over more does not divide its class.
    pub most_domains: usize,
    /// Items, and existing nodes, are merged ever more coarsely until there are no more than this.
    pub most_blends: usize,
    pub most_existing_pools: usize,
    pub blend_fineness: [f64; 9],
    pub pool_fineness: [f64; 5],
    /// For each blend in each round.
    pub pools_added: usize,
    /// Blends tend to choose the same few pools, so after these rounds each pool chooses a blend as well.
    pub narrow_rounds: usize,
    pub most_rounds: usize,
    /// The rounds end once the bound is this near the LP's optimum.
    pub tolerance: f64,
}

/// The choice of existing nodes.
pub struct Keeping {
    /// Of the nodes that the relaxation wants gone, tried after all of them.
    pub removal_shares: [f64; 4],
    /// Nodes whose kept shares agree to one in this many are ranked by their excess cost.
    pub share_steps: f64,
    /// Changes in a row that may fail, for each node.
    pub patience: usize,
    /// Up to this many, the search goes on within the gap.
    pub few_nodes: usize,
    pub most_changes: usize,
    /// How often nodes are put back for pods that found no place.
    pub retries: usize,
    /// A draw below this says whether a node comes back, goes, or is any at all.
    pub odds: usize,
    /// Room holds this many times the mean pods that it fits, since it gets pods that suit it.
    pub room_credit: f64,
}

/// Solving in parts.
pub struct Parts {
    /// Of a class and a bin type of an existing node. With more, existing nodes are filled by best fit.
    pub most_pairs: usize,
    /// With more of both, each NodePool's pods are solved for apart.
    pub most_new_types: usize,
    pub most_families: usize,
    pub least_gap: f64,
    /// Of the work; the rest is for what overflows them.
    pub share_for_pools: f64,
    /// Of the work, for each choice of existing nodes.
    pub share_for_trial: f64,
    /// Further work for each NodePool.
    pub per_pool: i64,
    /// In rationing, what a node takes of a limit counts about this many times its price.
    pub scarcity_markup: f64,
    /// The shares of the limits that pods are admitted to, until all that are find a place.
    pub rations: [f64; 5],
}

/// The local search.
pub struct Local {
    /// Nodes with room for a pod, of which the best is taken.
    pub rooms_compared: usize,
    /// How much a tight fit counts beside the room that it wastes.
    pub tightness: f64,
    /// Bought nodes that might be enlarged for a pod: so many recent ones, and as many others.
    pub enlargements_compared: usize,
    /// See `Buying::Enlarging`.
    pub enlarging_shares: [f64; 3],
    /// Moves in a row that may fail, for each node.
    pub patience: usize,
    /// Classes that are left out and are tried in each move.
    pub waiting_tried: usize,
    /// The power of a random fraction, which draws it towards the head of a list.
    pub bias: i32,
    /// The most that a move may cost above the best, as a share of a mean node.
    pub leeway: f64,
    /// The largest factor by which a pod's size is blurred in ordering.
    pub size_noise: f64,
    /// Nodes that a move empties.
    pub most_ruined: usize,
    /// Single pods that it takes off others.
    pub most_strays: usize,
    /// The chance that an emptied existing node is also removed, or kept in another way.
    pub switching: f64,
    /// Tries at drawing a node of some sort.
    pub draws: usize,
    /// A move's spare node costs from this share of what the move has freed up to all of it.
    pub smallest_spare: f64,
    /// Over the bought nodes, to suit their types to the commitments.
    pub retyping_rounds: usize,
}

/// Pattern generation.
pub struct Patterns {
    /// Beyond these the LP converges too slowly to be worth its time.
    pub most_items: usize,
    pub most_types: usize,
    /// Sought in each round of pricing, over all bin types.
    pub loads_a_round: usize,
    pub most_loads_of_a_type: usize,
    /// Of tight patterns, added in one round.
    pub most_variants: usize,
    /// Of branch and bound, for a load that greed did not find.
    pub pricing_steps: usize,
    /// A dive scales each pattern's share by at least this before it fixes the largest.
    pub dive_noise: f64,
    /// The LP's tolerance is the gap divided by this, within the two limits.
    pub margin: f64,
    pub least_tolerance: f64,
    pub most_tolerance: f64,
    /// Of branch and bound for the bound, shared among the bin types within the two limits.
    pub proof_steps: usize,
    pub least_proof_steps: usize,
    pub most_proof_steps: usize,
    /// How near those searches go, in tolerances.
    pub proof_tolerances: f64,
    /// A bound that is further from the LP is tried again, with four times the steps.
    pub loose_tolerances: f64,
    pub proof_retries: usize,
    /// By items: the patterns that a dive starts from.
    pub promising: Linear,
}

/// The rounds of polishing.
pub struct Polishing {
    /// Each round is twice as long as the last.
    pub first_round: i64,
    pub longest_round: i64,
    /// Rounds up to this long aim at the gap divided by `quick_margin`.
    pub quick_round: i64,
    pub quick_margin: f64,
    /// So many rounds in a row, of at least `idle_round`, that gain less than `notable` of the cost are a stall.
    pub patience: usize,
    pub idle_round: i64,
    pub notable: f64,
    /// Of a round of repacking, for whole passes.
    pub share_for_passes: f64,
    pub most_passes: usize,
    /// For what rounding or a dive leaves, which is then repacked.
    pub completing_passes: usize,
    pub repacking_per_bin: i64,
    pub least_repacking: i64,
    /// For rounding the LP, and for tidying the last layout.
    pub finishing: i64,
}

/// Sequential packing.
pub struct Packing {
    /// An item is worth this share of its room beyond its dual price, so that spare room is used too.
    pub size_premium: f64,
    /// A load of up to so many items, or out of so many, is perfected by a search of so many steps.
    pub few_in_a_bin: usize,
    pub few_items: usize,
    pub perfecting_steps: usize,
    /// Copies of a pattern that are not taken at once.
    pub last_bins: u32,
    /// After a pass, a value is multiplied by its bins' markup to the power of a `pace`, and by a `jitter`.
    pub most_markup: f64,
    pub pace: Range<f64>,
    pub jitter: Range<f64>,
    /// For a whole limit, when it is the number of pods that counts.
    pub scarcity_charge: f64,
    /// With more, a pass for that number is slow, and rationing does better.
    pub most_items_for_count: usize,
    /// With more, a pass that leaves pods out under limits is not even repeated.
    pub most_items_to_repeat: usize,
    /// For leaving out a pod of the last rank, in dearest nodes.
    pub penalty: f64,
    /// Ranks, and tiers, are weighed by equal steps within this range, which floating point can bear.
    pub weight_range: f64,
    pub most_weight_step: f64,
    pub least_tier_step: f64,
}

/// Emptying a few bins and packing them again.
pub struct Repacking {
    /// Bins at a time.
    pub emptied: RangeInclusive<usize>,
    /// Each is the most wasteful of some entrants: many for the first, and one of `entrants` for the others.
    pub bins_to_an_entrant: usize,
    pub most_entrants: usize,
    pub entrants: [usize; 4],
    /// On the items' values.
    pub noises: [f64; 3],
    pub passes: usize,
    /// For each bin, in tidying.
    pub joins_tried: usize,
}

/// The assignment model.
pub struct Exact {
    /// The largest model on which HiGHS gets anywhere, by the work that it has and at most.
    pub variables_per_milli: usize,
    pub most_variables: usize,
    /// Up to this many are worth proving outright, whatever gap was asked for.
    pub few_pods: u64,
    /// Nodes of a bin type, in a model that would otherwise be too large.
    pub slot_caps: [u32; 4],
    /// For the fewest evictions and nodes.
    pub calming: i64,
    /// For packing what a model chose, which is then polished.
    pub passes: usize,
    pub share_for_polishing: f64,
    pub most_polishing: i64,
    /// With fewer, HiGHS's own sub-searches are turned off.
    pub few_iterations: i64,
    /// A pooled slot with up to so many full loads, found in so many steps, must choose among them.
    pub most_loads: usize,
    pub most_listing_steps: usize,
    /// Of its tree, for its limit on nodes.
    pub iterations_to_a_node: i64,
}

/// The search for one bin's load.
pub struct Knapsack {
    /// With several dimensions, greed takes one in so many of what fits of an item before it looks again.
    pub helpings: u32,
    /// How fast a dimension with room to spare loses weight.
    pub learning_rate: f32,
    pub least_weight: f32,
    pub swap_rounds: usize,
    /// Countless loads come close to the best, so the tree is searched for large gains first, then for smaller ones.
    pub margins: [f64; 7],
    /// A longer search has more views, each tilted towards one dimension, and remembers its states.
    pub few_steps: usize,
    pub tilts: [f64; 4],
    pub shallow_tilts: [f64; 1],
    /// Of subgradient steps for the weights that join the dimensions into one.
    pub surrogate_rounds: i32,
    pub stride_decay: f32,
    pub least_surrogate_weight: f32,
}

/// Playing out later steps.
pub struct Rollout {
    /// A larger fleet's budget lets several nodes go together, and its play-outs take long.
    pub most_nodes: usize,
    pub effort: i64,
    pub most_play_outs: usize,
    /// How many of the best sets of removals are tried with one more.
    pub beam: usize,
    /// The chance that a candidate removes a twin of the step's node.
    pub other_node: f64,
    /// On the items' values.
    pub noise: Range<f64>,
    pub passes: usize,
    /// Random moves for each pod of a candidate.
    pub most_shakes: usize,
    /// The chance that its pods are then drawn towards a few nodes.
    pub gathering: f64,
}

/// The steps that a piece of work counts for. Only their proportions matter.
pub struct Work {
    pub insertion: usize,
    pub node_seen: usize,
    pub node_tried: usize,
    pub ruin: usize,
    /// For each pod that is given a cell.
    pub quota: usize,
    /// For stating a packing, and for each pair of an item and a bin type in it.
    pub packing: usize,
    pub packing_pair: usize,
    /// For changing the choice of existing nodes, and for each of them.
    pub choice: usize,
    pub choice_node: usize,
    pub item_summed: usize,
    /// By items.
    pub repacking: Linear,
    /// By bin types.
    pub joining: Linear,
    /// For a call of HiGHS, beside its iterations.
    pub lp: usize,
    pub setup_iterations: usize,
    pub mip: usize,
    /// Of the simplex method: by rows, and for each column and nonzero.
    pub iteration: Linear,
    pub column: usize,
    pub nonzero: usize,
    /// By the steps of a plain one.
    pub mip_iteration: Linear,
    /// A knapsack, by its items.
    pub preparing: Linear,
    /// Over a knapsack's items, beside the scores or tests of fit themselves.
    pub scan: usize,
    pub scores_to_a_step: usize,
    pub fits_to_a_step: usize,
    /// For an item of a tree, and for a branch, by its views.
    pub ranking: Linear,
    pub branch: Linear,
    pub surrogate_item: usize,
    pub surrogate_round: usize,
    /// For stating one in a play-out.
    pub small_packing: usize,
    /// For a pod, by nodes.
    pub rearranging: Linear,
}

/// A fixed amount, and so much more for each of something.
pub struct Linear {
    fixed: usize,
    each: usize,
}

impl Linear {
    pub const fn of(&self, count: usize) -> usize {
        self.fixed + self.each * count
    }
}
