package botapi

import (
	"strings"
	"unicode/utf16"
)

// MaxText is the length of one message. Counting it in UTF-16 units, as Telegram
// counts offsets, is the strictest reading of its "characters".
const MaxText = 4096

// Split cuts text into messages, at the end of a line or a word if one is near.
// It leaves out a part that is all blank, which Telegram would refuse.
func Split(text string) (parts []string) {
	for text = strings.ToValidUTF8(text, "\uFFFD"); text != ""; {
		part := text[:fitting(text)]
		if text = text[len(part):]; strings.TrimSpace(part) != "" {
			parts = append(parts, part)
		}
	}
	return parts
}

// fitting returns the length in bytes of the first part.
func fitting(text string) int {
	units := 0
	for at, r := range text {
		if units += utf16.RuneLen(r); units <= MaxText {
			continue
		}
		for _, gap := range []string{"\n", " "} {
			if i := strings.LastIndex(text[:at], gap); i >= at/2 {
				return i + 1
			}
		}
		return at
	}
	return len(text)
}
