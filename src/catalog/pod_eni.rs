//! Branch interfaces, which pods with their own security groups ask for. No call of EC2's gives their number.

use super::InstanceType;

/// From so many vCPUs up, the fewest that any such type has.
const OF_USUAL_FAMILIES: [(u32, i64); 6] = [(1, 3), (2, 9), (4, 18), (8, 38), (16, 54), (64, 98)];
const OF_OTHER_FAMILIES: [(u32, i64); 5] = [(1, 3), (4, 4), (8, 17), (16, 34), (24, 50)];
/// Variants of c, m and r that have fewer.
const SPARING_SUFFIXES: [&str; 4] = ["-flex", "gb", "gn", "zn"];

impl InstanceType {
    /// Never more than it has, and for unusual types fewer.
    pub fn least_branch_interfaces(&self) -> i64 {
        let family = self.family();
        let is_of = |letters: &[char]| {
            family.strip_prefix(letters).is_some_and(|rest| rest.starts_with(|next: char| next.is_ascii_digit()))
        };
        if !self.is_nitro() || is_of(&['t']) || family.starts_with('u') || family.starts_with("mac") {
            return 0;
        }
        let is_usual = is_of(&['c', 'm', 'r']) && !SPARING_SUFFIXES.iter().any(|suffix| family.ends_with(suffix));
        let steps = if is_usual { &OF_USUAL_FAMILIES[..] } else { &OF_OTHER_FAMILIES };
        steps.iter().rfind(|(vcpus, _)| *vcpus <= self.vcpus).map_or(0, |(_, interfaces)| *interfaces)
    }

    /// Metal types state no hypervisor, and have Nitro's cards.
    pub fn is_nitro(&self) -> bool {
        self.hypervisor.as_ref().is_none_or(|name| *name != "xen")
    }
}
