//! User data for each image family, merged with the user's own. Every value goes in through a serialiser or a quote.

use anyhow::{Context, ensure};
use serde_json::{Map, Value, json};

use super::kubelet_settings::{bottlerocket_setting, flag};
use super::mime::{self, SCRIPT};
use crate::api::{Int, Kubelet, Labels, Taint, Text};
use crate::snapshot::{Family, digest};

const MOST_BYTES: usize = 16 << 10;
const NODE_CONFIG: &str = "application/node.eks.aws";
/// By how such user data begins.
const CLOUD_INIT_TYPES: [(&str, &str); 6] = [
    ("#cloud-config-archive", "text/cloud-config-archive"),
    ("#cloud-config", "text/cloud-config"),
    ("#cloud-boothook", "text/cloud-boothook"),
    ("#include-once", "text/x-include-once-url"),
    ("#include", "text/x-include-url"),
    ("#part-handler", "text/part-handler"),
];

/// How a node finds its cluster.
#[derive(Clone, Debug, Default)]
pub struct Bootstrap {
    pub name: String,
    pub endpoint: String,
    /// In base64.
    pub certificate: String,
    pub service_cidr: Option<String>,
    pub dns: Option<String>,
    /// Of Kubernetes, such as `1.33`.
    pub version: String,
}

impl Bootstrap {
    pub fn is_ipv6(&self) -> bool {
        self.service_cidr.as_ref().is_some_and(|cidr| cidr.contains(':'))
    }
}

pub struct NodeSetup<'a> {
    pub cluster: &'a Bootstrap,
    pub family: Family,
    pub kubelet: &'a Kubelet,
    pub max_pods: i64,
    pub labels: Labels,
    pub taints: Vec<Taint>,
    pub raid0: bool,
    pub own: &'a str,
}

