package delivery

import (
	"errors"
	"log/slog"
	"strings"
	"testing"

	"jr2.local/machine/expr"
	"jr2.local/machine/source"
)

func TestAFailedReplyIsLoggedWithoutItsData(t *testing.T) {
	var logged strings.Builder
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(slog.New(slog.NewTextHandler(&logged, nil)))

	words(t.Context())("", &expr.Error{Pos: source.Position{File: "w.yaml", Line: 3, Column: 5}, Err: errors.New("no such key: private")})
	if line := logged.String(); !strings.Contains(line, "w.yaml:3:5") || strings.Contains(line, "private") {
		t.Errorf("the log says %s", line)
	}
}
