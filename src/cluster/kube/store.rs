//! What one run leaves for the next, in ConfigMaps. Losing them costs retries and API calls, never an instance.

use std::io::{Read, Write};

use anyhow::Context;
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use k8s_openapi::ByteString;
use k8s_openapi::api::coordination::v1::Lease;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::api::{Api, DeleteParams, ObjectMeta, Patch, PatchParams, PostParams};

use super::lease::OWN_LEASE;
use super::{Kube, status_of};
use crate::catalog::Commitments;
use crate::cluster::aws::Priced;
use crate::control::State;

const STATE: (&str, &str) = ("dovetail-state", "state.json");
const COMMITMENTS: (&str, &str) = ("dovetail-commitments", "commitments.json.gz");
const MOST_UNPACKED_BYTES: u64 = 64 << 20;
const CATALOG: (&str, &str) = ("dovetail-catalog", "catalog.json.gz");

#[derive(Clone)]
pub struct Store {
    kube: Kube,
    maps: Api<ConfigMap>,
    namespace: String,
}

impl Store {
    pub fn new(kube: &Kube, namespace: &str) -> Self {
        Self { kube: kube.clone(), maps: Api::namespaced(kube.client.clone(), namespace), namespace: namespace.into() }
    }

    pub async fn text(&self, map: &str, key: &str) -> anyhow::Result<Option<String>> {
        Ok(self.kube.call(self.maps.get_opt(map)).await?.and_then(|map| map.data?.remove(key)))
    }

    pub async fn state(&self) -> anyhow::Result<State> {
        let state = self.text(STATE.0, STATE.1).await?.as_deref().map_or(Ok(State::default()), State::parse);
        state.with_context(|| {
            format!("ConfigMap {}/{} cannot be read; delete it to start afresh", self.namespace, STATE.0)
        })
    }

    pub async fn save_state(&self, state: &State) -> anyhow::Result<()> {
        self.save(
            STATE.0,
            ConfigMap { data: Some([(STATE.1.into(), serde_json::to_string(state)?)].into()), ..ConfigMap::default() },
        )
        .await
    }

    /// A cache: whatever is wrong with it, it is only fetched again.
    pub async fn catalog(&self) -> Option<Priced> {
        Priced::parse(&self.unpack(CATALOG).await?)
    }

    pub async fn save_catalog(&self, catalog: &Priced) -> anyhow::Result<()> {
        self.pack(CATALOG, &serde_json::to_vec(catalog)?).await
    }

    pub async fn commitments(&self) -> Option<Commitments> {
        Commitments::parse(&self.unpack(COMMITMENTS).await?).ok()
    }

    pub async fn save_commitments(&self, commitments: &Commitments) -> anyhow::Result<()> {
        self.pack(COMMITMENTS, &serde_json::to_vec(commitments)?).await
    }

    /// With the Lease.
    pub async fn delete_all(&self) -> anyhow::Result<()> {
        let (params, leases) =
            (DeleteParams::default(), Api::<Lease>::namespaced(self.kube.client.clone(), &self.namespace));
        let unless_gone = |deleted: anyhow::Result<()>| {
            deleted.or_else(|error| if status_of(&error) == Some(404) { Ok(()) } else { Err(error) })
        };
        for (name, _) in [STATE, CATALOG, COMMITMENTS] {
            unless_gone(self.kube.call(self.maps.delete(name, &params)).await.map(drop))?;
        }
        unless_gone(self.kube.call(leases.delete(OWN_LEASE, &params)).await.map(drop))
    }

    async fn unpack(&self, (map, key): (&str, &str)) -> Option<String> {
        let packed = self.kube.call(self.maps.get_opt(map)).await.ok()??.binary_data?.remove(key)?;
        let mut json = String::new();
        GzDecoder::new(&packed.0[..]).take(MOST_UNPACKED_BYTES).read_to_string(&mut json).ok()?;
        Some(json)
    }

    async fn pack(&self, (map, key): (&str, &str), json: &[u8]) -> anyhow::Result<()> {
        let mut packer = GzEncoder::new(Vec::new(), Compression::default());
        packer.write_all(json)?;
        let binary_data = Some([(key.into(), ByteString(packer.finish()?))].into());
        self.save(map, ConfigMap { binary_data, ..ConfigMap::default() }).await
    }

    async fn save(&self, name: &str, mut map: ConfigMap) -> anyhow::Result<()> {
        map.metadata = ObjectMeta { name: Some(name.into()), ..ObjectMeta::default() };
        match self.kube.call(self.maps.patch(name, &PatchParams::default(), &Patch::Merge(&map))).await {
            Err(error) if status_of(&error) == Some(404) => {
                self.kube.call(self.maps.create(&PostParams::default(), &map)).await.map(drop)
            }
            patched => patched.map(drop),
        }
    }
}
