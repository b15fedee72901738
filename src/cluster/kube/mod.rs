//! The Kubernetes side: requests, a mirror of the cluster, the Lease and the stored state.

mod lease;
mod mirror;
mod state;

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, anyhow};
use http::{Method, Request, header};
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::{Client, Config};
pub use lease::{Fence, KARPENTERS_LEASE, Leadership, live_leases};
pub use mirror::Mirror;
use serde_json::Value;
pub use state::{State, Store};

use crate::api::Metadata;
use crate::cli::BadInput;
use crate::cli::args::KubeArgs;

/// A collection of the API server.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Resource {
    pub api_version: &'static str,
    pub kind: &'static str,
    pub plural: &'static str,
}

const fn resource(api_version: &'static str, kind: &'static str, plural: &'static str) -> Resource {
    Resource { api_version, kind, plural }
}

pub const POD: Resource = resource("v1", "Pod", "pods");
pub const NODE: Resource = resource("v1", "Node", "nodes");
pub const NODE_CLAIM: Resource = resource("karpenter.sh/v1", "NodeClaim", "nodeclaims");
pub const NODE_POOL: Resource = resource("karpenter.sh/v1", "NodePool", "nodepools");
pub const NODE_CLASS: Resource = resource("karpenter.k8s.aws/v1", "EC2NodeClass", "ec2nodeclasses");
pub const EVENT: Resource = resource("v1", "Event", "events");

/// All that a plan depends on. Pods come last, so that the node of any bound pod has been seen.
pub const OBSERVED: [Resource; 17] = [
    resource("v1", "Namespace", "namespaces"),
    NODE_POOL,
    NODE_CLASS,
    resource("karpenter.sh/v1alpha1", "NodeOverlay", "nodeoverlays"),
    NODE_CLAIM,
    NODE,
    resource("storage.k8s.io/v1", "CSINode", "csinodes"),
    resource("storage.k8s.io/v1", "StorageClass", "storageclasses"),
    resource("storage.k8s.io/v1", "CSIStorageCapacity", "csistoragecapacities"),
    resource("v1", "PersistentVolume", "persistentvolumes"),
    resource("v1", "PersistentVolumeClaim", "persistentvolumeclaims"),
    resource("v1", "LimitRange", "limitranges"),
    resource("scheduling.k8s.io/v1", "PriorityClass", "priorityclasses"),
    resource("node.k8s.io/v1", "RuntimeClass", "runtimeclasses"),
    resource("policy/v1", "PodDisruptionBudget", "poddisruptionbudgets"),
    resource("apps/v1", "DaemonSet", "daemonsets"),
    POD,
];

impl Resource {
    pub fn group(self) -> &'static str {
        self.api_version.split_once('/').map_or("", |(group, _)| group)
    }

    pub fn is_custom(self) -> bool {
        self.group().starts_with("karpenter.")
    }

    /// In all namespaces, if `namespace` is empty.
    pub fn path(self, namespace: &str) -> String {
        let root = if self.group().is_empty() { "api" } else { "apis" };
        let scope = if namespace.is_empty() { String::new() } else { format!("/namespaces/{namespace}") };
        format!("/{root}/{}{scope}/{}", self.api_version, self.plural)
    }

    pub fn path_of(self, object: &Metadata) -> String {
        format!("{}/{}", self.path(&object.namespace), object.name)
    }
}

#[derive(Clone)]
pub struct Kube {
    pub client: Client,
    server: Arc<str>,
}

/// The HTTP status with which the API server refused, if that is what the error is.
pub fn status_of(error: &anyhow::Error) -> Option<u16> {
    error.chain().find_map(|cause| cause.downcast_ref::<Refusal>()).map(|refusal| refusal.code)
}

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
struct Refusal {
    code: u16,
    message: String,
}

pub const JSON: &str = "application/json";
const PATIENCE: Duration = Duration::from_mins(1);

impl Kube {
    pub async fn connect(args: &KubeArgs) -> anyhow::Result<Self> {
        let options = KubeConfigOptions { context: args.context.clone(), ..KubeConfigOptions::default() };
        let is_named = args.context.is_some() || std::env::var_os("KUBECONFIG").is_some_and(|path| !path.is_empty());
        let found: anyhow::Result<Config> = async {
            match args.kubeconfig.as_ref().map_or_else(Kubeconfig::read, Kubeconfig::read_from) {
                Ok(file) => Ok(Config::from_custom_kubeconfig(file, &options).await?),
                Err(error) if is_named || args.kubeconfig.is_some() => Err(error.into()),
                Err(error) => Config::incluster().map_err(|_| error.into()),
            }
        }
        .await;
        let mut config = found.map_err(|error| {
            BadInput(format!(
                "no cluster to read: {error}; pass --kubeconfig or set KUBECONFIG, or plan for files with -f"
            ))
        })?;
        // A refused eviction is a 429 too, and must come back at once.
        (config.connect_timeout, config.default_retry) = (Some(Duration::from_secs(10)), false);
        let server = config.cluster_url.to_string().into();
        Ok(Self {
            client: Client::try_from(config)
                .map_err(|error| BadInput(format!("the kubeconfig cannot be used: {error}")))?,
            server,
        })
    }

    /// Says what failed and what to do about it.
    pub fn explain(&self, error: kube::Error) -> anyhow::Error {
        match error {
            kube::Error::Api(status) => {
                let advice = match status.code {
                    401 => "; renew the kubeconfig's credentials",
                    403 => "; cronjob/manifests has the permissions that dovetail needs",
                    _ => "",
                };
                Refusal { code: status.code, message: format!("{}{advice}", status.message) }.into()
            }
            other => {
                let error = anyhow::Error::from(other);
                anyhow!(
                    "cannot reach the API server at {}: {}; check --context and the network",
                    self.server,
                    error.root_cause()
                )
            }
        }
    }

    /// Awaits a call of a typed client.
    pub async fn call<T>(&self, call: impl Future<Output = kube::Result<T>>) -> anyhow::Result<T> {
        let reply = tokio::time::timeout(PATIENCE, call).await;
        reply
            .map_err(|_| anyhow!("the API server at {} did not answer in time", self.server))?
            .map_err(|error| self.explain(error))
    }

    pub async fn send(&self, method: Method, path: &str, content_type: &str, body: &Value) -> anyhow::Result<String> {
        let body = if body.is_null() { Vec::new() } else { serde_json::to_vec(body)? };
        let request =
            Request::builder().method(&method).uri(path).header(header::CONTENT_TYPE, content_type).body(body)?;
        self.call(self.client.request_text(request))
            .await
            .with_context(|| format!("{method} {}", path.split('?').next().unwrap_or(path)))
    }

    /// Tries again a few times when the server is busy.
    pub async fn get(&self, path: &str) -> anyhow::Result<String> {
        for pause in [200, 1_000, 3_000] {
            match self.send(Method::GET, path, JSON, &Value::Null).await {
                Err(error) if matches!(status_of(&error), Some(429 | 500..)) => {
                    tokio::time::sleep(Duration::from_millis(pause)).await
                }
                reply => return reply,
            }
        }
        self.send(Method::GET, path, JSON, &Value::Null).await
    }

    pub async fn get_json(&self, path: &str) -> anyhow::Result<Value> {
        Ok(serde_json::from_str(&self.get(path).await?)?)
    }
}

/// The namespace of dovetail's own pod, if it runs in one.
pub fn own_namespace() -> String {
    let mounted = std::fs::read_to_string("/var/run/secrets/kubernetes.io/serviceaccount/namespace");
    mounted.map_or_else(|_| "kube-system".into(), |name| name.trim().to_owned())
}
