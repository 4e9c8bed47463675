package agones

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/worldtree/worldtree/providers"
)

const (
	jsonType = "application/json"
	pageSize = "500"

	remedyInstall = "install Agones in this cluster, and check that the pods in agones-system run"
	remedyReach   = "check the cluster's address, the kubeconfig " +
		"and the network between the manager and the API server"
)

// refusal is a fault that only an operator can mend.
type refusal struct{ reason, remedy string }

func (r *refusal) Error() string { return r.reason + "; " + r.remedy }
func (r *refusal) Unwrap() error { return providers.ErrRefused }

// buildRefusal is a refusal that another revision of the build could mend.
type buildRefusal struct{ *refusal }

func (r buildRefusal) Unwrap() []error { return []error{r.refusal, providers.ErrBadBuild} }

func badBuild(reason, remedy string) error { return buildRefusal{&refusal{reason, remedy}} }

func statusOf(err error) int {
	if status, ok := errors.AsType[*statusError](err); ok {
		return status.code
	}
	return 0
}

// explain says what failed, and makes a refusal of each answer that waiting will not change.
func (p *Provider) explain(err error, verb string, r resource) error {
	if err == nil {
		return nil
	}
	failed := fmt.Errorf("could not %s %s in namespace %s: %w", verb, r.plural, p.namespace, err)
	var remedy string
	switch code, said := statusOf(err), err.Error(); {
	case code == http.StatusUnauthorized:
		remedy = "renew the credentials in the kubeconfig, or the pod's service account token"
	case code == http.StatusForbidden && !strings.Contains(said, "admission webhook"):
		remedy = p.remedyRBAC()
	case code == http.StatusNotFound && strings.HasPrefix(said, "namespaces "):
		remedy = "create the namespace, and add it to Agones's Helm value gameservers.namespaces"
	case code == http.StatusNotFound:
		remedy = remedyInstall
	case code == http.StatusForbidden, code == http.StatusBadRequest, code == http.StatusUnprocessableEntity,
		// Server-side apply answers an unknown field or a wrong type with 500.
		code == http.StatusInternalServerError && strings.Contains(said, "failed to create typed patch object"):
		return badBuild(failed.Error(),
			"correct the build's image, ports, health or agones settings, and apply it again")
	default:
		return failed
	}
	return &refusal{failed.Error(), remedy}
}

func (p *Provider) remedyRBAC() string {
	return "apply deploy/agones/rbac.yaml in namespace " + p.namespace + ", bound to the account that the manager uses"
}

func (p *Provider) path(r resource, name string) string {
	collection := "/apis/" + r.apiVersion() + "/namespaces/" + p.namespace + "/" + r.plural
	return strings.TrimSuffix(collection+"/"+url.PathEscape(name), "/")
}

// get returns nil if there is no such object.
func get[T any](ctx context.Context, p *Provider, r resource, name string) (*T, error) {
	var found T
	switch err := p.api.call(ctx, request{method: http.MethodGet, path: p.path(r, name)}, &found); {
	case err == nil:
		return &found, nil
	case statusOf(err) == http.StatusNotFound:
		return nil, nil
	default:
		return nil, p.explain(err, "get", r)
	}
}

// list reads in pages, which the API server cuts from one snapshot.
func list[T any](ctx context.Context, p *Provider, r resource, labels string) (all []T, _ error) {
	query := map[string]string{"labelSelector": labels, "limit": pageSize}
	for {
		var page struct {
			Metadata struct{ Continue string }
			Items    []T
		}
		req := request{method: http.MethodGet, path: p.path(r, ""), query: query}
		if err := p.api.call(ctx, req, &page); err != nil {
			return nil, p.explain(err, "list", r)
		}
		all = append(all, page.Items...)
		if page.Metadata.Continue == "" {
			return all, nil
		}
		query["continue"] = page.Metadata.Continue
	}
}

// remove deletes the very object that was read, and not a later one of the same name.
func (p *Provider) remove(ctx context.Context, r resource, m metadata) error {
	return p.removeIf(ctx, r, m.Name, map[string]string{"uid": m.UID})
}

// removeIf also succeeds if the object has gone or fails a precondition.
func (p *Provider) removeIf(ctx context.Context, r resource, name string, preconditions map[string]string) error {
	options := map[string]any{"apiVersion": "v1", "kind": "DeleteOptions", "preconditions": preconditions}
	req := request{method: http.MethodDelete, path: p.path(r, name), contentType: jsonType, body: options}
	err := p.api.call(ctx, req, nil)
	if code := statusOf(err); code == http.StatusNotFound || code == http.StatusConflict {
		return nil
	}
	return p.explain(err, "delete", r)
}
