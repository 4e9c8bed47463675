package deploy_test

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/testkit/child"
)

const domain = "play.example.com"

// nginx is a real one. Its client finds it under every name, as with a wildcard in DNS.
type nginx struct {
	*child.Child
	dir, address string
	client       *http.Client
}

func newNginx(t *testing.T) *nginx {
	t.Helper()
	free, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, free.Close())
	g := &nginx{dir: t.TempDir(), address: free.Addr().String()}
	g.renew(t)
	return g
}

// fromChart runs the chart's files by the chart's command. Only the folders and the listening address are the test's.
func fromChart(t *testing.T, networks string, low, high int) *nginx {
	t.Helper()
	all := render(t, fmt.Sprintf("wss: {enabled: true, domain: %s, tls: {secret: wildcard}, networks: [%s], ports: {min: %d, max: %d}}", domain, networks, low, high))
	g := newNginx(t)
	for name, content := range all["ConfigMap worldtree-wss"].at("data").mapping() {
		g.write(t, name, strings.Replace(tree{content}.text(), "listen 8443 ", "listen "+g.address+" ", 1))
	}
	folders := strings.NewReplacer("/etc/wss", g.dir, "/tmp", t.TempDir())
	var args []string
	for _, arg := range all["Deployment worldtree-wss"].at(pod + "containers command").items()[1:] {
		args = append(args, folders.Replace(arg.text()))
	}
	g.start(t, args...)
	return g
}

// fromFiles runs the files for other machines, with more lines for their networks and ports.
func fromFiles(t *testing.T, networks, ports string) *nginx {
	t.Helper()
	g := newNginx(t)
	g.write(t, "wss.conf", read(t, chart+"/files/wss.conf"))
	g.write(t, "wss-networks.conf", read(t, "nginx/wss-networks.conf")+networks)
	g.write(t, "wss-ports.conf", read(t, "nginx/wss-ports.conf")+ports)
	places := strings.NewReplacer("listen 443", "listen "+g.address, "/etc/ssl/wss", g.dir, "/var/log/nginx", g.dir)
	g.write(t, "wss-site.conf", places.Replace(read(t, "nginx/wss-site.conf")))
	g.write(t, "nginx.conf", `pid nginx.pid; events {} http { access_log off; include wss.conf;
		client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t; uwsgi_temp_path t; scgi_temp_path t; }`)
	g.start(t, "-p", g.dir, "-c", filepath.Join(g.dir, "nginx.conf"), "-e", "stderr", "-g", "daemon off;")
	return g
}

// start takes arguments whose last is the directives of -g.
func (g *nginx) start(t *testing.T, args ...string) {
	t.Helper()
	if os.Geteuid() == 0 {
		args[len(args)-1] += " user root;" // or its workers become nobody, who cannot read the test's folder
	}
	var err error
	g.Child, err = child.Start(filepath.Join(g.dir, "wss.log"), nil, program(t, "nginx", "/usr/sbin/nginx"), args...)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, g.Stop()) })
	require.NoError(t, g.Await(t.Context(), func(context.Context) error {
		answer, err := g.client.Get("https://up." + domain)
		if err != nil {
			return err
		}
		return answer.Body.Close()
	}))
}

func (g *nginx) write(t *testing.T, name, content string) {
	t.Helper()
	require.NoError(t, os.WriteFile(filepath.Join(g.dir, name), []byte(content), 0o600))
}

// renew writes a new wildcard certificate, which is then the only one that the client trusts.
func (g *nginx) renew(t *testing.T) {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	wildcard := &x509.Certificate{DNSNames: []string{"*." + domain}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour)}
	der, err := x509.CreateCertificate(rand.Reader, wildcard, wildcard, key.Public(), key)
	require.NoError(t, err)
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
	g.write(t, "tls.crt", string(certificate))
	der, err = x509.MarshalPKCS8PrivateKey(key)
	require.NoError(t, err)
	g.write(t, "tls.key", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})))

	roots := x509.NewCertPool()
	require.True(t, roots.AppendCertsFromPEM(certificate))
	g.client = &http.Client{Transport: &http.Transport{
		TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true,
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "tcp", g.address)
		},
	}}
}
