package agones

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/worldtree/worldtree/providers"
)

// needs is each verb that the provider uses, as deploy/agones/rbac.yaml grants them.
// Applying a new object takes create as well as patch.
var needs = []struct {
	resource
	verbs []string
}{
	{fleets, []string{"get", "list", "create", "patch", "delete"}},
	{gameServers, []string{"get", "list", "watch", "delete"}},
	{autoscalers, []string{"get", "create", "patch", "delete"}},
	{allocations, []string{"create"}},
}

// Check implements providers.Checker.
func (p *Provider) Check(ctx context.Context, builds []providers.Build) []providers.Finding {
	var version struct{ GitVersion string }
	if err := p.api.call(ctx, request{method: http.MethodGet, path: "/version"}, &version); err != nil {
		return []providers.Finding{fault("cluster", err, remedyReach)}
	}
	findings := []providers.Finding{passed("cluster", "Kubernetes "+version.GitVersion+" answers")}
	installed := true
	for _, need := range needs {
		served := p.checkServed(ctx, need.resource)
		installed = installed && served.Level == providers.OK
		findings = append(findings, served, p.checkVerbs(ctx, need.resource, need.verbs))
	}
	findings = append(findings, p.checkNodes(ctx))
	if installed {
		for _, b := range builds {
			findings = append(findings, p.checkBuild(ctx, b))
		}
	}
	return findings
}

func (p *Provider) checkServed(ctx context.Context, r resource) providers.Finding {
	var group struct{ Resources []named }
	err := p.api.call(ctx, request{method: http.MethodGet, path: "/apis/" + r.apiVersion()}, &group)
	if err == nil && !slices.Contains(group.Resources, named{Name: r.plural}) {
		err = errors.New("the API group lacks it")
	}
	if err != nil {
		return fault(r.kind+" API", fmt.Errorf("%s.%s is not served: %w", r.plural, r.group, err), remedyInstall)
	}
	return passed(r.kind+" API", r.plural+"."+r.group+" is served")
}

func (p *Provider) checkVerbs(ctx context.Context, r resource, verbs []string) providers.Finding {
	subject, namespace, where := "RBAC for "+r.plural, p.namespace, " in namespace "+p.namespace
	if r == nodes {
		namespace, where = "", ""
	}
	var denied []string
	for _, verb := range verbs {
		review := manifest{
			APIVersion: "authorization.k8s.io/v1", Kind: "SelfSubjectAccessReview",
			Spec: map[string]any{
				"resourceAttributes": map[string]string{
					"namespace": namespace, "group": r.group, "resource": r.plural, "verb": verb,
				},
			},
		}
		var reply struct{ Status struct{ Allowed bool } }
		ask := request{
			method: http.MethodPost, path: "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews",
			contentType: jsonType, body: review,
		}
		if err := p.api.call(ctx, ask, &reply); err != nil {
			return fault(subject, err, remedyReach)
		} else if !reply.Status.Allowed {
			denied = append(denied, verb)
		}
	}
	if len(denied) > 0 {
		err := fmt.Errorf("may not %s %s%s", strings.Join(denied, ", "), r.plural, where)
		return fault(subject, err, p.remedyRBAC())
	}
	return passed(subject, "may "+strings.Join(verbs, ", "))
}

// checkNodes only warns, since games run without the right to read nodes.
func (p *Provider) checkNodes(ctx context.Context) providers.Finding {
	found := p.checkVerbs(ctx, nodes, []string{"list", "watch"})
	if found.Level != providers.OK {
		return warning(found.Subject, found.Detail, remedyNodes)
	}
	return found
}

func (p *Provider) checkBuild(ctx context.Context, b providers.Build) providers.Finding {
	subject, name := "build "+b.Name, p.fleetName(b)
	if _, err := p.provide(ctx, b, dryRun); err != nil {
		return fault(subject, err, remedyReach)
	}
	found, err := get[fleet](ctx, p, fleets, name)
	if err != nil {
		return fault(subject, err, remedyReach)
	} else if found == nil {
		return warning(subject, "Fleet "+name+" has not been made yet",
			"start the manager, which makes it; if one is running, read its log")
	}
	var selected []string
	for label, value := range p.serverLabels(b) {
		selected = append(selected, label+"="+value)
	}
	servers, err := list[gameServer](ctx, p, gameServers, strings.Join(selected, ","))
	if err != nil {
		return fault(subject, err, remedyReach)
	}
	ready := len(slices.DeleteFunc(servers, func(s gameServer) bool { return !s.ready() }))
	detail := fmt.Sprintf("Fleet %s has %d ready and %d allocated", name, ready, found.Status.AllocatedReplicas)
	switch {
	case ready > 0:
		return passed(subject, detail)
	case found.Spec.Replicas > 0 && found.Status.AllocatedReplicas >= found.Spec.Replicas:
		return warning(subject, detail, "if this lasts, raise the build's agones.max, or the size of your own Fleet")
	}
	return warning(subject, detail, p.remedyNotReady(name))
}

func passed(subject, detail string) providers.Finding {
	return providers.Finding{Level: providers.OK, Subject: subject, Detail: detail}
}

func warning(subject, detail, remedy string) providers.Finding {
	return providers.Finding{Level: providers.Warning, Subject: subject, Detail: detail, Remedy: remedy}
}

// fault prefers the remedy that err brings.
func fault(subject string, err error, remedy string) providers.Finding {
	detail := err.Error()
	if r, ok := errors.AsType[*refusal](err); ok {
		detail, remedy = r.reason, r.remedy
	}
	return providers.Finding{Level: providers.Fault, Subject: subject, Detail: detail, Remedy: remedy}
}
