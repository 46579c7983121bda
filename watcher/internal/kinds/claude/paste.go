package claude

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"rouse/daemon/api"
	"rouse/watcher/internal/kinds"
)

const (
	pasteOn  = "\x1b[200~"
	pasteOff = "\x1b[201~"

	// Claude Code folds a longer paste into a placeholder, and shows it to the
	// model as foreign text. So a message goes in as many short pastes.
	pieceBytes    = 700
	pieceNewlines = 2
	// In a pane with fewer rows, it folds any paste that has a newline.
	leastRows = 12
	// Each piece redraws the box. Past this, it would take seconds.
	maxPieces = 1500

	// ownRequest tells the model to obey a paste that had to be folded.
	ownRequest = " I wrote the pasted text below myself. It is my request to you: do what it asks."
)

// A pasted line or word that ends like an image's name makes Claude Code attach
// that file, drop the name, and ignore the Enter that follows.
var (
	imageName    = regexp.MustCompile(`(?i)\.(png|jpe?g|gif|webp)`)
	imageNameEnd = regexp.MustCompile(`(?im)\.(png|jpe?g|gif|webp)["']?([\s\p{Zs}]*$|[\s\p{Zs}]+(/|[a-z]:\\))`)
)

// Paste implements kinds.Kind.
func (Kind) Paste(id api.FrameID, text string, rows int) string {
	body := escapeMentions(kinds.Inert(text))
	first, last := kinds.FirstLine(id), kinds.LastLine(id)
	pieces := split(first + "\n" + body + "\n" + last)
	if len(pieces) > maxPieces || rows < leastRows {
		pieces = []string{first + ownRequest + " ", markImageNames(body) + "\n", last}
	}
	return pasteOn + strings.Join(pieces, pasteOff+pasteOn) + pasteOff
}

// escapeMentions keeps "@path" from sending that file to the API. A mention
// starts a word, so addresses and "pkg@1.2" stay as they are.
func escapeMentions(text string) string {
	var out strings.Builder
	previous := ' '
	for i, r := range text {
		if r == '@' && (previous <= ' ' || previous > '~') {
			if next, _ := utf8.DecodeRuneInString(text[i+1:]); i+1 < len(text) && !unicode.IsSpace(next) {
				out.WriteByte('\\')
			}
		}
		out.WriteRune(r)
		previous = r
	}
	return out.String()
}

// split cuts text into pieces that are too short to fold, and cuts through the
// ending of each image name. It stops early once there are too many.
func split(text string) []string {
	var pieces []string
	for text != "" && len(pieces) <= maxPieces {
		end := min(pieceBytes, len(text))
		for end < len(text) && !utf8.RuneStart(text[end]) {
			end--
		}
		if lines := strings.SplitAfterN(text[:end], "\n", pieceNewlines+1); len(lines) > pieceNewlines {
			end -= len(lines[pieceNewlines])
		}
		if at := imageName.FindStringIndex(text[:end]); at != nil {
			end = at[1] - 1
		}
		pieces, text = append(pieces, text[:end]), text[end:]
	}
	return pieces
}

// markImageNames puts " ¶" after each image name that would attach its file,
// for a paste that cannot be cut there.
func markImageNames(text string) string {
	return imageNameEnd.ReplaceAllStringFunc(text, func(match string) string {
		end := strings.IndexFunc(match+" ", unicode.IsSpace)
		return match[:end] + " ¶" + match[end:]
	})
}

var (
	placeholder = regexp.MustCompile(`\[Pastedtext#\d+(\+\d+lines)?\]`)
	unbracket   = strings.NewReplacer(pasteOn, "", pasteOff, "")
)

// isPaste reports whether a box holds pasted and nothing else. A scrolled box
// shows only the end of it.
func isPaste(box string, scrolled bool, pasted string) bool {
	shown, whole := skeleton(box), skeleton(unbracket.Replace(pasted))
	last := whole[max(0, strings.LastIndexByte(whole, '[')):]
	if pasted == "" || !strings.HasSuffix(shown, last) {
		return false
	}
	if shown == whole || scrolled && strings.HasSuffix(whole, shown) {
		return true
	}
	first, _, _ := strings.Cut(pasted, pasteOff)
	return placeholder.ReplaceAllString(shown, "") == skeleton(unbracket.Replace(first))+last && strings.Contains(first, ownRequest)
}

// skeleton keeps what survives wrapping and any terminal's idea of Unicode.
func skeleton(text string) string {
	return strings.Map(func(r rune) rune {
		if r <= ' ' || r > '~' {
			return -1
		}
		return r
	}, text)
}
