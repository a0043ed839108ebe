//! Rate limits. Each replica counts for itself.

use std::{net::IpAddr, num::NonZeroU32};

use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter, clock::Clock};

use crate::{
    config::Limits,
    error::{Kind, Result},
};

pub struct Throttle {
    pub failed_logins: Limit,
    pub chats: Limit,
    pub requests: Limit,
}

impl Throttle {
    pub fn new(limits: &Limits) -> Self {
        let limit = |per_minute, what| Limit {
            limiter: NonZeroU32::new(per_minute).map(|rate| RateLimiter::keyed(Quota::per_minute(rate))),
            what,
        };
        Self {
            failed_logins: limit(
                limits.failed_logins_per_minute,
                "wrong tokens from this address (`limits.failed_logins_per_minute`)",
            ),
            chats: limit(limits.chats_per_minute, "chat requests (`limits.chats_per_minute`)"),
            requests: limit(
                limits.token_requests_per_minute,
                "requests with this token (`limits.token_requests_per_minute`)",
            ),
        }
    }
}

/// A limit of 0 is none.
pub struct Limit {
    limiter: Option<DefaultKeyedRateLimiter<String>>,
    what: &'static str,
}

impl Limit {
    /// Counts one for `key`, or says how long to wait.
    pub fn count(&self, key: &String) -> Result<()> {
        let Some(limiter) = &self.limiter else { return Ok(()) };
        if fastrand::u8(..) == 0 {
            limiter.retain_recent();
        }
        limiter.check_key(key).map_err(|denied| {
            Kind::RateLimited
                .error(format!("too many {}; wait and try again", self.what))
                .retry_after(Some(denied.wait_time_from(limiter.clock().now())))
        })
    }
}

/// One IPv6 customer has a whole /64.
pub fn address_key(address: IpAddr) -> String {
    match address.to_canonical() {
        IpAddr::V6(address) => format!("{:x}", address.to_bits() >> 64),
        address => address.to_string(),
    }
}
