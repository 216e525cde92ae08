package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/bursar/bursar/internal/tool"
	"github.com/bursar/bursar/internal/tool/outbound"
)

var errDown = errors.New("the tool's server is down, and the tool did not run")

// remoteTool holds no connection, so a turn can go on using it after a reconnect.
type remoteTool struct {
	server  *Server
	ownName string
	spec    tool.Spec
}

func (t *remoteTool) Spec() tool.Spec { return t.spec }

func (t *remoteTool) Call(ctx context.Context, call tool.Call) (string, error) {
	s := t.server
	current := s.current.Load()
	if current == nil {
		return "", errDown
	}
	ctx, err := outbound.WithCall(ctx, call)
	if err != nil {
		return "", err
	}
	ctx, cancel := outbound.WithTimeout(ctx, s.options.Timeout)
	defer cancel()

	result, err := current.session.CallTool(ctx, &sdk.CallToolParams{Name: t.ownName, Arguments: call.Arguments})
	if err != nil {
		return "", t.explain(ctx, err)
	}
	if result.IsError {
		// The tool ran and said no. Whether to try again is for the model to judge.
		return "", tool.Permanent(s.quote(cmp.Or(text(result), "the tool failed")))
	}
	return tool.Cut(text(result), s.options.MaxResultBytes), nil
}

// explain turns the error of a call into one for the model.
func (t *remoteTool) explain(ctx context.Context, err error) error {
	s := t.server
	if refused, ok := errors.AsType[refusal](err); ok {
		return refused.error
	}
	// The SDK wraps failures of HTTP in a JSON-RPC error too.
	_, failedHTTP := errors.AsType[*url.Error](err)
	if answer, ok := errors.AsType[*jsonrpc.Error](err); ok && !failedHTTP && !errors.Is(err, sdk.ErrConnectionClosed) {
		if answer.Code == jsonrpc.CodeInvalidParams || answer.Code == jsonrpc.CodeMethodNotFound {
			return tool.Permanent(s.quote(answer.Message))
		}
		return s.quote(answer.Message)
	}
	if !errors.Is(ctx.Err(), context.Canceled) {
		s.listAgain() // to learn whether the whole server is down
	}
	return s.secrets.Failure(ctx, t.spec.Name, err)
}

// quote makes an error of the server's own words.
func (s *Server) quote(message string) error {
	return errors.New(tool.Cut(s.secrets.Hide(message), s.options.MaxResultBytes))
}

// text is a result as a model reads it. Binary parts are only named.
func text(result *sdk.CallToolResult) string {
	var parts []string
	for _, content := range result.Content {
		switch c := content.(type) {
		case *sdk.TextContent:
			parts = append(parts, c.Text)
		case *sdk.ImageContent:
			parts = append(parts, leftOut(c.MIMEType, c.Data))
		case *sdk.AudioContent:
			parts = append(parts, leftOut(c.MIMEType, c.Data))
		case *sdk.ResourceLink:
			parts = append(parts, fmt.Sprintf("[%s](%s)", c.Name, c.URI))
		case *sdk.EmbeddedResource:
			if r := c.Resource; r != nil && len(r.Blob) > 0 {
				parts = append(parts, leftOut(r.MIMEType, r.Blob))
			} else if r != nil {
				parts = append(parts, r.Text)
			}
		}
	}
	if len(parts) == 0 && result.StructuredContent != nil {
		structured, _ := json.Marshal(result.StructuredContent) // it was decoded from JSON
		return string(structured)
	}
	return strings.Join(parts, "\n")
}

func leftOut(mimeType string, data []byte) string {
	return fmt.Sprintf("[%s of %d bytes left out]", cmp.Or(mimeType, "binary data"), len(data))
}
