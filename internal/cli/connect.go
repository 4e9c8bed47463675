package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/worldtree/worldtree/internal/cli/dev"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/sdk/go/client"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	envURL      = "WORLDTREE_URL"
	envToken    = "WORLDTREE_TOKEN"
	envSecret   = "WORLDTREE_SECRET"
	envAccepted = "WORLDTREE_ACCEPTED_SECRETS"
	envDatabase = "WORLDTREE_DATABASE_URL"
	envRedis    = "WORLDTREE_REDIS_URL"

	defaultListen = dev.DefaultListen
	defaultData   = dev.DefaultData

	tokenRemedy = "Set WORLDTREE_TOKEN to the admin token that `worldtree dev` printed, " +
		"or to one from `worldtree token --role admin --sub NAME`."
	withheldNote = "No token was made from WORLDTREE_SECRET, since --url did not prove that it holds that secret. " +
		"If you trust it, set WORLDTREE_URL instead."
)

// remote makes a command that calls a manager.
func (a *app) remote(
	use, short string, run func(ctx context.Context, c *client.Client, args []string) error,
) *cobra.Command {
	cmd := a.command(use, short, func(ctx context.Context, args []string) error {
		c, err := a.anonymous()
		if err != nil {
			return err
		}
		// A token that is minted here must outlast the longest drain.
		token, err := a.findToken(ctx, c, 25*time.Hour)
		if err != nil {
			return err
		}
		err = run(ctx, c.As(token), args)
		if token == "" && os.Getenv(envSecret) != "" && client.CodeOf(err) == wire.Unauthenticated {
			return fmt.Errorf("%w\n%s", err, withheldNote)
		}
		return err
	})
	a.urlFlag(cmd)
	a.jsonFlag(cmd)
	cmd.Flags().StringVar(&a.token, "token", "",
		"the caller's token (default $WORLDTREE_TOKEN, else an admin's made from $WORLDTREE_SECRET)")
	return cmd
}

func (a *app) urlFlag(cmd *cobra.Command) {
	cmd.Flags().StringVar(&a.url, "url", "", "the manager (default $WORLDTREE_URL, else http://"+defaultListen+")")
}

func (a *app) anonymous() (*client.Client, error) {
	c := client.New(cmp.Or(a.url, usualURL()), "")
	if err := client.CheckURL(c.URL()); err != nil {
		return nil, fmt.Errorf("%w; check --url and %s", err, envURL)
	}
	return c, nil
}

// usualURL is the manager that the environment's token and secret are taken to belong to.
func usualURL() string { return cmp.Or(os.Getenv(envURL), "http://"+defaultListen) }

// elsewhere reports whether --url names another manager than the usual one.
func (a *app) elsewhere() bool {
	return a.url != "" && strings.TrimRight(a.url, "/") != strings.TrimRight(usualURL(), "/")
}

// findSigner returns nil if there is no secret, or if --url names another manager that cannot prove that it holds it:
// whoever answers there could use a token against the secret's own manager.
func (a *app) findSigner(ctx context.Context, c *client.Client) (*auth.Tokens, error) {
	secret := os.Getenv(envSecret)
	if secret == "" {
		return nil, nil
	}
	tokens, err := auth.New(secret)
	if err != nil || !a.elsewhere() {
		return tokens, err
	}
	nonce := rand.Text()
	answer, err := c.Proof(ctx, nonce)
	if _, unreachable := errors.AsType[*client.Unreachable](err); unreachable {
		return nil, err
	}
	if !slices.Contains(answer.Proofs, tokens.Proofs(c.URL(), nonce)[0]) {
		return nil, nil
	}
	return tokens, nil
}

// findToken returns "" if there is none: browsing needs none, and the manager says what does.
// A token that it makes lasts for ttl.
func (a *app) findToken(ctx context.Context, c *client.Client, ttl time.Duration) (string, error) {
	if token := cmp.Or(a.token, os.Getenv(envToken)); token != "" {
		return token, nil
	}
	tokens, err := a.findSigner(ctx, c)
	if tokens == nil {
		return "", err
	}
	return tokens.Mint(auth.Admin, "cli", ttl)
}

// needEnv returns an error that names each of the variables that is not set.
func needEnv(names ...string) error {
	remedies := map[string]string{
		envDatabase: "give PostgreSQL's URL, such as postgres://user:password@host/worldtree",
		envRedis:    "give Redis's URL, such as redis://host:6379",
		envSecret:   "make one with `openssl rand -hex 32`, and give every replica the same",
	}
	var missing []error
	for _, name := range names {
		if os.Getenv(name) == "" {
			missing = append(missing, fmt.Errorf("%s is not set; %s", name, remedies[name]))
		}
	}
	return errors.Join(missing...)
}
