//! Layers the settings: defaults, `config.toml`, the system keyring, `.env`, then the environment.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

use etcetera::BaseStrategy;
use figment::{
    Figment,
    error::Kind as Fault,
    providers::{Format, Serialized, Toml},
    value::{Dict, Value},
};

use super::{
    Config, Feed, Provider, environment,
    files::{read_text, sqlite_url},
    keyring,
};
use crate::{
    error::{Error, Kind, Result},
    text,
};

/// Settings that `NAME_file` can stand in for.
const FROM_FILE: [&str; 8] =
    ["secret_key", "secret", "token", "bearer_token", "password", "api_key", "url", "instructions"];

const SECTIONS: [&str; 13] = [
    "search", "people", "mail", "delivery", "server", "database", "log", "calendar", "docmost", "llm", "chat", "tools",
    "limits",
];

impl Config {
    /// Reads every layer. `file` is `--config`, which must exist when given.
    pub fn load(file: Option<&Path>) -> Result<Self> {
        let mut layers = Figment::new();
        if let Some(path) = file.map(Path::to_owned).or_else(default_file) {
            let problem = |cause| Kind::Invalid.error(format!("{}: {cause}", path.display()));
            layers = file_layer(&path).map_err(problem)?;
        }
        let variables = environment::variables()?;
        let mut feed_secrets = vec![];
        for (name, secret) in keyring::secrets() {
            // A secret that cannot be read is an error. Going on could open another database, or leave the door open.
            let is_replaced = variables.iter().any(|variable| variable.path.trim_end_matches("_file") == name);
            match keyring::feed_setting(&name) {
                _ if is_replaced => {}
                Some((feed, setting)) => feed_secrets.push((feed.to_owned(), setting.to_owned(), secret?)),
                None => layers = layers.merge(Serialized::default(&name, secret?)),
            }
        }
        let (mut anthropic_layers, mut notices) = (layers.clone(), vec![]);
        for variable in variables {
            let is_structured =
                ["feeds", "webhooks"].contains(&variable.path.as_str()) || variable.path.starts_with("llm.extra");
            let value = if is_structured { inline_toml(&variable.value) } else { None };
            let nested = figment::util::nest(&variable.path, value.unwrap_or_else(|| variable.value.into()));
            let layer = layer(nested.into_dict().unwrap_or_default(), Path::new(""))
                .map_err(|cause| Error::field(&variable.name, cause))?;
            match layer.extract_lossy::<Self>() {
                Ok(_) => {}
                // Platforms set variables such as ALMANAC_PORT on their own, so these only warn.
                Err(fault) if matches!(fault.kind, Fault::UnknownField(..)) => {
                    notices.push(format!("{} is ignored: {}", variable.name, describe(&fault)));
                    continue;
                }
                Err(fault) => return Err(Kind::Invalid.error(format!("{}: {}", variable.name, describe(&fault)))),
            }
            if !variable.name.starts_with("ANTHROPIC_") {
                layers = layers.merge(layer.clone());
            }
            anthropic_layers = anthropic_layers.merge(layer);
        }
        let extract = |layers: &Figment| layers.extract_lossy::<Self>().map_err(|e| Kind::Invalid.error(describe(&e)));
        let mut config = extract(&layers)?;
        // An Anthropic key that happens to be in the environment must not go to another provider.
        if config.llm.provider == Provider::Anthropic {
            config = extract(&anthropic_layers)?;
        }
        if let Some(url) = config.calendar.url.take() {
            config.feeds.retain(|feed| feed.name != "calendar");
            config.feeds.insert(0, Feed { name: "calendar".into(), url, ..Feed::default() });
        }
        for (name, setting, secret) in feed_secrets {
            let Some(feed) = config.feeds.iter_mut().find(|feed| feed.name == name) else { continue };
            match setting.as_str() {
                "url" => feed.url = secret.into(),
                "password" => feed.password = Some(secret.into()),
                _ => feed.token = Some(secret.into()),
            }
        }
        config.notices = notices;
        config.check()?;
        Ok(config)
    }

    fn check(&self) -> Result<()> {
        let mut names = HashSet::new();
        for feed in &self.feeds {
            if feed.name.trim().is_empty() || feed.url.expose().is_empty() {
                return Err(Error::field("feeds", "each feed needs a `name` and a `url`"));
            }
            if feed.private && feed.owner.is_none() {
                return Err(Error::field("feeds", format!("{:?} is `private`, so it needs an `owner`", feed.name)));
            }
            if !names.insert(&feed.name) {
                return Err(Error::field(
                    "feeds",
                    format!("two feeds are named {:?}; give each its own name", feed.name),
                ));
            }
        }
        let mut addresses = HashSet::new();
        for webhook in &self.webhooks {
            webhook.check()?;
            if !addresses.insert(webhook.name()) {
                return Err(Error::field("webhooks", "two have the same `url`; list all its `events` in one"));
            }
        }
        let search = &self.search;
        if search.meaning == super::Meaning::Remote && (search.base_url.is_none() || search.model.is_none()) {
            return Err(Error::field("search", "`meaning = \"remote\"` needs `base_url` and `model`"));
        }
        if self.mail.url.is_some() && self.mail.from.is_none() {
            return Err(Error::field("mail", "`url` needs `from`, the sender's address"));
        }
        let wiki = &self.docmost;
        if wiki.base_url.is_some() && wiki.api_key.is_none() && (wiki.email.is_none() || wiki.password.is_none()) {
            return Err(Error::field("docmost", "set DOCMOST_EMAIL and DOCMOST_PASSWORD, or DOCMOST_API_KEY"));
        }
        Ok(())
    }
}

