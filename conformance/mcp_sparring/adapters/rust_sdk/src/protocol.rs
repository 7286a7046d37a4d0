//! The adapter protocol. Nothing here knows the client, so another Rust adapter can copy this file.
//! Each request is a task of its own, and `cancel` drops its future.

use std::collections::{BTreeMap, HashMap};
use std::io::Write;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};
use tokio::sync::{RwLock, oneshot};
use tokio::task::{AbortHandle, JoinHandle};

/// A [`Failure`], or an error of the client.
pub type Error = Box<dyn std::error::Error + Send + Sync>;
pub type Result<T> = std::result::Result<T, Error>;

/// The client under test. Its methods are called concurrently.
pub trait Client: Sized + Send + Sync + 'static {
    fn hello() -> Value;
    fn connect(config: Config, driver: Driver) -> impl Future<Output = Result<Self>> + Send;
    /// Runs any operation that names a connected client, other than `close`.
    fn perform(&self, op: &str, params: Params) -> impl Future<Output = Result<Value>> + Send;
    fn close(&self) -> impl Future<Output = Result<()>> + Send;
    /// Reports an error of the client.
    fn describe(error: &Error) -> Failure;
}

/// The parameters of `connect`.
#[derive(Deserialize, Default)]
#[serde(default)]
pub struct Config {
    pub servers: Vec<Server>,
    pub revision: String,
    pub timeouts: Timeouts,
    pub options: HashMap<String, String>,
    pub handlers: Vec<String>,
}

#[derive(Deserialize, Default)]
pub struct Timeouts {
    /// Seconds. `None` leaves the client's default.
    pub request: Option<f64>,
}

/// It has a `command` for stdio, and a `url` for the other transports.
#[derive(Deserialize, Default)]
#[serde(default)]
pub struct Server {
    pub transport: String,
    pub command: String,
    pub args: Vec<String>,
    pub env: HashMap<String, String>,
    pub url: String,
    pub headers: HashMap<String, String>,
    pub bearer: Option<String>,
    pub oauth: Option<OAuth>,
}

/// What the client's user would configure for a login.
#[derive(Deserialize, Default, Clone)]
#[serde(default)]
pub struct OAuth {
    pub grant: Option<String>,
    pub redirect_uri: String,
    pub client_name: Option<String>,
    pub client_id: Option<String>,
    pub client_secret: Option<String>,
    pub client_metadata_url: Option<String>,
    pub issuer: Option<String>,
    pub scopes: Vec<String>,
    pub access_token: Option<String>,
    pub refresh_token: Option<String>,
    pub authorization_endpoint: Option<String>,
    pub token_endpoint: Option<String>,
    pub token_endpoint_auth_method: Option<String>,
    pub private_key: Option<String>,
    pub signing_algorithm: String,
    pub identity_provider: IdentityProvider,
}

/// For the grant `enterprise`: where the user has signed on.
#[derive(Deserialize, Default, Clone)]
pub struct IdentityProvider {
    pub issuer: String,
    pub token_endpoint: String,
    pub client_id: String,
    pub client_secret: String,
    pub id_token: String,
}

/// The parameters of every other operation.
#[derive(Deserialize, Default)]
#[serde(default)]
pub struct Params {
    pub name: String,
    pub arguments: Option<Map<String, Value>>,
    pub meta: Value,
    pub progress: Option<Value>,
    pub uri: String,
    pub action: String,
    pub subscription: String,
    pub notifications: Value,
    id: u64,
    ask: u64,
    result: Value,
    error: Option<Value>,
}

/// Why an operation has no result. Return one for any error that is not the client's.
#[derive(Serialize, Default, Debug)]
pub struct Failure {
    pub kind: &'static str,
    pub message: String,
    pub r#type: String,
    pub causes: Vec<String>,
    pub code: Option<i32>,
    pub details: Option<String>,
}

impl Failure {
    pub fn new(kind: &'static str, message: impl ToString) -> Self {
        Self { kind, message: message.to_string(), ..Self::default() }
    }
}

impl std::fmt::Display for Failure {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Failure {}

/// Says that the client has no way to do something.
pub fn unsupported(what: &str) -> Error {
    Failure::new("unsupported", format!("the client has no {what}")).into()
}

static CLIENTS: Mutex<Vec<String>> = Mutex::new(Vec::new());
static RUNNING: Mutex<BTreeMap<u64, AbortHandle>> = Mutex::new(BTreeMap::new());
static ASKS: Mutex<BTreeMap<u64, oneshot::Sender<Params>>> = Mutex::new(BTreeMap::new());
static NEXT_ASK: AtomicU64 = AtomicU64::new(1);

/// Takes the events of one client.
#[derive(Clone)]
pub struct Driver {
    client: String,
}

impl Driver {
    /// Tells the driver what the client told its caller.
    pub fn emit(&self, event: &str, params: impl Serialize) {
        write(json!({"event": event, "client": self.client, "params": params}));
    }

