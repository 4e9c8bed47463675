package dev

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAPrintedCommandKeepsItsWords(t *testing.T) {
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip("needs sh")
	}
	words := []string{"a b", "it's", "$HOME", `C:\new`, "{a,b}", "*", "", "~", "--port=1"}
	out, err := exec.Command("sh", "-c", posix.line("printf", append([]string{"%s|"}, words...)...)).Output()
	require.NoError(t, err)
	require.Equal(t, strings.Join(words, "|")+"|", string(out))
}

func TestTheGreetingOnWindowsIsForPowerShell(t *testing.T) {
	w, err := readWorlds("")
	require.NoError(t, err)
	var out strings.Builder
	greeting{url: "http://127.0.0.1:7400", token: "a.b.c", program: `C:\Jo's games\worldtree.exe`, worlds: w}.print(&out, powershell)
	require.Contains(t, out.String(), `$env:WORLDTREE_URL = 'http://127.0.0.1:7400'; $env:WORLDTREE_TOKEN = 'a.b.c'`)
	require.Contains(t, out.String(), `& 'C:\Jo''s games\worldtree.exe' play meadow`)
	require.NotContains(t, out.String(), "curl")
}
