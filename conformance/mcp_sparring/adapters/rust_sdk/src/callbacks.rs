//! What the SDK tells and asks its caller.

use std::collections::HashMap;
use std::sync::Arc;

use rmcp::model::{
    ClientCapabilities, ClientConfig, CreateMessageRequestMethod, CreateMessageRequestParams, CreateMessageResult,
    CustomNotification, ElicitRequestParams, ElicitResult, ElicitationCapability, Implementation, ListRootsResult,
    LoggingMessageNotificationParam, ProgressNotificationParam, ProgressToken, ResourceUpdatedNotificationParam,
};
use rmcp::{ClientHandler, ErrorData, RoleClient};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::sync::Mutex;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio_util::sync::CancellationToken;
use tracing::{Level, Metadata};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::MakeWriter;
use tracing_subscriber::prelude::*;

use crate::protocol::Driver;

type Labels = Mutex<HashMap<ProgressToken, Value>>;
type Asking = rmcp::service::RequestContext<RoleClient>;
type Telling = rmcp::service::NotificationContext<RoleClient>;

#[derive(Clone)]
pub struct Callbacks {
    pub driver: Driver,
    /// What the driver calls each call that wants progress.
    pub progress_labels: Arc<Labels>,
    progress: UnboundedSender<ProgressNotificationParam>,
    capabilities: ClientCapabilities,
    closing: CancellationToken,
}

impl Callbacks {
    pub fn new(handlers: &[String], driver: Driver, closing: CancellationToken) -> Self {
        let wants = |handler| handlers.iter().any(|each| each == handler);
        let mut capabilities = ClientCapabilities::default();
        if wants("roots") {
            capabilities.roots.get_or_insert_default().list_changed = Some(true);
        }
        if wants("sampling") {
            capabilities.sampling = Some(Default::default());
        }
        if wants("sampling-tools") {
            capabilities.sampling.get_or_insert_default().tools = Some(Default::default());
        }
        let form = ElicitationCapability::new().with_form(Default::default());
        if wants("elicitation-url") {
            capabilities.elicitation = Some(form.with_url(Default::default()));
        } else if wants("elicitation") {
            capabilities.elicitation = Some(form);
        }
        let (progress_labels, (progress, updates)) = (Arc::default(), unbounded_channel());
        tokio::spawn(pass_on_progress(updates, Arc::clone(&progress_labels), driver.clone()));
        Self { driver, progress_labels, progress, capabilities, closing }
    }

    async fn ask<T: DeserializeOwned>(
        &self,
        event: &str,
        params: impl Serialize,
        context: Asking,
    ) -> Result<T, ErrorData> {
        let answer = tokio::select! {
            answer = self.driver.ask(event, params) => answer,
            () = context.ct.cancelled() => Err("the request was cancelled".into()),
            () = self.closing.cancelled() => Err("the client was closed".into()),
        };
        answer.map_err(|error| ErrorData::internal_error(error.to_string(), None))
    }

    fn tell(&self, method: &str, params: impl Serialize) {
        self.driver.emit("notification", json!({"method": method, "params": params}));
    }
}

impl ClientHandler for Callbacks {
    fn get_info(&self) -> ClientConfig {
        ClientConfig::new(self.capabilities.clone(), Implementation::new("rust-sdk", crate::version()))
    }

    async fn create_message(
        &self,
        params: CreateMessageRequestParams,
        context: Asking,
    ) -> Result<CreateMessageResult, ErrorData> {
        match self.capabilities.sampling {
            Some(_) => self.ask("sampling", params, context).await,
            // What a handler that lacks this method does.
            None => Err(ErrorData::method_not_found::<CreateMessageRequestMethod>()),
        }
    }

    async fn list_roots(&self, context: Asking) -> Result<ListRootsResult, ErrorData> {
        match self.capabilities.roots {
            Some(_) => self.ask("roots", json!({}), context).await,
            // The same.
            None => Ok(ListRootsResult::default()),
        }
    }

    async fn create_elicitation(
        &self,
        params: ElicitRequestParams,
        context: Asking,
    ) -> Result<ElicitResult, ErrorData> {
        self.ask("elicitation", params, context).await
    }

    async fn on_progress(&self, params: ProgressNotificationParam, _: Telling) {
        _ = self.progress.send(params);
    }

    async fn on_logging_message(&self, params: LoggingMessageNotificationParam, _: Telling) {
        self.tell("notifications/message", params);
    }

    async fn on_resource_updated(&self, params: ResourceUpdatedNotificationParam, _: Telling) {
        self.tell("notifications/resources/updated", params);
    }

    async fn on_resource_list_changed(&self, _: Telling) {
        self.tell("notifications/resources/list_changed", json!({}));
    }

    async fn on_tool_list_changed(&self, _: Telling) {
        self.tell("notifications/tools/list_changed", json!({}));
    }

    async fn on_prompt_list_changed(&self, _: Telling) {
        self.tell("notifications/prompts/list_changed", json!({}));
    }

    async fn on_custom_notification(&self, notification: CustomNotification, _: Telling) {
        self.tell(&notification.method, &notification.params);
    }
}

/// An update may come before its token has a label. The queue keeps the SDK's order while it waits.
async fn pass_on_progress(
    mut updates: UnboundedReceiver<ProgressNotificationParam>,
    labels: Arc<Labels>,
    driver: Driver,
) {
    while let Some(update) = updates.recv().await {
        if let Some(label) = labels.lock().await.get(&update.progress_token) {
            let mut told = json!(update);
            told["call"] = label.clone();
            driver.emit("progress", told);
        }
    }
}

/// Turns what the SDK gives to `tracing` into `log` events.
pub fn pass_on_logs() {
    let lines = tracing_subscriber::fmt::layer().without_time().with_writer(LogEvents(Level::INFO));
    tracing_subscriber::registry().with(lines).with(Targets::new().with_target("rmcp", Level::TRACE)).init();
}

struct LogEvents(Level);

impl MakeWriter<'_> for LogEvents {
    type Writer = Self;

    fn make_writer(&self) -> Self {
        Self(self.0)
    }

    fn make_writer_for(&self, record: &Metadata) -> Self {
        Self(*record.level())
    }
}

impl std::io::Write for LogEvents {
    fn write(&mut self, line: &[u8]) -> std::io::Result<usize> {
        let level = if self.0 == Level::WARN { "warning".into() } else { self.0.as_str().to_lowercase() };
        // The SDK logs whole messages, several times each.
        let text = String::from_utf8_lossy(&line[..line.len().min(65_536)]);
        Driver::emit_for_all("log", json!({"text": text, "level": level}));
        Ok(line.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}
