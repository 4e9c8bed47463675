package agonestest

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

var groups = map[string]string{
	Fleets: "agones.dev", GameServers: "agones.dev",
	Autoscalers: "autoscaling.agones.dev", Allocations: "allocation.agones.dev",
}

// hangUp as a status drops the connection.
const hangUp = -1

type call struct {
	*http.Request
	resource, name string
	body           Object
}

func (c *Cluster) routes() http.Handler {
	const collection = "/apis/{group}/v1/namespaces/" + Namespace + "/{resource}"
	mux := http.NewServeMux()
	mux.Handle("GET /version", c.handle("", func(call) (int, Object) {
		return http.StatusOK, Object{"gitVersion": "v1.37.0"}
	}))
	mux.Handle("GET /apis/{group}/v1", c.handle("", c.discover))
	mux.Handle("POST /apis/authorization.k8s.io/v1/selfsubjectaccessreviews", c.handle("", c.review))
	mux.Handle("POST "+collection, c.handle("create", c.create))
	mux.Handle("GET "+collection+"/{name}", c.handle("get", c.get))
	mux.Handle("PATCH "+collection+"/{name}", c.handle("patch", c.patch))
	mux.Handle("DELETE "+collection+"/{name}", c.handle("delete", c.delete))
	listOrWatch := func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Get("watch") == "true" {
			c.watch(w, r)
		} else {
			c.handle("list", c.list)(w, r)
		}
	}
	mux.HandleFunc("GET "+collection, listOrWatch)
	mux.HandleFunc("GET /api/v1/{resource}", listOrWatch)
	return mux
}

// handle checks the verb, unless that is empty. A nil reply is the plain 404 of an API that is not there.
func (c *Cluster) handle(verb string, serve func(call) (int, Object)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		in := call{r, r.PathValue("resource"), r.PathValue("name"), parse(string(body))}
		var status int
		var text string
		c.change(func() {
			var reply Object
			if status, reply = c.admit(verb, in); status == 0 {
				status, reply = serve(in)
			}
			text = encode(reply)
		})
		switch {
		case status == hangUp:
			panic(http.ErrAbortHandler)
		case text == "null":
			http.NotFound(w, r)
			return
		case status == http.StatusInternalServerError:
			http.Error(w, parse(text).Text("message"), status)
			return
		case status == http.StatusServiceUnavailable:
			w.Header().Set("Retry-After", "1")
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_, _ = io.WriteString(w, text)
	}
}

func failure(code int, format string, args ...any) (int, Object) {
	return code, Object{
		"apiVersion": "v1", "kind": "Status", "status": "Failure",
		"code": code, "message": fmt.Sprintf(format, args...),
	}
}

// admit returns the status 0 for a call that may go on.
func (c *Cluster) admit(verb string, in call) (int, Object) {
	if verb == "" {
		return 0, nil
	}
	group := in.PathValue("group")
	c.calls = append(c.calls, verb+" "+in.resource)
	if slices.Contains(c.faults.Denied, verb+" "+in.resource) {
		return failure(http.StatusForbidden,
			"%s.%s is forbidden: User \"worldtree\" cannot %s resource %q in API group %q in the namespace %q",
			in.resource, group, verb, in.resource, group, Namespace)
	}
	if c.faults.NoAgones && in.resource != Nodes || groups[in.resource] != group {
		return http.StatusNotFound, nil
	}
	return 0, nil
}

func (c *Cluster) discover(in call) (int, Object) {
	var resources []Object
	for resource, group := range groups {
		if group == in.PathValue("group") {
			resources = append(resources, Object{"name": resource})
		}
	}
	if c.faults.NoAgones || resources == nil {
		return http.StatusNotFound, nil
	}
	return http.StatusOK, Object{"resources": resources}
}

func (c *Cluster) review(in call) (int, Object) {
	asked := in.body.Strings("spec", "resourceAttributes")
	allowed := (asked["namespace"] == Namespace) != (asked["resource"] == Nodes) &&
		asked["group"] == groups[asked["resource"]] &&
		!slices.Contains(c.faults.Denied, asked["verb"]+" "+asked["resource"])
	return http.StatusCreated, Object{"status": Object{"allowed": allowed}}
}

func (c *Cluster) create(in call) (int, Object) {
	if in.resource != Allocations || in.body == nil {
		return failure(http.StatusBadRequest, "the fake creates only allocations")
	}
	if c.faults.Conflicts > 0 {
		c.faults.Conflicts--
		return failure(http.StatusInternalServerError, "could not update the selected GameServer")
	}
	in.body["status"] = c.allocate(in.body)
	switch {
	case c.faults.LostReplies > 0:
		c.faults.LostReplies--
		return hangUp, nil
	case c.faults.LateErrors > 0:
		c.faults.LateErrors--
		return failure(http.StatusServiceUnavailable, "the server is currently unable to handle the request")
	}
	return http.StatusCreated, in.body
}

