package dispatch

import (
	"cmp"
	"encoding/json"
	"net/http"
	"strings"
	"unicode"

	"jr2.local/kit/api"
	"jr2.local/kit/service"
	"jr2.local/runhost/internal/step"
)

// Arriving completes a start that another Instance has dispatched. Any other stays as it is.
//
// The key is the Caller's own, so nobody else can take it or look it up. A repeat finds the run
// whatever its input, as it does within an Instance.
func Arriving(r *service.Request, start *step.Start) error {
	claim := r.Header.Get(api.HeaderDispatchedBy)
	if claim == "" {
		return nil
	}
	var by api.DispatchedBy
	if len(claim) > api.MaxDispatchedBy || json.Unmarshal([]byte(claim), &by) != nil || !wellFormed(by) {
		return api.Errorf(http.StatusBadRequest, "%s must be JSON with run, slot, effect, depth and instance", api.HeaderDispatchedBy)
	}
	by.Hook, start.By.DispatchedBy = nil, &by
	start.Key = step.KeyOf("foreign dispatch", r.Caller.ID(), start.Workflow, cmp.Or(by.Key, by.Effect))
	return step.CheckDepth(by)
}

func wellFormed(by api.DispatchedBy) bool {
	for _, name := range []string{by.Run, by.Slot, by.Effect, by.Instance} {
		if name == "" || len(name) > 512 || strings.ContainsFunc(name, unicode.IsControl) {
			return false
		}
	}
	return by.Depth > 0
}
