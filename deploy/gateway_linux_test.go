package deploy_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/testkit/stores"
	"github.com/worldtree/worldtree/internal/testkit/worldtest"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// requireLinks runs a gateway's command line against a real manager.
func requireLinks(t *testing.T, args []string) {
	w := worldtest.New(t, "", worldtest.Gateway())
	ctx, cancel := context.WithCancel(t.Context())
	cmd := exec.CommandContext(ctx, must(os.Executable()), args...)
	cmd.Env = []string{"WORLDTREE_URL=" + w.URL, "WORLDTREE_TOKEN=" + w.Token(auth.Gateway, "edge")}
	require.NoError(t, cmd.Start())
	defer func() { cancel(); _ = cmd.Wait() }()
	w.AwaitGateway("edge", func(g wire.Gateway) bool { return g.State == wire.Ready })
}

func texts(items []tree) (all []string) {
	for _, item := range items {
		all = append(all, item.text())
	}
	return all
}

func TestTheChartRunsAGatewayOnEachOfItsNodes(t *testing.T) {
	t.Parallel()
	values := example(t, "../gateway.md")
	all := render(t, values)
	gateways := all["DaemonSet worldtree-gateway"]
	gateways.at(pod+"hostNetwork").is(t, "true")
	gateways.at(pod+"nodeSelector").is(t, "{pool: edge}")
	gateways.at(pod+"securityContext runAsNonRoot").is(t, "true")
	gateways.at(pod+"terminationGracePeriodSeconds").is(t, "3610")
	gateways.at(pod+"containers env").is(t, `
- {name: WORLDTREE_URL, value: "http://worldtree.backend.svc:7400"}
- {name: WORLDTREE_TOKEN, valueFrom: {secretKeyRef: {name: gateway-token, key: WORLDTREE_TOKEN}}}`)
	all["Certificate worldtree-gateway"].at("spec dnsNames").is(t, "[play.example.com]")
	gateways.at(pod+"volumes secret secretName").is(t, all["Certificate worldtree-gateway"].at("spec secretName").text())
	assert.Equal(t, 8443, all.config(t).Gateway.WebSocketPort())

	files := stores.NewCertificates(t)
	args := strings.Join(texts(gateways.at(pod+"containers args").items()), " ")
	mount := gateways.at(pod + "containers volumeMounts mountPath").text()
	requireLinks(t, strings.Fields(strings.NewReplacer(mount+"/tls.crt", files.Cert, mount+"/tls.key", files.Key).Replace(args)))

	pinned := "gateway: {imageTag: '1'}"
	assert.Equal(t, render(t, values, pinned)["DaemonSet worldtree-gateway"], render(t, values, pinned, "image: {tag: '2'}")["DaemonSet worldtree-gateway"])
	for change, message := range map[string]string{
		"config: {gateway: {host: null}}":          "config.gateway.host is missing",
		"config: {gateway: {hots: a}}":             "hots",
		"gateway: {tokenSecret: ''}":               "gateway.tokenSecret is missing",
		"config: {gateway: {websocket_url: null}}": "cannot open a port below 1024",
	} {
		_, err := helm(t, []string{"template", "worldtree", chart}, least, values, change)
		assert.ErrorContains(t, err, message, change)
	}
}

func TestComposeWithAGateway(t *testing.T) {
	t.Parallel()
	env := append([]string{"COMPOSE_FILE=docker-compose.yml" + string(os.PathListSeparator) + "docker-compose.gateway.yml"}, secrets...)
	_, err := compose(t, env...)
	require.ErrorContains(t, err, "--role gateway")
	project, err := compose(t, append(env, "WORLDTREE_GATEWAY_TOKEN=token")...)
	require.NoError(t, err)
	manager, gateway := project.at("services worldtree"), project.at("services gateway")
	gateway.at("environment").is(t, `{WORLDTREE_URL: "http://127.0.0.1:7400", WORLDTREE_TOKEN: token}`)
	requireLinks(t, texts(gateway.at("command").items()))

	want, site := []string{"7400/tcp"}, configOf(t, manager).Gateway
	for port := site.Ports.Low; port <= site.Ports.High; port++ {
		want = append(want, fmt.Sprint(port, "/tcp"), fmt.Sprint(port, "/udp"))
	}
	var published []string
	for _, port := range manager.at("ports").items() {
		published = append(published, port.at("published").text()+"/"+port.at("protocol").text())
	}
	assert.ElementsMatch(t, want, published)
	assert.Contains(t, published, fmt.Sprint(site.WebSocketPort(), "/tcp"))
}
