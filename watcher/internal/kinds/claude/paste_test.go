package claude

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"rouse/watcher/internal/kinds"
)

// What Claude Code does with one paste, written apart from the code under test.
var (
	mention   = regexp.MustCompile(`(^|[\s\p{Z}。、？！])@[^\s\p{Z}]`)
	pathBreak = regexp.MustCompile(` (/|[A-Za-z]:\\)`)
	focus     = regexp.MustCompile(`\[[IO]$`)
	escaped   = regexp.MustCompile(`\\(.)`)
)

func folds(piece string) bool {
	return len(utf16.Encode([]rune(strings.ReplaceAll(piece, "\t", "    ")))) > 800 || strings.Count(piece, "\n") > 2
}

func attaches(piece string) bool {
	for part := range strings.SplitSeq(pathBreak.ReplaceAllString(piece, "\n$1"), "\n") {
		part = strings.TrimSpace(part)
		if n := len(part) - 1; n > 0 && part[0] == part[n] && (part[0] == '"' || part[0] == '\'') {
			part = part[1:n]
		}
		part = strings.ToLower(escaped.ReplaceAllString(part, "$1"))
		if slices.ContainsFunc([]string{".png", ".jpg", ".jpeg", ".gif", ".webp"}, func(end string) bool { return strings.HasSuffix(part, end) }) {
			return true
		}
	}
	return false
}

func checkPaste(t *testing.T, text string, rows int) (folded bool) {
	t.Helper()
	paste := Kind{}.Paste("m-1", text, rows)
	inside, opens := strings.CutPrefix(paste, pasteOn)
	inside, closes := strings.CutSuffix(inside, pasteOff)
	pieces := strings.Split(inside, pasteOff+pasteOn)
	folded = strings.HasPrefix(inside, "[rouse m-1]"+ownRequest)
	for _, piece := range pieces {
		control := strings.ContainsFunc(piece, func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' })
		if piece == "" || control || !utf8.ValidString(piece) || attaches(piece) || focus.MatchString(piece) || !folded && folds(piece) {
			t.Fatalf("%.200q has the piece %.900q", text, piece)
		}
	}
	got, want := strings.Join(pieces, ""), "[rouse m-1]\n"+kinds.Inert(text)+"\n[end rouse m-1]"
	if !opens || !closes || mention.MatchString(got) {
		t.Fatalf("%.200q became %.900q", text, paste)
	}
	if folded {
		unmark := strings.NewReplacer(" ", "", "¶", "")
		got, want = unmark.Replace(strings.Replace(got, ownRequest+" ", "\n", 1)), unmark.Replace(want)
	}
	if unescape := regexp.MustCompile(`\\+@`); unescape.ReplaceAllString(got, "@") != unescape.ReplaceAllString(want, "@") {
		t.Fatalf("got %.900q\nwant %.900q", got, want)
	}
	return folded
}

func TestAPasteIsTheWholeTextAndCanDoNothingElse(t *testing.T) {
	for seed := range uint64(600) {
		random := rand.New(rand.NewPCG(seed, 0))
		var text strings.Builder
		for range random.IntN(80) {
			text.WriteString(hazards[random.IntN(len(hazards))])
		}
		if checkPaste(t, text.String(), 40) || !checkPaste(t, text.String(), leastRows-1) {
			t.Fatalf("seed %d: a short text must fold in a small pane, and only there", seed)
		}
	}
}

func TestWhatWouldTakeSecondsInPiecesIsFolded(t *testing.T) {
	for _, text := range []string{strings.Repeat("x", maxUnfolded+1), strings.Repeat("a\n", 10_000), strings.Repeat("a.png\n", 2000)} {
		if !checkPaste(t, text, 40) {
			t.Errorf("%.20q was not folded", text)
		}
	}
	if checkPaste(t, strings.Repeat(strings.Repeat("x", 63)+"\n", 1600), 40) {
		t.Error("100 KB of ordinary lines was folded")
	}
}

func TestAnAddressIsNoMention(t *testing.T) {
	if got, want := escapeMentions("@a b@c.d pkg@1 @ 看@e @"), `\@a b@c.d pkg@1 @ 看\@e @`; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func FuzzPaste(f *testing.F) {
	for _, hazard := range hazards {
		f.Add("a"+hazard+hazard, true)
	}
	f.Add(strings.Repeat("[I", pieceBytes), true)
	f.Fuzz(func(t *testing.T, text string, tall bool) {
		checkPaste(t, text, map[bool]int{true: 40, false: 5}[tall])
	})
}