/// A variable's value read as TOML, such as `[{ name = "team", url = "…" }]`.
fn inline_toml(value: &str) -> Option<Value> {
    Toml::from_str::<Dict>(&format!("value = {value}")).ok()?.remove("value")
}

fn default_file() -> Option<PathBuf> {
    let platform = etcetera::base_strategy::choose_native_strategy().map(|dirs| dirs.config_dir().join("almanac"));
    [PathBuf::new()].into_iter().chain(platform).map(|dir| dir.join("config.toml")).find(|path| path.is_file())
}

fn file_layer(path: &Path) -> Result<Figment, String> {
    // The parser's message quotes the broken line, which may hold a secret: keep the rest.
    let settings = Toml::from_str::<Dict>(&read_text(path)?).map_err(|fault| {
        let message = fault.to_string();
        message.lines().filter(|line| !line.contains(" |")).collect::<Vec<_>>().join(": ")
    })?;
    let layer = layer(settings, path.parent().unwrap_or(path))?;
    layer.extract_lossy::<Config>().map_err(|fault| describe(&fault))?;
    Ok(layer)
}

fn layer(mut settings: Dict, folder: &Path) -> Result<Figment, String> {
    resolve_files(&mut settings, folder)?;
    Ok(Figment::from(Serialized::defaults(settings)))
}

/// No shell expands a `~` in a file, or in the middle of a value.
fn locate(path: &str, folder: &Path) -> PathBuf {
    let at_home = path.strip_prefix("~/").and_then(|rest| Some(std::env::home_dir()?.join(rest)));
    at_home.unwrap_or_else(|| folder.join(path))
}

/// Reads `*_file` settings, drops empty ones, and makes relative paths start at `folder`.
fn resolve_files(settings: &mut Dict, folder: &Path) -> Result<(), String> {
    settings.retain(|_, value| !value.as_str().is_some_and(str::is_empty));
    for name in FROM_FILE {
        if let Some(file) = settings.remove(&format!("{name}_file")) {
            let path = locate(file.as_str().unwrap_or_default(), folder);
            let content = read_text(&path).and_then(|content| text::non_empty(&content).ok_or("is empty".into()));
            let content = content.map_err(|cause| format!("the {name} file {} {cause}", path.display()))?;
            settings.insert(name.to_owned(), content.into());
        }
    }
    if let Some(Value::String(_, url)) = settings.get_mut("url") {
        match url.strip_prefix("sqlite://") {
            Some(path) => *url = sqlite_url(&locate(path, folder)),
            None if !url.contains(':') => *url = locate(url, folder).display().to_string(),
            None => {}
        }
    }
    // A model's name may have a slash too, so only what is plainly a path is taken for one.
    if let Some(Value::String(_, model)) = settings.get_mut("model")
        && ["./", "../", "~/"].iter().any(|start| model.starts_with(start))
        && locate(model, folder).is_dir()
    {
        *model = locate(model, folder).display().to_string();
    }
    // What stands in `llm.extra` is the provider's, and goes to it as it is.
    for (_, value) in settings.iter_mut().filter(|(name, _)| *name != "extra") {
        let children = match value {
            Value::Array(_, items) => items.as_mut_slice(),
            other => std::slice::from_mut(other),
        };
        for child in children {
            if let Value::Dict(_, table) = child {
                resolve_files(table, folder)?;
            }
        }
    }
    Ok(())
}

/// Names the setting and what would work, without repeating a value that may be a secret.
fn describe(fault: &figment::Error) -> String {
    let problem = match &fault.kind {
        Fault::UnknownField(name, known) => {
            match name.split_once('_').filter(|(first, _)| SECTIONS.contains(first) && known.contains(first)) {
                Some((section, key)) => format!(
                    "no such setting; write `{key}` under [{section}], or ALMANAC_{}__{}",
                    section.to_uppercase(),
                    key.to_uppercase()
                ),
                None => format!("no such setting; {}", text::suggest(name, known.iter().copied())),
            }
        }
        Fault::UnknownVariant(_, known) => format!("use one of: {}", known.join(", ")),
        Fault::InvalidType(_, wanted) | Fault::InvalidValue(_, wanted) => match wanted.as_str() {
            "usize" | "u16" | "u32" | "u64" => "expected a whole number".to_owned(),
            "a boolean" => "expected true or false".to_owned(),
            "a sequence" => "expected a list; in TOML, start each entry with double brackets".to_owned(),
            wanted if wanted.starts_with("struct") => "expected a section".to_owned(),
            wanted => format!("expected {wanted}"),
        },
        other => other.to_string(),
    };
    format!("`{}`: {problem}", fault.path.join("."))
}
