//! A strict stand-in for a mail server, which can fail on demand.

use std::sync::{Arc, Mutex, MutexGuard};

use mail_parser::{MessageParser, MimeHeaders};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    net::{TcpListener, TcpStream},
};

use super::{Home, caldav::unfolded};

pub const PASSWORD: &str = "p@ss/word-123";
pub const SENDER: &str = "almanac@example.org";

#[derive(Default)]
pub struct State {
    /// It greets with a 421.
    pub is_down: bool,
    pub refuses_logins: bool,
    /// How many of the next messages it takes, and hangs up on without a word.
    pub lost_replies: usize,
    pub mails: Vec<Mail>,
    pub notices: Vec<Notice>,
}

#[derive(Clone, Debug)]
pub struct Mail {
    pub to: String,
    pub raw: String,
    pub id: String,
    pub subject: String,
    pub text: String,
    pub html: String,
    pub calendar: String,
}

/// A message from an inbox.
#[derive(Clone, Debug)]
pub struct Notice {
    pub to: String,
    pub id: String,
    pub subject: String,
    pub text: String,
    pub html: String,
    pub header_names: Vec<String>,
    pub stop_url: String,
}

impl Notice {
    pub fn parse(to: &str, raw: &str) -> Self {
        let message = MessageParser::default().parse(raw).unwrap();
        assert_eq!(message.header_raw("List-Unsubscribe-Post").unwrap().trim(), "List-Unsubscribe=One-Click");
        Self {
            to: to.to_owned(),
            id: message.message_id().unwrap().to_owned(),
            subject: message.subject().unwrap().to_owned(),
            text: message.body_text(0).unwrap().replace("\r\n", "\n"),
            html: message.body_html(0).unwrap().into_owned(),
            header_names: message.headers().iter().map(|header| header.name().to_lowercase()).collect(),
            stop_url: message.header_raw("List-Unsubscribe").unwrap().trim().trim_matches(['<', '>']).to_owned(),
        }
    }
}

#[derive(Clone)]
pub struct Smtp {
    port: u16,
    state: Arc<Mutex<State>>,
}

impl Mail {
    /// It checks the layout that mail programs need.
    pub fn parse(to: &str, raw: &str) -> Self {
        let message = MessageParser::default().parse(raw).unwrap();
        let kind = |part: &mail_parser::MessagePart| {
            let kind = part.content_type().unwrap();
            format!("{}/{}", kind.ctype(), kind.subtype().unwrap())
        };
        let layout =
            ["multipart/mixed", "multipart/alternative", "text/plain", "text/html", "text/calendar", "application/ics"];
        assert_eq!(message.parts.iter().map(kind).collect::<Vec<_>>(), layout);
        let [text, html, calendar, file] =
            [2, 3, 4, 5].map(|at| String::from_utf8(message.parts[at].contents().to_vec()).unwrap());
        let method = message.parts[4].content_type().unwrap().attribute("method").unwrap();
        assert!(calendar.contains(&format!("\r\nMETHOD:{method}\r\n")) && calendar == file, "{calendar}");
        assert!(message.date().is_some() && message.parts[4].content_disposition().is_none());
        let (id, subject) = (message.message_id().unwrap().to_owned(), message.subject().unwrap().to_owned());
        Self { to: to.to_owned(), raw: raw.to_owned(), id, subject, text, html, calendar }
    }

    /// The values of a property in its calendar's events.
    pub fn values(&self, name: &str) -> Vec<String> {
        let lines = unfolded(&self.calendar[self.calendar.find("BEGIN:VEVENT").unwrap()..]);
        let named = lines.iter().filter(|line| line.split([':', ';']).next() == Some(name));
        named.map(|line| line.rsplit(':').next().unwrap().to_owned()).collect()
    }

    /// Such as `REQUEST 1 20270112T100000`: its method, its SEQUENCE and the occurrences that it names.
    pub fn gist(&self) -> String {
        let method = self.calendar.split("METHOD:").nth(1).unwrap().lines().next().unwrap().to_owned();
        [vec![method, self.values("SEQUENCE").remove(0)], self.values("RECURRENCE-ID")].concat().join(" ")
    }

