//! CustomResourceDefinitions made from the Rust types, for clusters that lack Karpenter's.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

use super::{BUFFER, CapacityBuffer, NodeClaim, NodeClass, NodeOverlay, NodePool};

pub const RULES: &str = include_str!("crd_rules.yaml");

/// `rules` is `RULES`, parsed.
pub fn definitions(rules: &Value) -> Vec<Value> {
    let label = |key: &str| format!(".metadata.labels.{}", key.replace('.', r"\."));
    let ready = || ("Ready", r#".status.conditions[?(@.type=="Ready")].status"#.to_owned());
    let claim_columns = [
        ("Type", label(super::names::INSTANCE_TYPE)),
        ("Capacity", label(super::names::CAPACITY_TYPE)),
        ("Zone", label(super::names::ZONE)),
        ("Node", ".status.nodeName".to_owned()),
        ready(),
    ];
    let mut definitions = vec![
        definition::<NodePool>("karpenter.sh", "v1", "NodePool", "nodepools", &[ready()]),
        definition::<NodeClaim>("karpenter.sh", "v1", "NodeClaim", "nodeclaims", &claim_columns),
        definition::<NodeClass>("karpenter.k8s.aws", "v1", "EC2NodeClass", "ec2nodeclasses", &[ready()]),
        definition::<NodeOverlay>("karpenter.sh", "v1alpha1", "NodeOverlay", "nodeoverlays", &[]),
        buffer_definition(),
    ];
    definitions.iter_mut().for_each(|definition| add_rules(&mut definition["spec"], rules));
    definitions
}

fn buffer_definition() -> Value {
    let provisioning = ("Provisioned", r#".status.conditions[?(@.type=="Provisioning")].status"#.to_owned());
    let mut buffer =
        definition::<CapacityBuffer>(BUFFER.group(), BUFFER.version(), BUFFER.kind, BUFFER.plural, &[provisioning]);
    buffer["spec"]["scope"] = "Namespaced".into();
    buffer["spec"]["names"].as_object_mut().map(|names| names.remove("categories"));
    buffer
}

fn add_rules(spec: &mut Value, rules: &Value) {
    let rules = &rules[spec["names"]["kind"].as_str().unwrap_or_default()];
    let entries = |value: &Value| value.as_object().cloned().unwrap_or_default();
    if let Some(short_names) = rules.get("shortNames") {
        spec["names"]["shortNames"] = short_names.clone();
    }
    let version = &mut spec["versions"][0];
    entries(&rules["subresources"])
        .into_iter()
        .for_each(|(name, subresource)| version["subresources"][name] = subresource);
    for (path, keywords) in entries(&rules["schema"]) {
        let segments = path.split('.').filter(|segment| !segment.is_empty());
        let schema = segments.fold(&mut version["schema"]["openAPIV3Schema"], |schema, segment| match segment {
            "[]" => &mut schema["items"],
            "*" => &mut schema["additionalProperties"],
            field => &mut schema["properties"][field],
        });
        for (keyword, value) in entries(&keywords) {
            match keyword.as_str() {
                "properties" => {
                    entries(&value).into_iter().for_each(|(field, value)| schema["properties"][field] = value)
                }
                _ => schema[keyword] = value,
            }
        }
    }
}

fn definition<T: JsonSchema>(
    group: &str,
    version: &str,
    kind: &str,
    plural: &str,
    columns: &[(&str, String)],
) -> Value {
    let settings = SchemaSettings::openapi3().with(|settings| settings.inline_subschemas = true);
    let mut schema = settings.into_generator().into_root_schema_for::<T>().to_value();
    make_structural(&mut schema);
    let mut columns: Vec<Value> =
        columns.iter().map(|(name, path)| json!({"name": name, "type": "string", "jsonPath": path})).collect();
    columns.push(json!({"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"}));
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{plural}.{group}")},
        "spec": {
            "group": group,
            "scope": "Cluster",
            "names": {"kind": kind, "plural": plural, "singular": kind.to_lowercase(), "categories": ["karpenter"]},
            "versions": [{
                "name": version,
                "served": true,
                "storage": true,
                "subresources": {"status": {}},
                "additionalPrinterColumns": columns,
                "schema": {"openAPIV3Schema": schema},
            }],
        },
    })
}

/// Unknown fields are kept, so that dovetail can report them and Karpenter can later read them.
fn make_structural(schema: &mut Value) {
    let Some(fields) = schema.as_object_mut() else { return };
    for key in ["$schema", "title", "default", "nullable", "description"] {
        fields.remove(key);
    }
    if let Some(Value::Object(properties)) = fields.get_mut("properties") {
        properties.values_mut().for_each(make_structural);
        fields.remove("additionalProperties");
        fields.insert("x-kubernetes-preserve-unknown-fields".into(), true.into());
    }
    for key in ["items", "additionalProperties"] {
        fields.get_mut(key).into_iter().for_each(make_structural);
    }
}
