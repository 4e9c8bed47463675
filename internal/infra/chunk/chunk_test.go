package chunk

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/testkit/leaks"
)

func TestMain(m *testing.M) { leaks.Main(m) }

type memory struct {
	sync.Mutex
	chunks map[Ref]Packed
	stored int
	fail   error
}

func (m *memory) Missing(_ context.Context, refs []Ref) ([]Ref, error) {
	m.Lock()
	defer m.Unlock()
	return slices.DeleteFunc(refs, func(ref Ref) bool { return m.chunks[ref].Data != nil }), m.fail
}

func (m *memory) Put(_ context.Context, chunks []Packed) error {
	m.Lock()
	defer m.Unlock()
	for _, p := range chunks {
		m.chunks[p.Ref], m.stored = p, m.stored+len(p.Data)
	}
	return nil
}

func (m *memory) Get(_ context.Context, refs []Ref) (chunks []Packed, _ error) {
	for _, ref := range refs {
		chunks = append(chunks, m.chunks[ref])
	}
	return chunks, nil
}

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{1}).Read(data)
	return data
}

func TestOnlyWhatChangedIsStoredAgain(t *testing.T) {
	for _, tuning := range []Tuning{{BatchSize: 1}, {BatchSize: 1 << 20, Background: 2}} {
		m := &memory{chunks: map[Ref]Packed{}}
		store := func(data []byte) (added int) {
			before, w := m.stored, NewWriter(t.Context(), m, tuning)
			refs, err := w.Add(bytes.NewReader(data))
			require.NoError(t, errors.Join(err, w.Close()))
			back, err := io.ReadAll(NewReader(t.Context(), m, refs, tuning.BatchSize))
			require.NoError(t, err)
			require.True(t, bytes.Equal(data, back))
			return m.stored - before
		}
		data := noise(6 << 20)
		require.Zero(t, store(nil))
		require.Greater(t, store(data), len(data))
		require.Zero(t, store(data))
		require.Less(t, store(slices.Insert(data, 100, 1, 2, 3)), MaxSize+packedSlack, "an insertion moves no later cut")
		require.Less(t, store(make([]byte, 6<<20)), 1000)
	}
}

func TestAnEarlierVersionChangesNoCut(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	cut := func(m *memory, data []byte, earlier ...Ref) []Ref {
		w := NewWriter(t.Context(), m, Tuning{BatchSize: 1 << 20, Background: 1})
		refs, err := w.Add(bytes.NewReader(data), earlier...)
		require.NoError(t, errors.Join(err, w.Close()))
		return refs
	}
	m, data := &memory{chunks: map[Ref]Packed{}}, noise(3<<20)
	earlier := cut(m, data)
	for name, edit := range map[string]func(at int) []byte{
		"none":      func(int) []byte { return data },
		"overwrite": func(at int) []byte { return slices.Replace(slices.Clone(data), at, at+1, ^data[at]) },
		"insert":    func(at int) []byte { return slices.Insert(slices.Clone(data), at, 1) },
		"truncate":  func(at int) []byte { return data[:at] },
		"append":    func(at int) []byte { return slices.Concat(data, data[at:]) },
	} {
		changed := edit(random.IntN(len(data)))
		refs := cut(m, changed, earlier...)
		back, err := io.ReadAll(NewReader(t.Context(), m, refs, 0))
		require.NoError(t, err, name)
		require.True(t, bytes.Equal(changed, back), name)
		require.Equal(t, cut(m, changed), refs, name)
	}
	empty := &memory{chunks: map[Ref]Packed{}}
	cut(empty, data, earlier...)
	require.Len(t, empty.chunks, 1, "only the last is asked about")
}

// Stored worlds share chunks with new uploads only while the cuts stay where they are.
func TestTheCutsDoNotMove(t *testing.T) {
	refs, err := NewWriter(t.Context(), nil, Tuning{BatchSize: 1 << 30}).Add(bytes.NewReader(noise(2 << 20)))
	require.NoError(t, err)
	var sizes []uint32
	for _, ref := range refs {
		sizes = append(sizes, ref.Size)
	}
	require.Equal(t, []uint32{245641, 287532, 249455, 240913, 585387, 185111, 140768, 162345}, sizes)
}

func TestABrokenStreamIsNotAnEnd(t *testing.T) {
	m := &memory{chunks: map[Ref]Packed{}}
	cut := io.MultiReader(bytes.NewReader(noise(1000)), iotest.ErrReader(io.ErrUnexpectedEOF))
	_, err := NewWriter(t.Context(), m, Tuning{}).Add(cut)
	require.ErrorIs(t, err, io.ErrUnexpectedEOF)

	m.fail = errors.New("the store is full")
	w := NewWriter(t.Context(), m, Tuning{BatchSize: 1, Background: 1})
	_, _ = w.Add(bytes.NewReader(noise(1 << 20))) // it may not have heard yet
	require.ErrorIs(t, w.Close(), m.fail)
}

func TestDamageIsNoticed(t *testing.T) {
	plain := noise(1000)
	good := Pack(RefOf(plain), plain)
	bomb := make([]byte, 64*MaxSize)
	for name, bad := range map[string]Packed{
		"other bytes": {good.Ref, Pack(good.Ref, noise(999)).Data},
		"cut short":   {good.Ref, good.Data[:500]},
		"a bomb":      {good.Ref, Pack(good.Ref, bomb).Data},
		"another":     Pack(RefOf(plain[:5]), plain[:5]),
	} {
		_, err := io.ReadAll(NewReader(t.Context(), &memory{chunks: map[Ref]Packed{good.Ref: bad}}, []Ref{good.Ref}, 0))
		require.ErrorIs(t, err, ErrDamaged, name)
	}
}

func FuzzDecode(f *testing.F) {
	encoded := Encode([]Packed{Pack(RefOf([]byte("map")), []byte("map"))})
	f.Add(encoded)
	f.Add(encoded[:RefSize+4])
	f.Add(bytes.Repeat([]byte{0xff}, 50))
	f.Fuzz(func(t *testing.T, data []byte) {
		p, err := Decode(bytes.NewReader(data))
		require.Equal(t, len(data) == 0, err == io.EOF) //nolint:errorlint // Only a bare EOF is a clean end.
		if err == nil {
			require.True(t, bytes.HasPrefix(data, Encode([]Packed{p})))
			_ = p.Check() // which must not panic
		}
	})
}
