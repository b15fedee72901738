//! Reads what the commands that change nothing work on: objects, prices and commitments.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use super::args::{PlanningArgs, SourceArgs};
use super::console::{self, Deadline};
use super::{BadInput, cluster};
use crate::answer::{Study, apply};
use crate::api::{Objects, Text};
use crate::catalog::{Catalog, Commitments, built_in_regions};
use crate::format::{Options, Plan};
use crate::input::{self, Input};
use crate::snapshot::{Snapshot, region_of, zones_of};

pub fn read_catalog(path: &Path) -> anyhow::Result<Catalog> {
    let refuse = |problem| {
        BadInput(format!("{}: not a usable catalog: {problem}; `dovetail catalog` writes one", path.display()))
    };
    Ok(Catalog::parse(&input::read_text(path)?).map_err(refuse)?)
}

pub fn read_commitments(path: &Path) -> anyhow::Result<Commitments> {
    let refuse = |problem| BadInput(format!("{}: not usable as commitments: {problem}", path.display()));
    Ok(Commitments::parse(&input::read_document(path)?).map_err(refuse)?)
}

fn plan_within(snapshot: &Snapshot, options: &Options, limit: Duration) -> anyhow::Result<Plan> {
    Ok(Deadline::new(limit, Arc::default()).plan(snapshot, options)?.plan)
}

impl PlanningArgs {
    /// The file of commitments, unless none is to be used.
    pub fn commitments_path(&self) -> Option<&Path> {
        if self.list_price && self.commitments.is_some() {
            console::say("warning", "--commitments is not used under --list-price");
        }
        self.commitments.as_deref().filter(|_| !self.list_price)
    }

    pub fn study(&self, catalog: Catalog) -> anyhow::Result<Study<'static>> {
        Ok(Study {
            catalog: catalog.into(),
            commitments: self.commitments_path().map(read_commitments).transpose()?,
            assumptions: self.assumptions(),
            options: self.options(),
            time_limit: self.time_limit,
            planner: &plan_within,
        })
    }
}

impl SourceArgs {
    fn reads_cluster(&self) -> bool {
        self.paths.is_empty() || self.cluster
    }

    /// For the head of a report.
    pub fn name(&self) -> String {
        if self.reads_cluster() {
            return cluster::context_name(&self.kube).unwrap_or_else(|| "This cluster".into());
        }
        let names = self.paths.iter().map(|path| path.file_name().unwrap_or(path.as_os_str()).to_string_lossy());
        names.map(|name| if name == "-" { "Standard input".into() } else { name }).collect::<Vec<_>>().join(" + ")
    }

    pub fn read(&self, planning: &PlanningArgs) -> anyhow::Result<(Input, Study<'static>)> {
        let given = planning.catalog.as_deref().map(read_catalog).transpose()?;
        let mut files = Input::default();
        files.read_paths(&self.paths)?;
        let (mut input, catalog) = if self.reads_cluster() {
            // With --region, AWS is not asked for prices.
            let unasked = given.clone().or_else(|| self.region.as_ref().map(|_| Catalog::empty()));
            let (mut input, catalog) = cluster::read(&self.kube, unasked)?;
            apply(&mut input.objects, &files.objects)?;
            input.warnings.append(&mut files.warnings);
            (input, given.or(Some(catalog).filter(|_| self.region.is_none())))
        } else {
            if self.kube.context.is_some() || self.kube.kubeconfig.is_some() {
                let advice =
                    "--kubeconfig and --context are not used, since -f reads only files; add --cluster to read both";
                files.warnings.push(advice.into());
            }
            (files, given)
        };
        let catalog = match catalog {
            Some(catalog) => catalog,
            None => self.built_in_catalog(&input.objects, &mut input.warnings)?,
        };
        if let Some(region) = self.region.as_ref().filter(|region| catalog.region != region.as_str()) {
            input.warnings.push(format!("--region {region} is not used, since the catalog is for {}", catalog.region));
        }
        Ok((input, planning.study(catalog)?))
    }

    fn built_in_catalog(&self, objects: &Objects, warnings: &mut Vec<String>) -> Result<Catalog, BadInput> {
        let built_in = |region: &str| Catalog::built_in_for(region, zones_of(objects));
        if let Some(region) = &self.region {
            return built_in(region).ok_or_else(|| {
                let whole: Vec<_> =
                    built_in_regions().into_iter().filter(|name| name.matches('-').count() == 2).collect();
                BadInput(format!(
                    "--region: there are no built-in prices for {region}; pass a --catalog, or one of {}",
                    whole.join(", ")
                ))
            });
        }
        let Some(region) = region_of(objects).or_else(|| cluster::configured_region().map(Text::from)) else {
            return Ok(Catalog::built_in());
        };
        Ok(built_in(&region).unwrap_or_else(|| {
            warnings.push(format!("there are no built-in prices for {region}, so those of us-east-1 are used"));
            Catalog::built_in()
        }))
    }
}
