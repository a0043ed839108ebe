//! Secrets at rest: people's DocMost sessions and calendar addresses, sealed with AES-256-GCM.

use std::{
    io::Write,
    path::{Path, PathBuf},
};

use aws_lc_rs::{
    aead::{AES_256_GCM, Aad, NONCE_LEN, Nonce, RandomizedNonceKey},
    hkdf,
};
use data_encoding::{BASE64, HEXLOWER};

use crate::{
    config::{Config, Secret},
    error::{Error, Kind, Result},
};

/// Why a stored secret cannot be opened.
pub const KEY_LOST: &str = "its key file or `secret_key` is missing or has changed, which the operator can put right";

pub struct Vault {
    setting: Option<Secret>,
    /// Where the key is kept when no setting gives it.
    file: PathBuf,
}

pub struct Key(RandomizedNonceKey);

/// A stored secret, and where it is stored.
pub struct Sealed {
    pub table: &'static str,
    pub column: &'static str,
    /// Whose secret it is and for what.
    pub place: String,
    pub text: String,
}

/// 256 random bits as text.
pub fn random_secret() -> Result<String> {
    let mut bytes = [0; 32];
    aws_lc_rs::rand::fill(&mut bytes).map_err(Error::internal)?;
    Ok(HEXLOWER.encode(&bytes))
}

impl Vault {
    pub fn new(config: &Config) -> Self {
        let database = config.database.sqlite_path().unwrap_or_else(|| config.database.beside("almanac.db"));
        Self { setting: config.secret_key.clone(), ..Self::beside(&database) }
    }

    /// With the key file that goes with a SQLite file: the same name, ending in `.key`.
    pub fn beside(database: &Path) -> Self {
        Self { setting: None, file: database.with_extension("key") }
    }

    /// Makes the key of `other` its own, unless it has one. Gives whether it did.
    pub fn take_over(&self, other: &Self) -> Result<bool> {
        let Some(text) = other.key_text().filter(|_| self.key_text().is_none()) else { return Ok(false) };
        let problem = |cause| Kind::Unavailable.error(format!("{} cannot be made ({cause})", self.file.display()));
        self.make_key_file(&text).map(|()| true).map_err(problem)
    }

    /// Where the key comes from, for `doctor`.
    pub fn source(&self) -> String {
        if self.setting.is_some() { "`secret_key`".to_owned() } else { self.file.display().to_string() }
    }

    /// The file is read each time, so that a key which is put back, or which another process makes, counts at once.
    fn key_text(&self) -> Option<String> {
        match &self.setting {
            Some(setting) => Some(setting.expose().to_owned()),
            None => crate::text::non_empty(&std::fs::read_to_string(&self.file).ok()?),
        }
    }

    pub fn key(&self) -> Option<Key> {
        let text = self.key_text()?;
        let mut key = [0; 32];
        let source = hkdf::Salt::new(hkdf::HKDF_SHA256, b"almanac").extract(text.as_bytes());
        source.expand(&[b"secrets at rest"], &AES_256_GCM).ok()?.fill(&mut key).ok()?;
        RandomizedNonceKey::new(&AES_256_GCM, &key).ok().map(Key)
    }

    /// The file gets its name only when it is whole, and of two processes that make one at once, the first wins.
    fn make_key_file(&self, key: &str) -> std::io::Result<()> {
        let file = std::path::absolute(&self.file)?;
        let folder = file.parent().unwrap_or(&file);
        std::fs::create_dir_all(folder)?;
        // A temporary file is made with mode 0600.
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(key.as_bytes())?;
        file.as_file().sync_all()?;
        match file.persist_noclobber(&self.file) {
            Err(refusal) if refusal.error.kind() != std::io::ErrorKind::AlreadyExists => Err(refusal.error),
            _ => Ok(()),
        }
    }

    /// `place` says whose secret it is and for what. It opens in no other place.
    pub fn seal(&self, place: &str, secret: &str) -> Result<String> {
        let problem = |cause: String| {
            Kind::Unavailable.error(format!("the key file {} {cause}; set `secret_key`", self.file.display()))
        };
        if self.key().is_none() {
            self.make_key_file(&random_secret()?).map_err(|cause| problem(format!("cannot be made ({cause})")))?;
        }
        let key = self.key().ok_or_else(|| problem("is empty or cannot be read".to_owned()))?;
        let mut sealed = secret.as_bytes().to_vec();
        let nonce = key.0.seal_in_place_append_tag(Aad::from(place), &mut sealed).map_err(Error::internal)?;
        Ok(BASE64.encode(&[nonce.as_ref(), &sealed[..]].concat()))
    }

    /// `None` when it was sealed with another key.
    pub fn open(&self, place: &str, sealed: &str) -> Option<Secret> {
        self.key()?.open(place, sealed)
    }
}

impl Key {
    pub fn open(&self, place: &str, sealed: &str) -> Option<Secret> {
        let mut bytes = BASE64.decode(sealed.as_bytes()).ok()?;
        let (nonce, body) = bytes.split_at_mut_checked(NONCE_LEN)?;
        let nonce = Nonce::try_assume_unique_for_key(nonce).ok()?;
        let secret = self.0.open_in_place(nonce, Aad::from(place), body).ok()?;
        Some(String::from_utf8(secret.to_vec()).ok()?.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_opens_only_with_its_key_and_in_its_place() {
        let vault = |key: &str| Vault { setting: Some(key.to_owned().into()), file: PathBuf::new() };
        let sealed = vault("one").seal("ana", "session").unwrap();
        assert_ne!(sealed, vault("one").seal("ana", "session").unwrap());
        assert_eq!(vault("one").open("ana", &sealed).unwrap().expose(), "session");
        assert!(vault("two").open("ana", &sealed).is_none() && vault("one").open("ben", &sealed).is_none());
    }
}
