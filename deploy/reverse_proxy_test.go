package deploy_test

import (
	"fmt"
	"net"
	"net/http"
	"path/filepath"
	"testing"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/examples"
	"github.com/worldtree/worldtree/internal/testkit/worldtest"
)

func TestTheSitesOwnSocketOpensBehindNginx(t *testing.T) {
	t.Parallel()
	program(t, "nginx", "/usr/sbin/nginx")
	w, g := worldtest.New(t, string(examples.Worlds)), newNginx(t)
	_, port, err := net.SplitHostPort(g.address)
	require.NoError(t, err)
	var locations string
	for prefix, host := range map[string]string{"bare": "$host", "whole": "$http_host", "default": "$host:443"} {
		locations += fmt.Sprintf(`location /%s/ { proxy_pass %s/; proxy_http_version 1.1; proxy_set_header Host %s;
			proxy_set_header Upgrade $http_upgrade; proxy_set_header Connection upgrade; }`, prefix, w.URL, host)
	}
	g.write(t, "nginx.conf", fmt.Sprintf(`pid nginx.pid; events {} http { access_log off;
		client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t; uwsgi_temp_path t; scgi_temp_path t;
		server { listen %s ssl; ssl_certificate tls.crt; ssl_certificate_key tls.key; %s } }`, g.address, locations))
	g.start(t, "-p", g.dir, "-c", filepath.Join(g.dir, "nginx.conf"), "-e", "stderr", "-g", "daemon off;")

	const name = "https://worlds." + domain
	site := name + ":" + port
	for _, c := range []struct {
		prefix, origin string
		want           int
	}{
		{"bare", site, 101}, {"bare", "https://other." + domain + ":" + port, 403}, {"bare", "null", 403},
		{"whole", site, 101}, {"whole", name, 403}, {"default", name, 101},
	} {
		options := &websocket.DialOptions{HTTPClient: g.client, HTTPHeader: http.Header{"Origin": {c.origin}}}
		conn, response, err := websocket.Dial(t.Context(), site+"/"+c.prefix+"/v1/events", options) //nolint:bodyclose // Dial closes it
		require.NotNil(t, response, "%v", err)
		require.Equal(t, c.want, response.StatusCode, c)
		if err == nil {
			require.NoError(t, conn.CloseNow())
		}
	}
}