    /// For an event that does not show which client it came from.
    pub fn emit_for_all(event: &str, params: Value) {
        for client in CLIENTS.lock().unwrap().clone() {
            Driver { client }.emit(event, &params);
        }
    }

    /// Lets the driver answer a callback of the client.
    pub async fn ask<T: DeserializeOwned>(&self, event: &str, params: impl Serialize) -> Result<T> {
        let (sender, answered) = oneshot::channel();
        let number = NEXT_ASK.fetch_add(1, Ordering::Relaxed);
        ASKS.lock().unwrap().insert(number, sender);
        write(json!({"event": event, "client": self.client, "params": params, "ask": number}));
        match answered.await? {
            Params { error: Some(error), .. } => Err(error.to_string().into()),
            Params { result, .. } => Ok(serde_json::from_value(result)?),
        }
    }
}

#[derive(Deserialize)]
struct Request {
    id: u64,
    op: String,
    #[serde(default)]
    client: String,
    /// Raw, since JSON can hold what a `Value` cannot, such as half a surrogate pair.
    params: Option<Box<RawValue>>,
}

impl Request {
    fn params<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_str(self.params.as_deref().map_or("{}", RawValue::get))
            .map_err(|error| unsupported(&format!("type for these parameters: {error}")))
    }
}

struct Connection<C> {
    /// Locked for writing until `connect` has ended, and empty if that failed.
    client: Arc<RwLock<Option<C>>>,
    connecting: AbortHandle,
}

/// Answers the driver until stdin ends.
pub fn serve<C: Client>() -> Result<()> {
    let runtime = tokio::runtime::Runtime::new()?;
    let _entered = runtime.enter();
    let mut connections = HashMap::new();
    for line in std::io::stdin().lines() {
        let request: Request = serde_json::from_str(&line?)?;
        let task = begin::<C>(&request, &mut connections).unwrap_or_else(|error| tokio::spawn(async { Err(error) }));
        RUNNING.lock().unwrap().insert(request.id, task.abort_handle());
        tokio::spawn(respond::<C>(request.id, task));
    }
    std::process::exit(0)
}

/// Registers a request before the next is read, since that one may cancel or close it.
fn begin<C: Client>(
    request: &Request,
    connections: &mut HashMap<String, Connection<C>>,
) -> Result<JoinHandle<Result<Value>>> {
    let (op, name) = (request.op.clone(), &request.client);
    match (op.as_str(), connections.get(name)) {
        ("hello", _) => return Ok(tokio::spawn(async { Ok(C::hello()) })),
        ("ping", _) => {}
        ("cancel", _) => {
            if let Some(task) = RUNNING.lock().unwrap().get(&request.params::<Params>()?.id) {
                task.abort();
            }
        }
        ("answer", _) => {
            let answer: Params = request.params()?;
            if let Some(waiting) = ASKS.lock().unwrap().remove(&answer.ask) {
                _ = waiting.send(answer);
            }
        }
        ("release", _) => {
            CLIENTS.lock().unwrap().retain(|each| each != name);
            connections.remove(name);
        }
        ("connect", _) => {
            let (config, driver) = (request.params()?, Driver { client: name.clone() });
            let client = Arc::new(RwLock::new(None));
            let mut slot = client.clone().try_write_owned()?;
            CLIENTS.lock().unwrap().push(name.clone());
            let task = tokio::spawn(async move {
                *slot = Some(C::connect(config, driver).await?);
                Ok(json!({}))
            });
            connections.insert(name.clone(), Connection { client, connecting: task.abort_handle() });
            return Ok(task);
        }
        ("close", Some(connection)) => {
            connection.connecting.abort();
            let client = connection.client.clone();
            return Ok(tokio::spawn(async move {
                if let Some(client) = &*client.read().await {
                    client.close().await?;
                }
                Ok(json!({}))
            }));
        }
        (_, Some(connection)) => {
            let (client, params) = (connection.client.clone(), request.params()?);
            return Ok(tokio::spawn(async move {
                match &*client.read().await {
                    Some(client) => client.perform(&op, params).await,
                    None => Err(Failure::new("client", "the client did not connect").into()),
                }
            }));
        }
        (_, None) => return Err(unsupported(&op)),
    }
    Ok(tokio::spawn(async { Ok(json!({})) }))
}

async fn respond<C: Client>(id: u64, task: JoinHandle<Result<Value>>) {
    let outcome = task.await;
    RUNNING.lock().unwrap().remove(&id);
    let failure = match outcome {
        Ok(Ok(result)) => return write(json!({"id": id, "result": result})),
        Ok(Err(error)) => error.downcast().map_or_else(|error| C::describe(&error), |failure| *failure),
        Err(ended) if ended.is_cancelled() => Failure::new("cancelled", "its future was dropped"),
        Err(panic) => Failure { r#type: "panic".into(), ..Failure::new("client", panic) },
    };
    write(json!({"id": id, "error": failure}));
}

fn write(message: Value) {
    // This fails only when the driver has gone, and then stdin ends too.
    _ = std::io::stdout().write_all(format!("{message}\n").as_bytes());
}
