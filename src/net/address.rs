//! Keeps an address that the operator did not give from leading us into their network.

use std::{
    net::{IpAddr, SocketAddr},
    sync::Arc,
};

use ipnet::IpNet;

use reqwest::{
    Client,
    dns::{Addrs, Name, Resolve, Resolving},
};
use tokio::sync::Mutex;
use url::{Host, Url};

use crate::{
    error::{Kind, Result},
    net,
};

const REFUSAL: &str = "it leads to a private address, which is not followed";

/// `webcal://` is https, except on loopback or a private address, where calendars rarely have a certificate.
pub fn without_webcal(url: Url) -> Url {
    let Some(rest) = url.as_str().strip_prefix("webcal://").or(url.as_str().strip_prefix("webcals://")) else {
        return url;
    };
    let with = |scheme: &str| Url::parse(&format!("{scheme}://{rest}")).ok();
    let is_local = |plain: &Url| {
        url.scheme() == "webcal" && (plain.host_str() == Some("localhost") || literal(plain).is_some_and(is_private))
    };
    with("http").filter(is_local).or_else(|| with("https")).unwrap_or(url.clone())
}

fn literal(url: &Url) -> Option<IpAddr> {
    match url.host()? {
        Host::Ipv4(ip) => Some(ip.into()),
        Host::Ipv6(ip) => Some(ip.into()),
        Host::Domain(_) => None,
    }
}

fn is_private(ip: IpAddr) -> bool {
    match ip.to_canonical() {
        IpAddr::V4(ip) => {
            let is_reserved =
                matches!(ip.octets(), [0 | 224.., ..] | [100, 64..128, ..] | [192, 0, 0, _] | [198, 18..20, ..]);
            ip.is_private() || ip.is_loopback() || ip.is_link_local() || is_reserved
        }
        IpAddr::V6(ip) => match ip.octets() {
            // NAT64 and 6to4 carry an IPv4 address.
            [0, 0x64, 0xff, 0x9b, .., a, b, c, d] | [0x20, 0x02, a, b, c, d, ..] => is_private([a, b, c, d].into()),
            [first, ..] => first & 0xe0 != 0x20,
        },
    }
}

async fn addresses(url: &Url) -> Vec<IpAddr> {
    match (literal(url), url.host_str()) {
        (Some(ip), _) => vec![ip],
        (None, Some(name)) => {
            tokio::net::lookup_host((name, 0)).await.into_iter().flatten().map(|found| found.ip()).collect()
        }
        (None, None) => vec![],
    }
}

fn is_proxied(url: &Url) -> bool {
    url.as_str()
        .parse()
        .is_ok_and(|uri| hyper_util::client::proxy::matcher::Matcher::from_env().intercept(&uri).is_some())
}

/// Whether an answer for `url` came from outside the operator's own network. `peer` is who we were connected to.
pub async fn is_public(url: &Url, peer: Option<SocketAddr>) -> bool {
    match peer.filter(|_| !is_proxied(url)) {
        Some(peer) => !is_private(peer.ip()),
        None => {
            let found = addresses(url).await;
            found.is_empty() || !found.into_iter().all(is_private)
        }
    }
}

/// Whether `url` leads only into `networks`.
pub async fn is_within(url: &Url, networks: &[IpNet]) -> bool {
    let found = addresses(url).await;
    !found.is_empty() && found.iter().all(|ip| networks.iter().any(|network| network.contains(&ip.to_canonical())))
}

fn is_barred(ip: IpAddr, allowed: &[IpNet]) -> bool {
    is_private(ip) && !allowed.iter().any(|network| network.contains(&ip.to_canonical()))
}

/// A client for `url` that reaches only public addresses, and the private ones in `allowed`.
pub async fn confined_client(url: &Url, allowed: &[IpNet]) -> Result<Client> {
    /// One for each list of networks, of which the settings have four at most.
    static CLIENTS: Mutex<Vec<(Arc<[IpNet]>, Client)>> = Mutex::const_new(vec![]);
    if addresses(url).await.into_iter().any(|ip| is_barred(ip, allowed)) {
        return Err(Kind::Forbidden.error(REFUSAL));
    }
    if is_proxied(url) {
        return net::client().await.cloned();
    }
    let mut clients = CLIENTS.lock().await;
    if let Some((_, client)) = clients.iter().find(|(networks, _)| **networks == *allowed) {
        return Ok(client.clone());
    }
    // The name is checked again as we connect, because its answer may have changed since.
    let resolver = Confined(allowed.into());
    let client = net::build(move |builder| builder.no_proxy().dns_resolver(resolver.clone())).await?;
    clients.push((allowed.into(), client.clone()));
    Ok(client)
}

/// The same for an address that a person gave, whose refusal names the `setting` that `allowed` comes from.
pub async fn personal_client(url: &Url, allowed: &[IpNet], setting: &str) -> Result<Client> {
    confined_client(url, allowed).await.map_err(|error| match error.kind {
        Kind::Forbidden => error.kind.error(format!("{error}; the operator can allow it in `{setting}`")),
        _ => error,
    })
}

#[derive(Clone)]
struct Confined(Arc<[IpNet]>);

impl Resolve for Confined {
    fn resolve(&self, name: Name) -> Resolving {
        let allowed = self.0.clone();
        Box::pin(async move {
            let found: Vec<SocketAddr> = tokio::net::lookup_host((name.as_str(), 0)).await?.collect();
            if found.iter().any(|address| is_barred(address.ip(), &allowed)) {
                return Err(REFUSAL.into());
            }
            Ok(Box::new(found.into_iter()) as Addrs)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn private_ranges_are_known_in_every_spelling() {
        for ip in [
            "127.0.0.2",
            "10.1.1.1",
            "169.254.1.1",
            "100.64.0.1",
            "0.0.0.0",
            "::1",
            "::",
            "fd00::1",
            "fe80::1",
            "::ffff:10.0.0.1",
            "64:ff9b::a00:1",
        ] {
            assert!(is_private(ip.parse().unwrap()), "{ip}");
        }
        for ip in ["203.0.113.7", "2001:db8::1", "64:ff9b::cb00:7107"] {
            assert!(!is_private(ip.parse().unwrap()), "{ip}");
        }
    }

    #[tokio::test]
    async fn a_name_that_resolves_to_loopback_is_refused_at_connect_time() {
        assert!(Confined([].into()).resolve("localhost".parse().unwrap()).await.is_err());
    }

    #[test]
    fn webcal_is_https_unless_it_is_local() {
        let read = |url: &str| without_webcal(url.parse().unwrap()).to_string();
        assert_eq!(read("webcal://example.org/a.ics"), "https://example.org/a.ics");
        assert_eq!(read("webcal://127.0.0.1:81/a.ics"), "http://127.0.0.1:81/a.ics");
    }
}
