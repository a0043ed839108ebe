//! Sends mail through the server in `[mail]`, and says exactly what became of each message.

use std::{net::IpAddr, time::Duration};

use lettre::{
    Message,
    message::Mailbox,
    transport::smtp::{
        self,
        authentication::{Credentials, Mechanism},
        client::{AsyncSmtpConnection, TlsParameters},
        commands::{Data, Mail, Rcpt},
        extension::{ClientId, Extension, MailParameter},
    },
};

use crate::{
    config::{self, MailUrl},
    error::{Error, Kind, Result},
    net, text,
};

pub const NOT_CONFIGURED: &str = "no mail is sent; set `url` and `from` under [mail] to invite guests by mail";

const TIMEOUT: Duration = Duration::from_secs(60);

pub struct Mailer {
    server: MailUrl,
    pub from: Mailbox,
}

/// Why a message was not sent for certain.
pub enum Failure {
    /// The server will never take it.
    Refused(String),
    /// It did not go out, and may on another try.
    Unsent(Error),
    /// The server got all of it, and its answer was lost.
    InDoubt(Error),
}

async fn in_time<T>(step: impl Future<Output = T>) -> Result<T> {
    tokio::time::timeout(TIMEOUT, step).await.map_err(|_| failed(net::TIMED_OUT))
}

fn failed(cause: &str) -> Error {
    Kind::Upstream.error(format!("the mail server failed: {cause}"))
}

impl Mailer {
    pub fn new(settings: &config::Mail) -> Option<Self> {
        Some(Self { server: settings.url.clone()?, from: settings.from.clone()? })
    }

    /// Connects and signs in, and says to what.
    pub async fn check(&self) -> Result<String> {
        let mut connection = in_time(self.connect()).await??;
        let manner = if connection.is_encrypted() { "over TLS" } else { "without TLS" };
        let _ = in_time(connection.quit()).await;
        Ok(format!("{}:{} answers {manner}; the sender is {}", self.server.host, self.server.port, self.from.email))
    }

    fn words(&self, error: &smtp::Error) -> String {
        let words = text::printable_line(&error.to_string());
        let words = self.server.login.iter().fold(words, |words, (_, password)| password.scrub(&words));
        text::clip(&words, 200)
    }

    async fn connect(&self) -> Result<AsyncSmtpConnection> {
        let MailUrl { host, port, starts_with_tls, is_tls_off, login } = &self.server;
        let fault = |error: smtp::Error| failed(&self.words(&error));
        let tls = || TlsParameters::new(host.clone()).map_err(fault);
        let name = ClientId::Domain(self.from.email.domain().to_owned());

        let wrapper = starts_with_tls.then(tls).transpose()?;
        let connecting = AsyncSmtpConnection::connect_tokio1((host.as_str(), *port), None, &name, wrapper, None);
        let mut connection = connecting.await.map_err(fault)?;
        if connection.can_starttls() && !is_tls_off {
            connection.starttls(tls()?, &name).await.map_err(fault)?;
        }
        if let Some((user, password)) = login {
            let is_here = host == "localhost" || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback());
            if !connection.is_encrypted() && !is_here && !is_tls_off {
                return Err(failed("it offers no TLS, so the password was not sent; use smtps://, or add ?tls=off"));
            }
            let credentials = Credentials::new(user.clone(), password.expose().to_owned());
            connection.auth(&[Mechanism::Plain, Mechanism::Login], &credentials).await.map_err(fault)?;
        }
        Ok(connection)
    }

    /// The steps are taken one by one, since a refusal means something else at each.
    pub async fn send(&self, message: &Message) -> Result<(), Failure> {
        let mut connection = in_time(self.connect()).await.flatten().map_err(Failure::Unsent)?;
        in_time(self.address(&mut connection, message)).await.map_err(Failure::Unsent)??;
        match in_time(connection.message(&message.formatted())).await.map_err(Failure::InDoubt)? {
            Ok(_) => {
                let _ = tokio::time::timeout(Duration::from_secs(1), connection.quit()).await;
                Ok(())
            }
            Err(error) if error.status().is_some() => Err(self.refusal(&error)),
            Err(error) => Err(Failure::InDoubt(failed(&self.words(&error)))),
        }
    }

    async fn address(&self, connection: &mut AsyncSmtpConnection, message: &Message) -> Result<(), Failure> {
        let (envelope, mut options) = (message.envelope(), vec![]);
        if !message.headers().to_string().is_ascii() {
            if !connection.server_info().supports_feature(Extension::SmtpUtfEight) {
                return Err(Failure::Refused("the mail server takes only addresses in ASCII".to_owned()));
            }
            options.push(MailParameter::SmtpUtfEight);
        }
        // A refused sender is a fault in the settings, so the message waits until they are put right.
        let unsent = |error: smtp::Error| Failure::Unsent(failed(&self.words(&error)));
        connection.command(Mail::new(envelope.from().cloned(), options)).await.map_err(unsent)?;
        for recipient in envelope.to() {
            connection.command(Rcpt::new(recipient.clone(), vec![])).await.map_err(|error| self.refusal(&error))?;
        }
        connection.command(Data).await.map(drop).map_err(unsent)
    }

    fn refusal(&self, error: &smtp::Error) -> Failure {
        if error.is_permanent() {
            Failure::Refused(format!("the mail server refused it: {}", self.words(error)))
        } else {
            Failure::Unsent(failed(&self.words(error)))
        }
    }
}
