package example

import (
	"encoding/json"
	"net/http"
	"os/exec"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func TestOnlyTheFirstCallFails(t *testing.T) {
	var control, server struct{ URL, Token string }
	process := exec.CommandContext(t.Context(), "mcp-sparring", "control")
	stdout, _ := process.StdoutPipe()
	process.Start()
	json.NewDecoder(stdout).Decode(&control)
	script := `{"script": {"tools": ["search"], "rules": [{"when": {"method": "tools/call", "nth": 1}, "do": {"status": 503}}]}}`
	request, _ := http.NewRequest("POST", control.URL+"/servers", strings.NewReader(script))
	request.Header.Set("Authorization", "Bearer "+control.Token)
	response, _ := http.DefaultClient.Do(request)
	json.NewDecoder(response.Body).Decode(&server)
	session, _ := mcp.NewClient(&mcp.Implementation{Name: "example", Version: "1"}, nil).Connect(t.Context(), &mcp.StreamableClientTransport{Endpoint: server.URL}, nil)
	_, first := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "search"})
	if _, second := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "search"}); first == nil || second != nil {
		t.Fatalf("the calls gave %v and %v", first, second)
	}
}
