package metrics_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

const monitoring = "../../../deploy/monitoring/"

type object = map[string]any

// query is an expression, with the text that shows its labels.
type query struct{ expr, shown string }

type alert struct {
	Alert, Expr         string
	Labels, Annotations map[string]string
}

func read(t *testing.T, path string) []byte {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return text
}

func alerts(t *testing.T) []alert {
	var file struct{ Groups []struct{ Rules []alert } }
	require.NoError(t, yaml.Unmarshal(read(t, monitoring+"alerts.yaml"), &file))
	require.NotEmpty(t, file.Groups[0].Rules)
	return file.Groups[0].Rules
}

func panelQueries(t *testing.T) (all []query) {
	var dashboard struct {
		Panels []struct {
			Targets []struct{ Expr, LegendFormat string }
		}
	}
	require.NoError(t, json.Unmarshal(read(t, monitoring+"dashboard.json"), &dashboard))
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			all = append(all, query{strings.ReplaceAll(target.Expr, "$__rate_interval", "1m"), target.LegendFormat})
		}
	}
	require.NotEmpty(t, all)
	return all
}

var (
	selector   = regexp.MustCompile(`\b((?:worldtree|go|process)_\w+)(?:\{([^}]*)\})?`)
	matcher    = regexp.MustCompile(`(\w+)(?:=~|!~|!=|=)"([^"]*)"`)
	grouping   = regexp.MustCompile(`\b(?:by|on|ignoring) \(([^)]*)\)`)
	shownLabel = regexp.MustCompile(`(?:\{\{|\$labels\.)(\w+)`)
	largest    = regexp.MustCompile(`max(?: by \([^)]*\) )?\(worldtree_installation_`)
	// Prometheus adds these.
	targetLabels = []string{"namespace", "job", "instance"}
)

// requireNamed checks every metric, label and label's value that the alerts, the dashboard and the manual name.
func requireNamed(t *testing.T, seen scraped) {
	queries := panelQueries(t)
	for _, a := range alerts(t) {
		require.NotEmpty(t, a.Annotations["description"], a.Alert)
		queries = append(queries, query{a.Expr, a.Annotations["summary"]})
	}
	for _, q := range queries {
		require.Len(t, largest.FindAllString(q.expr, -1), strings.Count(q.expr, "worldtree_installation_"), "every replica repeats these, so take the max: %s", q.expr)
		labels := slices.Clone(targetLabels)
		found := selector.FindAllStringSubmatch(q.expr, -1)
		require.NotEmpty(t, found, q.expr)
		for _, s := range found {
			values, exists := seen.labels(s[1])
			require.True(t, exists, "%s is not served", s[1])
			for label := range values {
				labels = append(labels, label)
			}
			for _, m := range matcher.FindAllStringSubmatch(s[2], -1) {
				choices := strings.Split(m[2], "|")
				if strings.Contains(m[2], "(") {
					choices = m[2:]
				}
				for _, choice := range choices {
					if !slices.Contains(targetLabels, m[1]) && choice != string(wire.Internal) { // which no test may cause
						require.True(t, slices.ContainsFunc(values[m[1]], regexp.MustCompile("^"+choice+"$").MatchString), "%s has no %s=%s", s[1], m[1], choice)
					}
				}
			}
		}
		for _, g := range append(grouping.FindAllStringSubmatch(q.expr, -1), shownLabel.FindAllStringSubmatch(q.shown, -1)...) {
			require.Subset(t, labels, strings.Split(g[1], ", "), q.expr)
		}
	}

	var served, documented []string
	for _, m := range regexp.MustCompile(`(?m)^# TYPE worldtree_(\w+)`).FindAllStringSubmatch(string(seen), -1) {
		served = append(served, m[1])
	}
	_, tables, _ := strings.Cut(string(read(t, "../../../docs/operations/monitoring.md")), "## Metrics")
	tables, _, _ = strings.Cut(tables, "\n## ")
	for _, m := range regexp.MustCompile("(?m)^\\| `(\\w+)`").FindAllStringSubmatch(tables, -1) {
		documented = append(documented, m[1])
	}
	require.ElementsMatch(t, slices.Compact(slices.Sorted(slices.Values(served))), documented)
}

func promtool(t *testing.T, input string, args ...string) {
	t.Helper()
	if _, err := exec.LookPath("promtool"); err != nil {
		t.Skip("promtool is not on the PATH; it comes with Prometheus")
	}
	cmd := exec.CommandContext(t.Context(), "promtool", args...)
	cmd.Stdin = strings.NewReader(input)
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", output)
}

func writeYAML(t *testing.T, value any) string {
	text, err := yaml.Marshal(value)
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "file.yaml")
	require.NoError(t, os.WriteFile(path, text, 0o600))
	return path
}

func TestPromtoolTakesTheRulesAndTheDashboard(t *testing.T) {
	t.Parallel()
	var rules []object
	for i, q := range panelQueries(t) {
		rules = append(rules, object{"record": fmt.Sprint("panel:", i), "expr": q.expr})
	}
	promtool(t, "", "check", "rules", "--lint-fatal", monitoring+"alerts.yaml", writeYAML(t, object{"groups": []object{{"name": "panels", "rules": rules}}}))
}

