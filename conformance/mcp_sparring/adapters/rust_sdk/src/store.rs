//! The token store that the SDK leaves to its caller.

use std::fs::OpenOptions;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;

use rmcp::transport::auth::{AuthError, CredentialStore, StoredCredentials};
use serde_json::json;

use crate::protocol::{Failure, Result};

/// The file that holds one server's record.
pub struct FileStore(PathBuf);

impl FileStore {
    pub fn of(url: &str) -> Result<Self> {
        let home = std::env::var("HOME").map_err(|error| Failure::new("adapter", error))?;
        let mut hash = DefaultHasher::new();
        url.hash(&mut hash);
        Ok(Self(format!("{home}/rust-sdk-{:x}.json", hash.finish()).into()))
    }
}

#[async_trait::async_trait]
impl CredentialStore for FileStore {
    async fn load(&self) -> std::result::Result<Option<StoredCredentials>, AuthError> {
        Ok(std::fs::read(&self.0).ok().and_then(|record| serde_json::from_slice(&record).ok()))
    }

    async fn save(&self, credentials: StoredCredentials) -> std::result::Result<(), AuthError> {
        // Another client may be reading the record just now.
        let draft = self.0.with_extension(format!("{self:p}"));
        let file = OpenOptions::new().write(true).create(true).truncate(true).mode(0o600).open(&draft);
        file.and_then(|mut file| file.write_all(json!(credentials).to_string().as_bytes())).map_err(store_error)?;
        std::fs::rename(&draft, &self.0).map_err(store_error)
    }

    async fn clear(&self) -> std::result::Result<(), AuthError> {
        match std::fs::remove_file(&self.0) {
            Err(error) if error.kind() != ErrorKind::NotFound => Err(store_error(error)),
            _ => Ok(()),
        }
    }
}

fn store_error(error: std::io::Error) -> AuthError {
    AuthError::CredentialStoreError(error.to_string())
}
