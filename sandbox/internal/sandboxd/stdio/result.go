package stdio

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"jr2.local/kit/usage"
	"jr2.local/sandbox/internal/sandboxd/tool"
)

// The bounds of what a model reads of one result. They are mcpbroker's too.
const (
	maxText   = 64 << 10
	maxImages = 20
)

func cut(text string, room int) string {
	if len(text) <= room {
		return text
	}
	return usage.First(text, room) + "\n[jr2 cut this result at 64 KiB]"
}

// present keeps a result's text and images, within bounds.
func present(result *mcp.CallToolResult) *mcp.CallToolResult {
	shown := &mcp.CallToolResult{Content: []mcp.Content{}, IsError: result.IsError}
	room, images, imageBytes := maxText, 0, 0
	say := func(text string) {
		if text != "" && room >= 0 {
			shown.Content = append(shown.Content, &mcp.TextContent{Text: cut(text, room)})
			room -= len(text)
		}
	}
	hasText := slices.ContainsFunc(result.Content, func(c mcp.Content) bool {
		text, ok := c.(*mcp.TextContent)
		return ok && text.Text != ""
	})
	if !hasText && result.StructuredContent != nil {
		data, _ := json.Marshal(result.StructuredContent) // It was decoded from JSON.
		say(string(data))
	}
	for _, content := range result.Content {
		switch content := content.(type) {
		case *mcp.TextContent:
			say(content.Text)
		case *mcp.ImageContent:
			switch {
			case len(content.Data) == 0 || !slices.Contains(tool.ImageTypes, content.MIMEType):
				say("[jr2 left out an image that is not a PNG, JPEG, GIF or WebP]")
			case images == maxImages || imageBytes+len(content.Data) > tool.MaxImageBytes:
				say(fmt.Sprintf("[jr2 left out an image, since a result may hold %d of them and %s in all]", maxImages, usage.Bytes(tool.MaxImageBytes)))
			default:
				images, imageBytes = images+1, imageBytes+len(content.Data)
				shown.Content = append(shown.Content, &mcp.ImageContent{Data: content.Data, MIMEType: content.MIMEType})
			}
		default:
			say(fmt.Sprintf("[jr2 left out content of the kind %q]", kindOf(content)))
		}
	}
	return shown
}

func kindOf(content mcp.Content) string {
	var kind struct{ Type string }
	data, _ := json.Marshal(content) // It was decoded from JSON.
	_ = json.Unmarshal(data, &kind)
	return kind.Type
}
