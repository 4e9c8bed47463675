package api_test

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheReferenceDescribesEveryFieldAndListsRefusals(t *testing.T) {
	t.Parallel()
	type field struct{ Description string }
	spec := as[struct {
		Components struct {
			Schemas map[string]struct{ Properties map[string]field }
		}
		Paths map[string]map[string]struct {
			Codes map[string]int `json:"x-codes"`
		}
	}](newSite(t).do("", "GET /openapi.json", nil))
	require.NotEmpty(t, spec.Components.Schemas["Joined"].Properties)
	var bare []string
	for name, schema := range spec.Components.Schemas {
		for key, f := range schema.Properties {
			if f.Description == "" {
				bare = append(bare, name+"."+key)
			}
		}
	}
	require.Empty(t, bare, "give each a doc tag")
	require.Subset(t, spec.Paths["/v1/proxies/{proxy}/join"]["post"].Codes,
		map[string]int{"wrong_password": 403, "maintenance": 409, "proxy_ended": 410})
}
