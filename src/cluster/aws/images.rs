//! The images of an EC2NodeClass, each with the nodes that it suits.

use std::cmp::Reverse;

use anyhow::{bail, ensure};
use aws_sdk_ec2::types::Image;
use jiff::Timestamp;

use super::selectors::{filters, text};
use super::{Aws, failed, filter};
use crate::api::{Expression, Flag, ImageStatus, NodeClass, Operator, SelectorTerm, Text, names};

/// The hardware that an image has drivers for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Variant {
    Standard,
    Nvidia,
    Neuron,
}

fn requirements(arch: &str, variant: Option<Variant>) -> Vec<Expression> {
    let arch = Expression::one_of(names::ARCH, [if arch == "x86_64" { "amd64" } else { arch }.into()]);
    let label = |key, operator| Expression { operator, ..Expression::one_of(key, []) };
    let hardware = match variant {
        None => Vec::new(),
        Some(Variant::Standard) => vec![
            label(names::GPU_COUNT, Operator::DoesNotExist),
            label(names::ACCELERATOR_COUNT, Operator::DoesNotExist),
        ],
        Some(Variant::Nvidia) => vec![label(names::GPU_COUNT, Operator::Exists)],
        Some(Variant::Neuron) => vec![label(names::ACCELERATOR_COUNT, Operator::Exists)],
    };
    [vec![arch], hardware].concat()
}

/// The SSM parameters behind an alias such as `al2023@latest`, each with its architecture and variant.
fn parameters(alias: &str, kubernetes: &str) -> anyhow::Result<Vec<(String, &'static str, Variant)>> {
    use Variant::{Neuron, Nvidia, Standard};
    let Some((family, version)) = alias.split_once('@') else {
        bail!("the alias {alias} needs a version, as in al2023@latest")
    };
    if let Some(year) = family.strip_prefix("windows") {
        ensure!(version == "latest", "the alias {alias} cannot be pinned; use {family}@latest");
        let name = format!(
            "/aws/service/ami-windows-latest/Windows_Server-{year}-English-Core-EKS_Optimized-{kubernetes}/image_id"
        );
        return Ok(vec![(name, "x86_64", Standard)]);
    }
    let eks = format!("/aws/service/eks/optimized-ami/{kubernetes}");
    let release = |stem: String| {
        if version == "latest" { "recommended".into() } else { format!("{stem}-{kubernetes}-{version}") }
    };
    let parameter = |arch: &str, variant: Variant| match (family, variant) {
        ("al2023", _) => {
            let name = format!("{variant:?}").to_lowercase();
            Ok(format!(
                "{eks}/amazon-linux-2023/{arch}/{name}/{}/image_id",
                release(format!("amazon-eks-node-al2023-{arch}-{name}"))
            ))
        }
        ("al2", _) => {
            let suffix = if arch == "arm64" {
                "-arm64"
            } else if variant == Standard {
                ""
            } else {
                "-gpu"
            };
            Ok(format!("{eks}/amazon-linux-2{suffix}/{}/image_id", release(format!("amazon-eks{suffix}-node"))))
        }
        ("bottlerocket", _) => {
            let suffix = if variant == Nvidia { "-nvidia" } else { "" };
            Ok(format!(
                "/aws/service/bottlerocket/aws-k8s-{kubernetes}{suffix}/{arch}/{}/image_id",
                version.trim_start_matches('v')
            ))
        }
        _ => bail!("the alias {alias} is not honoured; use al2023, bottlerocket, al2 or windows2022"),
    };
    let all = [("x86_64", Standard), ("x86_64", Nvidia), ("x86_64", Neuron), ("arm64", Standard), ("arm64", Nvidia)];
    let made = all.into_iter().filter(|each| family != "al2" || *each != ("arm64", Nvidia));
    made.map(|(arch, variant)| Ok((parameter(arch, variant)?, arch, variant))).collect()
}

