package kind

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"jr2.local/kit/secret"
)

// maxDepth leaves room for the output and its event within the nesting that a run can hold.
const maxDepth = 60

// ReadJSON returns the scrubbed value of text, if that is JSON that a run can hold. It scrubs the
// value and not the text, where a replacement could break the syntax.
func ReadJSON(text string, scrubber *secret.Scrubber) (any, bool) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	var value any
	if decoder.Decode(&value) != nil || strings.Trim(text[decoder.InputOffset():], " \t\r\n") != "" {
		return nil, false
	}
	return scrubValue(value, scrubber, maxDepth)
}

func scrubValue(value any, scrubber *secret.Scrubber, depth int) (_ any, ok bool) {
	switch value := value.(type) {
	case string:
		return scrubber.Scrub(value), true
	case json.Number:
		if scrubbed := scrubber.Scrub(value.String()); scrubbed != value.String() {
			return scrubbed, true
		}
		return value, fits(value)
	case []any:
		for i, item := range value {
			if value[i], ok = scrubValue(item, scrubber, depth-1); !ok {
				return nil, false
			}
		}
		return value, depth > 0
	case map[string]any:
		scrubbed := make(map[string]any, len(value))
		for _, key := range slices.Sorted(maps.Keys(value)) { // Two keys may become one.
			if scrubbed[scrubber.Scrub(key)], ok = scrubValue(value[key], scrubber, depth-1); !ok {
				return nil, false
			}
		}
		return scrubbed, depth > 0
	}
	return value, true
}

// fits reports whether a run can hold n. It never rounds an integer to a float.
func fits(n json.Number) bool {
	_, err := n.Int64()
	if strings.ContainsAny(n.String(), ".eE") {
		_, err = n.Float64()
	}
	return err == nil
}
