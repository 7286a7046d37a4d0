// The SDK's OAuth handlers, and the token store that it leaves to its caller.

package main

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/auth/extauth"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"
)

func oauthHandler(driver Driver, server Server) (auth.OAuthHandler, error) {
	given := server.OAuth
	if given.Grant == "client_credentials" {
		if given.Scopes != nil {
			return nil, Unsupported("setting for scopes in the client credentials grant")
		}
		return extauth.NewClientCredentialsHandler(&extauth.ClientCredentialsHandlerConfig{Credentials: credentials(given)})
	}
	if given.Grant == "enterprise" {
		return enterpriseHandler(server)
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return nil, &Failure{Kind: "adapter", Message: err.Error()}
	}
	store := tokenStore(filepath.Join(home, fmt.Sprintf("go-sdk-%x.json", sha256.Sum256([]byte(server.URL)))))
	config := &auth.AuthorizationCodeHandlerConfig{
		RedirectURL:              given.RedirectURI,
		AuthorizationCodeFetcher: browse(driver),
		PreregisteredClient:      credentials(given),
		RequestRefreshToken:      true,
		InitialTokenSource:       store.restore(),
		NewTokenSource:           store.keep,
	}
	if given.ClientID == "" {
		config.DynamicClientRegistrationConfig = &auth.DynamicClientRegistrationConfig{
			Metadata: &oauthex.ClientRegistrationMetadata{
				ClientName:   given.ClientName,
				ClientURI:    given.ClientURI,
				RedirectURIs: []string{given.RedirectURI},
				GrantTypes:   []string{"authorization_code", "refresh_token"},
			},
		}
	}
	if given.ClientMetadataURL != "" {
		config.ClientIDMetadataDocumentConfig = &auth.ClientIDMetadataDocumentConfig{URL: given.ClientMetadataURL}
	}
	if given.Scopes != nil {
		config.ScopeFilter = func([]string) []string { return given.Scopes }
	}
	if given.RefreshToken != "" {
		return nil, Unsupported("way to use a refresh token before it knows the token endpoint")
	}
	if given.AccessToken != "" {
		config.InitialTokenSource = oauth2.StaticTokenSource(&oauth2.Token{AccessToken: given.AccessToken})
	}
	return auth.NewAuthorizationCodeHandler(config)
}

func enterpriseHandler(server Server) (auth.OAuthHandler, error) {
	given, provider := server.OAuth, server.OAuth.IdentityProvider
	return extauth.NewEnterpriseHandler(&extauth.EnterpriseHandlerConfig{
		IdPIssuerURL:     provider.Issuer,
		IdPCredentials:   credentials(&OAuth{ClientID: provider.ClientID, ClientSecret: provider.ClientSecret}),
		MCPAuthServerURL: given.Issuer,
		MCPResourceURI:   server.URL,
		MCPCredentials:   credentials(given),
		MCPScopes:        given.Scopes,
		IDTokenFetcher: func(context.Context) (*oauth2.Token, error) {
			return new(oauth2.Token).WithExtra(map[string]any{"id_token": provider.IDToken}), nil
		},
	})
}

func credentials(given *OAuth) *oauthex.ClientCredentials {
	if given.ClientID == "" {
		return nil
	}
	client := &oauthex.ClientCredentials{ClientID: given.ClientID, Issuer: given.Issuer}
	if given.ClientSecret != "" {
		client.ClientSecretAuth = &oauthex.ClientSecretAuth{ClientSecret: given.ClientSecret}
	}
	return client
}

func browse(driver Driver) auth.AuthorizationCodeFetcher {
	return func(ctx context.Context, args *auth.AuthorizationArgs) (*auth.AuthorizationResult, error) {
		var answer struct{ Redirect string }
		if err := driver.Ask(ctx, "authorize", Object{"url": args.URL}, &answer); err != nil {
			return nil, err
		}
		redirect, err := url.Parse(answer.Redirect)
		if err != nil {
			return nil, err
		}
		query := redirect.Query()
		// An AuthorizationResult has no place for an error.
		if query.Has("error") {
			return nil, fmt.Errorf("the login was refused: %s", query.Get("error"))
		}
		return &auth.AuthorizationResult{Code: query.Get("code"), State: query.Get("state"), Iss: query.Get("iss")}, nil
	}
}

// A tokenStore is the path of the file that holds one server's record.
type tokenStore string

type record struct {
	Config *oauth2.Config
	Token  *oauth2.Token
}

func (store tokenStore) restore() oauth2.TokenSource {
	var saved record
	if data, err := os.ReadFile(string(store)); err != nil || json.Unmarshal(data, &saved) != nil {
		return nil
	}
	source, _ := store.keep(context.Background(), saved.Config, saved.Token)
	return source
}

func (store tokenStore) keep(ctx context.Context, config *oauth2.Config, token *oauth2.Token) (oauth2.TokenSource, error) {
	source := config.TokenSource(ctx, token)
	// Like the SDK's default, which this replaces: the server's 401 then starts a new login.
	if token.RefreshToken == "" {
		source = oauth2.StaticTokenSource(token)
	}
	return &savingSource{store: store, config: config, source: source}, nil
}

// A savingSource writes down each new token that the SDK takes from it.
type savingSource struct {
	mu     sync.Mutex
	store  tokenStore
	config *oauth2.Config
	source oauth2.TokenSource
	saved  *oauth2.Token
}

func (s *savingSource) Token() (*oauth2.Token, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	token, err := s.source.Token()
	if err != nil || token == s.saved {
		return token, err
	}
	data, err := json.Marshal(record{s.config, token})
	if err != nil {
		return nil, err
	}
	// Another client may be reading the record just now.
	draft := fmt.Sprintf("%s.%p", s.store, s)
	if err := os.WriteFile(draft, data, 0o600); err != nil {
		return nil, err
	}
	if err := os.Rename(draft, string(s.store)); err != nil {
		return nil, err
	}
	s.saved = token
	return token, nil
}
