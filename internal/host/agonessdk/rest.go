package agonessdk

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/fieldmaskpb"

	"github.com/worldtree/worldtree/internal/host/agonessdk/sdkpb"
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

func (s service) restHandler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("/", notFound)
	mux.Handle("/ready", methods{"POST": rest(s.Ready)})
	mux.Handle("/allocate", methods{"POST": rest(s.Allocate)})
	mux.Handle("/shutdown", methods{"POST": rest(s.Shutdown)})
	mux.Handle("/reserve", methods{"POST": rest(s.Reserve)})
	mux.Handle("/health", methods{"POST": rest(s.ping)})
	mux.Handle("/gameserver", methods{"GET": rest(s.GetGameServer)})
	mux.Handle("/watch/gameserver", methods{"GET": s.restWatch})
	mux.Handle("/metadata/label", methods{"PUT": rest(s.SetLabel)})
	mux.Handle("/metadata/annotation", methods{"PUT": rest(s.SetAnnotation)})
	mux.Handle("/v1beta1/counters/{name}", methods{"GET": rest(s.GetCounter), "PATCH": rest(s.UpdateCounter)})
	mux.Handle("/v1beta1/lists/{name}", methods{
		"GET": rest(s.GetList), "PATCH": rest(s.UpdateList), "POST": s.restListValue,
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

// rest serves one gRPC method over REST.
func rest[Request any, Reply proto.Message](call func(context.Context, *Request) (Reply, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		req := new(Request)
		if err := readRequest(w, r, any(req).(proto.Message)); err != nil {
			refuse(w, status.Error(codes.InvalidArgument, err.Error()))
			return
		}
		reply, err := call(r.Context(), req)
		if err != nil {
			refuse(w, err)
			return
		}
		_, _ = w.Write(encode(asJSON(reply)))
	}
}

// ping is one message of Health's stream.
func (s *Sidecar) ping(context.Context, *sdkpb.Empty) (*sdkpb.Empty, error) {
	s.pinged.Store(true)
	return &sdkpb.Empty{}, nil
}

func (s service) restListValue(w http.ResponseWriter, r *http.Request) {
	for verb, handle := range map[string]http.HandlerFunc{
		":addValue": rest(s.AddListValue), ":removeValue": rest(s.RemoveListValue),
	} {
		if name, ok := strings.CutSuffix(r.PathValue("name"), verb); ok {
			r.SetPathValue("name", name)
			handle(w, r)
			return
		}
	}
	notFound(w, r)
}

// readRequest fills req from the body, and from the name in the path.
func readRequest(w http.ResponseWriter, r *http.Request, req proto.Message) error {
	fields, err := readBody(w, r)
	if err != nil {
		return err
	}
	// Unknown fields are skipped, so that a newer client still works.
	parse := protojson.UnmarshalOptions{DiscardUnknown: true}.Unmarshal
	// One name that is not UTF-8 would keep the whole GameServer from being encoded.
	name := strings.ToValidUTF8(r.PathValue("name"), "\ufffd")
	switch req := req.(type) {
	case *sdkpb.Name:
		req.Name = name
	case *sdkpb.ListValue:
		err = parse(encode(fields), req)
		req.Name = name
	case *sdkpb.CounterUpdate:
		req.Change = &sdkpb.CounterChange{}
		err = parse(encode(fields), req.Change)
		req.Change.Name = name
	case *sdkpb.ListUpdate:
		req.List, req.Mask = &sdkpb.List{}, &fieldmaskpb.FieldMask{Paths: listMask(r.URL.Query(), fields)}
		err = parse(encode(fields), req.List)
		req.List.Name = name
	default:
		err = parse(encode(fields), req)
	}
	return err
}

func readBody(w http.ResponseWriter, r *http.Request) (fields map[string]json.RawMessage, err error) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequest))
	if err != nil {
		return nil, err
	}
	blank := len(bytes.TrimSpace(body)) == 0
	if blank && r.URL.Path == "/health" {
		// Agones refuses this too, and a game that passed here would be killed there.
		return nil, errors.New("Health needs a body: send {}")
	}
	// Unity and Godot send a body with their GETs.
	if blank || r.Method == http.MethodGet {
		body = []byte("{}")
	}
	err = json.NewDecoder(bytes.NewReader(body)).Decode(&fields)
	return fields, err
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

// asJSON spells a message as Agones does, with every field. It cannot fail, as all text in a message is UTF-8.
func asJSON(message proto.Message) json.RawMessage {
	data, _ := protojson.MarshalOptions{UseProtoNames: true, EmitUnpopulated: true}.Marshal(message)
	return data
}

// encode also drops the spaces that protojson adds at random. It cannot fail on text, numbers and valid JSON.
func encode(value any) []byte {
	data, _ := json.Marshal(value)
	return data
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
