package doctor

import (
	"context"
	"crypto/rand"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/manager/webhooks"
)

func (f *findings) issuers(ctx context.Context, secret string, issuers []config.Issuer) {
	tokens, err := auth.New(secret)
	if err != nil { // which has a finding of its own
		tokens, _ = auth.New(rand.Text() + rand.Text())
	}
	each := make([]findings, len(issuers))
	var wg sync.WaitGroup
	for i, issuer := range issuers {
		subject, f := "issuer "+issuer.Name, &each[i]
		if issuer.AdminWhen["email"] != nil && issuer.AdminWhen["email_verified"] == nil &&
			issuer.RequiredClaims["email_verified"] == nil {
			f.warn(subject, "makes admins by their email, and some issuers let anybody sign up under any address",
				"add email_verified: true to admin_when, or go by sub")
		}
		key := os.Getenv(issuer.SecretEnv)
		switch err := tokens.Trust(time.Now, slog.New(slog.DiscardHandler), issuer); {
		case err != nil:
			f.refusal(subject, err)
		case issuer.Algorithm != config.HS256:
			wg.Go(func() { f.published(ctx, subject, issuer) })
		case key != strings.TrimSpace(key):
			f.warn(subject, issuer.SecretEnv+" begins or ends with white space, which is part of the key",
				"remove it, or see that the issuer has it too")
		default:
			f.ok(subject, "%s is long enough, and is nobody else's key", issuer.SecretEnv)
		}
	}
	wg.Wait()
	*f = append(*f, slices.Concat(each...)...)
}

func (f *findings) published(ctx context.Context, subject string, issuer config.Issuer) {
	if keys, err := auth.FetchKeys(ctx, issuer); err != nil {
		f.fault(subject, "its keys cannot be read: "+err.Error(),
			"check its algorithm, and that jwks_url is the jwks_uri of its /.well-known/openid-configuration")
	} else {
		f.ok(subject, "publishes keys for %s: %d", issuer.Algorithm, len(keys))
	}
}

// webhooks sends nothing, since a receiver would act on it.
func (f *findings) webhooks(configured []config.Webhook) {
	for _, w := range configured {
		if _, err := webhooks.Secrets(w); err != nil {
			f.refusal("webhook "+w.Label(), err)
		} else {
			f.ok("webhook "+w.Label(), "%s is sound; nothing was sent", w.SecretEnv)
		}
	}
}

// refusal reports an error that reads "cause; remedy".
func (f *findings) refusal(subject string, err error) {
	cause, remedy, _ := strings.Cut(err.Error(), "; ")
	f.fault(subject, cause, remedy)
}
