package run

import (
	"strings"
	"testing"
	"unicode/utf8"

	"jr2.local/machine/def"
)

// A filter is taken, unchanged, exactly if a run could have that label. No refusal quotes it.
func FuzzLabels(f *testing.F) {
	f.Add("pr", "a=b")
	f.Add("a b", "")
	_, refusal := ParseLabels([]string{""})
	f.Fuzz(func(t *testing.T, name, text string) {
		if strings.Contains(name, "=") {
			return
		}
		possible := def.LabelName.MatchString(name) && text != "" && utf8.RuneCountInString(text) <= def.MaxLabelText
		switch labels, err := ParseLabels([]string{name + "=" + text}); {
		case (err == nil) != possible:
			t.Fatalf("%q=%q gave %v", name, text, err)
		case err == nil && (len(labels) != 1 || string(labels[0]) != name+"="+text):
			t.Fatalf("%q=%q became %q", name, text, labels)
		case err != nil && err.Error() != refusal.Error():
			t.Fatalf("the refusal depends on the filter: %v", err)
		}
	})
}
