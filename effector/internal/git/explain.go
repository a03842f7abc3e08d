package git

import (
	"errors"
	"regexp"
	"strings"
	"unicode"

	"jr2.local/kit/secret"
)

const (
	maxReason = 1 << 10
	maxDetail = 4 << 10
)

// chatter matches the lines that name no cause.
var chatter = regexp.MustCompile(`^(hint:|To |remote:$|@|$)`)

// Explain words an error in one line, and gives what the program said as the detail. Both are
// scrubbed and bounded.
func Explain(err error, scrubber *secret.Scrubber) (reason, detail string) {
	reason = err.Error()
	if failure, ok := errors.AsType[*Failure](err); ok {
		detail, _ = scrubber.Bound(failure.Words, maxDetail)
		detail = strings.TrimSpace(strings.Map(printable, detail))
		// ssh and a remote's hooks speak first, and git's own last words name no cause.
		for line := range strings.Lines(detail) {
			if line = strings.TrimSpace(line); !chatter.MatchString(line) {
				reason = strings.TrimSuffix(reason, failure.Error()) + line
				break
			}
		}
	}
	reason, _ = scrubber.Bound(reason, maxReason)
	// Dropping a character may have joined the halves of a secret.
	return reason, scrubber.Scrub(detail)
}

func printable(r rune) rune {
	if unicode.IsControl(r) && r != '\n' && r != '\t' {
		return -1
	}
	return r
}
