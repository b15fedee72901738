//! The Kubernetes side: requests, the Lease and the stored state.

mod karpenter;
mod lease;
mod store;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, anyhow};
use http::{Method, Request, header};
pub use karpenter::BesideKarpenter;
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::core::Status;
use kube::{Client, Config};
pub use lease::{Attempt, Election, Fence, Leadership, require_no_karpenter};
use serde_json::Value;
pub use store::Store;

use crate::input::BadInput;

/// Which cluster is meant, and where in it dovetail keeps its own objects.
#[derive(Clone, Debug)]
pub struct Access {
    pub kubeconfig: Option<PathBuf>,
    pub context: Option<String>,
    pub namespace: Option<String>,
}

impl Access {
    pub fn context_name(&self) -> Option<String> {
        let read = || {
            self.kubeconfig.as_ref().map_or_else(kube::config::Kubeconfig::read, kube::config::Kubeconfig::read_from)
        };
        self.context.clone().or_else(|| read().ok()?.current_context)
    }

    pub fn namespace(&self) -> String {
        self.namespace.clone().filter(|name| !name.is_empty()).unwrap_or_else(own_namespace)
    }
}

#[derive(Clone)]
pub struct Kube {
    pub client: Client,
    server: Arc<str>,
}

/// The HTTP status with which the API server refused, if that is what the error is.
pub fn status_of(error: &anyhow::Error) -> Option<u16> {
    refusal(error).map(|refusal| refusal.code)
}

/// Whether the API server says that this very object is not there. One that has just started answers 404 for whole kinds.
pub fn is_gone(error: &anyhow::Error, name: &str) -> bool {
    refusal(error).is_some_and(|refusal| refusal.code == 404 && refusal.object == name)
}

fn refusal(error: &anyhow::Error) -> Option<&Refusal> {
    error.chain().find_map(|cause| cause.downcast_ref())
}

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
struct Refusal {
    code: u16,
    message: String,
    /// The name of the object that it is about, if any.
    object: String,
}

impl From<Status> for Refusal {
    fn from(Status { code, message, details, .. }: Status) -> Self {
        let advice = match code {
            401 => "; renew the kubeconfig's credentials",
            403 => "; cronjob/manifests has the permissions that dovetail needs",
            _ => "",
        };
        Self { code, message: message + advice, object: details.map(|details| details.name).unwrap_or_default() }
    }
}

pub const JSON: &str = "application/json";
pub const MERGE_PATCH: &str = "application/merge-patch+json";
pub const JSON_PATCH: &str = "application/json-patch+json";
pub const PATIENCE: Duration = Duration::from_mins(1);

impl Kube {
    pub async fn connect(args: &Access) -> anyhow::Result<Self> {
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
            kube::Error::Api(status) => Refusal::from(*status).into(),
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
fn own_namespace() -> String {
    let mounted = std::fs::read_to_string("/var/run/secrets/kubernetes.io/serviceaccount/namespace");
    mounted.map_or_else(|_| "kube-system".into(), |name| name.trim().to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_404_that_names_the_object_means_that_it_is_gone() {
        let says_gone = |details: &str| {
            let status = format!(r#"{{"status":"Failure","reason":"NotFound","code":404,"details":{details}}}"#);
            is_gone(&Refusal::from(serde_json::from_str::<Status>(&status).unwrap()).into(), "default-abc")
        };
        assert_eq!([r#"{"name":"default-abc"}"#, "{}", "null"].map(says_gone), [true, false, false]);
    }
}
