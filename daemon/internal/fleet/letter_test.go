package fleet

import (
	"testing"

	"rouse/daemon/api"
	"rouse/daemon/internal/testkit"
)

const golden = `{"v":1,"offer":{"id":"b","round":2,"after":"a","agent":"main","now":true,"text":"<hi>\n"}}` + "\n"

func TestLettersKeepTheirEncoding(t *testing.T) {
	testkit.Equal(t, "an offer", letter{Offer: &offer{query: query{ID: "b", Round: 2}, After: "a", Agent: "main", Now: true, Text: "<hi>\n"}}.encode(), golden)
}

func FuzzLetter(f *testing.F) {
	for _, seed := range []string{golden, `{"v":1,"queries":[{"id":"a"}],"reports":[{"id":"a","state":"sent"}]}`, `{"v":1,"offer":{"id":"b"}}`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		l, err := decode([]byte(text))
		if err != nil {
			return
		}
		if l.Offer != nil {
			testkit.Check(t, l.Offer.Agent.Validate())
		}
		testkit.Equal(t, "a second trip", testkit.Call(decode([]byte(l.encode()))).OK(t).encode(), l.encode())
	})
}

func TestOnlyWholeLettersAreAssembled(t *testing.T) {
	var a assembler
	var letters []string
	for _, p := range []struct {
		from  api.HostName
		key   string
		index int
	}{
		{"x", "1", 0}, {"y", "2", 0}, {"x", "1", 1}, {"x", "1", 1}, {"y", "2", 1}, {"x", "1", 2}, {"y", "2", 2},
		{"x", "3", 0}, {"x", "3", 2}, {"x", "4", 1}, {"x", "4", 2}, {"x", "5", 0}, {"x", "5", 1}, {"x", "5", 2},
	} {
		if whole, done := a.add(p.from, part{p.key, p.index, 3, []byte{p.key[0], byte('a' + p.index)}}); done {
			letters = append(letters, string(whole))
		}
	}
	testkit.Equal(t, "letters", letters, []string{"1a1b1c", "2a2b2c", "5a5b5c"})
	testkit.Equal(t, "bytes kept", a.size, 0)
}

// Each byte of the input is the next part that comes: lost, repeated or out of order.
func FuzzAssembledLetterIsAlwaysOneThatWasSent(f *testing.F) {
	f.Add([]byte{0, 4, 4, 1, 8, 5, 2, 9, 10})
	f.Fuzz(func(t *testing.T, arrivals []byte) {
		var a assembler
		for _, b := range arrivals {
			from, key, index := api.HostName('x'+b&1), string(rune('1'+b>>1&1)), int(b>>2)%3
			piece := func(i int) string { return string(from) + key + string(rune('a'+i)) }
			if whole, done := a.add(from, part{key, index, 3, []byte(piece(index))}); done {
				testkit.Equal(t, "letter", string(whole), piece(0)+piece(1)+piece(2))
			}
			testkit.Equal(t, "more is kept than two hosts have open", a.size < 0 || a.size > 4*len(piece(0)), false)
		}
	})
}