    pub fn link(&self) -> String {
        self.text.split_whitespace().find(|word| word.contains("/invitation?key=")).unwrap().to_owned()
    }
}

impl Smtp {
    pub async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let server = Self { port: listener.local_addr().unwrap().port(), state: Arc::default() };
        let own = server.clone();
        tokio::spawn(async move {
            loop {
                tokio::spawn(own.clone().converse(listener.accept().await.unwrap().0));
            }
        });
        server
    }

    pub fn configure(&self, home: Home) -> Home {
        let url = format!("smtp://almanac:p%40ss%2Fword-123@127.0.0.1:{}", self.port);
        home.with("ALMANAC_MAIL__URL", url).with("ALMANAC_MAIL__FROM", SENDER)
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn mails_to(&self, email: &str) -> Vec<Mail> {
        self.state().mails.iter().filter(|mail| mail.to == email).cloned().collect()
    }

    pub fn gists(&self, email: &str) -> Vec<String> {
        self.mails_to(email).iter().map(Mail::gist).collect()
    }

    /// Addresses that start with `nobody` are refused for good.
    async fn converse(self, stream: TcpStream) -> std::io::Result<()> {
        let mut stream = BufReader::new(stream);
        if self.state().is_down {
            return stream.write_all(b"421 4.3.2 Down for maintenance\r\n").await;
        }
        let login = format!("AUTH PLAIN {}", data_encoding::BASE64.encode(format!("\0almanac\0{PASSWORD}").as_bytes()));
        let (mut reply, mut is_signed_in, mut has_sender, mut to) = ("220 Ready".to_owned(), false, false, None);
        loop {
            stream.write_all(format!("{reply}\r\n").as_bytes()).await?;
            let mut line = String::new();
            if stream.read_line(&mut line).await? == 0 {
                return Ok(());
            }
            let line = line.strip_suffix("\r\n").unwrap();
            let recipient =
                line.strip_prefix("RCPT TO:<").and_then(|rest| rest.strip_suffix('>')).filter(|_| has_sender);
            reply = match (line, recipient) {
                _ if line.starts_with("EHLO ") => "250-Hello\r\n250 AUTH PLAIN".to_owned(),
                _ if line == login && !self.state().refuses_logins => {
                    is_signed_in = true;
                    "235 Welcome".to_owned()
                }
                _ if line.starts_with("AUTH") => format!("535 5.7.8 {PASSWORD} is wrong"),
                _ if is_signed_in && line == format!("MAIL FROM:<{SENDER}>") => {
                    has_sender = true;
                    "250 Ok".to_owned()
                }
                (_, Some(address)) if address.starts_with("nobody") => "550 5.1.1 No such user".to_owned(),
                (_, Some(address)) if to.replace(address.to_owned()).is_none() => "250 Ok".to_owned(),
                ("DATA", _) if to.is_some() => {
                    stream.write_all(b"354 Go on\r\n").await?;
                    let (to, raw) = (to.take().unwrap(), read_data(&mut stream).await?);
                    let mut state = self.state();
                    if raw.contains("Auto-Submitted: auto-generated") {
                        state.notices.push(Notice::parse(&to, &raw));
                    } else {
                        state.mails.push(Mail::parse(&to, &raw));
                    }
                    if state.lost_replies > 0 {
                        state.lost_replies -= 1;
                        return Ok(());
                    }
                    "250 Queued".to_owned()
                }
                ("QUIT", _) => "221 Bye".to_owned(),
                _ => "503 5.5.1 Not now".to_owned(),
            };
        }
    }
}

/// It announces neither 8BITMIME nor SMTPUTF8.
async fn read_data(stream: &mut BufReader<TcpStream>) -> std::io::Result<String> {
    let mut data = String::new();
    loop {
        let mut line = String::new();
        stream.read_line(&mut line).await?;
        assert!(line.ends_with("\r\n") && line.len() <= 1000 && line.is_ascii(), "{line:?}");
        if line == ".\r\n" {
            return Ok(data);
        }
        data += line.strip_prefix('.').unwrap_or(&line);
    }
}
