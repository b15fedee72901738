//! The objects that give CapacityBuffers their shape. They are few, so they are asked for and not watched.

use anyhow::Context;

use crate::api::{self, BufferSource, Metadata, NamedPodTemplate, Workload};
use crate::cluster::kube::{Kube, status_of};
use crate::control::Owner;

pub async fn buffer_source(kube: &Kube, source: &Owner) -> BufferSource {
    match read(kube, source).await {
        Ok(object) => BufferSource { object: Some(object), ..BufferSource::default() },
        Err(error) if status_of(&error) == Some(404) => BufferSource::default(),
        Err(error) => BufferSource { object: None, problem: format!("{error:#}").into() },
    }
}

async fn read(kube: &Kube, source: &Owner) -> anyhow::Result<Workload> {
    let resource = api::BUFFER_SOURCES.into_iter().find(|resource| source.kind == resource.kind);
    let resource = resource.with_context(|| format!("a buffer cannot name a {}", source.kind))?;
    let (namespace, name) = source.key.split_once('/').unwrap_or_default();
    // It becomes part of a path.
    let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-.".contains(&byte));
    anyhow::ensure!(is_plain && name.starts_with(char::is_alphanumeric), "{name:?} is not an object's name");
    let json = kube.get(&resource.path_of(namespace, name)).await?;
    let Workload { metadata, spec, .. } = if resource == api::POD_TEMPLATE {
        serde_json::from_str::<NamedPodTemplate>(&json)?.into()
    } else {
        serde_json::from_str(&json)?
    };
    // The rest changes with every pod that starts, and each change would call for a solve.
    let Metadata { namespace, name, generation, .. } = metadata;
    let metadata = Metadata { namespace, name, generation, ..Metadata::default() };
    Ok(Workload { metadata, spec, ..Workload::default() })
}
