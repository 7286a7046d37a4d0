//! The adapter for the official Rust SDK, `rmcp`.

// Roots, sampling and logging, which the revisions before 2026-07-28 have.
#![allow(deprecated)]

mod callbacks;
mod errors;
mod oauth;
mod protocol;
mod store;

use std::time::Duration;

use rmcp::model::{
    CallToolRequest, CallToolRequestParams, CallToolResult, ClientRequest, GetPromptRequestParams, ProtocolVersion,
    ReadResourceRequestParams, ServerResult,
};
use rmcp::service::{
    ClientLifecycleMode, ClientServiceExt, PeerRequestOptions, RequestHandle, RunningService,
    RunningServiceCancellationToken, Subscription,
};
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{StreamableHttpClientTransport, TokioChildProcess};
use rmcp::{RoleClient, ServiceError};
use serde_json::{Value, json};
use tokio::sync::RwLock;
use tokio_util::sync::CancellationToken;

use callbacks::Callbacks;
use oauth::Login;
use protocol::{Client, Config, Driver, Error, Failure, Params, Result, Server, unsupported};

type Service = RunningService<RoleClient, Callbacks>;

fn main() -> Result<()> {
    callbacks::pass_on_logs();
    protocol::serve::<RustSdk>()
}

/// The SDK does not tell its release, so the command line does.
fn version() -> String {
    std::env::args().nth(1).unwrap_or_else(|| "unknown".into())
}

struct RustSdk {
    /// Operations share it, and `close` needs it alone.
    service: RwLock<Service>,
    stop: std::sync::Mutex<Option<RunningServiceCancellationToken>>,
    /// Ends what the caller itself waits for: a user's answer, or a login.
    closing: CancellationToken,
    login: Option<Login>,
    timeout: Option<Duration>,
}

impl Client for RustSdk {
    fn hello() -> Value {
        json!({
            "protocol": 1,
            "name": "rust-sdk",
            "version": version(),
            "transports": ["stdio", "http"],
            "revisions": ProtocolVersion::KNOWN_VERSIONS,
            "features": [
                "prompts", "resources", "resource-templates", "headers", "bearer", "whole-objects", "call-meta",
                "cancel", "cancel-listing", "cancel-connect", "timeout", "default-timeout",
                "progress", "notifications", "subscriptions", "logs",
                "elicitation", "elicitation-url", "sampling", "sampling-tools", "roots", "roots-changed",
                "oauth", "oauth-preregistered", "oauth-metadata-document", "oauth-client-credentials",
                "oauth-given-token", "oauth-given-endpoints", "oauth-scopes", "token-cache",
                "oauth-jwt", "oauth-enterprise",
            ],
            "default_timeout": null,
            "options": {"lifecycle": {
                "description": "Whether ClientLifecycleMode is Auto only where the revision needs it, or always.",
                "default": "when-needed",
                "values": ["when-needed", "always"],
            }},
        })
    }

    async fn connect(config: Config, driver: Driver) -> Result<Self> {
        let server = &config.servers[0];
        let timeout = config.timeouts.request.map(Duration::from_secs_f64);
        let closing = CancellationToken::new();
        let callbacks = Callbacks::new(&config.handlers, driver.clone(), closing.clone());
        let login = match &server.oauth {
            Some(settings) => Some(Login::new(&server.url, settings.clone(), driver, closing.clone()).await?),
            None => None,
        };
        let attempt = || within(timeout, open(callbacks.clone(), server, login.as_ref(), lifecycle(&config)));
        let service = oauth::with_login(login.as_ref(), attempt).await?;
        let stop = Some(service.cancellation_token()).into();
        Ok(Self { service: service.into(), stop, closing, login, timeout })
    }

    async fn perform(&self, op: &str, params: Params) -> Result<Value> {
        let service = self.service.read().await;
        oauth::with_login(self.login.as_ref(), || within(self.timeout, perform(&service, op, &params))).await
    }

    async fn close(&self) -> Result<()> {
        // `close` takes `&mut self`, so the operations under way have to end first.
        self.closing.cancel();
        if let Some(stop) = self.stop.lock().unwrap().take() {
            stop.cancel();
        }
        self.service.write().await.close().await?;
        Ok(())
    }

    fn describe(error: &Error) -> Failure {
        errors::describe(error.as_ref())
    }
}

/// The SDK's typed methods take no time-out. It documents this one, and cancels a request that is dropped.
async fn within<T>(timeout: Option<Duration>, work: impl Future<Output = Result<T>>) -> Result<T> {
    match timeout {
        Some(timeout) => tokio::time::timeout(timeout, work).await?,
        None => work.await,
    }
}