impl NodeSetup<'_> {
    pub fn render(&self) -> anyhow::Result<String> {
        let rendered = match self.family {
            Family::Al2023 => multipart(self.own_parts(), part(NODE_CONFIG, &self.node_config()?)),
            Family::Al2 => multipart(self.own_parts(), part(SCRIPT, &self.bootstrap_script()?)),
            Family::Bottlerocket => self.settings()?,
            Family::Windows => self.powershell()?,
            Family::Custom => self.own.into(),
        };
        ensure!(
            rendered.len() <= MOST_BYTES,
            "its user data comes to {} bytes, and EC2 takes {MOST_BYTES}",
            rendered.len()
        );
        Ok(rendered)
    }

    fn kubelet_config(&self) -> Map<String, Value> {
        let mut kubelet = Kubelet { max_pods: Some(Int(self.max_pods)), ..self.kubelet.clone() };
        if kubelet.cluster_dns.is_empty() {
            kubelet.cluster_dns.extend(self.cluster.dns.as_deref().map(Text::from));
        }
        if let Value::Object(fields) = json!(kubelet) { fields } else { Map::new() }
    }

    fn label_list(&self) -> String {
        self.labels.iter().map(|(key, value)| format!("{key}={value}")).collect::<Vec<_>>().join(",")
    }

    /// Each with its headers. The parts of a MIME document pass as they are written, whatever their encoding.
    fn own_parts(&self) -> Vec<String> {
        let own = self.own.trim_start();
        if let Some(parts) = mime::parts(own) {
            return parts;
        }
        let is_config = self.family == Family::Al2023
            && !own.starts_with("#!")
            && crate::input::yaml_value(own).is_some_and(|value| value.is_object());
        let marked = CLOUD_INIT_TYPES.iter().find(|(first_line, _)| own.starts_with(first_line));
        let content_type =
            marked.map_or(if is_config { NODE_CONFIG } else { SCRIPT }, |(_, content_type)| content_type);
        (!own.is_empty()).then(|| part(content_type, own)).into_iter().collect()
    }

    fn node_config(&self) -> anyhow::Result<String> {
        let Bootstrap { name, endpoint, certificate, service_cidr, .. } = self.cluster;
        let cidr = service_cidr
            .as_ref()
            .context("AL2023 needs the cluster's service CIDR, which neither eks:DescribeCluster nor its ServiceCIDR object gave; pass --cluster-service-cidr")?;
        let mut config = self.kubelet_config();
        config.insert("registerWithTaints".into(), json!(self.taints));
        let mut spec = json!({
            "cluster": {"name": name, "apiServerEndpoint": endpoint, "certificateAuthority": certificate, "cidr": cidr},
            "kubelet": {"config": config, "flags": [format!("--node-labels=\"{}\"", self.label_list())]},
        });
        if self.raid0 {
            spec["instance"] = json!({"localStorage": {"strategy": "RAID0"}});
        }
        Ok(serde_saphyr::to_string(
            &json!({"apiVersion": "node.eks.aws/v1alpha1", "kind": "NodeConfig", "spec": spec}),
        )?)
    }

    /// The kubelet's flags, and the address of the cluster's DNS.
    fn kubelet_flags(&self) -> anyhow::Result<(String, Option<String>)> {
        let taints: Vec<String> =
            self.taints.iter().map(|taint| format!("{}={}:{}", taint.key, taint.value, taint.effect)).collect();
        let mut flags = vec![
            format!("--node-labels={}", self.label_list()),
            format!("--register-with-taints={}", taints.join(",")),
        ];
        let mut config = self.kubelet_config();
        let dns = config.remove("clusterDNS").and_then(|addresses| Some(plain(addresses.get(0)?)));
        for (field, value) in config {
            let joint = if field == "evictionHard" || field == "evictionSoft" { "<" } else { "=" };
            let value = match &value {
                Value::Object(entries) => entries
                    .iter()
                    .map(|(key, value)| format!("{key}{joint}{}", plain(value)))
                    .collect::<Vec<_>>()
                    .join(","),
                Value::Array(items) => items.iter().map(plain).collect::<Vec<_>>().join(","),
                other => plain(other),
            };
            flags.push(format!("--{}={value}", flag(&field)?));
        }
        Ok((flags.join(" "), dns))
    }

    /// The class's own script comes first.
    fn powershell(&self) -> anyhow::Result<String> {
        const SCRIPT: &str = r#"& "$env:ProgramFiles\Amazon\EKS\Start-EKSBootstrap.ps1""#;
        let (Bootstrap { name, endpoint, certificate, .. }, (flags, dns)) = (self.cluster, self.kubelet_flags()?);
        let options = [
            ("-EKSClusterName", Some(name)),
            ("-APIServerEndpoint", Some(endpoint)),
            ("-Base64ClusterCA", Some(certificate)),
            ("-DNSClusterIP", dns.as_ref()),
            ("-KubeletExtraArgs", Some(&flags)),
        ];
        let options =
            options.into_iter().filter_map(|(option, value)| Some(format!(" {option} {}", powershell_quoted(value?))));
        let own = self.own.trim().trim_start_matches("<powershell>").trim_end_matches("</powershell>").trim();
        let script = format!("{own}\n{SCRIPT}{}", options.collect::<String>());
        ensure!(!script.contains("</powershell>"), "its userData must be one PowerShell script, with no other block");
        Ok(format!("<powershell>\n{}\n</powershell>\n", script.trim_start()))
    }

    fn bootstrap_script(&self) -> anyhow::Result<String> {
        let (Bootstrap { name, endpoint, certificate, .. }, (flags, dns)) = (self.cluster, self.kubelet_flags()?);
        let options = [
            ("--apiserver-endpoint", Some(endpoint.clone())),
            ("--b64-cluster-ca", Some(certificate.clone())),
            ("--dns-cluster-ip", dns),
            ("--use-max-pods", Some("false".into())),
            ("--ip-family", self.cluster.is_ipv6().then(|| "ipv6".into())),
            ("--local-disks", self.raid0.then(|| "raid0".into())),
            ("--kubelet-extra-args", Some(flags)),
        ];
        let options: String = options
            .into_iter()
            .filter_map(|(option, value)| Some(format!(" \\\n  {option} {}", quoted(&value?))))
            .collect();
        Ok(format!("#!/bin/bash -xe\n/etc/eks/bootstrap.sh {}{options}\n", quoted(name)))
    }

    fn settings(&self) -> anyhow::Result<String> {
        let own: toml::Table = toml::from_str(self.own).context("its userData is not TOML, as Bottlerocket needs")?;
        let mut kubernetes = json!({
            "cluster-name": self.cluster.name,
            "api-server": self.cluster.endpoint,
            "cluster-certificate": self.cluster.certificate,
            "node-labels": self.labels,
        });
        for (field, value) in self.kubelet_config() {
            let value = match field.as_str() {
                "clusterDNS" => value[0].clone(),
                // It is reported with the pool.
                "podsPerCore" => continue,
                _ if field.starts_with("imageGC") => plain(&value).into(),
                _ => value,
            };
            kubernetes[bottlerocket_setting(&field)?] = value;
        }
        let mut settings = json!({"settings": {"kubernetes": kubernetes}});
        if self.raid0 {
            let commands = [["apiclient", "ephemeral-storage", "init"].to_vec(), BIND_STORAGE.to_vec()];
            settings["settings"]["bootstrap-commands"]["000-mount-instance-storage"] =
                json!({"commands": commands, "mode": "always", "essential": true});
        }
        let mut merged = json!(own);
        merge(&mut merged, settings);
        let mut taints: std::collections::BTreeMap<&Text, Vec<String>> = std::collections::BTreeMap::new();
        self.taints
            .iter()
            .for_each(|taint| taints.entry(&taint.key).or_default().push(format!("{}:{}", taint.value, taint.effect)));
        merged["settings"]["kubernetes"]["node-taints"] = json!(taints);
        Ok(toml::to_string(&merged)?)
    }
}

