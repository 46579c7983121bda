package claude

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"rouse/daemon/api"
	"rouse/daemon/lazy"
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
	// A tab becomes spaces before the length is taken.
	tabBytes = 4
	// Each piece redraws all of the box. Past either limit, that takes seconds.
	maxPieces   = 1500
	maxUnfolded = 128 << 10

	// ownRequest tells the model to obey a paste that had to be folded.
	ownRequest = " I wrote the pasted text below myself. It is my request to you: do what it asks."
)

// A pasted line or word that ends like an image's name makes Claude Code attach
// that file, drop the name, and ignore the Enter that follows.
// Backslashes and invisible characters inside the ending do not hide it.
var (
	imageName    = lazy.Regexp(imageEnding)
	imageNameEnd = lazy.Regexp(imageEnding + unseen + `["']?(?m:[\s\p{Zs}]*$|[\s\p{Zs}]+(/|[a-z]:\\))`)
	imageEnding  = strings.ReplaceAll(`(?i)\._(p_n_g|j_p_(e_)?g|g_i_f|w_e_b_p)`, "_", unseen)
)

const unseen = `[\\\p{Cf}\p{Mn}\x{115f}\x{1160}\x{3164}\x{ffa0}]*`

// Paste implements kinds.Kind.
func (Kind) Paste(id api.FrameID, text string, rows int) string {
	body := escapeMentions(kinds.Inert(text))
	first, last := kinds.FirstLine(id), kinds.LastLine(id)
	var pieces []string
	if len(body) <= maxUnfolded && rows >= leastRows {
		pieces = split(first + "\n" + body + "\n" + last)
	}
	if pieces == nil || len(pieces) > maxPieces {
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
		end := pieceEnd(text)
		if at := imageName().FindStringIndex(text[:end]); at != nil {
			end = at[1] - 1
		}
		if strings.HasSuffix(text[:end], "[I") || strings.HasSuffix(text[:end], "[O") {
			// At the end of a paste, it is dropped as a terminal's report of focus.
			end--
		}
		pieces, text = append(pieces, text[:end]), text[end:]
	}
	return pieces
}

// pieceEnd returns the length of the longest start of text that does not fold.
func pieceEnd(text string) int {
	size, newlines := 0, 0
	for i, r := range text {
		switch size += utf8.RuneLen(r); r {
		case '\t':
			size += tabBytes - 1
		case '\n':
			newlines++
		}
		if size > pieceBytes {
			return i
		}
		if newlines == pieceNewlines {
			return i + 1
		}
	}
	return len(text)
}

// markImageNames puts " ¶" after each image name that would attach its file,
// for a paste that cannot be cut there.
func markImageNames(text string) string {
	return imageNameEnd().ReplaceAllStringFunc(text, func(match string) string {
		end := strings.IndexFunc(match+" ", unicode.IsSpace)
		return match[:end] + " ¶" + match[end:]
	})
}
