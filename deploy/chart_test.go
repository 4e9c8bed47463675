package deploy_test

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/worldtree/worldtree/internal/config"
)

const (
	chart = "helm/worldtree"
	least = `{image: {repository: registry.example.com/worldtree, tag: "1"}, existingSecret: stores}`
	pod   = "spec template spec "
)

// helm runs a command that needs no cluster, with each of values as a file.
func helm(t *testing.T, command []string, values ...string) (string, error) {
	t.Helper()
	dir := t.TempDir()
	cmd := exec.Command(program(t, "helm"), slices.Concat(command, []string{"--namespace", "backend", "--kube-version", "1.34.0"})...)
	cmd.Env = []string{"HOME=" + dir, noGC}
	for i, text := range values {
		path := filepath.Join(dir, fmt.Sprint(i, ".yaml"))
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		cmd.Args = append(cmd.Args, "--values", path)
	}
	return output(cmd)
}

// objects are found by "Kind name", or outside the release's namespace by "Kind namespace/name".
type objects map[string]tree

func objectsOf(t *testing.T, text string) objects {
	t.Helper()
	all, decoder := objects{}, yaml.NewDecoder(strings.NewReader(text))
	for {
		var object tree
		err := decoder.Decode(&object.value)
		if errors.Is(err, io.EOF) {
			return all
		}
		require.NoError(t, err)
		if object.value != nil {
			name := object.at("metadata namespace").text() + "/" + object.at("metadata name").text()
			key := object.at("kind").text() + " " + strings.TrimPrefix(name, "backend/")
			require.NotContains(t, all, key)
			all[key] = object
		}
	}
}

func render(t *testing.T, values ...string) objects {
	t.Helper()
	text, err := helm(t, []string{"template", "worldtree", chart}, append([]string{least}, values...)...)
	require.NoError(t, err)
	return objectsOf(t, text)
}

func (o objects) config(t *testing.T) config.Config {
	t.Helper()
	c, err := config.Parse("worldtree.yaml", []byte(o["ConfigMap worldtree"].at("data worldtree.yaml").text()))
	require.NoError(t, err)
	return c
}

// example returns the values that a page of the manual shows.
func example(t *testing.T, page string) string {
	t.Helper()
	_, rest, found := strings.Cut(read(t, "../docs/operations/"+page), "```yaml\n# values.yaml\n")
	require.True(t, found)
	values, _, _ := strings.Cut(rest, "```")
	return values
}

func everything(t *testing.T) []string {
	t.Helper()
	return []string{example(t, "kubernetes.md"), example(t, "wss.md"), read(t, "testdata/more.yaml")}
}

func TestTheChartPassesLint(t *testing.T) {
	t.Parallel()
	for _, values := range [][]string{{least}, everything(t), append(everything(t), "ingress: {kind: Ingress}")} {
		_, err := helm(t, []string{"lint", "--strict", chart}, values...)
		require.NoError(t, err)
	}
}

func TestTheLeastValuesGiveAPrivateManager(t *testing.T) {
	t.Parallel()
	all := render(t)
	assert.ElementsMatch(t, []string{
		"ConfigMap worldtree", "Deployment worldtree", "PodDisruptionBudget worldtree", "Service worldtree",
		"ServiceAccount worldtree", "Role default/worldtree.backend", "RoleBinding default/worldtree.backend",
		"ClusterRole /worldtree.backend", "ClusterRoleBinding /worldtree.backend",
	}, slices.Collect(maps.Keys(all)))
	c := all.config(t)
	assert.False(t, c.Auth.Guests)
	assert.Empty(t, c.TrustedProxies)
	assert.Empty(t, c.MetricsListen)
	assert.Equal(t, "registry.example.com/worldtree:1", c.Providers[0].WrapperImage)
	all["Service worldtree"].at("spec type").is(t, "ClusterIP")

	manager := all["Deployment worldtree"]
	manager.at("spec replicas").is(t, "2")
	manager.at(pod+"terminationGracePeriodSeconds").is(t, "30")
	manager.at(pod+"automountServiceAccountToken").is(t, "true")
	manager.at(pod+"containers startupProbe httpGet path").is(t, "/healthz")
	manager.at(pod+"containers livenessProbe httpGet path").is(t, "/healthz")
	manager.at(pod+"containers readinessProbe httpGet path").is(t, "/readyz")
	manager.at(pod+"containers env").is(t, `
- {name: WORLDTREE_URL, value: "http://worldtree.backend.svc:7400"}
- {name: WORLDTREE_DATABASE_URL, valueFrom: {secretKeyRef: {name: stores, key: WORLDTREE_DATABASE_URL, optional: false}}}
- {name: WORLDTREE_REDIS_URL, valueFrom: {secretKeyRef: {name: stores, key: WORLDTREE_REDIS_URL, optional: false}}}
- {name: WORLDTREE_SECRET, valueFrom: {secretKeyRef: {name: stores, key: WORLDTREE_SECRET, optional: false}}}
- {name: WORLDTREE_ACCEPTED_SECRETS, valueFrom: {secretKeyRef: {name: stores, key: WORLDTREE_ACCEPTED_SECRETS, optional: true}}}`)
}

