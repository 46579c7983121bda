package standin

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"syscall"
	"time"
	"unicode/utf8"
)

const (
	pasteStart = "\x1b[200~"
	pasteEnd   = "\x1b[201~"

	keyEscape    = "\x1b"
	keyEnter     = "\r"
	keyCtrlC     = "\x03"
	keyCtrlD     = "\x04"
	keyCtrlU     = "\x15"
	keyBackspace = "\x7f"
	focusIn      = "\x1b[I"
	focusOut     = "\x1b[O"

	// escapeWait tells the Escape key from the start of a sequence.
	escapeWait = 30 * time.Millisecond
	// pasteGap is the silence that ends a paste made of several pieces.
	pasteGap = 100 * time.Millisecond
	// quitWindow is the time in which a second Ctrl-C or Ctrl-D quits.
	quitWindow = 800 * time.Millisecond
)

var sequence = regexp.MustCompile(`^\x1b\[[0-?]*[ -/]*([@-~]|$)`)

type keyboard struct {
	pending    []byte
	reads      int
	swallowing time.Time
	enterFrom  time.Time
	quitKey    string
	quitBy     time.Time
}

// nextKey returns the length of the first key or paste, or 0 if it is not all here.
func nextKey(input []byte) int {
	if bytes.HasPrefix(input, []byte(pasteStart)) {
		if end := bytes.Index(input, []byte(pasteEnd)); end >= 0 {
			return end + len(pasteEnd)
		}
		return 0
	}
	match := sequence.FindSubmatch(input)
	switch {
	case match != nil && len(match[1]) > 0:
		return len(match[0])
	case match != nil, string(input) == keyEscape, !utf8.FullRune(input):
		return 0
	}
	_, size := utf8.DecodeRune(input)
	return size
}

// readInput reports whether the terminal is still there.
func (a *agent) readInput() bool {
	var buffer [4096]byte
	n, err := syscall.Read(syscall.Stdin, buffer[:])
	if n <= 0 {
		return errors.Is(err, syscall.EINTR)
	}
	k := &a.keyboard
	k.reads++
	k.pending = append(k.pending, buffer[:n]...)
	for size := nextKey(k.pending); size > 0 && a.exit == nil; size = nextKey(k.pending) {
		key := string(k.pending[:size])
		k.pending = k.pending[size:]
		a.press(key)
	}
	if reads := k.reads; string(k.pending) == keyEscape {
		a.after(escapeWait, func() {
			if k.reads == reads {
				k.pending = nil
				a.press(keyEscape)
			}
		})
	}
	return true
}

func (a *agent) press(key string) {
	text, pasted := strings.CutPrefix(strings.TrimSuffix(key, pasteEnd), pasteStart)
	switch {
	case key == focusIn || key == focusOut, a.swallows(key, pasted):
	case a.dialog != "":
		a.log(DialogKey, text)
		if key == keyEnter || key == keyEscape || len(key) == 1 && key >= "1" && key <= "9" {
			a.dialog = ""
		}
	case pasted:
		a.paste(text)
	case key == keyEnter:
		a.enter()
	case key == keyEscape:
		a.log(Escaped, "")
		if !a.faults.IgnoreEscape {
			a.interrupt()
		}
	case key == keyCtrlC && a.turn != nil:
		a.interrupt()
	case key == keyCtrlC, key == keyCtrlD && len(a.box.pieces) == 0:
		a.pressQuit(key)
	default:
		a.box.edit(key)
	}
}

func (a *agent) swallows(key string, pasted bool) bool {
	k := &a.keyboard
	if time.Now().After(k.swallowing) {
		if !pasted || a.faults.SwallowPastes == 0 {
			return false
		}
		a.faults.SwallowPastes--
		a.log(Swallowed, "")
	}
	k.swallowing = time.Now().Add(pasteGap)
	if key == keyEnter {
		k.swallowing = time.Time{}
	}
	return true
}

func (a *agent) paste(text string) {
	a.log(Pasted, text)
	if len(a.box.pieces) == 0 {
		a.keyboard.enterFrom = time.Now().Add(a.faults.IgnoreEnter)
	}
	a.box.paste(text)
	if dialog := a.faults.DialogAfterPaste; dialog != "" {
		a.after(0, func() {
			if a.faults.DialogAfterPaste != "" && len(a.keyboard.pending) == 0 {
				a.faults.DialogAfterPaste = ""
				a.openDialog(dialog)
			}
		})
	}
}

func (a *agent) enter() {
	// The dialog wins the race with an Enter that came in the same read as the paste.
	if dialog := a.faults.DialogAfterPaste; dialog != "" && len(a.box.pieces) > 0 {
		a.faults.DialogAfterPaste = ""
		a.after(0, func() { a.openDialog(dialog) })
		a.log(EnterIgnored, "")
		return
	}
	if a.faults.IgnoreEnter > 0 && time.Now().Before(a.keyboard.enterFrom) {
		a.log(EnterIgnored, "")
		return
	}
	entered := a.box
	if strings.HasSuffix(entered.prompt(), `\`) {
		a.box.edit(keyBackspace)
		a.box.edit("\n")
		return
	}
	a.box.pieces = nil
	if entered.prompt() != "" {
		a.submit(entered)
	}
}

func (a *agent) pressQuit(key string) {
	k := &a.keyboard
	if key == k.quitKey && time.Now().Before(k.quitBy) {
		a.quit()
	}
	a.box.pieces = nil
	k.quitKey, k.quitBy = key, time.Now().Add(quitWindow)
}

// box is the input box. The cursor is always at its end.
type box struct {
	pieces []piece
	folded int
}

// piece is one character, or a long paste that is folded into a label.
type piece struct{ shown, sent string }

func (b *box) paste(text string) {
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\t", "    ").Replace(text)
	newlines := strings.Count(text, "\n")
	if utf8.RuneCountInString(text) <= 800 && newlines < 3 {
		for _, r := range text {
			b.edit(string(r))
		}
		return
	}
	b.folded++
	label := fmt.Sprintf("[Pasted text #%d +%d lines]", b.folded, newlines)
	b.pieces = append(b.pieces, piece{
		shown: strings.Replace(label, " +0 lines", "", 1),
		sent:  fmt.Sprintf("\n\n<pasted_content id=\"%04x\">\n%s\n</pasted_content id=\"%04[1]x\">\n", b.folded, text),
	})
}

func (b *box) edit(key string) {
	switch last := len(b.pieces) - 1; {
	case key == keyBackspace:
		b.pieces = b.pieces[:max(last, 0)]
	case key == keyCtrlU:
		// It deletes the last line, or else the newline before it.
		for last > 0 && b.pieces[last].sent != "\n" && b.pieces[last-1].sent != "\n" {
			last--
		}
		b.pieces = b.pieces[:max(last, 0)]
	case key == "\n" || key >= " ":
		b.pieces = append(b.pieces, piece{key, key})
	}
}

func (b *box) join(part func(piece) string) string {
	var text strings.Builder
	for _, p := range b.pieces {
		text.WriteString(part(p))
	}
	return text.String()
}

func (b *box) shown() string { return b.join(func(p piece) string { return p.shown }) }

func (b *box) prompt() string {
	return strings.TrimRight(b.join(func(p piece) string { return p.sent }), " ")
}
