package http

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"jr2.local/machine/internal/effect"
	"jr2.local/machine/slot"
	"jr2.local/machine/value"
)

// Rehearse gives a scenario's output the fields that the effector would add.
func (*httpSlot) Rehearse(given map[string]any) (map[string]any, error) {
	output, err := effect.Rehearse(given, outcomes, responseDefaults(given))
	if err != nil || output["outcome"] != responded {
		return output, err
	}
	return output, completeResponse(output, given)
}

func responseDefaults(given map[string]any) map[string]any {
	output := map[string]any{
		"outcome": responded, "status": int64(200), "headers": map[string]any{}, "contentType": "",
		"size": int64(0), "body": "", "truncated": false, "json": nil,
	}
	if json, ok := given["json"]; ok {
		output["body"], output["contentType"] = value.JSON(json), "application/json"
	}
	return output
}

func completeResponse(output, given map[string]any) error {
	if status := output["status"].(int64); status < 100 || status > 599 {
		return fmt.Errorf("%d is no HTTP status; give one from 100 to 599", status)
	}
	if _, ok := given["json"]; !ok {
		delete(output, "json")
	} else if output["truncated"] == true {
		return errors.New("a truncated response has no json; remove one of them")
	}
	if _, ok := given["size"]; !ok {
		output["size"] = int64(len(output["body"].(string)))
	}
	headers := map[string]any{}
	for name, v := range output["headers"].(map[string]any) {
		headers[strings.ToLower(name)] = value.Text(v)
	}
	output["headers"] = headers
	return nil
}

func (s *httpSlot) RequestFields() []string {
	if s.file != nil {
		return []string{"method", "url", "path", "query", "headers", "worktree", "file"}
	}
	return []string{"method", "url", "path", "query", "headers", "json", "form", "text"}
}

// Compare shows a secret as <NAME>. Of the headers it compares those that want names.
func (*httpSlot) Compare(sent *slot.Request, field string, want any) (got any, same bool) {
	var r request
	if err := json.Unmarshal(sent.Body, &r); err != nil {
		return err.Error(), false
	}
	switch field {
	case "method":
		got = r.Method
	case "path":
		got = r.shownPath()
	case "worktree":
		got = r.Worktree
	case "file":
		got = r.File
	case "url":
		got = r.shownURL()
	case "query":
		return compareValues(r.shownQuery(), want)
	case "form":
		return compareValues(r.Body, want)
	case "headers":
		return r.compareHeaders(want)
	case "json":
		var err error
		if got, err = value.Decode([]byte(r.Body)); err != nil {
			return r.Body, false
		}
	default:
		got = r.Body
	}
	return got, value.Equal(got, want)
}

func shown(parts []part) string {
	var text strings.Builder
	for _, p := range parts {
		if text.WriteString(p.Text); p.Secret != "" {
			text.WriteString("<" + p.Secret + ">")
		}
	}
	return text.String()
}

func (r *request) shownPath() string {
	path := shown(r.Path)
	for _, segment := range r.Segments {
		path = strings.TrimSuffix(path, "/") + "/" + url.PathEscape(segment)
	}
	return "/" + strings.TrimPrefix(path, "/")
}

func (r *request) shownQuery() string { return strings.Trim(r.RawQuery+"&"+r.Query.Encode(), "&") }

func (r *request) shownURL() string {
	scheme, _, _ := strings.Cut(r.Origin, ":")
	origin := strings.TrimSuffix(r.Origin, ":"+defaultPorts[scheme])
	return origin + r.shownPath() + strings.TrimSuffix("?"+r.shownQuery(), "?")
}

func compareValues(encoded string, want any) (got any, same bool) {
	values, err := url.ParseQuery(encoded)
	wanted, wantErr := pairs("", want)
	return encoded, err == nil && wantErr == nil && values.Encode() == wanted.Encode()
}

func (r *request) compareHeaders(want any) (got any, same bool) {
	headers := map[string]any{}
	for name, parts := range r.Headers {
		headers[name] = shown(parts)
	}
	if r.Basic != nil {
		headers["authorization"] = "Basic " + r.Basic.User + ":<" + r.Basic.Password + ">"
	}
	if r.OAuth2 != nil {
		headers["authorization"] = "Bearer <token of " + r.OAuth2.ClientID + ">"
	}
	wanted, same := want.(map[string]any)
	for name, v := range wanted {
		if v != nil {
			v = value.Text(v)
		}
		same = same && headers[strings.ToLower(name)] == v
	}
	return headers, same
}