func TestEveryOptionAtOnce(t *testing.T) {
	t.Parallel()
	all := render(t, everything(t)...)
	manager := all["Deployment worldtree"]

	t.Run("Pods are confined, spread and budgeted", func(t *testing.T) {
		for _, name := range []string{"worldtree", "worldtree-wss"} {
			d := all["Deployment "+name]
			d.at(pod+"securityContext runAsNonRoot").is(t, "true")
			d.at(pod+"securityContext seccompProfile type").is(t, "RuntimeDefault")
			d.at(pod+"containers securityContext").is(t, "{readOnlyRootFilesystem: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}")
			d.at("spec strategy rollingUpdate maxUnavailable").is(t, "0")
			d.at(pod+"nodeSelector").is(t, "{pool: backend}")
			own := d.at("spec selector")
			assert.Subset(t, d.at("spec template metadata labels").mapping(), own.at("matchLabels").mapping())
			assert.Equal(t, own, all["PodDisruptionBudget "+name].at("spec selector"))
			assert.Equal(t, own, d.at(pod+"topologySpreadConstraints labelSelector"))
			assert.Equal(t, own.at("matchLabels"), all["Service "+name].at("spec selector"))
		}
		assert.NotEqual(t, manager.at("spec selector"), all["Deployment worldtree-wss"].at("spec selector"))
		all["Deployment worldtree-wss"].at(pod+"automountServiceAccountToken").is(t, "false")
	})
	t.Run("the configuration arrives whole", func(t *testing.T) {
		c := all.config(t)
		assert.Len(t, c.Providers, 4)
		assert.Equal(t, "mirror.example.com/worldtree:1", c.Providers[1].WrapperImage)
		assert.Len(t, c.Auth.Issuers, 1)
		assert.Len(t, c.Webhooks, 1)
		assert.Equal(t, []string{"10.42.0.0/16"}, c.TrustedProxies)
		assert.Equal(t, 5_000_000, c.Limits.Joins)
		assert.Equal(t, 20*time.Second, c.Shutdown.DelayOn(false))
		manager.at(pod+"terminationGracePeriodSeconds").is(t, "95")
	})
	t.Run("secrets are only named", func(t *testing.T) {
		for _, object := range all {
			assert.NotEqual(t, "Secret", object.at("kind").text())
		}
		assert.Contains(t, manager.at(pod+"containers env").items(), parse(t, "{name: NAKAMA_KEY, valueFrom: {secretKeyRef: {name: nakama, key: session}}}"))
		assert.Contains(t, manager.at(pod+"containers volumeMounts").items(), parse(t, "{name: secret-0, mountPath: /etc/worldtree-secrets/far, readOnly: true}"))
	})
	t.Run("each game namespace of this cluster has the provider's Role", func(t *testing.T) {
		rules := objectsOf(t, read(t, "agones/rbac.yaml"))["Role /worldtree"].at("rules")
		require.NotEmpty(t, rules.items())
		for _, namespace := range []string{"games", "trials"} {
			assert.Equal(t, rules, all["Role "+namespace+"/worldtree.backend"].at("rules"))
			binding := all["RoleBinding "+namespace+"/worldtree.backend"]
			binding.at("roleRef name").is(t, "worldtree.backend")
			binding.at("subjects").is(t, "[{kind: ServiceAccount, name: worldtree, namespace: backend}]")
		}
		assert.Len(t, slices.DeleteFunc(slices.Collect(maps.Keys(all)), func(key string) bool { return !strings.Contains(key, "Role") }), 6)
	})
	t.Run("nodes may be read unless that is turned off", func(t *testing.T) {
		rules := objectsOf(t, read(t, "agones/rbac-nodes.yaml"))["ClusterRole /worldtree-nodes"].at("rules")
		require.NotEmpty(t, rules.items())
		assert.Equal(t, rules, all["ClusterRole /worldtree.backend"].at("rules"))
		binding := all["ClusterRoleBinding /worldtree.backend"]
		binding.at("roleRef name").is(t, "worldtree.backend")
		binding.at("subjects").is(t, "[{kind: ServiceAccount, name: worldtree, namespace: backend}]")
		assert.NotContains(t, render(t, "rbac: {nodes: false}"), "ClusterRole /worldtree.backend")
	})
	t.Run("the ServiceMonitor leads to metrics_listen", func(t *testing.T) {
		assert.Equal(t, ":9400", all.config(t).MetricsListen)
		assert.Contains(t, manager.at(pod+"containers ports").items(), parse(t, "{name: metrics, containerPort: 9400}"))
		service, monitor := all["Service worldtree-metrics"], all["ServiceMonitor worldtree"]
		assert.Equal(t, manager.at("spec selector matchLabels"), service.at("spec selector"))
		assert.Equal(t, service.at("metadata labels"), monitor.at("spec selector matchLabels"))
		service.at("spec ports").is(t, "[{name: metrics, port: 9400, targetPort: metrics}]")
		monitor.at("spec endpoints port").is(t, "metrics")
		assert.Len(t, all["Service worldtree"].at("spec ports").items(), 1)
	})
	t.Run("Contour passes sockets and long calls", func(t *testing.T) {
		proxy := all["HTTPProxy worldtree"]
		proxy.at("spec routes enableWebsockets").is(t, "true")
		proxy.at("spec routes timeoutPolicy response").is(t, "infinity")
		proxy.at("spec virtualhost").is(t, "{fqdn: worlds.example.com, tls: {secretName: worldtree-tls}}")
		all["Certificate worldtree"].at("spec secretName").is(t, "worldtree-tls")
		all["Certificate worldtree"].at("spec dnsNames").is(t, "[worlds.example.com]")
		for _, limit := range []string{"max-connections", "max-requests", "max-pending-requests"} {
			all["Service worldtree"].at("metadata annotations projectcontour.io/"+limit).is(t, `"2000000"`)
		}
	})
	t.Run("wss has a wildcard name and certificate", func(t *testing.T) {
		all["Certificate worldtree-wss"].at("spec dnsNames").is(t, `["*.play.example.com"]`)
		all["Certificate worldtree-wss"].at("spec secretName").is(t, "worldtree-wss-tls")
		all["Deployment worldtree-wss"].at(pod+"volumes projected sources").is(t, "[{configMap: {name: worldtree-wss}}, {secret: {name: worldtree-wss-tls}}]")
		for _, prefix := range []string{"external-dns.alpha.kubernetes.io", "external-dns.kubernetes.io"} {
			all["Service worldtree-wss"].at("metadata annotations "+prefix+"/hostname").is(t, `"*.play.example.com"`)
			all["HTTPProxy worldtree"].at("metadata annotations "+prefix+"/hostname").is(t, "worlds.example.com")
		}
	})
	t.Run("a change replaces only the Pods that read it", func(t *testing.T) {
		for change, replaced := range map[string]string{"config: {link_timeout: 9s}": "worldtree", "wss: {ports: {max: 8001}}": "worldtree-wss"} {
			changed := render(t, append(everything(t), change)...)
			for _, name := range []string{"worldtree", "worldtree-wss"} {
				same := reflect.DeepEqual(all["Deployment "+name], changed["Deployment "+name])
				assert.Equal(t, name != replaced, same, "%s after %s", name, change)
			}
		}
	})
}

