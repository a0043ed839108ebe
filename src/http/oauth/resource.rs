//! The addresses that name this server as a resource.

use url::Url;

use crate::http::app::API;

/// The paths by which a client may name this server. They are one resource.
pub const RESOURCE_PATHS: [&str; 5] = ["", "/mcp", "/mcp/", "/sse", API];

/// Whether `resource` names the server at `base`.
pub fn is_own_resource(resource: &str, base: &str) -> bool {
    let canonical = |address: &str| Url::parse(address).ok().map(|url| url.as_str().trim_end_matches('/').to_owned());
    let (resource, base) = (canonical(resource), canonical(base));
    resource
        .zip(base)
        .is_some_and(|(it, base)| it.strip_prefix(&base).is_some_and(|path| RESOURCE_PATHS.contains(&path)))
}
