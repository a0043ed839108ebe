//! HTTP's Digest authentication (RFC 7616), which is Baïkal's default.

use std::sync::{Mutex, MutexGuard, PoisonError};

use http_auth::{ChallengeParser, DigestClient, PasswordParams};
use reqwest::{
    Request, RequestBuilder, Response, StatusCode,
    header::{AUTHORIZATION, HeaderValue, WWW_AUTHENTICATE},
};
use url::Position;

use crate::config::Secret;

/// A name and a password, with the last challenge that their server made.
pub struct Digest {
    login: Option<(String, Secret)>,
    challenge: Mutex<Option<DigestClient>>,
}

impl Digest {
    pub fn new(login: Option<(String, Secret)>) -> Self {
        Self { login, challenge: Mutex::default() }
    }

    fn challenge(&self) -> MutexGuard<'_, Option<DigestClient>> {
        self.challenge.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Sends a request, and once more if its server makes a new challenge. A 401 means that nothing was done.
    /// A request without credentials is for a host that may not have them, so its challenge is not answered.
    pub async fn send(&self, request: RequestBuilder) -> reqwest::Result<Response> {
        let (client, request) = request.build_split();
        let request = request?;
        if self.login.is_none() || !request.headers().contains_key(AUTHORIZATION) {
            return client.execute(request).await;
        }
        let again = request.try_clone();
        let response = client.execute(self.signed(request)).await?;
        let Some((again, challenge)) = again.zip(challenge_in(&response)) else { return Ok(response) };
        *self.challenge() = Some(challenge);
        client.execute(self.signed(again)).await
    }

    fn signed(&self, mut request: Request) -> Request {
        let mut challenge = self.challenge();
        let (Some(challenge), Some((username, password))) = (challenge.as_mut(), &self.login) else { return request };
        let answer = challenge.respond(&PasswordParams {
            username,
            password: password.expose(),
            uri: &request.url()[Position::BeforePath..Position::AfterQuery],
            method: request.method().as_str(),
            body: None,
        });
        if let Some(mut answer) = answer.ok().and_then(|answer| HeaderValue::try_from(answer).ok()) {
            answer.set_sensitive(true);
            request.headers_mut().insert(AUTHORIZATION, answer);
        }
        request
    }
}

fn challenge_in(response: &Response) -> Option<DigestClient> {
    let lines = response.headers().get_all(WWW_AUTHENTICATE).iter().filter_map(|line| line.to_str().ok());
    let mut challenges = lines.flat_map(ChallengeParser::new).flatten();
    let digest = challenges.find_map(|challenge| DigestClient::try_from(&challenge).ok());
    digest.filter(|_| response.status() == StatusCode::UNAUTHORIZED)
}