fn lifecycle(config: &Config) -> ClientLifecycleMode {
    let always = config.options.get("lifecycle").is_some_and(|choice| choice == "always");
    if !always && config.revision.as_str() < ProtocolVersion::NO_INITIALIZE.as_str() {
        return ClientLifecycleMode::Initialize; // What plain `serve` does.
    }
    ClientLifecycleMode::Auto {
        preferred_versions: vec![ProtocolVersion::LATEST],
        legacy_version: Some(ProtocolVersion::LATEST_WITH_INITIALIZE),
    }
}

async fn open(
    callbacks: Callbacks,
    server: &Server,
    login: Option<&Login>,
    lifecycle: ClientLifecycleMode,
) -> Result<Service> {
    if server.transport == "stdio" {
        let mut command = tokio::process::Command::new(&server.command);
        command.args(&server.args).envs(&server.env);
        return Ok(callbacks.serve_with_lifecycle(TokioChildProcess::new(command)?, lifecycle).await?);
    }
    let mut config = StreamableHttpClientTransportConfig::with_uri(server.url.as_str());
    config.auth_header = server.bearer.clone();
    for (name, value) in &server.headers {
        config.custom_headers.insert(name.parse()?, value.parse()?);
    }
    Ok(match login {
        Some(login) => {
            let transport = StreamableHttpClientTransport::with_client(login.client.clone(), config);
            callbacks.serve_with_lifecycle(transport, lifecycle).await?
        }
        None => callbacks.serve_with_lifecycle(StreamableHttpClientTransport::from_config(config), lifecycle).await?,
    })
}

async fn perform(service: &Service, op: &str, params: &Params) -> Result<Value> {
    Ok(match op {
        "list_tools" => json!({"tools": service.list_all_tools().await?}),
        "list_prompts" => json!({"prompts": service.list_all_prompts().await?}),
        "list_resources" => json!({"resources": service.list_all_resources().await?}),
        "list_resource_templates" => json!({"resourceTemplates": service.list_all_resource_templates().await?}),
        "call_tool" => {
            let mut call = CallToolRequestParams::new(params.name.clone());
            call.arguments = params.arguments.clone();
            call.meta = serde_json::from_value(params.meta.clone())?;
            match &params.progress {
                Some(label) => json!(call_with_progress(service, call, label).await?),
                None => json!(service.call_tool(call).await?),
            }
        }
        "get_prompt" => {
            let mut prompt = GetPromptRequestParams::new(&params.name);
            prompt.arguments = params.arguments.clone();
            json!(service.get_prompt(prompt).await?)
        }
        "read_resource" => json!(service.read_resource(ReadResourceRequestParams::new(&params.uri)).await?),
        "subscribe" => {
            let subscription = service.listen(serde_json::from_value(params.notifications.clone())?).await?;
            tokio::spawn(listen(subscription, params.subscription.clone(), service.service().driver.clone()));
            json!({})
        }
        "manage" if params.action == "roots-changed" => {
            service.notify_roots_list_changed().await?;
            json!({})
        }
        _ => return Err(unsupported(op)),
    })
}

/// The SDK chooses each progress token, and only the handle of a request tells which.
async fn call_with_progress(service: &Service, call: CallToolRequestParams, label: &Value) -> Result<CallToolResult> {
    let request = ClientRequest::CallToolRequest(CallToolRequest::new(call));
    let mut labels = service.service().progress_labels.lock().await;
    let handle = service.send_cancellable_request(request, PeerRequestOptions::no_options()).await?;
    labels.insert(handle.progress_token.clone(), label.clone());
    drop(labels);

    let mut pending = Pending(Some(handle));
    let reply = (&mut pending.0.as_mut().unwrap().rx).await;
    pending.0 = None;
    match reply.unwrap_or(Err(ServiceError::TransportClosed))? {
        ServerResult::CallToolResult(result) => Ok(result),
        ServerResult::InputRequiredResult(_) => Err(unsupported("call that has both progress and rounds of input")),
        _ => Err(ServiceError::UnexpectedResponse.into()),
    }
}

/// Whoever holds the handle of a request has to cancel it.
struct Pending(Option<RequestHandle<RoleClient>>);

impl Drop for Pending {
    fn drop(&mut self) {
        if let Some(handle) = self.0.take() {
            tokio::spawn(handle.cancel(None));
        }
    }
}

async fn listen(mut subscription: Subscription, label: String, driver: Driver) {
    loop {
        match subscription.next().await {
            Ok(Some(notification)) => {
                let mut told = json!(notification);
                told["subscription"] = json!(label);
                driver.emit("notification", told);
            }
            Ok(None) => return,
            Err(error) => return driver.emit("warning", json!({"text": error.to_string()})),
        }
    }
}
