package source

import (
	"fmt"
	"slices"
	"strings"
)

const (
	maxListed   = 40  // candidates that a suggestion spells out
	maxNameSize = 100 // nobody mistypes a longer name
)

// Suggest words a suggestion for an unknown name: `did you mean "x"?` when a
// candidate is close, else a list of the candidates, or "" when there are none.
func Suggest(name string, candidates []string) string {
	if match, ok := Closest(name, candidates); ok {
		return fmt.Sprintf("did you mean %q?", match)
	}
	names := slices.Compact(slices.Sorted(slices.Values(candidates)))
	switch {
	case len(names) == 0:
		return ""
	case len(names) == 1:
		return "use " + names[0]
	case len(names) > maxListed:
		names = append(names[:maxListed], "...")
	}
	return "use one of " + strings.Join(names, ", ")
}

// Closest finds the candidate that name most likely misspells.
func Closest(name string, candidates []string) (match string, ok bool) {
	if len(name) > maxNameSize {
		return "", false
	}
	typed := []rune(strings.ToLower(name))
	best := min(max(len(typed)/3, 1), 3) + 1
	for _, candidate := range candidates {
		wanted := []rune(strings.ToLower(candidate))
		if max(len(wanted)-len(typed), len(typed)-len(wanted)) > best {
			continue
		}
		if d := distance(typed, wanted); d < best || ok && d == best && candidate < match {
			match, best, ok = candidate, d, true
		}
	}
	return match, ok
}

// distance counts the insertions, deletions, changes and swaps between a and b.
func distance(a, b []rune) int {
	older, above, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range a {
		older, above, row = above, row, older
		row[0] = i + 1
		for j := range b {
			change := above[j]
			if a[i] != b[j] {
				change++
			}
			row[j+1] = min(change, above[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
	}
	return row[len(b)]
}