func TestAnIngressWithACertificateOfYourOwnAndNoAgones(t *testing.T) {
	t.Parallel()
	all := render(t, `
config: {trusted_proxies: [10.42.0.0/16], providers: [{name: metal, kind: hosts}], shutdown: {spread: 0s}}
ingress:
  kind: Ingress
  host: worlds.example.com
  tls: {secret: mine}
  annotations: {nginx.ingress.kubernetes.io/proxy-read-timeout: "90"}`)
	assert.Len(t, all, 6, "no Role and no Certificate")
	assert.Equal(t, config.KindHosts, all.config(t).Providers[0].Kind)
	all["Deployment worldtree"].at(pod+"automountServiceAccountToken").is(t, "false")
	all["Deployment worldtree"].at(pod+"terminationGracePeriodSeconds").is(t, "25")
	ingress := all["Ingress worldtree"]
	ingress.at("spec tls").is(t, "[{secretName: mine, hosts: [worlds.example.com]}]")
	ingress.at("metadata annotations projectcontour.io/websocket-routes").is(t, "/")
	ingress.at("metadata annotations projectcontour.io/response-timeout").is(t, "infinity")
	ingress.at("metadata annotations nginx.ingress.kubernetes.io/proxy-read-timeout").is(t, `"90"`)
}

