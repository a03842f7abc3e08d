package assembly_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"jr2.local/machine"
	"jr2.local/machine/assembly"
	"jr2.local/machine/def"
	"jr2.local/machine/slot/gate"
	"jr2.local/machine/source"
	"jr2.local/machine/value"
)

func read(tb testing.TB, file string) []byte {
	tb.Helper()
	data, err := os.ReadFile("testdata/" + file)
	if err != nil {
		tb.Fatal(err)
	}
	return data
}

func buildShop(t *testing.T, resave func([]byte) []byte) *assembly.Assembly {
	t.Helper()
	src := assembly.Source{Secrets: []string{"PAY_TOKEN", "CHAT_PATH", "CHAT_PASSWORD"}, Files: map[string][]byte{}}
	for _, file := range []string{"workflows/order.yaml", "workflows/_pay.yaml"} {
		src.Files[file] = resave(read(t, "shop/"+file))
	}
	a, problems := assembly.Build(src)
	if len(problems) > 0 {
		t.Fatal(problems)
	}
	return a
}

func TestHashFollowsContentOnly(t *testing.T) {
	t.Parallel()
	a := buildShop(t, bytes.Clone)
	windows := buildShop(t, func(data []byte) []byte {
		return append([]byte("\uFEFF"), bytes.ReplaceAll(data, []byte("\n"), []byte("\r\n"))...)
	})
	changed := buildShop(t, func(data []byte) []byte { return bytes.ReplaceAll(data, []byte("1d"), []byte("2d")) })
	opened, err := assembly.Open(a.Bytes())
	if err != nil {
		t.Fatal(err)
	}
	if len(a.Hash()) != 12 || windows.Hash() != a.Hash() || opened.Hash() != a.Hash() || changed.Hash() == a.Hash() {
		t.Errorf("hashes: %s, with CRLF %s, opened %s, changed %s", a.Hash(), windows.Hash(), opened.Hash(), changed.Hash())
	}
}

func TestWhatAnAssemblyTellsItsHost(t *testing.T) {
	t.Parallel()
	a := buildShop(t, bytes.Clone)
	want := []assembly.Placement{
		{Workflow: "order", Slot: "announce", Origin: "https://chat.example:443", Secrets: []string{"CHAT_PASSWORD", "CHAT_PATH"}},
		{Workflow: "order", Slot: "_pay/charge", Origin: "https://pay.example:8443", Secrets: []string{"PAY_TOKEN"}},
	}
	if diff := cmp.Diff(want, a.Placements()); diff != "" || len(a.Workflows) != 1 {
		t.Errorf("%d Workflows, placements:\n%s", len(a.Workflows), diff)
	}
	m := a.Workflows["order"]
	if diff := cmp.Diff([]string{"approval", "control", "waiting"}, slices.Sorted(maps.Keys(gate.Names(m)))); diff != "" {
		t.Error(diff)
	}
	doc, _ := json.Marshal(def.Describe("order", m))
	for _, part := range []string{
		`{"id":"open.approval#1","source":"order.open.approval","targets":["expired"],"event":"after.1d","label":"after 1d","kind":"after"}`,
		`"invoke":[{"id":"charging","src":"charge","kind":"http","effect":"http"}]`,
	} {
		if !strings.Contains(string(doc), part) {
			t.Errorf("the MachineDoc lacks %s:\n%s", part, doc)
		}
	}
}

func TestAMachineDocListsSeatsAndWarnings(t *testing.T) {
	t.Parallel()
	const text = "{events: {go: {}}, initial: a, states: {a: {invoke: {src: gate}, on: {go: a}}, b: {}}}"
	a, _ := assembly.Build(assembly.Source{Files: map[string][]byte{"workflows/w.yaml": []byte(text)}})
	doc, _ := json.Marshal(def.Describe("w", a.Workflows["w"]))
	const want = `"seats":[{"id":"a","state":"w.a","kind":"gate","accepts":["go"]}],"warnings":["nothing leads to the state \"b\""]`
	if !strings.Contains(string(doc), want) {
		t.Errorf("the MachineDoc lacks %s:\n%s", want, doc)
	}
}

func TestOpenAppliesNoRuleOfTheChecker(t *testing.T) {
	t.Parallel()
	data := buildShop(t, bytes.Clone).Bytes()
	for old, now := range map[string]string{`"5s"`: `"5h"`, "'approved'": "1", "https://pay": "http://pay", "review.submitted": "review.gone"} {
		if !bytes.Contains(data, []byte(old)) {
			t.Fatalf("the Assembly lacks %s", old)
		}
		data = bytes.ReplaceAll(data, []byte(old), []byte(now))
	}
	if _, err := assembly.Open(data); err != nil {
		t.Error(err)
	}
}

