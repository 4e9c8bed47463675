package cli

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/client"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	// completionWait is how long Tab waits for the manager.
	completionWait = time.Second
	// completionTokenLife leaves room for a manager whose clock is ahead.
	completionTokenLife = 5 * time.Minute
)

var (
	anyFile   = cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault)
	yamlFile  = cobra.FixedCompletions([]string{"yaml", "yml", "json"}, cobra.ShellCompDirectiveFilterFileExt)
	anyFolder = cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)
)

// complete tells the shells what the commands' flags and arguments may be.
func (a *app) complete(root *cobra.Command) {
	root.CompletionOptions.SetDefaultShellCompDirective(cobra.ShellCompDirectiveNoFileComp)
	proxy := a.fromManager(proxyCodes)
	// A flag is found by its name, with or without its command's.
	flags := map[string]cobra.CompletionFunc{
		"file": yamlFile, "config": yamlFile, "output": anyFile, "token-file": anyFile,
		"dir": anyFolder, "dev --data": anyFolder, "token --data": anyFolder,
		"proxy":                    proxy,
		"log-level":                oneOf("debug", "info", "warn", "error"),
		"token --role":             oneOf("player", "service", "admin", "registry", "host", "gateway"),
		"check-game --protocol":    oneOf("line", "query", "demo"),
		"check-game --sdk":         oneOf("none", "agones"),
		"proxies list --sort":      oneOf("players", "name", "created"),
		"proxies list --state":     oneOf("sleeping", "starting", "running", "stopping", "ended"),
		"collections list --state": oneOf("starting", "running", "stopping", "archived"),
	}
	arguments := map[string]cobra.CompletionFunc{
		"PROXY": proxy, "COLLECTION|PROXY": proxy, "BUILD": a.fromManager(buildNames), "FILE": anyFile,
	}
	var visit func(cmd *cobra.Command)
	visit = func(cmd *cobra.Command) {
		own := strings.TrimPrefix(cmd.CommandPath(), "worldtree ") + " --"
		for name, complete := range flags {
			_ = cmd.RegisterFlagCompletionFunc(strings.TrimPrefix(name, own), complete) // fails if it has no such flag
		}
		if words := strings.Fields(cmd.Use); strings.Contains(cmd.Use, "COMMAND") {
			cmd.ValidArgsFunction = anyFile
		} else if len(words) > 1 && arguments[words[1]] != nil {
			cmd.ValidArgsFunction = firstArgument(arguments[words[1]])
		}
		for _, child := range cmd.Commands() {
			visit(child)
		}
	}
	visit(root)
}

func oneOf(words ...string) cobra.CompletionFunc {
	return cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)
}

func firstArgument(complete cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return complete(cmd, args, typed)
	}
}

// choice is a word to offer, and what to say beside it.
type choice struct{ word, about string }

// fromManager offers nothing, and says nothing, if the manager cannot be asked in time.
func (a *app) fromManager(list func(ctx context.Context, c *client.Client) []choice) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, typed string) (offered []string, _ cobra.ShellCompDirective) {
		c, err := a.anonymous()
		if err != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		// The user has not run the command yet, so an unfamiliar --url gets only a token that was typed with it.
		token := a.token
		if !a.elsewhere() {
			token, _ = a.findToken(cmd.Context(), c, completionTokenLife) // without one, what is public is offered
		}
		ctx, cancel := context.WithTimeout(cmd.Context(), completionWait)
		defer cancel()
		for _, found := range list(ctx, c.As(token)) {
			// Only words with the form of a code are offered, since those have no character that a shell interprets.
			if world.IsCode(found.word) && strings.HasPrefix(strings.ToLower(found.word), strings.ToLower(typed)) {
				offered = append(offered, cobra.CompletionWithDesc(found.word, world.Sanitize(found.about)))
			}
		}
		return offered, cobra.ShellCompDirectiveNoFileComp
	}
}

// proxyCodes reads one page, since the manager cannot search by code.
func proxyCodes(ctx context.Context, c *client.Client) (choices []choice) {
	page, err := c.ProxyPage(ctx, client.ProxyFilter{All: true}, world.MaxPage, "")
	if code := client.CodeOf(err); code == wire.Unauthenticated || code == wire.Forbidden {
		page, _ = c.As("").ProxyPage(ctx, client.ProxyFilter{}, world.MaxPage, "")
	}
	for _, p := range page.Items {
		if p.State != wire.Ended {
			choices = append(choices, choice{p.Code, p.Name})
		}
	}
	return choices
}

func buildNames(ctx context.Context, c *client.Client) (choices []choice) {
	builds, _ := client.Collect(c.Builds(ctx), world.MaxPage)
	for _, b := range builds {
		choices = append(choices, choice{b.Name, b.State})
	}
	return choices
}
