package broker

import (
	"encoding/base64"
	"fmt"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"jr2.local/kit/mcpclient"
	"jr2.local/kit/secret"
)

// The bounds of what a model reads of one result.
const (
	maxText       = 64 << 10
	maxImageBytes = 5 << 20
	maxImages     = 20
	cutLine       = "\n[jr2 cut this result at 64 KiB]"
)

// imageTypes lists those that providers take. Any other would fail the model's whole request.
var imageTypes = []string{"image/png", "image/jpeg", "image/gif", "image/webp"}

// page is a result as a model reads it, while it is being written.
type page struct {
	scrubber                 *secret.Scrubber
	content                  []mcp.Content
	text, images, imageBytes int
	cut                      bool
}

// present bounds and scrubs a result.
func (s *settings) present(result mcpclient.CallResult) *mcp.CallToolResult {
	p := page{scrubber: s.scrubber, content: []mcp.Content{}}
	hasText := slices.ContainsFunc(result.Content, func(c mcpclient.Content) bool { return c.Type == "text" && c.Text != "" })
	if !hasText {
		p.addText(string(result.Structured))
	}
	for _, content := range result.Content {
		switch content.Type {
		case "text":
			p.addText(content.Text)
		case "image":
			p.addImage(content)
		default:
			p.leaveOut(fmt.Sprintf("content of the kind %q", content.Type))
		}
	}
	return &mcp.CallToolResult{Content: p.content, IsError: result.IsError}
}

func (p *page) addText(text string) {
	if text == "" || p.cut {
		return
	}
	text, p.cut = p.scrubber.Bound(text, maxText-p.text)
	if p.text += len(text); p.cut {
		text += cutLine
	}
	p.content = append(p.content, &mcp.TextContent{Text: text})
}

func (p *page) addImage(image mcpclient.Content) {
	data, err := base64.StdEncoding.DecodeString(image.Data)
	switch {
	case err != nil || len(data) == 0 || !slices.Contains(imageTypes, image.MimeType):
		p.leaveOut("an image that is not a PNG, JPEG, GIF or WebP")
	case p.imageBytes+len(data) > maxImageBytes || p.images == maxImages:
		p.leaveOut(fmt.Sprintf("an image, since a result may hold %d of them and %d MiB in all", maxImages, maxImageBytes>>20))
	case p.scrubber.Scrub(image.Data) != image.Data:
		p.leaveOut("an image that holds a secret")
	default:
		p.images, p.imageBytes = p.images+1, p.imageBytes+len(data)
		p.content = append(p.content, &mcp.ImageContent{Data: data, MIMEType: image.MimeType})
	}
}

func (p *page) leaveOut(what string) { p.addText("[jr2 left out " + what + "]") }
