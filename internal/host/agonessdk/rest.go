package agonessdk

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// methods serves one path, by HTTP method.
type methods map[string]http.HandlerFunc

func (m methods) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if handle, ok := m[r.Method]; ok {
		handle(w, r)
		return
	}
	refuse(w, status.Error(codes.Unimplemented, "Method Not Allowed"))
}

func (s *Sidecar) restHandler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("/", notFound)
	mux.Handle("/ready", methods{"POST": s.rest("Empty", setState(stateReady))})
	mux.Handle("/allocate", methods{"POST": s.rest("Empty", setState(stateAllocated))})
	mux.Handle("/shutdown", methods{"POST": s.rest("Empty", setState(stateShutdown))})
	mux.Handle("/reserve", methods{"POST": s.rest("Duration", (*Sidecar).reserveFor)})
	mux.Handle("/health", methods{"POST": s.rest("Empty", (*Sidecar).ping)})
	mux.Handle("/gameserver", methods{"GET": s.rest("Empty", (*Sidecar).getGameServer)})
	mux.Handle("/watch/gameserver", methods{"GET": s.restWatch})
	mux.Handle("/metadata/label", methods{"PUT": s.rest("KeyValue", (*Sidecar).setLabel)})
	mux.Handle("/metadata/annotation", methods{"PUT": s.rest("KeyValue", (*Sidecar).setAnnotation)})
	mux.Handle("/v1beta1/counters/{name}", methods{
		"GET":   s.rest("Empty", (*Sidecar).getCounter),
		"PATCH": s.rest("CounterChange", (*Sidecar).updateCounter),
	})
	mux.Handle("/v1beta1/lists/{name}", methods{
		"GET":   s.rest("Empty", (*Sidecar).getList),
		"PATCH": s.rest("List", (*Sidecar).updateList),
		"POST":  s.restListValue,
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		if !fromGame(r) {
			refuse(w, status.Error(codes.PermissionDenied,
				"only the game may call the Agones SDK, at localhost or 127.0.0.1, and no web page"))
			return
		}
		mux.ServeHTTP(w, r)
	})
}

// fromGame keeps web pages from the annotations, which hold the game's token. The Host check stops
// DNS rebinding. An engine's WebSocket may send a loopback Origin, but unlike a page's it does not
// say that it comes from a browser.
func fromGame(r *http.Request) bool {
	if r.Host != "" && !loopback(r.Host) || r.Header.Get("Sec-Fetch-Site") != "" {
		return false
	}
	origin := r.Header.Get("Origin")
	if origin == "" {
		return true
	}
	if _, host, ok := strings.Cut(origin, "://"); ok {
		origin = host
	}
	return upgrades(r) && loopback(origin) && !strings.HasPrefix(r.UserAgent(), "Mozilla/")
}

func loopback(hostPort string) bool {
	host := (&url.URL{Host: hostPort}).Hostname()
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

func (s *Sidecar) rest(in string, do call) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		req, err := readBody(w, r, in)
		if err != nil {
			refuse(w, status.Error(codes.InvalidArgument, err.Error()))
			return
		}
		reply, err := s.answer(do, req)
		if err != nil {
			refuse(w, err)
			return
		}
		_, _ = w.Write(reply)
	}
}

func (s *Sidecar) restListValue(w http.ResponseWriter, r *http.Request) {
	for verb, do := range map[string]call{
		":addValue": (*Sidecar).addListValue, ":removeValue": (*Sidecar).removeListValue,
	} {
		if name, ok := strings.CutSuffix(r.PathValue("name"), verb); ok {
			r.SetPathValue("name", name)
			s.rest("NameValue", do)(w, r)
			return
		}
	}
	notFound(w, r)
}

func readBody(w http.ResponseWriter, r *http.Request, in string) (request, error) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequest))
	if err != nil {
		return request{}, err
	}
	blank := len(bytes.TrimSpace(body)) == 0
	if blank && r.URL.Path == "/health" {
		// Agones refuses this too, and a game that passed here would be killed there.
		return request{}, errors.New("Health needs a body: send {}")
	}
	// Unity and Godot send a body with their GETs.
	if blank || r.Method == http.MethodGet {
		body = []byte("{}")
	}
	var fields map[string]json.RawMessage
	if err := json.NewDecoder(bytes.NewReader(body)).Decode(&fields); err != nil {
		return request{}, err
	}
	message, err := parseMessage(in, encode(fields))
	if err != nil {
		return request{}, err
	}
	req, err := readRequest(message)
	req.Name, req.Mask.Paths = r.PathValue("name"), listMask(r.URL.Query(), fields)
	return req, err
}

// listMask names the fields of a list to update: those in the query, or else those in the body.
func listMask(query url.Values, body map[string]json.RawMessage) []string {
	for _, key := range []string{"updateMask", "update_mask"} {
		if mask := query.Get(key); mask != "" {
			return strings.Split(mask, ",")
		}
	}
	paths := []string{"name"}
	for _, field := range []string{"capacity", "values"} {
		if body[field] != nil {
			paths = append(paths, field)
		}
	}
	return paths
}

func notFound(w http.ResponseWriter, _ *http.Request) {
	refuse(w, status.Error(codes.NotFound, "Not Found"))
}

func refuse(w http.ResponseWriter, err error) {
	refusal := status.Convert(err)
	code, ok := map[codes.Code]int{
		codes.InvalidArgument:  http.StatusBadRequest,
		codes.PermissionDenied: http.StatusForbidden,
		codes.NotFound:         http.StatusNotFound,
		codes.Unimplemented:    http.StatusNotImplemented,
	}[refusal.Code()]
	if !ok {
		code = http.StatusInternalServerError
	}
	w.WriteHeader(code)
	_, _ = w.Write(encode(map[string]any{
		"code": int(refusal.Code()), "message": refusal.Message(), "details": []any{},
	}))
}
