//! A device request's selectors, which are CEL, held against the catalog's devices.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, LazyLock};

use cel::extractors::This;
use cel::{Context, Env, ExecutionError, Program, RuntimeOptions, Value};

use crate::api::{Quantity, Text};
use crate::catalog::{Attribute, Catalog, Device, DeviceKind};

/// The API server's limit is 10,240. Real selectors are a tenth of this.
const LONGEST_EXPRESSION: usize = 2_000;
/// At its own limit of depth, the parser needs more than a thread's usual stack. Only what is touched takes memory.
const STACK_BYTES: usize = 256 << 20;
const MOST_ITERATIONS: u64 = 10_000;
/// Versions and quantities are held as numbers. This many go to each part of a version.
const VERSION_BASE: f64 = 100_000.0;

static CONTEXT: LazyLock<(Arc<Env>, Context<'static, 'static>)> =
    LazyLock::new(|| kubernetes_context().expect("a test calls these functions"));

/// The instance types whose devices of this kind meet the selector, or why there is none.
pub fn types_selected(catalog: &Catalog, kind: DeviceKind, expression: &str) -> Result<Vec<Text>, String> {
    if expression.len() > LONGEST_EXPRESSION {
        return Err(format!("a selector of more than {LONGEST_EXPRESSION} characters, the limit"));
    }
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
        let search = thread.spawn_scoped(scope, || search(catalog, kind, expression)).ok();
        search.and_then(|search| search.join().ok()).ok_or("a selector that cannot be evaluated")?
    })
}

fn search(catalog: &Catalog, kind: DeviceKind, expression: &str) -> Result<Vec<Text>, String> {
    let program = CONTEXT.0.compile(expression).map_err(|error| {
        format!("a selector that is not CEL: {}", error.errors.first().map_or("", |first| &first.msg))
    })?;
    let (mut verdicts, mut types) = (BTreeMap::new(), Vec::new());
    for instance_type in &catalog.instance_types {
        let Some(device) = instance_type.device(kind) else { continue };
        if *verdicts.entry(device).or_insert_with_key(|device| selects(&program, device)) == Ok(true) {
            types.push(instance_type.name.clone());
        }
    }
    match verdicts.values().find(|verdict| verdict.is_ok()).or(verdicts.values().next()) {
        _ if !types.is_empty() => Ok(types),
        Some(Err(ExecutionError::NoSuchKey(key))) => {
            Err(format!("a selector on {key}, which the catalog does not know"))
        }
        Some(Err(error)) => Err(format!("a selector that cannot be evaluated: {error}")),
        _ => Err(format!("the selector `{}`, which no device in the catalog is sure to meet", expression.trim())),
    }
}

/// It must hold whatever memory the driver will show.
fn selects(program: &Program, device: &Device) -> Result<bool, ExecutionError> {
    let memories = device.memory.map_or(vec![None], |range| range.map(Some).to_vec());
    memories.into_iter().try_fold(true, |so_far, memory| {
        let mut scope = CONTEXT.1.new_inner_scope();
        scope.add_variable_from_value("device", variable(device, memory));
        match program.execute(&scope)? {
            Value::Bool(holds) => Ok(so_far && holds),
            _ => Err(ExecutionError::function_error("selector", "it is neither true nor false")),
        }
    })
}

fn variable(device: &Device, memory: Option<i64>) -> Value {
    let attributes = device.attributes.iter().map(|(name, attribute)| match *attribute {
        Attribute::Text(text) => (*name, text.into()),
        Attribute::Version(text) => (*name, version(text).into()),
        Attribute::Flag(flag) => (*name, flag.into()),
    });
    let capacity = memory.into_iter().map(|bytes| ("memory", Value::Float(bytes as f64)));
    let by_driver = |values: HashMap<&str, Value>| Value::from(HashMap::from([(device.driver, values)]));
    let (attributes, capacity) = (by_driver(attributes.collect()), by_driver(capacity.collect()));
    HashMap::from([("driver", device.driver.into()), ("attributes", attributes), ("capacity", capacity)]).into()
}

fn version(text: &str) -> Option<f64> {
    let parts: Vec<u16> = text.split('.').map(|part| part.parse().ok()).collect::<Option<_>>()?;
    (parts.len() == 3).then(|| parts.into_iter().fold(0.0, |sum, part| sum * VERSION_BASE + f64::from(part)))
}

/// With the functions that Kubernetes adds for versions and quantities.
fn kubernetes_context() -> Result<(Arc<Env>, Context<'static, 'static>), cel::DeclarationError> {
    let mut env = Env::stdlib();
    env.add_extension(cel::extensions::strings)?;
    env.add_extension(cel::extensions::bindings)?;
    env.set_options(RuntimeOptions::default().with_max_iterations(MOST_ITERATIONS));
    let env = Arc::new(env);
    let mut context = Context::with_env(env.clone());
    context.add_function("semver", |text: Arc<String>| {
        version(&text).ok_or_else(|| ExecutionError::function_error("semver", format!("{text} is not like 9.0.0")))
    })?;
    context.add_function("quantity", |text: Arc<String>| {
        let parsed = Quantity::parse(&text).map_err(|why| ExecutionError::function_error("quantity", why));
        parsed.map(|quantity| quantity.units() as f64)
    })?;
    context.add_function("compareTo", |This(own): This<f64>, other: f64| own.total_cmp(&other) as i64)?;
    context.add_function("isGreaterThan", |This(own): This<f64>, other: f64| own > other)?;
    context.add_function("isLessThan", |This(own): This<f64>, other: f64| own < other)?;
    context.add_function("major", |This(own): This<f64>| (own / VERSION_BASE / VERSION_BASE) as i64)?;
    context.add_function("minor", |This(own): This<f64>| (own / VERSION_BASE % VERSION_BASE) as i64)?;
    context.add_function("patch", |This(own): This<f64>| (own % VERSION_BASE) as i64)?;
    context.add_function("asInteger", |This(own): This<f64>| own as i64)?;
    context.add_function("asApproximateFloat", |This(own): This<f64>| own)?;
    Ok((env, context))
}
