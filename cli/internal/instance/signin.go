package instance

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"jr2.local/kit/caller"
	"jr2.local/kit/config"
	"jr2.local/machine/source"
)

func (r *reader) readIssuers(node *source.Node) {
	for _, item := range r.List(node) {
		fields := r.Fields(item, "issuer", "audience", "jwks", "claims", "groups", "login")
		r.Require(item, fields, "issuer", "audience")
		claims := r.Fields(fields["claims"], "name", "shown", "groups")
		entry := config.Issuer{
			Issuer: r.readIssuerURL(fields["issuer"]), Audience: r.readFilled(fields["audience"]), JWKS: r.readSecureURL(fields["jwks"]),
			Claims: config.Claims{Name: r.readFilled(claims["name"]), Shown: r.readFilled(claims["shown"]), Groups: r.readFilled(claims["groups"])},
			Groups: r.readGroups(fields["groups"]), Login: r.Bool(fields["login"]),
		}
		if entry.Issuer == "" {
			continue
		}
		for _, earlier := range r.config.Issuers {
			switch {
			case earlier.Issuer != entry.Issuer:
			case earlier.Audience == entry.Audience:
				r.Add(item.Pos, "an earlier entry has this issuer and audience", "join the two entries")
			case earlier.JWKS != entry.JWKS:
				r.Add(item.Pos, "an earlier entry of this issuer has another jwks", "give both the same, since an issuer has one set of keys")
			case earlier.Claims.Name != entry.Claims.Name:
				r.Add(item.Pos, "an earlier entry of this issuer has another claims.name", "give both the same, or two Callers could get one name")
			}
		}
		r.config.Issuers = append(r.config.Issuers, entry)
	}
}

// readFilled reads a string that may not be empty.
func (r *reader) readFilled(node *source.Node) string {
	text, ok := r.Text(node)
	if ok && strings.TrimSpace(text) == "" {
		r.Add(node.Pos, "this is empty", "give it a value")
	}
	return text
}

func (r *reader) readSecureURL(node *source.Node) string {
	text, ok := r.Text(node)
	if !ok {
		return ""
	}
	switch u, err := url.Parse(text); {
	case err != nil || !config.Secure(u) || strings.Contains(text, " "):
		r.Add(node.Pos, fmt.Sprintf("%.80q is not an https URL", text), "write https://…; http is taken only on loopback")
	case u.User != nil:
		r.Add(node.Pos, "this URL holds a user name or a password", "remove it; an issuer's keys are public")
	}
	return text
}

func (r *reader) readIssuerURL(node *source.Node) string {
	text := r.readSecureURL(node)
	if base, _, found := strings.Cut(text, "/.well-known/"); found || strings.ContainsAny(text, "?#") {
		base, _, _ = strings.Cut(strings.ReplaceAll(base, "#", "?"), "?")
		r.Add(node.Pos, fmt.Sprintf("%.80q is not an issuer", text), "write the iss claim of its tokens, as in "+base)
	}
	return text
}

func (r *reader) readGroups(node *source.Node) map[string]caller.May {
	groups := map[string]caller.May{}
	for _, entry := range r.Entries(node) {
		groups[entry.Key] = r.readMay(entry.Value)
	}
	return groups
}

// readPeople comes after the issuers and the Hooks, which its ids refer to.
func (r *reader) readPeople(node *source.Node) {
	people := map[string]caller.Person{}
	for _, entry := range r.Entries(node) {
		// A JWT that no entry names is the person <issuer>:<sub>, so no entry may look like one.
		if strings.TrimSpace(entry.Key) == "" || strings.Contains(entry.Key, ":") {
			r.Add(entry.Pos, fmt.Sprintf("%.80q cannot be a person's name", entry.Key), "write a name with no colon, and list ids under ids")
		}
		fields := r.Fields(entry.Value, "ids", "groups")
		r.Require(entry.Value, fields, "ids")
		person := caller.Person{Name: entry.Key, Groups: r.Texts(fields["groups"])}
		for _, item := range r.List(fields["ids"]) {
			id, ok := r.Text(item)
			if !ok {
				continue
			}
			if other, taken := people[id]; taken && other.Name != person.Name {
				r.Add(item.Pos, fmt.Sprintf("the id %.120q is also %s's", id, other.Name), "list it under one person")
			}
			r.checkID(item.Pos, id)
			people[id] = person
		}
	}
	r.config.Directory.People = people
}

func (r *reader) checkID(at source.Position, id string) {
	var prefixes []string
	for _, entry := range r.config.Issuers {
		prefixes = append(prefixes, entry.Issuer+":")
	}
	for hook := range maps.Values(r.config.Hooks) {
		prefixes = append(prefixes, hook.Kind.Text+":")
	}
	if slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(id, prefix) && id != prefix }) {
		return
	}
	suggestion := "write <issuer>:<sub> or <hook kind>:<id>"
	if slices.Sort(prefixes); len(prefixes) > 0 {
		suggestion += ", starting with one of " + strings.Join(slices.Compact(prefixes), " ")
	}
	r.Warn(at, fmt.Sprintf("the id %.120q fits no declared issuer or Hook kind, so it names nobody", id), suggestion)
}
