//! `serve`, and `healthcheck`, which asks it.

use std::time::Duration;

use tokio::net::TcpSocket;

use super::{Session, print};
use crate::{
    calendar,
    config::{self, Config},
    error::{Error, Kind, Result},
    http, llm, net,
    reaching::webhooks,
    upkeep::Role,
};

/// Listens from the moment that it is called, so that no signal is missed.
pub(super) fn stop_signal() -> Result<impl Future<Output = ()>> {
    #[cfg(unix)]
    {
        use tokio::signal::unix::{SignalKind, signal};
        let [term, interrupt] =
            [SignalKind::terminate(), SignalKind::interrupt()].map(|kind| signal(kind).map_err(Error::internal));
        let mut term = term?;
        let mut interrupt = interrupt?;
        Ok(async move {
            tokio::select! { _ = term.recv() => {}, _ = interrupt.recv() => {} }
        })
    }
    #[cfg(not(unix))]
    Ok(async { drop(tokio::signal::ctrl_c().await) })
}

pub async fn serve(config: Config, demo: bool) -> Result<()> {
    let stop = stop_signal()?;
    let session = Session::open(config, demo).await?;
    let services = &session.registry.services;
    let (config, listen) = (&services.config, services.config.server.listen);
    let exposure = http::exposure(services).await?;
    // Idle connections must not use up a small default, and so shut others out.
    #[cfg(unix)]
    {
        use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
        let maximum = getrlimit(Resource::Nofile).maximum;
        let _ = setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum });
    }
    let bind = || {
        let socket = if listen.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        socket.set_reuseaddr(cfg!(unix))?;
        socket.bind(listen)?;
        socket.listen(1024).and_then(|listener| Ok((listener.local_addr()?, listener)))
    };
    let (address, listener) = bind().map_err(|cause: std::io::Error| {
        Error::field(
            "server.listen",
            format!("cannot listen on {listen} ({cause}); choose another with ALMANAC_SERVER__LISTEN"),
        )
    })?;
    tracing::info!(version = env!("CARGO_PKG_VERSION"), "listening on {exposure}");

    let url = services.listening_at.get_or_init(|| format!("http://{}", config::reachable(address)));
    let authorization = if exposure.needs_a_credential { " -H 'Authorization: Bearer TOKEN'" } else { "" };
    let mut banner = format!("Almanac is at {url}{}\n", if demo { " with sample data" } else { "" });
    banner += &format!(
        "  Open it in a browser, or try:  curl{authorization} {url}/api/v1/today\n  MCP clients connect to:        \
         {url}/mcp\n"
    );
    let missing = [
        (!services.calendars.is_configured()).then(|| calendar::NOT_CONFIGURED.to_owned()),
        services.wikis().err().map(|advice| advice.message),
        llm::Model::new(&config.llm).err().map(|advice| advice.message),
    ];
    banner.extend(missing.into_iter().flatten().filter(|_| !demo).map(|advice| format!("  Note: {advice}\n")));
    webhooks::begin(services).await?;
    print(&banner)?;
    session.with_upkeep(Role::Daemon, http::serve(listener, session.registry.clone(), stop)).await;
    Ok(())
}

/// Asks over a bare socket, so that proxy variables cannot lead it astray.
pub async fn healthcheck(config: &Config) -> Result<()> {
    let address = config.server.local_address();
    let client = net::build(|builder| builder.no_proxy().tls_certs_only([])).await?;
    match client.get(format!("http://{address}/readyz")).timeout(Duration::from_secs(5)).send().await {
        Ok(answer) if answer.status().is_success() => Ok(()),
        _ => Err(Kind::Unavailable.error(format!("no daemon is ready at {address}"))),
    }
}