/// Releases before 1.46 need the folders named, and later ones accept them.
const BIND_STORAGE: [&str; 7] =
    ["apiclient", "ephemeral-storage", "bind", "--dirs", "/var/lib/containerd", "/var/lib/kubelet", "/var/log/pods"];

fn merge(base: &mut Value, winner: Value) {
    match (base, winner) {
        (Value::Object(base), Value::Object(winner)) => {
            winner.into_iter().for_each(|(key, value)| merge(base.entry(key).or_insert(Value::Null), value))
        }
        (base, winner) => *base = winner,
    }
}

fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

fn quoted(word: &str) -> String {
    format!("'{}'", word.replace('\'', r"'\''"))
}

/// PowerShell takes typographic quotes for plain ones, and each is escaped by another like it.
fn powershell_quoted(word: &str) -> String {
    let escaped = word.chars().flat_map(|mark| std::iter::repeat_n(mark, 1 + usize::from("'‘’‚‛".contains(mark))));
    format!("'{}'", escaped.collect::<String>())
}

fn part(content_type: &str, body: &str) -> String {
    format!("Content-Type: {content_type}\n\n{body}")
}

/// The generated part goes last, so that it wins. The boundary is a hash of the parts, so none can contain it.
fn multipart(mut parts: Vec<String>, generated: String) -> String {
    parts.push(generated);
    let boundary = format!("dovetail-{}", digest(&parts));
    let body: String = parts.iter().map(|part| format!("--{boundary}\n{part}\n")).collect();
    format!("MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary=\"{boundary}\"\n\n{body}--{boundary}--\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn render(family: Family, own: &str) -> anyhow::Result<String> {
        let kubelet =
            r#"{"evictionHard": {"memory.available": "5%"}, "imageGCHighThresholdPercent": 85, "cpuCFSQuota": false}"#;
        render_with(family, own, kubelet)
    }

    fn render_with(family: Family, own: &str, kubelet: &str) -> anyhow::Result<String> {
        let cluster = Bootstrap {
            name: "it's $(prod)".into(),
            endpoint: "https://api.example".into(),
            certificate: "Q0E=".into(),
            service_cidr: Some("10.100.0.0/16".into()),
            dns: Some("10.100.0.10".into()),
            version: "1.33".into(),
        };
        let taints = vec![
            Taint { value: "on".into(), ..Taint::new("gpu", "NoSchedule") },
            Taint::new("karpenter.sh/unregistered", "NoExecute"),
        ];
        let labels = [("team".into(), "web".into())].into();
        NodeSetup {
            cluster: &cluster,
            family,
            kubelet: &serde_json::from_str(kubelet).unwrap(),
            max_pods: 58,
            labels,
            taints,
            raid0: true,
            own,
        }
        .render()
    }

    #[test]
    fn al2023_puts_the_users_parts_first() {
        let own = "MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary=B\n\n--B\nContent-Type: text/x-shellscript\n\necho one\n--B\nContent-Type: application/node.eks.aws\n\nkind: NodeConfig\n--B--\n";
        insta::assert_snapshot!(render(Family::Al2023, own).unwrap());
    }

    #[test]
    fn al2_quotes_every_value_for_the_shell() {
        insta::assert_snapshot!(render(Family::Al2, "#!/bin/sh\necho first\n").unwrap());
    }

    #[test]
    fn bottlerocket_merges_labels_and_keeps_the_users_other_settings() {
        let own = "[settings.kubernetes]\nmax-pods = 1\nregistry-qps = 5\n[settings.kubernetes.node-labels]\nown = 'yes'\n[settings.kubernetes.node-taints]\nold = [':NoSchedule']\n";
        insta::assert_snapshot!(render(Family::Bottlerocket, own).unwrap());
    }

    #[test]
    fn a_kubelet_field_gets_its_real_name_or_is_refused() {
        let with = |family, kubelet| render_with(family, "", kubelet).map_err(|error| error.to_string());
        assert!(with(Family::Bottlerocket, r#"{"registryPullQPS": 7}"#).unwrap().contains("registry-qps = 7"));
        assert!(with(Family::Al2, r#"{"registryPullQPS": 7}"#).unwrap().contains("--registry-qps=7"));
        for family in [Family::Bottlerocket, Family::Al2] {
            assert!(with(family, r#"{"madeUp": 1}"#).unwrap_err().contains("spec.kubelet.madeUp"));
        }
    }

    #[test]
    fn an_encoded_part_passes_unchanged() {
        let part = "Content-Type: application/x-gzip\nContent-Transfer-Encoding: base64\nContent-Disposition: attachment; filename=\"a.gz\"\n\nH4sIAAAAAAAAA0tNzshXyMjkAgD9ZmCFCAAAAA==";
        let own = format!("MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary=B\n\n--B\n{part}\n--B--\n");
        for family in [Family::Al2023, Family::Al2] {
            let rendered = render(family, &own).unwrap();
            assert!(rendered.contains(&format!("\n{part}\n--dovetail-")), "{rendered}");
        }
    }

    #[test]
    fn only_a_whole_line_ends_a_part_and_cloud_inits_own_formats_keep_their_types() {
        let script = "Content-Type: text/x-shellscript\n\ncurl --Bogus\n--Bar\necho end";
        let nested = format!("Content-Type: multipart/mixed; boundary=\"B\"\n\n--B\n{script}\n--B--");
        let own =
            format!("From nobody Thu Jan  1\nContent-Type: multipart/mixed;\n boundary=A\n\n--A\n{nested}\n--A--\n");
        let rendered = render(Family::Al2, &own).unwrap();
        assert!(rendered.contains(&format!("\n{script}\n--dovetail-")) && !rendered.contains("nobody"), "{rendered}");
        assert!(render(Family::Al2, "#cloud-boothook\necho").unwrap().contains("Content-Type: text/cloud-boothook"));
    }

    #[test]
    fn custom_user_data_is_untouched_and_bad_user_data_is_refused() {
        assert_eq!(render(Family::Custom, "anything").unwrap(), "anything");
        assert!(render(Family::Bottlerocket, "#!/bin/sh\necho").is_err());
        assert!(render(Family::Al2023, &"x".repeat(MOST_BYTES)).is_err());
    }

    #[test]
    fn windows_runs_the_classs_script_and_then_joins_with_every_value_as_text() {
        let (cluster, kubelet) = (Bootstrap { name: "it's’; x".into(), ..Bootstrap::default() }, Kubelet::default());
        let (labels, taints, own) =
            ([("a".into(), "b".into())].into(), Vec::new(), "<powershell>\nWrite-Host hi\n</powershell>");
        let setup = NodeSetup {
            cluster: &cluster,
            family: Family::Windows,
            kubelet: &kubelet,
            max_pods: 110,
            labels,
            taints,
            raid0: false,
            own,
        };
        let text = setup.render().unwrap();
        assert!(
            text.starts_with("<powershell>\nWrite-Host hi\n& ") && text.matches("</powershell>").count() == 1,
            "{text}"
        );
        assert!(
            ["-EKSClusterName 'it''s’’; x'", "--node-labels=a=b", "--max-pods=110"]
                .iter()
                .all(|part| text.contains(part)),
            "{text}"
        );
    }
}
