//! Signed JSON, as Standard Webhooks specifies it.

use aws_lc_rs::hmac;
use data_encoding::BASE64;
use jiff::{Timestamp, tz::TimeZone};
use serde::Serialize;
use serde_json::json;

use super::Receiver;
use crate::{
    config::Secret,
    error::{Error, Result},
    time,
};

pub struct Payload<'a, T> {
    /// The same on every try.
    pub id: &'a str,
    /// Such as `task.created`.
    pub kind: &'a str,
    /// When it happened.
    pub millis: i64,
    pub data: &'a T,
}

pub fn new_secret() -> Result<String> {
    let mut key = [0; 32];
    aws_lc_rs::rand::fill(&mut key).map_err(Error::internal)?;
    Ok(format!("whsec_{}", BASE64.encode(&key)))
}

pub async fn send(receiver: &Receiver, secret: &Secret, payload: Payload<'_, impl Serialize>) -> Result<()> {
    let Payload { id, kind, millis, data } = payload;
    let body = json!({ "type": kind, "timestamp": time::recorded(millis, &TimeZone::UTC), "data": data }).to_string();
    // The receiver compares this with its own clock, so `clock_offset` must not move it.
    let sent_at = Timestamp::now().as_second();
    let key = secret.signing_key().ok_or_else(|| Error::internal("a webhook's secret is not base64"))?;
    let signature = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &key), format!("{id}.{sent_at}.{body}").as_bytes());
    let request = receiver
        .post()
        .header("content-type", "application/json")
        .header("webhook-id", id)
        .header("webhook-timestamp", sent_at)
        .header("webhook-signature", format!("v1,{}", BASE64.encode(signature.as_ref())));
    super::send(request.body(body)).await
}
