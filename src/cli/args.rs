//! The command line.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand, ValueEnum};
use jiff::Timestamp;

use crate::format::{Options, Strategy};
use crate::snapshot::{Assumptions, DefaultSpread, FailureDomain, MinValuesPolicy};

#[derive(Debug, Parser)]
#[command(name = "dovetail", version, max_term_width = 110)]
#[command(about = "Launches the cheapest nodes that hold your pending pods, and proves how near the optimum that is")]
#[command(after_help = "Examples:
  dovetail plan -f manifests/                    what these workloads would cost; needs no cluster
  dovetail plan --report plan.html               what your cluster could save; changes nothing
  dovetail explain shop/web-0 -f manifests/      why a pod lands where it does, or nowhere
  dovetail optimize --once --cluster-name prod   launch nodes for the pending pods

Exit status: 0 done, 1 failure at run time, 2 bad usage or input, 3 under --fail-on-unschedulable or --fail-above.")]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    /// The least severe logs to show: error, warn, info, debug or trace
    #[arg(
        long,
        global = true,
        env = "LOG_LEVEL",
        default_value = "info",
        value_name = "LEVEL",
        help_heading = "Logging"
    )]
    pub log_level: tracing::Level,
    /// How logs are written to standard error
    #[arg(
        long,
        global = true,
        env = "LOG_FORMAT",
        value_enum,
        default_value_t,
        value_name = "FORMAT",
        help_heading = "Logging"
    )]
    pub log_format: LogFormat,
}

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Show the cheapest nodes for files or a cluster. Changes nothing
    #[command(after_help = "Examples:
  dovetail plan -f manifests/ -f nodepool.yaml
  helm template shop ./chart | dovetail plan -f -
  dovetail plan --context prod --ignore-budgets --report plan.html
  dovetail plan --cluster -f new-daemonset.yaml")]
    Plan(PlanArgs),
    /// Launch, look after and remove nodes: once, or in a loop
    #[command(after_help = "Examples:
  dovetail optimize --once --dry-run --cluster-name prod
  dovetail optimize --once --cluster-name prod --no-consolidation
  dovetail optimize --cluster-name prod --interruption-queue prod")]
    Optimize(Box<OptimizeArgs>),
    /// Set the optimizer beside greedy packing, for each -f or for the bundled inputs
    #[command(after_help = "Examples:\n  dovetail compare\n  dovetail compare -f shop/ -f batch.yaml -o json")]
    Compare(CompareArgs),
    /// Price a change to the manifests
    #[command(after_help = "Examples:
  dovetail diff -f cluster.yaml --with shop.yaml
  helm template shop ./chart | dovetail diff --with - -o markdown --fail-above 500")]
    Diff(DiffArgs),
    /// Rank the changes that would save most, each with its price and its risk
    #[command(after_help = "Examples:\n  dovetail advise\n  dovetail advise -f cluster.yaml -o json")]
    Advise(AdviseArgs),
    /// Say what keeps a node, how a pod fares in each NodePool, or how much of an instance type is left for pods
    #[command(
        after_help = "Examples:\n  dovetail explain node/ip-10-0-1-23.ec2.internal\n  dovetail explain shop/web-0\n  dovetail explain m6a.2xlarge -f manifests/"
    )]
    Explain(ExplainArgs),
    /// Write the cluster as a file for `plan -f`, without env values, commands, user data or secrets
    #[command(after_help = "Example:\n  dovetail snapshot | gzip > cluster.json.gz")]
    Snapshot(KubeArgs),
    /// Write a catalog of the region's instance types and prices, from EC2 and the Pricing API
    #[command(after_help = "Example:\n  AWS_REGION=eu-west-1 dovetail catalog > eu-west-1.json")]
    Catalog,
    /// Write the account's Savings Plans and Reserved Instances, as a file for --commitments
    #[command(after_help = "Example:\n  AWS_REGION=eu-west-1 dovetail commitments > commitments.yaml")]
    Commitments,
    /// Check the CRDs, permissions, selectors and rivals before a first launch
    Doctor(Box<DoctorArgs>),
    /// Lift every taint and cordon that dovetail has set, and hand its nodes back to Karpenter
    Release(ReleaseArgs),
    /// Write the CRDs, for a cluster that lacks Karpenter's
    #[command(after_help = "Example:\n  dovetail crds | kubectl create -f -")]
    Crds,
    /// Write a shell's completion script
    #[command(after_help = "Example:\n  source <(dovetail completions bash)")]
    Completions { shell: clap_complete::Shell },
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum LogFormat {
    #[default]
    Text,
    Json,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum Output {
    #[default]
    Table,
    Json,
    Yaml,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum PreferencePolicy {
    #[default]
    Respect,
    Ignore,
}

#[derive(Clone, Debug, Args)]
#[command(next_help_heading = "Cluster")]
pub struct KubeArgs {
    /// The kubeconfig to use, in place of KUBECONFIG or ~/.kube/config
    #[arg(long, value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,
    /// The kubeconfig's context to use
    #[arg(long, value_name = "NAME")]
    pub context: Option<String>,
    /// Where dovetail's Lease and stored state live [default: its own pod's, else kube-system]
    #[arg(long, env = "LEADER_ELECTION_NAMESPACE", value_name = "NAME")]
    pub namespace: Option<String>,
}

#[derive(Clone, Debug, Args)]
#[command(next_help_heading = "Input")]
pub struct SourceArgs {
    /// A file, a folder or - for standard input; repeat it for more. Without it, the cluster is read
    #[arg(short = 'f', long = "filename", value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// Read the cluster too, and lay the files over it
    #[arg(long)]
    pub cluster: bool,
    /// Use the built-in prices of this AWS region [default: the nodes', else that of the AWS configuration]
    #[arg(long, value_name = "NAME")]
    pub region: Option<String>,
    #[command(flatten)]
    pub kube: KubeArgs,
}

#[derive(Clone, Debug, Args)]
#[command(next_help_heading = "Planning")]
pub struct PlanningArgs {
    /// Instance types and prices [default: built in for files, from AWS for a cluster]
    #[arg(long, env = "DOVETAIL_CATALOG", value_name = "FILE")]
    pub catalog: Option<PathBuf>,
    /// This cluster's share of the Savings Plans and Reserved Instances; `dovetail commitments` writes it
    #[arg(long, env = "DOVETAIL_COMMITMENTS", value_name = "FILE")]
    pub commitments: Option<PathBuf>,
    /// Plan for the instances' list price alone: no commitments, disks, move cost or default resilience
    #[arg(long, env = "DOVETAIL_LIST_PRICE")]
    pub list_price: bool,
    /// How to pack
    #[arg(long, env = "DOVETAIL_STRATEGY", value_enum, default_value_t)]
    pub strategy: Strategy,
    /// For the whole solve; the best plan so far is returned
    #[arg(long, env = "DOVETAIL_TIME_LIMIT", default_value = "10s", value_parser = duration, value_name = "DURATION")]
    pub time_limit: Duration,
    /// Stop once proven this near the optimum, or when the search stalls; 0 searches on until the limit
    #[arg(long, env = "DOVETAIL_GAP", default_value_t = Options::default().gap, value_parser = fraction, value_name = "FRACTION")]
    pub gap: f64,
    /// The same input and seed give the same plan, unless the time limit cuts the search
    #[arg(long, env = "DOVETAIL_SEED", default_value_t = 0, value_name = "NUMBER")]
    pub seed: u64,
    /// What each node costs an hour beyond what AWS charges, such as licences
    #[arg(long, env = "DOVETAIL_NODE_COST", default_value_t = 0.0, value_parser = dollars, value_name = "USD")]
    pub node_cost: f64,
    /// The share of a type's memory that its VM keeps, until a real Node shows better
    #[arg(long, env = "VM_MEMORY_OVERHEAD_PERCENT", default_value_t = Assumptions::MEMORY_OVERHEAD, value_parser = fraction, value_name = "FRACTION")]
    pub vm_memory_overhead_percent: f64,
    /// Network interfaces that hold no pods, as with the VPC CNI's custom networking
    #[arg(long, env = "RESERVED_ENIS", default_value_t = 0, value_name = "NUMBER")]
    pub reserved_enis: u16,
    /// Whether preferred affinities and ScheduleAnyway spreads may cost money
    #[arg(long, env = "PREFERENCE_POLICY", value_enum, ignore_case = true, default_value_t, value_name = "POLICY")]
    pub preference_policy: PreferencePolicy,
    /// Whether a pod that cannot meet its NodePool's minValues waits, or gets a node all the same
    #[arg(long, env = "MIN_VALUES_POLICY", value_enum, ignore_case = true, default_value_t, value_name = "POLICY")]
    pub min_values_policy: MinValuesPolicy,
    /// kube-scheduler's default spread, as a YAML document with podTopologySpread.defaultConstraints
    #[arg(long, env = "SCHEDULER_CONFIG", value_parser = scheduler_config, value_name = "YAML", hide_env_values = true)]
    pub scheduler_config: Option<DefaultSpread>,
    /// Of the spot vCPUs, once there are 32, the most that may be of one type in one zone
    #[arg(long, env = "DOVETAIL_MAX_SPOT_SHARE", default_value_t = Options::default().max_spot_share, value_parser = fraction, value_name = "FRACTION")]
    pub max_spot_share: f64,
    /// What default resilience may add to the cost of the nodes that a plan buys or removes
    #[arg(long, env = "DOVETAIL_RESILIENCE_PREMIUM", default_value_t = Options::default().resilience_premium, value_parser = fraction, value_name = "FRACTION")]
    pub resilience_premium: f64,
    /// At any price, keep over half of a workload's replicas off any one node, or out of any one zone
    #[arg(long, env = "DOVETAIL_SURVIVE", value_enum, ignore_case = true, value_name = "LOSS")]
    pub survive: Option<FailureDomain>,
    /// Spare cpu and memory in each NodePool, as a share of its pods' requests
    #[arg(long, env = "DOVETAIL_HEADROOM", default_value_t = 0.0, value_parser = fraction, value_name = "FRACTION")]
    pub headroom: f64,
    /// The hourly saving that each eviction must earn; ten times that for a pod with a persistent volume
    #[arg(long, env = "DOVETAIL_MOVE_COST", default_value_t = Options::default().move_cost, value_parser = dollars, value_name = "USD")]
    pub move_cost: f64,
    /// Disrupt nothing merely to save money
    #[arg(long, env = "DOVETAIL_NO_CONSOLIDATION")]
    pub no_consolidation: bool,
    /// The share of its removed nodes' price that a consolidation step must save
    #[arg(long, env = "DOVETAIL_MIN_SAVING", default_value_t = Options::default().min_saving, value_parser = fraction, value_name = "FRACTION")]
    pub min_saving: f64,
    /// A younger node is not replaced to save money
    #[arg(long, env = "DOVETAIL_MIN_NODE_AGE", default_value = "15m", value_parser = duration, value_name = "DURATION")]
    pub min_node_age: Duration,
}

#[derive(Debug, Args)]
pub struct PlanArgs {
    /// The form of the plan on standard output
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    pub output: Output,
    /// Also write the plan as one self-contained page
    #[arg(long, value_name = "FILE.html")]
    pub report: Option<PathBuf>,
    /// Divide the cost by this label of pods or namespaces, in the report and the JSON [default: by namespace]
    #[arg(long, value_name = "LABEL")]
    pub group_by: Option<String>,
    /// Also write the integer program, as LP or MPS by the file's ending
    #[arg(long, value_name = "FILE", value_parser = model_path)]
    pub export_model: Option<PathBuf>,
    /// Show the whole saving, as if no NodePool disruption budget applied
    #[arg(long)]
    pub ignore_budgets: bool,
    /// Exit with status 3 if any pod is left out
    #[arg(long)]
    pub fail_on_unschedulable: bool,
    #[command(flatten)]
    pub source: SourceArgs,
    #[command(flatten)]
    pub planning: PlanningArgs,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum DiffOutput {
    #[default]
    Table,
    Json,
    Yaml,
    Markdown,
}

#[derive(Debug, Args)]
pub struct DiffArgs {
    /// The change: files, folders or - for standard input, laid over the input as by `kubectl apply`
    #[arg(long, required = true, num_args = 1.., value_name = "PATH")]
    pub with: Vec<PathBuf>,
    /// Exit with status 3 if the change costs more than this a month, or leaves more pods with no place
    #[arg(long, value_parser = monthly_dollars, allow_negative_numbers = true, value_name = "USD")]
    pub fail_above: Option<f64>,
    /// The form of the answer on standard output
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    pub output: DiffOutput,
    #[command(flatten)]
    pub source: SourceArgs,
    #[command(flatten)]
    pub planning: PlanningArgs,
}

#[derive(Debug, Args)]
pub struct AdviseArgs {
    /// The form of the advice on standard output
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    pub output: Output,
    #[command(flatten)]
    pub source: SourceArgs,
    #[command(flatten)]
    pub planning: PlanningArgs,
}

#[derive(Debug, Args)]
pub struct ExplainArgs {
    /// A node as node/NAME, a pod as NAMESPACE/POD, or an instance type
    #[arg(value_name = "node/NAME|NAMESPACE/POD|TYPE")]
    pub subject: String,
    #[command(flatten)]
    pub source: SourceArgs,
    #[command(flatten)]
    pub planning: PlanningArgs,
}

#[derive(Debug, Args)]
pub struct CompareArgs {
    /// One input: a file, a folder or - for standard input; repeat it for more
    #[arg(short = 'f', long = "filename", value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// Play only this script on the bundled services; repeat it for more
    #[arg(long, value_enum, value_name = "SCRIPT", conflicts_with = "paths")]
    pub replay: Vec<crate::compare::Script>,
    /// The form of the comparison on standard output
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    pub output: Output,
    #[command(flatten)]
    pub planning: PlanningArgs,
}

#[derive(Clone, Debug, Args)]
#[command(next_help_heading = "Cluster")]
pub struct FleetArgs {
    /// The EKS cluster that new nodes join
    #[arg(long, env = "CLUSTER_NAME", value_name = "NAME")]
    pub cluster_name: Option<String>,
    /// The API server address that new nodes are given [default: from EKS]
    #[arg(long, env = "CLUSTER_ENDPOINT", value_name = "URL")]
    pub cluster_endpoint: Option<String>,
    /// The cluster's CA certificate in base64, for new nodes [default: from EKS, else the cluster's own]
    #[arg(long, env = "CLUSTER_CA_BUNDLE", value_name = "BASE64", hide_env_values = true)]
    pub cluster_ca_bundle: Option<String>,
    /// The cluster's range of Service addresses, for new nodes [default: from EKS, else the cluster's own]
    #[arg(long, env = "CLUSTER_SERVICE_CIDR", value_parser = cidr, value_name = "CIDR")]
    pub cluster_service_cidr: Option<String>,
    /// The SQS queue, by name, that receives spot interruptions and health events
    #[arg(long, env = "INTERRUPTION_QUEUE", value_name = "NAME")]
    pub interruption_queue: Option<String>,
    #[command(flatten)]
    pub kube: KubeArgs,
}

#[derive(Debug, Args)]
pub struct DoctorArgs {
    /// If the checks pass, launch one small node, run a pod on it, and remove it
    #[arg(long)]
    pub launch: bool,
    /// How long each stage of --launch may take
    #[arg(long, default_value = "10m", value_parser = duration, value_name = "DURATION", requires = "launch")]
    pub launch_timeout: Duration,
    /// The image of the pod that --launch runs
    #[arg(long, default_value = "registry.k8s.io/pause:3.10", value_name = "IMAGE", requires = "launch")]
    pub launch_image: String,
    /// Instance types and prices, if `optimize` is given them too [default: from AWS]
    #[arg(long, env = "DOVETAIL_CATALOG", value_name = "FILE")]
    pub catalog: Option<PathBuf>,
    #[command(flatten)]
    pub fleet: FleetArgs,
}

#[derive(Debug, Args)]
pub struct ReleaseArgs {
    /// Also remove dovetail's annotations from Nodes and NodeClaims, and delete its Lease and ConfigMaps
    #[arg(long)]
    pub purge: bool,
    #[command(flatten)]
    pub kube: KubeArgs,
}

#[derive(Clone, Debug, Args)]
pub struct OptimizeArgs {
    /// How much of Karpenter's work is dovetail's
    #[arg(long, env = "DOVETAIL_SCOPE", value_enum, default_value_t)]
    pub scope: crate::control::Scope,
    /// Run one batch, stay for --wait, then exit: the CronJob's command
    #[arg(long)]
    pub once: bool,
    /// Print the plan of one batch and the first actions, and change nothing
    #[arg(long)]
    pub dry_run: bool,
    /// The form of the first batch's plan on standard output
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    pub output: Output,
    /// With --once: exit with status 3 if any pod is left out
    #[arg(long)]
    pub fail_on_unschedulable: bool,
    /// With --once: how long to stay for nodes to join and drains to end; the next run finishes the rest
    #[arg(long, env = "DOVETAIL_WAIT", default_value = "5m", value_parser = duration, value_name = "DURATION")]
    pub wait: Duration,
    /// The most nodes that one batch launches; the rest follow in the next
    #[arg(long, env = "DOVETAIL_MAX_LAUNCHES", default_value_t = 500, value_name = "NUMBER")]
    pub max_launches: usize,
    #[command(flatten)]
    pub fleet: FleetArgs,
    #[command(flatten)]
    pub timing: TimingArgs,
    #[command(flatten)]
    pub planning: PlanningArgs,
    #[command(flatten)]
    pub serving: ServingArgs,
}

#[derive(Clone, Debug, Args)]
#[command(next_help_heading = "Timing")]
pub struct TimingArgs {
    /// A batch closes when no pod has become pending for this long
    #[arg(long, env = "BATCH_IDLE_DURATION", default_value = "1s", value_parser = duration, value_name = "DURATION")]
    pub batch_idle_duration: Duration,
    /// A batch closes after this long in any case
    #[arg(long, env = "BATCH_MAX_DURATION", default_value = "10s", value_parser = duration, value_name = "DURATION")]
    pub batch_max_duration: Duration,
    /// An instance whose Node has not appeared by then is terminated
    #[arg(long, env = "DOVETAIL_REGISTRATION_TIMEOUT", default_value = "15m", value_parser = duration, value_name = "DURATION")]
    pub registration_timeout: Duration,
    /// How long a Ready node is kept for its planned pods
    #[arg(long, env = "DOVETAIL_HOLD_TIMEOUT", default_value = "2m", value_parser = duration, value_name = "DURATION")]
    pub hold_timeout: Duration,
    /// An instance with no NodeClaim, or a NodeClaim with no instance, is collected only once it is this old
    #[arg(long, env = "DOVETAIL_ORPHAN_GRACE", default_value = "2m", value_parser = duration, value_name = "DURATION")]
    pub orphan_grace: Duration,
    /// How long the Lease outlives a holder that has crashed
    #[arg(long, env = "DOVETAIL_LEASE_DURATION", default_value = "15s", value_parser = duration, value_name = "DURATION")]
    pub lease_duration: Duration,
}

#[derive(Clone, Debug, Args)]
#[command(next_help_heading = "Serving, in the loop")]
pub struct ServingArgs {
    /// The port of /metrics
    #[arg(long, env = "METRICS_PORT", default_value_t = 8080, value_name = "PORT")]
    pub metrics_port: u16,
    /// The port of /healthz and /readyz
    #[arg(long, env = "HEALTH_PROBE_PORT", default_value_t = 8081, value_name = "PORT")]
    pub health_probe_port: u16,
    /// Serve /metrics on this address, in place of all addresses
    #[arg(long, env = "DOVETAIL_METRICS_ADDRESS", value_name = "ADDRESS")]
    pub metrics_address: Option<SocketAddr>,
    /// Serve the probes on this address, in place of all addresses
    #[arg(long, env = "DOVETAIL_HEALTH_ADDRESS", value_name = "ADDRESS")]
    pub health_address: Option<SocketAddr>,
    /// Under --scope observe, serve the report on this address [default: 127.0.0.1:8082, or a loopback --metrics-address]
    #[arg(long, env = "DOVETAIL_REPORT_ADDRESS", value_name = "ADDRESS")]
    pub report_address: Option<SocketAddr>,
}

impl PlanningArgs {
    pub fn options(&self) -> Options {
        Options {
            strategy: self.strategy,
            gap: self.gap,
            seed: self.seed,
            node_cost: self.node_cost,
            list_price: self.list_price,
            move_cost: self.move_cost,
            resilience_premium: self.resilience_premium,
            survive: self.survive,
            headroom: self.headroom,
            respect_preferences: self.preference_policy == PreferencePolicy::Respect,
            max_spot_share: self.max_spot_share,
            consolidate: !self.no_consolidation,
            min_saving: self.min_saving,
            min_node_age: self.min_node_age,
            ..Options::default()
        }
    }

    pub fn assumptions(&self) -> Assumptions {
        Assumptions {
            memory_overhead: self.vm_memory_overhead_percent,
            reserved_enis: self.reserved_enis,
            min_values_policy: self.min_values_policy,
            default_spread: self.scheduler_config.clone().unwrap_or_default(),
            ..Assumptions::at(Timestamp::now())
        }
    }
}

fn duration(text: &str) -> Result<Duration, String> {
    const LONGEST: Duration = Duration::from_hours(24 * 3650);
    crate::api::duration(text)
        .map(|length| length.min(LONGEST))
        .ok_or_else(|| "write it with a unit, like 500ms, 10s or 1h30m".into())
}

fn fraction(text: &str) -> Result<f64, String> {
    text.parse()
        .ok()
        .filter(|share| (0.0..=1.0).contains(share))
        .ok_or_else(|| "write a fraction from 0 to 1, like 0.05 for 5%".into())
}

fn dollars(text: &str) -> Result<f64, String> {
    text.parse()
        .ok()
        .filter(|amount| (0.0..1e6).contains(amount))
        .ok_or_else(|| "write dollars an hour, like 0.02".into())
}

fn monthly_dollars(text: &str) -> Result<f64, String> {
    text.parse().ok().filter(|amount: &f64| amount.is_finite()).ok_or_else(|| "write dollars a month, like 500".into())
}

/// An empty variable counts as none.
fn cidr(text: &str) -> Result<String, String> {
    (text.is_empty() || text.parse::<ipnet::IpNet>().is_ok())
        .then(|| text.into())
        .ok_or_else(|| "write a range of addresses, like 10.100.0.0/16".into())
}

/// An empty variable counts as none.
fn scheduler_config(text: &str) -> Result<DefaultSpread, String> {
    if text.trim().is_empty() {
        return Ok(DefaultSpread::default());
    }
    DefaultSpread::parse(&crate::input::yaml_value(text).ok_or("it is not YAML")?.to_string())
}

fn model_path(text: &str) -> Result<PathBuf, String> {
    (text.ends_with(".lp") || text.ends_with(".mps"))
        .then(|| text.into())
        .ok_or_else(|| "the name must end in .lp or .mps".into())
}