func TestOpenRefusesWhatItCannotRun(t *testing.T) {
	t.Parallel()
	if _, err := assembly.Open([]byte(`{"files":[],"format":3}`)); !errors.Is(err, assembly.ErrNewerFormat) {
		t.Errorf("Open(format 3) error = %v", err)
	}
	for _, text := range []string{``, `{}`, `{"format":1,"files":{"a":[1]}}`, `{"format":1,"files":{"a":[1,1,"text"]}}`} {
		if _, err := assembly.Open([]byte(text)); err == nil {
			t.Errorf("Open(%s) gave no error", text)
		}
	}
}

// The files in testdata/format1 are data of the first release. Never write them again.
func TestARunOfTheFirstFormatStillFinishes(t *testing.T) {
	t.Parallel()
	a, err := assembly.Open(read(t, "format1/assembly.json"))
	if err != nil {
		t.Fatal(err)
	}
	s, err := machine.DecodeSnapshot(read(t, "format1/snapshot.json"))
	if err != nil {
		t.Fatal(err)
	}
	m, run, now := a.Workflows["order"], machine.Run{ID: "r1"}, time.Date(2030, 1, 1, 0, 0, 2, 0, time.UTC)
	if timers := s.Timers(); len(timers) != 1 || !timers[0].At.Equal(now) || len(gate.Open(m, run, s, now)) != 2 {
		t.Fatalf("timers = %v, Gates = %v", timers, gate.Open(m, run, s, now))
	}
	var bodies []string
	for ev := machine.Event(machine.Timeout{}); s.Status == machine.Active; {
		var work machine.Work
		if s, work, err = machine.Step(m, run, s, ev, now); err != nil {
			t.Fatal(err)
		}
		for _, inv := range work.Started {
			bodies = append(bodies, string(inv.Request.Body))
			ev = machine.Settle{ID: inv.ID, Output: map[string]any{"outcome": "response", "json": map[string]any{"id": int64(7)}}}
		}
	}
	if got, _ := value.Encode(s.Output); string(got) != `{"charge":7,"total":3.0}` {
		t.Errorf("the run ended %s with %s %s", s.Status, got, s.Fault)
	}
	if diff := cmp.Diff(strings.Split(strings.TrimSpace(string(read(t, "format1/requests.jsonl"))), "\n"), bodies); diff != "" {
		t.Error(diff)
	}
}

// Whatever a file holds, Build reports problems or gives data that opens and starts.
func FuzzBuild(f *testing.F) {
	f.Add(string(read(f, "shop/workflows/_pay.yaml")))
	f.Add(string(read(f, "shop/workflows/order.yaml")))
	f.Fuzz(buildsOrReports)
}

func buildsOrReports(t *testing.T, text string) {
	built, problems := assembly.Build(assembly.Source{
		Secrets:   []string{"PAY_TOKEN", "CHAT_PATH", "CHAT_PASSWORD"},
		Providers: []string{"local"}, Servers: []string{"everything"},
		Files: map[string][]byte{"workflows/w.yaml": []byte(text), "workflows/_pay.yaml": read(t, "shop/workflows/_pay.yaml")},
	})
	built.Placements()
	built.Agents()
	gate.Names(built.Workflows["w"])
	if problems.HasErrors() {
		return
	}
	a, err := assembly.Open(built.Bytes())
	if err != nil {
		t.Fatalf("%v in\n%s", err, text)
	}
	def.Describe("w", a.Workflows["w"])
	s, _, err := machine.Start(a.Workflows["w"], machine.Run{}, map[string]any{"repo": "r", "price": 1.0, "amount": 1.0}, time.Time{})
	if err == nil && strings.HasPrefix(s.Fault, "panic") {
		t.Fatalf("%s in\n%s", s.Fault, text)
	}
}

func TestNoMisplacedValueCrashesTheLoader(t *testing.T) {
	t.Parallel()
	for _, file := range []string{"shop/workflows/order", "shop/workflows/_pay", "desk/workflows/ticket"} {
		turn := 0
		var problems source.Problems
		root := source.Parse(file, read(t, file+".yaml"), &problems)
		var visit func(n *source.Node)
		visit = func(n *source.Node) {
			original := *n
			wrong := []source.Node{{}, {Scalar: "x"}, {Kind: source.List, Items: []*source.Node{{}}}, {Kind: source.Mapping}}
			*n, turn = wrong[turn%len(wrong)], turn+1
			buildsOrReports(t, value.JSON(root.Value()))
			*n = original
			for _, item := range n.Items {
				visit(item)
			}
			for _, entry := range n.Entries {
				visit(entry.Value)
			}
		}
		visit(root)
	}
}
