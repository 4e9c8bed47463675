package agonessdk

import "encoding/json"

// These types are the messages as REST spells them. schema.go gives their protobuf form.

type gameServer struct {
	Meta objectMeta `json:"object_meta"`
	Spec struct {
		Health healthSpec `json:"health"`
	} `json:"spec"`
	Status serverStatus `json:"status"`
}

type objectMeta struct {
	Name        string            `json:"name"`
	Namespace   string            `json:"namespace"`
	UID         string            `json:"uid"`
	Version     string            `json:"resource_version"`
	Generation  int32             `json:"generation,string"` // Unity reads no more than 32 bits.
	Created     int64             `json:"creation_timestamp,string"`
	Deleted     int64             `json:"deletion_timestamp,string"`
	Annotations map[string]string `json:"annotations"`
	Labels      map[string]string `json:"labels"`
}

type healthSpec struct {
	Disabled     bool  `json:"disabled"`
	Period       int32 `json:"period_seconds"`
	Threshold    int32 `json:"failure_threshold"`
	InitialDelay int32 `json:"initial_delay_seconds"`
}

type serverStatus struct {
	State     string             `json:"state"`
	Address   string             `json:"address"`
	Addresses []address          `json:"addresses"`
	Ports     []port             `json:"ports"`
	Players   *empty             `json:"players"`
	Counters  map[string]counter `json:"counters"`
	Lists     map[string]list    `json:"lists"`
}

type address struct {
	Type    string `json:"type"`
	Address string `json:"address"`
}

type port struct {
	Name string `json:"name"`
	Port int    `json:"port"`
}

type counter struct {
	Count    int64 `json:"count,string"`
	Capacity int64 `json:"capacity,string"`
}

type list struct {
	Capacity int64    `json:"capacity,string"`
	Values   []string `json:"values"`
}

type namedCounter struct {
	Name string `json:"name"`
	counter
}

type namedList struct {
	Name string `json:"name"`
	list
}

type empty struct{}

// request has the fields of all the calls, each of which reads its own.
type request struct {
	Key       string   `json:"key"`
	Name      string   `json:"name"`
	Value     string   `json:"value"`
	Values    []string `json:"values"`
	Seconds   int64    `json:"seconds,string"`
	Count     *int64   `json:"count,string"`
	Capacity  *int64   `json:"capacity,string"`
	CountDiff int64    `json:"countDiff,string"`
	Counter   *request `json:"counter"`
	List      *request `json:"list"`
	Mask      struct {
		Paths []string `json:"paths"`
	} `json:"mask"`
}

// encode cannot fail, as the messages hold only text, numbers and valid JSON.
func encode(message any) []byte {
	data, _ := json.Marshal(message)
	return data
}
