package render

import "testing"

func TestALabelHoldsNoMarkdown(t *testing.T) {
	for text, want := range map[string]string{
		"host == 'www.example.com'": "host == '#119;#119;#119;#46;example.com'",
		"https://a *b* _c_ d_e":     "https#58;//a #42;b#42; #95;c#95; d_e",
	} {
		if got := mermaidText(text); got != want {
			t.Errorf("%s became %s, want %s", text, got, want)
		}
	}
}
