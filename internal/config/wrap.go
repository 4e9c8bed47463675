package config

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/worldtree/worldtree/providers"
)

// maxWrapped is below the 128 KiB that Linux allows one variable.
const maxWrapped = 100 << 10

// completeWrap checks a build's wrap and fills in its defaults, on which the wrapper relies.
func completeWrap(r *report, path string, b *providers.Build) {
	if b.Wrap == nil {
		return
	}
	checkWrappedBuild(r, path, b)
	path += ".wrap"
	if b.Wrap.API {
		checkAPI(r, path, b.Wrap)
	} else {
		completePlayers(r, path+".players", b)
		completeReady(r, path+".ready", b)
		if r.given(path + ".hang_timeout") {
			r.add(path+".hang_timeout", "is for a game on the local API; add api: true, or remove it")
		}
	}
	completeStop(r, path+".stop", &b.Wrap.Stop)
	checkConsole(r, path+".console", b)
	checkFiles(r, path+".files", b.Wrap.Files)
	completeFolder(r, path+".folder", b.Wrap.Folder)
}

func checkAPI(r *report, path string, w *providers.Wrap) {
	for _, key := range []string{".ready", ".players"} {
		if r.given(path + key) {
			r.add(path+key, "is for a game that cannot tell; one with api: true says ready and admits players, so remove it")
		}
	}
	if at := path + ".hang_timeout"; r.given(at) && w.HangTimeout.Std() < time.Second {
		r.add(at, "is %s; it must be at least 1s, and longer than the game's longest stall", w.HangTimeout.Std())
	}
}

// checkWrappedBuild looks at the keys beside wrap.
func checkWrappedBuild(r *report, path string, b *providers.Build) {
	if len(b.Command) == 0 {
		r.add(path+".command", "is missing; the wrapper runs it, also in place of an image's entry point, "+
			"so give the game's program and its arguments")
	}
	if b.InstancesPerContainer > 1 {
		r.add(path+".instances_per_container", "is %d, and a wrapped game is one instance; remove it",
			b.InstancesPerContainer)
	}
	if r.given(path + ".agones.fleet") {
		r.add(path+".agones.fleet", "is never changed, so the wrapper cannot be added to it; "+
			"remove it, and give the build an image")
	}
	if _, ok := b.Env[folderVariable]; ok {
		r.add(path+".env."+folderVariable, "is set by the wrapper; remove it")
	}
}

// checkWrappedSize needs a build that is complete.
func checkWrappedSize(r *report, path string, b *providers.Build) {
	if b.Wrap == nil {
		return
	}
	if size := len(b.Wrapped().Env[providers.KeyWrap]); size >= maxWrapped {
		r.add(path, "is %d KiB with command and env, and must be under %d KiB to travel in a variable; "+
			"put large files with the game's own", size>>10, maxWrapped>>10)
	}
}

func completePlayers(r *report, path string, b *providers.Build) {
	p := &b.Wrap.Players
	switch sources := count(p.Joined+p.Left+p.Renamed != "", p.Query != nil, p.Agones != nil); {
	case sources == 0 && b.Gateway == nil:
		r.warn(path, "is missing, so nobody is counted and the world will fall asleep under its players; "+
			"give joined and left, query or agones, or give the build a gateway")
	case sources > 1:
		r.add(path, "has more than one way to count; keep either joined and left, or query, or agones")
	}
	checkPlayerPatterns(r, path, *p)
	if p.Query != nil {
		completeQuery(r, path+".query", p.Query, b)
	}
	if p.Agones != nil && count(p.Agones.List != "", p.Agones.Counter != "") != 1 {
		r.add(path+".agones", "needs exactly one of list and counter; write it like {list: players}")
	}
}

func checkPlayerPatterns(r *report, path string, p providers.PlayerCount) {
	check := func(key, pattern string, required bool, groups ...string) {
		at := child(path, key)
		if !r.given(at) && required {
			r.add(at, "is missing; counting by the output needs both joined and left")
		}
		if parsed := checkPattern(r, at, pattern, groups...); parsed != nil && !anchored(parsed) {
			r.warn(at, "can match in the middle of a line, so a player's chat can imitate it; "+
				"start it with ^ and spell out what the game prints first, without .*")
		}
	}
	byOutput := p.Joined+p.Left+p.Renamed != ""
	check("joined", p.Joined, byOutput, "name")
	check("left", p.Left, byOutput, "name")
	check("renamed", p.Renamed, false, "name", "to")
}

