package wire

import "encoding/json"

// NoCapacity refuses an allocation that no registered server matches.
const NoCapacity Code = "no_capacity"

// Registration is the body of POST /registry/servers/.
type Registration struct {
	_          struct{}          `additionalProperties:"true"`
	Address    string            `json:"address" doc:"ip:port, where players reach the server. Also its identity."`
	Priority   *int              `json:"priority" nullable:"false" doc:"The lowest is allocated first, so 0 wins."`
	Attributes map[string]string `json:"attributes,omitempty"`
	Callback   *Callback         `json:"callback,omitempty"`
	Ports      map[string]int    `json:"ports,omitempty" doc:"The port named game defaults to that of address."`
	Region     string            `json:"region,omitempty" doc:"The provider's, if left out."`
	Timeout    *int              `json:"timeout,omitempty" doc:"Seconds that it lasts: 1 to 3600, by default 60."`
}

// Callback is where a registered server is told that it has been allocated.
type Callback struct {
	_     struct{} `additionalProperties:"true"`
	URL   string   `json:"url" doc:"With no scheme, such as 203.0.113.7:3999/allocate."`
	Token string   `json:"token,omitempty" doc:"Sent back as the callback's bearer token."`
}

// CallbackBody is what a callback is sent. For an instance, Payload is an Assignment.
type CallbackBody struct {
	Payload json.RawMessage `json:"payload"`
}

// Registered answers a Registration.
type Registered struct {
	Address string `json:"address"`
	Timeout int    `json:"timeout"`
}

// KeepAlive is the body of POST /registry/servers/{addr}/keepalive.
type KeepAlive struct {
	_       struct{} `additionalProperties:"true"`
	Timeout *int     `json:"timeout,omitempty" doc:"Seconds that the entry lasts from now. The last one, if left out."`
}

// Allocate is the body of POST /registry/allocate.
type Allocate struct {
	_          struct{}          `additionalProperties:"true"`
	Region     string            `json:"region,omitempty" doc:"The provider's, if left out."`
	Attributes map[string]string `json:"attributes,omitempty" doc:"The server must have each, with the same value."`
	Payload    json.RawMessage   `json:"payload,omitempty" doc:"Passed to the server's callback."`
}

// Allocated answers an Allocate.
type Allocated struct {
	Address string          `json:"address"`
	IP      string          `json:"ip"`
	Ports   map[string]int  `json:"ports"`
	Token   string          `json:"token" doc:"The server's callback token."`
	Payload json.RawMessage `json:"payload" doc:"The callback's reply if that was JSON, or else null."`
}

// RegistryProblem is a refusal of a route under /registry.
type RegistryProblem struct {
	Problem
	Message string      `json:"error" doc:"The same as detail."`
	Payload *Assignment `json:"payload,omitempty" doc:"In a keep-alive's 404: the assignment, if there is no callback."`
}
