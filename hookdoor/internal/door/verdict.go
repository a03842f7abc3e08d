package door

import (
	"net/http"

	"jr2.local/kit/api"
	"jr2.local/kit/service"
	"jr2.local/machine/hookkind"
)

// verdict is how a request ends: with a refusal, a fixed answer or an outcome.
type verdict struct {
	result  string
	refusal *api.Error
	fixed   *hookkind.Answer
	outcome api.Outcome
	// stillTrying marks a refusal that only says that the time is up.
	stillTrying bool

	envelope *hookkind.Envelope
	// line describes the delivery. It has a Kind if it is hookdoor's to log.
	line api.HookLine
}

func unavailable(message string, cause error) verdict {
	return verdict{result: resultUnavailable, refusal: api.Unavailable(message, cause)}
}

// claim is as much of the delivery as tells it from others.
func (v verdict) claim() api.Delivery {
	return api.Delivery{Hook: v.line.Hook, ID: v.line.Delivery, Digest: v.line.Digest}
}

func (v verdict) write(w http.ResponseWriter) error {
	switch {
	case v.fixed != nil:
		return writeAnswer(w, *v.fixed)
	case v.outcome.Full && !v.envelope.ForPerson():
		w.Header().Set("Retry-After", "5")
		return service.WriteJSON(w, http.StatusTooManyRequests, v.outcome)
	// A person can be told in words that nothing is stored yet. A machine reads only the status.
	case v.envelope.ForPerson() || v.envelope != nil && v.refusal == nil:
		answer, err := v.envelope.Answer(v.text())
		if err != nil {
			return err
		}
		return writeAnswer(w, answer)
	case v.refusal == nil:
		return service.WriteJSON(w, http.StatusOK, v.outcome)
	case v.result == resultIncomplete:
		// A failed read ends the request's context, and the router would take the sender for gone.
		return service.WriteJSON(w, v.refusal.Status, v.refusal)
	}
	return v.refusal
}

func writeAnswer(w http.ResponseWriter, answer hookkind.Answer) error {
	if answer.JSON != nil {
		return service.WriteJSON(w, answer.Status, answer.JSON)
	}
	w.Header().Set("Content-Type", "application/json") // Discord wants one even with no body.
	w.Header().Set("Content-Length", "0")
	w.WriteHeader(answer.Status)
	_ = http.NewResponseController(w).Flush() // A follow-up must not overtake it.
	return nil
}