func completeQuery(r *report, path string, q *providers.Query, b *providers.Build) {
	if q.Protocol == "" {
		r.add(path+".protocol", "is missing; choose from %s", strings.Join(providers.QueryProtocols, ", "))
	}
	transport := ""
	q.Protocol = r.oneOf(path+".protocol", q.Protocol, providers.QueryProtocols...)
	switch q.Protocol {
	case providers.QueryA2S, providers.QueryRakNet:
		transport = "udp"
	case providers.QueryMinecraft:
		transport = "tcp"
	}
	q.Port = cmp.Or(q.Port, mainPort(b.Ports))
	checkPortName(r, path+".port", q.Port, b, q.Protocol, transport)
}

func completeReady(r *report, path string, b *providers.Build) {
	ready, players := &b.Wrap.Ready, b.Wrap.Players
	checkPattern(r, path+".log", ready.Log)
	switch {
	case r.faulty[path+".log"] || r.faulty[path+".port"]:
	case r.given(path):
		if count(ready.Log != "", ready.Port != "", ready.Query, ready.Agones) != 1 {
			r.add(path, "needs exactly one of log: PATTERN, port: NAME, query: true and agones: true")
		}
	case b.UsesAgonesSDK():
		ready.Agones = true
	case players.Query != nil:
		ready.Query = true
	default:
		ready.Port = mainPort(b.Ports)
		if ready.Port == "" && len(b.Ports) > 0 {
			r.add(path, "is missing, and no port is named game; say what shows that the game is ready, "+
				"such as {port: NAME} or {log: PATTERN}")
		}
	}
	if ready.Query && players.Query == nil {
		r.add(path+".query", "needs players.query, which says how to ask; add that, or wait for a log line or a port")
	}
	if ready.Port != "" {
		checkPortName(r, path+".port", ready.Port, b, "", "")
	}
}

// checkPortName requires a port of the build. It must carry transport, if one is given, which protocol needs.
func checkPortName(r *report, path, name string, b *providers.Build, protocol, transport string) {
	switch port, ok := b.Ports[name]; {
	case len(b.Ports) == 0 || len(b.Ports) > maxPorts || ok && port.Protocol == "": // reported under ports
	case name == "":
		r.add(path, "is missing; %s", r.suggest(name, sortedKeys(b.Ports)))
	case !ok:
		r.add(path, "%.70q is not the name of one of the build's ports; %s", name, r.suggest(name, sortedKeys(b.Ports)))
	case !strings.Contains(port.Protocol, transport):
		r.add(path, "%q is a %s port, and %s needs %s; name another, or declare it as %d/%[4]s or %[5]d/tcpudp",
			name, port.Protocol, protocol, transport, port.Number)
	}
}

func completeStop(r *report, path string, stop *providers.Stop) {
	if !r.given(path + ".console") {
		name := strings.TrimPrefix(strings.ToUpper(strings.TrimSpace(stop.Signal)), "SIG")
		stop.Signal = r.oneOf(path+".signal", cmp.Or(name, providers.StopSignals[0]), providers.StopSignals...)
	} else if stop.Signal != "" {
		r.add(path, "has both signal and console; keep the one that makes the game save and exit")
	}
	checkConsoleLine(r, path+".console", stop.Console)
}

func checkConsole(r *report, path string, b *providers.Build) {
	console := b.Wrap.Console
	checkConsoleLine(r, path+".announce", console.Announce, "{message}")
	checkConsoleLine(r, path+".kick", console.Kick, "{name}", "{reason}")
	for key, line := range console.Settings {
		checkConsoleLine(r, child(path+".settings", shown(key)), line, "{value}")
	}
	if r.given(path + ".rcon") {
		checkPortName(r, path+".rcon", console.RCON, b, "RCON", "tcp")
	}
}

// checkConsoleLine looks at a line, if the file gives it. The first of its placeholders is required.
func checkConsoleLine(r *report, path, line string, placeholders ...string) {
	if !r.given(path) {
		return
	}
	if strings.TrimSpace(line) == "" {
		r.add(path, "is empty; give a command of the game's console, or remove it")
	} else if strings.ContainsFunc(line, isControl) {
		r.add(path, "holds a line break or another control character; write one command on one line, in single quotes")
	}
	for _, found := range bracedWord.FindAllString(line, -1) {
		switch {
		case slices.Contains(placeholders, found) || strings.Contains(found, ":"): // {text:hi} is the game's own
		case len(placeholders) == 0:
			r.add(path, "has %.80q, and takes no placeholder; remove it", found)
		default:
			r.add(path, "has the unknown placeholder %.80q; %s", found, r.suggest(found, placeholders))
		}
	}
	if len(placeholders) > 0 && !strings.Contains(line, placeholders[0]) {
		r.add(path, "lacks %s; put it where the game's command takes it", placeholders[0])
	}
}

// count says how many of the conditions hold.
func count(conditions ...bool) (n int) {
	for _, holds := range conditions {
		if holds {
			n++
		}
	}
	return n
}
