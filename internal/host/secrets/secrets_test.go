package secrets

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"
)

func TestMaskFindsASecretHoweverItIsCut(t *testing.T) {
	values := map[string]string{"a": "hunter2", "b": "hunter22", "c": "aab"}
	for text, want := range map[string]string{
		"pw=hunter2\n": "pw=***\n", "hunter22hunter2": "******", "aaab hunte": "a*** hunte", "": "",
	} {
		for _, from := range []io.Reader{strings.NewReader(text), iotest.OneByteReader(strings.NewReader(text))} {
			got, err := io.ReadAll(Mask(from, values))
			require.NoError(t, err)
			require.Equal(t, want, string(got))
		}
	}
}

func TestAMissingSecretNamesItsVariable(t *testing.T) {
	_, err := Read([]string{"db_password"})
	require.ErrorContains(t, err, "WORLDTREE_GAME_SECRET_DB_PASSWORD is not set")
}
