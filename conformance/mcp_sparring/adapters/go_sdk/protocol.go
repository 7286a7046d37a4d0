// The adapter protocol. Nothing here knows the client, so another Go adapter can copy this file.

package main

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log"
	"os"
	"sync"
)

// An Object is a JSON object.
type Object = map[string]any

// A Client is the client under test. Its methods are called concurrently.
type Client interface {
	Connect(ctx context.Context, config Config) error
	// Perform runs any operation that names a connected client, other than close.
	Perform(ctx context.Context, op string, params Params) (any, error)
	Close() error
}

// Config holds the parameters of connect.
type Config struct {
	Servers  []Server
	Revision string
	Timeouts struct{ Request *float64 } // Nil leaves the client's default.
	Handlers []string
}

// A Server has Command and Args for stdio, and URL for the other transports.
type Server struct {
	Transport string
	Command   string
	Args      []string
	Env       map[string]string
	URL       string
	OAuth     *OAuth
}

// OAuth is what the client's user would configure for a login.
type OAuth struct {
	Grant             string
	RedirectURI       string `json:"redirect_uri"`
	ClientName        string `json:"client_name"`
	ClientURI         string `json:"client_uri"`
	ClientID          string `json:"client_id"`
	ClientSecret      string `json:"client_secret"`
	ClientMetadataURL string `json:"client_metadata_url"`
	Issuer            string
	Scopes            []string
	AccessToken       string `json:"access_token"`
	RefreshToken      string `json:"refresh_token"`
	IdentityProvider  struct {
		Issuer       string
		ClientID     string `json:"client_id"`
		ClientSecret string `json:"client_secret"`
		IDToken      string `json:"id_token"`
	} `json:"identity_provider"`
}

// Params holds the parameters of every operation.
type Params struct {
	Config
	Name      string
	URI       string
	Action    string
	Arguments json.RawMessage // Raw, so that nulls and large integers reach the client as they came.
	Progress  any
	Meta      Object
	ID        int // Of cancel.
	Ask       int // Of answer, like Result and Error.
	Result    json.RawMessage
	Error     json.RawMessage
}

// A Failure says why an operation has no result. Return one for any error that is not the client's.
type Failure struct {
	Kind    string   `json:"kind"`
	Message string   `json:"message"`
	Type    string   `json:"type,omitempty"`
	Causes  []string `json:"causes,omitempty"`
	Code    *int64   `json:"code,omitempty"`
	Details string   `json:"details,omitempty"`
}

func (f *Failure) Error() string { return f.Message }

// Unsupported says that the client has no way to do something.
func Unsupported(what string) error {
	return &Failure{Kind: "unsupported", Message: "the client has no " + what}
}

// An Adapter describes one client to Serve.
type Adapter struct {
	Hello     Object
	NewClient func(Driver) Client
	// Describe reports an error of the client.
	Describe func(error) *Failure
}

type request struct {
	ID     int
	Op     string
	Client string
	Params Params
}

type connection struct {
	Client
	giveUp context.CancelFunc
	opened chan struct{} // Closed when Connect has returned.
}

type host struct {
	Adapter
	output *os.File

	mu          sync.Mutex
	connections map[string]*connection
	running     map[int]context.CancelFunc
	asks        map[int]chan Params
	lastAsk     int
}

// Serve answers the driver until stdin ends.
func Serve(adapter Adapter) {
	h := &host{
		Adapter:     adapter,
		output:      os.Stdout,
		connections: map[string]*connection{},
		running:     map[int]context.CancelFunc{},
		asks:        map[int]chan Params{},
	}
	os.Stdout = os.Stderr // What the client prints must not reach the driver.
	// Unlike a bufio.Scanner, a decoder has no limit on the length of a line.
	for input := json.NewDecoder(os.Stdin); ; {
		var req request
		if err := input.Decode(&req); errors.Is(err, io.EOF) {
			return
		} else if err != nil {
			log.Fatalf("cannot read the driver's request: %v", err)
		}
		h.accept(req)
	}
}

// accept registers a request before the next is read, since that one may cancel or close it.
func (h *host) accept(req request) {
	ctx, cancel := context.WithCancel(context.Background())
	h.mu.Lock()
	defer h.mu.Unlock()
	h.running[req.ID] = cancel
	conn := h.connections[req.Client]
	switch req.Op {
	case "connect":
		conn = &connection{h.NewClient(Driver{h, req.Client}), cancel, make(chan struct{})}
		h.connections[req.Client] = conn
	case "release":
		delete(h.connections, req.Client)
	case "cancel":
		if giveUp, ok := h.running[req.Params.ID]; ok {
			giveUp()
		}
	case "answer":
		if waiting, ok := h.asks[req.Params.Ask]; ok {
			delete(h.asks, req.Params.Ask)
			waiting <- req.Params
		}
	}
	go func() {
		result, err := h.perform(ctx, conn, req)
		h.respond(req.ID, result, err, ctx.Err() != nil)
	}()
}

func (h *host) perform(ctx context.Context, conn *connection, req request) (any, error) {
	switch req.Op {
	case "hello":
		return h.Hello, nil
	case "ping", "release", "cancel", "answer":
		return Object{}, nil
	}
	if conn == nil {
		return nil, Unsupported(req.Op)
	}
	switch req.Op {
	case "connect":
		defer close(conn.opened)
		return Object{}, conn.Connect(ctx, req.Params.Config)
	case "close":
		select {
		case <-conn.opened:
		default:
			conn.giveUp()
			<-conn.opened
		}
		return Object{}, conn.Close()
	}
	<-conn.opened
	return conn.Perform(ctx, req.Op, req.Params)
}

func (h *host) respond(id int, result any, err error, cancelled bool) {
	h.mu.Lock()
	delete(h.running, id)
	h.mu.Unlock()
	if err == nil {
		if err = h.write(Object{"id": id, "result": result}); err == nil {
			return
		}
		err = &Failure{Kind: "adapter", Message: err.Error()}
	}
	var failure *Failure
	if !errors.As(err, &failure) {
		failure = h.Describe(err)
		if cancelled {
			failure.Kind = "cancelled"
		}
	}
	h.write(Object{"id": id, "error": failure})
}

// write sends one line. An os.File lets one Write finish before it starts the next.
func (h *host) write(message Object) error {
	return json.NewEncoder(h.output).Encode(message)
}

// A Driver takes the events of one client.
type Driver struct {
	host   *host
	client string
}

// Emit tells the driver what the client told its caller.
func (d Driver) Emit(event string, params any) {
	d.host.write(Object{"event": event, "client": d.client, "params": params})
}

// Ask lets the driver answer a callback of the client, and decodes the answer into result.
func (d Driver) Ask(ctx context.Context, event string, params, result any) error {
	h, answered := d.host, make(chan Params, 1)
	h.mu.Lock()
	h.lastAsk++
	number := h.lastAsk
	h.asks[number] = answered
	h.mu.Unlock()
	if err := h.write(Object{"event": event, "client": d.client, "params": params, "ask": number}); err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case answer := <-answered:
		if answer.Error != nil {
			return errors.New(string(answer.Error))
		}
		return json.Unmarshal(answer.Result, result)
	}
}