impl Aws {
    /// A failure is never read as absence: a shorter list would make nodes look drifted.
    pub(super) async fn images(&self, class: &NodeClass, kubernetes: &str) -> anyhow::Result<Vec<ImageStatus>> {
        let terms = &class.spec.ami_selector_terms;
        if let Some(alias) = terms.iter().find_map(|term| term.alias.non_empty()) {
            let mut found = Vec::new();
            for (name, arch, variant) in parameters(alias, kubernetes)? {
                let image =
                    |id| ImageStatus { id, requirements: requirements(arch, Some(variant)), ..ImageStatus::default() };
                found.extend(self.parameter(&name).await?.map(image));
            }
            return Ok(found);
        }
        let mut images = Vec::new();
        for term in terms {
            images.extend(self.matching_images(term).await?);
        }
        let is_deprecated = |image: &Image| {
            image
                .deprecation_time()
                .and_then(|time| time.parse::<Timestamp>().ok())
                .is_some_and(|time| time <= Timestamp::now())
        };
        images.sort_by_key(|image| {
            (is_deprecated(image), Reverse((image.creation_date.clone(), image.image_id.clone())))
        });
        let best = ["x86_64", "arm64"].into_iter().filter_map(|arch| {
            let image = images.iter().find(|image| image.architecture().is_some_and(|own| own.as_str() == arch))?;
            Some(ImageStatus {
                id: text(image.image_id()),
                name: text(image.name()),
                deprecated: Flag(is_deprecated(image)),
                requirements: requirements(arch, None),
            })
        });
        Ok(best.collect())
    }

    async fn matching_images(&self, term: &SelectorTerm) -> anyhow::Result<Vec<Image>> {
        let wanted = match term.ssm_parameter.non_empty() {
            Some(name) => match self.parameter(name).await? {
                Some(id) => Some(vec![filter("image-id", [id])]),
                None => return Ok(Vec::new()),
            },
            None => filters(term, "image-id", "name")?,
        };
        // Anyone can publish an image under any name, so a name alone matches only the account's own and Amazon's.
        let owners = match term.owner.non_empty() {
            Some(owner) => Some(vec![owner.to_string()]),
            None => term.name.non_empty().map(|_| vec!["self".into(), "amazon".into()]),
        };
        let request = self
            .ec2
            .describe_images()
            .set_filters(wanted)
            .filters(filter("state", ["available"]))
            .set_owners(owners)
            .include_deprecated(true);
        Ok(request.into_paginator().items().send().try_collect().await.map_err(failed("ec2:DescribeImages"))?)
    }

    async fn parameter(&self, name: &str) -> anyhow::Result<Option<Text>> {
        match self.ssm.get_parameter().name(name).send().await.map_err(failed("ssm:GetParameter")) {
            Err(error) if error.code == "ParameterNotFound" => Ok(None),
            reply => Ok(reply?.parameter.and_then(|parameter| parameter.value).map(Text::from)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn aliases_name_the_parameters_that_aws_publishes() {
        for (alias, index, expected) in [
            (
                "al2023@latest",
                0,
                "/aws/service/eks/optimized-ami/1.32/amazon-linux-2023/x86_64/standard/recommended/image_id",
            ),
            (
                "al2023@v20240625",
                4,
                "/aws/service/eks/optimized-ami/1.32/amazon-linux-2023/arm64/nvidia/amazon-eks-node-al2023-arm64-nvidia-1.32-v20240625/image_id",
            ),
            (
                "al2@v20240625",
                1,
                "/aws/service/eks/optimized-ami/1.32/amazon-linux-2-gpu/amazon-eks-gpu-node-1.32-v20240625/image_id",
            ),
            ("bottlerocket@v1.20.4", 1, "/aws/service/bottlerocket/aws-k8s-1.32-nvidia/x86_64/1.20.4/image_id"),
            ("bottlerocket@latest", 3, "/aws/service/bottlerocket/aws-k8s-1.32/arm64/latest/image_id"),
        ] {
            assert_eq!(parameters(alias, "1.32").unwrap()[index].0, expected);
        }
        let windows = "/aws/service/ami-windows-latest/Windows_Server-2022-English-Core-EKS_Optimized-1.32/image_id";
        assert_eq!(parameters("windows2022@latest", "1.32").unwrap()[0].0, windows);
        assert!(["windows2022@v1", "ubuntu@latest"].iter().all(|alias| parameters(alias, "1.32").is_err()));
    }
}
