//! Kubernetes quantities, and sets of resources.

use std::borrow::Cow;
use std::collections::BTreeMap;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::scalar::{Text, parsed, schema};

pub const CPU: &str = "cpu";
pub const MEMORY: &str = "memory";
pub const PODS: &str = "pods";
pub const DISK: &str = "ephemeral-storage";

pub const MI: i64 = 1 << 20;
pub const GI: i64 = 1 << 30;
pub const GB: i64 = 1_000_000_000;

/// Thousandths of a unit, rounded up as the API server rounds them. Huge values saturate.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Quantity(i64);
schema!(Quantity, { "x-kubernetes-int-or-string": true });

pub type Quantities = BTreeMap<Text, Quantity>;

impl Quantity {
    pub fn parse(text: &str) -> Result<Self, String> {
        let refuse = || format!("{text:?} is not a quantity; write it like 500m, 2, 1.5Gi or 129e6");
        let trimmed = text.trim();
        let negative = trimmed.starts_with('-');
        let unsigned = trimmed.strip_prefix(['+', '-']).unwrap_or(trimmed);
        let number_end = unsigned.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(unsigned.len());
        let (number, suffix) = unsigned.split_at(number_end);
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        if fraction.contains('.') || whole.len() + fraction.len() == 0 {
            return Err(refuse());
        }
        let (twos, tens) = scale(suffix).ok_or_else(refuse)?;
        let thousandths = scaled(whole, fraction, twos, i64::from(tens) + 3);
        if negative && thousandths > 0 {
            return Err(format!("{text:?} is negative; a quantity of a resource is zero or more"));
        }
        Ok(Self(thousandths))
    }

    pub fn units(self) -> i64 {
        self.0 / 1000 + i64::from(self.0 % 1000 > 0)
    }

    pub fn is_fractional(self) -> bool {
        self.0 % 1000 != 0
    }

    /// Millicores for cpu, else bytes or units.
    pub fn amount(self, resource: &str) -> i64 {
        if resource == CPU { self.0.min(i64::MAX / 1000) } else { self.units() }
    }

    pub fn of(resource: &str, amount: i64) -> Self {
        Self(if resource == CPU { amount } else { amount.saturating_mul(1000) })
    }
}

/// The powers of two and of ten that a suffix stands for.
fn scale(suffix: &str) -> Option<(u32, i32)> {
    let binary = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"].into_iter().zip((10..).step_by(10)).map(|(s, n)| (s, (n, 0)));
    let decimal = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"].into_iter().zip((-9..).step_by(3));
    let named = binary.chain(decimal.map(|(s, n)| (s, (0, n)))).find(|(name, _)| *name == suffix);
    named.map(|(_, powers)| powers).or_else(|| Some((0, suffix.strip_prefix(['e', 'E'])?.parse().ok()?)))
}

/// `whole.fraction` × 2^`twos` × 10^`tens`, rounded up.
fn scaled(whole: &str, fraction: &str, twos: u32, tens: i64) -> i64 {
    const SIGNIFICANT: u128 = 10_u128.pow(19);
    let (mut digits, mut tens, mut dropped) = (0_u128, tens - fraction.len() as i64, false);
    for digit in whole.bytes().chain(fraction.bytes()).map(|byte| u128::from(byte - b'0')) {
        if digits < SIGNIFICANT {
            digits = digits * 10 + digit;
        } else {
            tens += 1;
            dropped |= digit > 0;
        }
    }
    let value = (digits + u128::from(dropped)) << twos;
    let power = u32::try_from(tens.unsigned_abs()).ok().and_then(|n| 10_u128.checked_pow(n)).unwrap_or(u128::MAX);
    let value = if tens < 0 { value.div_ceil(power) } else { value.saturating_mul(power) };
    i64::try_from(value).unwrap_or(i64::MAX)
}

impl std::fmt::Display for Quantity {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.0 / 1000 {
            _ if self.is_fractional() => write!(f, "{}m", self.0),
            0 => f.write_str("0"),
            units if units % GI == 0 => write!(f, "{}Gi", units / GI),
            units if units % MI == 0 => write!(f, "{}Mi", units / MI),
            units => write!(f, "{units}"),
        }
    }
}

impl Serialize for Quantity {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Quantity {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        parsed(deserializer, "a quantity", Quantity::parse)
    }
}