func (c *Cluster) get(in call) (int, Object) {
	if o := c.objects[in.resource][in.name]; o != nil {
		return http.StatusOK, o
	}
	return failure(http.StatusNotFound, "%s.%s %q not found", in.resource, groups[in.resource], in.name)
}

func (c *Cluster) delete(in call) (int, Object) {
	for field, want := range in.body.Strings("preconditions") {
		if o := c.objects[in.resource][in.name]; o != nil && o.Text("metadata", field) != want {
			return failure(http.StatusConflict, "Precondition failed: %s", field)
		}
	}
	defer c.remove(in.resource, in.name)
	return c.get(in)
}

func (c *Cluster) patch(in call) (int, Object) {
	old := c.objects[in.resource][in.name]
	if in.Header.Get("Content-Type") == "application/merge-patch+json" { // only to scale
		if old != nil {
			old.set(in.body.number("spec", "replicas"), "spec", "replicas")
		}
		return c.get(in)
	}
	if old == nil {
		if status, reply := c.admit("create", in); status != 0 {
			return status, reply
		}
	}
	switch buffer := parse(in.body.JSON("spec", "policy", "buffer")); {
	case in.resource == Fleets && c.faults.Reject != "":
		return failure(http.StatusUnprocessableEntity,
			"admission webhook \"validations.agones.dev\" denied the request: Fleet.agones.dev %q is invalid: %s",
			in.name, c.faults.Reject)
	case in.resource == Autoscalers &&
		(buffer.number("bufferSize") < 1 || buffer.number("maxReplicas") < buffer.number("bufferSize")):
		return failure(http.StatusUnprocessableEntity,
			"FleetAutoscaler.autoscaling.agones.dev %q is invalid: spec.policy.buffer", in.name)
	case in.URL.Query().Has("dryRun"):
		return http.StatusOK, in.body
	case in.resource == Fleets && in.body.at("spec", "replicas") == nil:
		in.body.set(old.number("spec", "replicas"), "spec", "replicas")
	}
	c.store(in.resource, in.body)
	return http.StatusOK, in.body
}

func selectorOf(r *http.Request) map[string]string {
	labels := map[string]string{}
	for term := range strings.SplitSeq(r.URL.Query().Get("labelSelector"), ",") {
		if label, value, _ := strings.Cut(term, "="); label != "" {
			labels[label] = value
		}
	}
	return labels
}

func (c *Cluster) list(in call) (int, Object) {
	query, meta := in.URL.Query(), Object{"resourceVersion": c.version()}
	items := slices.DeleteFunc(c.selected(in.resource, selectorOf(in.Request)), func(o Object) bool {
		return o.Name() <= query.Get("continue")
	})
	if limit, _ := strconv.Atoi(query.Get("limit")); limit > 0 && len(items) > limit {
		items = items[:limit]
		meta["continue"] = items[limit-1].Name()
	}
	return http.StatusOK, Object{"apiVersion": "v1", "kind": "List", "metadata": meta, "items": items}
}

// watch serves GameServers or nodes, from a resourceVersion or after a list that ends with a bookmark.
func (c *Cluster) watch(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	version, _ := strconv.Atoi(r.URL.Query().Get("resourceVersion"))
	seen, labels, resource := max(version-1, 0), selectorOf(r), r.PathValue("resource")
	var lines string
	var status int
	var refusal Object
	c.change(func() {
		status, refusal = c.admit("watch", call{Request: r, resource: resource})
		if r.URL.Query().Get("sendInitialEvents") != "true" {
			return
		}
		for _, s := range c.selected(resource, labels) {
			lines += encode(event{Type: "ADDED", Object: s}) + "\n"
		}
		end := Object{"resourceVersion": c.version(), "annotations": Object{"k8s.io/initial-events-end": "true"}}
		bookmark := Object{"apiVersion": "v1", "kind": "Bookmark", "metadata": end}
		lines += encode(event{Type: "BOOKMARK", Object: bookmark}) + "\n"
		seen = len(c.events)
	})
	if status != 0 {
		c.handle("", func(call) (int, Object) { return status, refusal })(w, r)
		return
	}
	for ; ; lines = "" {
		c.mu.Lock()
		events, changed := c.events[seen:], c.changed
		if c.faults.SlowWatch {
			events = nil
		}
		c.mu.Unlock()
		for _, e := range events {
			if seen++; e.resource == resource && matches(e.Object, labels) {
				lines += encode(e) + "\n"
			}
		}
		_, _ = io.WriteString(w, lines)
		_ = http.NewResponseController(w).Flush()
		select {
		case <-changed:
		case <-r.Context().Done():
			return
		}
	}
}
