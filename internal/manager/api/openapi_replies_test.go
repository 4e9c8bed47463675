package api_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

func TestOpenAPIDescribesRepliesTruly(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	served := s.do("", "GET /openapi.json", nil).is(200)
	paths := as[struct {
		Paths map[string]map[string]struct {
			Responses map[string]struct{ Content object }
		}
	}](served).Paths
	for _, path := range []string{"/v1/containers/{id}/log", "/v1/hosts/{name}/log"} {
		responses := paths[path]["get"].Responses
		require.Equal(t, []string{"text/plain"}, slices.Collect(maps.Keys(responses["200"].Content)))
		require.Contains(t, responses["default"].Content, "application/problem+json")
	}

	document, err := jsonschema.UnmarshalJSON(strings.NewReader(served.text))
	require.NoError(t, err)
	compiler := jsonschema.NewCompiler()
	require.NoError(t, compiler.AddResource("urn:openapi", document))
	validate := func(at string, value object) error {
		schema, err := compiler.Compile("urn:openapi#/paths/" + at + "/content/application~1json/schema")
		require.NoError(t, err)
		return schema.Validate(value)
	}
	page := as[object](s.do("", "GET /v1/proxies", nil))
	page["later"], page["items"].([]any)[0].(object)["later"] = true, true
	require.NoError(t, validate("~1v1~1proxies/get/responses/200", page))
	require.ErrorContains(t, validate("~1v1~1proxies/post/requestBody", object{"name": "A", "profile": "open", "pasword": "x"}), "pasword")

	// A blueprint is both a request and a reply.
	mistyped := object{"revision": 1, "rules": []object{{"build": "game", "wram": 1}}}
	require.Contains(t, s.do(s.admin, "PUT /v1/blueprint", mistyped).refused(422, wire.Invalid), "wram: unexpected property")
}
