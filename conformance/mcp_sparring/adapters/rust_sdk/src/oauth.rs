//! Logging in. The SDK has every step and refreshes by itself. It hands a challenge to its caller,
//! who starts the login and tries again.

use std::sync::atomic::{AtomicU64, Ordering};

use oauth2::ClientSecret;
use rmcp::ServiceError;
use rmcp::service::ClientInitializeError;
use rmcp::transport::auth::enterprise::{EmaAuthorizationServer, EmaClientAuthentication, EmaExchangeRequest};
use rmcp::transport::auth::{
    AuthClient, AuthorizationCallback, AuthorizationManager, AuthorizationMetadata, AuthorizationRequest,
    AuthorizationSession, ClientCredentialsConfig, JwtSigningAlgorithm, OAuthClientConfig, OAuthState,
    WWWAuthenticateParams, default_oauth_http_client,
};
use serde::Deserialize;
use serde_json::json;
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;

use crate::protocol::{Driver, Error, Failure, OAuth, Result, unsupported};
use crate::store::FileStore;

/// For one operation. The SDK's own count of scope upgrades starts anew with each token.
const MOST_LOGINS: usize = 3;

/// Runs an operation, and again after the login that each new challenge asks for.
pub async fn with_login<T, F>(login: Option<&Login>, operation: impl Fn() -> F) -> Result<T>
where
    F: Future<Output = Result<T>>,
{
    let Some(login) = login else { return operation().await };
    let mut answered = Vec::new();
    loop {
        let finished = login.finished.load(Ordering::SeqCst);
        let error = match operation().await {
            Ok(result) => return Ok(result),
            Err(error) => error,
        };
        match challenge_in(&error) {
            Some(challenge) if answered.len() < MOST_LOGINS && !answered.contains(&challenge) => {
                let answer = login.closing.run_until_cancelled(login.answer(&challenge, finished)).await;
                if answer.transpose()? != Some(true) {
                    return Err(error);
                }
                answered.push(challenge);
            }
            _ => return Err(error),
        }
    }
}

fn challenge_in(error: &Error) -> Option<String> {
    let connecting = error.downcast_ref().and_then(ClientInitializeError::auth_challenge);
    connecting.or_else(|| error.downcast_ref().and_then(ServiceError::auth_challenge)).map(String::from)
}

pub struct Login {
    pub client: AuthClient<reqwest::Client>,
    server: Protected,
    driver: Driver,
    closing: CancellationToken,
    /// Whether the last login worked. Its lock lets one run at a time.
    worked: Mutex<bool>,
    finished: AtomicU64,
}

impl Login {
    pub async fn new(url: &str, settings: OAuth, driver: Driver, closing: CancellationToken) -> Result<Self> {
        let server = Protected { url: url.into(), settings };
        let client = AuthClient::new(reqwest::Client::default(), server.resume().await?);
        Ok(Self { client, server, driver, closing, worked: Mutex::default(), finished: AtomicU64::new(0) })
    }

    /// Logs in, unless another operation has tried since this one began. Whether there is a new login.
    async fn answer(&self, challenge: &str, finished_before: u64) -> Result<bool> {
        let mut worked = self.worked.lock().await;
        if self.finished.load(Ordering::SeqCst) == finished_before {
            let outcome = self.log_in(challenge).await;
            *worked = outcome.is_ok();
            self.finished.fetch_add(1, Ordering::SeqCst);
            outcome?;
        }
        Ok(*worked)
    }

    async fn log_in(&self, challenge: &str) -> Result<()> {
        let asked = WWWAuthenticateParams::parse(challenge, &self.server.url.parse()?);
        let manager = &self.client.auth_manager;
        let has_client = manager.lock().await.get_credentials().await.is_ok();
        if self.server.settings.grant.as_deref() == Some("client_credentials") {
            let renewed = self.server.machine_login().await?;
            *manager.lock().await = renewed;
        } else if self.server.settings.grant.as_deref() == Some("enterprise") {
            let renewed = self.server.enterprise_login(challenge).await?;
            *manager.lock().await = renewed;
        } else if has_client && asked.is_insufficient_scope() {
            let page = manager.lock().await.request_scope_upgrade(&asked.scope.unwrap_or_default()).await?;
            let AuthorizationCallback { code, csrf_token, issuer, .. } =
                AuthorizationCallback::from_redirect_url(&self.browse(&page).await?)?;
            manager.lock().await.exchange_code_for_token_with_issuer(&code, &csrf_token, issuer.as_deref()).await?;
        } else {
            let session = self.server.begin_login(challenge).await?;
            session.handle_callback_url(&self.browse(session.get_authorization_url()).await?).await?;
            *manager.lock().await = session.auth_manager;
        }
        Ok(())
    }

    async fn browse(&self, page: &str) -> Result<String> {
        #[derive(Deserialize)]
        struct Answer {
            redirect: String,
        }
        Ok(self.driver.ask::<Answer>("authorize", json!({"url": page})).await?.redirect)
    }
}

/// A server that wants a login, and the ways to get a manager for it.
struct Protected {
    url: String,
    settings: OAuth,
}

impl Protected {
    async fn manager(&self) -> Result<AuthorizationManager> {
        let given = &self.settings;
        let mut manager = AuthorizationManager::new(&self.url).await?;
        if matches!(given.grant.as_deref(), None | Some("authorization_code")) {
            manager.set_credential_store(FileStore::of(&self.url)?);
        }
        if let Some(issuer) = &given.issuer {
            manager.set_expected_issuer(issuer)?;
        }
        Ok(manager)
    }

