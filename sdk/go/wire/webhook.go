package wire

import "time"

// WebhookTypes lists the types of a Webhook. Each is a subject and the state that it has entered.
func WebhookTypes() []string {
	return []string{
		"collection.starting", "collection.running", "collection.stopping", "collection.archived",
		"instance.starting", "instance.ready", "instance.draining", "instance.stopped", "instance.failed",
	}
}

// Webhook is the body of a webhook's request.
type Webhook struct {
	// ID is also the header webhook-id. A repeat has the same.
	ID        string    `json:"id"`
	Type      string    `json:"type"`
	Timestamp time.Time `json:"timestamp"`
	// Sequence is higher for the later of two events of one collection, or of one instance.
	Sequence     int64       `json:"sequence"`
	Installation string      `json:"installation"`
	Data         WebhookData `json:"data"`
}

// WebhookData is a collection or an instance as it was just after the change.
type WebhookData struct {
	ProxyID      string `json:"proxy_id"`
	ProxyCode    string `json:"proxy_code"`
	CollectionID string `json:"collection_id"`
	State        State  `json:"state"`
	Reason       string `json:"reason"`
	// Saved is given when a collection is archived or an instance ends, and UnsavedReason if it is false.
	Saved         *bool  `json:"saved,omitempty"`
	UnsavedReason string `json:"unsaved_reason,omitempty"`

	// The rest is given for an instance, and Connection once that has been ready.
	InstanceID  string      `json:"instance_id,omitempty"`
	ContainerID string      `json:"container_id,omitempty"`
	Channel     string      `json:"channel,omitempty"`
	Zone        string      `json:"zone,omitempty"`
	Kind        string      `json:"kind,omitempty"`
	Map         string      `json:"map,omitempty"`
	Connection  *Connection `json:"connection,omitempty"`
}
