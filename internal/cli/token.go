package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/worldtree/worldtree/internal/infra/auth"
)

func (a *app) mint() *cobra.Command {
	var role, sub, data string
	var ttl time.Duration
	var regions []string
	cmd := a.command("token", "Print a token", func(context.Context, []string) error {
		if ttl < time.Second {
			return usage("--ttl must be 1s or more, such as 24h")
		}
		if sub == "" {
			return usage("--sub is missing: name the token's holder")
		}
		secret, err := findSecret(data)
		if err != nil {
			return err
		}
		tokens, err := auth.New(secret)
		if err != nil {
			return err
		}
		token, err := tokens.Mint(auth.Role(strings.ToLower(role)), sub, ttl, regions...)
		if err != nil {
			return usage("--%w", err)
		}
		_, err = fmt.Fprintln(a.stdout, token)
		return err
	})
	cmd.Example = "  export WORLDTREE_TOKEN=$(worldtree token --role admin --sub me)"
	flags := cmd.Flags()
	flags.StringVar(&role, "role", string(auth.Player), "player, service, admin, registry, host or gateway")
	flags.StringVar(&sub, "sub", "", "who holds it: a player's id, or the name for the audit log (required)")
	flags.StringArrayVar(&regions, "region", nil,
		"a region that a host or registry may name; repeat it for more (default any)")
	flags.DurationVar(&ttl, "ttl", 24*time.Hour, "how long it lasts")
	flags.StringVar(&data, "data", "",
		"dev's folder, whose secret signs if WORLDTREE_SECRET is not set (default "+defaultData+")")
	return cmd
}

// findSecret looks where dev does: in the environment, then in its folder.
func findSecret(data string) (string, error) {
	if secret := os.Getenv(envSecret); secret != "" {
		return secret, nil
	}
	path := filepath.Join(cmp.Or(data, defaultData), "secret")
	secret, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("%s is not set, and there is no %s; "+
			"set it to the manager's secret, or point --data at the folder of `worldtree dev`", envSecret, path)
	}
	return strings.TrimSpace(string(secret)), err
}
