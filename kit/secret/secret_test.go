package secret_test

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"jr2.local/kit/secret"
)

func TestAValueShowsItsTextOnlyWhenRevealed(t *testing.T) {
	const text = "a-long-password"
	value := secret.New(text)
	holder := struct {
		Shown  secret.Value
		hidden secret.Value
	}{value, value}

	var out strings.Builder
	fmt.Fprintf(&out, "%v %+v %#v %s", holder, holder, holder, value)
	_ = json.NewEncoder(&out).Encode(holder)
	slog.New(slog.NewJSONHandler(&out, nil)).Info("line", "value", value, "holder", holder)
	if strings.Contains(out.String(), text) || value.Reveal() != text {
		t.Errorf("printed %s, revealed %q", &out, value.Reveal())
	}
}
