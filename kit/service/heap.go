package service

// ballast is never touched, so it takes no memory itself. The collector counts it as live, and so
// does not run dozens of times a second in a service whose own live heap is a few megabytes.
var ballast []byte //nolint:unused // Being held is its job.

func relaxCollector() { ballast = make([]byte, 12<<20) }
