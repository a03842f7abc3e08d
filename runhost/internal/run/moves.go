package run

import (
	"context"
	"net/http"
	"slices"

	"jr2.local/kit/api"
	"jr2.local/machine/def"
	"jr2.local/runhost/internal/step"
	"jr2.local/runhost/internal/store/db"
)

// markAssemblies tells each step which Assembly it ran under.
func (rs Runs) markAssemblies(ctx context.Context, run *step.Run, steps []api.Step) error {
	moves, err := rs.Store.ListMoves(ctx, run.ID)
	for i := range steps {
		for len(moves) > 0 && moves[0].Seq <= steps[i].Seq {
			moves = moves[1:]
		}
		if steps[i].Assembly = run.Assembly; len(moves) > 0 {
			steps[i].Assembly = moves[0].Assembly
		}
	}
	return err
}

// machineUnder returns the run's Machine in an Assembly that it has run under. With no hash, that is its present one.
func (rs Runs) machineUnder(ctx context.Context, run *step.Run, hash string) (*def.Machine, error) {
	if hash == "" || hash == run.Assembly {
		return run.Machine, nil
	}
	moves, err := rs.Store.ListMoves(ctx, run.ID)
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(moves, func(move db.ListMovesRow) bool { return move.Assembly == hash }) {
		return nil, api.Errorf(http.StatusNotFound, "the run has never been under the Assembly %.64q", hash)
	}
	left, err := rs.Catalog.Get(ctx, hash)
	if err != nil {
		return nil, err
	}
	return left.Workflow(run.Workflow)
}