// TestEachAlertFires has an installation of two replicas for each alert, with one thing wrong, and one that is healthy.
func TestEachAlertFires(t *testing.T) {
	t.Parallel()
	healthy := map[string]string{
		`up{}`: "1x15", `process_open_fds{}`: "100x15", `process_max_fds{}`: "1000x15", `build_info{}`: "1x15",
		`store_up{store="redis"}`: "1x15", `provider_up{provider="eu"}`: "1x15",
		`joins_total{outcome="ready"}`: "0+6000x15", `joins_total{outcome="failed"}`: "0+6x15",
		`join_duration_seconds_bucket{le="0.1"}`: "0+6000x15", `join_duration_seconds_bucket{le="1"}`: "0+6000x15", `join_duration_seconds_bucket{le="+Inf"}`: "0+6000x15",
		`time_to_seat_seconds_bucket{le="10"}`: "0+600x15", `time_to_seat_seconds_bucket{le="300"}`: "0+600x15", `time_to_seat_seconds_bucket{le="+Inf"}`: "0+600x15",
		`loop_lag_seconds_bucket{le="1"}`: "0+600x15", `loop_lag_seconds_bucket{le="15"}`: "0+600x15", `loop_lag_seconds_bucket{le="+Inf"}`: "0+600x15",
		`admissions_total{outcome="ok"}`: "0+600x15", `saves_total{outcome="ok"}`: "0+600x15", `saves_total{outcome="unavailable"}`: "0x15",
		`instance_starts_total{}`: "0+10x15", `instance_failures_total{phase="starting"}`: "0+1x15", `instance_failures_total{phase="running"}`: "0x15",
		`rollout_stalls_total{}`: "0x15", `errors_total{}`: "0x15", `shed_total{class="joins"}`: "0x15", `shed_total{class="calls_per_player"}`: "0+600x15",
		`instances_unsaved_total{}`: "0x15",
		`gateways{}`:                "1x15", `gateway_drops_total{reason="overloaded"}`: "0x15",
		`installation_queued_players{}`: "50x15", `installation_proxies_due{}`: "600x15",
		`installation_instances{state="ready"}`: "80x15", `installation_instances_unlinked{}`: "5x15",
		`installation_containers{provider="eu"}`: "80x15", `installation_capacity{provider="eu"}`: "100x15", `installation_containers_waiting{provider="eu"}`: "0x15",
	}
	faults := map[string][2]string{
		"None":           {},
		"ReplicaDown":    {`up{}`, "1 0x14"},
		"StoreDown":      {`store_up{store="redis"}`, "1x12 0x2"},
		"JoinsFailing":   {`joins_total{outcome="failed"}`, "0+300x15"},
		"JoinsSlow":      {`join_duration_seconds_bucket{le="0.1"}`, "0+5000x15"},
		"SeatsSlow":      {`time_to_seat_seconds_bucket{le="10"}`, "0+300x15"},
		"QueueStuck":     {`admissions_total{outcome="ok"}`, "9x15"},
		"NoCapacity":     {`installation_containers_waiting{provider="eu"}`, "2x15"},
		"CapacityLow":    {`installation_containers{provider="eu"}`, "90x15"},
		"ProviderDown":   {`provider_up{provider="eu"}`, "0x15"},
		"StartsFailing":  {`instance_failures_total{phase="starting"}`, "0+5x15"},
		"GamesCrashing":  {`instance_failures_total{phase="running"}`, "0+1x15"},
		"RolloutStalled": {`rollout_stalls_total{}`, "0x10 1x4"},
		"SavesFailing":   {`saves_total{outcome="unavailable"}`, "0+60x15"},
		"SavesLost":      {`instances_unsaved_total{}`, "0x10 1x4"},
		"LinksDown":      {`installation_instances_unlinked{}`, "20x15"},
		"GatewaysGone":   {`gateways{}`, "1 0x14"},
		"GatewayFull":    {`gateway_drops_total{reason="overloaded"}`, "0+600x15"},
		"Shedding":       {`shed_total{class="joins"}`, "0+600x15"},
		"LoopBehind":     {`loop_lag_seconds_bucket{le="1"}`, "0+100x15"},
		"Errors":         {`errors_total{}`, "0+1x15"},
		"FilesLow":       {`process_open_fds{}`, "900x15"},
	}
	require.Len(t, alerts(t), len(faults)) // with Down for None

	var input, firing []object
	for name, fault := range faults {
		for series, values := range healthy {
			if series == fault[0] {
				values = fault[1]
			}
			if series != "up{}" && !strings.HasPrefix(series, "process_") {
				series = "worldtree_" + series
			}
			for _, replica := range []string{"a", "b"} {
				input = append(input, object{"series": strings.Replace(series, "{", fmt.Sprintf("{job=%q,instance=%q,", name, replica), 1), "values": values})
			}
		}
		if name != "None" {
			firing = append(firing, object{"labels": fmt.Sprintf("{alertname=%q,job=%q}", "Worldtree"+name, name), "value": 1})
		}
	}
	test := func(input, firing []object) object {
		return object{"interval": "1m", "input_series": input, "promql_expr_test": []object{
			{"expr": `group by (alertname, job) (ALERTS{alertstate="firing"})`, "eval_time": "15m", "exp_samples": firing},
		}}
	}
	tests := []object{test(input, firing), test(nil, []object{{"labels": `{alertname="WorldtreeDown"}`, "value": 1}})}
	rules, err := filepath.Abs(monitoring + "alerts.yaml")
	require.NoError(t, err)
	promtool(t, "", "test", "rules", writeYAML(t, object{"rule_files": []string{rules}, "tests": tests}))
}
