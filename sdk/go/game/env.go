package game

import (
	"fmt"
	"net/url"
	"os"
	"strconv"
	"strings"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

// FromEnv reads the assignment that the manager puts in a game's environment.
func FromEnv() (wire.Assignment, error) {
	for _, key := range []string{wire.KeyURL, wire.KeyToken} {
		if os.Getenv(key) == "" {
			return wire.Assignment{}, fmt.Errorf("%s is not set; a game server is started by worldtree, "+
				"so name this program in a build's command and join a world", key)
		}
	}
	return wire.Assignment{
		URL: os.Getenv(wire.KeyURL), Token: os.Getenv(wire.KeyToken),
		InstanceID: os.Getenv(wire.KeyInstance), Map: os.Getenv(wire.KeyMap),
	}, nil
}

// Port returns the number to listen on for one of the build's ports: "game" reads PORT_GAME.
// Under Agones that is the container port, and 7777 unless it is set. For a Passthrough port it asks Agones.
func Port(name string) (int, error) {
	key := "PORT_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
	switch {
	case os.Getenv(key) == wire.PortPassthrough:
		return passthroughPort(name)
	case os.Getenv(key) != "":
		return parsePort(key)
	case name == "game" && underAgones():
		return agonesPort, nil
	}
	return 0, fmt.Errorf("%s is not set; add %q to the build's ports", key, name)
}

func parsePort(key string) (int, error) {
	text := os.Getenv(key)
	port, err := strconv.Atoi(text)
	if err != nil || port < 1 || port > 65535 {
		return 0, fmt.Errorf("%s is %.40q; it must be a number from 1 to 65535", key, text)
	}
	return port, nil
}

// linkURL keeps the base's path, since a manager may be served under a prefix.
func linkURL(base string) (string, error) {
	if u, err := url.Parse(base); err == nil && u.Host != "" {
		switch u.Scheme {
		case "http", "https", "ws", "wss":
			return u.JoinPath("v1", "link").String(), nil
		}
	}
	return "", fmt.Errorf("%s is %.200q; it must be a URL such as http://worldtree:7400", wire.KeyURL, base)
}
