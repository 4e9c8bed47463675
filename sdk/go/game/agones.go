package game

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	keySidecar = "AGONES_SDK_HTTP_PORT"
	// agonesPort is the container port that an Agones game has unless PORT_GAME names another.
	agonesPort = 7777

	healthEvery    = time.Second
	sidecarTimeout = 3 * time.Second
)

func underAgones() bool { return os.Getenv(wire.KeyToken) == "" && os.Getenv(keySidecar) != "" }

// sidecar is the REST side of the Agones SDK server.
type sidecar struct {
	url    string
	client *http.Client
}

// gameServer is as much of Agones's GameServer as carries an assignment and the node's ports.
type gameServer struct {
	Meta struct {
		Annotations wire.Assignment `json:"annotations"`
	} `json:"object_meta"`
	Status struct {
		Ports []struct {
			Name string `json:"name"`
			Port int    `json:"port"`
		} `json:"ports"`
	} `json:"status"`
}

func (g gameServer) assigned() bool {
	return g.Meta.Annotations.URL != "" && g.Meta.Annotations.Token != ""
}

func newSidecar() (*sidecar, error) {
	port, err := parsePort(keySidecar)
	// A transport of its own uses no HTTP proxy.
	direct := &http.Client{Transport: &http.Transport{}}
	return &sidecar{url: fmt.Sprintf("http://localhost:%d", port), client: direct}, err
}

// passthroughPort returns the number that Agones has picked for a port.
func passthroughPort(name string) (int, error) {
	s, err := newSidecar()
	if err != nil {
		return 0, err
	}
	defer s.client.CloseIdleConnections()
	var server gameServer
	if err := s.call(context.Background(), http.MethodGet, "/gameserver", &server); err != nil {
		return 0, fmt.Errorf("ask the Agones sidecar for port %q: %w", name, err)
	}
	for _, p := range server.Status.Ports {
		if p.Name == name || p.Name == name+"-udp" { // Agones splits a TCPUDP port into two of one number
			return p.Port, nil
		}
	}
	return 0, fmt.Errorf("the GameServer has no port %q yet; ask for it once the game has its assignment", name)
}

// await offers the server for allocation, and lasts until it has an assignment or ctx ends.
func (s *sidecar) await(ctx context.Context) (wire.Assignment, error) {
	offered := false
	for failures := 1; ; failures++ {
		found, err := s.watch(ctx, &offered)
		if err == nil {
			return found, nil
		}
		if failures%50 == 0 {
			slog.Warn("waiting for the Agones sidecar", "error", err)
		}
		select {
		case <-ctx.Done():
			return found, ctx.Err()
		case <-time.After(min(time.Duration(failures)*10*time.Millisecond, 200*time.Millisecond)):
		}
	}
}

func (s *sidecar) watch(ctx context.Context, offered *bool) (wire.Assignment, error) {
	// Look first: Ready would put a server that is already claimed back in the pool.
	var present gameServer
	if err := s.call(ctx, http.MethodGet, "/gameserver", &present); err != nil || present.assigned() {
		return present.Meta.Annotations, err
	}
	if !*offered {
		if err := s.call(ctx, http.MethodPost, "/ready", nil); err != nil {
			return wire.Assignment{}, err
		}
		*offered = true
	}
	body, err := s.open(ctx, http.MethodGet, "/watch/gameserver")
	if err != nil {
		return wire.Assignment{}, err
	}
	defer func() { _ = body.Close() }()
	for lines := json.NewDecoder(body); ; {
		var line struct {
			Result gameServer `json:"result"`
		}
		if err := lines.Decode(&line); err != nil || line.Result.assigned() {
			return line.Result.Meta.Annotations, err
		}
	}
}

// keepHealthy lasts until ctx ends. A ping that fails is followed by the next.
func (s *sidecar) keepHealthy(ctx context.Context) {
	for {
		_ = s.call(ctx, http.MethodPost, "/health", nil)
		select {
		case <-ctx.Done():
			return
		case <-time.After(healthEvery):
		}
	}
}

// shutdown is best effort: Agones also notices the exit that follows.
func (s *sidecar) shutdown(ctx context.Context) {
	if err := s.call(ctx, http.MethodPost, "/shutdown", nil); err != nil {
		slog.Warn("could not tell the Agones sidecar to shut down", "error", err)
	}
	s.client.CloseIdleConnections()
}

func (s *sidecar) call(ctx context.Context, method, path string, reply any) error {
	ctx, cancel := context.WithTimeout(ctx, sidecarTimeout)
	defer cancel()
	body, err := s.open(ctx, method, path)
	if err != nil {
		return err
	}
	text, err := io.ReadAll(body)
	if err = errors.Join(err, body.Close()); err != nil || reply == nil {
		return err
	}
	return json.Unmarshal(text, reply)
}

func (s *sidecar) open(ctx context.Context, method, path string) (io.ReadCloser, error) {
	var body io.Reader
	if method == http.MethodPost {
		body = strings.NewReader("{}")
	}
	request, err := http.NewRequestWithContext(ctx, method, s.url+path, body)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := s.client.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		_ = response.Body.Close()
		return nil, fmt.Errorf("%s %s: %s", method, path, response.Status)
	}
	return response.Body, nil
}
