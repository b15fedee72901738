//! Which of the objects that dovetail does not read are worth a word: those that make pods, and those that are mistyped.

use serde_json::Value;

use crate::api::Object;

/// Operators make pods for these, even from a spec that says nothing of pods.
const MAKE_PODS: [&str; 55] = [
    "Alertmanager",
    "ApmServer",
    "Application",
    "ApplicationSet",
    "ArgoCD",
    "AutoscalingRunnerSet",
    "Beat",
    "CassandraDatacenter",
    "ClickHouseInstallation",
    "CronJob",
    "CronWorkflow",
    "Elasticsearch",
    "FlinkDeployment",
    "Grafana",
    "HelmChart",
    "HelmRelease",
    "InferenceService",
    "IstioOperator",
    "Jaeger",
    "K8ssandraCluster",
    "Kafka",
    "KafkaConnect",
    "KafkaNodePool",
    "Kibana",
    "Logstash",
    "LokiStack",
    "MongoDBCommunity",
    "OpenSearchCluster",
    "OpenTelemetryCollector",
    "PipelineRun",
    "PostgresCluster",
    "Prometheus",
    "PrometheusAgent",
    "RabbitmqCluster",
    "RayCluster",
    "RayJob",
    "RayService",
    "RedisCluster",
    "RedisFailover",
    "ReplicationController",
    "Rollout",
    "ScaledJob",
    "ScheduledSparkApplication",
    "SparkApplication",
    "TaskRun",
    "TempoStack",
    "TestRun",
    "ThanosRuler",
    "VMAgent",
    "VMAlert",
    "VMCluster",
    "VMSingle",
    "VirtualMachine",
    "Workflow",
    "postgresql",
];

/// These speak of pods, but make none.
const SPEAK_OF_PODS: [&str; 12] = [
    "ClusterIssuer",
    "ClusterPolicy",
    "ClusterWorkflowTemplate",
    "CustomResourceDefinition",
    "Instrumentation",
    "Issuer",
    "KafkaTopic",
    "Kustomization",
    "Policy",
    "ResourceClaim",
    "ResourceFlavor",
    "WorkflowTemplate",
];

/// A spec with one of these anywhere in it describes pods.
const POD_FIELDS: [&str; 13] = [
    "chart",
    "clusterSize",
    "container",
    "containers",
    "image",
    "instances",
    "nodeSelector",
    "parallelism",
    "podTemplate",
    "replicaCount",
    "replicas",
    "requests",
    "tolerations",
];

pub fn concern(api_version: &str, kind: &str, json: &str) -> Option<String> {
    if let Some(known) = Object::misspelt(kind) {
        Some(format!("did you mean `kind: {known}`?"))
    } else if !kind.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-') {
        Some(format!("its kind {kind:?} has a character that no kind has"))
    } else if let Some(known) = Object::api_version_of(kind) {
        Some(format!("its apiVersion is {api_version}, and that kind is read only as {known}"))
    } else if api_version.starts_with("karpenter.") && kind != "Machine" {
        Some(format!("dovetail reads no such kind of {api_version}"))
    } else {
        makes_pods(kind, json).then(|| "its pods count only where the input has them as Pods".into())
    }
}

/// For an object that is read: what is wrong with its `apiVersion`, if it is one that its kind never had.
pub fn odd_version(api_version: &str, kind: &str) -> Option<String> {
    let known = Object::api_version_of(kind).filter(|known| !api_version.is_empty() && *known != api_version)?;
    let (has_group, version) = api_version.split_once('/').map_or((false, api_version), |(_, version)| (true, version));
    let major =
        ["alpha", "beta"].iter().find_map(|stage| version.split_once(stage)).map_or(version, |(major, _)| major);
    let is_earlier = has_group == known.contains('/') && (major == "v1" || known.ends_with(&format!("/{major}")));
    (!is_earlier)
        .then(|| format!("its apiVersion is {api_version}, which a cluster would refuse; it is read as {known}"))
}

fn makes_pods(kind: &str, json: &str) -> bool {
    let has_pod_spec = || {
        POD_FIELDS.iter().any(|field| json.contains(field))
            && serde_json::from_str::<Value>(json).is_ok_and(|object| describes_pods(&object["spec"]))
    };
    MAKE_PODS.contains(&kind) || (!SPEAK_OF_PODS.contains(&kind) && has_pod_spec())
}

fn describes_pods(value: &Value) -> bool {
    match value {
        Value::Object(fields) => {
            fields.iter().any(|(key, field)| POD_FIELDS.contains(&key.as_str()) || describes_pods(field))
        }
        Value::Array(items) => items.iter().any(describes_pods),
        _ => false,
    }
}
