package audit

import (
	"encoding/csv"
	"encoding/json"
	"net/http"
	"strconv"
	"strings"
	"time"
	"unicode"

	"jr2.local/kit/api"
	"jr2.local/kit/service"
)

var formats = map[string]func(http.ResponseWriter, api.AuditLog) error{
	"": writeJSON, "json": writeJSON, "jsonl": writeLines, "csv": writeCSV,
}

func writeJSON(w http.ResponseWriter, log api.AuditLog) error {
	return service.WriteJSON(w, http.StatusOK, log)
}

func writeLines(w http.ResponseWriter, log api.AuditLog) error {
	service.WriteHeader(w, http.StatusOK, "application/jsonl")
	encoder := json.NewEncoder(w)
	for _, entry := range log.Entries {
		if err := encoder.Encode(entry); err != nil {
			return err
		}
	}
	return nil
}

var csvHeader = []string{
	"id", "at", "act", "refused", "status", "reason", "via", "name", "issuer", "shown", "person", "groups", "onBehalfOf",
	"workflow", "runId", "assembly", "gate", "opening", "event", "agent", "server", "tool", "hook", "delivery", "meta", "payload", "mutedUntil",
	"environment", "force",
}

func writeCSV(w http.ResponseWriter, log api.AuditLog) error {
	rows := [][]string{csvHeader}
	for _, e := range log.Entries {
		var status, groups, mutedUntil string
		if e.Refused {
			status = strconv.Itoa(e.Status)
		}
		if len(e.Caller.Groups) > 0 {
			list, _ := json.Marshal(e.Caller.Groups) // A group's name may hold any separator.
			groups = string(list)
		}
		if !e.MutedUntil.IsZero() {
			mutedUntil = e.MutedUntil.Format(time.RFC3339)
		}
		row := []string{
			e.ID, e.At.Format(time.RFC3339Nano), e.Act, strconv.FormatBool(e.Refused), status, e.Reason,
			e.Caller.Via, e.Caller.Name, e.Caller.Issuer, e.Caller.Shown, e.Caller.Person, groups, e.Caller.OnBehalfOf,
			e.Workflow, e.RunID, e.Assembly, e.Gate, e.Opening, e.Event, e.Agent, e.Server, e.Tool,
			e.Hook, e.Delivery, string(e.Meta), string(e.Payload), mutedUntil,
			e.Environment, strconv.FormatBool(e.Force),
		}
		for i, cell := range row {
			row[i] = asText(cell)
		}
		rows = append(rows, row)
	}
	service.WriteHeader(w, http.StatusOK, "text/csv; charset=utf-8")
	return csv.NewWriter(w).WriteAll(rows)
}

// asText keeps a spreadsheet from reading a cell as a formula.
func asText(cell string) string {
	if strings.IndexAny(strings.TrimLeftFunc(cell, unicode.IsSpace), "=+-@＝＋－＠") == 0 {
		return "'" + cell
	}
	return cell
}
