package identify

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"jr2.local/kit/config"
)

func TestClocksMayDifferByThirtySeconds(t *testing.T) {
	for payload, valid := range map[string]bool{
		`{"exp":971}`: true, `{"exp":970}`: false, `{"exp":971.5}`: true, `{"exp":"2000"}`: false, `{"exp":1e300}`: true, `[]`: false,
		`{"exp":2000,"nbf":1030}`: true, `{"exp":2000,"nbf":1031}`: false, `{"exp":2000,"nbf":"soon"}`: false,
	} {
		if _, err := readClaims([]byte(payload)).checkTimes(time.Unix(1000, 0)); (err == nil) != valid {
			t.Errorf("%s: %v, want valid = %v", payload, err, valid)
		}
	}
}

func TestAClaimIsFoundByItsNameAndThenByItsPath(t *testing.T) {
	c := readClaims([]byte(`{"a.b":"name","a":{"b":"path","c":{"d.e":["y","x"]}},"k.io":{"ns":"ci"},"id":12345678901234567890}`))
	for name, want := range map[string][]string{
		"a.b": {"name"}, "a.c.d.e": {"x", "y"}, "k.io.ns": {"ci"}, "id": {"12345678901234567890"}, "a": nil, "a.": nil, "a.b.c": nil, "axb": nil,
	} {
		if got := texts(c.find(name)); !slices.Equal(got, want) {
			t.Errorf("%s is %q, want %q", name, got, want)
		}
	}
}

func TestASubCannotSpellAnotherIssuersID(t *testing.T) {
	j := jwts{entries: []config.Issuer{{Issuer: "https://a"}, {Issuer: "https://a:8443"}}}
	_, first := j.recognize(j.entries[0], claims{"sub": "8443:x"})
	c, second := j.recognize(j.entries[1], claims{"sub": "x"})
	if got := fmt.Sprint(first, second, c.Person); got != "unauthorized <nil>https://a:8443:x" {
		t.Errorf("got %s", got)
	}
}
