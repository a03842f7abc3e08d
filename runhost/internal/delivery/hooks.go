package delivery

import (
	"maps"
	"slices"

	"jr2.local/kit/api"
	"jr2.local/kit/service"
)

func (d Door) listHooks(*service.Request) ([]api.HookEntry, error) {
	settings, hooks := d.Settings.Get(), []api.HookEntry{}
	for _, name := range slices.Sorted(maps.Keys(settings.Hooks)) {
		hooks = append(hooks, api.HookEntry{Name: name, Kind: settings.Hooks[name].Kind, URL: settings.URL + api.PostDelivery.URL(name)})
	}
	return hooks, nil
}