/// Amounts by resource: millicores for cpu, else bytes or units. What is absent is zero.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Resources(BTreeMap<Text, i64>);

impl Resources {
    pub fn get(&self, name: &str) -> i64 {
        self.0.get(name).copied().unwrap_or(0)
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    pub fn set(&mut self, name: &str, amount: i64) {
        match self.0.get_mut(name) {
            Some(held) => *held = amount,
            None => _ = self.0.insert(name.into(), amount),
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Text, i64)> {
        self.0.iter().map(|(name, amount)| (name, *amount))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn add_times(&mut self, other: &Resources, times: i64) {
        for (name, amount) in other.iter() {
            self.set(name, self.get(name).saturating_add(amount.saturating_mul(times)));
        }
    }

    pub fn add(&mut self, other: &Resources) {
        self.add_times(other, 1);
    }

    pub fn raise_to(&mut self, other: &Resources) {
        for (name, amount) in other.iter() {
            self.set(name, self.get(name).max(amount));
        }
    }

    /// Takes `other`'s amount wherever it names one.
    pub fn overlaid(mut self, other: &Resources) -> Self {
        self.0.extend(other.0.clone());
        self
    }

    pub fn without_zeros(mut self) -> Self {
        self.0.retain(|_, amount| *amount != 0);
        self
    }

    pub fn fits_in(&self, room: &Resources) -> bool {
        self.iter().all(|(name, amount)| amount == 0 || amount <= room.get(name))
    }

    pub fn quantities(&self) -> Quantities {
        self.iter().map(|(name, amount)| (name.clone(), Quantity::of(name, amount))).collect()
    }
}

impl From<&Quantities> for Resources {
    fn from(quantities: &Quantities) -> Self {
        Self(quantities.iter().map(|(name, quantity)| (name.clone(), quantity.amount(name))).collect())
    }
}

impl<'a> FromIterator<(&'a str, i64)> for Resources {
    fn from_iter<I: IntoIterator<Item = (&'a str, i64)>>(entries: I) -> Self {
        Self(entries.into_iter().map(|(name, amount)| (name.into(), amount)).collect())
    }
}

impl<'a> std::iter::Sum<&'a Resources> for Resources {
    fn sum<I: Iterator<Item = &'a Resources>>(parts: I) -> Self {
        let mut total = Self::default();
        parts.for_each(|part| total.add(part));
        total
    }
}

pub fn is_bytes(resource: &str) -> bool {
    resource == MEMORY || resource == DISK || resource.starts_with("hugepages-")
}

/// An amount for people: bytes go to the nearest Mi, but never down to nothing.
pub fn show(resource: &str, amount: i64) -> String {
    if resource == CPU {
        format!("{amount}m")
    } else if is_bytes(resource) {
        format!("{}Mi", (amount.saturating_add(MI / 2) / MI).max(i64::from(amount > 0)))
    } else {
        amount.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_gives_its_value() {
        let gi = GI * 1000;
        for (text, thousandths) in [
            ("1", 1000),
            ("+1", 1000),
            (".5", 500),
            ("5.", 5000),
            ("100m", 100),
            ("0.1m", 1),
            ("250000u", 250),
            ("1n", 1),
            ("1k", 1_000_000),
            ("129e6", 129_000_000_000),
            ("129E6", 129_000_000_000),
            ("1e-3", 1),
            ("1.5Gi", gi + gi / 2),
            ("1048576Ki", gi),
            ("-0", 0),
            ("0e999999", 0),
            ("1e-999999", 1),
            ("1E", i64::MAX),
            ("99999999999999999999999999999999999999999Ei", i64::MAX),
            ("1.00000000000000000000000000000000000000001", 1001),
        ] {
            assert_eq!(Quantity::parse(text), Ok(Quantity(thousandths)), "{text}");
        }
    }

    #[test]
    fn other_spellings_are_refused() {
        for text in ["", ".", "Gi", "1GB", "1 Gi", "1gi", "1K", "1.2.3", "1e", "1e1.5", "-1", "--1", "１"] {
            assert!(Quantity::parse(text).is_err(), "{text}");
        }
    }

    #[test]
    fn printing_loses_nothing() {
        for text in ["1500m", "2", "29317Mi", "17Gi", "812700032", "0"] {
            assert_eq!(Quantity::parse(text).unwrap().to_string(), text);
        }
    }
}
