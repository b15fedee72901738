//! EC2's answer to a launch, and how much each of its errors shuts out.

use crate::api::Text;
use crate::snapshot::stored::{Choice, LaunchOrder};
use crate::snapshot::{offering_key, subnet_key};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct LaunchReply {
    pub instance: Option<Launched>,
    /// Each with the code that says why. These come beside a success too.
    pub shortages: Vec<(Shortage, Text)>,
    /// Errors that other offerings would not mend.
    pub faults: Vec<String>,
    /// EC2's own words for the first `Shortage::Refusal`.
    pub refusal: Option<Text>,
    /// An error that says only that EC2 was too busy.
    pub passing: Option<Text>,
    /// It is the fleet's own answer, and so speaks for every send of the token. A refused request speaks only for itself.
    pub is_conclusive: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Launched {
    pub id: Text,
    pub instance_type: Text,
    pub zone: Text,
}

/// The choices that an error is about. What EC2 does not name stands for all.
#[derive(Clone, Copy, Debug, Default)]
pub struct Concern<'a> {
    pub instance_type: Option<&'a str>,
    pub zone: Option<&'a str>,
}

impl<'a> Concern<'a> {
    #[cfg(test)]
    pub fn of(order: &'a LaunchOrder, choice: &'a Choice) -> Self {
        Self { instance_type: Some(&choice.instance_type), zone: Some(order.zone_of(choice)) }
    }

