package run

import (
	"context"
	"net/http"
	"strings"

	"github.com/google/uuid"

	"jr2.local/kit/api"
	"jr2.local/kit/service"
	"jr2.local/machine/def"
	"jr2.local/runhost/internal/step"
	"jr2.local/runhost/internal/store/db"
)

// search is the filters of a list that have an index of their own.
type search struct {
	labels  [][]byte
	inDoubt bool
}

func (s search) any() bool { return s.inDoubt || len(s.labels) > 0 }

func readSearch(r *service.Request) (s search, err error) {
	asked := r.URL.Query()
	outcome := asked.Get("outcome")
	if s.inDoubt = outcome == "unknown"; !s.inDoubt && outcome != "" {
		return s, api.Errorf(http.StatusBadRequest, "outcome takes only unknown")
	}
	s.labels, err = ParseLabels(asked["label"])
	return s, err
}

// ParseLabels checks filters of the form name=value. Its error never quotes one, since the audit
// log keeps the words of a refused purge.
func ParseLabels(filters []string) ([][]byte, error) {
	if len(filters) > def.MaxLabels {
		return nil, api.Errorf(http.StatusBadRequest, "a run has at most %d labels, so give no more", def.MaxLabels)
	}
	labels := [][]byte{}
	for _, filter := range filters {
		name, text, _ := strings.Cut(filter, "=")
		if _, err := def.LabelText(text); err != nil || text == "" || !def.LabelName.MatchString(name) {
			return nil, api.Errorf(http.StatusBadRequest, "write a label as name=value, such as pr=123, with a value of 1 to %d characters", def.MaxLabelText)
		}
		labels = append(labels, []byte(filter))
	}
	return labels, nil
}

// Labelled returns a page of the runs that have all of some labels, of which there is at least one.
func (rs Runs) Labelled(ctx context.Context, labels [][]byte, q db.ListRunsParams) ([]db.FindLabelledRow, error) {
	walked, err := rs.rarest(ctx, labels)
	if err != nil {
		return nil, err
	}
	return rs.Store.FindLabelled(ctx, db.FindLabelledParams{
		Label: walked, Labels: labels, Workflows: q.Workflows, Statuses: q.Statuses,
		Since: q.Since, BeforeAt: q.BeforeAt, BeforeID: q.BeforeID, Page: q.Page,
	})
}

// rarest picks the label whose runs to walk. It counts only far enough to tell the labels apart.
func (rs Runs) rarest(ctx context.Context, labels [][]byte) ([]byte, error) {
	if len(labels) == 1 {
		return labels[0], nil
	}
	for most := int64(100); ; most *= 10 {
		found, err := rs.Store.RarestLabel(ctx, most, labels)
		if err != nil || found.Runs < most || most == 10_000 {
			return found.Label, err
		}
	}
}

// find returns a page of the runs that pass every filter.
func (rs Runs) find(ctx context.Context, s search, q db.ListRunsParams) (rows []db.ListRunsRow, err error) {
	if !s.any() {
		return rs.Store.ListRuns(ctx, q)
	}
	ids, err := rs.searchIDs(ctx, s, q)
	if err != nil {
		return nil, err
	}
	found, err := rs.Store.SummarizeRuns(ctx, ids)
	for _, row := range found {
		rows = append(rows, db.ListRunsRow(row))
	}
	return rows, err
}

func (rs Runs) searchIDs(ctx context.Context, s search, q db.ListRunsParams) (ids []uuid.UUID, err error) {
	if s.inDoubt {
		return rs.Store.FindDoubted(ctx, db.FindDoubtedParams{
			Labels: s.labels, Workflows: q.Workflows, Statuses: q.Statuses,
			Since: q.Since, BeforeAt: q.BeforeAt, BeforeID: q.BeforeID, Page: q.Page,
		})
	}
	found, err := rs.Labelled(ctx, s.labels, q)
	for _, row := range found {
		ids = append(ids, row.RunID)
	}
	return ids, err
}

// labelsOf reads the labels of a page of runs from the index, which spares reading their snapshots.
func (rs Runs) labelsOf(ctx context.Context, runs []db.ListRunsRow) (map[uuid.UUID]map[string]string, error) {
	ids := make([]uuid.UUID, len(runs))
	for i, run := range runs {
		ids[i] = run.ID
	}
	rows, err := rs.Store.LabelsOf(ctx, ids)
	labels := map[uuid.UUID]map[string]string{}
	for _, row := range rows {
		if labels[row.RunID] == nil {
			labels[row.RunID] = map[string]string{}
		}
		name, text, _ := strings.Cut(string(row.Label), "=")
		labels[row.RunID][name] = text
	}
	return labels, err
}

// concurrency says where a run stands in its line. It is nil for a run that needs no slot.
func (rs Runs) concurrency(ctx context.Context, run *step.Run) (*api.Concurrency, error) {
	switch key := run.State.ConcurrencyKey(); {
	case key == "":
		return nil, nil
	case run.Status != api.StatusQueued:
		return &api.Concurrency{Key: key}, nil
	default:
		line, err := rs.LineOf(ctx, run)
		return &api.Concurrency{Key: key, Position: line.Waiting().Position(run.ID), Holders: line.Holders()}, err
	}
}
