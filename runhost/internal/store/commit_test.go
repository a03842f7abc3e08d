package store

import (
	"errors"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
)

// A second send could only conflict with the first, and so pass for proof that nothing was written.
func TestAGroupThatAShutdownEndsIsInDoubtAndNotSentAgain(t *testing.T) {
	s := &Store{} // It has no pool to send on.
	s.commits.Seats, s.commits.Drive = groupLength, func(group []*pending) {
		group[0].result = sent{changes: 2, err: &pgconn.PgError{SeverityUnlocalized: "FATAL", Code: "57P01"}}
	}
	if err := s.Commit(t.Context(), Change{}); !errors.Is(err, ErrDoubt) {
		t.Errorf("Commit() error = %v, want ErrDoubt", err)
	}
}
