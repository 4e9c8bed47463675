package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/worldtree/worldtree/sdk/go/client"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

func (a *app) restoreProxy() *cobra.Command {
	const use = "restore PROXY COLLECTION"
	const short = "Put a sleeping proxy's saves back to the end of a collection"
	return a.remote(use, short, func(ctx context.Context, c *client.Client, args []string) error {
		running := false
		done, err := c.RestoreWithProgress(ctx, args[0], args[1], func(r wire.Restored) {
			running = true
			if r.SavesTotal > 0 {
				a.note("Restored %d of %d saves so far.", r.SavesDone, r.SavesTotal)
			}
		})
		if running && ctx.Err() != nil {
			a.note("The restore goes on in the manager; GET /v1/proxies/%s/restore says how it ends.", args[0])
		}
		if err != nil {
			return err
		}
		return a.show(done, table{
			{"Restored to", done.CollectionID},
			{"To undo", "worldtree proxies restore " + done.ProxyID + " " + done.UndoCollectionID},
		})
	})
}

func (a *app) exportProxy() *cobra.Command {
	var path string
	const short = "Write a proxy with its saves to a file"
	cmd := a.remote("export PROXY", short, func(ctx context.Context, c *client.Client, args []string) error {
		p, err := c.Proxy(ctx, args[0])
		if err != nil {
			return err
		}
		moved := a.meter("Exported")
		export := func(w io.Writer) error { return c.Export(ctx, p.ID, io.MultiWriter(w, moved)) }
		if path = cmp.Or(path, p.Code+".worldtree.tar"); path == "-" {
			return export(a.stdout)
		}
		if err := writeWhole(path, export); err != nil {
			return fmt.Errorf("%s was not written: %w", path, err)
		}
		return a.show(map[string]any{"file": path, "size": moved.bytes}, table{{"File", path}, {"Size", moved.size()}})
	})
	cmd.Flags().StringVarP(&path, "output", "o", "",
		"the file to write, or - for standard output (default CODE.worldtree.tar)")
	return cmd
}

// writeWhole replaces a file only once all of it has been written.
func writeWhole(path string, write func(io.Writer) error) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return errors.New("it is not an ordinary file; name one, or - for standard output")
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".worldtree-export-*")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(file.Name()) }()
	if err := errors.Join(write(file), file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

func (a *app) importProxy() *cobra.Command {
	var o client.ImportOptions
	const short = "Create a proxy from an export, or from standard input for -"
	cmd := a.remote("import FILE", short, func(ctx context.Context, c *client.Client, args []string) error {
		if info, err := os.Stat(args[0]); err == nil && info.IsDir() {
			return usage("%s is a folder; name the exported file", args[0])
		}
		export, err := a.openInput(ctx, args[0])
		if err != nil {
			return err
		}
		defer func() { _ = export.Close() }()
		p, err := c.Import(ctx, io.TeeReader(export, a.meter("Sent")), o)
		if err != nil {
			return err
		}
		return a.show(p, proxyFacts(p))
	})
	flags := cmd.Flags()
	flags.StringVar(&o.Code, "code", "", "its code here (default the export's)")
	flags.StringVar(&o.Profile, "profile", "", "its profile here (default the export's)")
	flags.StringVar(&o.Region, "region", "", "its region here (default the export's)")
	flags.StringVar(&o.Map, "map", "", "its map here (default the export's)")
	return cmd
}
