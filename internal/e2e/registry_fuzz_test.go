package e2e_test

import (
	"bytes"
	"encoding/json"
	"net/url"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/testkit/worldtest"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// FuzzRegistryBodies gives one body to every route of the registry. The provider has no callback_networks,
// so a callback is parsed and refused, and no input has the manager look up or dial anything.
func FuzzRegistryBodies(f *testing.F) {
	for _, seed := range []string{
		``, `null`, `[]`, "\uFEFF{}", `{"priority":"1"}`, `{"timeout":0}`, `{"region":"\u0000"}`, "{\"payload\":\"\xff\"}",
		`{"address":"127.0.0.1:7777","priority":0}`,
		`{"address":"[::ffff:127.0.0.1]:01","priority":2147483647,"timeout":3600,"region":"eu","unknown":1}`,
		`{"address":"[::1]:7777","priority":1,"attributes":{"a":"\ud800","b":"","c":"'\"<"},"ports":{"game":1,"voice":65535}}`,
		`{"address":"127.0.0.1:7777","priority":2147483648,"attributes":{"\u0000":"x"}}`,
		`{"address":"127.0.0.1:7777","priority":0,"callback":{"url":"127.0.0.1:1/allocate?a=%zz","token":"t"}}`,
	} {
		f.Add([]byte(seed))
	}
	w := newFuzzWorld(f, "", worldtest.Providers(), worldtest.Config(func(c *config.Config) {
		c.Providers = []config.Provider{{Name: "pool", Kind: config.KindRegistry}}
	}))
	f.Fuzz(func(t *testing.T, body []byte) {
		w.begin(t)
		admin := w.Token(auth.Admin, "admin")
		waiting := func() int { return w.Count(`SELECT count(*) FROM registry_servers`) }
		accepted(t, w.Do("POST", "/registry/servers/127.0.0.1:7777/keepalive", admin, body), wire.Invalid, wire.TooLarge, wire.NotFound)
		require.False(t, accepted(t, w.Do("POST", "/registry/allocate", admin, body), wire.Invalid, wire.TooLarge, wire.NoCapacity))
		r := w.Do("POST", "/registry/servers/", admin, body)
		if !accepted(t, r, wire.Invalid, wire.TooLarge) {
			require.Zero(t, waiting())
			return
		}

		// What was registered is listed, can be renewed under the address that it was told, and is found by its own attributes.
		var sent wire.Registration
		var registered wire.Registered
		var allocated wire.Allocated
		require.NoError(t, json.Unmarshal(bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\uFEFF"))), &sent))
		require.Nil(t, sent.Callback)
		require.NoError(t, json.Unmarshal(r.Body, &registered))
		accepted(t, w.Do("POST", "/registry/servers/"+url.PathEscape(registered.Address)+"/keepalive", admin, `{"timeout":3600}`), wire.NotFound)
		listed := w.Do("GET", "/v1/registry/servers", admin, nil)
		accepted(t, listed)
		r = w.Do("POST", "/registry/allocate", admin, wire.Allocate{Region: sent.Region, Attributes: sent.Attributes})
		if registered.Timeout < int(worldtest.Timeout.Seconds()) && r.Problem().Code == wire.NoCapacity { // it may have expired
			accepted(t, w.Do("DELETE", "/registry/servers/"+url.PathEscape(registered.Address), admin, nil))
			return
		}
		accepted(t, r)
		require.Contains(t, string(listed.Body), registered.Address)
		require.NoError(t, json.Unmarshal(r.Body, &allocated))
		require.Equal(t, registered.Address, allocated.Address)
		for name, port := range sent.Ports {
			require.Equal(t, port, allocated.Ports[name])
		}
		require.Zero(t, waiting())
	})
}
