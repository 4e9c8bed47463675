// Package doctor looks over what a manager needs, and says how to fix what is wrong.
// It migrates nothing, starts no game, and puts no secret in a finding.
package doctor

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/providers"
)

// Options are what serve would be given.
type Options struct {
	DatabaseURL, RedisURL, Secret, URL string
	// Config is the path of the worldtree.yaml. Worlds, if set, is that of a worlds.yaml
	// whose builds are checked in place of the stored ones.
	Config, Worlds string
	OpenProvider   func(c config.Provider, installation string, log *slog.Logger) (providers.Provider, error)
	// Patience is how long a store or the manager may take to answer. A provider gets twice that. Default 5 s.
	Patience time.Duration
}

type findings []providers.Finding

func (f *findings) ok(subject, format string, args ...any) {
	*f = append(*f, providers.Finding{Level: providers.OK, Subject: subject, Detail: fmt.Sprintf(format, args...)})
}

func (f *findings) warn(subject, detail, remedy string) {
	*f = append(*f, providers.Finding{Level: providers.Warning, Subject: subject, Detail: detail, Remedy: remedy})
}

func (f *findings) fault(subject, detail, remedy string) {
	*f = append(*f, providers.Finding{Level: providers.Fault, Subject: subject, Detail: detail, Remedy: remedy})
}

// Examine runs every check. Those that may wait run side by side.
func Examine(ctx context.Context, o Options) []providers.Finding {
	o.Patience = cmp.Or(o.Patience, 5*time.Second)
	var files, database, redis, objects, url, issuers, hosts, gateway findings
	configured := files.config(o.Config)
	files.secret(o.Secret)
	files.webhooks(configured.Webhooks)

	prompt, cancel := context.WithTimeout(ctx, o.Patience)
	defer cancel()
	var wg sync.WaitGroup
	wg.Go(func() { redis.redis(prompt, o.RedisURL) })
	wg.Go(func() { objects.objects(prompt, configured.Saves.Store) })
	wg.Go(func() { url.url(prompt, o.URL, configured.Providers) })
	wg.Go(func() { issuers.issuers(prompt, o.Secret, configured.Auth.Issuers) })
	found := database.postgres(prompt, o.DatabaseURL)
	if found.installation != "" {
		database.search(prompt, o.DatabaseURL)
	}
	if o.Worlds != "" {
		found.builds = files.worlds(o.Worlds, found.builds)
	} else if len(found.builds) == 0 {
		hosts.warn("builds", "none was read from the database, so none is checked",
			"give -f worlds.yaml, or run `worldtree apply` first")
	}
	wg.Go(func() { gateway.gateway(prompt, configured, found) })
	hosts.providers(ctx, o, configured.Providers, found)
	wg.Wait()
	return slices.Concat(files, database, redis, objects, url, issuers, hosts, gateway)
}

func (f *findings) config(path string) config.Config {
	const subject = "configuration"
	if path == "" {
		f.fault(subject, "the built-in settings list no provider, so no game could run",
			"give --config the worldtree.yaml that serve is given")
		return config.Config{}
	}
	c, err := config.Load(path)
	if err != nil {
		f.fault(subject, err.Error(), "correct the file; docs/configuration.md lists its keys")
		return config.Config{}
	}
	f.ok(subject, "%s is sound", path)
	return c
}

func (f *findings) secret(secret string) {
	const subject, remedy = "WORLDTREE_SECRET", "make one with `openssl rand -hex 32`, and give every replica the same"
	switch _, err := auth.New(secret); {
	case secret == "":
		f.fault(subject, "is not set", remedy)
	case err != nil:
		f.fault(subject, "is too short", remedy)
	case secret != strings.TrimSpace(secret):
		f.warn(subject, "begins or ends with white space, which is part of the key",
			"remove it, or see that whatever signs tokens has it too")
	default:
		f.ok(subject, "is long enough")
	}
}

// worlds returns the file's builds, each with the number of its stored revision if it has one.
func (f *findings) worlds(path string, stored []providers.Build) []providers.Build {
	var file *config.Worlds
	data, err := config.ReadFile(path)
	if err == nil {
		file, err = config.ParseWorlds(path, data)
	}
	if err != nil {
		f.fault("worlds", err.Error(), "correct the file; docs/configuration.md lists its keys")
		return nil
	}
	f.ok("worlds", "%s is sound", path)
	for _, warning := range file.Warnings {
		f.warn("worlds", warning, "correct the file, or leave it if that is meant")
	}
	revisions := map[string]int{}
	for _, b := range stored {
		revisions[b.Name] = b.Revision
	}
	for i, b := range file.Builds {
		file.Builds[i].Revision = max(revisions[b.Name], 1)
	}
	return file.Builds
}
