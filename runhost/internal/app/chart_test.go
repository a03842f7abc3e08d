package app_test

import (
	"os"
	"strings"
	"testing"

	"jr2.local/kit/api"
	"jr2.local/kit/caller"
)

func TestOneShotFileAndRuntimeCharts(t *testing.T) {
	in := newInstance(t)
	c := in.replica().family("")
	file, _ := os.ReadFile("testdata/family/wrap/ask.chart.json")
	mine, bad := strings.Replace(string(file), "asked", "mine", 1), strings.Replace(string(file), `"gate"`, `"fail"`, 1)
	put := func(name, chart string) reply { return c.do("PUT", api.PutChart.URL("wrap", name), chart) }

	c.get(api.GetChartSchema.URL("wrap")).is(200, `"const":"gate"`).lacks(`"const":"fail"`)
	c.tryStart("wrap", `{"chart":`+bad+`}`).is(422, "is not lent")
	put("mine", bad).is(422, "is not lent")
	put("ask", mine).is(409)
	put("mine", string(file)).is(201)
	before := c.start("wrap/mine", "")
	put("mine", mine).is(200)
	c.get("/workflows").is(200, `"name":"wrap/ask","origin":"file"`, `"name":"wrap/mine","origin":"runtime"`)

	for run, want := range map[string]string{
		c.start("wrap", `{"chart":`+mine+`}`): "mine", c.start("wrap/ask", ""): "asked", before: "asked",
		decode[api.Started](c.do("POST", api.StartChart.URL("wrap", "mine"), "").is(201)).RunID: "mine",
	} {
		c.finish(run, "running.asking")
		c.ended(run).is(200, `"output":"`+want+`"`)
	}

	c.family("", "size: 999", "size: 200")
	put("mine", strings.Replace(mine, "mine", strings.Repeat("x", 99), 1)).is(422, "ceiling size")
	c.family("")
	put("mine", strings.Replace(mine, "mine", strings.Repeat("x", 99), 1)).is(200)
	c.family("", "size: 999", "size: 200")
	c.tryStart("wrap/mine", "").is(409, "unrunnable")
	c.do("DELETE", api.DeleteChart.URL("wrap", "mine"), "").is(204)
	c.tryStart("wrap/mine", "").is(404)
	c.get("/audit?act=chart").is(200, `"workflow":"wrap/mine"`, `"refused":true`)
}

func TestAScopeForANamedChartOpensNoOther(t *testing.T) {
	c := newInstance(t).replica().family("")
	const chart = `{"initial":"a","states":{"a":{}}}`
	c.do("PUT", api.PutChart.URL("wrap", "other"), chart).is(201)
	narrow := c.as("narrow", caller.May{caller.Start: only("wrap/ask"), caller.Read: only("wrap/ask")})
	wide := c.as("wide", caller.May{caller.Start: only("wrap"), caller.Read: only("wrap")})

	own, other := narrow.start("wrap/ask", ""), wide.start("wrap/other", "")
	narrow.tryStart("wrap/ask", `{"chart":`+chart+`}`).is(400)
	narrow.tryStart("wrap", `{"chart":`+chart+`}`).is(403)
	narrow.tryStart("wrap/other", "").is(403)
	narrow.do("POST", api.StartChart.URL("wrap", "other"), "").is(403)
	narrow.show(other).is(403)
	narrow.get("/runs").is(200, own).lacks(other)
	narrow.get("/workflows").is(200, "wrap/ask").lacks("wrap/other")
	wide.get("/runs?workflow=wrap").is(200, own, other)
	c.get("/gates?workflow=wrap").is(200, own)
	c.family("", "size: 999", "size: 998").do("POST", api.MigrateRuns.URL("wrap"), "").is(200, `"migrated":2`)
	wide.get("/audit").is(200, own, other)
	wide.do("PUT", api.PutChart.URL("wrap", "other"), chart).is(403)
}