    /// With the tokens that the user has given, or that an earlier client has stored.
    async fn resume(&self) -> Result<AuthorizationManager> {
        let (given, mut manager) = (&self.settings, self.manager().await?);
        if let Some(access_token) = &given.access_token {
            manager = self.holding(manager, access_token).await?;
        } else if !manager.initialize_from_store().await? {
            return Ok(manager);
        }
        // The SDK stores only the client's id, so its caller gives the rest again.
        let (client_id, _) = manager.get_credentials().await?;
        let mut client = OAuthClientConfig::new(&client_id, &given.redirect_uri);
        client.client_secret = given.client_secret.clone().filter(|_| given.client_id == Some(client_id));
        manager.configure_client(client)?;
        Ok(manager)
    }

    async fn begin_login(&self, challenge: &str) -> Result<AuthorizationSession> {
        let (given, mut manager) = (self.settings.clone(), self.manager().await?);
        manager.set_metadata(match (given.authorization_endpoint, given.token_endpoint) {
            (Some(authorization), Some(token)) => {
                let mut metadata = AuthorizationMetadata::default();
                (metadata.authorization_endpoint, metadata.token_endpoint) = (authorization, token);
                metadata.issuer = given.issuer;
                metadata
            }
            _ => manager.resolve_metadata_from_challenge(Some(challenge)).await?.metadata,
        });
        let mut request = AuthorizationRequest::new(given.redirect_uri).with_scopes(given.scopes);
        request.client_name = given.client_name;
        request.client_id = given.client_id;
        request.client_secret = given.client_secret;
        request.client_metadata_url = given.client_metadata_url;
        Ok(AuthorizationSession::new(manager, request).await.map_err(|(_, error)| error)?)
    }

    async fn machine_login(&self) -> Result<AuthorizationManager> {
        let given = self.settings.clone();
        let (client_id, scopes, resource) = (given.client_id.unwrap_or_default(), given.scopes, Some(self.url.clone()));
        let credentials = match given.private_key {
            Some(key) => ClientCredentialsConfig::PrivateKeyJwt {
                client_id,
                signing_key: key.into(),
                signing_algorithm: match given.signing_algorithm.as_str() {
                    "RS256" => JwtSigningAlgorithm::RS256,
                    "ES256" => JwtSigningAlgorithm::ES256,
                    other => return Err(unsupported(&format!("signing algorithm {other}"))),
                },
                token_endpoint_audience: None,
                scopes,
                resource,
            },
            None => {
                let client_secret = given.client_secret.unwrap_or_default();
                ClientCredentialsConfig::ClientSecret { client_id, client_secret, scopes, resource }
            }
        };
        let mut state = OAuthState::Unauthorized(self.manager().await?);
        // With the SDK's feature for JWTs this future is not `Send`, so it gets a thread of its own.
        let runtime = tokio::runtime::Handle::current();
        let login = move || {
            runtime.block_on(state.authenticate_client_credentials(credentials))?;
            authorized(state)
        };
        tokio::task::spawn_blocking(login).await?
    }

    /// The SDK makes both exchanges. Its caller finds the server, and says how the client authenticates there.
    async fn enterprise_login(&self, challenge: &str) -> Result<AuthorizationManager> {
        let (given, manager) = (&self.settings, self.manager().await?);
        let found = manager.resolve_metadata_from_challenge(Some(challenge)).await?.metadata;
        let authentication = match (given.client_secret.clone(), given.token_endpoint_auth_method.as_deref()) {
            (None, _) => EmaClientAuthentication::None,
            (Some(secret), Some("client_secret_post")) => {
                EmaClientAuthentication::ClientSecretPost(ClientSecret::new(secret))
            }
            (Some(secret), _) => EmaClientAuthentication::ClientSecretBasic(ClientSecret::new(secret)),
        };
        let client_id = given.client_id.as_deref().unwrap_or("");
        let issuer = EmaAuthorizationServer::new(found.issuer.unwrap_or_default(), found.token_endpoint, client_id)
            .with_client_authentication(authentication);
        let user = given.identity_provider.clone();
        let provider = EmaAuthorizationServer::new(user.issuer, user.token_endpoint, user.client_id)
            .with_client_authentication(EmaClientAuthentication::ClientSecretBasic(ClientSecret::new(
                user.client_secret,
            )));
        let http = default_oauth_http_client()?;
        let request = EmaExchangeRequest::new_with_id_token(provider, issuer, &self.url, &user.id_token);
        let token = request.with_scopes(given.scopes.clone()).exchange(&http, &http).await?;
        self.holding(manager, token.access_token.secret()).await
    }

    async fn holding(&self, manager: AuthorizationManager, access_token: &str) -> Result<AuthorizationManager> {
        let given = &self.settings;
        let tokens =
            json!({"access_token": access_token, "token_type": "Bearer", "refresh_token": given.refresh_token});
        let mut state = OAuthState::Unauthorized(manager);
        state.set_credentials(given.client_id.as_deref().unwrap_or(""), serde_json::from_value(tokens)?).await?;
        authorized(state)
    }
}

fn authorized(state: OAuthState) -> Result<AuthorizationManager> {
    state.into_authorization_manager().ok_or_else(|| Failure::new("adapter", "the login is not finished").into())
}
