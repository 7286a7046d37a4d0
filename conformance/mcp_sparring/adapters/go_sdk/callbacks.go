// What the SDK tells and asks its caller.

package main

import (
	"context"
	"log/slog"
	"regexp"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func (c *sdkClient) callbacks(handlers []string) *mcp.ClientOptions {
	driver := c.driver
	options := &mcp.ClientOptions{
		Logger:                     slog.New(slog.NewTextHandler(logEvents{driver}, &slog.HandlerOptions{Level: slog.LevelDebug})),
		ToolListChangedHandler:     tell[*mcp.ToolListChangedParams](driver, "tools/list_changed"),
		PromptListChangedHandler:   tell[*mcp.PromptListChangedParams](driver, "prompts/list_changed"),
		ResourceListChangedHandler: tell[*mcp.ResourceListChangedParams](driver, "resources/list_changed"),
		ResourceUpdatedHandler:     tell[*mcp.ResourceUpdatedNotificationParams](driver, "resources/updated"),
		LoggingMessageHandler:      tell[*mcp.LoggingMessageParams](driver, "message"),
		ElicitationCompleteHandler: tell[*mcp.ElicitationCompleteParams](driver, "elicitation/complete"),
		ProgressNotificationHandler: func(_ context.Context, request *mcp.ProgressNotificationClientRequest) {
			driver.Emit("progress", struct {
				*mcp.ProgressNotificationParams
				Call any `json:"call"`
			}{request.Params, request.Params.ProgressToken})
		},
		// Left nil, this would offer roots whether or not the caller has any.
		Capabilities: &mcp.ClientCapabilities{},
	}
	if slices.Contains(handlers, "roots") {
		options.Capabilities.RootsV2 = &mcp.RootCapabilities{ListChanged: true}
	}
	if slices.Contains(handlers, "sampling") {
		options.CreateMessageHandler = ask[*mcp.CreateMessageParams, mcp.CreateMessageResult](driver, "sampling")
	}
	if slices.Contains(handlers, "elicitation") || slices.Contains(handlers, "elicitation-url") {
		options.ElicitationHandler = ask[*mcp.ElicitParams, mcp.ElicitResult](driver, "elicitation")
	}
	if slices.Contains(handlers, "elicitation-url") {
		options.Capabilities.Elicitation = &mcp.ElicitationCapabilities{
			Form: &mcp.FormElicitationCapabilities{},
			URL:  &mcp.URLElicitationCapabilities{},
		}
	}
	return options
}

func tell[P mcp.Params](driver Driver, method string) func(context.Context, *mcp.ClientRequest[P]) {
	return func(_ context.Context, request *mcp.ClientRequest[P]) {
		driver.Emit("notification", Object{"method": "notifications/" + method, "params": request.Params})
	}
}

func ask[P mcp.Params, R any](driver Driver, event string) func(context.Context, *mcp.ClientRequest[P]) (*R, error) {
	return func(ctx context.Context, request *mcp.ClientRequest[P]) (*R, error) {
		var result R
		if err := driver.Ask(ctx, event, request.Params, &result); err != nil {
			return nil, err
		}
		return &result, nil
	}
}

// setRoots asks ahead of time, because the SDK takes a list of roots and not a callback.
func (c *sdkClient) setRoots(ctx context.Context) error {
	var answer mcp.ListRootsResult
	if err := c.driver.Ask(ctx, "roots", Object{}, &answer); err != nil {
		return Unsupported("callback for roots that could fail")
	}
	gone := c.roots
	c.roots = nil
	for _, root := range answer.Roots {
		c.roots = append(c.roots, root.URI)
	}
	c.client.RemoveRoots(slices.DeleteFunc(gone, func(uri string) bool { return slices.Contains(c.roots, uri) })...)
	c.client.AddRoots(answer.Roots...)
	return nil
}

// A slog.TextHandler writes the level of every record, ahead of anything that the SDK supplies.
var levelOfLine = regexp.MustCompile(`level=([A-Z]+)`)

var levels = map[string]string{"DEBUG": "debug", "INFO": "info", "WARN": "warning", "ERROR": "error"}

type logEvents struct{ driver Driver }

func (l logEvents) Write(line []byte) (int, error) {
	level := levelOfLine.FindSubmatch(line)[1]
	l.driver.Emit("log", Object{"text": string(line), "level": levels[string(level)]})
	return len(line), nil
}