    fn covers(self, order: &LaunchOrder, choice: &Choice) -> bool {
        self.instance_type.is_none_or(|name| choice.instance_type == name)
            && self.zone.is_none_or(|zone| *order.zone_of(choice) == zone)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Shortage {
    /// Of capacity or of addresses, by the key of what is unavailable.
    Capacity(Text),
    /// EC2 or a policy does not let this be launched, which waiting hardly mends.
    Refusal(Text),
    /// Of the vCPUs that this instance type counts against.
    Quota(Text),
}

pub const NO_CAPACITY: &str = "InsufficientInstanceCapacity";
const PASSING: [&str; 5] =
    ["RequestLimitExceeded", "InternalError", "ServerInternal", "ServiceUnavailable", "Unavailable"];

impl LaunchReply {
    pub fn file(&mut self, order: &LaunchOrder, code: &str, message: &str, concern: Concern<'_>) {
        let is_by_type = is_by_type(code, message, concern.instance_type);
        let concerned = order.choices.iter().filter(|choice| concern.covers(order, choice));
        let found: Vec<_> = concerned.filter_map(|choice| shortage(order, code, choice, is_by_type)).collect();
        if PASSING.contains(&code) {
            self.passing = Some(format!("{code}: {message}").into());
        } else if found.is_empty() {
            self.faults.push(format!("{code}: {message}"));
        } else if found.iter().any(|shortage| matches!(shortage, Shortage::Refusal(_))) {
            self.refusal.get_or_insert_with(|| format!("{code}: {message}").into());
        }
        self.shortages.extend(found.into_iter().map(|shortage| (shortage, code.into())));
    }
}

/// Whether another instance type might be accepted. EC2 names a type beside any error, and one that concerns them all,
/// such as a denial of the node's role, must not set aside one type after another.
fn is_by_type(code: &str, message: &str, instance_type: Option<&str>) -> bool {
    let message = message.to_lowercase();
    match code {
        "InvalidFleetConfiguration" => instance_type.is_some(),
        "UnauthorizedOperation" => {
            let is_of_other = message.contains("iam:passrole")
                || (message.contains("on resource:") && !message.contains(":instance/"));
            !is_of_other && (instance_type.is_some() || message.contains("service control policy"))
        }
        _ if PASSING.contains(&code) => false,
        _ => instance_type.is_some_and(|name| message.contains(name) || message.contains("instance type")),
    }
}

fn shortage(order: &LaunchOrder, code: &str, choice: &Choice, is_by_type: bool) -> Option<Shortage> {
    let (instance_type, zone, capacity_type) =
        (&choice.instance_type, order.zone_of(choice), order.capacity_type.as_str());
    let offering = || offering_key(instance_type, zone, capacity_type);
    Some(match code {
        NO_CAPACITY
        | "UnfulfillableCapacity"
        | "Unsupported"
        | "ReservationCapacityExceeded"
        | "MaxFleetCountExceeded"
        | "SpotMaxPriceTooLow" => Shortage::Capacity(offering()),
        "InstanceLimitExceeded" => Shortage::Capacity(offering_key(instance_type, "*", capacity_type)),
        "InsufficientFreeAddressesInSubnet" => Shortage::Capacity(subnet_key(order.subnet_of(choice), zone)),
        "AuthFailure.ServiceLinkedRoleCreationNotPermitted" => Shortage::Capacity(offering_key("*", "*", "spot")),
        "VcpuLimitExceeded" | "MaxSpotInstanceCountExceeded" => Shortage::Quota(instance_type.clone()),
        "InvalidFleetConfiguration" if is_by_type => Shortage::Refusal(offering()),
        _ if is_by_type => Shortage::Refusal(offering_key(instance_type, "*", capacity_type)),
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::Shortage::*;
    use super::*;

    fn of_type(name: &str) -> Concern<'_> {
        Concern { instance_type: Some(name), zone: None }
    }

    #[test]
    fn a_shortage_in_one_zone_leaves_the_others_open() {
        let order = r#"{"zone":"a","subnet":"s","capacityType":"spot","tags":{},"choices":[
            {"instanceType":"m","template":"t","image":"i"},
            {"instanceType":"m","template":"t","image":"i","elsewhere":{"zone":"b","subnet":"z"}}]}"#;
        let (order, mut reply): (LaunchOrder, _) = (serde_json::from_str(order).unwrap(), LaunchReply::default());
        for code in ["InsufficientInstanceCapacity", "InsufficientFreeAddressesInSubnet"] {
            reply.file(&order, code, "", Concern::of(&order, &order.choices[1]));
        }
        let shortages: Vec<_> = reply.shortages.into_iter().map(|(shortage, _)| shortage).collect();
        assert_eq!(shortages, [Capacity("m/b/spot".into()), Capacity("z/b/*".into())]);
    }

    #[test]
    fn errors_set_aside_as_much_as_they_concern() {
        let choice = |name: &str| format!(r#"{{"instanceType":"{name}","template":"t","image":"i"}}"#);
        let choices = [choice("m6a.large"), choice("m6i.large")].join(",");
        let order =
            format!(r#"{{"zone":"us-east-1a","subnet":"s","capacityType":"spot","choices":[{choices}],"tags":{{}}}}"#);
        let (order, mut reply): (LaunchOrder, _) = (serde_json::from_str(&order).unwrap(), LaunchReply::default());
        reply.file(&order, "InsufficientInstanceCapacity", "", of_type("m6i.large"));
        reply.file(&order, "VcpuLimitExceeded", "", Concern::default());
        reply.file(&order, "InsufficientFreeAddressesInSubnet", "", of_type("m6a.large"));
        reply.file(&order, "UnauthorizedOperation", "", of_type("m6a.large"));
        reply.file(&order, "UnauthorizedOperation", "not to perform: iam:PassRole", of_type("m6a.large"));
        reply.file(&order, "InvalidParameterValue", "The instance type does not support UEFI", of_type("m6i.large"));
        reply.file(&order, "InvalidParameterValue", "no such profile", of_type("m6a.large"));
        reply.file(&order, "RequestLimitExceeded", "slow down", of_type("m6a.large"));
        assert_eq!(
            reply.shortages.into_iter().map(|(shortage, _)| shortage).collect::<Vec<_>>(),
            [
                Capacity("m6i.large/us-east-1a/spot".into()),
                Quota("m6a.large".into()),
                Quota("m6i.large".into()),
                Capacity("s/us-east-1a/*".into()),
                Refusal("m6a.large/*/spot".into()),
                Refusal("m6i.large/*/spot".into()),
            ]
        );
        assert_eq!(
            reply.faults,
            ["UnauthorizedOperation: not to perform: iam:PassRole", "InvalidParameterValue: no such profile"]
        );
        assert_eq!(reply.passing, Some("RequestLimitExceeded: slow down".into()));
    }
}
