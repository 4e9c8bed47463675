package wire

import "time"

// Gateways is the answer of GET /v1/gateways.
type Gateways struct {
	Host    string    `json:"host" doc:"What players dial. Empty if the installation has no gateway."`
	Items   []Gateway `json:"items" nullable:"false" doc:"Those that run, and those that have lately failed."`
	Busiest []Traffic `json:"busiest" nullable:"false" doc:"The 100 worlds that have sent the most."`
}

// Gateway is one run of `worldtree gateway`.
type Gateway struct {
	Name        string    `json:"name" doc:"Its token's subject."`
	Address     string    `json:"address" doc:"Where it dialled from."`
	Version     string    `json:"version"`
	State       State     `json:"state" enum:"ready,draining,failed"`
	Listening   int       `json:"listening" doc:"Its open ports."`
	Fault       string    `json:"fault,omitempty" doc:"Why other ports are not open."`
	Connections int       `json:"connections"`
	StartedAt   time.Time `json:"started_at"`
	SeenAt      time.Time `json:"seen_at"`
}

// Traffic is what the gateways have relayed for a proxy since it was created.
type Traffic struct {
	ProxyID     string `json:"proxy_id"`
	Code        string `json:"code"`
	Name        string `json:"name"`
	Open        int    `json:"open" doc:"Connections that are open now."`
	Connections int64  `json:"connections"`
	BytesIn     int64  `json:"bytes_in" doc:"From players, without the headers of IP, TCP, UDP or TLS."`
	BytesOut    int64  `json:"bytes_out" doc:"To players."`
}
