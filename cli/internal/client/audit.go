package client

import (
	"bytes"
	"cmp"
	"context"
	"iter"

	"jr2.local/kit/api"
)

// exportPage is the most entries that an Instance gives at once.
const exportPage = 1000

// Audit reads one page of the audit log.
func (c *Client) Audit(ctx context.Context, f Filter) (Reply[api.AuditLog], error) {
	return call[api.AuditLog](ctx, c, request{route: api.ListAudit, query: f.query()})
}

// ExportAudit yields every matching entry as the pieces of one file, in the format jsonl or csv.
// f.Limit is the size of a page, of which it holds one at a time.
func (c *Client) ExportAudit(ctx context.Context, f Filter, format string) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		f.Limit = cmp.Or(f.Limit, exportPage)
		for first := true; first || f.Cursor != ""; first = false {
			query := f.query()
			query.Set("format", format)
			page, header, err := c.fetch(ctx, request{route: api.ListAudit, query: query})
			if format == "csv" && !first {
				_, page, _ = bytes.Cut(page, []byte("\n")) // Each page has the header row.
			}
			if !yield(page, err) || err != nil {
				return
			}
			f.Cursor = header.Get(api.HeaderNext)
		}
	}
}
