package caller

import "slices"

// Directory joins the ids that one person has at different services, and gives groups their scopes.
type Directory struct {
	// People is by id: "<issuer>:<sub>" for a JWT, and "<kind>:<onBehalfOf>" for a Hook.
	People map[string]Person `json:"people,omitempty"`
	Groups map[string]May    `json:"groups,omitempty"`
}

// Person is an entry of callers.people.
type Person struct {
	Name   string   `json:"name"`
	Groups []string `json:"groups,omitempty"`
}

// Recognize names in r the person who has a verified id, adds their groups to r's, and returns what
// those groups may do. For an id that no entry has, r stays as it is and nothing is opened.
func (d Directory) Recognize(r *Record, id string) May {
	may := May{}
	person, ok := d.People[id]
	if !ok {
		return may
	}
	r.Person = person.Name
	r.Groups = slices.Compact(slices.Sorted(slices.Values(slices.Concat(r.Groups, person.Groups))))
	for _, group := range person.Groups {
		may.Add(d.Groups[group])
	}
	return may
}
