package conformance_test

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"strconv"
	"strings"
	"sync"

	"github.com/worldtree/worldtree/sdk/go/client"
	"github.com/worldtree/worldtree/sdk/go/game"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// goDriver is the Go SDK's driver.
type goDriver struct {
	control net.Conn
	server  *game.Server
	client  *client.Client
	cancel  context.CancelFunc
	visits  sync.Map
}

func (d *goDriver) say(words ...any) {
	fmt.Fprintf(d.control, strings.Repeat("%v\t", len(words)-1)+"%v\n", words...)
}

func driveGo(ctx context.Context, i game.Instance) (err error) {
	d := &goDriver{}
	if d.control, err = net.Dial("tcp", "127.0.0.1:"+os.Getenv("CONTROL_PORT")); err != nil {
		return err
	}
	d.server, err = game.Connect(ctx, i.Assignment, game.Options{
		OnEvict:    func(_ *game.Server, v *game.Visit, reason string) { d.say("-", "evicted", v.Player, reason) },
		OnDrain:    func(*game.Server, wire.Drain) { d.say("-", "drain") },
		OnChanged:  func(_ *game.Server, c wire.Changed) { d.say("-", "changed", c.Key, c.Revision) },
		OnMessage:  func(_ *game.Server, m wire.Message) { d.say("-", "message", m.Name, string(m.Data)) },
		OnAnnounce: func(a wire.Announce) { d.say("-", "announce", a.Message) },
		OnCommand:  func(c wire.Command) { d.say("-", "command", c.Line) },
		OnRedial:   func(*game.Server) { d.say("-", "relinked") },
		OnSettings: func(s wire.Settings) {
			text, _ := json.Marshal(s)
			d.say("-", "settings", string(text))
		},
	})
	if err != nil {
		return err
	}
	d.say("-", "start", d.server.Start().Zone)
	d.server.Ready()
	go func() {
		lines := bufio.NewScanner(d.control)
		for lines.Buffer(nil, 16<<20); lines.Scan(); {
			words, callCtx := strings.Split(lines.Text(), "\t"), ctx
			if words[1] == "join" {
				callCtx, d.cancel = context.WithCancel(ctx)
			}
			if words[1] == "join" || words[1] == "quick_play" {
				go d.answer(callCtx, d.client, words)
			} else { // Go's calls block, so their order is their caller's
				d.answer(callCtx, d.client, words)
			}
		}
	}()
	<-d.server.Over()
	d.say("-", "over")
	return nil
}

func (d *goDriver) answer(ctx context.Context, c *client.Client, words []string) {
	values, err := d.play(ctx, c, words[1], words[2:])
	_, unreachable := errors.AsType[*client.Unreachable](err)
	switch {
	case err == nil:
		d.say(append([]any{words[0], "ok"}, values...)...)
	case errors.Is(err, context.Canceled):
		d.say(words[0], "cancelled")
	case unreachable:
		d.say(words[0], "unreachable")
	default:
		d.say(words[0], cmp.Or(client.CodeOf(err), game.CodeOf(err), wire.Code(err.Error())))
	}
}

func each[T any](items []T, show func(T) any) (values []any) {
	for _, item := range items {
		values = append(values, show(item))
	}
	return values
}

