package deploy_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/config"
)

var secrets = []string{"WORLDTREE_SECRET=0123456789abcdef0123456789abcdef", "POSTGRES_PASSWORD=password"}

// compose merges and checks the files, which takes no Docker engine. It reads no .env.
func compose(t *testing.T, env ...string) (tree, error) {
	t.Helper()
	cmd := exec.Command(program(t, "docker-compose"), "--env-file", os.DevNull, "config")
	cmd.Dir, cmd.Env = "..", append([]string{"HOME=" + t.TempDir(), noGC, "COMPOSE_FILE=docker-compose.yml"}, env...)
	text, err := output(cmd)
	return parse(t, text), err
}

// mounted returns the file that a service sees at a path.
func mounted(t *testing.T, service tree, path string) string {
	t.Helper()
	for _, volume := range service.at("volumes").items() {
		if volume.at("target").text() == path {
			return volume.at("source").text()
		}
	}
	require.FailNow(t, "nothing is mounted at "+path)
	return ""
}

func configOf(t *testing.T, manager tree) config.Config {
	t.Helper()
	c, err := config.Load(mounted(t, manager, "/etc/worldtree/worldtree.yaml"))
	require.NoError(t, err)
	return c
}

func TestComposeHasNoDefaultSecret(t *testing.T) {
	t.Parallel()
	for i, secret := range secrets {
		name, _, _ := strings.Cut(secret, "=")
		_, err := compose(t, secrets[1-i])
		assert.ErrorContains(t, err, name)
	}
	project, err := compose(t, secrets...)
	require.NoError(t, err)
	assert.Len(t, project.at("services").mapping(), 3, "monitoring is off, and its secrets are not asked for")

	// Grafana's entry point is run here, with echo in Grafana's place.
	for given, want := range map[string]string{
		"GRAFANA_SECRET=s": "put GRAFANA_PASSWORD in .env", "GRAFANA_PASSWORD=p": "put GRAFANA_SECRET in .env", "GRAFANA_PASSWORD=p GRAFANA_SECRET=s": "started",
	} {
		project, err := compose(t, append(strings.Fields(given+" COMPOSE_PROFILES=monitoring"), secrets...)...)
		require.NoError(t, err)
		grafana := project.at("services grafana")
		script := strings.NewReplacer("$$", "$", "/run.sh", "echo started").Replace(grafana.at("entrypoint").items()[2].text())
		cmd := exec.Command(program(t, "sh"), "-c", script)
		for name, value := range grafana.at("environment").mapping() {
			cmd.Env = append(cmd.Env, name+"="+tree{value}.text())
		}
		said, err := cmd.CombinedOutput()
		assert.Contains(t, string(said), want)
		assert.Equal(t, want == "started", err == nil)
	}
}

func TestTheManualMakesTheSecretsOnce(t *testing.T) {
	t.Parallel()
	_, rest, _ := strings.Cut(read(t, "../docs/operations/compose.md"), "```sh\n")
	script, _, _ := strings.Cut(rest, "```")
	program(t, "openssl")
	dir := t.TempDir()
	run := func() string {
		cmd := exec.Command(program(t, "sh"), "-ec", script)
		cmd.Dir = dir
		_, err := output(cmd)
		require.NoError(t, err)
		return read(t, filepath.Join(dir, ".env"))
	}
	env := run()
	assert.Equal(t, env, run())
	project, err := compose(t, strings.Fields(env+"COMPOSE_PROFILES=monitoring")...)
	require.NoError(t, err)
	for _, secret := range []string{"worldtree environment WORLDTREE_SECRET", "grafana environment GF_SECURITY_ADMIN_PASSWORD", "grafana environment GF_SECURITY_SECRET_KEY"} {
		assert.Len(t, project.at("services "+secret).text(), 64, secret)
	}
}

func TestComposeWithMonitoring(t *testing.T) {
	t.Parallel()
	project, err := compose(t, append([]string{"COMPOSE_PROFILES=monitoring"}, secrets...)...)
	require.NoError(t, err)
	services := project.at("services")
	require.Len(t, services.mapping(), 5)
	for name := range services.mapping() {
		service, keeps := services.at(name), false
		assert.NotEmpty(t, service.at("healthcheck test").items(), name)
		for _, port := range service.at("ports").items() {
			port.at("host_ip").is(t, "127.0.0.1")
		}
		for _, volume := range service.at("volumes").items() {
			if volume.at("type").text() == "volume" {
				keeps = true
			} else {
				assert.FileExists(t, volume.at("source").text())
			}
		}
		assert.Equal(t, name != "redis", keeps, "whether %s has a volume", name)
	}

	prometheus := parse(t, read(t, mounted(t, services.at("prometheus"), "/etc/prometheus/prometheus.yml")))
	prometheus.at("scrape_configs static_configs targets").is(t, `["worldtree`+configOf(t, services.at("worldtree")).MetricsListen+`"]`)
	rules := mounted(t, services.at("prometheus"), "/etc/prometheus/"+prometheus.at("rule_files").items()[0].text())
	assert.NotEmpty(t, parse(t, read(t, rules)).at("groups").items())

	dashboards := parse(t, read(t, mounted(t, services.at("grafana"), "/etc/grafana/provisioning/dashboards/worldtree.yaml")))
	dashboard := mounted(t, services.at("grafana"), dashboards.at("providers options path").text()+"/worldtree.json")
	assert.NotEmpty(t, parse(t, read(t, dashboard)).at("panels").items())
}

func TestComposeOnACluster(t *testing.T) {
	t.Parallel()
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	files := strings.Join([]string{"docker-compose.yml", "docker-compose.cluster.yml", "docker-compose.minikube.yml"}, string(os.PathListSeparator))
	env := append([]string{"COMPOSE_FILE=" + files, "WORLDTREE_KUBECONFIG=" + kubeconfig}, secrets...)
	_, err := compose(t, env...)
	require.ErrorContains(t, err, "WORLDTREE_HOST_IP")

	project, err := compose(t, append(env, "WORLDTREE_HOST_IP=192.168.49.1")...)
	require.NoError(t, err)
	manager := project.at("services worldtree")
	manager.at("environment WORLDTREE_URL").is(t, "http://192.168.49.1:7400")
	manager.at("networks").is(t, "{default: null, minikube: null}")
	var published []string
	for _, port := range manager.at("ports").items() {
		published = append(published, port.at("host_ip").text()+":"+port.at("published").text())
	}
	assert.ElementsMatch(t, []string{"127.0.0.1:7400", "192.168.49.1:7400"}, published, "the games' ports are Agones's now")
	assert.Equal(t, kubeconfig, mounted(t, manager, configOf(t, manager).Providers[0].Kubeconfig))
	assert.Contains(t, read(t, mounted(t, manager, "/etc/worldtree/worlds.yaml")), "sdk: agones")
}
