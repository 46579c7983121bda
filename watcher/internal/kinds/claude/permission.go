package claude

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"rouse/watcher/internal/kinds"
)

// An option's own wrapped rows are indented further, so they match only the second.
var (
	optionRow  = regexp.MustCompile(`^ [❯ ] (\d)\. +(.*)`)
	wrappedRow = regexp.MustCompile(`^ {5,}\S`)
)

// readPermission reads a permission prompt. It gives the zero value unless there
// is just one plain Yes and one plain No: any longer label grants more than this
// call, or is a field that a person has opened to type in.
func readPermission(rows []row) kinds.PermissionPrompt {
	first := lastRow(rows, func(r row) bool { return group(optionRow, r.text) == "1" })
	if first < 0 {
		return kinds.PermissionPrompt{}
	}
	var labels []string
	for _, r := range rows[first:] {
		if match := optionRow.FindStringSubmatch(r.text); match != nil && match[1] == strconv.Itoa(len(labels)+1) {
			labels = append(labels, match[2])
		} else if wrappedRow.MatchString(r.text) {
			labels[len(labels)-1] += " " + strings.TrimSpace(r.text)
		} else {
			break
		}
	}
	allow, deny := keyOf(labels, "Yes"), keyOf(labels, "No", "No, and tell Claude what to do differently (esc)")
	if allow == "" || deny == "" {
		return kinds.PermissionPrompt{}
	}
	top := lastRow(rows[:first], func(r row) bool { return strings.HasPrefix(r.text, "─") })
	question := rows[top+1 : first]
	prompt := kinds.PermissionPrompt{Question: plain(question), Allow: allow, Deny: deny}
	dashed := func(r row) bool { return strings.HasPrefix(r.text, "╌") }
	if from, to := slices.IndexFunc(question, dashed), lastRow(question, dashed); from < to {
		prompt.Subject = plain(question[from+1 : to])
	}
	return prompt
}

// keyOf returns the digit that picks the one option with such a label, or "".
func keyOf(labels []string, wanted ...string) string {
	matches := func(label string) bool { return slices.Contains(wanted, label) }
	i := slices.IndexFunc(labels, matches)
	if i < 0 || slices.ContainsFunc(labels[i+1:], matches) {
		return ""
	}
	return strconv.Itoa(i + 1)
}

func lastRow(rows []row, match func(row) bool) int {
	for i, r := range slices.Backward(rows) {
		if match(r) {
			return i
		}
	}
	return -1
}
