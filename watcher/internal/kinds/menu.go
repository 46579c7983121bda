package kinds

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Menu is the numbered options of a dialog.
type Menu struct {
	// Above and Below are the rows around them.
	Above, Below []Row
	labels       []string
}

// ReadMenu reads the lowest menu on a screen. option matches the first row of
// one, and captures its digit and its label. The rows that it wraps onto are
// indented further than option allows.
func ReadMenu(rows []Row, option *regexp.Regexp) Menu {
	const wrapped = "     "
	label := func(r Row, number int) (string, bool) {
		if match := option.FindStringSubmatch(r.Text); match != nil && match[1] == strconv.Itoa(number) {
			return match[2], true
		}
		return "", false
	}
	first := LastRow(rows, func(r Row) bool { _, is := label(r, 1); return is })
	if first < 0 {
		return Menu{}
	}
	m := Menu{Above: rows[:first], Below: rows[first:]}
	for ; len(m.Below) > 0; m.Below = m.Below[1:] {
		if text, is := label(m.Below[0], len(m.labels)+1); is {
			m.labels = append(m.labels, text)
		} else if strings.HasPrefix(m.Below[0].Text, wrapped) {
			m.labels[len(m.labels)-1] += m.Below[0].Text
		} else {
			break
		}
	}
	return m
}

// Key returns the digit that picks the one option with any of these labels, or "".
func (m Menu) Key(wanted ...string) string {
	matches := func(label string) bool { return slices.Contains(wanted, strings.Join(strings.Fields(label), " ")) }
	i := slices.IndexFunc(m.labels, matches)
	if i < 0 || slices.ContainsFunc(m.labels[i+1:], matches) {
		return ""
	}
	return strconv.Itoa(i + 1)
}
