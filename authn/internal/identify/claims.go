package identify

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// maxText bounds a name or a group, in characters. GitHub's sub holds a repository and a branch.
const maxText = 512

// claims is a JWT's payload.
type claims map[string]any

// readClaims returns no claim for a payload that is no JSON object.
func readClaims(payload []byte) (c claims) {
	decoder := json.NewDecoder(bytes.NewReader(payload))
	decoder.UseNumber() // A numeric id keeps its digits.
	if decoder.Decode(&c) != nil {
		return nil
	}
	return c
}

// find returns the claim of that very name, or else the one at that path. A step of the path may hold
// dots itself, as in kubernetes.io.namespace.
func (c claims) find(name string) any {
	if value, ok := c[name]; ok {
		return value
	}
	for i := len(name) - 1; i > 0; i-- {
		if inner, ok := c[name[:i]].(map[string]any); ok && name[i] == '.' {
			if value := claims(inner).find(name[i+1:]); value != nil {
				return value
			}
		}
	}
	return nil
}

// text returns a string or a number that is fit to store and to show, and else "".
func text(value any) string {
	if number, ok := value.(json.Number); ok {
		value = number.String()
	}
	s, _ := value.(string)
	// The replacement character stands for any bad byte, so two names could become one.
	if utf8.RuneCountInString(s) > maxText || strings.ContainsFunc(s, func(r rune) bool { return !unicode.IsGraphic(r) || r == utf8.RuneError }) {
		return ""
	}
	return s
}

// texts reads a list, or one value in place of a list, as a sorted set.
func texts(value any) (all []string) {
	list, ok := value.([]any)
	if !ok {
		list = []any{value}
	}
	for _, item := range list {
		if s := text(item); s != "" {
			all = append(all, s)
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// time reads a claim that is seconds since 1970.
func (c claims) time(name string) (time.Time, bool) {
	const lastSecond = 253402300799 // Of the year 9999, where JSON's times end.
	number, _ := c[name].(json.Number)
	seconds, err := number.Float64()
	return time.Unix(int64(min(max(seconds, 0), lastSecond)), 0).UTC(), err == nil
}

// checkTimes returns the expiry of a JWT that is valid now.
func (c claims) checkTimes(now time.Time) (time.Time, error) {
	expiry, ok := c.time("exp")
	if !ok || !now.Add(-skew).Before(expiry) {
		return expiry, errors.New("the JWT has expired, or has no exp")
	}
	if start, ok := c.time("nbf"); c["nbf"] != nil && (!ok || now.Add(skew).Before(start)) {
		return expiry, errors.New("the JWT is not valid yet")
	}
	return expiry, nil
}

func (c claims) whyNoScope(claim string) string {
	switch {
	case c.find(claim) != nil:
		return fmt.Sprintf("no value of the token's %q claim has a scope in its issuer's groups in jr2.yaml", claim)
	case c.find("_claim_names."+claim) != nil || claim == "groups" && c["hasgroups"] != nil:
		return fmt.Sprintf("the issuer left the %q claim out because you are in too many groups (group overage); "+
			"have it send only the groups assigned to this application, or use app roles", claim)
	default:
		return fmt.Sprintf("the token has no %q claim; have the issuer send it, or name another under claims.groups in jr2.yaml", claim)
	}
}
