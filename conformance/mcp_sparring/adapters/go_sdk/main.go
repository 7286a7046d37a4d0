// The adapter for the official Go SDK.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"os/exec"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func main() {
	Serve(Adapter{
		Hello: Object{
			"protocol":   1,
			"name":       "go-sdk",
			"version":    sdkVersion(),
			"transports": []string{"stdio", "http", "sse"},
			"revisions":  mcp.SupportedProtocolVersions(),
			// The SDK has no setting for headers: its users write an http.RoundTripper of their own.
			"features": []string{
				"prompts", "resources", "resource-templates",
				"cancel", "cancel-listing", "cancel-connect", "timeout", "default-timeout",
				"progress", "notifications", "logs", "whole-objects", "call-meta",
				"elicitation", "elicitation-url", "sampling", "roots", "roots-changed",
				"oauth", "oauth-preregistered", "oauth-metadata-document", "oauth-client-credentials",
				"oauth-given-token", "oauth-scopes", "token-cache", "oauth-enterprise",
			},
			"default_timeout": nil,
			"duties":          Object{"session": "ErrSessionMissing"},
		},
		NewClient: func(driver Driver) Client { return &sdkClient{driver: driver} },
		Describe:  describe,
	})
}

type sdkClient struct {
	driver  Driver
	timeout time.Duration // The SDK's time-out is the deadline of the context that it is given. Zero sets none.
	client  *mcp.Client
	session *mcp.ClientSession
	roots   []string
}

func (c *sdkClient) Connect(ctx context.Context, config Config) error {
	transport, err := c.transport(config.Servers[0])
	if err != nil {
		return err
	}
	if seconds := config.Timeouts.Request; seconds != nil {
		c.timeout = time.Duration(*seconds * float64(time.Second))
		// Before 1.9 an HTTP+SSE stream ends with this context, so it is cancelled only while connecting.
		var giveUp context.CancelFunc
		ctx, giveUp = context.WithCancel(ctx)
		defer time.AfterFunc(c.timeout, giveUp).Stop()
	}
	c.client = mcp.NewClient(&mcp.Implementation{Name: "go-sdk", Version: sdkVersion()}, c.callbacks(config.Handlers))
	if slices.Contains(config.Handlers, "roots") {
		if err := c.setRoots(ctx); err != nil {
			return err
		}
	}
	c.session, err = c.client.Connect(ctx, transport, nil)
	return err
}

func (c *sdkClient) transport(server Server) (mcp.Transport, error) {
	switch {
	case server.Transport == "stdio":
		command := exec.Command(server.Command, server.Args...)
		for name, value := range server.Env {
			command.Env = append(command.Environ(), name+"="+value)
		}
		return &mcp.CommandTransport{Command: command}, nil
	case server.Transport == "sse" && server.OAuth == nil:
		return &mcp.SSEClientTransport{Endpoint: server.URL}, nil
	case server.Transport == "sse":
		return nil, Unsupported("OAuth over HTTP+SSE")
	case server.OAuth == nil:
		return &mcp.StreamableClientTransport{Endpoint: server.URL}, nil
	}
	handler, err := oauthHandler(c.driver, server)
	return &mcp.StreamableClientTransport{Endpoint: server.URL, OAuthHandler: handler}, err
}

func (c *sdkClient) Perform(ctx context.Context, op string, params Params) (any, error) {
	if c.session == nil {
		return nil, &Failure{Kind: "client", Message: "the client did not connect"}
	}
	if c.timeout > 0 {
		var stop context.CancelFunc
		ctx, stop = context.WithTimeout(ctx, c.timeout)
		defer stop()
	}
	switch {
	case op == "list_tools":
		return collect("tools", c.session.Tools(ctx, nil))
	case op == "list_prompts":
		return collect("prompts", c.session.Prompts(ctx, nil))
	case op == "list_resources":
		return collect("resources", c.session.Resources(ctx, nil))
	case op == "list_resource_templates":
		return collect("resourceTemplates", c.session.ResourceTemplates(ctx, nil))
	case op == "call_tool":
		return c.callTool(ctx, params)
	case op == "get_prompt":
		prompt := &mcp.GetPromptParams{Name: params.Name}
		if params.Arguments != nil && json.Unmarshal(params.Arguments, &prompt.Arguments) != nil {
			return nil, Unsupported("prompt arguments other than strings")
		}
		return c.session.GetPrompt(ctx, prompt)
	case op == "read_resource":
		return c.session.ReadResource(ctx, &mcp.ReadResourceParams{URI: params.URI})
	case op == "manage" && params.Action == "roots-changed":
		return Object{}, c.setRoots(ctx)
	}
	return nil, Unsupported(op)
}

func (c *sdkClient) callTool(ctx context.Context, params Params) (any, error) {
	call := &mcp.CallToolParams{Name: params.Name, Meta: params.Meta}
	if params.Arguments != nil {
		call.Arguments = params.Arguments
	}
	if params.Progress != nil {
		if call.Meta == nil {
			call.Meta = mcp.Meta{}
		}
		call.Meta["progressToken"] = params.Progress
	}
	result, err := c.session.CallTool(ctx, call)
	if err != nil {
		return nil, err
	}
	// The SDK's own encoding would leave out an isError that is false.
	told := Object{"content": append([]mcp.Content{}, result.Content...), "isError": result.IsError}
	if result.StructuredContent != nil {
		told["structuredContent"] = result.StructuredContent
	}
	if result.Meta != nil {
		told["_meta"] = result.Meta
	}
	return told, nil
}

func (c *sdkClient) Close() error {
	if c.session == nil {
		return nil
	}
	return c.session.Close()
}

// collect drains one of the SDK's iterators, which do the paging.
func collect[T any](key string, items iter.Seq2[T, error]) (any, error) {
	all := []T{}
	for item, err := range items {
		if err != nil {
			return nil, err
		}
		all = append(all, item)
	}
	return Object{key: all}, nil
}

// The errors that the SDK exports for its caller to look for with errors.Is.
var sentinels = map[string]error{
	"ErrConnectionClosed": mcp.ErrConnectionClosed,
	"ErrSessionMissing":   mcp.ErrSessionMissing,
}

func describe(err error) *Failure {
	failure := &Failure{Kind: "client", Message: err.Error(), Type: fmt.Sprintf("%T", err)}
	var rpc *jsonrpc.Error
	if errors.As(err, &rpc) {
		failure.Type, failure.Code = "jsonrpc.Error", &rpc.Code
	}
	for name, sentinel := range sentinels {
		if errors.Is(err, sentinel) {
			failure.Causes = append(failure.Causes, name)
		}
	}
	slices.Sort(failure.Causes)
	failure.Details = fmt.Sprintf("%.4000s", details(err))
	return failure
}

// details gives the type, text and exported fields of an error, and of each that it wraps.
func details(err error) string {
	if err == nil {
		return ""
	}
	fields, _ := json.Marshal(err)
	text := fmt.Sprintf("%T %q %s ", err, err, fields) + details(errors.Unwrap(err))
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, each := range joined.Unwrap() {
			text += details(each)
		}
	}
	return text
}

func sdkVersion() string {
	build, _ := debug.ReadBuildInfo()
	for _, module := range build.Deps {
		if module.Path == "github.com/modelcontextprotocol/go-sdk" && module.Replace == nil {
			return strings.TrimPrefix(module.Version, "v")
		}
	}
	return "checkout"
}
