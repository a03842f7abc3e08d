package api

// Purge is the body of POST /runs/{run}/purge.
type Purge struct {
	// DryRun asks what would happen, and changes nothing.
	DryRun bool `json:"dryRun,omitempty"`
}

// PurgeByLabel is the body of POST /runs/purge. The labels are no part of the URL, which proxies log.
type PurgeByLabel struct {
	Purge
	// Labels holds filters of the form name=value, which a run must all pass.
	Labels []string `json:"labels"`
}

// Purged says what became of one run, or of a page of them. Next is the cursor of the following page.
type Purged struct {
	DryRun bool `json:"dryRun"`
	// Purged lists the runs that were erased, or would be, and Live those that were left.
	Purged []string `json:"purged"`
	Live   []string `json:"live"`
	// KeptDeliveries counts deliveries that a live run may still take. Each is erased once none may.
	KeptDeliveries int64  `json:"keptDeliveries"`
	Next           string `json:"next,omitempty"`
}
