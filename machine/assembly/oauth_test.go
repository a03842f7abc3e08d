package assembly_test

import (
	"strings"
	"testing"
)

func TestMistakesInAnOAuth2Client(t *testing.T) {
	t.Parallel()
	const sound = post + "auth: {oauth2: {tokenUrl: 'https://id.example/t', clientId: robot, clientSecret: TOKEN, scopes: [read]}}}"
	if problems := check(sound); problems.HasErrors() {
		t.Fatal(problems)
	}
	for _, tc := range [][3]string{
		{"https://id", "http://id", "the client secret would cross the network in clear text"},
		{"https://h", "http://h", "a secret would cross the network in clear text"},
		{"https://id", "https://me:pw@id", "tokenUrl holds a credential"},
		{"https://id", "id", "tokenUrl is not an http or https URL"},
		{"/t'", "/{{ input.t }}'", "an expression cannot stand here"},
		{"clientId: robot, ", "", `the key "clientId" is missing`},
		{"robot", "''", "clientId is empty"},
		{"TOKEN", "TOKN", `did you mean "TOKEN"?`},
		{"TOKEN", "{secret: TOKEN}", "write clientSecret: NAME"},
		{"[read]", "[read write]", `"read write" cannot be a scope`},
		{"scopes", "scope", `did you mean "scopes"?`},
		{"scopes", "clientAuth: heder, scopes", `did you mean "header"?`},
		{"scopes", "resource: 'https://a#b', scopes", "resource cannot hold"},
		{"auth: {", "auth: {bearer: TOKEN, ", "auth has more than one"},
		{"auth: {", "headers: {Authorization: x}, auth: {", "the header authorization is already set"},
	} {
		if problems := check(strings.Replace(sound, tc[0], tc[1], 1)); len(problems) != 1 || !strings.Contains(problems.String(), tc[2]) {
			t.Errorf("with %s for %s: got %s, want only %s", tc[1], tc[0], problems, tc[2])
		}
	}
}
