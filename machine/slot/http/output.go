package http

import (
	"fmt"
	"maps"

	"jr2.local/machine/expr"
)

const responded = "response"

var outcomes = []string{responded, "unreachable", "refused", "unknown"}

func outputType(json *expr.Type) *expr.Type {
	return expr.Object(map[string]*expr.Type{
		"outcome": expr.Enum(outcomes...), "reason": expr.String,
		"status": expr.Int, "headers": expr.MapOf(expr.String), "contentType": expr.String, "size": expr.Int,
		"body": expr.String, "truncated": expr.Bool, "json": json, "jsonError": expr.String,
	}, "outcome")
}

// Settle holds a JSON body to response.json. An error page is normal, so one
// that misses the schema gives jsonError in place of json.
func (s *httpSlot) Settle(output any) any {
	given, _ := output.(map[string]any)
	if given["outcome"] != responded {
		return output
	}
	fields := map[string]any{"headers": map[string]any{}, "contentType": "", "body": "", "truncated": false}
	maps.Copy(fields, given)
	if json, ok := fields["json"]; ok {
		var err error
		if fields["json"], err = s.response.Parse(json); err != nil {
			delete(fields, "json")
			fields["jsonError"] = err.Error()
		}
	}
	return fields
}

// Trouble implements [slot.Source].
func (*httpSlot) Trouble(output map[string]any) string {
	status, _ := output["status"].(int64)
	switch {
	case output["outcome"] != responded:
		return fmt.Sprint(output["outcome"], ": ", output["reason"])
	case status < 200 || status > 299:
		return fmt.Sprint("the answer was ", status)
	case output["truncated"] == true:
		return "the answer was cut off, or is longer than maxBody"
	case output["jsonError"] != nil:
		return fmt.Sprint("the answer misses its schema: ", output["jsonError"])
	}
	return ""
}
