//! Routes that a page of another site may call, as an MCP client that runs in a browser must.

use std::{sync::Arc, time::Duration};

use axum::{
    Router,
    extract::Request,
    http::{
        Method,
        header::{COOKIE, ORIGIN, RETRY_AFTER, WWW_AUTHENTICATE},
    },
    middleware,
};
use tower_http::cors::{AllowHeaders, AllowOrigin, CorsLayer};

use super::{app::App, problem};

pub fn open_to_all(routes: Router<Arc<App>>) -> Router<Arc<App>> {
    open(routes, |_| true)
}

/// To the sites in `server.allowed_origins`.
pub fn open_to_listed(routes: Router<Arc<App>>, app: &App) -> Router<Arc<App>> {
    let listed = Arc::<[String]>::from(app.services().config.server.allowed_origins.as_slice());
    if listed.is_empty() {
        return routes;
    }
    open(routes, move |origin| listed.iter().any(|known| known.as_bytes() == origin))
}

fn open(
    routes: Router<Arc<App>>,
    is_allowed: impl Fn(&[u8]) -> bool + Clone + Send + Sync + 'static,
) -> Router<Arc<App>> {
    let may_read = is_allowed.clone();
    let answer_browsers = CorsLayer::new()
        .allow_origin(AllowOrigin::predicate(move |origin, _| may_read(origin.as_bytes())))
        .allow_methods([Method::GET, Method::POST])
        .allow_headers(AllowHeaders::mirror_request())
        .expose_headers([WWW_AUTHENTICATE, RETRY_AFTER])
        .max_age(Duration::from_secs(3600));
    // Such a page counts as any other program: the guard does not see where it is from, and it cannot use the
    // session of the person who has it open.
    let as_a_program = move |mut request: Request| {
        let headers = request.headers_mut();
        if headers.get(ORIGIN).is_some_and(|origin| is_allowed(origin.as_bytes())) {
            headers.remove(ORIGIN);
            headers.remove(COOKIE);
        }
        std::future::ready(request)
    };
    // A browser's preflight has a method that no route has, so the fallback must be inside the layers.
    let routes = routes.method_not_allowed_fallback(async || problem::method_not_allowed());
    routes.layer(middleware::map_request(as_a_program)).layer(answer_browsers)
}
