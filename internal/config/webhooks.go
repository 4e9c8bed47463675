package config

import (
	"crypto/sha256"
	"encoding/hex"
	"net/url"
	"slices"
	"strings"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

// Webhook is where events are sent.
type Webhook struct {
	// Name, if given, lets a webhook keep its backlog when its URL changes.
	Name string `json:"name,omitempty"`
	// URL is where each event is posted.
	URL string `json:"url"`
	// SecretEnv names the environment variable that holds the signing secret.
	SecretEnv string `json:"secret_env"`
	// Events are types, or "collection.*" or "instance.*". With none, all are sent.
	Events []string `json:"events,omitempty"`
}

// Digest stands for the URL, less its user and password, and gives away none of it.
func (w Webhook) Digest() string {
	u := w.parsed()
	u.User = nil
	sum := sha256.Sum256([]byte(u.String()))
	return hex.EncodeToString(sum[:])
}

// Label is what the webhook is called in the database and the log.
func (w Webhook) Label() string {
	if w.Name != "" {
		return w.Name
	}
	return w.parsed().Host + "#" + w.Digest()[:8]
}

func (w Webhook) parsed() *url.URL {
	if u, err := url.Parse(w.URL); err == nil {
		return u
	}
	return &url.URL{}
}

// Types lists the types of event that the webhook is sent.
func (w Webhook) Types() []string {
	return slices.DeleteFunc(wire.WebhookTypes(), func(t string) bool {
		subject, _, _ := strings.Cut(t, ".")
		return len(w.Events) > 0 && !slices.Contains(w.Events, t) && !slices.Contains(w.Events, subject+".*")
	})
}

// WebhookEvents lists what a webhook's events may hold.
func WebhookEvents() []string { return append(wire.WebhookTypes(), "collection.*", "instance.*") }

const maxWebhooks = 16

func checkWebhooks(r *report, webhooks []Webhook) {
	if len(webhooks) > maxWebhooks {
		r.add("webhooks", "has %d entries; the limit is %d, so have one receiver pass the events on",
			len(webhooks), maxWebhooks)
		return
	}
	names, urls, choices := firstSeen{}, firstSeen{}, WebhookEvents()
	for i, w := range webhooks {
		path := item("webhooks", i)
		if w.Name != "" {
			r.checkName(path+".name", w.Name, plainName)
			r.unique(names, path+".name", w.Name)
		}
		if checkWebURL(r, path, "url", w.URL) != nil {
			if first, ok := urls[w.Digest()]; ok {
				r.add(path+".url", "is already used on line %d; list all its events there", r.line(first))
			}
			urls[w.Digest()] = path + ".url"
		}
		checkSecretEnv(r, path, w.SecretEnv)
		if r.given(path+".events") && len(w.Events) == 0 {
			r.add(path+".events", "is empty; list some, or remove the key to have them all")
		}
		for j, event := range w.Events {
			w.Events[j] = r.oneOf(item(path+".events", j), event, choices...)
		}
	}
}