func TestBadValuesAreRefused(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ values, message string }{
		{`image: {repository: ""}`, "no image is published"},
		{`existingSecret: ""`, "existingSecret is missing"},
		{"replicaCount: 3", "replicaCount"},
		{"ingress: {tls: {isuer: {name: x}}}", "isuer"},
		{"config: {trusted_proxys: []}", "trusted_proxys"},
		{"config: {limits: {jions: 1}}", "jions"},
		{"config: {shutdown: {delay: 1m}}", "delay"},
		{"config: {providers: [{name: a, kind: process}]}", "would end with each Pod"},
		{"config: {trusted_proxies: []}", "share the limits of one address"},
		{`url: ""`, "games in another cluster"},
		{"env: {WORLDTREE_SECRET: plain}", "comes from existingSecret"},
		{"config: {auth: {issuers: [{name: a, audiance: b}]}}", "audiance"},
		{"config: {webhooks: [{url: 'https://example.com', secret_env: OTHER}]}", "OTHER, which secretEnv lacks"},
		{"metrics: {enabled: false}", "set metrics.enabled"},
		{"wss: {networks: []}", "would refuse everybody"},
		{"wss: {networks: [0.0.0.0/0]}", "networks"},
		{"wss: {networks: ['10.0.0.0/8 1; default']}", "networks"},
		{"wss: {ports: {min: 8001}}", "no lower"},
		{"wss: {ports: {max: 11000}}", "the kubelet"},
	} {
		_, err := helm(t, []string{"template", "worldtree", chart}, append(everything(t), c.values)...)
		assert.ErrorContains(t, err, c.message, c.values)
	}
}

// The schema lists worldtree.yaml's keys so that Helm refuses a mistyped one. It must not refuse a real one.
func TestTheSchemaKnowsEveryKeyOfTheConfiguration(t *testing.T) {
	t.Parallel()
	var check func(path string, of reflect.Type, schema tree)
	check = func(path string, of reflect.Type, schema tree) {
		if of.Kind() == reflect.Slice {
			of, schema = of.Elem(), schema.at("items")
		}
		if of.Kind() == reflect.Pointer {
			of = of.Elem()
		}
		known := slices.Collect(maps.Keys(schema.at("properties").mapping()))
		for _, name := range schema.at("propertyNames enum").items() {
			known = append(known, name.text())
		}
		if len(known) == 0 {
			return
		}
		for _, field := range reflect.VisibleFields(of) {
			key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			refused := key == "metrics_listen" || of.Field(field.Index[0]).Tag.Get("kind") == config.KindProcess
			if key != "" && key != "-" && !refused {
				assert.Contains(t, known, key, "add it to %s in values.schema.json", path)
				check(path+"."+key, field.Type, schema.at("properties "+key))
			}
		}
	}
	schema := parse(t, read(t, chart+"/values.schema.json")).at("properties config")
	require.NotEmpty(t, schema.at("properties").mapping())
	check("config", reflect.TypeFor[config.Config](), schema)
}
