package app_test

import (
	"strings"
	"testing"

	"jr2.local/kit/api"
	"jr2.local/kit/servicetest"
	"jr2.local/kit/wire"
	"jr2.local/machine/assembly"
)

func TestADatabaseBelongsToOneEnvironment(t *testing.T) {
	c := newInstance(t).published()
	publish := func(environment string) error {
		built, _ := assembly.Build(assembly.Source{Environment: environment})
		_, err := wire.Call(t.Context(), servicetest.Client(api.Converge, c.InternalAddress()), api.Publish,
			api.Publication{Hash: built.Hash(), KitVersion: "test", Assembly: built.Bytes()})
		return err
	}
	if err := publish("production"); err != nil {
		t.Fatal(err)
	}
	for _, other := range []string{"staging", ""} {
		if err := publish(other); err == nil || !strings.Contains(err.Error(), "belongs to the environment production") {
			t.Errorf("publishing %q gave %v", other, err)
		}
	}
	if got := decode[api.Assemblies](c.get("/assembly").is(200)).Current.Environment; got != "production" {
		t.Errorf("the current environment is %q", got)
	}
	if entry := c.audit("act=publish")[1]; entry.Environment != "production" || entry.Refused {
		t.Errorf("the second publish is on record as %+v", entry)
	}
}
