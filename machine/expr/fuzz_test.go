package expr_test

import (
	"testing"

	"jr2.local/machine/expr"
	"jr2.local/machine/source"
	"jr2.local/machine/value"
)

// Filling in vars changes no file, and leaves what the placeholders would have given when they ran.
func FuzzVars(f *testing.F) {
	const declared = `{url: "https://a", n: 3, regions: [eu, us], db: {host: x}, odd: "{{ vars.n }} }} '"}`
	for _, seed := range []string{
		"{{ vars.url }}/query", "{{ vars.odd }}", "{{ vars.odd }}{{ input.n }}", "{{ vars }}", "{{ vars.db[?'no'] }}", "{{ vars.n / 0 }}",
		"{{ vars.regions.map(vars, vars + '}}') }}", "{{ '{{' }} vars.n }}", "{{ vars.", "{{ vars['n'] < input.n }}",
	} {
		f.Add(declared, seed)
	}
	f.Fuzz(func(t *testing.T, declared, text string) {
		var problems source.Problems
		root := source.Parse("jr2.yaml", []byte(declared), &problems)
		if problems.CheckVars(root); problems.HasErrors() {
			return
		}
		vars := source.NewVars(root)
		written := &source.Node{Scalar: text, Vars: vars}
		file := &source.Node{Kind: source.Mapping, Entries: []source.Entry{{Key: "field", Value: written}}}
		filled := expr.Resolve(file, vars, &problems)
		if file.Get("field") != written || written.Scalar != text || written.FromVars() {
			t.Fatal("the file has changed")
		}
		late, early := expr.CompileTemplate(file, &problems), expr.CompileTemplate(filled, &problems)
		if problems.HasErrors() {
			return
		}
		input := expr.Map{"input": map[string]any{"n": int64(2)}}
		want, wantErr := late.Eval(input)
		if got, err := early.Eval(input); (err == nil) != (wantErr == nil) || !value.Equal(got, want) {
			t.Fatalf("got %s %v, want %s %v", value.JSON(got), err, value.JSON(want), wantErr)
		}
	})
}