func (d *goDriver) play(ctx context.Context, c *client.Client, name string, a []string) ([]any, error) {
	queued := func(j wire.Joined) { d.say("-", "queued", j.Position, j.Reason) }
	seat := func(j wire.Joined, err error) ([]any, error) {
		return []any{j.Ticket, j.Channel, cmp.Or(j.Connection, &wire.Connection{}).Ports["game"]}, err
	}
	party := func(p wire.Party, err error) ([]any, error) {
		if name == "get_party" && client.CodeOf(err) == wire.NotFound {
			return nil, nil
		}
		return each(append([]string{p.Code}, p.Members...), func(s string) any { return s }), err
	}
	switch name {
	case "sign_in":
		d.client = client.New(a[0], a[1])
	case "cancel":
		d.cancel()
	case "guest":
		guest, err := c.Guest(ctx)
		d.client = c.As(guest.Token)
		return nil, err
	case "list":
		all, err := client.Collect(c.Proxies(ctx, client.ProxyFilter{Search: a[0]}), 0)
		return each(all, func(p wire.Proxy) any { return p.Code }), err
	case "join":
		var join wire.Join
		_ = json.Unmarshal([]byte(a[1]), &join)
		return seat(c.Seat(ctx, a[0], join, queued))
	case "quick_play":
		played, err := c.QuickSeat(ctx, wire.QuickPlay{Profile: a[0]}, queued)
		return seat(played.Joined, err)
	case "create_party":
		return party(c.Party().Create(ctx))
	case "get_party":
		return party(c.Party().Get(ctx))
	case "join_party":
		return party(c.Party().Join(ctx, a[0]))
	case "leave_party":
		return nil, c.Party().Leave(ctx)
	case "kick":
		return nil, c.Party().Kick(ctx, a[0])
	case "characters":
		all, err := client.Collect(c.Characters(ctx, client.CharacterFilter{Realm: a[0]}), 0)
		return each(all, func(c wire.Character) any { return c.Name }), err
	case "create_character":
		made, err := c.CreateCharacter(ctx, wire.NewCharacter{Realm: a[0], Name: a[1]})
		return []any{made.ID}, err
	case "rename_character":
		renamed, err := c.RenameCharacter(ctx, a[0], a[1])
		return []any{renamed.Name}, err
	case "delete_character":
		return nil, c.DeleteCharacter(ctx, a[0])
	default:
		return d.serve(ctx, name, a)
	}
	return nil, nil
}

func (d *goDriver) serve(ctx context.Context, name string, a []string) ([]any, error) {
	s := d.server
	visit := func() *game.Visit { v, _ := d.visits.Load(a[0]); return v.(*game.Visit) }
	number := func(i int) int64 { n, _ := strconv.ParseInt(a[i], 10, 64); return n }
	data := func(i int) json.RawMessage { return json.RawMessage(a[i]) }
	one := func(revision int64, err error) ([]any, error) { return []any{revision}, err }
	switch name {
	case "admit":
		v, err := s.Admit(ctx, a[0])
		if err != nil {
			return nil, err
		}
		d.visits.Store(v.Player, v)
		return []any{v.Player, v.Character, string(v.Data)}, nil
	case "save_player":
		return nil, s.SavePlayer(ctx, visit(), game.PlayerSave{Data: data(1)})
	case "leave":
		return nil, s.Leave(ctx, visit(), game.PlayerSave{Data: data(1), Summary: data(1)})
	case "load":
		save, err := s.Load(ctx, "world", a[0])
		return []any{save.Revision, string(save.Data)}, err
	case "save":
		return one(s.Save(ctx, "world", a[0], number(1), data(2)))
	case "save_bytes":
		content, _ := hex.DecodeString(a[2])
		return one(s.SaveBytes(ctx, "world", a[0], number(1), bytes.NewReader(content), int64(len(content))))
	case "load_bytes":
		path := os.Getenv("HOME") + "/download"
		defer os.Remove(path)
		revision, err := s.LoadFile(ctx, "world", a[0], path)
		content, unread := os.ReadFile(path)
		if !errors.Is(unread, fs.ErrNotExist) {
			err = cmp.Or(err, unread)
		}
		return []any{revision, hex.EncodeToString(content)}, err
	case "commit":
		revisions, err := s.Commit(ctx,
			game.PlayerPart(visit(), game.PlayerSave{Data: data(3)}), game.SharedPart("world", a[1], number(2), data(3)))
		return each(revisions, func(r int64) any { return r }), err
	case "subscribe":
		return nil, s.Subscribe(ctx, "realm", a[0])
	case "unsubscribe":
		return nil, s.Unsubscribe(ctx, "realm", a[0])
	case "publish":
		return nil, s.Publish(ctx, "realm", a[0], data(1))
	case "travel":
		seats, err := s.Travel(ctx, game.Trip{Proxy: a[1]}, visit())
		return []any{seats.Tickets[a[0]]}, err
	case "joinable":
		s.SetJoinable(a[0] == "true")
		return nil, nil
	}
	return nil, s.Done(ctx, "")
}
