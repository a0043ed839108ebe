//! A connection to DocMost's own MCP server, which only its enterprise edition has.

use std::{sync::Arc, time::Duration};

use rmcp::{
    RoleClient, ServiceError, ServiceExt,
    model::{CallToolRequestParams, CallToolResult, JsonObject, Tool},
    service::RunningService,
    transport::{StreamableHttpClientTransport, streamable_http_client::StreamableHttpClientTransportConfig},
};
use tokio::{
    sync::{Mutex, watch},
    time::timeout,
};

use crate::{
    config::{self, Secret},
    error::{Error, Kind, Result},
    net, text,
};

type Connection = Arc<RunningService<RoleClient, ()>>;

#[derive(Clone, Default)]
struct Offer {
    /// Kept through an outage, so that clients' tool lists stay true when it ends.
    tools: Arc<[Tool]>,
    problem: Option<String>,
}

pub struct Native {
    url: String,
    key: Option<Secret>,
    timeout: Duration,
    connection: Mutex<Option<Connection>>,
    /// `None` until the first attempt has ended.
    offer: watch::Sender<Option<Offer>>,
}

impl Native {
    pub fn new(base_url: &config::WebUrl, settings: &config::Docmost) -> Self {
        Self {
            url: format!("{base_url}/mcp"),
            key: settings.api_key.clone(),
            timeout: settings.timeout.0,
            connection: Mutex::default(),
            offer: watch::Sender::new(None),
        }
    }

    /// Its tools, after a short wait for the first connection.
    pub async fn tools(&self) -> Arc<[Tool]> {
        let _ = timeout(Duration::from_secs(3), self.offer.subscribe().wait_for(Option::is_some)).await.is_ok();
        // Only the first caller waits.
        self.offer.send_modify(|offer| _ = offer.get_or_insert_default());
        self.offer.borrow().clone().unwrap_or_default().tools
    }

    /// Why the last check failed.
    pub fn problem(&self) -> Option<String> {
        self.offer.borrow().as_ref()?.problem.clone()
    }

    pub async fn keep_connected(&self) {
        let mut failures = 0;
        loop {
            failures = if self.check().await.is_ok() { 0 } else { failures + 1 };
            let retry = net::backoff(Duration::from_secs(1), failures, Duration::from_secs(120));
            tokio::time::sleep(if failures == 0 { Duration::from_secs(60) } else { retry }).await;
        }
    }

    /// Connects if need be and reads the tool list. Gives the number of tools.
    pub async fn check(&self) -> Result<usize> {
        let listed = self.live().await.map(|(_, tools)| tools);
        let problem = listed.as_ref().err().map(ToString::to_string);
        if let Some(problem) = problem.as_ref().filter(|_| problem != self.problem()) {
            tracing::warn!(problem, "DocMost's native MCP tools are not available");
        }
        self.offer.send_modify(|offer| {
            let offer = offer.get_or_insert_default();
            offer.problem = problem;
            if let Ok(tools) = &listed {
                offer.tools = tools.as_slice().into();
            }
        });
        listed.map(|tools| tools.len())
    }

    /// A connection that has just answered, with its tools. A dead one is replaced.
    async fn live(&self) -> Result<(Connection, Vec<Tool>)> {
        let mut slot = self.connection.lock().await;
        if let Some(known) = slot.take()
            && let Ok(Ok(tools)) = timeout(self.timeout, known.list_all_tools()).await
        {
            return Ok((slot.insert(known).clone(), tools));
        }
        let no_licence = |cause: String| {
            Kind::Unavailable.error(format!(
                "DocMost's MCP server cannot be used ({cause}); it needs an enterprise licence and an API key. The \
                 wiki tools carry on over REST"
            ))
        };
        let key = self.key.as_ref().ok_or_else(|| no_licence("DOCMOST_API_KEY is not set".into()))?;
        let settings = StreamableHttpClientTransportConfig::with_uri(self.url.as_str()).auth_header(key.expose());
        let transport = StreamableHttpClientTransport::with_client(net::client().await?.clone(), settings);
        let connect = async {
            // rmcp's message starts with the names of its own types.
            let cause = |error: &dyn std::fmt::Display| {
                text::clip(key.scrub(&error.to_string()).rsplit("] error: ").next().unwrap_or_default(), 160)
            };
            let connection = ().serve(transport).await.map_err(|error| cause(&error))?;
            let tools = connection.list_all_tools().await.map_err(|error| cause(&error))?;
            Ok((connection, tools))
        };
        let (connection, tools) = timeout(self.timeout, connect)
            .await
            .unwrap_or_else(|_| Err(net::TIMED_OUT.to_owned()))
            .map_err(no_licence)?;
        Ok((slot.insert(Arc::new(connection)).clone(), tools))
    }

    /// The connection is tested first, because a call that fails half-way cannot safely be sent again.
    pub async fn call(&self, name: &str, arguments: JsonObject) -> Result<CallToolResult> {
        let (connection, _) = self.live().await?;
        let request = CallToolRequestParams::new(name.to_owned()).with_arguments(arguments);
        match timeout(self.timeout, connection.call_tool(request)).await {
            Ok(Ok(result)) => Ok(result),
            Ok(Err(ServiceError::McpError(refusal))) => Err(self.refusal(&refusal.message)),
            _ => Err(Kind::Upstream
                .error(
                    "DocMost's MCP server did not answer; a write may or may not have happened, so check before \
                     repeating it",
                )
                .unsure()),
        }
    }

    pub fn refusal(&self, message: &str) -> Error {
        Kind::Invalid.error(format!(
            "DocMost refused: {}",
            self.key.iter().fold(message.to_owned(), |message, key| key.scrub(&message))
        ))
    }
}
