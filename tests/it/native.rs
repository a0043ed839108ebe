//! Native mode, against an rmcp server that stands in for DocMost's own, which is not public.

use std::sync::{Arc, Mutex};

use axum::{Router, extract::Request, http::StatusCode, response::IntoResponse, routing::any};
use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    model::*,
    service::RequestContext,
    transport::streamable_http_server::{StreamableHttpService, session::local::LocalSessionManager},
};
use serde_json::{Value, json};

use crate::support::{docmost::Docmost, each, has};

struct Enterprise;

impl ServerHandler for Enterprise {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let schema: JsonObject = serde_json::from_value(
            json!({ "type": "object", "properties": { "limit": { "type": "integer", "format": "theirs" } } }),
        )
        .unwrap();
        let tool = |name: &'static str| Tool::new(name, "One of theirs", schema.clone());
        Ok(ListToolsResult::with_all_items(vec![
            tool("move_page"),
            tool("get_page"),
            tool("get_comments").with_annotations(ToolAnnotations::new().read_only(true)),
        ]))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        Ok(CallToolResult::success(vec![ContentBlock::text(
            json!({ "ran": request.name, "with": request.arguments }).to_string(),
        )])
        .into())
    }
}

#[tokio::test]
async fn its_tools_are_mounted_and_survive_a_restart_of_it() {
    let start =
        || StreamableHttpService::new(|| Ok(Enterprise), Arc::new(LocalSessionManager::default()), Default::default());
    let server = Arc::new(Mutex::new(start()));
    let current = server.clone();
    let answer = async move |request: Request| {
        let service = current.lock().unwrap().clone();
        if request.headers().contains_key("authorization") {
            service.handle(request).await.into_response()
        } else {
            StatusCode::UNAUTHORIZED.into_response()
        }
    };
    let wiki = Docmost::stand_in_with(Router::new().route("/mcp", any(answer))).await;
    let home = wiki.home().await.with("DOCMOST_API_KEY", &wiki.token).with("DOCMOST_USE_NATIVE_MCP", true);
    let daemon = home.serve().await;
    has(daemon.get("/status").await.text, "3 native MCP tools");
    let tools = daemon.mcp("tools/list", json!({})).await["result"]["tools"].take();
    let tool = |name: &str| -> &Value { tools.as_array().unwrap().iter().find(|tool| tool["name"] == name).unwrap() };
    assert_eq!(tool("docmost_move_page")["annotations"]["destructiveHint"], true);
    assert_eq!(tool("docmost_get_comments")["annotations"]["readOnlyHint"], true);
    assert_eq!(tool("docmost_get_comments")["inputSchema"]["properties"]["limit"]["format"], "theirs");
    has(&tool("docmost_get_page")["description"], "Markdown");
    for _ in 0..2 {
        assert_eq!(
            daemon.call("docmost_move_page", json!({ "limit": "3" })).await.ok(),
            json!({ "ran": "move_page", "with": { "limit": 3 } })
        );
        *server.lock().unwrap() = start();
    }
    assert_eq!(each(&daemon.get("/changes").await.ok()["changes"], "tool"), ["docmost_move_page"; 2]);
    assert_eq!(home.json(&["call", "docmost_get_comments"]).await["ran"], "get_comments");
}

#[tokio::test]
async fn without_a_licence_it_says_so_and_carries_on() {
    let wiki = Docmost::stand_in().await;
    let home = wiki.home().await.with("DOCMOST_API_KEY", &wiki.token).with("DOCMOST_USE_NATIVE_MCP", true);
    let daemon = home.serve().await;
    has(daemon.get("/status").await.text, "enterprise licence");
    assert_eq!(each(&daemon.get("/spaces").await.ok()["spaces"], "slug"), ["general"]);
    has(home.log(), "carry on over REST");
}
